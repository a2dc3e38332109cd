// Arrays, their sizes, and the wrapper through which functions learn their caller's line.
#pragma once

#if __cplusplus <= 201703L
// A missing file ends the compilation at once, where `#error` would be lost among many others.
#include <Adjoin needs C++20, so compile with -std=c++20 or later>
#endif

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include <complex>
#include "adjoin/dtype.h"
#include "adjoin/error.h"

namespace adjoin {

class Index;
class Operand;
class Selection;
class Shape;
class Size;

template <class T>
concept RealElement = std::is_arithmetic_v<T> && sizeof(T) <= sizeof(std::int64_t);
template <class T>
concept ComplexElement = std::same_as<std::remove_cv_t<T>, std::complex<float>> ||
                         std::same_as<std::remove_cv_t<T>, std::complex<double>>;
/// A C++ type that arrays can be made from and read as.
template <class T>
concept Element = RealElement<T> || ComplexElement<T>;

template <Element T>
constexpr DType dtype_of() {
  constexpr int log_bytes = std::countr_zero(sizeof(T));
  if constexpr (std::same_as<std::remove_cv_t<T>, bool>) {
    return DType::boolean;
  } else if constexpr (ComplexElement<T>) {
    return sizeof(T) == sizeof(std::complex<float>) ? DType::c64 : DType::c128;
  } else if constexpr (std::floating_point<T>) {
    return sizeof(T) == sizeof(float) ? DType::f32 : DType::f64;
  } else {
    const DType narrowest = std::is_signed_v<T> ? DType::i8 : DType::u8;
    return static_cast<DType>(static_cast<int>(narrowest) + log_bytes);
  }
}

namespace detail {

struct ArrayData;
struct ArrayAccess;

/// Records `where`, if it is known, as the line that this thread's next ops and errors report.
void note(Location where);

}  // namespace detail

/// An immutable array. Copies are cheap and share their elements.
///
/// It is either concrete, or stands for a value of a function that a transform is tracing. A traced
/// array is valid only on its own thread, and only until the function that made it returns.
class Array {
 public:
  /// Holds nothing; using it throws.
  Array() = default;
  /// A weakly typed scalar, which adopts the element type of the other operand: `x * 2.0` is f32 if
  /// `x` is.
  template <Element T>
  Array(T value) : Array(literal(dtype_of<T>(), &value)) {}
  Array(const Size& size);

  Array(const Array&) = default;
  Array(Array&&) = default;
  // Only variables can be assigned to, so `x(i) = v` does not compile. Write `x.at(i).set(v)`.
  Array& operator=(const Array&) & = default;
  Array& operator=(Array&&) & = default;
  ~Array() = default;

  DType dtype(Location where = Location::current()) const;
  int ndim(Location where = Location::current()) const;
  Shape shape(Location where = Location::current()) const;
  /// A negative axis counts from the last.
  Size shape(int axis, Location where = Location::current()) const;
  /// The number of elements.
  Size size(Location where = Location::current()) const;

  /// "cpu" or "cuda".
  std::string_view device(Location where = Location::current()) const;
  /// The array itself if it is on that device, and otherwise a copy there. For a traced array it
  /// means that the whole program runs there.
  Array to_device(std::string_view device, Location where = Location::current()) const;
  /// Waits until the GPU has computed it. Reading the elements does that too.
  Array block_until_ready(Location where = Location::current()) const;

  /// NumPy's `x[i, j]`. See indexing.h for the kinds of index.
  template <class... Rest>
  Array operator()(const Index& first, const Rest&... rest) const;
  /// Selects the same elements for an update, as in `x.at(i, j).set(v)`.
  template <class... Rest>
  Selection at(const Index& first, const Rest&... rest) const;
  Selection at(std::vector<Index> indices) const;

  /// The only element, converted to `T`. Here and below, a complex array needs a complex `T`.
  template <Element T = double>
  T item(Location where = Location::current()) const {
    T value{};
    read_item(dtype_of<T>(), &value, where);
    return value;
  }

  /// All elements in row-major order, converted to `T`.
  template <Element T = double>
  std::vector<T> to_vector(Location where = Location::current()) const {
    const Array dense = converted(dtype_of<T>(), where);
    const std::span<const T> elements = dense.data<T>(where);
    return {elements.begin(), elements.end()};
  }

  /// The elements in row-major order, without a copy. `T` must be the element type, and the
  /// device the CPU.
  template <Element T>
  std::span<const T> data(Location where = Location::current()) const& {
    const std::span<const std::byte> raw = bytes(dtype_of<T>(), where);
    return {reinterpret_cast<const T*>(raw.data()), raw.size() / sizeof(T)};
  }
  /// The span would outlive its elements.
  template <Element T>
  std::span<const T> data(Location where = Location::current()) const&& = delete;

