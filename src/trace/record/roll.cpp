#include "trace/record/roll.h"

#include <algorithm>
#include <cstring>

#include "ir/expr.h"
#include "trace/record/emit.h"
#include "trace/record/steps.h"
#include "trace/tracer.h"

namespace adjoin::record {
namespace {

using ir::Expr;
using ir::Value;
using ir::Values;

/// Straight code is faster than the loop unless its stretches are long, but so many instructions of
/// it take seconds to compile.
constexpr std::size_t most_unrolled_code = 32'000;
constexpr std::size_t shortest_useful_stretch = 24;

/// The code of one kind of stretch.
struct Kernel {
  /// Where an operand comes from. `from` counts steps of the stretch, operands or literals.
  struct Source {
    enum Kind : std::uint8_t { none, step, literal, load, same_as } kind = none;
    std::uint32_t from = 0;
  };

  /// The steps of its first stretch.
  std::span<const Step> steps;
  /// Three for each step.
  std::vector<Source> sources;
  std::vector<bool> is_stored;
  std::size_t count = 0;
};

class Roller {
 public:
  Roller(trace::Trace& trace, Record& record, Steps& steps, std::vector<Stretch> stretches)
      : trace_(trace), record_(record), steps_(steps), stretches_(std::move(stretches)) {}

  void run(std::span<const Place> roots, std::span<Pack* const> packs) {
    is_needed_.resize(steps_.list.size());
    for (const Place root : roots) {
      if (root != 0 && !record_.homes[root].source) need(steps_.operand_for(record_.number(root)));
    }
    std::vector<std::vector<std::uint32_t>> elements(packs.size());
    for (std::size_t k = 0; k < packs.size(); ++k) {
      for (const Number x : packs[k]->numbers) elements[k].push_back(steps_.operand_for(x));
    }
    for_each_stretch([&](Kernel& kernel, std::uint32_t first, std::span<const Step> steps) {
      plan(kernel, first, steps);
    });
    find_stored_steps();
    assign_slots();
    Value* memory = emit_loop(initial_memory());
    for (std::size_t k = 0; k < steps_.list.size(); ++k) {
      if (const Place place = steps_.places[k]; slots_[k] != no_slot) {
        if (place != 0) record_.homes[place] = {memory, slots_[k]};
      } else {
        record_.was_dropped[place] = place != 0;
      }
    }
    for (std::size_t k = 0; k < packs.size(); ++k) {
      for (std::uint32_t& x : elements[k]) x = slot_of(x);
      packs[k]->value = gather(builder(), memory, elements[k], packs[k]->type);
    }
  }

 private:
  static constexpr std::uint32_t no_slot = UINT32_MAX;

  ir::Builder& builder() { return trace_.builder(); }

  template <class Visit>
  void for_each_stretch(Visit visit) {
    const std::span<const Step> all = steps_.list;
    for (std::size_t k = 0; k < stretches_.size(); ++k) {
      const auto [first, kind] = stretches_[k];
      const std::size_t end = k + 1 < stretches_.size() ? stretches_[k + 1].first : all.size();
      if (kind >= kernels_.size()) kernels_.resize(kind + 1);
      visit(kernels_[kind], first, all.subspan(first, end - first));
    }
  }

  void need(std::uint32_t operand) {
    if (is_step(operand)) is_needed_[operand] = true;
  }

