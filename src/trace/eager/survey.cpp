#include "trace/eager/survey.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "ir/op_info.h"

namespace adjoin::trace {
namespace {

using namespace ir;

/// The interpreter does about this much work in the time that a compilation takes.
constexpr double max_interpreted_work = 3e5;
/// However cheap its op, an interpreted element takes some tens of nanoseconds.
constexpr double most_interpreted_elements = 2e4;

/// A few ops on so many elements take about as long without lanes as a call from Python does.
constexpr double largest_small_array = 128;
constexpr std::size_t most_ops_of_a_short_trace = 32;
/// A longer trace takes longer to make and to compile, so its arrays may be larger.
constexpr double largest_small_array_of_a_long_trace = 1024;
constexpr double most_work_for_each_element = 6;

// Past these limits a trace is an algorithm with blocks of its own, such as an FFT, or a user's
// whole program. Those are much faster with constant sizes.
constexpr std::size_t most_ops_for_any_size = 400;
constexpr std::size_t most_ops_with_array_state = 64;
constexpr std::size_t most_different_sizes = 12;

bool is_on_arrays(const Op& op) {
  const auto is_array = [](const Value* x) { return !x->type.is_scalar(); };
  return std::ranges::any_of(op.operands, is_array) || std::ranges::any_of(op.results, is_array);
}

}  // namespace

Survey::Survey(const Function& function) : work(estimate_work(*function.body())) {
  for (const Value* parameter : function.parameters()) note_sizes(parameter->type);
  for (const Value* result : function.results()) note_sizes(result->type);
  const Location first = first_line(function);
  walk(*function.body(), [&](const Op& op) {
    visit(op);
    has_several_lines |=
        op.where.file && (op.where.file != first.file || op.where.line != first.line);
  });
  if (!has_calls) return;
  for (const Function* callee : reachable_functions(function)) {
    if (callee == &function) continue;
    work += estimate_work(*callee->body());
    for_each_use(*callee, [&](const Value* value) { is_repeatable &= !value->tensor; });
    is_repeatable &= callee->is_defined() && !contains(*callee->body(), OpCode::callback) &&
                     !contains(*callee->body(), OpCode::collective);
  }
}

void Survey::visit(const Op& op) {
  ++ops;
  for (const Value* operand : op.operands) {
    if (operand->tensor) note_sizes(operand->type);
  }
  for (const Value* result : op.results) {
    note_sizes(result->type);
    largest = std::max(largest, estimate_size(result->type));
    has_array_state |=
        is_loop(op) && result->type.is_array() && result->position() < Loop(op).state_count();
  }
  if (info(op).has(elementwise)) costliest = std::max(costliest, estimate_work(op));
  switch (op.code) {
    case OpCode::reduce: largest = std::max(largest, estimate_size(op.operands[0]->type)); break;
    case OpCode::convolve: has_convolutions = true; [[fallthrough]];
    case OpCode::dot: costliest = std::max(costliest, estimate_work(op)); break;
    case OpCode::stack: fixed_sizes.push_back(std::ssize(op.operands)); break;
    case OpCode::for_loop:
      if (const auto count = Loop(op).constant_count()) note_size(*count);
      break;
    case OpCode::callback:
    case OpCode::collective: is_repeatable = false; break;
    case OpCode::call:
    case OpCode::apply:
    case OpCode::partial_apply:
      has_calls = true;
      has_calls_on_arrays |= is_on_arrays(op);
      break;
    default: break;
  }
}

void Survey::note_sizes(const Type& type) {
  for (const Dim& dim : type.dims) {
    has_run_time_sizes |= !dim.is_constant();
    if (dim.is_constant()) note_size(dim.constant());
  }
}

void Survey::note_size(std::int64_t size) {
  if (sizes.size() <= most_different_sizes && size > 2 && std::ranges::count(sizes, size) == 0)
    sizes.push_back(size);
}

bool Survey::is_small(bool is_differentiated) const {
  const bool is_long = is_differentiated || ops > most_ops_of_a_short_trace;
  const double most = is_long ? largest_small_array_of_a_long_trace : largest_small_array;
  return work <= max_interpreted_work && largest <= most &&
         costliest <= most_work_for_each_element * most;
}

bool Survey::is_short_work() const {
  return work <= max_interpreted_work && largest <= most_interpreted_elements;
}

bool Survey::suits_any_size() const {
  const bool may_have_blocks = has_array_state && !has_run_time_sizes;
  return !has_calls_on_arrays && !has_convolutions && sizes.size() <= most_different_sizes &&
         ops <= (may_have_blocks ? most_ops_with_array_state : most_ops_for_any_size);
}

}  // namespace adjoin::trace
