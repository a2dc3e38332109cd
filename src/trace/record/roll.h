// Emits a long record as one loop over its stretches (stretches.h), with the code of each kind
// once.
//
// Values pass between stretches through one array. A table says where each stretch finds its
// operands, and its results go to the next free places:
//
//   for s in stretches:
//     switch kinds[s]:
//       case 0:  t = memory[table[i]] * memory[table[i + 1]];  memory[j] = exp(t);  i += 2;  j += 1
//
// This is plain IR, so it can be differentiated, batched and exported like any other.
#pragma once

#include "trace/record/recorder.h"

namespace adjoin::record {

/// Gives homes to `roots`, and values to the packs. `places` are all that those need and lack.
/// It does nothing, and says so, if there are few of them and they hardly repeat.
bool roll(trace::Trace& trace, Record& record, std::span<const Place> places,
          std::span<const Place> roots, std::span<Pack* const> packs);

}  // namespace adjoin::record
