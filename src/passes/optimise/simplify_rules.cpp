#include "passes/optimise/simplify_rules.h"

#include <algorithm>
#include <cmath>

#include "interpreter/interpreter.h"
#include "ir/analysis/callbacks.h"
#include "ir/analysis/nest.h"
#include "ir/analysis/queries.h"
#include "ir/op_info.h"
#include "passes/optimise/long_blocks.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// An update of a `stack` copies its list of parts, so a chain of them is quadratic in this.
constexpr std::size_t max_listed_parts = 32;
/// Running both sides of a branch is cheaper than a jump only if they are this light.
constexpr double max_select_work = 8;
/// Folding runs in the interpreter, while the user waits for the compiler.
constexpr double max_folded_work = 20000;
/// A folded array is kept with the code, and in the compile cache.
constexpr double max_folded_size = 4096;
/// A little over one, for a loop that also covers a margin, as that of a padding does.
constexpr double most_reads_for_each_element = 1.1;
/// Reads of different parts make one sweep together, but each gets a copy of the producer.
constexpr int most_parts_of_a_sweep = 4;

/// How often the read runs for each element of its array. Infinite if that is not known.
double reads_for_each_element(const Op& read) {
  const Value* array = read.operands[0];
  double runs = 1;
  for (const Block* block = read.block; block != array->block; block = block->outer) {
    if (!is_loop(*block->owner)) continue;
    const Loop loop(*block->owner);
    if (!loop.is_tabulate() || !loop.constant_count()) return HUGE_VAL;
    runs *= static_cast<double>(loop.constant_count().value_or(0));
  }
  const std::int64_t size = array->type.constant_size().value_or(1);
  return size > 0 ? runs / static_cast<double>(size) : HUGE_VAL;
}

/// Whether its types are known and the estimate of its work is exact.
bool has_only_constant_sizes(Op& op) {
  bool constant = true;
  walk(op, [&](const Op& inner) {
    if (is_call(inner) || (is_loop(inner) && !Loop(inner).constant_count())) constant = false;
    for (const Value* result : inner.results) {
      constant &= result->type.constant_size() && !is_variable(result->dtype());
    }
  });
  return constant;
}

bool uses_an_array_or_reduces(Op& op) {
  bool found = false;
  walk(op, [&](const Op& inner) {
    found |=
        std::ranges::any_of(inner.operands, [](const Value* x) { return x->tensor != nullptr; });
  });
  return found ||
         std::ranges::all_of(op.results, [](const Value* x) { return x->type.is_scalar(); });
}

/// The array from outside that an output is a plain copy of, or null.
Value* copied_array(const Loop& loop, std::size_t k) {
  const TabulateNest nest = TabulateNest::of(loop.combined(k));
  Value* array = nest.innermost ? nest.read_in_step(nest.element) : nullptr;
  const bool is_copy =
      array && !loop.body()->contains(array->block) && array->type == loop.combined(k)->type;
  return is_copy ? array : nullptr;
}

}  // namespace

ReadCounts count_sweeps(const Function& function, OpCode maker) {
  std::unordered_map<const Value*, int> uses;
  std::vector<const Op*> reads;
  const auto count = [&](const Values& values) {
    for (const Value* value : values) {
      if (value->type.is_array()) ++uses[value];
    }
  };
  count(function.results());
  walk(*function.body(), [&](const Op& op) {
    count(op.operands);
    for (const Block* region : op.regions) count(region->yields);
    if (op.code == OpCode::index && op.operands[0]->defined_by(maker)) reads.push_back(&op);
  });
  ReadCounts sweeps;
  FlatMap<const Value*, double> shares;
  FlatMap<const Block*, bool> is_long;
  for (const Op* read : reads) {
    const Op& producer = *read->operands[0]->op;
    const auto [known, is_new] = is_long.try_emplace(producer.block);
    if (is_new) known->second = has_too_many_sweeps(*producer.block);
    if (known->second && is_short_sweep(producer)) continue;
    const double share = reads_for_each_element(*read);
    if (share > most_reads_for_each_element) continue;
    ++sweeps[read->operands[0]];
    shares[read->operands[0]] += read->result()->type.is_scalar() ? share : 1;
  }
  std::erase_if(sweeps, [&](const auto& entry) { return entry.second != uses[entry.first]; });
  for (auto& [array, count] : sweeps) {
    if (count > 1 && count <= most_parts_of_a_sweep &&
        shares[array] <= most_reads_for_each_element &&
        estimate_work(*array->op) < least_work_of_long_loops * estimate_size(array->type))
      count = 1;
  }
  return sweeps;
}

