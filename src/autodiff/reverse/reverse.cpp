#include "autodiff/reverse/reverse.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "autodiff/activity.h"
#include "autodiff/communication.h"
#include "autodiff/derived_functions.h"
#include "autodiff/extrema.h"
#include "autodiff/kinks.h"
#include "autodiff/reverse/call_tape.h"
#include "autodiff/reverse/cotangents.h"
#include "autodiff/reverse/replay.h"
#include "autodiff/reverse/reverse_calls.h"
#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "support/origin.h"

namespace adjoin::autodiff {
namespace {

using namespace ir;
using ops::derivative_dtype;
using ops::derivative_type;
using Totals = ScopedCotangents::Totals;

class ReverseSweep {
 public:
  ReverseSweep(Builder& builder, ValueSet active, Derivations& derivations)
      : builder_(builder),
        derivations_(derivations),
        active_(std::move(active)),
        communication_(*builder.function().body()),
        arithmetic_(builder, Tangents::Mode::reverse),
        cotangents_(builder, arithmetic_, active_) {}

  /// A value of the forward code, and its cotangent or the accumulator for that.
  using Pairs = std::vector<std::pair<Value*, Value*>>;

  /// Reverses `ops`, and gives the cotangents of `wanted`.
  Values run(const std::vector<Op*>& ops, const Pairs& seeds, bool seeds_are_nonzero,
             const Pairs& accumulators, const Values& wanted) {
    cotangents_.enter();
    for (const auto& [array, accumulator] : accumulators)
      cotangents_.use_accumulator(array, accumulator);
    for (const auto& [value, seed] : seeds) {
      if (seeds_are_nonzero) arithmetic_.mark_counting(seed);
      cotangents_.add(value, seed);
    }
    sweep(ops);
    Values totals;
    for (Value* value : wanted) totals.push_back(total_or_zeros(value));
    cotangents_.leave();
    return totals;
  }

 private:
  Value* total_or_zeros(Value* value) {
    return arithmetic_.or_zeros(cotangents_.total(value), derivative_type(value->type));
  }

  void sweep(const std::vector<Op*>& ops) {
    const Location outer = builder_.where();
    for (Op* op : std::views::reverse(ops)) {
      if (op->code == OpCode::recall) recalled_[op->operands[0]] = op->result();
      if (!is_active(*op)) continue;
      builder_.locate(in_phase(op->where, Phase::cotangent));
      if (is_loop(*op)) {
        reverse_loop(*op);
      } else if (op->code == OpCode::branch) {
        reverse_branch(*op);
      } else if (op->code == OpCode::call) {
        reverse_call(*op, repeats_ > most_f32_terms, cotangents_, derivations_);
      } else if (info(*op).transpose) {
        info(*op).transpose(*op, cotangents_);
      } else {
        reverse_scalar(*op);
      }
    }
    builder_.locate(outer);
  }

  bool is_active(Op& op) const {
    bool found = std::ranges::any_of(op.results, [&](Value* x) { return active_.contains(x); });
    if (found || communication_.is_within(op)) return true;
    walk(op, [&](const Op& inner) {
      for (const Value* reference : written_references(inner)) found |= active_.contains(reference);
    });
    return found;
  }

  /// The saved copy of a value, if there is one, so that using it does not recompute it.
  Value* cheapest(Value* value) const {
    const auto found = recalled_.find(value);
    return found == recalled_.end() ? value : cheapest(found->second);
  }

  void reverse_scalar(const Op& op) {
    invariant(info(op).partial && op.result()->type.is_scalar(), "an op has no derivative rule");
    Value* total = cotangents_.total(op.result());
    if (!total) return;
    for (std::size_t k = 0; k < op.operands.size(); ++k) {
      Value* operand = op.operands[k];
      if (!active_.contains(operand)) continue;
      cotangents_.add(operand, arithmetic_.through(op, k, total, derivative_dtype(operand->dtype()),
                                                   op.operands, cheapest(op.result())));
    }
  }

  Values result_totals(const Op& op) {
    Values totals;
    for (Value* result : op.results) totals.push_back(cotangents_.total(result));
    return totals;
  }

  /// Finds the arrays that a branch updates, at any depth. The reverse of the branch gives their
  /// cotangents as results, and does not add them to an accumulator.
  void add_overwritten_arrays(const Op& op, Values& arrays) {
    for (Value* array : overwritten_arrays(op)) {
      if (cotangents_.can_take_whole(array)) arrays.push_back(array);
    }
    if (op.code != OpCode::branch) return;
    for (const Block* side : op.regions) {
      for (const Op* inner : side->ops) add_overwritten_arrays(*inner, arrays);
    }
  }

