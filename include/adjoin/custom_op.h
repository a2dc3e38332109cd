// Ops of your own, written in C++, for use in any function that Adjoin traces.
#pragma once

#include <functional>
#include <string>

#include "adjoin/array.h"

namespace adjoin {

struct ArrayType {
  DType dtype = DType::f64;
  std::vector<std::int64_t> shape;
};

enum class Purity : bool {
  /// The op runs once each time the program reaches it, in order with the other effects.
  stateful,
  /// The op's results depend on its arguments alone, and it changes nothing. Calls may be merged,
  /// moved, dropped, or repeated by a derivative.
  pure
};

/// The memory for one result of a kernel. It starts as zeros.
class Output {
 public:
  Output(ArrayType type, std::span<std::byte> bytes) : type_(std::move(type)), bytes_(bytes) {}

  const ArrayType& type() const { return type_; }
  /// The elements in row-major order. `T` must be the element type.
  template <Element T>
  std::span<T> data(Location where = Location::current()) const {
    require_type(dtype_of<T>(), where);
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

 private:
  void require_type(DType dtype, Location where) const;

  ArrayType type_;
  std::span<std::byte> bytes_;
};

struct OpDefinition {
  std::string name;
  Purity purity = Purity::stateful;
  /// Gives the types of the results from those of the arguments, or throws to refuse them. It is
  /// called again for each run of the kernel.
  std::function<std::vector<ArrayType>(const std::vector<ArrayType>&)> result_types;
  /// Runs on the thread that called the program, with dense, concrete arguments. What it throws
  /// reaches that caller.
  std::function<void(const std::vector<Array>& arguments, const std::vector<Output>& results)>
      kernel;
};

/// An op has no derivative of its own. To give a pure one a derivative, call it from a function of
/// `custom_jvp` or `custom_vjp`.
class CustomOp {
 public:
  explicit CustomOp(OpDefinition definition, Location where = Location::current());

  /// The arguments must have constant sizes.
  std::vector<Array> operator()(const std::vector<Array>& arguments,
                                Location where = Location::current()) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Makes an op known by its name for the life of the process, also to Python's `find_op`.
CustomOp register_op(OpDefinition definition, Location where = Location::current());
/// The op that `register_op` was given under that name.
CustomOp find_op(const std::string& name, Location where = Location::current());

}  // namespace adjoin
