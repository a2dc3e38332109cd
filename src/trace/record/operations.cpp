#include "trace/record/operations.h"

#include <algorithm>
#include <cmath>

#include "ir/analysis/queries.h"
#include "ir/flat_map.h"
#include "ir/ops/rules.h"
#include "support/machine.h"
#include "trace/record/recorder.h"

namespace adjoin::record {
namespace {

using ir::OpCode;

constexpr std::size_t operation_count = static_cast<std::size_t>(ScalarOp::guard) + 1;
constexpr std::size_t fixed_registers = 5;
constexpr std::size_t most_registers = 32;

template <double (*function)(double)>
constexpr Operation unary(ScalarOp op, OpCode code) {
  return {op, 1, [](double x, double, double) { return function(x); }, code};
}

template <double (*function)(double, double)>
constexpr Operation binary(ScalarOp op, OpCode code) {
  return {op, 2, [](double x, double y, double) { return function(x, y); }, code};
}

template <class Function>
constexpr Operation infix(ScalarOp op, OpCode code) {
  const auto value = [](double x, double y, double) -> double { return Function()(x, y); };
  return {op, 2, value, code, std::same_as<decltype(Function()(0.0, 0.0)), bool>};
}

double negated(double x) { return -x; }
double same(double x) { return x; }
double sign_of(double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x); }
double smaller(double x, double y) { return x < y || std::isnan(x) ? x : y; }
double larger(double x, double y) { return y < x || std::isnan(x) ? x : y; }
double guarded_product(double x, double y) { return x == 0 ? 0 : x * y; }

double floored_remainder(double x, double y) {
  const double rest = std::fmod(x, y);
  if (rest == 0) return std::copysign(0.0, y);
  return (rest < 0) != (y < 0) ? rest + y : rest;
}

constexpr std::array rows = {
    infix<std::plus<>>(ScalarOp::add, OpCode::add),
    infix<std::minus<>>(ScalarOp::subtract, OpCode::sub),
    infix<std::multiplies<>>(ScalarOp::multiply, OpCode::mul),
    infix<std::divides<>>(ScalarOp::divide, OpCode::div),
    unary<negated>(ScalarOp::negate, OpCode::neg),
    Operation{ScalarOp::fma, 3, ::fma, OpCode::fma},
    unary<sign_of>(ScalarOp::sign, OpCode::sign),
    binary<smaller>(ScalarOp::min, OpCode::min),
    binary<larger>(ScalarOp::max, OpCode::max),
    binary<floored_remainder>(ScalarOp::remainder, OpCode::rem),
    unary<::fabs>(ScalarOp::abs, OpCode::abs),
    unary<::floor>(ScalarOp::floor, OpCode::floor),
    unary<::ceil>(ScalarOp::ceil, OpCode::ceil),
    unary<::nearbyint>(ScalarOp::round, OpCode::round),
    unary<::trunc>(ScalarOp::trunc, OpCode::trunc),
    unary<::sqrt>(ScalarOp::sqrt, OpCode::sqrt),
    unary<::cbrt>(ScalarOp::cbrt, OpCode::cbrt),
    unary<::exp>(ScalarOp::exp, OpCode::exp),
    unary<::expm1>(ScalarOp::expm1, OpCode::expm1),
    unary<::log>(ScalarOp::log, OpCode::log),
    unary<::log1p>(ScalarOp::log1p, OpCode::log1p),
    unary<::log2>(ScalarOp::log2, OpCode::log2),
    unary<::log10>(ScalarOp::log10, OpCode::log10),
    unary<::erf>(ScalarOp::erf, OpCode::erf),
    unary<::sin>(ScalarOp::sin, OpCode::sin),
    unary<::cos>(ScalarOp::cos, OpCode::cos),
    unary<::tan>(ScalarOp::tan, OpCode::tan),
    unary<::asin>(ScalarOp::asin, OpCode::asin),
    unary<::acos>(ScalarOp::acos, OpCode::acos),
    unary<::atan>(ScalarOp::atan, OpCode::atan),
    unary<::sinh>(ScalarOp::sinh, OpCode::sinh),
    unary<::cosh>(ScalarOp::cosh, OpCode::cosh),
    unary<::tanh>(ScalarOp::tanh, OpCode::tanh),
    unary<::asinh>(ScalarOp::asinh, OpCode::asinh),
    unary<::acosh>(ScalarOp::acosh, OpCode::acosh),
    unary<::atanh>(ScalarOp::atanh, OpCode::atanh),
    binary<::pow>(ScalarOp::pow, OpCode::pow),
    binary<::hypot>(ScalarOp::hypot, OpCode::hypot),
    binary<::atan2>(ScalarOp::atan2, OpCode::atan2),
    binary<::copysign>(ScalarOp::copysign, OpCode::copysign),
    infix<std::equal_to<>>(ScalarOp::equal, OpCode::eq),
    infix<std::not_equal_to<>>(ScalarOp::not_equal, OpCode::ne),
    infix<std::less<>>(ScalarOp::less, OpCode::lt),
    infix<std::less_equal<>>(ScalarOp::less_equal, OpCode::le),
    infix<std::logical_and<>>(ScalarOp::both, OpCode::bit_and),
    infix<std::logical_or<>>(ScalarOp::either, OpCode::bit_or),
    Operation{ScalarOp::invert, 1, [](double x, double, double) { return 1 - x; }, OpCode::bit_not,
              true},
    Operation{ScalarOp::select, 3, [](double x, double y, double z) { return x != 0 ? y : z; },
              OpCode::select},
    binary<guarded_product>(ScalarOp::guarded_multiply, OpCode::guarded_mul),
    unary<same>(ScalarOp::stop_gradient, OpCode::stop_gradient),
    Operation{ScalarOp::pair, 2},
    Operation{ScalarOp::check, 1},
    Operation{ScalarOp::guard, 3},
};

constinit std::array<Operation, operation_count> operations = [] {
  std::array<Operation, operation_count> table{};
  for (const Operation& row : rows) table.at(static_cast<std::size_t>(row.op)) = row;
  return table;
}();

const Operation& operation_for(OpCode code) {
  const auto* found = std::ranges::find(rows, std::optional(code), &Operation::code);
  invariant(found != rows.end(), "a partial derivative uses an op that a record lacks");
  return operation(found->op);
}

}  // namespace

