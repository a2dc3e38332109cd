#include "interpreter/interpreter.h"

#include <algorithm>
#include <optional>

#include "ir/analysis/liveness.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "ir/module.h"
#include "ir/ops/rules.h"
#include "runtime/faults.h"
#include "runtime/interrupt.h"
#include "runtime/stack.h"

namespace adjoin::interpreter {
namespace {

using namespace ir;
using ops::Datum;
using Data = std::vector<Datum>;

constexpr std::size_t max_scalar_operands = 6;

/// More steps than constant folding ever takes, so folding never polls. It may hold locks that the
/// host's interrupt check would wait for.
constexpr int steps_between_polls = 1 << 15;

/// What the frames of one run share.
class Run {
 public:
  explicit Run(Observer* watching = nullptr) : observer(watching) {}

  void count_step() {
    if (++steps_ < steps_between_polls) return;
    steps_ = 0;
    runtime::poll_for_interrupt();
  }

  struct Prepared {
    Prepared(const Function& callee, const Substitution& types)
        : instance(types.empty() ? Function() : instantiate(callee, types)),
          function(types.empty() ? callee : instance),
          liveness(function) {}

    Function instance;
    const Function& function;
    Liveness liveness;
  };

  const Prepared& prepare(const Function& callee, const Substitution& types) {
    return prepared_.try_emplace({&callee, types}, callee, types).first->second;
  }

  Observer* const observer;

 private:
  int steps_ = 0;
  std::map<std::pair<const Function*, Substitution>, Prepared> prepared_;
};

/// The values of one run of a function.
class Frame {
 public:
  /// With `liveness`, an array is released at its last use, so that updates happen in place.
  Frame(Run& run, const Liveness* liveness) : run_(run), liveness_(liveness) {}

  void bind(const Value* value, Datum datum) { values_[value] = std::move(datum); }

  Datum get(const Value* value) const {
    if (!value->is_constant()) return values_.at(value);
    return value->tensor ? Datum(*value->tensor) : Datum(value->scalar);
  }

  Data run(const Block& block, Data arguments) {
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      bind(block.arguments[k], std::move(arguments[k]));
    }
    for (const Op* op : block.ops) run(*op);
    Data yields = get_all(block.yields);
    for (const Value* value : block.yields) {
      if (value->block == &block || (block.owner && is_dead_after(value, *block.owner))) {
        forget(value);
      }
    }
    return yields;
  }

  void run(const Op& op) {
    const OpInfo& row = info(op);
    if (row.evaluate_scalar && op.result()->type.is_scalar()) {
      std::array<Scalar, max_scalar_operands> operands;
      std::ranges::transform(op.operands, operands.begin(), [&](Value* x) { return scalar(x); });
      const std::span given(operands.data(), op.operands.size());
      bind(op.result(), observed(op, given, row.evaluate_scalar(op, given)));
      return;
    }
    Data results = evaluate(op, take_operands(op));
    for (std::size_t k = 0; k < results.size(); ++k) bind(op.results[k], std::move(results[k]));
  }

  runtime::Extents shape_of(const Type& type) const {
    runtime::Extents shape;
    shape.reserve(type.rank());
    for (const Dim& dim : type.dims) {
      const std::int64_t size = dim.is_constant() ? dim.constant() : scalar(dim.value()).as_int();
      shape.push_back(std::max<std::int64_t>(size, 0));
    }
    return shape;
  }

 private:
  Scalar scalar(const Value* value) const {
    return value->is_constant() ? value->scalar : values_.at(value).scalar;
  }

  Scalar observed(const Op& op, std::span<const Scalar> operands, Scalar result) const {
    return run_.observer ? run_.observer->computed(op, operands, result) : result;
  }

  /// Reports an op that computes a whole array at once. Ops that only move elements are skipped.
  void observe_whole(ops::Evaluation& e) const {
    const bool is_sum = e.op.code == OpCode::acc_close;
    if (!is_sum &&
        (info(e.op).has(linear) || info(e.op).has(touches_reference) || e.op.code == OpCode::view))
      return;
    Tensors operands;
    for (const Datum& operand : is_sum ? Data() : e.operands)
      operands.push_back(operand.to_tensor());
    for (Datum& result : e.results) {
      const Tensor own = result.to_tensor().copy();
      run_.observer->computed_whole(e.op, operands, own);
      result = Datum::value_of(own);
    }
  }

