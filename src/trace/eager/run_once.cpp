#include "trace/eager/run_once.h"

#include <algorithm>

#include "array/location.h"
#include "backend/cuda/executable.h"
#include "driver/compile.h"
#include "interpreter/interpreter.h"
#include "ir/analysis/queries.h"
#include "runtime/sampling.h"
#include "trace/debugging.h"
#include "trace/eager/program.h"
#include "trace/eager/recent_programs.h"

namespace adjoin::trace {
namespace {

using namespace ir;

/// Forward mode transposes a `backward` rule at a made-up cotangent. Nothing needs that result, so
/// compiled code drops it, but in the interpreter it can fail a check. Then the compiled code
/// decides.
bool may_run_rules_on_fillers(const Function& function) {
  return !has_effects(*function.body()) &&
         std::ranges::any_of(reachable_functions(function), [](const Function* part) {
           return part->properties().rule.backward != nullptr;
         });
}

/// With code that is for this trace alone, so that an error names its lines.
Tensors run_unshared(const Function& function, const Survey& survey, const Tensors& arguments) {
  if (survey.is_short_work() || (is_checking_nans() && has_effects(*function.body()))) {
    const runtime::Sampled sampled(here());
    if (is_checking_nans()) return run_without_nans(function, nullptr, arguments);
    try {
      return interpreter::interpret(function, arguments);
    } catch (const ValueError&) {
      if (!may_run_rules_on_fillers(function)) throw;
    }
  }
  log_compilation(here(), "compiling an operation outside jit, for this call alone");
  const Lifted lifted = lift(function, survey, {});
  const Tensors all = arguments_between({}, arguments, lifted.data);
  const auto code = driver::compile(lifted.function);
  return is_checking_nans() ? run_without_nans(lifted.function, code.get(), all) : (*code)(all);
}

}  // namespace

Tensors run_once(const Function& function, const Tensors& arguments) {
  const Survey survey(function);
  const bool is_only_interpreted =
      survey.is_small() && (survey.has_calls || survey.has_convolutions);
  if (!survey.is_repeatable || is_only_interpreted || is_checking_nans())
    return run_unshared(function, survey, arguments);
  const BoundProgram bound = program_for(function, survey, {});
  try {
    return bound.run(arguments);
  } catch (const Error&) {
    if (bound.is_new && !survey.is_small()) throw;
  }
  return run_unshared(function, survey, arguments);
}

cuda::DeviceTensors run_once_on_gpu(const Function& function,
                                    std::vector<cuda::Argument> arguments) {
  refuse_nan_checks_on_gpu();
  if (function.body()->ops.empty() && function.results().empty()) return {};
  driver::GpuOptions options;
  for (const Value* parameter : function.parameters()) {
    if (parameter->type.is_scalar()) options.resident.push_back(parameter->position());
  }
  const Survey survey(function);
  Lifted lifted = lift(function, survey, {});
  std::ranges::move(lifted.data, std::back_inserter(arguments));
  auto& recent = RecentPrograms<std::shared_ptr<const cuda::Executable>>::all();
  const std::string key =
      key_of(lifted.function, true) + std::to_string(function.parameters().size());
  auto code = survey.is_repeatable ? recent.find(key) : nullptr;
  if (!code) code = driver::compile_for_gpu(lifted.function, options, here());
  if (survey.is_repeatable) recent.add(key, code);
  return (*code)(arguments, here());
}

}  // namespace adjoin::trace
