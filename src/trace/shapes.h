// Checking, broadcasting and rearranging the axes of IR values. Errors go to the builder's line.
#pragma once

#include <string_view>

#include "ir/builder.h"

namespace adjoin::trace {

/// For messages: "[3, ?]".
std::string describe(const ir::Dims& dims);

/// `axis`, counted from the end if negative. Throws IndexError unless it is one of `rank` axes.
std::size_t resolve_axis(int axis, std::size_t rank);

/// Integers as i64. A u64 that is too large saturates, so that it stays out of range.
ir::Value* to_position(ir::Builder& builder, ir::Value* integers);

struct Failure {
  ErrorKind kind{};
  /// Each "{}" stands for the next of `details`.
  std::string_view text;
  ir::Values details;
};

/// The scalar `x`, made to depend on a check of `holds`, so that any use of it keeps the check.
ir::Value* require(ir::Builder& builder, ir::Value* x, ir::Value* holds, const Failure& failure);

/// Builds a `view`. By default it starts at the first element and has no axes.
class View {
 public:
  View(ir::Builder& builder, ir::Value* source);

  void start_at(std::size_t source_axis, ir::Value* position) { starts_[source_axis] = position; }
  /// Appends an axis that walks along one of the source's.
  void add_axis(std::size_t source_axis, ir::Dim size, std::int64_t step = 1);
  /// Appends an axis along which the elements repeat.
  void add_repeating_axis(ir::Dim size);

  /// Gives the source itself if the view changes nothing.
  ir::Value* emit() const;

 private:
  bool is_identity() const;

  ir::Builder* builder_;
  ir::Value* source_;
  ir::Values starts_;
  ir::Dims dims_;
  ir::ViewAttributes attributes_;
};

/// False if the ranks or two constant sizes differ.
bool may_be_equal(const ir::Dims& a, const ir::Dims& b);

/// `x` with the sizes `dims`, which must be `may_be_equal` to its own. Sizes that are not known now
/// are checked at run time, with a message that names `what`.
ir::Value* conform(ir::Builder& builder, ir::Value* x, const ir::Dims& dims, std::string_view what);

/// The shape that two shapes broadcast to. Only a constant size of 1 stretches.
ir::Dims broadcast_dims(const ir::Dims& a, const ir::Dims& b, std::string_view what);
ir::Value* broadcast(ir::Builder& builder, ir::Value* x, const ir::Dims& dims,
                     std::string_view what);

/// Axis k of the result is axis `axes[k]` of `x`.
ir::Value* permute(ir::Builder& builder, ir::Value* x, const std::vector<std::size_t>& axes);
ir::Value* move_axis(ir::Builder& builder, ir::Value* x, std::size_t from, std::size_t to);

ir::Dim product(ir::Builder& builder, const ir::Dims& dims);
/// `dims` must have as many elements as `x`.
ir::Value* reshape_unchecked(ir::Builder& builder, ir::Value* x, const ir::Dims& dims);

/// Gives yield `k` of a region, which is about to be inserted, sizes that exist outside it. A size
/// that the region computes only from outer values is computed again in front of it. Any other size
/// could differ from one run of the region to the next, so it throws ShapeError.
void hoist_sizes(ir::Builder& builder, ir::Block& region, std::size_t k, std::string_view what);

}  // namespace adjoin::trace
