#include "trace/tracer.h"

#include <algorithm>
#include <atomic>

#include "ir/expr.h"
#include "runtime/stack.h"
#include "trace/eager/run_once.h"
#include "trace/eager/views.h"
#include "trace/record/recorder.h"
#include "trace/shapes.h"

namespace adjoin::trace {
namespace {

using detail::ArrayAccess;

/// Passes recurse into regions, so this bounds their use of the stack too.
constexpr int max_open_regions = 1000;

thread_local Trace* current_trace = nullptr;
std::atomic<std::uint64_t> traces_begun = 0;

template <class Action>
class OnExit {
 public:
  explicit OnExit(Action action) : action_(std::move(action)) {}
  OnExit(const OnExit&) = delete;
  OnExit& operator=(const OnExit&) = delete;
  OnExit(OnExit&&) = delete;
  OnExit& operator=(OnExit&&) = delete;
  ~OnExit() { action_(); }

 private:
  Action action_;
};

/// The weak integers `x`, checked against the range of the narrower type that they are to take.
ir::Value* require_fit(ir::Builder& builder, ir::Value* x, DType dtype) {
  const std::string message = fmt::format(
      "the integer {{}} does not fit the other operand's type, {}; widen that with aj::astype",
      dtype);
  const auto bits = static_cast<int>(8 * byte_size(dtype)) - (is_signed_integer(dtype) ? 1 : 0);
  const std::int64_t most = bits >= 63 ? INT64_MAX : (std::int64_t{1} << bits) - 1;
  const std::int64_t least = is_signed_integer(dtype) ? -most - 1 : 0;
  if (x->is_scalar_constant()) {
    const std::int64_t literal = x->scalar.as_int();
    if (literal >= least && literal <= most) return x;
    reject(ErrorKind::value, "{}", fmt::format(fmt::runtime(message), literal));
  }
  return builder.tabulate(x->type.dims, [&](const ir::Values& at) {
    const ir::Expr element(builder, at.empty() ? x : builder.index(x, at));
    const ir::Expr fits = (element.wrap(builder.integer(least)) <= element) & (element <= most);
    return require(builder, element, fits, {ErrorKind::value, message, {element}});
  });
}

}  // namespace

Trace::Trace(Purpose purpose)
    : purpose_(purpose),
      id_(++traces_begun),
      previous_(current_trace),
      builder_(function_, here()),
      known_(
          function_,
          [this](const ir::Value* value) -> std::optional<ir::Tensor> {
            const record::Pack* pack = recorder_ ? recorder_->pack_of(value) : nullptr;
            return pack ? std::optional(recorder_->tensor_of(*pack)) : std::nullopt;
          },
          purpose == Purpose::run_now) {
  if (purpose == Purpose::run_now) known_.enter(function_.body(), {}, false);
  make_current(this);
}

void Trace::make_current(Trace* trace) {
  if (current_trace) current_trace->close_record();
  current_trace = trace;
  set_current_trace_id(trace ? trace->id() : 0);
}

Trace::~Trace() { make_current(previous_); }

Trace::Suspension::Suspension() : suspended_(current_trace) { make_current(nullptr); }

Trace::Suspension::~Suspension() { make_current(suspended_); }

Trace::Scratch::Scratch(Trace& trace)
    : trace_(trace),
      scope_(trace.builder_, trace.function_.new_block(trace.block())),
      was_conditional_(std::exchange(trace.is_conditional_, true)) {
  trace.close_record();
}

Trace::Scratch::~Scratch() {
  trace_.is_conditional_ = was_conditional_;
  if (trace_.recorder_) trace_.recorder_->discard(trace_.block());
}

Trace* Trace::current() { return current_trace; }

ir::Value* Trace::live_value(const detail::ArrayData& data) {
  const Trace* trace = current_trace;
  if (trace && trace->id_ == data.trace_id &&
      data.value->block->contains(trace->builder_.block())) {
    return data.value;
  }
  const std::string origin =
      data.where.file ? fmt::format(", made at {}:{},", data.where.file, data.where.line) : "";
  reject(ErrorKind::trace,
         "a traced Array{} was used after its trace ended or on another thread; return it from the "
         "traced function, loop body or branch instead of keeping it",
         origin);
}

Definitions& Trace::definitions() {
  if (!definitions_) {
    definitions_ = std::make_unique<Definitions>();
    modules_.push_back(definitions_->module);
  }
  return *definitions_;
}

void Trace::keep(const Modules& modules) {
  for (const auto& module : modules) {
    if (std::ranges::find(modules_, module) == modules_.end()) modules_.push_back(module);
  }
}

ir::Builder& Trace::builder() {
  builder_.locate(here());
  return builder_;
}

record::Recorder& Trace::recorder() {
  if (!recorder_) recorder_ = std::make_unique<record::Recorder>(*this);
  return *recorder_;
}

void Trace::close_record() {
  if (recorder_) recorder_->close();
}

void Trace::settle() {
  if (recorder_) recorder_->settle(block());
}

ir::Value* Trace::value(const Array& array) { return resolved(deferred_value(array)); }

ir::Value* Trace::resolved(ir::Value* deferred) {
  return recorder_ ? recorder_->resolve(deferred) : deferred;
}

ir::Value* Trace::deferred_value(const Array& array) {
  const detail::ArrayData& data = ArrayAccess::data(array);
  if (data.value) return live_value(data);
  require_real(array, "this function");
  return capture(array);
}

ir::Value* Trace::capture(const Array& array) {
  const detail::ArrayData& data = ArrayAccess::data(array);
  if (data.resident) return capture_from_gpu(array);
  // An eager call's operands outlive its trace, so they can be borrowed. What a user's function
  // captures may not.
  const bool may_borrow = purpose_ == Purpose::run_now && is_at_top_level();
  if (may_borrow || !data.tensor.is_borrowed()) return function_.constant(tensor_of(array));
  Snapshot& snapshot = snapshots_[&data];
  if (definitions_ && !definitions_->calls.open.empty()) {
    const std::uint64_t calls = definitions_->calls.count;
    if (!snapshot.copy || snapshot.calls != calls)
      snapshot = {ArrayAccess::identity(array), shared_copy(tensor_of(array)), calls};
  } else if (!snapshot.copy) {
    snapshot = {ArrayAccess::identity(array), function_.constant(owned(tensor_of(array)))};
  }
  return snapshot.copy;
}

/// A named function captures a view again at each call, so equal copies are shared to save memory.
ir::Value* Trace::shared_copy(const ir::Tensor& borrowed) {
  if (borrowed.rank() == 0) return function_.constant(borrowed);
  const auto find = [&](std::size_t key) -> ir::Value* {
    for (auto [each, end] = shared_copies_.equal_range(key); each != end; ++each) {
      if (have_same_elements(*each->second->tensor, borrowed)) return each->second;
    }
    return nullptr;
  };
  // The latest copy of this memory is also indexed by its address, since comparing is cheaper than
  // hashing.
  const std::size_t address = std::hash<const void*>()(borrowed.data());
  if (ir::Value* unchanged = find(address)) return unchanged;
  const std::size_t hash = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(borrowed.data()), static_cast<std::size_t>(borrowed.bytes())});
  ir::Value* copy = find(hash);
  if (!copy) copy = shared_copies_.emplace(hash, function_.constant(owned(borrowed)))->second;
  shared_copies_.erase(address);
  shared_copies_.emplace(address, copy);
  return copy;
}

