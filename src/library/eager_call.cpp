#include "library/eager_call.h"

#include <algorithm>
#include <numeric>

#include "api/axis_order.h"
#include "library/compose.h"
#include "runtime/sampling.h"
#include "trace/eager/program.h"
#include "trace/eager/views.h"
#include "trace/to_ir.h"

namespace adjoin::interop {
namespace {

using detail::ArrayAccess;
using detail::ArrayData;
using detail::Leaves;
using runtime::Extents;
using runtime::Tensor;
using trace::Layout;

/// About ten microseconds.
constexpr double most_quick_work = 20'000;
/// A vector of integers up to this length may be a shape.
constexpr std::int64_t longest_shape = 8;

/// An argument as dense memory, and the view of it that the function gets.
class StoredArgument {
 public:
  explicit StoredArgument(const Array& example) : stored_(example) {
    const ArrayData& data = ArrayAccess::data(trace::storage_of(example));
    dtype_ = data.tensor.dtype();
    stored_shape_ = shape_ = data.tensor.shape();
    strides_ = data.strides;
    if (strides_.empty()) return;
    order_ = trace::order_of_dense_axes(shape_, strides_);
    std::int64_t last = 0;
    for (std::size_t axis = 0; axis < shape_.size(); ++axis)
      (strides_[axis] < 0 ? first_ : last) += strides_[axis] * (shape_[axis] - 1);
    stored_shape_ = order_.empty() ? Extents{last - first_ + 1} : trace::permuted(shape_, order_);
    stored_ = trace::concrete(tensor_at(data.tensor.data()), data.weak);
  }

  /// The example as its memory, which is valid only as long as the example is.
  Array take_stored() { return std::move(stored_); }
  /// Of the lowest address, from that of the first element.
  std::int64_t first() const { return first_; }
  const void* memory_at(const void* elements) const {
    return static_cast<const std::byte*>(elements) + (first_ * byte_size(dtype_));
  }
  Tensor tensor_at(const void* elements) const {
    return Tensor::borrow(dtype_, stored_shape_, memory_at(elements));
  }

  Array viewed(const Array& stored) const {
    if (strides_.empty() || !order_.empty()) return trace::with_original_axes(stored, order_);
    return library::rearranged(stored, [&](ir::Builder& builder, ir::Value* memory) {
      trace::View view(builder, memory);
      view.start_at(0, builder.integer(-first_));
      for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
        if (strides_[axis] == 0 || shape_[axis] == 1) {
          view.add_repeating_axis(shape_[axis]);
        } else {
          view.add_axis(0, shape_[axis], strides_[axis]);
        }
      }
      return view.emit();
    });
  }

 private:
  Array stored_;
  DType dtype_;
  Extents shape_;
  Extents strides_;
  Extents stored_shape_;
  trace::AxisOrder order_;
  std::int64_t first_ = 0;
};

class ViewingCall final : public EagerCall {
 public:
  struct Result {
    std::size_t argument = 0;
    Layout layout;
    bool weak = false;
  };

  explicit ViewingCall(std::vector<Result> results) : results_(std::move(results)) {}

  bool is_quick() const override { return true; }
  std::size_t result_count() const override { return results_.size(); }
  std::int64_t bytes() const override { return std::ssize(results_) * 128; }
  void run(std::span<const EagerArgument> arguments, std::span<Array> results) const override {
    for (std::size_t k = 0; k < results_.size(); ++k) {
      const auto& [argument, layout, weak] = results_[k];
      results[k] = trace::view_of(ArrayAccess::data(*arguments[argument].array).tensor,
                                  Layout(layout), weak);
    }
  }

 private:
  std::vector<Result> results_;
};

class ComputingCall final : public EagerCall {
 public:
  ComputingCall(trace::BoundProgram bound, std::vector<StoredArgument> arguments,
                trace::Forms forms, bool is_little_work)
      : bound_(std::move(bound)),
        arguments_(std::move(arguments)),
        forms_(std::move(forms)),
        is_little_work_(is_little_work) {}

  bool is_quick() const override { return is_little_work_ && bound_.program->code(); }
  std::size_t result_count() const override { return forms_.size(); }
  std::int64_t bytes() const override {
    return std::transform_reduce(bound_.data.begin(), bound_.data.end(), std::int64_t{0},
                                 std::plus(),
                                 [](const Tensor& data) { return data.bytes() + 128; });
  }

