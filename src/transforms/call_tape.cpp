#include "transforms/call_tape.h"

#include <algorithm>

#include "ir/analysis.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "transforms/activity.h"

namespace adjoin::transforms {
namespace {

using namespace ir;

const Type position_type{DType::i64};
const Type tape_type{DType::f64, {}, Kind::tape};

/// A call that calls nothing costs one more run at most, and the others are meant to run again.
bool needs_log(const Op& op) {
  if (op.attributes.derivative_only || !op.regions.empty()) return false;
  if (is_effect(op)) return true;
  if (op.code != OpCode::call) return false;
  if (!written_references(op).empty()) return true;
  const Function& callee = *op.attributes.callee;
  return !callee.properties().is_checkpoint && !callee.properties().rule.exists() &&
         !callees(callee).empty();
}

Expr element_count(Builder& builder, const Type& type) {
  Expr count(builder, builder.integer(1));
  for (const Dim& dim : type.dims)
    count = count * Expr(builder, builder.size(dim)).apply(OpCode::max, 0);
  return count;
}

Expr flat_position(Expr start, const Type& type, const Values& indices) {
  Expr offset = start.like(0);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    offset = offset * start.builder().size(type.dims[axis]) + indices[axis];
  }
  return start + offset;
}

/// Copies a body, carrying a position in the log through every loop and branch that needs one.
class LogWalker : public Cloner {
 public:
  LogWalker(Builder& builder, Derivations& derivations, Value* start)
      : Cloner(builder), derivations_(derivations), position_(start) {}

  Values run(const Function& source, const Values& arguments) {
    find_logged_ops(source);
    return splice(*source.body(), arguments);
  }

  Expr position() const { return {builder(), position_}; }

 protected:
  virtual Values rewrite_logged(const Op& op) = 0;

  void move_to(Value* position) { position_ = position; }
  Derivations& derivations() const { return derivations_; }

