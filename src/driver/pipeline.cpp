#include "driver/pipeline.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "driver/runner.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/derivations.h"
#include "loops/buffers/buffer_sharing.h"
#include "passes/lower/choose_dots.h"

namespace adjoin::driver {
namespace {

using ir::Function;
using passes::Goal;

/// Sets of goals.
constexpr unsigned only(Goal goal) { return 1U << static_cast<unsigned>(goal); }
constexpr unsigned for_standalone = only(Goal::standalone);
constexpr unsigned for_cpus = only(Goal::execution) | for_standalone;
constexpr unsigned for_gpu = only(Goal::gpu);
constexpr unsigned for_code = for_cpus | for_gpu;
constexpr unsigned for_all = for_code | only(Goal::differentiation);

/// What follows a step that has changed the function.
enum class Then : std::uint8_t { next, simplify, start_over };

struct Step {
  std::string_view pass;
  unsigned goals = for_all;
  Then then = Then::next;
};

// The pipeline. Each list is run on a function and on all that it calls.

/// Before a function's calls are followed.
constexpr std::array lowering = {
    Step{"resolve-closures"},
    Step{"decompose"},
    Step{"lower-hints", for_code},
    Step{"carry-layouts"},
    Step{"convolutions-as-dots", for_gpu},
    Step{"merge-axes"},
    Step{"lower-arrays"},
    Step{"simplify"},
    Step{"expand-routines", for_standalone | for_gpu, Then::start_over},
};

/// After its small callees have been inlined, and repeated until nothing changes.
constexpr std::array optimising = {
    Step{"simplify"},
    // Before fusing, which would only join the same parts again.
    Step{"split-invariants", for_all, Then::simplify},
    Step{"skip-zeros", for_all, Then::simplify},
    Step{"batch", for_all, Then::start_over},
    Step{"dissolve-accumulators", for_all, Then::simplify},
    Step{"split-rows", for_all, Then::simplify},
    Step{"fuse-reshapes", for_code, Then::simplify},
    Step{"localise-updates", for_all, Then::simplify},
    Step{"order-updates"},
    // Before fusing, which would merge a sum with its neighbour and hide the repeat.
    Step{"share-repeats", for_all, Then::simplify},
    Step{"fuse", for_all, Then::simplify},
    Step{"hoist-broadcasts", for_code, Then::simplify},
    // After fusing, which merges a replay that reads saved decisions with the loop that made them.
    Step{"narrow-saved", for_code, Then::simplify},
};

/// Once all batches are known, which takes inlining. If it has any work, `optimising` follows
/// again. Differentiation has no part in this list, nor in those below.
constexpr std::array finishing = {
    Step{"choose-dots"},
    Step{"simplify"},
};

/// A list of its own, since later ones inline callees, which must have buffers by then.
constexpr std::array buffering = {
    Step{"fuse-strips", for_cpus},
    Step{"split-recurrences", for_cpus, Then::simplify},
    Step{"separate-shifted-adds", for_cpus},
    Step{"assign-buffers"},
    Step{"find-independent"},
    Step{"split-ranges", for_cpus},
    Step{"batch-last", for_cpus},
    Step{"pad-scratch", for_cpus},
    Step{"collapse", for_cpus},
    Step{"generate-routines", for_standalone},
};

/// For the entry alone, which can own the functions that this makes.
constexpr std::array sharing = {
    Step{"share-nests", only(Goal::execution)},
};

constexpr std::array scheduling = {
    Step{"open-batches", for_cpus},
    Step{"generate-dots", for_cpus},
    Step{"generate-routines", only(Goal::execution)},
    Step{"wavefronts", for_cpus},
    Step{"vectorise", for_cpus},
    Step{"rotate-buffers", for_cpus},
    Step{"parallelise", for_cpus},
    Step{"block-sums", for_cpus},
    Step{"widen-sums", for_cpus},
    // These two come after the passes that ask which elements an iteration adds to.
    Step{"unroll-and-jam", for_cpus},
    Step{"tile-transposes", for_cpus},
    Step{"speculate-guards", for_cpus},
    Step{"usual-paths", for_cpus},
    Step{"branch-on-guards", for_cpus},
    Step{"rare-branches", for_cpus},
};

constexpr std::array offloading = {
    Step{"inline-for-kernels", for_gpu}, Step{"scatter-in-rounds", for_gpu},
    Step{"distribute-batches", for_gpu}, Step{"prepare-for-kernels", for_gpu},
    Step{"merge-kernels", for_gpu},      Step{"offload", for_gpu},
};

constexpr std::array expanding = {
    Step{"expand-math"},
    Step{"split-fma", for_standalone},
};

// These two take the place of all the above for small work outside `jit`. The interpreter runs what
// the first gives, until the work has recurred often enough for the second.
constexpr std::array levelling = {
    Step{"decompose"},
    Step{"lower-hints"},
    Step{"widen-accumulators"},
};

constexpr std::array matching = {
    Step{"match-interpreter"},
    Step{"lower-arrays"},
    Step{"assign-buffers"},
};

/// Each round of `optimising` fuses at least one level deeper.
constexpr int max_rounds = 6;

bool is_due(const Step& step, const Function& function, const PassOptions& options) {
  if ((step.goals & only(options.goal)) == 0) return false;
  const Pass& pass = pass_named(step.pass);
  return !pass.applies || pass.applies(function, options);
}

/// Says whether a change has called for more work. It starts at the step `first`.
bool run_steps(std::span<const Step> steps, std::size_t first, Function& function,
               const PassOptions& options) {
  bool has_more_work = false;
  for (std::size_t next = first; next < steps.size();) {
    const Step& step = steps[next++];
    if (!is_due(step, function, options) || !run_in_place(pass_named(step.pass), function, options))
      continue;
    if (step.then == Then::simplify) run_in_place(pass_named("simplify"), function, options);
    if (step.then == Then::start_over) next = 0;
    has_more_work |= step.then != Then::next;
  }
  return has_more_work;
}

/// The first step that is due makes the copy.
Function run_list(std::span<const Step> steps, const PassOptions& options,
                  const Function& function) {
  const auto first = std::ranges::find_if(
      steps, [&](const Step& step) { return is_due(step, function, options); });
  if (first == steps.end()) return ir::rewrite_with<ir::Cloner>(function);
  if (first->then != Then::next) {
    Function result = ir::rewrite_with<ir::Cloner>(function);
    run_steps(steps, first - steps.begin(), result, options);
    return result;
  }
  Function result = run_on_copy(pass_named(first->pass), function, options);
  run_steps(steps, first - steps.begin() + 1, result, options);
  return result;
}

Function optimise_to_fixed_point(const PassOptions& options, Function function) {
  for (int round = 0; round < max_rounds; ++round) {
    const std::size_t before = ir::count_ops(*function.body());
    if (!run_steps(optimising, 0, function, options) && ir::count_ops(*function.body()) == before)
      break;
  }
  return function;
}

Function lower_and_optimise(const Function& function, const PassOptions& options,
                            const Donated& donated = {}) {
  const auto lock = lock_modules(function);
  const auto optimise_after = [&](std::span<const Step> steps, const Function& source) {
    return passes::optimise_call_graph(
        source, options.goal,
        {.before = std::bind_front(run_list, steps, std::cref(options)),
         .after = std::bind_front(optimise_to_fixed_point, std::cref(options))});
  };
  const auto is_unfinished = [&](const ir::Op& op) {
    return passes::is_unfinished_dot(op, options.goal);
  };
  Function optimised = optimise_after(lowering, function);
  if (options.goal != Goal::differentiation && ir::leads_to(optimised, is_unfinished))
    optimised = optimise_after(finishing, optimised);
  if (!donated.empty())
    optimised.properties().overwrites = loops::overwrites_of_donated(optimised, donated);
  return optimised;
}

/// A copy for callers that still need these arguments afterwards.
Function leaving_intact(const Function& function, const std::vector<std::size_t>& parameters) {
  Function copy = ir::rewrite_with<ir::Cloner>(function);
  std::erase_if(copy.properties().overwrites, [&](const ir::Overwrite& overwrite) {
    return std::ranges::count(parameters, overwrite.parameter) > 0;
  });
  return copy;
}

/// Runs a list on a function, and once on each that it leads to. A callee's result is kept in its
/// module under `key`, which must therefore spell out the options that matter.
class CallGraphRun {
 public:
  CallGraphRun(std::span<const Step> steps, PassOptions options, std::string key)
      : steps_(steps), options_(std::move(options)), key_(std::move(key)) {}

