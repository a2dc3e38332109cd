// Finds arrays that can share memory with the one that is made from them, beyond plain updates.
#pragma once

#include <map>

#include "ir/analysis/liveness.h"

namespace adjoin::loops {

struct Overwritable {
  const ir::Value* array;
  /// How many reads of the array the loop has.
  std::size_t reads;
};

/// The arrays that `output`'s loops read at the indices that they write, as in y[i] = f(x[i]).
/// `output` could be built in the memory of any of them.
std::vector<Overwritable> inputs_read_in_step(const ir::Value* output);

/// Pairs each result with a donated parameter in whose memory it can be built, if there is one.
std::vector<ir::Overwrite> overwrites_of_donated(const ir::Function& function,
                                                 const std::vector<std::size_t>& donated);

bool can_be_built_in_its_stack(const ir::Value* row, const ir::Op& stack,
                               const ir::Liveness& liveness);
/// The block's `stack`s that have such rows, each under the op that makes the first of those.
std::multimap<const ir::Op*, const ir::Op*> stacks_by_first_row(const ir::Block& block,
                                                                const ir::Liveness& liveness);

struct Piece {
  const ir::Value* array;
  std::int64_t offset;
};

/// The vectors that `whole` is a concatenation of, as far as they are copied unchanged.
std::vector<Piece> concatenated_pieces(const ir::Value* whole);

}  // namespace adjoin::loops