  Data get_all(const Values& values) const {
    Data data;
    data.reserve(values.size());
    for (const Value* value : values) data.push_back(get(value));
    return data;
  }

  /// Whether a value from outside a branch is dead after it. Never for a loop, whose next iteration
  /// needs the value again.
  bool is_dead_after(const Value* value, const Op& owner) const {
    return liveness_ && owner.code == OpCode::branch && !value->type.is_scalar() &&
           !value->is_constant() && !liveness_->used_after(value, owner);
  }

  void forget(const Value* value) {
    if (liveness_ && !value->type.is_scalar()) values_[value] = {};
  }

  Data take_operands(const Op& op) {
    Data operands = get_all(op.operands);
    if (!liveness_) return operands;
    for (const Value* value : op.operands) {
      if (value->type.is_scalar() || value->is_constant()) continue;
      const bool used_inside = !op.regions.empty() && liveness_->uses_within(value, op) > 1;
      if (!used_inside && !liveness_->used_after(value, op)) forget(value);
    }
    return operands;
  }

  Data evaluate(const Op& op, Data operands) {
    switch (op.code) {
      case OpCode::for_loop: return run_for(op, std::move(operands));
      case OpCode::while_loop: return run_while(op, std::move(operands));
      case OpCode::branch: return run(*op.regions[operands[0].scalar.as_int() ? 0 : 1], {});
      case OpCode::call:
      case OpCode::apply: return run_call(op, bind_arguments(op, std::move(operands)));
      case OpCode::call_into: return run_call_into(op, std::move(operands));
      case OpCode::partial_apply: {
        Datum made;
        made.closure =
            std::make_shared<const ops::Closure>(bind_arguments(op, std::move(operands)));
        return {made};
      }
      default: break;
    }
    if (info(op).evaluate_scalar) return {map_elements(op, operands)};
    ops::Evaluation evaluation{.op = op, .operands = std::move(operands)};
    if (!op.results.empty()) evaluation.shape = shape_of(op.result()->type);
    evaluation.shape_of = [this](const Type& type) { return shape_of(type); };
    info(op).evaluate(evaluation);
    if (run_.observer) observe_whole(evaluation);
    return std::move(evaluation.results);
  }

  Tensor map_elements(const Op& op, const Data& operands) const {
    Tensor result(op.result()->dtype(), shape_of(op.result()->type), op.where);
    const auto evaluate_scalar = info(op).evaluate_scalar;
    std::vector<Scalar> elements(operands.size());
    for (std::int64_t flat = 0; flat < result.size(); ++flat) {
      for (std::size_t k = 0; k < operands.size(); ++k) elements[k] = operands[k].get(flat);
      result.set(flat, observed(op, elements, evaluate_scalar(op, elements)));
    }
    return result;
  }

  Data run_iteration(const Op& loop, std::int64_t i, std::int64_t count, Data state) {
    run_.count_step();
    state.insert(state.begin(), Scalar::from_int(DType::i64, i));
    if (run_.observer) run_.observer->begin_iteration(loop, i, count);
    state = run(*loop.regions[0], std::move(state));
    if (run_.observer) run_.observer->end_iteration();
    return state;
  }

  /// An f32 sum is added up in f64, since a long one would lose digits. With an observer it stays
  /// in f32, so that the observer sees each step in the op's own type.
  DType total_dtype(const Loop& loop, std::size_t k) const {
    const DType dtype = loop.output(k)->dtype();
    return dtype == DType::f32 && !run_.observer ? DType::f64 : dtype;
  }

