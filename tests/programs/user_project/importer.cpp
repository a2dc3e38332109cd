// Differentiates an ONNX model.
#include <adjoin/derivatives.h>
#include <adjoin/onnx.h>

#include <iostream>

int main() {
  try {
    const adjoin::onnx::Model model = adjoin::onnx::load("square.onnxtxt");
    const auto square = [&](const adjoin::Array& x) { return model.apply({}, {{"x", x}}).at("y"); };
    std::cout << adjoin::grad(square)(3.0) << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
