// The whole C++ API.
#pragma once

#include "adjoin/arithmetic.h"    // IWYU pragma: export
#include "adjoin/array.h"         // IWYU pragma: export
#include "adjoin/bits.h"          // IWYU pragma: export
#include "adjoin/compiled.h"      // IWYU pragma: export
#include "adjoin/complex.h"       // IWYU pragma: export
#include "adjoin/control.h"       // IWYU pragma: export
#include "adjoin/creation.h"      // IWYU pragma: export
#include "adjoin/custom_op.h"     // IWYU pragma: export
#include "adjoin/data.h"          // IWYU pragma: export
#include "adjoin/data_types.h"    // IWYU pragma: export
#include "adjoin/debug.h"         // IWYU pragma: export
#include "adjoin/derivatives.h"   // IWYU pragma: export
#include "adjoin/distributed.h"   // IWYU pragma: export
#include "adjoin/dtype.h"         // IWYU pragma: export
#include "adjoin/editing.h"       // IWYU pragma: export
#include "adjoin/elementwise.h"   // IWYU pragma: export
#include "adjoin/error.h"         // IWYU pragma: export
#include "adjoin/fft.h"           // IWYU pragma: export
#include "adjoin/files.h"         // IWYU pragma: export
#include "adjoin/function.h"      // IWYU pragma: export
#include "adjoin/host.h"          // IWYU pragma: export
#include "adjoin/implicit.h"      // IWYU pragma: export
#include "adjoin/indexing.h"      // IWYU pragma: export
#include "adjoin/integrate.h"     // IWYU pragma: export
#include "adjoin/jit.h"           // IWYU pragma: export
#include "adjoin/krylov.h"        // IWYU pragma: export
#include "adjoin/layout.h"        // IWYU pragma: export
#include "adjoin/linalg.h"        // IWYU pragma: export
#include "adjoin/manipulation.h"  // IWYU pragma: export
#include "adjoin/masked.h"        // IWYU pragma: export
#include "adjoin/nn.h"            // IWYU pragma: export
#include "adjoin/numerical.h"     // IWYU pragma: export
#include "adjoin/optim.h"         // IWYU pragma: export
#include "adjoin/polynomials.h"   // IWYU pragma: export
#include "adjoin/positions.h"     // IWYU pragma: export
#include "adjoin/products.h"      // IWYU pragma: export
#include "adjoin/profile.h"       // IWYU pragma: export
#include "adjoin/random.h"        // IWYU pragma: export
#include "adjoin/reductions.h"    // IWYU pragma: export
#include "adjoin/samples.h"       // IWYU pragma: export
#include "adjoin/scalar.h"        // IWYU pragma: export
#include "adjoin/sets.h"          // IWYU pragma: export
#include "adjoin/sorting.h"       // IWYU pragma: export
#include "adjoin/special.h"       // IWYU pragma: export
#include "adjoin/statistics.h"    // IWYU pragma: export
#include "adjoin/summaries.h"     // IWYU pragma: export
#include "adjoin/tree.h"          // IWYU pragma: export
#include "adjoin/vmap.h"          // IWYU pragma: export

namespace aj = adjoin;