  Data run_for(const Op& op, Data state) {
    const Loop loop(op);
    const std::int64_t count = state[0].scalar.as_int();
    state.erase(state.begin());
    Data combined;
    for (std::size_t k = 0; k < loop.output_count(); ++k) {
      const Type& type = loop.combined(k)->type;
      combined.push_back(loop.combine(k) == Combine::stack
                             ? Datum(Tensor(type.dtype, shape_of(type), op.where))
                             : Datum(identity(loop.combine(k), total_dtype(loop, k))));
    }
    for (std::int64_t i = 0; i < count; ++i) {
      state = run_iteration(op, i, count, std::move(state));
      for (std::size_t k = 0; k < loop.output_count(); ++k) {
        const Datum& output = state[loop.state_count() + k];
        if (loop.combine(k) == Combine::stack) {
          const std::int64_t row = combined[k].tensor.size() / count;
          ops::assign(combined[k].tensor.part(i * row, {row}), output);
        } else {
          const std::array terms = {combined[k].scalar, output.scalar.cast(total_dtype(loop, k))};
          combined[k].scalar =
              observed(op, terms, ops::combine(loop.combine(k), terms[0], terms[1]));
        }
      }
      state.resize(loop.state_count());
    }
    for (std::size_t k = 0; k < loop.output_count(); ++k) {
      if (combined[k].is_scalar)
        combined[k].scalar = combined[k].scalar.cast(loop.output(k)->dtype());
    }
    std::ranges::move(combined, std::back_inserter(state));
    return state;
  }

  Data run_while(const Op& loop, Data state) {
    for (std::int64_t i = 0; state[0].scalar.as_int(); ++i) {
      state = run_iteration(loop, i, 0, std::move(state));
    }
    return state;
  }

  static ops::Closure bind_arguments(const Op& op, Data operands) {
    if (op.callee()) return {op.callee(), op.as<ir::CallAttributes>().types, std::move(operands)};
    ops::Closure closure = *operands[0].closure;
    std::move(operands.begin() + 1, operands.end(), std::back_inserter(closure.arguments));
    return closure;
  }

  Data run_call(const Op& op, ops::Closure call) const {
    invariant(!is_derivative_only(op.attributes), "a call that stands for a derivative is run");
    require_defined(*call.callee, op.where);
    if (runtime::is_stack_low()) runtime::raise_stack_exhausted(op.where);
    run_.count_step();
    const Run::Prepared& callee = run_.prepare(*call.callee, call.types);
    return Frame(run_, &callee.liveness).run(*callee.function.body(), std::move(call.arguments));
  }

  Data run_call_into(const Op& op, Data operands) const {
    const auto split = operands.end() - std::ssize(op.callee()->parameters());
    auto buffer = operands.begin();
    Data scalars;
    for (const Datum& result : run_call(op, bind_arguments(op, {split, operands.end()}))) {
      if (result.is_scalar) {
        scalars.push_back(result);
      } else {
        const Tensor& target = (buffer++)->tensor;
        if (target.data() != result.tensor.data()) ops::assign(target, result);
      }
    }
    return scalars;
  }

  Run& run_;
  const Liveness* liveness_;

  std::unordered_map<const Value*, Datum> values_;
};

}  // namespace

Tensors interpret(const Function& function, const Tensors& arguments, Observer* observer) {
  invariant(arguments.size() == function.parameters().size(), "wrong number of arguments");
  const Liveness liveness(function);
  Run run(observer);
  Frame frame(run, &liveness);
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const Value* parameter = function.parameters()[k];
    invariant(arguments[k].dtype() == parameter->dtype() &&
                  arguments[k].shape() == frame.shape_of(parameter->type),
              "an argument does not have its parameter's type");
    frame.bind(parameter, Datum::value_of(arguments[k]));
  }
  Tensors results;
  for (const Datum& result : frame.run(*function.body(), {})) {
    const Tensor& tensor = results.emplace_back(result.to_tensor());
    if (tensor.is_borrowed()) results.back() = tensor.copy();
  }
  return results;
}

struct Stepper::State {
  Run run;
  Frame frame{run, nullptr};
};

Stepper::Stepper() : state_(std::make_unique<State>()) {}
Stepper::~Stepper() = default;

void Stepper::bind(const Value* value, const Tensor& tensor) {
  state_->frame.bind(value, Datum::value_of(tensor));
}

void Stepper::run(const Op& op) { state_->frame.run(op); }

Tensor Stepper::value_of(const Value* value) const { return state_->frame.get(value).to_tensor(); }

}  // namespace adjoin::interpreter
