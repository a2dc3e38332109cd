#include "autodiff/reverse/call_tape.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "autodiff/activity.h"
#include "autodiff/reverse/log_plan.h"
#include "ir/analysis/collectives.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/loop.h"

namespace adjoin::autodiff {
namespace {

using namespace ir;

const Type position_type{DType::i64};
const Type tape_type{DType::f64, {}, Kind::tape};

/// In entries of 8 bytes.
constexpr std::int64_t longest_log_of_a_tree = 1 << 20;

/// The loop in which a pure recursion calls itself for a few numbers, or null. Such a tree is wide,
/// so few of its levels have subtrees that are too large to log.
const Op* loop_over_subtrees(const Op& call) {
  if (!call.callee()->properties().may_recurse || !is_pure(call) || is_communication(call) ||
      !std::ranges::all_of(types_of(call.results), &Type::is_scalar))
    return nullptr;
  const Op* outer = call.block->owner;
  while (outer && !is_loop(*outer)) outer = outer->block->owner;
  return outer;
}

Expr flat_position(Expr start, const Type& type, const Values& indices) {
  Expr offset = start.like(0);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    offset = offset * start.builder().size(type.dims[axis]) + indices[axis];
  }
  return start + offset;
}

std::string key_for(std::string_view role, const Positions& unread) {
  return fmt::format("{}{}", role, fmt::join(unread, "_"));
}

/// Copies a body, carrying a position in the log through every loop and branch that needs one.
class LogWalker : public Cloner {
 public:
  LogWalker(Builder& builder, Derivations& derivations, Value* start)
      : Cloner(builder), derivations_(derivations), position_(start) {}

  Values run(const Function& source, const LogPlan& plan, const Values& arguments) {
    plan_ = &plan;
    return splice(*source.body(), arguments);
  }

  Expr position() const { return {builder(), position_}; }

 protected:
  /// Each gives the value that later ops use in place of `value`: the first for one that is in the
  /// log, and the second for one that is not.
  virtual Value* logged(Value* value) = 0;
  virtual Value* forgotten(Value* array) = 0;
  /// The call, with a header before its callee's entries.
  virtual Values nested_call(const Op& op, const Values& arguments, const Positions& unread) = 0;
  virtual Attributes attributes_for_log(const Op& op) const { return op.attributes; }

  void move_to(Value* position) { position_ = position; }
  Derivations& derivations() const { return derivations_; }

  Values rewrite(const Op& op) final {
    if (!plan_->uses_log(op)) return copy(op);
    if (op.regions.empty()) return rewrite_logged(op);
    Value* const before = position_;
    const auto place = static_cast<std::ptrdiff_t>(is_loop(op) ? Loop(op).state_count() : 0);
    std::vector<Block*> regions;
    for (const Block* region : op.regions) {
      Types types;
      for (const Value* argument : region->arguments) types.push_back((*this)(argument->type));
      if (is_loop(op)) types.push_back(position_type);
      regions.push_back(builder().region(types, [&](Values arguments) {
        position_ = is_loop(op) ? arguments.back() : before;
        arguments.resize(region->arguments.size());
        Values yields = splice(*region, arguments);
        yields.insert(yields.begin() + place, position_);
        return yields;
      }));
    }
    Values operands = (*this)(op.operands);
    if (is_loop(op)) operands.push_back(before);
    Values results = builder().create(op.code, operands, op.attributes, {}, regions);
    position_ = results[place];
    results.erase(results.begin() + place);
    return results;
  }

 private:
  /// A call that is left out of the log gets a log of its own when it is reversed.
  Values call_within_budget(const Op& op, const Values& arguments, const Positions& unread) {
    const Op* loop = unread.empty() ? loop_over_subtrees(op) : nullptr;
    if (!loop) return nested_call(op, arguments, unread);
    Builder& b = builder();
    const Expr start = position();
    const auto in_the_log = [&] {
      const Values results = nested_call(op, arguments, unread);
      return concat(results, {position_});
    };
    const auto left_out = [&] {
      return concat(b.create(op.code, arguments, op.attributes, result_types(op)), {start});
    };
    const Expr is_first = equal(start.wrap((*this)(Loop(*loop).index())), 0);
    Values results = b.branch(is_first | (start < longest_log_of_a_tree), in_the_log, left_out);
    position_ = results.back();
    results.pop_back();
    return results;
  }

  Values rewrite_logged(const Op& op) {
    const LogPlan::Entry& entry = plan_->entry(op);
    Values operands = (*this)(op.operands);
    for (const std::size_t k : entry.whole_operands) operands[k] = logged(operands[k]);
    Values results =
        entry.logs_results && op.code == OpCode::call
            ? call_within_budget(op, operands, entry.unread_operands)
            : builder().create(op.code, operands, attributes_for_log(op), result_types(op));
    for (std::size_t k = 0; entry.logs_results && k < results.size(); ++k) {
      results[k] = plan_->is_missing(op.results[k]) ? forgotten(results[k]) : logged(results[k]);
    }
    return results;
  }

