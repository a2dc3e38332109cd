#include "passes/calls/resolve_closures.h"

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "passes/calls/closure_copies.h"
#include "runtime/faults.h"
#include "runtime/stack.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// How often a function may be entered again, inside itself, with closures that are no simpler.
constexpr int max_reentries = 10;

bool has_closure(const Values& values) {
  return std::ranges::any_of(values, [](const Value* value) { return value->type.is_closure(); });
}

bool is_defined_in(const Value* value, const Block& block) {
  return !value->is_constant() && block.contains(value->block);
}

void mark_sizes(KnownValue& closure) {
  const Values& parameters = closure.callee->parameters();
  ValueSet named;
  for (const Value* value : concat(parameters, closure.callee->results()))
    for_each_size(value->type, [&](const Value* size) { named.insert(size); });
  for (std::size_t k = 0; k < closure.parts.size(); ++k)
    closure.parts[k].is_size = named.contains(parameters[k]);
}

/// A placeholder for `closure` in `other`, the side of a branch that does not make it. The values
/// that it binds from `home` become zeros.
KnownValue stand_in(Builder& builder, KnownValue closure, const Block& home, Block* other) {
  const Builder::Scope scope(builder, other);
  for (Value** leaf : leaves(closure)) {
    if (is_defined_in(*leaf, home)) *leaf = builder.zeros((*leaf)->type);
  }
  return closure;
}

/// A branch whose sides may give different closures, which then become a choice.
KnownValues branch_on(Builder& builder, Value* condition,
                      const std::function<KnownValues(std::size_t side)>& write_side) {
  std::array<KnownValues, 2> given;
  std::vector<Block*> sides;
  for (const std::size_t side : {0, 1}) {
    sides.push_back(builder.region({}, [&](const Values&) {
      given.at(side) = write_side(side);
      return Values{};
    }));
    for (Value** size : sizes(given.at(side))) {
      if (!is_defined_in(*size, *sides.back())) continue;
      fail(ErrorKind::shape, builder.where(),
           "a function that this branch gives holds an array whose size is computed inside the "
           "branch; compute that size outside");
    }
  }
  auto& [first, second] = given;
  for (std::size_t k = 0; k < first.size(); ++k) {
    if (same_shape(first[k], second[k])) continue;
    const KnownValues on_first = {first[k], stand_in(builder, second[k], *sides[1], sides[0])};
    const KnownValues on_second = {stand_in(builder, first[k], *sides[0], sides[1]), second[k]};
    first[k] = {.value = builder.constant(Scalar::from_bool(true)), .parts = on_first};
    second[k] = {.value = builder.constant(Scalar::from_bool(false)), .parts = on_second};
  }

  const std::vector<Value**> places = leaves(first);
  const Values others = values_at(leaves(second));
  std::vector<Value**> differing;
  for (std::size_t k = 0; k < places.size(); ++k) {
    if (*places[k] == others[k]) continue;
    differing.push_back(places[k]);
    sides[0]->yields.push_back(*places[k]);
    sides[1]->yields.push_back(others[k]);
  }
  assign(differing, builder.create(OpCode::branch, {condition}, {}, {}, sides));
  return first;
}

/// Turns the application of a known closure into a call, a branch or an inlined body.
class Calls {
 public:
  KnownValues apply(Builder& builder, const KnownValue& closure, const Types& results);

 private:
  struct Entry {
    const Function* callee;
    std::size_t parts;
  };

  KnownValues expand(Builder& builder, const KnownValue& call);
  void check_progress(const Entry& entry, Location where) const;

  /// The bodies that are being copied, outermost first.
  std::vector<Entry> open_;
  ClosureCopies copies_{[this](Builder& builder, const KnownValue& call) {
    if (has_closure(call.callee->results())) {
      fail(ErrorKind::trace, builder.where(), "the custom rule '{}' returns a function",
           call.callee->name());
    }
    KnownValues results = expand(builder, call);
    return values_at(leaves(results));
  }};
};

class Resolver : public Cloner {
 public:
  Resolver(Builder& builder, Calls& calls) : Cloner(builder), calls_(calls) {}

  KnownValues resolve(const Block& block, const KnownValues& arguments) {
    splice(block, remember(block.arguments, arguments));
    return known(block.yields);
  }

 private:
  Values rewrite(const Op& op) override {
    if (op.callee()) require_defined(*op.callee(), op.where);
    if (!has_closure(op.operands) && !has_closure(op.results)) return copy(op);
    return remember(op.results, resolve(op));
  }

  KnownValues resolve(const Op& op) {
    switch (op.code) {
      case OpCode::partial_apply: return {closure_of(op)};
      case OpCode::call:
      case OpCode::apply: return calls_.apply(builder(), closure_of(op), result_types(op));
      case OpCode::branch:
        return branch_on(builder(), (*this)(op.operands[0]),
                         [&](std::size_t side) { return resolve(*op.regions[side], {}); });
      case OpCode::for_loop:
      case OpCode::while_loop: return resolve_loop(op);
      default: fail(ErrorKind::type, op.where, "only calls, branches and loops take functions");
    }
  }

