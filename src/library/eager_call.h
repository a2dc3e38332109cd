// Lets another language's bindings repeat a call of an array function without tracing it again. It
// includes nothing of the IR.
#pragma once

#include <optional>

#include "adjoin/tree.h"

namespace adjoin::interop {

/// Whether this thread is outside any trace, and is not looking for NaNs.
bool may_repeat_calls();

/// Where an argument's elements are. A number has no array.
struct EagerArgument {
  const Array* array;
  const void* elements;
};

/// Writes all that code may depend on in an array, and gives the end. Null if that does not fit, or
/// unless the array is concrete and on the CPU.
std::int64_t* describe(EagerArgument& argument, std::int64_t* words, const std::int64_t* end);

/// Whether the array is concrete, and has a type that no 64-bit integer is out of range for.
bool holds_any_integer(const Array& array);

/// A call of an array function, for any arguments that are described as its examples were.
class EagerCall {
 public:
  /// Null if it must be traced each time. Throws whatever tracing `function` throws.
  static std::shared_ptr<const EagerCall> prepare(
      detail::FunctionRef<detail::Leaves(const detail::Leaves&)> function,
      const detail::Leaves& examples);

  EagerCall() = default;
  EagerCall(const EagerCall&) = delete;
  EagerCall& operator=(const EagerCall&) = delete;
  EagerCall(EagerCall&&) = delete;
  EagerCall& operator=(EagerCall&&) = delete;
  virtual ~EagerCall() = default;

  /// Whether a run takes only microseconds, and compiles nothing.
  virtual bool is_quick() const = 0;
  virtual std::size_t result_count() const = 0;
  /// The memory of the constants that it holds.
  virtual std::int64_t bytes() const = 0;
  /// An error may name the wrong line, so make the call itself to report one.
  virtual void run(std::span<const EagerArgument> arguments, std::span<Array> results) const = 0;
};

/// One part of an index that is made of integers alone, with Python's meaning.
struct Subscript {
  enum class Kind : std::uint8_t { position, slice, newaxis, ellipsis };

  Kind kind;
  /// A position is in `start`. A slice's bounds may lie past the ends.
  std::int64_t start;
  std::int64_t stop;
  std::int64_t step;
};

/// A view, made with no trace. Nothing unless the array owns real elements on the CPU and the
/// subscripts are valid.
std::optional<Array> subscripted(const Array& array, std::span<const Subscript> subscripts);

}  // namespace adjoin::interop