  Derivations& derivations_;
  Value* position_;
  const LogPlan* plan_ = nullptr;
};

/// A function like `source` with parameters of the same types.
Function with_parameters_of(const Function& source) {
  Function result = empty_like(source);
  Builder builder(result, {});
  Cloner types(builder);
  for (const Value* parameter : source.parameters()) {
    types.bind(parameter, result.add_argument(result.body(), types(parameter->type)));
  }
  return result;
}

class LogWriter : public LogWalker {
 public:
  LogWriter(Builder& builder, Derivations& derivations, Value* tape, Value* start)
      : LogWalker(builder, derivations, start), tape_(tape) {}

  /// Gives the call's results, and moves to the end of what its callee logged.
  Values call(const Op& op, const Values& arguments, Types results, const Positions& unread) {
    const Function& callee = *op.callee();
    const Function& recording = derivations().request(
        callee, key_for("record", unread), derived_properties(callee),
        [&callee, unread, &all = derivations()] { return make(callee, unread, all); });
    results.push_back(position_type);
    Values values = builder().create(
        OpCode::call, concat(arguments, {tape_, position()}),
        CallAttributes{.callee = &recording, .types = op.as<CallAttributes>().types}, results);
    move_to(values.back());
    values.pop_back();
    return values;
  }

 protected:
  Values nested_call(const Op& op, const Values& arguments, const Positions& unread) override {
    const Expr header = position();
    move_to(header + 1);
    Values results = call(op, arguments, result_types(op), unread);
    builder().write(OpCode::tape_write, tape_, position().cast(DType::f64), {header});
    return results;
  }

  Value* logged(Value* value) override {
    append(value);
    return value;
  }

  Value* forgotten(Value* array) override { return array; }

 private:
  /// (parameters..., tape, start) -> (results..., end)
  static Function make(const Function& source, const Positions& unread, Derivations& derivations) {
    Function result = with_parameters_of(source);
    const Values arguments = result.parameters();
    Builder builder(result, {});
    Value* tape = result.add_argument(result.body(), tape_type);
    LogWriter writer(builder, derivations, tape, result.add_argument(result.body(), position_type));
    result.body()->yields = writer.run(source, LogPlan(source, unread), arguments);
    result.body()->yields.push_back(writer.position());
    return result;
  }

  void append(Value* value) {
    Builder& b = builder();
    b.for_each(value->type.dims, [&](const Values& at) {
      const Expr element(b, b.index(value, at));
      const Expr entry = is_float(value->dtype()) ? element.cast(DType::f64)
                                                  : element.cast(DType::i64).bitcast(DType::f64);
      b.write(OpCode::tape_write, tape_, entry, {flat_position(position(), value->type, at)});
    });
    move_to(position() + element_count(b, value->type));
  }

  Value* tape_;
};

class LogReader : public LogWalker {
 public:
  LogReader(Builder& builder, Derivations& derivations, Value* log, Value* start)
      : LogWalker(builder, derivations, start), log_(log) {}

  /// The call that stands for the derivative, with the callee's entries at the current position.
  Values call(const Op& op, const Values& arguments, const Types& results,
              const Positions& unread) {
    const Function& callee = *op.callee();
    if (callee.properties().rule.exists()) {
      // A copy would lose the rule, and be differentiated as if there were none.
      return builder().create(
          OpCode::call, arguments,
          CallAttributes{
              .callee = &callee, .types = op.as<CallAttributes>().types, .derivative_only = true},
          results);
    }
    Properties properties = derived_properties(callee);
    properties.is_pure = properties.is_replay = true;
    properties.overwrites = callee.properties().overwrites;
    properties.may_recurse = callee.properties().may_recurse;
    properties.unread_parameters = unread;
    const Function& replaying = derivations().request(
        callee, key_for("replay", unread), properties,
        [&callee, unread, &all = derivations()] { return make(callee, unread, all); });
    return builder().create(
        OpCode::call, concat(arguments, {builder().size(log_->type.dims[0]), log_, position()}),
        CallAttributes{
            .callee = &replaying, .types = op.as<CallAttributes>().types, .derivative_only = true},
        results);
  }

 protected:
  Values nested_call(const Op& op, const Values& arguments, const Positions& unread) override {
    const Expr header = position();
    move_to(header + 1);
    Values results = call(op, arguments, result_types(op), unread);
    move_to(builder().cast(builder().index(log_, {header}), DType::i64));
    return results;
  }

