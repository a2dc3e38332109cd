aj::Array residuals(const aj::Array& x) {
  return x(aj::slice(1, {})) - square(x(aj::slice({}, -1)));
}
const aj::Array x = aj::array({1.0, 2.0, 3.0});
// Afterwards
expect(matrix.coeff(1, 1), -4);