/// Passes read the elements of constants, so constants are always on the CPU.
ir::Value* Trace::capture_from_gpu(const Array& array) {
  device_choice_.note(array);
  Snapshot& snapshot = snapshots_[&ArrayAccess::data(array)];
  if (snapshot.copy) return snapshot.copy;
  if (purpose_ == Purpose::compile) {
    snapshot = {ArrayAccess::identity(array), function_.constant(tensor_of(array))};
  } else {
    snapshot = {ArrayAccess::identity(array),
                function_.add_argument(function_.body(), type_of(array))};
    gpu_arguments_.emplace_back(*on_gpu(array));
  }
  return snapshot.copy;
}

ir::Value* Trace::value(const Array& array, DType dtype) {
  if (is_complex(dtype))
    reject(ErrorKind::type, "this function does not give complex numbers; ask for a real type");
  ir::Value* result = value(array);
  if (result->dtype() == dtype) return result;
  if (result->is_scalar_constant()) return exact_value(array, dtype);
  return builder().cast(result, dtype);
}

ir::Value* Trace::exact_value(const Array& array, DType dtype) {
  ir::Value* result = value(array);
  if (result->dtype() == dtype) return result;
  if (is_weak(array) && result->dtype() == DType::i64 && is_integer(dtype))
    result = require_fit(builder(), result, dtype);
  return builder().cast(result, dtype);
}

