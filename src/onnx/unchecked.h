#pragma once

#include "adjoin/onnx.h"

namespace adjoin::onnx {

/// `load`, for a model that is only to be looked at: its ops need not be supported or well typed.
Model load_unchecked(const std::filesystem::path& path);

}  // namespace adjoin::onnx