Value* decide_by_ranges(Builder& builder, const Ranges& ranges, OpCode code,
                        const Values& operands) {
  if (operands.size() != 2 || operands[0]->type != Type{DType::i64} ||
      operands[1]->type != Type{DType::i64} || code == OpCode::add || code == OpCode::mul) {
    return nullptr;
  }
  Value* x = operands[0];
  Value* y = operands[1];
  const Range a = ranges.of(x);
  const Range b = ranges.of(y);
  const bool is_less = a.high < b.low || ranges.loop_count(x) == y;
  const bool is_greater = a.low > b.high;
  const auto truth = [&](bool holds, bool fails) {
    return holds || fails ? builder.constant(Scalar::from_bool(holds)) : nullptr;
  };
  switch (code) {
    case OpCode::check_index:
    case OpCode::rem: return a.low >= 0 && is_less ? x : nullptr;
    case OpCode::lt: return truth(is_less, a.low >= b.high);
    case OpCode::le: return truth(is_less || a.high <= b.low, is_greater);
    case OpCode::eq: return truth(false, is_less || is_greater);
    case OpCode::ne: return truth(is_less || is_greater, false);
    case OpCode::min:
    case OpCode::max:
      if (a.high <= b.low) return code == OpCode::min ? x : y;
      if (b.high <= a.low) return code == OpCode::min ? y : x;
      return nullptr;
    default: return nullptr;
  }
}

Value* update_listed(Builder& builder, const Values& operands) {
  const Op* stack = operands[0]->defined_by(OpCode::stack);
  if (!stack || stack->operands.size() > max_listed_parts || operands.size() < 3 ||
      !std::all_of(operands.begin() + 2, operands.end(), std::mem_fn(&Value::is_constant))) {
    return nullptr;
  }
  const std::int64_t place = operands[2]->scalar.as_int();
  if (place < 0 || place >= std::ssize(stack->operands)) return nullptr;
  Values parts = stack->operands;
  const Values inner = concat({parts[place], operands[1]}, {operands.begin() + 3, operands.end()});
  parts[place] = inner.size() == 2 ? operands[1] : update_listed(builder, inner);
  return parts[place] ? builder.emit(OpCode::stack, parts) : nullptr;
}

std::optional<Values> evaluate_if_constant(Builder& builder, Op& op) {
  if (op.code != OpCode::for_loop && op.code != OpCode::dot) return std::nullopt;
  // Fills and ranges stay loops: they cost less to compute than to load.
  if (!free_values(op).empty() || !is_pure(op) || !has_only_constant_sizes(op) ||
      !uses_an_array_or_reduces(op) || estimate_work(op) > max_folded_work) {
    return std::nullopt;
  }
  for (const Value* result : op.results) {
    if (estimate_size(result->type) > max_folded_size) return std::nullopt;
  }
  // The compile cache cannot tell one host function from another, so it must not hold their
  // results.
  if (calls_the_host(op)) return std::nullopt;
  interpreter::Stepper stepper;
  try {
    stepper.run(op);
  } catch (const Error&) {
    return std::nullopt;  // It may lie on a path that is never taken.
  }
  Values constants;
  for (const Value* result : op.results) {
    constants.push_back(builder.function().constant(stepper.value_of(result)));
  }
  return constants;
}

bool is_better_as_select(const Op& branch) {
  const auto is_plain = [](const Op* op) {
    return info(*op).has(elementwise) && !(traits_of(*op) & may_fail);
  };
  const auto is_light = [&](const Block* side) {
    return std::ranges::all_of(side->ops, is_plain) && estimate_work(*side) <= max_select_work;
  };
  return std::ranges::all_of(branch.results, [](const Value* x) { return x->type.is_scalar(); }) &&
         std::ranges::all_of(branch.regions, is_light);
}

bool sum_before_adding(Builder& builder, Op& loop) {
  Block& body = *loop.regions[0];
  const auto is_outside = [&](const Value* value) { return value->block != &body; };
  const std::size_t removed = std::erase_if(body.ops, [&](const Op* op) {
    if (op->code != OpCode::acc_add || !op->operands[1]->type.is_scalar() ||
        !is_outside(op->operands[0]) || !std::ranges::all_of(op->operands_from(2), is_outside)) {
      return false;
    }
    if (const Op* open = op->operands[0]->op; open && is_reproducible(open->attributes))
      return false;
    Value* sum = add_output(builder.function(), loop, op->operands[1], Combine::sum);
    builder.write(OpCode::acc_add, op->operands[0], sum, op->operands_from(2));
    return true;
  });
  return removed > 0;
}

Value* equivalent_output(const Loop& loop, std::size_t k) {
  if (Value* array = copied_array(loop, k)) return array;
  std::size_t first = 0;
  while (loop.output(first) != loop.output(k) || loop.combine(first) != loop.combine(k)) ++first;
  return loop.combined(first);
}

}  // namespace adjoin::passes
