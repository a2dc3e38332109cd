// Independent loops that lie directly within each other, and so can be spread over threads as one.
#pragma once

#include "ir/loop.h"

namespace adjoin::gpu {

bool is_independent_loop(const ir::Op& op);
/// An `index` that gives an element.
bool is_load(const ir::Op& op);
/// A `store` or an `acc_add`.
bool is_store(const ir::Op& op);
/// A library's routine, a call or an effect, which no kernel can run.
bool is_for_host(const ir::Op& op);
/// Whether such an op, or the allocation of a result, is in its regions.
bool needs_host(const ir::Op& op);
/// Whether the op gives the same each time that it is run again within the nest, and changes
/// nothing.
bool can_repeat(const ir::Op& op, const ir::Block& nest);
/// A caller may pass the same accumulator for two parameters.
bool may_overlap(const ir::Value* a, const ir::Value* b);

struct Nest {
  /// Outermost first. Each body but the last holds a few cheap ops, and then the next loop.
  std::vector<ir::Loop> levels;

  /// `loop` must be independent.
  static Nest of(const ir::Op& loop);
  /// The same for loops that have no state, but may have to run in order.
  static Nest of_any_order(const ir::Op& loop);
  const ir::Block& outermost() const { return *levels.front().body(); }
  const ir::Block& innermost() const { return *levels.back().body(); }
};

/// Where different iterations of a nest may add to the same element.
struct Contention {
  ir::Values accumulators;
  std::vector<const ir::Op*> adds;
  /// For each level, whether iterations that differ in its index always add to different elements.
  std::vector<bool> separates;

  static Contention of(const Nest& nest);
};

/// What a nest writes outside itself, other than by contended adds.
struct OwnWrites {
  /// The arrays that it may also read.
  ir::Values reread;
  /// The stores and adds to all the others.
  std::vector<const ir::Op*> unread;

  static OwnWrites of(const Nest& nest, const Contention& contention);
};

/// The buffer that a loop fills with zeros, if that is all that it does.
ir::Value* cleared_buffer(const ir::Op& loop);

/// Whether it is loops around one `dot_into` and its views, which cuBLAS can take in one call.
bool is_batch_of_dots(const ir::Op& loop);

}  // namespace adjoin::gpu
