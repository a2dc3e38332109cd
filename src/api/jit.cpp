// The cache behind `jit`.
#include "adjoin/jit.h"

#include <algorithm>
#include <numeric>
#include <shared_mutex>

#include "api/axis_order.h"
#include "api/compile_log.h"
#include "api/interop.h"
#include "api/nested_jit.h"
#include "api/paths.h"
#include "backend/cuda/executable.h"
#include "driver/compile.h"
#include "driver/pipeline.h"
#include "ir/analysis/queries.h"
#include "ir/text/printer.h"
#include "runtime/compile_stage.h"
#include "support/fork_gate.h"
#include "trace/to_ir.h"
#include "trace/tracer.h"

namespace adjoin::detail {
namespace {

using trace::Trace;
using ErasedFunction = FunctionRef<ErasedTree(const Leaves&)>;

struct Instance {
  std::shared_ptr<const cpu::Executable> executable;
  /// Set in place of `executable` for a function that runs on the GPU.
  std::shared_ptr<const cuda::Executable> on_gpu;
  std::shared_ptr<const trace::CompiledTrace> source;
  /// Under `debug::nans`, a function that has effects is interpreted and has no `executable`.
  bool checks_nans = false;
  /// Set in place of all else for a function that branches on `Scalar`s.
  std::shared_ptr<trace::Paths> paths;
  /// Paths keep no IR to compile again, so a profile has its own.
  std::shared_ptr<trace::Paths> profiled_paths;
};

template <class T>
void append_bytes(std::string& key, const T& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

void set_size(ir::Tensor& argument, std::int64_t size) {
  if (argument.data() && argument.get(0).as_int() != size)
    trace::reject_unequal_sizes(argument.get(0).as_int(), size);
  argument = ir::Tensor(ir::Scalar::from_int(DType::i64, size));
}

/// The positions of the leaves that belong to the arguments at `argnums`.
driver::Donated donated_leaves(const std::vector<int>& argnums,
                               FunctionRef<LeafCounts()> count_leaves) {
  if (argnums.empty()) return {};
  driver::Donated positions;
  const LeafCounts counts = count_leaves();
  for (const int argument : argnums) {
    if (argument < 0 || argument >= std::ssize(counts)) {
      trace::reject(ErrorKind::value,
                    "donate_argnums names argument {}, but the call has {}; count from 0", argument,
                    counts.size());
    }
    const std::size_t first = std::reduce(counts.begin(), counts.begin() + argument);
    for (std::size_t k = 0; k < counts[argument]; ++k) positions.push_back(first + k);
  }
  return positions;
}

/// Marks some leaves as donated, at `carry_out` or else on destruction, even if the call throws.
class Donation {
 public:
  Donation(const Leaves& leaves, const driver::Donated& positions)
      : leaves_(leaves), positions_(positions) {}
  Donation(const Donation&) = delete;
  Donation& operator=(const Donation&) = delete;
  Donation(Donation&&) = delete;
  Donation& operator=(Donation&&) = delete;
  ~Donation() { carry_out(); }

  void carry_out() const {
    for (const std::size_t position : positions_) ArrayAccess::donate(leaves_[position]);
  }

 private:
  const Leaves& leaves_;
  const driver::Donated& positions_;
};

/// Converts positions of leaves to positions of parameters, where the sizes come first.
driver::Donated as_parameters(driver::Donated leaves, const trace::SizeSlots& slots) {
  for (std::size_t& position : leaves) position += slots.count;
  return leaves;
}

using Requested = std::optional<trace::Device>;

/// Calls the function that is being traced, and decides which device it runs on.
ErasedTree trace_call(ErasedFunction function, const Leaves& parameters, const Leaves& arguments,
                      Requested requested, trace::Device& device) {
  trace::DeviceChoice& choice = Trace::current()->device_choice();
  if (requested) choice.request(*requested);
  for (const Array& argument : arguments) choice.note(argument);
  ErasedTree result = function(parameters);
  for (const Array& leaf : result.leaves) choice.note(leaf);
  device = choice.settle();
  return result;
}

driver::GpuOptions gpu_options(const Leaves& arguments, const trace::SizeSlots& slots,
                               const driver::Donated& donated) {
  driver::GpuOptions options{.donated = as_parameters(donated, slots)};
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const cuda::DeviceTensor* tensor = trace::on_gpu(arguments[k]);
    if (tensor && tensor->shape().empty()) options.resident.push_back(slots.count + k);
  }
  return options;
}

ErasedTree call_on_gpu(const Instance& compiled, ir::Tensors tensors, const Leaves& leaves,
                       const Donation& donation) {
  std::vector<cuda::Argument> arguments(std::move_iterator(tensors.begin()),
                                        std::move_iterator(tensors.end()));
  for (std::size_t k = 0; k < leaves.size(); ++k) {
    if (const cuda::DeviceTensor* tensor = trace::on_gpu(leaves[k]))
      arguments[arguments.size() - leaves.size() + k] = *tensor;
  }
  donation.carry_out();
  const trace::Forms& forms = compiled.source->traced.result_forms;
  ErasedTree result{.pattern = compiled.source->result_pattern};
  for (cuda::DeviceTensor& output : (*compiled.on_gpu)(arguments, trace::here())) {
    result.leaves.push_back(trace::resident(std::move(output), forms[result.leaves.size()].weak));
  }
  result.leaves = trace::from_interleaved(std::move(result.leaves), forms);
  return result;
}

/// A call of a `jit` function outside any trace.
struct Request {
  ErasedFunction function;
  const Leaves& arguments;
  /// The sizes and then the leaves, as the compiled code takes them.
  const ir::Tensors& tensors;
  const trace::SizeSlots& slots;
  Requested device;
  int threads = 0;
};

/// Null if its branches can be followed only by running it.
std::shared_ptr<trace::CompiledTrace> trace_request(const Request& request, trace::Device& device) {
  const runtime::CompileStage stage(runtime::tracing_stage);
  auto source = std::make_shared<trace::CompiledTrace>();
  source->slots = request.slots;
  source->argument_forms = trace::forms_of(request.arguments);
  Leaves stored = request.arguments;
  for (Array& argument : stored) {
    const trace::AxisOrder& order = source->orders.emplace_back(trace::order_in_memory(argument));
    if (!order.empty()) argument = trace::concrete(trace::tensor_in_order(argument, order));
  }
  const auto traced = [&](Leaves parameters) {
    for (std::size_t k = 0; k < parameters.size(); ++k) {
      parameters[k] = trace::with_original_axes(parameters[k], source->orders[k]);
    }
    ErasedTree result =
        trace_call(request.function, parameters, request.arguments, request.device, device);
    source->result_pattern = result.pattern;
    return std::move(result.leaves);
  };
  const bool is_on_cpu = std::ranges::none_of(request.arguments, trace::on_gpu);
  try {
    source->traced = trace::trace_function(traced, stored, request.slots,
                                           is_on_cpu ? &request.tensors : nullptr);
  } catch (const trace::NeedsAnEagerRun&) {
    return nullptr;
  }
  return source;
}

/// Null for a path that must run eagerly. One with effects must, since a guard may fail after them.
trace::Paths::Code compile_path(const trace::CompiledTrace* source, trace::Device device,
                                int threads) {
  if (!source || device == trace::Device::cuda || trace::is_checking_nans() ||
      ir::has_ordered_effects(source->traced.function))
    return nullptr;
  const trace::Traced& traced = source->traced;
  return std::make_shared<const trace::PathCode>(
      trace::PathCode{driver::compile(traced.function, {}, threads), source->result_pattern,
                      traced.result_forms, traced.guarded_work});
}

Instance compile(const Request& request, const driver::Donated& donated) {
  const runtime::CompileProgress progress(trace::here());
  trace::Device device{};
  const trace::PathKey key;
  const std::shared_ptr<const trace::CompiledTrace> source = trace_request(request, device);
  if (!source || source->traced.guarded_work > 0) {
    Instance branching{.paths = std::make_shared<trace::Paths>(),
                       .profiled_paths = std::make_shared<trace::Paths>()};
    (runtime::is_profiling() ? branching.profiled_paths : branching.paths)
        ->add(key.value(), compile_path(source.get(), device, request.threads));
    return branching;
  }
  const ir::Function& whole = source->traced.function;
  Instance compiled{.source = source, .checks_nans = trace::is_checking_nans()};
  if (device == trace::Device::cuda) {
    trace::refuse_nan_checks_on_gpu();
    compiled.on_gpu = driver::compile_for_gpu(
        whole, gpu_options(request.arguments, request.slots, donated), trace::here());
  } else if (!compiled.checks_nans) {
    compiled.executable = driver::compile_for_profiles(
        {source, &whole}, as_parameters(donated, request.slots), request.threads);
  } else if (!ir::has_effects(*whole.body())) {
    // No donation here: the search for a NaN runs the function again, and needs the arguments
    // intact.
    compiled.executable = driver::compile(whole, {}, request.threads);
  }
  return compiled;
}

ErasedTree run_eagerly(ErasedFunction function, const Leaves& arguments) {
  ErasedTree result = function(arguments);
  for (Array& leaf : result.leaves) leaf = interop::independent(leaf);
  return result;
}

ErasedTree call_branching(trace::Paths& paths, const Request& request) {
  const Location where = trace::here();
  const auto eagerly = [&] { return run_eagerly(request.function, request.arguments); };
  const auto compile_this_path = [&]() -> trace::Paths::Code {
    try {
      trace::log_compilation(where, "compiling another path through this function's branches");
      const trace::PathKey not_the_callers;
      trace::Device device{};
      const auto source = trace_request(request, device);
      return compile_path(source.get(), device, request.threads);
    } catch (const TraceError&) {
      // This side does what only an eager run can, and that run has just given the answer.
      return nullptr;
    }
  };
  return paths.run({request.tensors, request.threads, eagerly, compile_this_path});
}

}  // namespace

struct JitCache::State {
  /// The arguments' C++ types and structure.
  using Form = std::pair<const void*, std::string>;

