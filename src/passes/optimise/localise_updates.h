// Finds element-wise loops that change an array in a few places only, and makes them updates. In a
// loop, a step then costs what it changes, however the update was spelled. Needs scalar loops.
//
//   total + update(zeros, v, i)      =>   update(total, total[i] + v, i)
//   select(p, update(s, v, i), s)    =>   update(s, select(p, v, s[i]), i)
//   select(iota == i, v, s)          =>   update(s, select(k == i, v, s[k]), k), with k = clamp(i)
//   total + scatter(zeros, v, at)    =>   scatter(total, v, at)
//
// Where nothing is added to it, a -0.0 of `total` stays -0.0.
#pragma once

#include "ir/ir.h"

namespace adjoin::passes {

/// Says whether anything changed.
bool localise_updates(ir::Function& function);

}  // namespace adjoin::passes