  /// The first stretch of a kind suggests each operand's source, and any other may make it a load.
  void plan(Kernel& kernel, std::uint32_t first, std::span<const Step> steps) {
    const auto operand = [&](std::size_t k) { return steps[k / 3].operands[k % 3]; };
    if (kernel.count++ == 0) {
      kernel.steps = steps;
      kernel.is_stored.resize(steps.size());
      kernel.sources.resize(3 * steps.size());
      ir::FlatMap<std::uint32_t, std::uint32_t> loads;
      for (std::uint32_t k = 0; k < kernel.sources.size(); ++k) {
        const std::uint32_t x = operand(k);
        if (std::cmp_greater_equal(k % 3, operation(steps[k / 3].op).arity)) continue;
        if (is_step(x) && x >= first) {
          kernel.sources[k] = {Kernel::Source::step, x - first};
        } else if (is_a_literal(x)) {
          kernel.sources[k] = {Kernel::Source::literal, x};
        } else {
          const auto [earlier, is_new] = loads.try_emplace(x, k);
          kernel.sources[k] = {is_new ? Kernel::Source::load : Kernel::Source::same_as,
                               earlier->second};
        }
      }
    }
    invariant(std::ranges::equal(steps, kernel.steps, {}, op_in, op_in),
              "two kinds of stretch share a hash");
    for (std::size_t k = 0; k < kernel.sources.size(); ++k) {
      auto& [kind, from] = kernel.sources[k];
      if (kind == Kernel::Source::none) continue;
      const std::uint32_t x = operand(k);
      if ((kind == Kernel::Source::literal && x != from) ||
          (kind == Kernel::Source::same_as && x != operand(from)))
        kind = Kernel::Source::load;
      if (kind == Kernel::Source::step) {
        invariant(x == first + from, "two kinds of stretch share a hash");
      } else {
        need(x);
      }
    }
  }

  static ScalarOp op_in(const Step& step) { return step.op; }

  void find_stored_steps() {
    record_.was_dropped.resize(record_.size());
    for_each_stretch([&](Kernel& kernel, std::uint32_t first, std::span<const Step> steps) {
      for (std::size_t k = 0; k < steps.size(); ++k) {
        // What is computed a second time is kept, so that there is no third.
        if (is_needed_[first + k] || record_.was_dropped[steps_.places[first + k]])
          kernel.is_stored[k] = true;
      }
    });
  }

  /// The memory holds the literals, the inputs, and then the results that are stored.
  std::uint32_t slot_of(std::uint32_t operand) const {
    if (is_step(operand)) return slots_[operand];
    return unmarked(operand) + (is_a_literal(operand) ? 0 : steps_.literals.size());
  }

  void assign_slots() {
    slots_.assign(steps_.list.size(), no_slot);
    slot_count_ = first_result_slot();
    for_each_stretch([&](const Kernel& kernel, std::uint32_t first, std::span<const Step> steps) {
      for (std::size_t k = 0; k < kernel.sources.size(); ++k) {
        if (kernel.sources[k].kind == Kernel::Source::load)
          table_.push_back(slot_of(steps[k / 3].operands[k % 3]));
      }
      for (std::size_t k = 0; k < steps.size(); ++k) {
        if (kernel.is_stored[k]) slots_[first + k] = slot_count_++;
      }
    });
  }

  std::int64_t first_result_slot() const {
    return std::ssize(steps_.literals) + std::ssize(steps_.inputs);
  }

  Value* index_in(Value* table, Value* position) {
    return builder().cast(builder().index(table, {position}), DType::i64);
  }

  Value* initial_memory() {
    ir::Builder& b = builder();
    Value* memory = b.zeros({DType::f64, {slot_count_}});
    const auto fill = [&](std::size_t count, const auto& slot_and_value) {
      memory = b.for_loop(b.integer(static_cast<std::int64_t>(count)), {memory}, {},
                          [&](Value* k, const Values& state) -> Values {
                            const auto [slot, value] = slot_and_value(k);
                            return {b.update(state[0], value, {slot})};
                          })[0];
    };
    if (const std::vector<double>& literals = steps_.literals; !literals.empty()) {
      const ir::Tensor all(DType::f64, {std::ssize(literals)}, trace::here());
      std::memcpy(all.data(), literals.data(), all.bytes());
      fill(literals.size(),
           [&](Value* k) { return std::pair(k, b.index(b.function().constant(all), {k})); });
    }
    // For each array or scalar that is read, the slots to fill and the positions to take.
    ir::FlatMap<Value*, std::array<std::vector<std::uint32_t>, 2>> reads;
    for (std::uint32_t k = 0; k < steps_.inputs.size(); ++k) {
      const auto [source, position] = record_.homes[steps_.inputs[k]];
      reads[source][0].push_back(slot_of(k | from_outside));
      reads[source][1].push_back(position);
    }
    for (const auto& [source, lists] : reads) {
      const auto& [slots, positions] = lists;
      if (slots.size() == 1) {
        Value* element = b.cast(element_at(b, source, b.integer(positions[0])), DType::f64);
        memory = b.update(memory, element, {b.integer(slots[0])});
        continue;
      }
      fill(slots.size(), [&](Value* k) {
        Value* element = element_at(b, source, index_in(table_of(b, positions), k));
        return std::pair(index_in(table_of(b, slots), k), b.cast(element, DType::f64));
      });
    }
    return memory;
  }