const Operation& operation(ScalarOp op) { return operations[static_cast<std::size_t>(op)]; }

void define(const Operation& function) {
  operations.at(static_cast<std::size_t>(function.op)) = function;
}

const Slope& Slope::of(ScalarOp op, int operand) {
  static const std::vector<Slope> slopes = [] {
    std::vector<Slope> all;
    for (const Operation& row : operations) {
      for (int k = 0; k < 3; ++k) all.push_back({row, k});
    }
    return all;
  }();
  return slopes[(3 * static_cast<std::size_t>(op)) + operand];
}

Slope::Slope(const Operation& row, int operand) : op_(row.op) {
  const bool is_condition = row.op == ScalarOp::select && operand == 0;
  if (row.code && ir::info(*row.code).partial && operand < row.arity && !is_condition) {
    unit_ = from_op_table(row, operand, true);
    seeded_ = from_op_table(row, operand, false);
    selects_ = ir::info(*row.code).has(ir::selects) && row.op != ScalarOp::guarded_multiply;
  }
  is_zero_ = !unit_ && (!row.slope || operand != 0);
}

std::optional<Slope::Program> Slope::from_op_table(const Operation& row, int operand,
                                                   bool is_unit) {
  ir::Function function;
  ir::Builder builder(function, {});
  ir::Values registers;
  for (std::size_t k = 0; k < fixed_registers; ++k) {
    const bool is_condition = row.op == ScalarOp::select && k == 0;
    registers.push_back(
        function.add_argument(function.body(), {is_condition ? DType::boolean : DType::f64}));
  }
  const ir::Values operands(registers.begin(), registers.begin() + row.arity);
  const ir::Op* op = builder.append(row.code.value(), operands, attributes_of(row.op));
  ir::Value* seed = is_unit ? builder.constant(DType::f64, 1) : registers[4];
  ir::Value* product = ir::info(*op).partial({.op = *op,
                                              .operand = static_cast<std::size_t>(operand),
                                              .tangent = {builder, seed},
                                              .guarded = false,
                                              .target = DType::f64,
                                              .operands = operands,
                                              .result = registers[3],
                                              .is_cotangent = false});
  if (!product) return std::nullopt;

  Program program;
  const auto steps = std::span(function.body()->ops).subspan(1);
  function.body()->yields.push_back(product);
  ir::for_each_use(function, [&](ir::Value* value) {
    if (!value->is_constant() || std::ranges::count(registers, value) > 0) return;
    registers.push_back(value);
    program.constants.push_back(value->scalar.as_double());
  });
  const auto number_of = [&](const ir::Value* value) {
    return static_cast<std::uint8_t>(std::ranges::find(registers, value) - registers.begin());
  };
  for (const ir::Op* step : steps) {
    auto& [function_of_step, numbers] = program.steps.emplace_back(&operation_for(step->code));
    std::ranges::transform(step->operands, numbers.begin(), number_of);
    if (step->code == OpCode::guarded_mul && !ir::guards_of(step->attributes)[0])
      std::swap(numbers[0], numbers[1]);
    registers.push_back(step->result());
  }
  invariant(registers.size() <= most_registers, "a partial derivative is too long for a record");
  program.result = number_of(product);
  return program;
}

