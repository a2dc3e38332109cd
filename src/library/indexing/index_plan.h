// What a list of indices selects from an array, by NumPy's rules.
#pragma once

#include "adjoin/indexing.h"
#include "library/common.h"

namespace adjoin::library {

/// Maps each element of the selection to the element of the array that it comes from.
///
/// The selection's last axes may be whole axes of the array, which are then moved as rows. The
/// others are its outer axes: `x(ids, slice())` loops over `ids` alone.
class IndexPlan {
 public:
  /// With `drop`, the caller tests each row with `in_range`.
  IndexPlan(Trace& trace, ir::Value* array, const std::vector<Index>& indices, OutOfRange mode);

  const ir::Dims& dims() const { return dims_; }
  ir::Dims outer_dims() const;
  ir::Dims row_dims() const;

  /// The selection as an `index` and a `view`. Null if there is an array of positions.
  ir::Value* as_view() const;

  // These two take an index for each outer axis. `source` gives the array's leading indices for
  // that row of the selection.
  ir::Values source(const ir::Values& outer) const;
  ir::Value* in_range(const ir::Values& outer) const;

 private:
  /// How one axis of the array is indexed: by `positions`, or else by start + step * i.
  struct SourceAxis {
    ir::Value* positions = nullptr;
    ir::Value* start = nullptr;
    std::int64_t step = 1;
    /// The axis of the selection that i runs along.
    std::size_t selection_axis = 0;
    bool is_whole = false;
    bool is_window = false;
  };

  void add_positions(const Array& positions);
  void add_slice(const Slice& slice);
  void add_window(const Window& window);
  void add_range(SourceAxis axis, ir::Dim length);
  void place_position_axes(std::size_t first);
  void find_rows();

  ir::Builder& builder() const { return trace_->builder(); }
  ir::Value* size_of(std::size_t axis) const { return builder().size(array_->type.dims[axis]); }
  ir::Value* unchecked_index(std::size_t axis, const ir::Values& outer) const;

  Trace* trace_;
  ir::Value* array_;
  OutOfRange mode_;
  std::vector<SourceAxis> axes_;
  ir::Dims dims_;
  /// The shape that the arrays of positions broadcast to, and where it stands in `dims_`.
  ir::Dims position_dims_;
  std::size_t first_position_axis_ = 0;
  std::size_t row_rank_ = 0;
};

}  // namespace adjoin::library
