// Neural networks. Parameters are plain arrays, and the conventions are PyTorch's.
#pragma once

#include "adjoin/nn/functions.h"  // IWYU pragma: export
#include "adjoin/nn/layers.h"     // IWYU pragma: export
