// library_test.py builds this with the system's compiler.
#include <adjoin/adjoin.h>

#include <iostream>

namespace aj = adjoin;

int main() {
  const auto slope = aj::jit(aj::grad([](const aj::Array& x) { return x * x * x; }));
  std::cout << slope(2.0).item() << '\n';
  try {
    std::cout << aj::zeros(2) + aj::zeros(3) << '\n';
  } catch (const aj::ShapeError& error) {
    std::cout << "caught " << error.what() << '\n';
  }
  std::cout << slope(3.0).item() << '\n';
}
