#include "passes/optimise/producer.h"

#include <algorithm>
#include <ranges>

#include "ir/analysis/flow.h"
#include "ir/analysis/nest.h"
#include "ir/analysis/piecewise.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "ir/op_info.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// About the arithmetic of an index, which a read from memory would need too.
constexpr int max_free_cost = 6;
constexpr std::size_t most_position_ops = 12;
/// Work that a row's elements share is repeated for each, if they are read in another order.
constexpr double max_light_row_work = 16;
/// The reads of such a row are unrolled (unrolling.h).
constexpr std::int64_t short_row = 4;

Value* row_of(const Value* array) { return array->op->regions[0]->yields[array->position()]; }

/// The ops of `body` that give the values in `needed`, which grows by what those ops use.
std::vector<const Op*> slice(const Block& body, ValueSet& needed, Values& arrays) {
  std::vector<const Op*> ops;
  for (const Op* op : std::views::reverse(body.ops)) {
    if (std::ranges::none_of(op->results, [&](Value* x) { return needed.contains(x); })) continue;
    ops.push_back(op);
    for (Value* value : free_values(*op)) {
      if (needed.insert(value).second && value->type.is_array()) arrays.push_back(value);
    }
  }
  std::ranges::reverse(ops);
  return ops;
}

bool makes_a_row_slowly(const Op& op) {
  const auto is_array = [](const Value* x) { return x->type.is_array(); };
  // A stack of scalars has no more elements than there are ops to make them.
  const bool lists_scalars = op.code == OpCode::stack && op.operands[0]->type.is_scalar();
  return !lists_scalars && std::ranges::any_of(op.results, is_array) &&
         estimate_work(op) > max_light_row_work;
}

/// Whether inlining would repeat costly work. A row that no loop stacks is computed whole for each
/// element that is read of it. CSE and hoisting then remove the copies of plain ops. They do not
/// remove those of a dot or a loop that makes the row, nor those of any loop or branch in the
/// unrolled reads of a short row.
bool would_repeat_a_row(const Producer& producer) {
  const auto is_short = [](Dim size) { return size.is_constant() && size.constant() <= short_row; };
  const bool is_unrolled = std::ranges::any_of(producer.element->type.dims, is_short);
  return producer.element->type.is_array() &&
         std::ranges::any_of(producer.levels.back().ops, [&](const Op* op) {
           return (is_unrolled && !op->regions.empty()) || makes_a_row_slowly(*op);
         });
}

/// Whether it is at most one read, and the rest is positions that `split-ranges` makes affine.
bool reads_in_runs(const Producer& producer) {
  PiecewiseForms forms;
  return std::ranges::all_of(producer.levels, [&](const Producer::Level& level) {
    return level.ops.size() <= most_position_ops &&
           std::ranges::all_of(level.ops, [&](const Op* op) {
             return (op->code == OpCode::index && op->result() == producer.element) ||
                    forms.of(op->result());
           });
  });
}

bool is_list_of_reads(const Value* row) {
  const auto is_plain = [](const Value* x) {
    return x->is_constant() || x->defined_by(OpCode::index) || is_list_of_reads(x);
  };
  return row->defined_by(OpCode::stack) && std::ranges::all_of(row->op->operands, is_plain);
}

void judge(Producer& producer) {
  int reads = 0;
  int cost = 0;
  bool computes_floats = false;
  bool only_lists = true;
  for (const Producer::Level& level : producer.levels) {
    double work = 0;
    for (const Op* op : level.ops) {
      work += estimate_work(*op);
      if (op->code == OpCode::index) {
        ++reads;
      } else if (info(*op).evaluate_scalar) {
        cost += info(*op).cost;
        computes_floats |= is_float(op->result()->dtype()) && info(*op).cost > 0;
      } else if (op->code != OpCode::stack || op->operands.size() > 1 || makes_a_row_slowly(*op)) {
        producer.is_free = false;
        only_lists &= op->code == OpCode::stack;
      }
    }
    producer.element_work = work;
    if (&level != &producer.levels.back() && work > max_light_row_work)
      producer.has_light_rows = false;
  }
  producer.lists_free_elements =
      only_lists && !computes_floats && cost <= max_free_cost && is_list_of_reads(producer.element);
  if (would_repeat_a_row(producer)) producer.has_light_rows = false;
  if ((cost > max_free_cost || reads > (computes_floats ? 0 : 1)) &&
      (computes_floats || !reads_in_runs(producer)))
    producer.is_free = false;
}

std::optional<Producer> find_producer(Value* array, bool follows_shared_rows) {
  Producer producer{.element = array};
  std::vector<const Block*> bodies;
  while (is_tabulated(producer.element) &&
         (bodies.empty() || producer.element->block == bodies.back() ||
          (follows_shared_rows && bodies.front()->contains(producer.element->block)))) {
    bodies.push_back(producer.element->op->regions[0]);
    producer.element = row_of(producer.element);
  }
  if (bodies.empty() || (traits_of(*array->op) & stateful)) return std::nullopt;

  ValueSet needed = {producer.element};
  if (producer.element->type.is_array()) producer.arrays.push_back(producer.element);
  for_each_size(producer.element->type, [&](const Value* size) { needed.insert(size); });
  for (const Block* body : std::views::reverse(bodies)) {
    std::vector<const Op*> ops = slice(*body, needed, producer.arrays);
    producer.levels.push_back(
        {body->arguments[0], std::move(ops), needed.contains(body->arguments[0])});
    // `slice` follows values, and so would miss the writes to an accumulator.
    if (!std::ranges::all_of(producer.levels.back().ops,
                             [](const Op* op) { return is_pure(*op); })) {
      return std::nullopt;
    }
  }
  std::ranges::reverse(producer.levels);
  judge(producer);
  return producer;
}

}  // namespace

std::optional<Producer> producer_of(Value* array) {
  std::optional<Producer> producer = find_producer(array, false);
  // A row that is made once and repeated is followed only if that repeats no work.
  if (producer && is_tabulated(producer->element) &&
      array->op->regions[0]->contains(producer->element->block)) {
    std::optional<Producer> deeper = find_producer(array, true);
    if (deeper && (deeper->is_free || deeper->lists_free_elements)) return deeper;
  }
  return producer;
}

}  // namespace adjoin::passes