  void run(std::span<const EagerArgument> arguments, std::span<Array> results) const override {
    runtime::Tensors computed = compute(arguments);
    for (std::size_t k = 0; k < forms_.size(); ++k) {
      results[k] = trace::concrete(trace::owned(std::move(computed[k])), forms_[k].weak);
      if (forms_[k].is_complex) results[k] = trace::from_interleaved(results[k]);
    }
  }

 private:
  runtime::Tensors compute(std::span<const EagerArgument> arguments) const {
    const cpu::Executable* code = bound_.program->code();
    if (!code) {
      runtime::Tensors tensors;
      for (std::size_t k = 0; k < arguments.size(); ++k)
        tensors.push_back(arguments_[k].tensor_at(arguments[k].elements));
      return bound_.run(tensors);
    }
    std::vector<const void*> addresses;
    addresses.reserve(bound_.sizes.size() + arguments.size() + bound_.data.size() + forms_.size());
    for (const Tensor& size : bound_.sizes) addresses.push_back(size.data());
    for (std::size_t k = 0; k < arguments.size(); ++k)
      addresses.push_back(arguments_[k].memory_at(arguments[k].elements));
    for (const Tensor& data : bound_.data) addresses.push_back(data.data());
    const runtime::Sampled sampled(runtime::is_profiling() ? trace::here() : Location());
    return code->run_on(std::move(addresses));
  }

  trace::BoundProgram bound_;
  std::vector<StoredArgument> arguments_;
  trace::Forms forms_;
  bool is_little_work_;
};

bool owns_real_elements(const ArrayData& data) {
  return !data.value && !data.resident && data.parts.empty() && !data.tensor.is_borrowed();
}

std::shared_ptr<const EagerCall> as_views(const trace::Traced& traced, const Leaves& examples,
                                          const std::vector<StoredArgument>& arguments) {
  const auto views = trace::views_in(traced.function);
  if (!views) return nullptr;
  std::vector<ViewingCall::Result> results;
  for (auto [source, layout] : *views) {
    const trace::Form form = traced.result_forms[results.size()];
    if (source->is_constant() || form.is_complex ||
        !owns_real_elements(ArrayAccess::data(examples[source->position()])))
      return nullptr;
    layout.offset += arguments[source->position()].first();
    results.push_back({source->position(), layout, form.weak});
  }
  return std::make_shared<const ViewingCall>(std::move(results));
}

/// As a constant it would tell how much work the call is.
bool may_be_a_size(const Array& x) {
  return x.ndim() == 0 || (is_integer(x.dtype()) && x.size().value() <= longest_shape);
}

/// Appends the part of an axis that a slice selects.
void add_slice(Layout& layout, const Subscript& slice, std::int64_t size, std::int64_t stride) {
  const bool is_forward = slice.step > 0;
  const auto bound = [&](std::int64_t position) {
    return std::clamp<std::int64_t>(position < 0 ? position + size : position, is_forward ? 0 : -1,
                                    is_forward ? size : size - 1);
  };
  const std::int64_t start = bound(slice.start);
  const std::int64_t span = is_forward ? bound(slice.stop) - start : start - bound(slice.stop);
  const std::int64_t length = span <= 0 ? 0 : ((span - 1) / std::abs(slice.step)) + 1;
  layout.offset += start * stride;
  layout.shape.push_back(length);
  layout.strides.push_back(length > 1 ? slice.step * stride : 0);
}

}  // namespace

bool may_repeat_calls() { return !trace::Trace::current() && !trace::is_checking_nans(); }

std::int64_t* describe(EagerArgument& argument, std::int64_t* words, const std::int64_t* end) {
  const ArrayData* data = ArrayAccess::data_if_valid(*argument.array);
  const bool is_complex = data && data->parts.size() == 1;
  if (is_complex) data = ArrayAccess::data_if_valid(data->parts[0]);
  if (!data || data->value || data->resident || !data->parts.empty()) return nullptr;
  const Extents& shape = data->tensor.shape();
  const bool has_strides = !data->strides.empty();
  if ((is_complex && has_strides) || end - words <= 2 * std::ssize(shape)) return nullptr;
  const std::array flags = {data->weak, is_complex, has_strides, data->tensor.is_borrowed()};
  std::int64_t head = (std::ssize(shape) * 256) + static_cast<int>(data->tensor.dtype());
  for (const bool flag : flags) head = (2 * head) + (flag ? 1 : 0);
  *words++ = head;
  for (const std::int64_t size : shape) *words++ = size;
  for (const std::int64_t stride : data->strides) *words++ = stride;
  argument.elements = data->tensor.data();
  return words;
}