  JitOptions options;
  Requested device;
  Location where;
  ForkSafe<std::shared_mutex> mutex;
  /// Entries are never removed, so references to them stay valid.
  std::unordered_map<std::string, Instance> entries;
  std::map<Form, trace::CompiledTraces> traces;
  /// The traces of signatures that were first used inside another trace.
  std::map<Form, trace::CompiledTraces> nested_traces;
  trace::CompileLog log;

  const Instance* find(const std::string& key) {
    const std::shared_lock lock(mutex);
    const auto found = entries.find(key);
    return found == entries.end() ? nullptr : &found->second;
  }

  /// If two threads compiled the same function, both go on with the first result.
  const Instance* insert(const std::string& key, const Form& form, const Instance& compiled) {
    const std::scoped_lock lock(mutex);
    const auto [entry, is_new] = entries.try_emplace(key, compiled);
    if (is_new && compiled.source) traces[form].push_back(compiled.source);
    return &entry->second;
  }

  const trace::CompiledTrace* find_trace(const Form& form, const Leaves& arguments) {
    const std::shared_lock lock(mutex);
    for (const auto* known : {&traces, &nested_traces}) {
      const auto found = known->find(form);
      if (found == known->end()) continue;
      if (const auto* first = trace::find_compiled_trace(found->second, arguments)) return first;
    }
    return nullptr;
  }