  /// A callback is kept as an op that never runs, so that an attempt to differentiate it is still
  /// refused. So is a collective, which must be transposed.
  Attributes attributes_for_log(const Op& op) const override {
    // An assertion has held once already.
    if (op.code == OpCode::require) {
      auto requirement = op.as<RequireAttributes>();
      requirement.is_assertion = false;
      return requirement;
    }
    const bool has_effect = op.code == OpCode::callback || op.code == OpCode::collective;
    return has_effect ? as_derivative_only(op.attributes) : op.attributes;
  }

  Value* logged(Value* value) override {
    return builder().emit(OpCode::recall, {value, next(value->type)});
  }

  Value* forgotten(Value* array) override {
    return builder().emit(OpCode::recall,
                          {array, builder().emit(OpCode::ghost, {}, {}, {array->type})});
  }

 private:
  /// (parameters..., length of the log, log, start) -> (results...)
  static Function make(const Function& source, const Positions& unread, Derivations& derivations) {
    Function result = with_parameters_of(source);
    const Values arguments = result.parameters();
    Builder builder(result, {});
    Value* length = result.add_argument(result.body(), position_type);
    Value* log = result.add_argument(result.body(), {DType::f64, {length}});
    LogReader reader(builder, derivations, log, result.add_argument(result.body(), position_type));
    result.body()->yields = reader.run(source, LogPlan(source, unread), arguments);
    return result;
  }

  Value* next(const Type& type) {
    Builder& b = builder();
    Value* value = b.tabulate(type.dims, [&](const Values& at) -> Value* {
      const Expr entry(b, b.index(log_, {flat_position(position(), type, at)}));
      return (is_float(type.dtype) ? entry : entry.bitcast(DType::i64)).cast(type.dtype);
    });
    move_to(position() + element_count(b, type));
    return value;
  }

  Value* log_;
};

/// Emits some code twice: once to write a new log, and once to stand for its derivative.
template <class Emit>
Values with_log(Builder& builder, Derivations& derivations, Emit emit) {
  Value* tape = builder.emit(OpCode::tape_open, {}, {}, {tape_type});
  LogWriter writer(builder, derivations, tape, builder.integer(0));
  const Values values = emit(writer);
  Value* log = builder.emit(OpCode::tape_close, {tape, writer.position()});
  // This derivative does not pass through the log, but a derivative of this derivative may.
  log = builder.emit(OpCode::recall, {builder.emit(OpCode::ghost, {}, {}, {log->type}), log});
  LogReader reader(builder, derivations, log, builder.integer(0));
  Values results = emit(reader);
  for (std::size_t k = 0; k < results.size(); ++k) {
    results[k] = builder.emit(
        OpCode::recall,
        {builder.emit(OpCode::reshape, {results[k]}, {}, {values[k]->type}), values[k]});
  }
  return results;
}

bool is_active(const Op& op, const ValueSet& active) {
  return std::ranges::any_of(op.results,
                             [&](const Value* result) { return active.contains(result); });
}

/// A result whose size differs from call to call cannot go on an ordinary tape. The entries of a
/// log may have any length.
bool has_varying_size(const Op& op) {
  bool varies = false;
  for (const Value* result : op.results)
    for_each_size(result->type,
                  [&](const Value* size) { varies |= size->block->outer != nullptr; });
  return varies;
}

class SiteRewriter : public Cloner {
 public:
  SiteRewriter(Builder& builder, const LogPlan& plan, const ValueSet& active,
               Derivations& derivations)
      : Cloner(builder), plan_(plan), active_(active), derivations_(derivations) {}

 protected:
  Values rewrite(const Op& op) override {
    if (!plan_.is_logged_call(op) || !is_active(op, active_)) return copy(op);
    return with_log(builder(), derivations_, [&](auto& walker) {
      return walker.call(op, (*this)(op.operands), result_types(op),
                         plan_.entry(op).unread_operands);
    });
  }

 private:
  const LogPlan& plan_;
  const ValueSet& active_;
  Derivations& derivations_;
};

}  // namespace

Function tape_calls(const Function& function, const ValueSet& active, Derivations& derivations) {
  const LogPlan plan(function, {});
  bool shares_log = false;
  walk(*function.body(), [&](const Op& op) {
    if (!plan.is_logged_call(op)) return;
    const bool cannot_run_again = is_effect(op) || plan.entry(op).is_given_loop_state;
    shares_log |= !written_references(op).empty() || (cannot_run_again && is_active(op, active)) ||
                  (is_effect(op) && has_varying_size(op)) || is_communication(op);
  });
  if (!shares_log) return rewrite_with<SiteRewriter>(function, plan, active, derivations);
  Function result = with_parameters_of(function);
  Builder builder(result, {});
  result.body()->yields = with_log(builder, derivations, [&](auto& walker) {
    return walker.run(function, plan, result.parameters());
  });
  return result;
}

}  // namespace adjoin::autodiff
