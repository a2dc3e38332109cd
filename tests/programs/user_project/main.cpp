// Uses the JIT, LAPACK, oneDNN and threads, and sends an exception each way across the library's
// edge.
#include <adjoin/adjoin.h>

#include <iostream>
#include <stdexcept>

int main() {
  const auto slope = aj::jit(aj::grad([](const aj::Array& x) { return x * x * x; }));
  std::cout << slope(2.0) << '\n';
  try {
    std::cout << aj::zeros(2) + aj::zeros(3) << '\n';
  } catch (const aj::ShapeError& error) {
    std::cout << "caught " << error.what() << '\n';
  }
  try {
    const auto give_up = []() -> double { throw std::out_of_range("my own"); };
    aj::jit([&] { return aj::io_callback(give_up, 0.0); })();
  } catch (const std::out_of_range& error) {
    std::cout << "caught " << error.what() << '\n';
  }
  const auto inverse_sum = aj::jit([](const aj::Array& a) { return sum(aj::linalg::inv(a)); });
  std::cout << inverse_sum(4 * aj::eye(400)).item() << '\n';
  const aj::Array matrix = aj::ones({64, 64}, aj::DType::f32);
  std::cout << aj::jit([](const aj::Array& a) { return matmul(a, a); })(matrix)(0, 0).item()
            << '\n';
}
