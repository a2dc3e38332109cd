#include "trace/eager/program.h"

#include <fmt/ranges.h>
#include <algorithm>

#include "array/location.h"
#include "driver/compile.h"
#include "interpreter/interpreter.h"
#include "ir/analysis/queries.h"
#include "ir/op_info.h"
#include "runtime/sampling.h"
#include "trace/debugging.h"
#include "trace/eager/recent_programs.h"

namespace adjoin::trace {
namespace {

using Tier = EagerProgram::Tier;

/// Small work is compiled once it has been interpreted for about a tenth of the time that
/// compiling takes, since what has recurred so often usually goes on. That time is estimated and
/// not measured, so a program compiles the same things however busy the machine is.
constexpr std::int64_t interpreted_nanoseconds_for_each_op = 10'000;
constexpr std::int64_t least_interpreted_nanoseconds = 20'000;
constexpr int fewest_interpreted_runs = 3;

/// Rows this short are unrolled, and the lanes go across them.
constexpr std::int64_t largest_kept_size_with_lanes = 4;
/// The last axis of a complex array has this size.
constexpr std::int64_t largest_kept_size = 2;
/// A longer trace has too many numbers to pass, and most of them never change.
constexpr std::size_t most_ops_with_lifted_scalars = 256;

Lifting lifting_for(const Survey& survey, bool is_small, bool is_differentiated) {
  Lifting lifting{.lifts_from_scalar_ops = survey.ops <= most_ops_with_lifted_scalars,
                  .is_differentiated = is_differentiated};
  // A small derivative is much quicker with its sizes, and a new size costs it no compilation.
  if (survey.suits_any_size() && !(is_small && is_differentiated))
    lifting.largest_kept_size = is_small ? largest_kept_size : largest_kept_size_with_lanes;
  return lifting;
}

/// Its first few ops on arrays.
std::string summary_of(const ir::Function& function) {
  constexpr std::size_t most_names = 4;
  std::vector<std::string_view> names;
  for (const ir::Op* op : function.body()->ops) {
    if (names.size() == most_names) break;
    const auto is_array = [](const ir::Value* x) { return x->type.is_array(); };
    if (std::ranges::any_of(op->results, is_array) || std::ranges::any_of(op->operands, is_array))
      names.push_back(ir::info(*op).name);
  }
  return names.empty() ? "on scalars" : fmt::format("{}", fmt::join(names, ", "));
}

std::int64_t nanoseconds_to_interpret(std::int64_t ops, double work) {
  return 1'000 + (250 * ops) + static_cast<std::int64_t>(40 * work);
}

Tier tier_for(const ir::Function& function, bool is_small) {
  if (!is_small) return Tier::optimised;
  const Survey survey(function);
  return survey.has_calls || survey.has_convolutions ? Tier::interpreted : Tier::literal_once_hot;
}

}  // namespace

EagerProgram::EagerProgram(ir::Function function, Modules modules, Tier tier, bool has_lines)
    : function_(std::move(function)),
      modules_(std::move(modules)),
      tier_(tier),
      has_lines_(has_lines),
      ops_(static_cast<std::int64_t>(ir::count_ops(*function_->body()))),
      nanoseconds_until_hot_(least_interpreted_nanoseconds +
                             (interpreted_nanoseconds_for_each_op * ops_)) {
  if (tier == Tier::literal_once_hot) driver::prepare_for_literal_plan(*function_);
  if (tier != Tier::interpreted && (tier == Tier::optimised || has_lines)) compile();
  if (tier != Tier::interpreted) modules_.clear();
  if (code()) function_.reset();
}

void EagerProgram::compile() const {
  log_compilation(here(),
                  fmt::format("compiling an operation outside jit: {}", summary_of(*function_)));
  code_ = driver::compile_with(
      *function_, {.has_lines = has_lines_, .is_literal = tier_ != Tier::optimised}, {});
  ready_.store(code_.get(), std::memory_order_release);
}

ir::Tensors EagerProgram::run(const ir::Tensors& arguments, double work) const {
  const bool is_hot = tier_ == Tier::literal_once_hot && nanoseconds_until_hot_ <= 0 &&
                      runs_ >= fewest_interpreted_runs;
  if (is_hot && !code() && !is_being_compiled_.exchange(true)) compile();
  const runtime::Sampled sampled(here());
  if (const cpu::Executable* compiled = code()) return (*compiled)(arguments);
  if (tier_ == Tier::literal_once_hot) {
    nanoseconds_until_hot_ -= nanoseconds_to_interpret(ops_, work);
    ++runs_;
  }
  return interpreter::interpret(*function_, arguments);
}

ir::Tensors BoundProgram::run(const ir::Tensors& arguments) const {
  return program->run(arguments_between(sizes, arguments, data), work);
}

BoundProgram program_for(const ir::Function& function, const Survey& survey, const Modules& modules,
                         const Derivation* derivation) {
  const bool is_small = survey.is_small(derivation != nullptr);
  const bool has_lines = runtime::is_profiling() && (derivation || survey.has_several_lines);
  Lifted lifted = lift(function, survey, lifting_for(survey, is_small, derivation != nullptr));
  std::string key = key_of(lifted.function, has_lines);
  key += static_cast<char>((is_small ? 1 : 0) + (has_lines ? 2 : 0));
  if (derivation) key += fmt::format("{} {}", lifted.sizes.size(), derivation->key);
  auto& recent = RecentPrograms<std::shared_ptr<const EagerProgram>>::all();
  BoundProgram bound{recent.find(key), std::move(lifted.sizes), std::move(lifted.data),
                     survey.work};
  if (bound.program) return bound;
  if (derivation) lifted.function = derivation->derive(lifted.function, bound.sizes.size());
  const Tier tier = tier_for(lifted.function, is_small);
  bound.program =
      std::make_shared<const EagerProgram>(std::move(lifted.function), modules, tier, has_lines);
  bound.is_new = true;
  recent.add(std::move(key), bound.program);
  return bound;
}

}  // namespace adjoin::trace
