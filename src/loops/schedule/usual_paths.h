// Tail duplication for norms. A norm is computed with a scale that a branch chooses, and that is
// nearly always 1 (passes/lower/moments.h). This pass copies the rest of a loop's body into both
// sides of the branch, so that the scale folds away on the usual side. Needs buffers and lanes.
//
//   scale = in_range ? 1 : rescale();  rest(scale)   =>   in_range ? rest(1) : rest(rescale())
#pragma once

#include "ir/ir.h"

namespace adjoin::loops {

bool has_usual_paths(const ir::Function& function);
ir::Function copy_usual_paths(const ir::Function& function);

}  // namespace adjoin::loops
