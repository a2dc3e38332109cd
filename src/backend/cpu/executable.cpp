#include "backend/cpu/executable.h"

#include <exception>

#include "backend/cpu/host_context.h"
#include "ir/ops/callback.h"
#include "ir/ops/collective.h"
#include "kernels/routines.h"
#include "support/perf.h"

namespace adjoin::cpu {
namespace {

using ir::OpCode;
using runtime::Tensor;
using runtime::Tensors;

/// Empty for a result that the code allocates once it knows the sizes.
Tensor memory_for(const ResultType& type, const Tensors& arguments) {
  if (type.parameter < 0)
    return type.is_constant ? Tensor(type.dtype, type.shape, type.where) : Tensor();
  const Tensor& donated = arguments[type.parameter];
  return donated.is_unique() ? donated : donated.copy();
}

/// One call in progress.
class Call : public HostContext {
 public:
  Call(const Program& program, int threads, kernels::PackedWeights& packed)
      : HostContext(threads, &packed), program_(program), types_(program.results) {
    allocate_result = make_result;
    callback = call_host;
  }

  Tensors run(runtime::Entry entry, const Tensors& arguments) {
    if (const runtime::Status status = start(entry, arguments))
      raise_failure(program_.sites.at(status - 1));
    return std::move(results_);
  }

  std::optional<Tensors> attempt(runtime::Entry entry, const Tensors& arguments,
                                 std::uint64_t& failure) {
    const runtime::Status status = start(entry, arguments);
    if (status == 0) return std::move(results_);
    if (thrown) std::rethrow_exception(thrown);
    failure = status + std::hash<std::string_view>()(
                           {reinterpret_cast<const char*>(details.data()), sizeof details});
    return std::nullopt;
  }

  void run_in(runtime::Entry entry, std::vector<const void*> arguments,
              std::span<void* const> results) {
    for (const Tensor& argument : program_.hidden_arguments) arguments.push_back(argument.data());
    const runtime::Status status = entry(this, arguments.data(), results.data());
    if (status != 0) raise_failure(program_.sites.at(status - 1));
  }

  Tensors run_on(runtime::Entry entry, std::vector<const void*> pointers) {
    for (const Tensor& argument : program_.hidden_arguments) pointers.push_back(argument.data());
    const std::size_t count = pointers.size();
    results_.reserve(types_.size());
    for (const ResultType& type : types_)
      pointers.push_back(results_.emplace_back(memory_for(type, {})).data());
    const runtime::Status status =
        entry(this, pointers.data(), const_cast<void* const*>(pointers.data() + count));
    if (status != 0) raise_failure(program_.sites.at(status - 1));
    return std::move(results_);
  }

 private:
  runtime::Status start(runtime::Entry entry, const Tensors& arguments) {
    std::vector<void*> pointers;
    pointers.reserve(types_.size() + arguments.size() + program_.hidden_arguments.size());
    results_.reserve(types_.size());
    for (const ResultType& type : types_) {
      results_.push_back(memory_for(type, arguments));
      pointers.push_back(results_.back().data());
    }
    for (const Tensor& argument : arguments) pointers.push_back(argument.data());
    for (const Tensor& argument : program_.hidden_arguments) pointers.push_back(argument.data());
    for (std::size_t k = 0; k < types_.size(); ++k) {
      if (types_[k].parameter >= 0) pointers[types_.size() + types_[k].parameter] = pointers[k];
    }
    details = {};
    return entry(this, pointers.data() + types_.size(), pointers.data());
  }

  [[noreturn]] void raise_failure(const Site& site) const {
    if (thrown) std::rethrow_exception(thrown);
    switch (site.code) {
      case OpCode::check_index: runtime::raise_bad_index(site.where, details[0], details[1]);
      case OpCode::div:
      case OpCode::rem: runtime::raise_division_by_zero(site.where);
      case OpCode::require: {
        const auto& requirement = std::get<ir::RequireAttributes>(site.attributes);
        runtime::raise_requirement(requirement.error, site.where, requirement.message,
                                   std::span(details).first(site.buffers.size() - 2));
      }
      case OpCode::call_into: runtime::raise_stack_exhausted(site.where);
      case OpCode::dot_into: kernels::raise_routine_failure(site.where, "matmul", details[0]);
      case OpCode::convolve_into: kernels::raise_routine_failure(site.where, "conv", details[0]);
      case OpCode::routine_into:
        kernels::raise_routine_failure(
            site.where, std::get<ir::RoutineAttributes>(site.attributes).name, details[0]);
      case OpCode::tape_reserve:
        fail(ErrorKind::memory, site.where,
             "out of memory for the {} bytes that reverse mode saves of this loop; check that it "
             "ends",
             details[0]);
      default:
        fail(ErrorKind::memory, site.where, "out of memory for an array of {} bytes or more",
             details[0]);
    }
  }

