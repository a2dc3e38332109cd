// The ops of a record. Most are scalar ops of the IR, and take their slopes from its op table.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "adjoin/array.h"
#include "adjoin/detail/record.h"
#include "ir/builder.h"

namespace adjoin::record {

using detail::Number;
using detail::ScalarOp;

/// Those past an op's arity are zero.
using Operands = std::array<Number, 3>;

struct Operation {
  ScalarOp op{};
  int arity = 0;
  /// Null for the ops that only hold a record together, such as `element`.
  double (*value)(double, double, double) = nullptr;
  std::optional<ir::OpCode> code;
  bool gives_a_flag = false;

  // A function that the IR lacks has these in place of a code.
  Array (*on_arrays)(const Array& x, const Array& y) = nullptr;
  /// In its first operand.
  Number (*slope)(Number x, Number y, Number result) = nullptr;
};

const Operation& operation(ScalarOp op);
/// The library adds its functions as it is loaded.
void define(const Operation& function);

/// Roughly, the instructions that it compiles to.
std::size_t code_size_of(ScalarOp op);
/// For its op in the IR.
ir::Attributes attributes_of(ScalarOp op);

/// How a derivative passes between an op's result and one of its operands.
class Slope {
 public:
  /// They lie in one array, with three for each op.
  static const Slope& of(ScalarOp op, int operand);

  bool is_zero() const { return is_zero_; }
  /// Whether a slope of zero means that the operand was not chosen, as in `max`.
  bool selects() const { return selects_; }

  /// At the two values of an entry.
  double at(double x, double y) const;
  /// Appends the ops that multiply `seed` by the slope.
  Number times(Number seed, const Operands& operands, Number result) const;

 private:
  /// Works on registers: the three operands, the result, the seed, the constants, and then the
  /// result of each step.
  struct Program {
    struct Step {
      const Operation* operation = nullptr;
      std::array<std::uint8_t, 3> operands{};
    };

    std::vector<double> constants;
    std::vector<Step> steps;
    std::uint8_t result = 0;
  };

  Slope(const Operation& row, int operand);
  static std::optional<Program> from_op_table(const Operation& row, int operand, bool is_unit);

  ScalarOp op_;
  bool is_zero_ = false;
  bool selects_ = false;
  std::optional<Program> unit_;
  std::optional<Program> seeded_;
};

}  // namespace adjoin::record
