// Reading and replacing parts of arrays, by NumPy's rules. Every index is checked, unless it is
// asked to be clamped or dropped.
#pragma once

#include <optional>
#include <vector>

#include "adjoin/array.h"

namespace adjoin {

/// Python's `start:stop:step`.
struct Slice {
  std::optional<Size> start;
  std::optional<Size> stop;
  std::int64_t step = 1;
};

/// One end of a slice. `{}` leaves it open.
struct Bound {
  Bound() = default;
  Bound(const Size& position) : size(position) {}
  template <std::integral T>
  Bound(T position) : size(position) {}
  Bound(const Array& position, Location where = Location::current())
      : size(Size(position, where)) {}

  std::optional<Size> size;
};

/// A whole axis.
inline Slice slice() { return {}; }
/// Bounds are clamped, so traced ones give a size known only at run time.
inline Slice slice(Bound start, Bound stop, std::int64_t step = 1) {
  return {std::move(start.size), std::move(stop.size), step};
}

struct Window {
  Size start;
  Size length;
};

/// Exactly `length` elements from a `start` that may be traced. They must all lie within the axis.
inline Window window(Size start, Size length) { return {std::move(start), std::move(length)}; }

/// Python's `None` and `...` in an index.
enum class IndexMarker : std::uint8_t { newaxis, ellipsis };
inline constexpr IndexMarker newaxis = IndexMarker::newaxis;
inline constexpr IndexMarker ellipsis = IndexMarker::ellipsis;

/// One entry of `x(...)` or `x.at(...)`: an integer, an integer array, a bool mask, a `slice`, a
/// `window`, `newaxis` or `ellipsis`. Negative integers count from the end.
class Index {
 public:
  enum class Kind : std::uint8_t { positions, slice, window, newaxis, ellipsis };

  Index(Array positions, Location where = Location::current());
  Index(const Size& position, Location where = Location::current())
      : Index(Array(position), where) {}
  template <std::integral T>
  Index(T position, Location where = Location::current()) : Index(Array(position), where) {}
  Index(Slice slice, Location where = Location::current());
  Index(Window window, Location where = Location::current());
  Index(IndexMarker marker, Location where = Location::current());

  Kind kind() const { return kind_; }
  const Array& positions() const { return positions_; }
  const Slice& slice() const { return slice_; }
  const Window& window() const { return window_; }

 private:
  Kind kind_;
  Array positions_;
  Slice slice_;
  Window window_;
};

/// What becomes of a position that is out of range, after a negative one has counted from the end.
enum class OutOfRange : std::uint8_t {
  fail,
  /// It moves to the nearest element, and a `window` to where all of it fits.
  clamp,
  /// An update there is left out. A read needs a value to fill in.
  drop
};

/// What `x.at(...)` gives. Its functions return a new array and leave `x` as it is.
class Selection {
 public:
  Selection(Array array, std::vector<Index> indices, OutOfRange mode = OutOfRange::fail)
      : array_(std::move(array)), indices_(std::move(indices)), mode_(mode) {}

  /// As in `x.at(i).with(aj::OutOfRange::drop).set(v)`.
  Selection with(OutOfRange mode) const { return {array_, indices_, mode}; }
  const Array& array() const { return array_; }
  const std::vector<Index>& indices() const { return indices_; }
  OutOfRange mode() const { return mode_; }

  Array get(Location where = Location::current()) const;
  /// Gives the scalar `fill` where a position is out of range, instead of failing.
  Array get(const Operand& fill) const;
  /// Where a position repeats, the last write wins.
  [[nodiscard]] Array set(const Operand& values) const;
  /// Where a position repeats, all of its values are added.
  [[nodiscard]] Array add(const Operand& values) const;
  /// Like `add`, these apply every value of a position that repeats.
  [[nodiscard]] Array subtract(const Operand& values) const;
  [[nodiscard]] Array multiply(const Operand& values) const;
  [[nodiscard]] Array min(const Operand& values) const;
  [[nodiscard]] Array max(const Operand& values) const;

 private:
  Array array_;
  std::vector<Index> indices_;
  OutOfRange mode_;
};

/// `x` indexed by `positions` along one axis, or else flattened.
Array take(const Operand& x, const Operand& positions, std::optional<int> axis = {});
/// Like `take`, but each row has its own positions. `positions` has the rank of `x`, and
/// broadcasts.
Array take_along_axis(const Operand& x, const Operand& positions, int axis = -1);

template <class... Rest>
Selection Array::at(const Index& first, const Rest&... rest) const {
  return at(std::vector<Index>{first, Index(rest, Location{})...});
}

template <class... Rest>
Array Array::operator()(const Index& first, const Rest&... rest) const {
  return at(first, rest...).get(Location{});
}

}  // namespace adjoin
