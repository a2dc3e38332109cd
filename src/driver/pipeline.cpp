#include "driver/pipeline.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "autodiff/forward.h"
#include "autodiff/masks.h"
#include "autodiff/reverse/decisions.h"
#include "backend/cpu/code_cache.h"
#include "backend/cuda/executable.h"
#include "driver/pass_runner.h"
#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/derivations.h"
#include "loops/buffers/assign_buffers.h"
#include "loops/buffers/buffer_sharing.h"
#include "loops/gpu/prepare.h"
#include "loops/schedule/collapse.h"
#include "loops/schedule/generate_dots.h"
#include "loops/schedule/parallelise.h"
#include "loops/schedule/speculate_guards.h"
#include "loops/schedule/split_ranges.h"
#include "loops/schedule/usual_paths.h"
#include "loops/schedule/vectorise.h"
#include "loops/sums/block_sums.h"
#include "loops/sums/widen_sums.h"
#include "passes/calls/call_graph.h"
#include "passes/calls/resolve_closures.h"
#include "passes/lower/carry_layouts.h"
#include "passes/lower/convolutions_as_dots.h"
#include "passes/lower/decompose.h"
#include "passes/lower/lower_arrays.h"
#include "passes/lower/lower_hints.h"
#include "passes/math/expand_math.h"
#include "passes/math/split_fma.h"
#include "passes/optimise/dead_code.h"
#include "passes/optimise/dissolve_accumulators.h"
#include "passes/optimise/fuse.h"
#include "passes/optimise/order_updates.h"
#include "passes/optimise/separate_shifted_adds.h"
#include "passes/optimise/simplify.h"
#include "passes/optimise/split_invariants.h"
#include "support/fork_gate.h"