  void reverse_branch(Op& op) {
    const Values seeds = result_totals(op);
    Values passing_through = overwritten_arrays(op);
    add_overwritten_arrays(op, passing_through);
    const Recording recording = record(builder_, op, active_);
    std::vector<Block*> sides;
    std::vector<std::unordered_map<Value*, Value*>> side_totals;
    Values receivers;
    for (const Block* side : op.regions) {
      sides.push_back(builder_.region({}, [&](const Values&) {
        cotangents_.enter(passing_through);
        const Replay forward = replay(builder_, *side, nullptr, recording, active_);
        for (std::size_t k = 0; k < seeds.size(); ++k) cotangents_.add(forward.yields[k], seeds[k]);
        sweep(forward.ops);
        erase_outer_writes(builder_, forward);
        const Totals totals = cotangents_.leave();
        for (Value* value : std::views::keys(totals)) {
          if (side_totals.empty() || !side_totals[0].contains(value)) receivers.push_back(value);
        }
        side_totals.emplace_back(totals.begin(), totals.end());
        return Values{};
      }));
    }
    for (const std::size_t side : {0, 1}) {
      const Builder::Scope scope(builder_, sides[side]);
      for (Value* value : receivers) {
        sides[side]->yields.push_back(
            arithmetic_.or_zeros(side_totals[side][value], derivative_type(value->type)));
      }
    }
    const Values results = builder_.create(OpCode::branch, op.operands, {}, {}, sides);
    for (std::size_t k = 0; k < results.size(); ++k) cotangents_.add(receivers[k], results[k]);
  }

  /// The reverse loop carries the cotangents of the active state. If there is no such state and no
  /// collective, it can run in the forward order, and its iterations are independent.
  void reverse_loop(Op& op) {
    const Loop loop(op);
    const Values totals = result_totals(op);
    const Values output_seeds(totals.begin() + std::ptrdiff_t(loop.state_count()), totals.end());
    std::vector<std::size_t> carried;
    Values initial;
    Values receivers;
    for (std::size_t k = 0; k < loop.state_count(); ++k) {
      if (!active_.contains(loop.state(k)) && !active_.contains(loop.final(k))) continue;
      carried.push_back(k);
      initial.push_back(arithmetic_.or_zeros(totals[k], derivative_type(loop.final(k)->type)));
      receivers.push_back(loop.initial(k));
    }
    const bool counts_down = !carried.empty() || communication_.is_within(op);
    Recording recording = record(builder_, op, active_);
    for (auto& [value, saved] : recording.saved) saved.storage = cheapest(saved.storage);
    const Values row_arrays = counts_down ? Values{} : arrays_read_by_row(loop);

    std::vector<Combine> outputs(row_arrays.size(), Combine::stack);
    receivers = concat(receivers, row_arrays);
    const Values operands = concat({recording.trip_count}, initial);
    const auto most_trips = static_cast<double>(Ranges().of(recording.trip_count).high);
    // Independent iterations are added up in blocks instead (loops/sums/block_sums.h).
    const bool is_long = counts_down && most_trips > most_f32_terms;
    const double outer_repeats = std::exchange(repeats_, repeats_ * (counts_down ? most_trips : 1));
    Block* body = builder_.region(types_of(operands), [&](const Values& arguments) {
      cotangents_.enter();
      Value* i = arguments[0];
      if (counts_down) i = Expr(builder_, recording.trip_count) - 1 - i;
      const Values rows = read_rows(row_arrays, i);
      const Replay forward = replay(builder_, *loop.body(), i, recording, active_);
      redirect_reads(forward, row_arrays, rows);
      for (std::size_t k = 0; k < carried.size(); ++k) {
        cotangents_.add(forward.yields[carried[k]], arguments[k + 1]);
      }
      seed_outputs(loop, forward, output_seeds);
      sweep(forward.ops);
      erase_outer_writes(builder_, forward);

      Values yields;
      for (const std::size_t k : carried)
        yields.push_back(total_or_zeros(forward.arguments[k + 1]));
      for (Value* row : rows) yields.push_back(total_or_zeros(row));
      for (const auto& [scalar, total] : cotangents_.leave()) {
        receivers.push_back(scalar);
        yields.push_back(is_long && total->dtype() == DType::f32 ? builder_.cast(total, DType::f64)
                                                                 : total);
        outputs.push_back(Combine::sum);
      }
      return yields;
    });
    repeats_ = outer_repeats;
    Op* reversed =
        builder_.append(OpCode::for_loop, operands, LoopAttributes{.outputs = outputs}, {}, {body});
    if (counts_down) reversed->where = turned_round(reversed->where);
    arithmetic_.mark_outputs(*reversed);
    for (std::size_t k = 0; k < receivers.size(); ++k) {
      cotangents_.add(receivers[k],
                      builder_.cast(reversed->results[k], derivative_dtype(receivers[k]->dtype())));
    }
  }