  KnownValue closure_of(const Op& op) const {
    if (!op.callee())
      return with_arguments(closures_.at(op.operands[0]), known(op.operands_from(1)));
    KnownValue closure = {.callee = op.callee(),
                          .types = std::get<CallAttributes>(attributes_of(op)).types,
                          .parts = known(op.operands)};
    if (op.code == OpCode::partial_apply) mark_sizes(closure);
    return closure;
  }

  KnownValues resolve_loop(const Op& op) {
    const Loop loop(op);
    KnownValues state = known(op.operands_from(loop.initial_position(0)));
    const Values initial = values_at(leaves(state));
    const Types carried = types_of(concat({builder().integer(0)}, initial));
    Block* body = builder().region(carried, [&](const Values& arguments) {
      KnownValues inside = state;
      inside.insert(inside.begin(), KnownValue{.value = arguments[0]});
      assign(leaves(inside), arguments);
      KnownValues yields = resolve(*loop.body(), inside);
      if (!std::equal(state.begin(), state.end(), yields.begin(), same_shape)) {
        fail(ErrorKind::trace, builder().where(),
             "a function in this loop's state becomes a different function from one pass to the "
             "next; only the values that it binds may change, so carry an index and branch on it");
      }
      return values_at(leaves(yields));
    });
    const Values count = loop.is_counted() ? Values{(*this)(loop.count())} : Values{};
    const Values results =
        builder().create(op.code, concat(count, initial), attributes_of(op), {}, {body});
    for (Value* output : Values(results.begin() + std::ssize(initial), results.end()))
      state.push_back({.value = output});
    assign(leaves(state), results);
    return state;
  }

  KnownValues known(const Values& values) const {
    KnownValues all;
    for (Value* value : values) {
      all.push_back(value->type.is_closure() ? closures_.at(value)
                                             : KnownValue{.value = (*this)(value)});
    }
    return all;
  }

  /// Records which of `values` are closures, and gives the values for the cloner to bind. A closure
  /// has no copy, so it is bound to itself.
  Values remember(Values values, const KnownValues& known) {
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (known[k].is_plain()) {
        values[k] = known[k].value;
      } else {
        closures_[values[k]] = known[k];
      }
    }
    return values;
  }

  Calls& calls_;
  std::unordered_map<const Value*, KnownValue> closures_;
};

KnownValues Calls::apply(Builder& builder, const KnownValue& closure, const Types& results) {
  if (runtime::is_stack_low()) runtime::raise_stack_exhausted(builder.where());
  if (closure.is_choice()) {
    return branch_on(builder, closure.value, [&](std::size_t side) {
      return apply(builder, closure.parts[side], results);
    });
  }
  const Function& callee = *closure.callee;
  if (has_closure(callee.results())) {
    if (callee.properties().rule.exists()) {
      fail(ErrorKind::trace, builder.where(),
           "'{}' returns a function, so it cannot have a custom derivative", callee.name());
    }
    return expand(builder, closure);
  }
  if (has_closure(callee.parameters()))
    return plain_values(copies_.call(builder, closure, results));
  Values arguments;
  for (const KnownValue& argument : closure.parts) arguments.push_back(argument.value);
  return plain_values(builder.call(callee, std::move(arguments), closure.types));
}

KnownValues Calls::expand(Builder& builder, const KnownValue& call) {
  const Entry entry = {call.callee, count_parts(call.parts)};
  check_progress(entry, builder.where());
  open_.push_back(entry);
  Resolver resolver(builder, *this);
  resolver.substitute_types(call.types);
  KnownValues results = resolver.resolve(*call.callee->body(), call.parts);
  open_.pop_back();
  return results;
}

/// Entering a function again is harmless if the closures shrink, as in nested compositions.
void Calls::check_progress(const Entry& entry, Location where) const {
  const auto is_no_larger = [&](const Entry& outer) {
    return outer.callee == entry.callee && outer.parts <= entry.parts;
  };
  if (std::ranges::count_if(open_, is_no_larger) < max_reentries) return;
  if (has_closure(entry.callee->results())) {
    fail(ErrorKind::trace, where,
         "'{}' is recursive and returns a function, so which function that is cannot be known "
         "when compiling; give it the remaining arguments and return the result instead",
         entry.callee->name());
  }
  fail(ErrorKind::trace, where,
       "'{}' passes itself a new function at each level of its recursion, still so after {} "
       "levels; pass the same function on, and keep what changes in arrays",
       entry.callee->name(), max_reentries);
}

}  // namespace

bool uses_closures(const Function& function) {
  bool uses = has_closure(function.parameters());
  walk(*function.body(), [&](const Op& op) { uses |= has_closure(op.results); });
  return uses;
}

Function resolve_closures(const Function& function) {
  if (has_closure(function.parameters()) || has_closure(function.results())) {
    fail(
        ErrorKind::type, {},
        "'{}' takes or returns a function, so it can be used only through a function that calls it",
        function.name());
  }
  Calls calls;
  return rewrite_with<Resolver>(function, calls);
}

}  // namespace adjoin::passes
