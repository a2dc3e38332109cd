aj::Array cost(const aj::Array& q, const aj::Array& weight) {
  return weight * sum(q);
}
// Afterwards
expect(gradient[6], 0.5);
expect(std::filesystem::exists("generated/slope.o"), true);
plan({});