  ErasedTree call_nested(const Form& form, const Leaves& arguments,
                         FunctionRef<LeafCounts()> counts, ErasedFunction function) {
    const auto slots = [&] {
      if (options.dynamic_axes.empty()) return trace::SizeSlots();
      return trace::find_size_slots(options.dynamic_axes, counts(), trace::types_of(arguments));
    };
    const auto keep = [&](trace::CompiledTrace first) {
      const std::scoped_lock lock(mutex);
      nested_traces[form].push_back(std::make_shared<trace::CompiledTrace>(std::move(first)));
    };
    return trace::call_nested(function, arguments, find_trace(form, arguments), {slots, keep});
  }
};

JitCache::JitCache(JitOptions options, Location where) : state_(std::make_shared<State>()) {
  note(where);
  if (options.threads < 0) {
    trace::reject(ErrorKind::value,
                  "jit cannot use {} threads; give a positive number, or 0 for all",
                  options.threads);
  }
  if (!options.device.empty()) state_->device = trace::device_named(options.device);
  state_->options = std::move(options);
  state_->where = where;
}

const JitOptions& JitCache::options() const {
  note(state_->where);
  return state_->options;
}

ErasedTree JitCache::trace_as_compiled(const void* signature, const FlatTree& parameters,
                                       ErasedFunction function) const {
  const State::Form form{signature, parameters.structure};
  return state_->find_trace(form, parameters.leaves)
             ? state_->call_nested(
                   form, parameters.leaves, [] { return LeafCounts(); }, function)
             : function(parameters.leaves);
}

ErasedTree JitCache::call(const void* signature, FlatTree arguments,
                          FunctionRef<LeafCounts()> counts, DescribeArguments notes,
                          ErasedFunction function) const {
  note(state_->where);
  if (state_->device && Trace::current())
    Trace::current()->device_choice().request(*state_->device);
  if (trace::is_jit_disabled()) {
    for (Array& leaf : arguments.leaves) {
      if (state_->device) leaf = leaf.to_device(state_->options.device, {});
    }
    return run_eagerly(function, arguments.leaves);
  }
  if (Trace::current())
    return state_->call_nested({signature, arguments.structure}, arguments.leaves, counts,
                               function);

  const driver::Donated donated = donated_leaves(state_->options.donate_argnums, counts);
  const Donation donation(arguments.leaves, donated);
  const std::size_t structure_length = arguments.structure.size();
  std::string key = std::move(arguments.structure);
  key.reserve(key.size() + (32 * (arguments.leaves.size() + 1)));
  trace::SizeSlots slots;
  if (const auto& axes = state_->options.dynamic_axes; !axes.empty()) {
    slots = trace::find_size_slots(axes, counts(), trace::types_of(arguments.leaves));
  }
  // The sizes are passed first.
  ir::Tensors tensors(slots.count);
  tensors.reserve(slots.count + arguments.leaves.size());
  for (std::size_t k = 0; k < arguments.leaves.size(); ++k) {
    const Array& leaf = arguments.leaves[k];
    const trace::AxisOrder order = trace::order_in_memory(leaf);
    const ir::Tensor& tensor = tensors.emplace_back(trace::tensor_in_order(leaf, order));
    if (!order.empty() && slots.count > 0)
      slots.of_axis[k] = trace::permuted(slots.of_axis[k], order);
    for (std::size_t axis = 0; axis < tensor.rank(); ++axis) {
      const auto slot = slots.count > 0 ? slots.of_axis[k][axis] : std::nullopt;
      if (slot) set_size(tensors[*slot], tensor.shape()[axis]);
      append_bytes(key, slot ? -1 : tensor.shape()[axis]);
    }
    for (const std::size_t axis : order) append_bytes(key, axis);
    append_bytes(key, order.empty());
    append_bytes(key, tensor.rank());
    append_bytes(key, tensor.dtype());
    append_bytes(key, trace::Form{trace::is_weak(leaf), trace::is_complex(leaf)});
    append_bytes(key, trace::on_gpu(leaf) != nullptr);
  }
  // Each count is appended after what it counts, so that different calls cannot give the same key.
  append_bytes(key, tensors.size());
  append_bytes(key, signature);
  append_bytes(key, trace::is_checking_nans());

  const int threads = state_->options.threads;
  const Instance* compiled = state_->find(key);
  if (!compiled) {
    const auto& axes = state_->options.dynamic_axes;
    state_->log.add(
        trace::here(), notes(), arguments.leaves,
        axes.empty() ? slots
                     : trace::find_size_slots(axes, counts(), trace::types_of(arguments.leaves)));
    const std::string structure = key.substr(0, structure_length);
    const auto as_first_traced = [&](const Leaves& parameters) {
      return trace_as_compiled(signature, {parameters, structure}, function);
    };
    compiled = state_->insert(
        key, {signature, structure},
        compile({as_first_traced, arguments.leaves, tensors, slots, state_->device, threads},
                donated));
  }
  if (compiled->paths)
    return call_branching(runtime::is_profiling() ? *compiled->profiled_paths : *compiled->paths,
                          {function, arguments.leaves, tensors, slots, state_->device, threads});
  if (compiled->on_gpu)
    return call_on_gpu(*compiled, std::move(tensors), arguments.leaves, donation);
  // From here on, `tensors` may hold the only reference to the donated elements.
  donation.carry_out();

  ir::Tensors outputs = compiled->checks_nans
                            ? trace::run_without_nans(compiled->source->traced.function,
                                                      compiled->executable.get(), tensors, threads)
                            : (*compiled->executable)(tensors, threads);
  return {trace::result_leaves(std::move(outputs), compiled->source->traced.result_forms),
          compiled->source->result_pattern};
}

std::string JitCache::ir(const Leaves& arguments, const LeafCounts& counts, ErasedFunction function,
                         bool optimised, bool has_lines) const {
  const trace::SizeSlots slots =
      trace::find_size_slots(state_->options.dynamic_axes, counts, trace::types_of(arguments));
  trace::Device device{};
  const auto flat = [&](const Leaves& parameters) {
    return trace_call(function, parameters, arguments, state_->device, device).leaves;
  };
  const trace::Traced traced = trace::trace_function(flat, arguments, slots);
  const ir::PrintOptions options{.locations = has_lines, .elide_large_constants = true};
  if (!optimised) return ir::print(traced.function, options);
  const driver::Donated donated =
      donated_leaves(state_->options.donate_argnums, [&] { return counts; });
  if (device == trace::Device::cuda)
    return ir::print(driver::plan_for_gpu(traced.function, gpu_options(arguments, slots, donated)),
                     options);
  return ir::print(driver::plan_for_cpu(traced.function, as_parameters(donated, slots)), options);
}

}  // namespace adjoin::detail
