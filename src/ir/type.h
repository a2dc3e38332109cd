#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/dtype.h"

namespace adjoin::ir {

struct Value;

/// The size of one axis: a constant, or an i64 value that dominates whatever has the type.
/// Two sizes are known to be equal only if they are the same constant or the same value.
/// A value below zero counts as zero, as it does for the length of a loop.
class Dim {
 public:
  Dim(std::int64_t constant) : constant_(constant) {}
  Dim(int constant) : constant_(constant) {}
  /// A constant value becomes a constant size.
  Dim(Value* value);

  bool is_constant() const { return value_ == nullptr; }
  std::int64_t constant() const { return constant_; }
  /// Null for a constant.
  Value* value() const { return value_; }

  friend bool operator==(const Dim&, const Dim&) = default;

 private:
  std::int64_t constant_ = 0;
  Value* value_ = nullptr;
};

using Dims = std::vector<Dim>;

/// `a` and then `b`.
Dims concat_dims(Dims a, const Dims& b);

enum class Kind : std::uint8_t {
  value,  // Immutable. The next three refer to memory that ops write.
  accumulator,
  tape,
  buffer,
  closure,  // A function with some arguments bound. It has a signature, and no elements.
};

struct Signature;

struct Type {
  DType dtype = DType::f64;
  Dims dims;
  Kind kind = Kind::value;
  std::shared_ptr<const Signature> signature;

  std::size_t rank() const { return dims.size(); }
  bool is_scalar() const { return kind == Kind::value && dims.empty(); }
  bool is_array() const { return kind == Kind::value && !dims.empty(); }
  /// Neither a scalar nor an array.
  bool is_reference() const { return kind != Kind::value; }
  bool is_closure() const { return kind == Kind::closure; }
  /// An accumulator, tape or buffer.
  bool is_writable() const { return is_reference() && !is_closure(); }

  /// The number of elements, if every size is constant. Saturates instead of overflowing.
  std::optional<std::int64_t> constant_size() const;

  Type element() const { return {dtype}; }
  Type with(DType other) const { return {other, dims, kind}; }
  Type with(Kind other) const { return {dtype, dims, other}; }
  /// Without the first `count` axes.
  Type inner(std::size_t count = 1) const;
  /// With a new first axis.
  Type outer(Dim size) const;

  friend bool operator==(const Type& a, const Type& b);
};

using Types = std::vector<Type>;

/// Its sizes are constants, or values that dominate the closure.
struct Signature {
  Types parameters;
  Types results;

  friend bool operator==(const Signature&, const Signature&) = default;
};

Type closure_type(Signature signature);

/// The element type for each of a generic function's type variables.
using Substitution = std::vector<DType>;
/// T0, T1, ...: what a generic function passes to keep its own types.
Substitution identity_substitution(int type_parameters);
/// An empty substitution changes nothing.
DType substitute(DType dtype, const Substitution& types);
/// Also replaces each run-time size by what `size` gives for it.
Type substitute(const Type& type, const Substitution& types,
                const std::function<Dim(Value*)>& size);

/// For messages: "f64[3, ?]".
std::string to_string(const Type& type);
inline std::string format_as(const Type& type) { return to_string(type); }

}  // namespace adjoin::ir