namespace adjoin::driver {
namespace {

using ir::Function;
using Step = std::function<Function(const Function&)>;

/// Each round fuses one level deeper at the least.
constexpr int max_rounds = 6;

template <auto change>
Function on_a_copy(const Function& function) {
  Function copy = ir::rewrite_with<ir::Cloner>(function);
  change(copy);
  return copy;
}

constexpr Pass resolve_closures{"resolve-closures", "turn closures into plain calls", Stage::values,
                                passes::resolve_closures};
constexpr Pass decompose{"decompose", "turn norms into plain ops", Stage::values,
                         passes::decompose};
constexpr Pass lower_hints{"lower-hints", "drop what only says how to differentiate", Stage::values,
                           passes::lower_hints};
constexpr Pass carry_layouts{"carry-layouts", "keep images channels-last between convolutions",
                             Stage::values, passes::carry_layouts};
constexpr Pass convolutions_as_dots{"convolutions-as-dots",
                                    "turn convolutions into dots, for a GPU", Stage::values,
                                    passes::convolutions_as_dots};
constexpr Pass lower_arrays{
    "lower-arrays", "turn whole-array ops into loops", Stage::values,
    [](const Function& f) { return passes::lower_arrays(f, passes::Goal::differentiation); }};
constexpr Pass simplify{"simplify", "fold, share, hoist, prove checks, unroll, remove dead code",
                        Stage::values, passes::simplify};
constexpr Pass dead_code{"dead-code", "remove dead code alone", Stage::values,
                         on_a_copy<passes::remove_dead_code>};
constexpr Pass fuse{"fuse", "merge loops of the same length", Stage::values,
                    on_a_copy<passes::fuse_loops>};
constexpr Pass order_updates{"order-updates", "move reads ahead of updates", Stage::values,
                             on_a_copy<passes::order_updates>};
constexpr Pass dissolve{"dissolve-accumulators", "turn scatters at known places into reads",
                        Stage::values, on_a_copy<passes::dissolve_accumulators>};
constexpr Pass split_invariants{"split-invariants",
                                "separate the results of a loop that can be hoisted", Stage::values,
                                on_a_copy<passes::split_invariants>};
constexpr Pass whole_optimiser{"optimise", "all of the above until nothing changes, and inlining",
                               Stage::values, optimise};
constexpr Pass separate_adds{"separate-shifted-adds",
                             "give each offset of a repeated add its own sums", Stage::values,
                             on_a_copy<passes::separate_shifted_adds>};
constexpr Pass assign_buffers{"assign-buffers", "give arrays memory, in place where possible",
                              Stage::values, loops::assign_buffers};
constexpr Pass split_ranges{"split-ranges",
                            "split loops where branches on their index change sides",
                            Stage::buffers, loops::split_ranges};
constexpr Pass collapse{"collapse", "merge short loops that walk along memory with the outer one",
                        Stage::buffers, loops::collapse_loops};
constexpr Pass vectorise{
    "vectorise", "choose the loops that run in SIMD lanes", Stage::buffers,
    [](const Function& f) { return loops::vectorise(f, cpu::vector_bytes()); }};
constexpr Pass parallelise{
    "parallelise", "split loops among threads", Stage::buffers,
    [](const Function& f) { return loops::parallelise(f, cpu::vector_bytes()); }};
constexpr Pass block_sums{
    "block-sums", "add up long f32 sums in blocks", Stage::buffers,
    [](const Function& f) { return loops::block_sums(f, cpu::vector_bytes()); }};
constexpr Pass widen_sums{
    "widen-sums", "add to f64 copies of f32 accumulators that take too many terms", Stage::buffers,
    [](const Function& f) { return loops::widen_sums(f, cpu::vector_bytes()); }};
constexpr Pass speculate{
    "speculate-guards", "try guarded products without their guards first", Stage::buffers,
    on_a_copy<[](Function& f) { loops::speculate_guards(f, cpu::vector_bytes()); }>};
constexpr Pass usual_paths{"usual-paths",
                           "copy the rest of a loop's body into a branch's usual side",
                           Stage::buffers, loops::copy_usual_paths};
constexpr Pass expand_math{"expand-math", "replace exp, log and others with polynomials",
                           Stage::either, passes::expand_math};

constexpr std::array all_passes = {resolve_closures,
                                   decompose,
                                   carry_layouts,
                                   lower_arrays,
                                   simplify,
                                   dead_code,
                                   fuse,
                                   order_updates,
                                   dissolve,
                                   split_invariants,
                                   whole_optimiser,
                                   separate_adds,
                                   assign_buffers,
                                   split_ranges,
                                   collapse,
                                   vectorise,
                                   parallelise,
                                   block_sums,
                                   speculate,
                                   expand_math,
                                   convolutions_as_dots,
                                   lower_hints,
                                   widen_sums,
                                   usual_paths};

/// For a pass that needs more than the function.
Function run_with(std::string_view name, const std::function<Function()>& pass) {
  Function result;
  run_step(name, result, [&] { result = pass(); });
  return result;
}

Function lower_plain_ops(passes::Goal goal, const Function& function) {
  if (!passes::has_array_ops(function)) return run_pass(simplify, function);
  return run_pass(
      simplify, run_with(lower_arrays.name, [&] { return passes::lower_arrays(function, goal); }));
}

Function lower(passes::Goal goal, const Function& function) {
  if (passes::uses_closures(function)) return lower(goal, run_pass(resolve_closures, function));
  const auto has = [&](ir::OpCode code) { return ir::contains(*function.body(), code); };
  if (has(ir::OpCode::normalise)) return lower(goal, run_pass(decompose, function));
  if (goal != passes::Goal::differentiation && passes::has_hints(function))
    return lower(goal, run_pass(lower_hints, function));
  if (!has(ir::OpCode::convolve)) return lower_plain_ops(goal, function);
  const Function carried = run_pass(carry_layouts, function);
  return goal == passes::Goal::gpu ? lower_plain_ops(goal, run_pass(convolutions_as_dots, carried))
                                   : lower_plain_ops(goal, carried);
}

Function lower_routines_too(passes::Goal goal, Function (*expand)(const Function&),
                            const Function& function) {
  Function lowered = lower(goal, function);
  if (!ir::contains(*lowered.body(), ir::OpCode::routine)) return lowered;
  return lower(goal, run_with("expand-routines", [&] { return expand(lowered); }));
}

Function simplify_and_fuse(Function current) {
  for (int round = 0; round < max_rounds; ++round) {
    const std::size_t before = ir::count_ops(*current.body());
    current = run_pass(simplify, current);
    const auto apply = [&](const Pass& pass, bool (*change)(Function&)) {
      bool changed = false;
      run_step(pass.name, current, [&] { changed = change(current); });
      if (changed) current = run_pass(simplify, current);
      return changed;
    };
    // Splitting comes before fusing, which would only join the same parts.
    bool changed = apply(split_invariants, passes::split_invariants);
    changed |= apply(dissolve, passes::dissolve_accumulators);
    run_step(order_updates.name, current, [&] { passes::order_updates(current); });
    changed |= apply(fuse, passes::fuse_loops);
    if (!changed && ir::count_ops(*current.body()) == before) break;
  }
  return current;
}

/// Held while functions are added to modules, which a pullback shares among threads.
auto lock_modules(const Function& function) {
  static ForkSafe<std::recursive_mutex, Work::lengthy> mutex;
  return ir::callees(function).empty() ? std::unique_lock(mutex, std::defer_lock)
                                       : std::unique_lock(mutex);
}

Function optimise_for(passes::Goal goal, const Function& function) {
  const auto lock = lock_modules(function);
  return passes::optimise_call_graph(
      function, goal, {.before = std::bind_front(lower, goal), .after = simplify_and_fuse});
}

/// A copy for callers that still need these arguments afterwards.
Function leaving_intact(const Function& function, const std::vector<std::int64_t>& parameters) {
  Function copy = ir::rewrite_with<ir::Cloner>(function);
  std::erase_if(copy.properties().overwrites, [&](const ir::Overwrite& overwrite) {
    return std::ranges::count(parameters, static_cast<std::int64_t>(overwrite.parameter)) > 0;
  });
  return copy;
}

/// Runs `step` on a function, and once on each that it leads to.
Function with_callees(const Function& function, const std::string& key, const Step& step,
                      ir::Derivations& derivations) {
  Function result = step(function);
  ir::walk(*result.body(), [&](ir::Op& op) {
    const Function* callee = op.attributes.callee;
    if (!callee) return;
    const std::vector<std::int64_t> kept = std::exchange(op.attributes.ints, {});
    const auto make = [=, &derivations] {
      if (kept.empty()) return with_callees(*callee, key, step, derivations);
      return with_callees(leaving_intact(*callee, kept), key, step, derivations);
    };
    op.attributes.callee = &derivations.request(
        *callee, fmt::format("{}{}", key, fmt::join(kept, "_")), callee->properties(), make);
  });
  return result;
}

Function with_callees(const Function& function, const std::string& key, const Step& step) {
  const auto lock = lock_modules(function);
  ir::Derivations derivations;
  Function result = with_callees(function, key, step, derivations);
  derivations.finish();
  return result;
}

Function plan_body(int vector_bytes, bool generates_dots, const Function& function) {
  Function planned = ir::contains(*function.body(), ir::OpCode::acc_open)
                         ? run_pass(assign_buffers, run_pass(separate_adds, function))
                         : run_pass(assign_buffers, function);
  const auto has = [&](ir::OpCode code) { return ir::contains(*planned.body(), code); };
  const auto apply = [&](std::string_view name, Function (*pass)(const Function&, int)) {
    planned = run_with(name, [&] { return pass(planned, vector_bytes); });
  };
  if (has(ir::OpCode::for_loop)) {
    planned = run_pass(collapse, run_pass(split_ranges, planned));
    apply(vectorise.name, loops::vectorise);
  }
  if (generates_dots && has(ir::OpCode::dot_into)) apply("generate-dots", loops::generate_dots);
  if (has(ir::OpCode::for_loop)) apply(parallelise.name, loops::parallelise);
  if (loops::has_long_sums(planned)) apply(block_sums.name, loops::block_sums);
  if (loops::has_f32_accumulators(planned)) apply(widen_sums.name, loops::widen_sums);
  if (has(ir::OpCode::guarded_mul))
    run_step(speculate.name, planned, [&] { loops::speculate_guards(planned, vector_bytes); });
  if (loops::has_usual_paths(planned)) planned = run_pass(usual_paths, planned);
  return planned;
}

/// The last `seeds` parameters are tangents or cotangents.
Function with_masks(const Function& function, std::size_t seeds) {
  autodiff::Positions positions(seeds);
  std::iota(positions.begin(), positions.end(), function.parameters().size() - seeds);
  const Function optimised = optimise(function);
  return optimise(
      run_with("resolve-masks", [&] { return autodiff::resolve_masks(optimised, positions); }));
}

/// Drops the residuals that turned out not to be needed, from both halves.
void drop_unused_residuals(autodiff::ReverseDerivative& derivative, std::size_t residual_count) {
  ir::Values& parameters = derivative.backward.body()->arguments;
  ir::Values& results = derivative.forward.body()->yields;
  const ir::Values all_parameters = std::exchange(parameters, {});
  const ir::Values used_in_body = ir::free_values(*derivative.backward.body());
  ir::ValueSet used(used_in_body.begin(), used_in_body.end());
  const std::size_t first_residual = results.size() - residual_count;
  parameters = all_parameters;
  for (std::size_t k = parameters.size(); k-- > 0;) {
    if (k >= residual_count || used.contains(parameters[k])) {
      ir::for_each_size(parameters[k]->type, [&](const ir::Value* size) { used.insert(size); });
      continue;
    }
    parameters.erase(parameters.begin() + static_cast<std::ptrdiff_t>(k));
    results.erase(results.begin() + static_cast<std::ptrdiff_t>(first_residual + k));
  }
}

}  // namespace

std::span<const Pass> named_passes() { return all_passes; }

Function optimise(const Function& function) {
  return optimise_for(passes::Goal::differentiation, function);
}

Function prepare_for_derivative(const Function& function) {
  const auto lock = lock_modules(function);
  Function optimised = optimise(function);
  return autodiff::asks_for_masks(optimised) ? with_masks(optimised, 0) : std::move(optimised);
}

Function differentiate_forward(const Function& function,
                               const autodiff::DerivativeRequest& request) {
  const auto lock = lock_modules(function);
  Function current = prepare_for_derivative(function);
  run_step("forward", current, [&] { current = autodiff::forward_derivative(current, request); });
  current = run_pass(simplify, current);
  return autodiff::needs_masks_now(current) ? with_masks(current, request.parameters.size())
                                            : std::move(current);
}

autodiff::ReverseDerivative differentiate_reverse(const Function& function,
                                                  const autodiff::DerivativeRequest& request) {
  const auto lock = lock_modules(function);
  Function primal = prepare_for_derivative(function);
  if (const auto ordered = autodiff::fix_order_of_sums(primal)) primal = optimise(*ordered);
  autodiff::ReverseDerivative derivative;
  run_step("reverse", derivative.backward,
           [&] { derivative = autodiff::reverse_derivative(primal, request); });
  // The callees' reverses, too, hold dead code that cannot run.
  derivative.backward = ir::callees(derivative.backward).empty()
                            ? run_pass(simplify, derivative.backward)
                            : optimise(derivative.backward);
  if (autodiff::needs_masks_now(derivative.backward))
    derivative.backward = with_masks(derivative.backward, request.results.size());
  drop_unused_residuals(derivative, derivative.forward.results().size() - primal.results().size());
  derivative.forward = run_pass(simplify, derivative.forward);
  return derivative;
}

Function plan_for_cpu(const Function& function, const Donated& donated) {
  Function optimised = optimise_for(passes::Goal::execution, function);
  if (!donated.empty())
    optimised.properties().overwrites = loops::overwrites_of_donated(optimised, donated);
  return with_callees(optimised, "plan", std::bind_front(plan_body, cpu::vector_bytes(), false));
}

Function plan_standalone(const Function& function, const cpu::Target& target, bool uses_blas,
                         Function (*expand_routines)(const Function&)) {
  constexpr passes::Goal goal = passes::Goal::standalone;
  const auto plan = [&](const Function& body) {
    const Function planned = plan_body(target.vector_bytes, !uses_blas, body);
    // The polynomials need exact multiply-adds, so without those libm is quicker.
    return target.has_fma ? run_pass(expand_math, planned)
                          : run_with("split-fma", [&] { return passes::split_fma(planned); });
  };
  const auto lock = lock_modules(function);
  const Function optimised = passes::optimise_call_graph(
      function, goal,
      {.before = std::bind_front(lower_routines_too, goal, expand_routines),
       .after = simplify_and_fuse});
  return with_callees(optimised,
                      fmt::format("for_{}_{}_{}_", target.vector_bytes, target.has_fma, uses_blas),
                      plan);
}

std::shared_ptr<const cpu::Executable> compile(const Function& function, const Donated& donated) {
  const Permit permit(Work::lengthy);
  std::optional<cpu::CacheEntry> entry;
  if (const auto cache = FileCache::from_environment(); cache && !are_passes_watched())
    entry.emplace(*cache, function, donated);
  std::optional<cpu::Program> program = entry ? entry->load() : std::nullopt;
  if (!program) {
    const auto expand = [](const Function& planned) { return run_pass(expand_math, planned); };
    program = cpu::generate_program(with_callees(plan_for_cpu(function, donated), "code", expand),
                                    text_dumper());
    if (entry) entry->store(*program);
  }
  return std::make_shared<const cpu::Executable>(std::move(*program));
}

Function plan_for_gpu(const Function& function, const GpuOptions& options) {
  constexpr passes::Goal goal = passes::Goal::gpu;
  const auto lock = lock_modules(function);
  Function optimised = passes::optimise_call_graph(
      function, goal,
      {.before = std::bind_front(lower_routines_too, goal, standalone::expand_routines),
       .after = simplify_and_fuse});
  if (!options.donated.empty())
    optimised.properties().overwrites = loops::overwrites_of_donated(optimised, options.donated);
  const Function with_buffers =
      with_callees(optimised, "buffers", std::bind_front(run_pass, assign_buffers));
  const gpu::Tuning& tuning = options.tuning;
  const auto offload = [&](const Function& body) {
    const Function prepared =
        run_with("prepare-for-kernels", [&] { return gpu::prepare_for_kernels(body); });
    return run_with("offload", [&] {
      return &body == &with_buffers ? gpu::offload_entry(prepared, options.resident, tuning)
                                    : gpu::offload_callee(prepared, tuning);
    });
  };
  return with_callees(with_buffers,
                      fmt::format("kernels_{}_{}_{}_{}_", tuning.launch_cost, tuning.team,
                                  tuning.most_threads, tuning.prefers_atomics),
                      offload);
}

Function expand_for_gpu(const Function& plan) {
  return with_callees(plan, "code", std::bind_front(run_pass, expand_math));
}

std::shared_ptr<const cuda::Executable> compile_for_gpu(const Function& function,
                                                        const GpuOptions& options, Location where) {
  const cuda::Session session(where);
  const Permit permit(Work::lengthy);
  return std::make_shared<const cuda::Executable>(
      session, cuda::generate_program(expand_for_gpu(plan_for_gpu(function, options)),
                                      session.gpu().capability, "kernel", text_dumper()));
}

}  // namespace adjoin::driver