  void seed_outputs(const Loop& loop, const Replay& forward, const Values& seeds) {
    for (std::size_t k = 0; k < seeds.size(); ++k) {
      if (!seeds[k]) continue;
      const bool is_stacked = loop.combine(k) == Combine::stack;
      invariant(is_stacked || loop.combine(k) == Combine::sum, "an extremum was not expanded");
      cotangents_.add(forward.yields[loop.state_count() + k],
                      is_stacked ? builder_.index(seeds[k], {forward.arguments[0]}) : seeds[k]);
    }
  }

  /// The arrays whose row i is read in iteration i. Their cotangents can be outputs of the reverse
  /// loop, which unlike accumulators can fuse with their users. An output takes time in proportion
  /// to the whole array, so this is only for arrays that took as long to make, and not for those
  /// updated in place.
  Values arrays_read_by_row(const Loop& loop) {
    Values arrays;
    if (!loop.is_counted()) return arrays;
    walk(*loop.body(), [&](const Op& op) {
      if (!reads_row(op, loop.index())) return;
      Value* array = op.operands[0];
      if (active_.contains(array) && !loop.body()->contains(array->block) &&
          array->type.dims[0] == Dim(loop.count()) && cotangents_.is_collected_here(array) &&
          (array->type.rank() == 1 || is_made_whole(array)) &&
          std::ranges::find(arrays, array) == arrays.end()) {
        arrays.push_back(array);
      }
    });
    return arrays;
  }

  static bool reads_row(const Op& op, const Value* index) {
    return op.code == OpCode::index && op.operands.size() > 1 && op.operands[1] == index;
  }

  bool is_made_whole(Value* array) const {
    if (rows_.contains(array) || !array->op) return true;
    if (const Op* recall = array->defined_by(OpCode::recall))
      return is_made_whole(recall->operands[0]);
    const OpCode code = array->op->code;
    if (code == OpCode::reshape) return is_made_whole(array->op->operands[0]);
    return info(code).has(bilinear) ||
           (code == OpCode::for_loop && update_root(array, *array->block) == array);
  }

  Values read_rows(const Values& arrays, Value* index) {
    Values rows;
    for (Value* array : arrays) {
      Value* row = rows.emplace_back(builder_.append(OpCode::index, {array, index})->result());
      active_.insert(row);
      rows_.insert(row);
    }
    return rows;
  }

  void redirect_reads(const Replay& forward, const Values& arrays, const Values& rows) const {
    if (arrays.empty()) return;
    for (Op* top : forward.ops) {
      walk(*top, [&](Op& op) {
        if (!reads_row(op, forward.arguments[0]) || !active_.contains(op.result())) return;
        const auto array = std::ranges::find(arrays, op.operands[0]);
        if (array == arrays.end()) return;
        op.operands = concat({rows[array - arrays.begin()]}, op.operands_from(2));
      });
    }
  }

