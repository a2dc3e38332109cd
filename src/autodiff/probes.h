// Lets adaptive code, such as a solver that chooses its steps, see how its derivatives behave.
//
// A probe is `stop_gradient(x, watched)`, which is x for as long as no derivative is taken. Before
// one is, in either mode, a forward sweep follows one irregular direction of the differentiated
// parameters, and adds the tangent of `watched` to x. If x is a bool, it becomes true where there
// is such a tangent. The direction depends on no seed, so the derivative stays linear, and both
// modes differentiate the same program.
//
// The probe stays for the next derivative, and then watches the tangent too. These sweeps pass
// through x, though no derivative does.
//
// Needs scalar loops and no closures, in the callees too.
#pragma once

#include "autodiff/derivative.h"
#include "ir/ir.h"

namespace adjoin::autodiff {

/// In the function, or in one that it calls.
bool has_probes(const ir::Function& function);

/// The result has the function's signature.
ir::Function answer_probes(const ir::Function& function, const Positions& parameters);

}  // namespace adjoin::autodiff