ir::Values Trace::values(const Leaves& arrays) {
  ir::Values result;
  result.reserve(arrays.size());
  for (const Array& array : arrays) result.push_back(value(array));
  return result;
}

Array Trace::wrap(ir::Value* value, bool weak) const {
  if (value->is_scalar_constant()) return concrete(ir::Tensor(value->scalar), weak);
  if (value->is_constant()) return concrete(*value->tensor, weak);
  return ArrayAccess::make({.weak = weak, .value = value, .trace_id = id_});
}

ir::Values Trace::parts(const Leaves& arrays) { return values(split(arrays)); }

ir::Values Trace::parts(const Array& array, DType dtype) {
  if (!is_complex(array)) {
    ir::Value* real = value(array, part_type(dtype));
    if (!is_complex(dtype)) return {real};
    return {real, broadcast(builder(), builder().constant(real->dtype(), 0), real->type.dims, "")};
  }
  if (!is_complex(dtype)) {
    reject(ErrorKind::type,
           "converting {} to {} would drop its imaginary part; take aj::real, aj::imag or aj::abs",
           type_of(array), dtype);
  }
  const auto [real, imaginary] = parts_of(array);
  return {value(real, part_type(dtype)), value(imaginary, part_type(dtype))};
}

Leaves Trace::wrap(const ir::Values& values, const Leaves& like) const {
  return wrap(values, forms_of(like));
}

Leaves Trace::wrap(std::span<ir::Value* const> values, const Forms& forms) const {
  invariant(
      std::ssize(values) == std::ssize(forms) + std::ranges::count(forms, true, &Form::is_complex),
      "values and leaves differ in number");
  Leaves result;
  result.reserve(forms.size());
  auto next = values.begin();
  for (const Form& form : forms) {
    const Array first = wrap(*next++, form.weak);
    result.push_back(form.is_complex ? from_parts(first, wrap(*next++, form.weak)) : first);
  }
  return result;
}

Leaves Trace::wrap_interleaved(const ir::Values& values, const Forms& forms) const {
  Leaves leaves;
  for (ir::Value* value : values) leaves.push_back(wrap(value, forms.at(leaves.size()).weak));
  return from_interleaved(std::move(leaves), forms);
}

ir::Dim Trace::dim(const Size& size) {
  static constexpr std::string_view negative =
      "a size cannot be negative, and this one is {}; clamp it with aj::maximum";
  if (size.is_constant()) {
    if (size.value() < 0) reject(ErrorKind::shape, negative, size.value());
    return size.value();
  }
  ir::Value* raw = value(size);
  const auto known = checked_sizes_.find(raw);
  if (known != checked_sizes_.end() && known->second->block->contains(builder_.block())) {
    return known->second;
  }
  const ir::Expr count(builder(), raw);
  ir::Value* checked =
      require(builder(), raw, count.like(0) <= count, {ErrorKind::shape, negative, {raw}});
  return checked_sizes_[raw] = checked;
}

ir::Dims Trace::dims(const Shape& shape) {
  ir::Dims result;
  for (const Size& size : shape) result.push_back(dim(size));
  return result;
}

Size Trace::size(ir::Dim dim) {
  if (dim.is_constant()) return dim.constant();
  checked_sizes_[dim.value()] = dim.value();
  return wrap(dim.value(), true);
}

ir::Block* Trace::open_region(const ir::Types& arguments, Body body) {
  if (open_regions_ == max_open_regions || runtime::is_stack_low()) {
    reject(ErrorKind::trace,
           "loops, branches and transforms are nested {} deep, which is the limit on this thread; "
           "a function that calls itself must be an aj::function, and many cases a switch",
           open_regions_);
  }
  ++open_regions_;
  close_record();
  const OnExit leave([this] {
    close_record();
    --open_regions_;
    builder_.locate(here());
  });
  const LocationGuard location;
  return builder().region(arguments, body);
}

ir::Block* Trace::abstract_region(const ir::Types& arguments, Body body) {
  return open_region(arguments, [&](const ir::Values& parameters) {
    ir::Values yields = body(parameters);
    settle();
    return yields;
  });
}

ir::Block* Trace::conditional_region(const ir::Types& arguments, Body body) {
  const OnExit restore([this, outer = is_conditional_] { is_conditional_ = outer; });
  is_conditional_ = true;
  return abstract_region(arguments, body);
}