double Slope::at(double x, double y) const {
  const Operation& own = operation(op_);
  const double result = own.arity == 1 ? y : own.value(x, y, 0);
  if (!unit_) return own.slope({x}, {y}, {result}).value;
  // NOLINTNEXTLINE(*-member-init): clearing them would cost more than most slopes do.
  std::array<double, most_registers> r;
  r[0] = x;
  r[1] = y;
  r[3] = result;
  std::size_t next = fixed_registers;
  for (const double constant : unit_->constants) r[next++] = constant;
  for (const auto& [row, k] : unit_->steps) r[next++] = row->value(r[k[0]], r[k[1]], r[k[2]]);
  return r[unit_->result];
}

Number Slope::times(Number seed, const Operands& operands, Number result) const {
  if (!seeded_)
    return compute(ScalarOp::multiply,
                   {seed, operation(op_).slope(operands[0], operands[1], result)});
  std::array<Number, most_registers> r = {operands[0], operands[1], operands[2], result, seed};
  std::size_t next = fixed_registers;
  for (const double constant : seeded_->constants) r[next++] = {constant};
  for (const auto& [row, numbers] : seeded_->steps) {
    Operands x{};
    for (int k = 0; k < row->arity; ++k) x[k] = r[numbers[k]];
    r[next++] = compute(row->op, x);
  }
  return r[seeded_->result];
}

std::size_t code_size_of(ScalarOp op) {
  constexpr int polynomial = any_machine.costs.polynomial;
  const Operation& row = operation(op);
  const bool is_special = row.on_arrays && op != ScalarOp::norm_square && op != ScalarOp::norm_root;
  const int cost = is_special ? 4 * polynomial : row.code ? ir::info(*row.code).cost : 1;
  // A division is slow, but short.
  return cost < polynomial ? 1 : 2 * cost;
}

ir::Attributes attributes_of(ScalarOp op) {
  if (op == ScalarOp::guarded_multiply) return ir::GuardedMulAttributes{{true, false}};
  return {};
}

}  // namespace adjoin::record