  /// Whether the only element is not zero.
  explicit operator bool() const;

 private:
  friend struct detail::ArrayAccess;

  static Array literal(DType dtype, const void* value);
  void read_item(DType dtype, void* destination, Location where) const;
  Array converted(DType dtype, Location where) const;
  std::span<const std::byte> bytes(DType dtype, Location where) const;

  std::shared_ptr<const detail::ArrayData> data_;
};

/// The size of an axis: a constant, or an integer that a traced function computes when it runs.
class Size {
 public:
  Size() = default;
  template <std::integral T>
  Size(T constant) : constant_(static_cast<std::int64_t>(constant)) {}
  /// From an integer scalar.
  Size(const Array& scalar, Location where = Location::current());

  bool is_constant() const { return !is_traced_; }
  /// Throws TraceError if the size is not known until a compiled function runs.
  std::int64_t value(Location where = Location::current()) const;

 private:
  friend class Array;

  std::int64_t constant_ = 0;
  bool is_traced_ = false;
  Array traced_;
};

/// The sizes of an array's axes.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<Size> sizes) : sizes_(sizes) {}
  Shape(std::vector<Size> sizes) : sizes_(std::move(sizes)) {}
  Shape(const std::vector<std::int64_t>& sizes) : sizes_(sizes.begin(), sizes.end()) {}
  /// One axis.
  Shape(const Size& size) : sizes_(1, size) {}
  template <std::integral T>
  Shape(T size) : Shape(Size(size)) {}

  std::size_t size() const { return sizes_.size(); }
  const Size& operator[](std::size_t axis) const { return sizes_.at(axis); }
  auto begin() const { return sizes_.begin(); }
  auto end() const { return sizes_.end(); }
  /// The `Size::value` of each axis.
  std::vector<std::int64_t> values(Location where = Location::current()) const;

  /// Compares `values`.
  friend bool operator==(const Shape& a, const Shape& b) { return a.values({}) == b.values({}); }

 private:
  std::vector<Size> sizes_;
};

/// What array functions take: an `Array`, a `Size` or a C++ number. Converting to it records the
/// caller's line, which an operator could not ask for with a default argument.
class Operand : public Array {
 public:
  Operand(Array array, Location where = Location::current()) : Array(std::move(array)) {
    detail::note(where);
  }
  Operand(const Size& size, Location where = Location::current()) : Operand(Array(size), where) {}
  template <Element T>
  Operand(T value, Location where = Location::current()) : Operand(Array(value), where) {}
};

/// Which axes a function applies to: all of them, one, or a list. Negative ones count from the
/// last.
class Axes {
 public:
  Axes() = default;
  template <std::integral T>
  Axes(T axis) : Axes({static_cast<int>(axis)}) {}
  Axes(std::initializer_list<int> axes) : is_all_(false), axes_(axes) {}
  Axes(std::vector<int> axes) : is_all_(false), axes_(std::move(axes)) {}

  bool is_all() const { return is_all_; }
  const std::vector<int>& list() const { return axes_; }

 private:
  bool is_all_ = true;
  std::vector<int> axes_;
};

namespace detail {

template <class T>
concept SizeLike = std::same_as<T, Size> || std::integral<T>;

enum class SizeOp : std::uint8_t { add, subtract, multiply, divide };
Size combine(SizeOp op, const Size& a, const Size& b);

}  // namespace detail

// Arithmetic on sizes and integers gives a size, and `/` rounds down. With any other operand, a
// size acts as a scalar array.
Size operator+(const detail::SizeLike auto& a, const detail::SizeLike auto& b) {
  return detail::combine(detail::SizeOp::add, a, b);
}
Size operator-(const detail::SizeLike auto& a, const detail::SizeLike auto& b) {
  return detail::combine(detail::SizeOp::subtract, a, b);
}
Size operator*(const detail::SizeLike auto& a, const detail::SizeLike auto& b) {
  return detail::combine(detail::SizeOp::multiply, a, b);
}
Size operator/(const detail::SizeLike auto& a, const detail::SizeLike auto& b) {
  return detail::combine(detail::SizeOp::divide, a, b);
}

/// Prints nested lists, or only the type where the elements are not known.
std::ostream& operator<<(std::ostream& stream, const Array& array);
std::ostream& operator<<(std::ostream& stream, DType dtype);
std::ostream& operator<<(std::ostream& stream, const Size& size);
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace adjoin