ir::Block* Trace::region_applied_to(const ir::Values& arguments, bool is_hidden, Body body) {
  if (!can_evaluate(block())) return open_region(ir::types_of(arguments), body);
  return open_region(ir::types_of(arguments), [&](const ir::Values& parameters) {
    known_.enter(block(), arguments, is_hidden);
    const OnExit leave([this] { known_.leave(); });
    return body(parameters);
  });
}

ir::Block* Trace::hidden_region(const ir::Values& arguments, Body body) {
  return region_applied_to(arguments, true, [&](const ir::Values& parameters) {
    ir::Values yields = body(parameters);
    settle();
    return yields;
  });
}

ir::Block* Trace::differentiated_region(const ir::Values& arguments, Body body) {
  ++open_derivatives_;
  const OnExit leave([this] { --open_derivatives_; });
  return region_applied_to(arguments, !knows_values(), body);
}

void Trace::follow_example(const ir::Tensors& arguments) {
  example_ = std::make_unique<ir::Function>();
  ir::Values values;
  for (const ir::Tensor& argument : arguments) values.push_back(example_->constant(argument));
  known_.enter(function_.body(), std::move(values), true);
}

void Trace::revisit(TracePlace place, detail::FunctionRef<void()> action) {
  const ir::Builder::Scope scope(builder_, place.block);
  checked_sizes_.swap(place.checked_sizes);
  const OnExit restore([&] { checked_sizes_.swap(place.checked_sizes); });
  action();
}

Leaves Trace::apply(Emitter emit) {
  if (current_trace) current_trace->settle();
  return apply_unsettled(emit);
}

Leaves Trace::apply_unsettled(Emitter emit) {
  Trace* trace = current_trace;
  if (!trace) {
    Trace own(Purpose::run_now);
    return own.run(emit(own));
  }
  const bool is_repeat = trace->definitions_ && trace->definitions_->calls.is_repeating();
  if (trace->purpose_ == Purpose::compile && !is_repeat) trace->alarm_.count_call(here());
  Leaves results = emit(*trace);
  if (trace->has_effects_ && trace->knows_values()) trace->known_.run_new_effects();
  return results;
}

Leaves Trace::run(Leaves results) {
  if (any_complex(results)) return from_interleaved(run(interleaved(results)), forms_of(results));
  ir::Block* body = function_.body();
  for (const Array& result : results) {
    if (is_traced(result)) body->yields.push_back(value(result));
  }
  if (device_choice_.settle() == Device::cuda) return run_on_gpu(std::move(results));
  const auto is_own = [](const ViewOf& view) { return !view.source->tensor->is_borrowed(); };
  const std::optional<std::vector<ViewOf>> views = views_in(function_);
  const bool has_views = views && std::ranges::all_of(*views, is_own);
  const ir::Tensors computed = has_views ? ir::Tensors() : run_once(function_);
  std::size_t next = 0;
  for (Array& result : results) {
    if (on_gpu(result)) continue;
    if (!is_traced(result)) {
      result = concrete(owned(tensor_of(result)), is_weak(result));
    } else if (has_views) {
      const ViewOf& view = (*views)[next++];
      result = view_of(*view.source->tensor, Layout(view.layout), is_weak(result));
    } else {
      result = concrete(owned(computed[next++]), is_weak(result));
    }
  }
  return results;
}

Leaves Trace::run_on_gpu(Leaves results) {
  const cuda::DeviceTensors computed = run_once_on_gpu(function_, std::move(gpu_arguments_));
  auto next = computed.begin();
  for (Array& result : results) {
    if (is_traced(result)) {
      result = resident(*next++, is_weak(result));
    } else if (type_of(result).rank() > 0) {
      result = moved_to(Device::cuda, result);
    }
  }
  return results;
}

Array apply(bool weak, detail::FunctionRef<ir::Value*(Trace&)> emit) {
  return Trace::apply([&](Trace& trace) { return Leaves{trace.wrap(emit(trace), weak)}; }).front();
}

Array converted(const Array& array, ElementType type) {
  return Trace::apply([&](Trace& trace) {
    return trace.wrap(trace.parts(array, type.dtype), Forms{{type.weak, is_complex(type.dtype)}});
  })[0];
}

void require_no_trace(std::string_view what_would_happen, Location where) {
  detail::note(where);
  if (!Trace::current()) return;
  reject(ErrorKind::trace, "{} once, while this function is traced; call it outside",
         what_would_happen);
}

}  // namespace adjoin::trace