bool holds_any_integer(const Array& array) {
  const ArrayData* data = ArrayAccess::data_if_valid(array);
  if (!data || data->value || !data->parts.empty()) return false;
  const DType dtype = data->tensor.dtype();
  return dtype == DType::f64 || dtype == DType::f32 || dtype == DType::i64;
}

std::shared_ptr<const EagerCall> EagerCall::prepare(
    detail::FunctionRef<Leaves(const Leaves&)> function, const Leaves& examples) {
  std::vector<StoredArgument> arguments(examples.begin(), examples.end());
  Leaves stored;
  for (StoredArgument& argument : arguments) stored.push_back(argument.take_stored());
  const auto on_views = [&](Leaves parameters) {
    return library::as_if_running_at_once([&] {
      for (std::size_t k = 0; k < parameters.size(); ++k)
        parameters[k] = arguments[k].viewed(parameters[k]);
      return function(parameters);
    });
  };
  const trace::Traced traced = trace::trace_function(on_views, stored);
  if (auto viewing = as_views(traced, examples, arguments)) return viewing;
  const trace::Survey survey(traced.function);
  if (!survey.is_repeatable ||
      (survey.has_run_time_sizes && std::ranges::any_of(examples, may_be_a_size)))
    return nullptr;
  return std::make_shared<const ComputingCall>(
      trace::program_for(traced.function, survey, traced.modules), std::move(arguments),
      traced.result_forms, survey.work <= most_quick_work && !survey.has_run_time_sizes);
}

std::optional<Array> subscripted(const Array& array, std::span<const Subscript> subscripts) {
  using Kind = Subscript::Kind;
  const ArrayData* data = ArrayAccess::data_if_valid(array);
  if (!data || !owns_real_elements(*data) || data->tensor.size() == 0) return std::nullopt;
  const Extents& shape = data->tensor.shape();
  const auto ellipses = std::ranges::count(subscripts, Kind::ellipsis, &Subscript::kind);
  const auto new_axes = std::ranges::count(subscripts, Kind::newaxis, &Subscript::kind);
  const auto positions = std::ranges::count(subscripts, Kind::position, &Subscript::kind);
  const std::int64_t unindexed = std::ssize(shape) - (std::ssize(subscripts) - ellipses - new_axes);
  if (ellipses > 1 || unindexed < 0) return std::nullopt;
  Layout layout;
  if (const std::size_t rank = shape.size() + new_axes - positions; rank > 1) {
    layout.shape.reserve(rank);
    layout.strides.reserve(rank);
  }
  std::size_t axis = 0;
  const auto stride = [&] {
    if (!data->strides.empty()) return data->strides[axis];
    return std::reduce(shape.begin() + static_cast<std::ptrdiff_t>(axis) + 1, shape.end(),
                       std::int64_t{1}, std::multiplies());
  };
  const auto keep_axes = [&](std::size_t count) {
    for (const std::size_t end = axis + count; axis < end; ++axis) {
      layout.shape.push_back(shape[axis]);
      layout.strides.push_back(stride());
    }
  };
  for (const Subscript& each : subscripts) {
    if (each.kind == Kind::ellipsis) {
      keep_axes(unindexed);
    } else if (each.kind == Kind::newaxis) {
      layout.shape.push_back(1);
      layout.strides.push_back(0);
    } else if (each.kind == Kind::slice) {
      add_slice(layout, each, shape[axis], stride());
      ++axis;
    } else if (each.start < -shape[axis] || each.start >= shape[axis]) {
      return std::nullopt;
    } else {
      layout.offset += (each.start < 0 ? each.start + shape[axis] : each.start) * stride();
      ++axis;
    }
  }
  keep_axes(shape.size() - axis);
  return trace::view_of(data->tensor, std::move(layout), data->weak);
}

}  // namespace adjoin::interop
