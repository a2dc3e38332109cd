#include "backend/cpu/executable.h"

#include <exception>

#include "backend/cpu/host_context.h"
#include "ir/ops/callback.h"
#include "ir/ops/collective.h"
#include "kernels/routines.h"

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

Executable::Executable(Program program)
    : program_(std::move(program)),
      code_(load_objects(std::exchange(program_.objects, {}), {entry_name})) {
  if (is_perf_on()) add_to_perf_map(code_.functions[0], std::exchange(program_.ranges, {}));
}

Tensors Executable::operator()(const Tensors& arguments, int threads) const {
  runtime::stop_if_requested();
  invariant(arguments.size() == program_.parameter_count, "wrong number of arguments");
  return Call(program_, threads, packed_)
      .run(reinterpret_cast<runtime::Entry>(code_.functions[0]), arguments);
}

std::optional<Tensors> Executable::attempt(const Tensors& arguments, int threads,
                                           std::uint64_t& failure) const {
  runtime::stop_if_requested();
  invariant(arguments.size() == program_.parameter_count, "wrong number of arguments");
  return Call(program_, threads, packed_)
      .attempt(reinterpret_cast<runtime::Entry>(code_.functions[0]), arguments, failure);
}

void Executable::run_in(std::vector<const void*> arguments, std::span<void* const> results) const {
  runtime::stop_if_requested();
  invariant(
      arguments.size() == program_.parameter_count && results.size() == program_.results.size(),
      "wrong number of buffers");
  Call(program_, 0, packed_)
      .run_in(reinterpret_cast<runtime::Entry>(code_.functions[0]), std::move(arguments), results);
}

}  // namespace adjoin::cpu