  Builder& builder_;
  Derivations& derivations_;
  ValueSet active_;
  Communication communication_;
  Tangents arithmetic_;
  ScopedCotangents cotangents_;
  std::unordered_map<const Value*, Value*> recalled_;
  ValueSet rows_;
  /// A bound on how many times, one after another, the code that is being emitted runs.
  double repeats_ = 1;
};

Function prepare(const Function& function, const DerivativeRequest& request,
                 Derivations& derivations) {
  Function expanded = expand_extrema(expand_kinks(function));
  if (callees(function).empty() || function.properties().is_replay) return expanded;
  return tape_calls(expanded, active_values(expanded, request), derivations);
}

/// It starts with a copy of the callee's body, most of which turns out to be dead. The copy writes
/// to ghosts in place of the caller's references, so those writes are dead too.
Function make_backward(const Function& callee, const DerivativeRequest& request,
                       const ArrayCotangents& arrays, Derivations& derivations) {
  const Function source = prepare(callee, request, derivations);
  Function result = empty_like(source);
  Builder builder(result, {});
  Cloner cloner(builder);
  const auto add_parameter = [&](const Type& type) {
    return result.add_argument(result.body(), type);
  };
  for (const Value* parameter : source.parameters()) {
    const Type type = cloner(parameter->type);
    cloner.bind(parameter, is_needed_in_reverse(callee, parameter->position(), parameter)
                               ? add_parameter(type)
                               : builder.emit(OpCode::ghost, {}, {}, {type}));
  }
  const Values parameters = cloner(source.parameters());
  const Values sinks = pick(cloner.splice(*source.body(), parameters), request.results);
  const Values sources = pick(parameters, request.parameters);

  ReverseSweep::Pairs seeds;
  ReverseSweep::Pairs accumulators;
  Values wanted;
  for (Value* sink : sinks) seeds.emplace_back(sink, add_parameter(derivative_type(sink->type)));
  for (const std::size_t k : request.parameters) {
    Value* value = parameters[k];
    Type type = derivative_type(value->type).with(Kind::value);
    if (value->type.kind == Kind::tape) type = type.outer(add_parameter({DType::i64}));
    if (value->type.is_writable()) {
      seeds.emplace_back(value, add_parameter(type));
    } else if (value->type.is_scalar() || std::ranges::count(arrays.returned, k) > 0) {
      wanted.push_back(value);
    } else {
      if (std::ranges::count(arrays.in_f64, k) > 0) type.dtype = DType::f64;
      accumulators.emplace_back(value, add_parameter(type.with(Kind::accumulator)));
    }
  }
  std::vector<Op*> ops = result.body()->ops;
  std::erase_if(ops, [](const Op* op) { return op->code == OpCode::ghost; });
  result.body()->yields =
      ReverseSweep(builder, active_values(*result.body(), sources, sinks), derivations)
          .run(ops, seeds, false, accumulators, wanted);
  return result;
}

}  // namespace

bool is_needed_in_reverse(const Function& callee, std::size_t position, const Value* argument) {
  return !argument->type.is_writable() &&
         std::ranges::count(callee.properties().unread_parameters, position) == 0;
}

const Function& backward_function(Derivations& derivations, const Function& callee,
                                  const DerivativeRequest& request, const ArrayCotangents& arrays) {
  std::string key = derivative_key("vjp", request);
  if (!arrays.returned.empty()) key += fmt::format("_whole{}", fmt::join(arrays.returned, "_"));
  if (!arrays.in_f64.empty()) key += fmt::format("_wide{}", fmt::join(arrays.in_f64, "_"));
  return derivations.request(callee, key, derived_properties(callee),
                             [&callee, request, arrays, &derivations] {
                               return make_backward(callee, request, arrays, derivations);
                             });
}

ReverseDerivative reverse_derivative(const Function& function, const DerivativeRequest& request,
                                     Derivations& derivations) {
  Function forward = prepare(function, request, derivations);
  Builder builder(forward, {});
  const Values results = pick(forward.results(), request.results);
  const Block* reverse = builder.region(types_of(results), [&](const Values& cotangents) {
    ReverseSweep::Pairs seeds;
    for (std::size_t k = 0; k < results.size(); ++k) {
      seeds.emplace_back(
          results[k], builder.cast_elements(cotangents[k], derivative_dtype(results[k]->dtype())));
    }
    const Values parameters = pick(forward.parameters(), request.parameters);
    Values totals = ReverseSweep(builder, active_values(forward, request), derivations)
                        .run(std::vector(forward.body()->ops), seeds, request.seeds_are_nonzero, {},
                             parameters);
    for (std::size_t k = 0; k < totals.size(); ++k)
      totals[k] = builder.cast_elements(totals[k], parameters[k]->dtype());
    return totals;
  });
  Extracted backward = extract_function(*reverse);
  forward.body()->yields = concat(forward.results(), backward.captures);
  return {.forward = std::move(forward), .backward = std::move(backward.function)};
}

ReverseDerivative reverse_derivative(const Function& function, const DerivativeRequest& request) {
  Derivations derivations;
  ReverseDerivative result = reverse_derivative(function, request, derivations);
  derivations.finish();
  return result;
}

}  // namespace adjoin::autodiff