  Value* emit_loop(Value* memory) {
    std::vector<std::uint32_t> kinds;
    kinds.reserve(stretches_.size());
    for (const Stretch& stretch : stretches_) kinds.push_back(stretch.kind);
    ir::Builder& b = builder();
    Value* kind_table = table_of(b, kinds);
    table_value_ = table_of(b, table_);
    const Values initial = {memory, b.integer(0), b.integer(first_result_slot())};
    return b.for_loop(b.integer(std::ssize(kinds)), initial, {},
                      [&](Value* k, const Values& state) {
                        return emit_choice(index_in(kind_table, k), 0, kernels_.size(), state);
                      })[0];
  }

  /// Halves the stretches at each branch, and not the kinds, so the commonest are reached first.
  Values emit_choice(Value* kind, std::size_t first, std::size_t end, const Values& state) {
    if (end - first == 1) return emit_kernel(kernels_[first], state);
    std::size_t total = 0;
    for (std::size_t k = first; k < end; ++k) total += kernels_[k].count;
    std::size_t middle = first;
    for (std::size_t below = 0; 2 * below < total && middle + 1 < end;)
      below += kernels_[middle++].count;
    return builder().branch(
        Expr(builder(), kind) < static_cast<std::int64_t>(middle),
        [&] { return emit_choice(kind, first, middle, state); },
        [&] { return emit_choice(kind, middle, end, state); });
  }

  Values emit_kernel(const Kernel& kernel, const Values& state) {
    ir::Builder& b = builder();
    Value* memory = state[0];
    const Expr reads(b, state[1]);
    const Expr writes(b, state[2]);
    std::int64_t loads = 0;
    std::int64_t stores = 0;
    Values operands(kernel.sources.size());
    Values results;
    for (const Step& step : kernel.steps) {
      const std::size_t first = 3 * results.size();
      const std::size_t end = first + operation(step.op).arity;
      for (std::size_t k = first; k < end; ++k) {
        switch (const auto [kind, from] = kernel.sources[k]; kind) {
          case Kernel::Source::step: operands[k] = results[from]; break;
          case Kernel::Source::same_as: operands[k] = operands[from]; break;
          case Kernel::Source::literal:
            operands[k] = b.constant(DType::f64, steps_.literals[unmarked(from)]);
            break;
          default: operands[k] = b.index(memory, {index_in(table_value_, reads + loads++)});
        }
      }
      const Values own(operands.data() + first, operands.data() + end);
      // The sums that were to be fused have been.
      const bool is_sum = step.op == ScalarOp::add || step.op == ScalarOp::subtract;
      results.push_back(is_sum ? b.emit(operation(step.op).code.value(), own)
                               : emit_op(trace_, step.op, own, step.site));
      if (kernel.is_stored[results.size() - 1])
        memory = b.update(memory, b.cast(results.back(), DType::f64), {writes + stores++});
    }
    return {memory, reads + loads, writes + stores};
  }

  trace::Trace& trace_;
  Record& record_;
  Steps& steps_;
  std::vector<Stretch> stretches_;
  std::vector<Kernel> kernels_;
  std::vector<bool> is_needed_;
  std::vector<std::uint32_t> slots_;
  std::int64_t slot_count_ = 0;
  std::vector<std::uint32_t> table_;
  Value* table_value_ = nullptr;
};

}  // namespace

bool roll(trace::Trace& trace, Record& record, std::span<const Place> places,
          std::span<const Place> roots, std::span<Pack* const> packs) {
  Steps steps(record, places, roots);
  std::vector<Stretch> stretches = find_stretches(steps.list);
  const std::size_t count = steps.list.size();
  std::size_t code = 0;
  for (const Step& step : steps.list) code += code_size_of(step.op);
  if (code <= most_unrolled_code && count < shortest_useful_stretch * stretches.size())
    return false;
  Roller(trace, record, steps, std::move(stretches)).run(roots, packs);
  return true;
}

}  // namespace adjoin::record