  static void* make_result(Context* context, std::int64_t number,
                           const std::int64_t* shape) noexcept {
    Call& self = *static_cast<Call*>(context);
    try {
      const ResultType& type = self.types_[number];
      self.results_[number] = Tensor(type.dtype, {shape, shape + type.shape.size()}, type.where);
      return self.results_[number].data();
    } catch (...) {
      self.thrown = std::current_exception();
      return nullptr;
    }
  }

  static runtime::Status call_host(Context* context, std::int64_t place, void* const* buffers,
                                   const std::int64_t* shapes) noexcept {
    const runtime::CalledFrom caller(__builtin_return_address(0));
    Call& self = *static_cast<Call*>(context);
    try {
      const Site& site = self.program_.sites[place - 1];
      Tensors tensors;
      for (const auto& [dtype, rank] : site.buffers) {
        tensors.push_back(Tensor::borrow(dtype, {shapes, shapes + rank}, *buffers++));
        shapes += rank;
      }
      if (site.code == OpCode::collective_into) {
        ops::run_collective(std::get<ir::CollectiveAttributes>(site.attributes), site.where,
                            tensors);
        return 0;
      }
      const auto& callback = std::get<ir::CallbackAttributes>(site.attributes);
      const auto split = tensors.begin() + static_cast<std::ptrdiff_t>(callback.result_count);
      ops::run_callback(callback, site.where, {split, tensors.end()}, {tensors.begin(), split});
      return 0;
    } catch (...) {
      self.thrown = std::current_exception();
      return 1;
    }
  }

  const Program& program_;
  const std::vector<ResultType>& types_;
  Tensors results_;
};

}  // namespace

Executable::Executable(Program program, Compile with_lines)
    : program_(std::move(program)),
      code_(load_objects(std::exchange(program_.objects, {}), {entry_name})),
      compile_with_lines_(std::move(with_lines)) {
  if (is_perf_on()) add_to_perf_map(code_.functions[0], *program_.map);
}

const Executable& Executable::for_this_call() const {
  runtime::stop_if_requested();
  if (!runtime::is_profiling() || !compile_with_lines_) return *this;
  std::unique_lock lock(mutex_);
  if (with_lines_) return *with_lines_;
  lock.unlock();
  const std::shared_ptr<const Executable> compiled = compile_with_lines_();
  lock.lock();
  if (!with_lines_) with_lines_ = compiled;
  return *with_lines_;
}

template <class Run>
auto Executable::call(const Run& run) const {
  const Executable& code = for_this_call();
  const runtime::Sampled sampled(code.program_.map, code.code_.functions[0]);
  return run(code, reinterpret_cast<runtime::Entry>(code.code_.functions[0]));
}

Tensors Executable::operator()(const Tensors& arguments, int threads) const {
  invariant(arguments.size() == program_.parameter_count, "wrong number of arguments");
  return call([&](const Executable& code, runtime::Entry entry) {
    return Call(code.program_, threads, code.packed_).run(entry, arguments);
  });
}

std::optional<Tensors> Executable::attempt(const Tensors& arguments, int threads,
                                           std::uint64_t& failure) const {
  invariant(arguments.size() == program_.parameter_count, "wrong number of arguments");
  return call([&](const Executable& code, runtime::Entry entry) {
    return Call(code.program_, threads, code.packed_).attempt(entry, arguments, failure);
  });
}

void Executable::run_in(std::vector<const void*> arguments, std::span<void* const> results) const {
  invariant(
      arguments.size() == program_.parameter_count && results.size() == program_.results.size(),
      "wrong number of buffers");
  call([&](const Executable& code, runtime::Entry entry) {
    Call(code.program_, 0, code.packed_).run_in(entry, std::move(arguments), results);
  });
}

Tensors Executable::run_on(std::vector<const void*> arguments) const {
  invariant(arguments.size() == program_.parameter_count, "wrong number of arguments");
  return call([&](const Executable& code, runtime::Entry entry) {
    return Call(code.program_, 0, code.packed_).run_on(entry, std::move(arguments));
  });
}

}  // namespace adjoin::cpu
