#include "trace/known_values.h"

#include <algorithm>
#include <atomic>

#include "ir/analysis/callbacks.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/derivations.h"
#include "ir/op_info.h"
#include "ir/ops/collective.h"
#include "trace/eager/run_once.h"

namespace adjoin::trace {
namespace {

/// Finding an op's machine code takes about as long as interpreting this much.
constexpr double most_interpreted_work = 200;
constexpr double least_kept_work = 1e5;

/// Wraps the callback of one op, to record its results and replay them. A loop may call it many
/// times in each run.
class Recorder {
 public:
  explicit Recorder(std::shared_ptr<const runtime::Callback> callback)
      : callback_(std::move(callback)) {}

  void stop_recording() { callback_ = nullptr; }

  ir::Tensors call(const ir::Tensors& arguments) {
    if (callback_) return log_.emplace_back((*callback_)(arguments));
    invariant(!log_.empty(), "an effect is replayed that never happened");
    return log_[replayed_++ % log_.size()];
  }

 private:
  std::shared_ptr<const runtime::Callback> callback_;
  std::vector<ir::Tensors> log_;
  std::size_t replayed_ = 0;
};

/// The recorders for one run of one op. A function that the op calls is copied first, since it may
/// be called from elsewhere too.
class Recorders {
 public:
  void attach(ir::Op& op) {
    ir::walk(op, [this](ir::Op& inner) {
      if (inner.code == ir::OpCode::callback && !ir::is_pure_callback(inner))
        attach_to_callback(inner.as<ir::CallbackAttributes>().host_function);
      if (inner.code == ir::OpCode::collective) {
        auto& collective = inner.as<ir::CollectiveAttributes>();
        collective.host_function = std::make_shared<const runtime::Callback>(
            ops::collective_as_callback(collective, inner.where));
        attach_to_callback(collective.host_function);
      }
      if (inner.code == ir::OpCode::call && ir::is_effect(inner)) attach_to_call(inner);
    });
  }

  void finish() { derivations_.finish(); }

  void stop() {
    for (const auto& recorder : recorders_) recorder->stop_recording();
  }

 private:
  void attach_to_callback(ir::HostFunction& function) {
    const auto recorder = recorders_.emplace_back(std::make_shared<Recorder>(function));
    function = std::make_shared<const runtime::Callback>(
        [recorder](const ir::Tensors& arguments) { return recorder->call(arguments); });
  }

  void attach_to_call(ir::Op& call) {
    static std::atomic<std::uint64_t> serial = 0;
    if (key_.empty()) key_ = fmt::format("once{}", serial++);
    const ir::Function& callee = *call.callee();
    call.as<ir::CallAttributes>().callee =
        &derivations_.request(callee, key_, callee.properties(), [this, &callee] {
          ir::Function copy = ir::instantiate(callee, {});
          for (ir::Op* op : copy.body()->ops) attach(*op);
          return copy;
        });
  }

  std::vector<std::shared_ptr<Recorder>> recorders_;
  ir::Derivations derivations_;
  std::string key_;
};

bool is_stateful(const ir::Op* op) { return (ir::traits_of(*op) & ir::stateful) != 0; }

}  // namespace

void KnownValues::enter(ir::Block* block, ir::Values arguments, bool is_hidden) {
  frames_.push_back({.block = block, .arguments = std::move(arguments), .is_hidden = is_hidden});
}

const KnownValues::Frame* KnownValues::frame_of(const ir::Block* block) const {
  const auto found = std::ranges::find(frames_, block, &Frame::block);
  return found == frames_.end() ? nullptr : &*found;
}

bool KnownValues::shows(const ir::Block* block) const {
  const Frame* frame = frame_of(block);
  return frame && !frame->is_hidden;
}

const ir::Value* KnownValues::argument_for(const ir::Value* parameter) const {
  const Frame* frame = parameter->op ? nullptr : frame_of(parameter->block);
  return frame && !frame->arguments.empty() ? frame->arguments[parameter->position()] : nullptr;
}

ir::Tensor KnownValues::evaluate(const ir::Value* value) {
  if (std::optional<ir::Tensor> elements = deferred_(value)) return *std::move(elements);
  if (!value->is_constant()) catch_up(value->block);
  return stepper().value_of(value);
}

void KnownValues::run_new_effects() {
  Frame& frame = frames_.back();
  const std::span<ir::Op* const> ops = frame.block->ops;
  const std::size_t seen = std::exchange(frame.ops_without_effects, ops.size());
  if (std::ranges::any_of(ops.subspan(seen), is_stateful)) catch_up(frame.block);
}

interpreter::Stepper& KnownValues::stepper() { return stepper_ ? *stepper_ : stepper_.emplace(); }

void KnownValues::catch_up(const ir::Block* block) {
  for (Frame& frame : frames_) {
    if (!std::exchange(frame.is_bound, true)) {
      for (std::size_t k = 0; k < frame.arguments.size(); ++k)
        stepper().bind(frame.block->arguments[k], evaluate(frame.arguments[k]));
    }
    for (; frame.ops_run < frame.block->ops.size(); ++frame.ops_run) {
      run(*frame.block->ops[frame.ops_run]);
      keep_product(frame);
    }
    if (frame.block == block) return;
  }
}

/// The derivative would compute a large product again, so the op becomes the value that it has
/// given, with the derivative of a copy of itself.
void KnownValues::keep_product(Frame& frame) {
  ir::Op& op = *frame.block->ops[frame.ops_run];
  if (op.code != ir::OpCode::dot || !runs_effects_ || !is_float(op.result()->dtype()) ||
      !op.result()->type.constant_size() || ir::estimate_work(op) < least_kept_work ||
      std::ranges::any_of(frames_, &Frame::is_hidden))
    return;
  ir::Builder builder(function_, op.where);
  const ir::Builder::Scope scope(builder, frame.block, &op);
  op.operands = {builder.append(op.code, op.operands, op.attributes)->result(),
                 function_.constant(stepper().value_of(op.result()))};
  op.code = ir::OpCode::with_value;
  op.attributes = ir::info(op).attributes();
  ++frame.ops_run;
}

void KnownValues::run(ir::Op& op) {
  if (!runs_effects_) {
    if (ir::has_ordered_effects(op)) throw NeedsAnEagerRun();
    try {
      return compute(op);
    } catch (const ValueError&) {
      // It may be a guard, since the IR rounds a little differently from the record.
      throw NeedsAnEagerRun();
    }
  }
  Recorders recorders;
  recorders.attach(op);
  recorders.finish();
  compute(op);
  recorders.stop();
}

void KnownValues::compute(const ir::Op& op) {
  if (ir::estimate_work(op) <= most_interpreted_work || !ir::is_pure(op)) return stepper().run(op);
  const ir::Values inputs = ir::free_values(op);
  const auto is_reference = [](const ir::Value* value) { return value->type.is_reference(); };
  if (std::ranges::any_of(ir::concat(inputs, op.results), is_reference)) return stepper().run(op);
  ir::Function alone;
  ir::Builder builder(alone, op.where);
  ir::Cloner copies(builder);
  ir::Tensors arguments;
  for (const ir::Value* input : inputs) {
    copies.bind(input, alone.add_argument(alone.body(), copies(input->type)));
    arguments.push_back(stepper().value_of(input));
  }
  copies.copy_op(op);
  alone.body()->yields = copies(op.results);
  const ir::Tensors results = run_once(alone, arguments);
  for (std::size_t k = 0; k < results.size(); ++k) stepper().bind(op.results[k], results[k]);
}

}  // namespace adjoin::trace