  Values rewrite(const Op& op) final {
    if (!logged_.contains(&op)) return copy(op);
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
  /// What a call adds to an accumulator or tape is not added again, so its closed value is logged.
  void find_logged_ops(const Function& source) {
    ValueSet passed_to_calls;
    walk(*source.body(), [&](const Op& op) {
      if (is_call(op)) passed_to_calls.insert(op.operands.begin(), op.operands.end());
      const bool closes = op.code == OpCode::acc_close || op.code == OpCode::tape_close;
      if (!needs_log(op) && !(closes && passed_to_calls.contains(op.operands[0]))) return;
      const Op* around = &op;
      while (around && logged_.insert(around).second) around = around->block->owner;
    });
  }

  Derivations& derivations_;
  Value* position_;
  std::unordered_set<const Op*> logged_;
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
  Values call(const Op& op, const Values& arguments, Types results) {
    const Function& callee = *op.attributes.callee;
    const Function& recording =
        derivations().request(callee, "record", derived_properties(callee),
                              [&callee, &all = derivations()] { return make(callee, all); });
    results.push_back(position_type);
    Values values = builder().create(OpCode::call, concat(arguments, {tape_, position()}),
                                     {.callee = &recording, .types = op.attributes.types}, results);
    move_to(values.back());
    values.pop_back();
    return values;
  }

 protected:
  Values rewrite_logged(const Op& op) override {
    const Expr header = position();
    if (op.code == OpCode::call) move_to(header + 1);
    const Values results =
        op.code == OpCode::call ? call(op, (*this)(op.operands), result_types(op)) : copy(op);
    if (op.code == OpCode::call)
      builder().write(OpCode::tape_write, tape_, position().cast(DType::f64), {header});
    for (Value* result : results) append(result);
    return results;
  }

 private:
  /// (parameters..., tape, start) -> (results..., end)
  static Function make(const Function& source, Derivations& derivations) {
    Function result = with_parameters_of(source);
    const Values arguments = result.parameters();
    Builder builder(result, {});
    Value* tape = result.add_argument(result.body(), tape_type);
    LogWriter writer(builder, derivations, tape, result.add_argument(result.body(), position_type));
    result.body()->yields = writer.run(source, arguments);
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
  Values call(const Op& op, const Values& arguments, const Types& results) {
    const Function& callee = *op.attributes.callee;
    if (callee.properties().rule.exists()) {
      // A copy would lose the rule, and be differentiated as if there were none.
      return builder().create(
          OpCode::call, arguments,
          {.callee = &callee, .types = op.attributes.types, .derivative_only = true}, results);
    }
    Properties properties = derived_properties(callee);
    properties.is_pure = true;
    const Function& replaying =
        derivations().request(callee, "replay", properties,
                              [&callee, &all = derivations()] { return make(callee, all); });
    return builder().create(
        OpCode::call, concat(arguments, {builder().size(log_->type.dims[0]), log_, position()}),
        {.callee = &replaying, .types = op.attributes.types, .derivative_only = true}, results);
  }

 protected:
  Values rewrite_logged(const Op& op) override {
    Builder& b = builder();
    Values results;
    if (op.code == OpCode::call) {
      const Expr header = position();
      move_to(header + 1);
      results = call(op, (*this)(op.operands), result_types(op));
      move_to(b.cast(b.index(log_, {header}), DType::i64));
    } else {
      // A callback stays in sight, so that an attempt to differentiate it is still refused.
      Attributes attributes = op.attributes;
      attributes.derivative_only = op.code == OpCode::callback;
      results = b.create(op.code, (*this)(op.operands), attributes, result_types(op));
    }
    for (Value*& result : results) result = b.emit(OpCode::recall, {result, next(result->type)});
    return results;
  }

 private:
  /// (parameters..., length of the log, log, start) -> (results...)
  static Function make(const Function& source, Derivations& derivations) {
    Function result = with_parameters_of(source);
    const Values arguments = result.parameters();
    Builder builder(result, {});
    Value* length = result.add_argument(result.body(), position_type);
    Value* log = result.add_argument(result.body(), {DType::f64, {length}});
    LogReader reader(builder, derivations, log, result.add_argument(result.body(), position_type));
    result.body()->yields = reader.run(source, arguments);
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
  // No derivative passes through the log, now; it may at the next order.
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

bool is_active_call(const Op& op, const ValueSet& active) {
  return op.code == OpCode::call && needs_log(op) &&
         std::ranges::any_of(op.results,
                             [&](const Value* result) { return active.contains(result); });
}

/// Such a result can be saved only in a log, whose entries may have any length.
bool has_varying_size(const Op& op) {
  bool varies = false;
  for (const Value* result : op.results)
    for_each_size(result->type,
                  [&](const Value* size) { varies |= size->block->outer != nullptr; });
  return varies;
}

class SiteRewriter : public Cloner {
 public:
  SiteRewriter(Builder& builder, const ValueSet& active, Derivations& derivations)
      : Cloner(builder), active_(active), derivations_(derivations) {}

 protected:
  Values rewrite(const Op& op) override {
    if (!is_active_call(op, active_)) return copy(op);
    return with_log(builder(), derivations_, [&](auto& walker) {
      return walker.call(op, (*this)(op.operands), result_types(op));
    });
  }

 private:
  const ValueSet& active_;
  Derivations& derivations_;
};

}  // namespace

Function tape_calls(const Function& function, const ValueSet& active, Derivations& derivations) {
  bool shares_log = false;
  walk(*function.body(), [&](const Op& op) {
    if (op.code != OpCode::call || !needs_log(op)) return;
    shares_log |= !written_references(op).empty() ||
                  (is_effect(op) && (is_active_call(op, active) || has_varying_size(op)));
  });
  if (!shares_log) return rewrite_with<SiteRewriter>(function, active, derivations);
  Function result = with_parameters_of(function);
  Builder builder(result, {});
  result.body()->yields = with_log(builder, derivations, [&](auto& walker) {
    return walker.run(function, result.parameters());
  });
  return result;
}

}  // namespace adjoin::transforms
