// Which of ONNX's ops are supported, for the table in the documentation.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace adjoin::onnx {

struct Coverage {
  enum class Support : std::uint8_t { none, by_function_body, direct };

  std::string op;
  Support support = Support::none;
  int first_opset = 0;
  bool is_differentiable = false;
};

/// Every op of ONNX's default domain, by name.
std::vector<Coverage> coverage();

}  // namespace adjoin::onnx