  Function operator()(const Function& entry) && {
    const auto lock = lock_modules(entry);
    Function result = run(entry, true);
    derivations_.finish();
    return result;
  }

 private:
  Function run(const Function& function, bool is_entry) {
    options_.is_entry = is_entry;
    Function result = run_list(steps_, options_, function);
    ir::walk(*result.body(), [&](ir::Op& op) {
      if (op.callee()) redirect(op.as<ir::CallAttributes>());
    });
    return result;
  }

  void redirect(ir::CallAttributes& call) {
    const Function& callee = *call.callee;
    const std::vector<std::size_t> preserved = std::exchange(call.preserved, {});
    const auto make = [this, &callee, preserved] {
      return preserved.empty() ? run(callee, false) : run(leaving_intact(callee, preserved), false);
    };
    const std::string key = fmt::format("{}{}", key_, fmt::join(preserved, "_"));
    call.callee = &derivations_.request(callee, key, callee.properties(), make);
  }

  std::span<const Step> steps_;
  PassOptions options_;
  std::string key_;
  ir::Derivations derivations_;
};

Function buffer_and_schedule(const Function& function, const PassOptions& options,
                             const std::string& key) {
  Function with_buffers = CallGraphRun(buffering, options, "buffers_" + key)(function);
  run_steps(sharing, 0, with_buffers, options);
  return CallGraphRun(scheduling, options, key)(with_buffers);
}

}  // namespace

Function optimise(const Function& function) { return lower_and_optimise(function, {}); }

Function plan_for_cpu(const Function& function, const Donated& donated) {
  const PassOptions options{.goal = Goal::execution};
  return buffer_and_schedule(lower_and_optimise(function, options, donated), options, "plan");
}

Function plan_standalone(const Function& function, const cpu::Target& target, bool has_blas) {
  const PassOptions options{.goal = Goal::standalone, .target = &target, .has_blas = has_blas};
  const std::string key = fmt::format("for_{}_{}_", target.machine.key(), has_blas);
  const Function scheduled =
      buffer_and_schedule(lower_and_optimise(function, options), options, key);
  return CallGraphRun(expanding, options, "code")(scheduled);
}

Function plan_for_gpu(const Function& function, const GpuOptions& options) {
  const gpu::Tuning& tuning = options.tuning;
  const PassOptions pass_options{.goal = Goal::gpu, .tuning = tuning, .resident = options.resident};
  const Function with_buffers = CallGraphRun(buffering, pass_options, "buffers")(
      lower_and_optimise(function, pass_options, options.donated));
  const std::string key =
      fmt::format("kernels_{}_{}_{}_{}_{}_{}_{}_", tuning.launch_cost, tuning.fewest_solver_rows,
                  reinterpret_cast<std::uintptr_t>(tuning.has_solver), tuning.saturating_threads,
                  tuning.team, tuning.most_threads, tuning.prefers_atomics);
  return CallGraphRun(offloading, pass_options, key)(with_buffers);
}

void prepare_for_literal_plan(Function& function) {
  run_steps(levelling, 0, function, {.goal = Goal::execution});
}

Function plan_literally(const Function& function) {
  return run_list(matching, {.goal = Goal::execution}, function);
}

Function expand_math(const Function& plan) {
  return CallGraphRun(expanding, {.goal = Goal::execution}, "code")(plan);
}

std::unique_lock<ForkSafe<std::recursive_mutex, Work::lengthy>> lock_modules(
    const Function& function) {
  static ForkSafe<std::recursive_mutex, Work::lengthy> mutex;
  return ir::callees(function).empty() ? std::unique_lock(mutex, std::defer_lock)
                                       : std::unique_lock(mutex);
}

}  // namespace adjoin::driver
