#include "driver/passes.h"

#include <algorithm>
#include <numeric>

#include "autodiff/masks.h"
#include "autodiff/reverse/decisions.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "loops/buffers/assign_buffers.h"
#include "loops/buffers/pad_scratch.h"
#include "loops/buffers/rotate_buffers.h"
#include "loops/gpu/distribute.h"
#include "loops/gpu/merge_kernels.h"
#include "loops/gpu/prepare.h"
#include "loops/gpu/scatters.h"
#include "loops/lanes/batch_last.h"
#include "loops/lanes/open_batches.h"
#include "loops/lanes/rare_branches.h"
#include "loops/lanes/tile_transposes.h"
#include "loops/lanes/unroll_and_jam.h"
#include "loops/lanes/vectorise.h"
#include "loops/linalg/generate_dots.h"
#include "loops/linalg/generate_routines.h"
#include "loops/linalg/routine_loops.h"
#include "loops/schedule/branch_on_guards.h"
#include "loops/schedule/collapse.h"
#include "loops/schedule/find_independent.h"
#include "loops/schedule/parallelise.h"
#include "loops/schedule/share_nests.h"
#include "loops/schedule/speculate_guards.h"
#include "loops/schedule/split_ranges.h"
#include "loops/schedule/usual_paths.h"
#include "loops/schedule/wavefronts.h"
#include "loops/sums/block_sums.h"
#include "loops/sums/widen_sums.h"
#include "passes/batch/batch.h"
#include "passes/batch/fuse_strips.h"
#include "passes/batch/skip_zeros.h"
#include "passes/calls/resolve_closures.h"
#include "passes/lower/carry_layouts.h"
#include "passes/lower/choose_dots.h"
#include "passes/lower/convolutions_as_dots.h"
#include "passes/lower/decompose.h"
#include "passes/lower/lower_arrays.h"
#include "passes/lower/lower_hints.h"
#include "passes/lower/match_interpreter.h"
#include "passes/lower/merge_axes.h"
#include "passes/lower/widen_accumulators.h"
#include "passes/math/expand_math.h"
#include "passes/math/split_fma.h"
#include "passes/optimise/dead_code.h"
#include "passes/optimise/dissolve_accumulators.h"
#include "passes/optimise/fuse.h"
#include "passes/optimise/fuse_reshapes.h"
#include "passes/optimise/hoist_broadcasts.h"
#include "passes/optimise/localise_updates.h"
#include "passes/optimise/narrow_saved.h"
#include "passes/optimise/order_updates.h"
#include "passes/optimise/repeated_loops.h"
#include "passes/optimise/separate_shifted_adds.h"
#include "passes/optimise/simplify.h"
#include "passes/optimise/split_invariants.h"
#include "passes/optimise/split_recurrences.h"
#include "passes/optimise/split_rows.h"

namespace adjoin::standalone {
/// Its loops are written with the array functions, whose folder comes after this one.
ir::Function expand_routines(const ir::Function& function, bool is_for_gpu);
}  // namespace adjoin::standalone

namespace adjoin::driver {
namespace {

using ir::Function;
using ir::OpCode;

/// For a pass or a condition that needs no options.
template <auto run>
constexpr auto call = [](auto& function, const PassOptions& /*options*/) { return run(function); };

template <auto run>
constexpr auto with_machine = [](auto& function, const PassOptions& options) {
  return run(function, options.target->machine);
};

/// For an edit that does not say whether it changed anything.
template <auto edit>
bool always_changes(Function& function) {
  edit(function);
  return true;
}

template <OpCode code>
bool has(const Function& function, const PassOptions& /*options*/) {
  return ir::contains(*function.body(), code);
}

bool has_nests_with_lanes(const Function& function, const PassOptions& /*options*/) {
  bool found = false;
  ir::walk(*function.body(), [&](const ir::Op& op) {
    found |=
        ir::lanes_of(op) > 0 && (op.block->owner || contains(*op.regions[0], OpCode::for_loop));
  });
  return found;
}

bool has_routines_without_loops(const Function& function, const PassOptions& /*options*/) {
  bool found = false;
  ir::walk(*function.body(), [&](const ir::Op& op) {
    found |= op.code == OpCode::routine && !loops::has_loops(op.as<ir::RoutineAttributes>());
  });
  return found;
}

bool lacks_fma(const Function& /*function*/, const PassOptions& options) {
  return !options.target->machine.has_fma;
}

/// The polynomials need exact multiply-adds, so stand-alone code without those calls libm.
bool can_expand_math(const Function& /*function*/, const PassOptions& options) {
  return options.goal != passes::Goal::standalone || options.target->machine.has_fma;
}

bool order_sums(Function& function) {
  std::optional<Function> ordered = autodiff::fix_order_of_sums(function);
  if (ordered) function = std::move(*ordered);
  return ordered.has_value();
}

Function resolve_masks(const Function& function, const PassOptions& options) {
  autodiff::Positions seeds(options.seeds);
  std::iota(seeds.begin(), seeds.end(), function.parameters().size() - options.seeds);
  return autodiff::resolve_masks(function, seeds);
}

Function generate_dots(const Function& function, const PassOptions& options) {
  return loops::generate_dots(function, options.target->machine, options.has_blas);
}

Function generate_routines(const Function& function, const PassOptions& options) {
  return loops::generate_routines(function, options.target->machine,
                                  options.goal != passes::Goal::standalone);
}

template <auto run>
Function with_tuning(const Function& function, const PassOptions& options) {
  return run(function, options.tuning);
}

Function expand_routines(const Function& function, const PassOptions& options) {
  return standalone::expand_routines(function, options.goal == passes::Goal::gpu);
}

Function offload(const Function& function, const PassOptions& options) {
  return options.is_entry ? gpu::offload_entry(function, options.resident, options.tuning)
                          : gpu::offload_callee(function, options.tuning);
}

constexpr std::array pass_table = {
    // Lowering.
    Pass{.name = "resolve-closures",
         .summary = "turn closures into plain calls",
         .applies = call<passes::uses_closures>,
         .rebuild = call<passes::resolve_closures>},
    Pass{.name = "decompose",
         .summary = "turn norms into plain ops",
         .applies = has<OpCode::normalise>,
         .rebuild = call<passes::decompose>},
    Pass{.name = "lower-hints",
         .summary = "drop what only says how to differentiate",
         .applies = call<passes::has_hints>,
         .rebuild = call<passes::lower_hints>},
    Pass{.name = "carry-layouts",
         .summary = "keep images channels-last between convolutions",
         .applies = has<OpCode::convolve>,
         .rebuild = call<passes::carry_layouts>},
    Pass{.name = "convolutions-as-dots",
         .summary = "turn convolutions into dots, for a GPU",
         .applies = has<OpCode::convolve>,
         .rebuild = call<passes::convolutions_as_dots>},
    Pass{.name = "merge-axes",
         .summary = "merge the axes that an op treats alike, where there are very many",
         .applies = call<passes::has_many_axes>,
         .rebuild = call<passes::merge_axes>},
    Pass{.name = "lower-arrays",
         .summary = "turn whole-array ops into loops",
         .applies = call<passes::has_array_ops>,
         .rebuild =
             [](const Function& f, const PassOptions& options) {
               return passes::lower_arrays(f, options.goal);
             }},
    Pass{.name = "expand-routines",
         .summary = "turn eigenvalues, singular values and sorting into loops",
         .applies = has_routines_without_loops,
         .rebuild = expand_routines},
    Pass{
        .name = "choose-dots",
        .summary = "turn the dots that are too thin for BLAS into loops",
        .rebuild = [](const Function& f,
                      const PassOptions& options) { return passes::choose_dots(f, options.goal); }},
    Pass{.name = "widen-accumulators",
         .summary = "add to every accumulator of floats in f64",
         .applies = call<passes::has_narrow_accumulators>,
         .rebuild = call<passes::widen_accumulators>},
    Pass{.name = "match-interpreter",
         .summary = "spell out the order and the precision that the interpreter computes in",
         .rebuild = call<passes::match_interpreter>},
    // Optimising.
    Pass{.name = "simplify",
         .summary = "fold, share, hoist, prove checks, unroll, remove dead code",
         .rebuild = call<passes::simplify>},
    Pass{.name = "dead-code",
         .summary = "remove dead code alone",
         .edit = call<always_changes<passes::remove_dead_code>>},
    Pass{.name = "split-invariants",
         .summary = "separate the results of a loop that can be hoisted",
         .edit = call<passes::split_invariants>},
    Pass{.name = "split-rows",
         .summary = "separate what a row shares, where the array is read transposed",
         .edit = call<passes::split_rows>},
    Pass{.name = "fuse-reshapes",
         .summary = "let loops fuse across a reshape",
         .applies = has<OpCode::reshape>,
         .edit = call<passes::fuse_reshapes>},
    Pass{.name = "localise-updates",
         .summary = "turn sweeps that change a few places into updates",
         .edit = call<passes::localise_updates>},
    Pass{.name = "share-repeats",
         .summary = "compute equal sums, products and factorisations once",
         .edit = call<passes::share_repeats>},
    Pass{.name = "skip-zeros",
         .summary = "run only the iterations and rows that a one-hot seed reaches",
         .applies = call<passes::may_have_one_hot_seeds>,
         .edit = call<passes::skip_zeros>},
    Pass{.name = "batch",
         .summary = "join the thin products and solves in a loop into large ones",
         .applies = call<passes::has_products_in_loops>,
         .edit = call<passes::batch_products>},
    Pass{.name = "dissolve-accumulators",
         .summary = "turn scatters at known places into reads",
         .edit = call<passes::dissolve_accumulators>},
    Pass{.name = "order-updates",
         .summary = "move reads ahead of updates",
         .edit = call<always_changes<passes::order_updates>>},
    Pass{.name = "hoist-broadcasts",
         .summary = "keep a broadcast apart from the costly loop that stacks it",
         .edit = call<passes::hoist_broadcasts>},
    Pass{.name = "narrow-saved",
         .summary = "make a loop save the fewest bytes that a later one needs",
         .edit = call<passes::narrow_saved>},
    Pass{.name = "fuse",
         .summary = "merge loops of the same length",
         .edit = call<passes::fuse_loops>},
    // Before and after differentiation.
    Pass{.name = "order-sums",
         .summary = "fix the order of the sums that a replayed branch depends on",
         .edit = call<order_sums>},
    Pass{.name = "resolve-masks",
         .summary = "tell masked derivatives from those that happen to be zero",
         .rebuild = resolve_masks},
    // Buffers and the schedule.
    Pass{.name = "split-recurrences",
         .summary = "move what can run in lanes out of a loop with state",
         .edit = call<passes::split_recurrences>},
    Pass{.name = "fuse-strips",
         .summary = "run large products and the loops over their rows a strip at a time",
         .applies = has<OpCode::dot>,
         .edit = call<passes::fuse_strips>},
    Pass{.name = "separate-shifted-adds",
         .summary = "give each offset of a repeated add its own sums",
         .applies = has<OpCode::acc_open>,
         .edit = call<always_changes<passes::separate_shifted_adds>>},
    Pass{.name = "assign-buffers",
         .summary = "give arrays memory, in place where possible",
         .rebuild = call<loops::assign_buffers>},
    Pass{.name = "find-independent",
         .summary = "mark the loops whose updates in place do not depend on each other",
         .needs = Stage::buffers,
         .applies = has<OpCode::for_loop>,
         .edit = call<loops::mark_independent_loops>},
    Pass{.name = "split-ranges",
         .summary = "split loops where branches on their index change sides",
         .needs = Stage::buffers,
         .applies = has<OpCode::for_loop>,
         .rebuild = call<loops::split_ranges>},
    Pass{.name = "batch-last",
         .summary = "make a batch the last axis of scratch, where lanes would otherwise gather",
         .needs = Stage::buffers,
         .edit = with_machine<loops::put_batches_last>},
    Pass{.name = "pad-scratch",
         .summary = "lengthen rows whose size would crowd a column into a few cache sets",
         .needs = Stage::buffers,
         .applies = call<loops::has_scratch_to_pad>,
         .rebuild = call<loops::pad_scratch>},
    Pass{.name = "collapse",
         .summary = "merge short loops that walk along memory with the outer one",
         .needs = Stage::buffers,
         .applies = has<OpCode::for_loop>,
         .rebuild = call<loops::collapse_loops>},
    Pass{.name = "share-nests",
         .summary = "turn equal loop nests into calls of one function",
         .needs = Stage::buffers,
         .applies = call<loops::is_long>,
         .rebuild = call<loops::share_nests>},
    Pass{.name = "open-batches",
         .summary = "inline calls and small routines where a batch then gains from lanes",
         .needs = Stage::buffers,
         .applies = call<loops::has_calls_in_batches>,
         .rebuild = with_machine<loops::open_batches>},
    Pass{.name = "generate-dots",
         .summary = "turn dots into register-tiled loops, unless BLAS is faster",
         .needs = Stage::buffers,
         .applies = has<OpCode::dot_into>,
         .rebuild = generate_dots},
    Pass{.name = "generate-routines",
         .summary = "turn Cholesky, LU, QR and solves into loops, unless LAPACK is faster",
         .needs = Stage::buffers,
         .applies = has<OpCode::routine_into>,
         .rebuild = generate_routines},
    Pass{.name = "wavefronts",
         .summary = "skew a nest that fills a table, so that a strip of rows advances together",
         .needs = Stage::buffers,
         .applies = call<loops::has_wavefronts>,
         .rebuild = call<loops::skew_into_wavefronts>},
    Pass{.name = "vectorise",
         .summary = "choose the loops that run in SIMD lanes",
         .needs = Stage::buffers,
         .applies = has<OpCode::for_loop>,
         .rebuild = with_machine<loops::vectorise>},
    Pass{.name = "rotate-buffers",
         .summary = "let a loop's buffers change places instead of being copied",
         .needs = Stage::buffers,
         .applies = call<loops::has_buffers_to_rotate>,
         .rebuild = call<loops::rotate_buffers>},
    Pass{.name = "parallelise",
         .summary = "split loops among threads",
         .needs = Stage::buffers,
         .applies = has<OpCode::for_loop>,
         .rebuild = with_machine<loops::parallelise>},
    Pass{.name = "block-sums",
         .summary = "add up long f32 sums in blocks",
         .needs = Stage::buffers,
         .applies = call<loops::has_long_sums>,
         .rebuild = with_machine<loops::block_sums>},
    Pass{.name = "widen-sums",
         .summary = "add to f64 copies of f32 accumulators that take too many terms",
         .needs = Stage::buffers,
         .applies = call<loops::has_f32_accumulators>,
         .rebuild = with_machine<loops::widen_sums>},
    Pass{.name = "unroll-and-jam",
         .summary = "advance the sums of several iterations together",
         .needs = Stage::buffers,
         .applies = has_nests_with_lanes,
         .rebuild = with_machine<loops::unroll_and_jam>},
    Pass{.name = "tile-transposes",
         .summary = "unroll the loops in which each lane walks along its own row",
         .needs = Stage::buffers,
         .applies = has_nests_with_lanes,
         .rebuild = with_machine<loops::tile_transposes>},
    Pass{.name = "speculate-guards",
         .summary = "try guarded products without their guards first",
         .needs = Stage::buffers,
         .applies = has<OpCode::guarded_mul>,
         .edit =
             [](Function& f, const PassOptions& options) {
               loops::speculate_guards(f, options.target->machine);
               return true;
             }},
    Pass{.name = "usual-paths",
         .summary = "copy the rest of a loop's body into a branch's usual side",
         .needs = Stage::buffers,
         .applies = call<loops::has_usual_paths>,
         .rebuild = call<loops::copy_usual_paths>},
    Pass{.name = "branch-on-guards",
         .summary = "take the guards of products out of a recurrence's chain",
         .needs = Stage::buffers,
         .applies = call<loops::has_guards_in_recurrences>,
         .rebuild = call<loops::branch_on_guards>},
    Pass{.name = "rare-branches",
         .summary = "run the reverse of a max or min one lane at a time",
         .needs = Stage::buffers,
         .edit = call<loops::mark_rare_branches>},
    // A GPU's kernels.
    Pass{.name = "inline-for-kernels",
         .summary = "inline the calls that a GPU's kernel could not make",
         .needs = Stage::buffers,
         .rebuild = call<gpu::inline_for_kernels>},
    Pass{.name = "scatter-in-rounds",
         .summary = "run updates at computed places side by side, each place in order",
         .needs = Stage::buffers,
         .rebuild = with_tuning<gpu::scatter_in_rounds>},
    Pass{.name = "distribute-batches",
         .summary = "split a batch around its dots, so that cuBLAS takes each in one call",
         .needs = Stage::buffers,
         .rebuild = with_tuning<gpu::distribute_batches>},
    Pass{.name = "prepare-for-kernels",
         .summary = "choose between a GPU's libraries and loops, for dots and factorisations",
         .needs = Stage::buffers,
         .rebuild = with_tuning<gpu::prepare_for_kernels>},
    Pass{.name = "merge-kernels",
         .summary = "give neighbouring nests of one shape one launch",
         .needs = Stage::buffers,
         .edit = call<gpu::merge_kernels>},
    Pass{.name = "offload",
         .summary = "divide a function between a GPU's kernels and the host",
         .needs = Stage::buffers,
         .rebuild = offload},
    // Maths.
    Pass{.name = "expand-math",
         .summary = "replace exp, log and others with polynomials",
         .needs = Stage::either,
         .applies = can_expand_math,
         .rebuild = call<passes::expand_math>},
    Pass{.name = "split-fma",
         .summary = "turn each fma into two ops, where the processor has none",
         .needs = Stage::either,
         .applies = lacks_fma,
         .rebuild = call<passes::split_fma>},
};

}  // namespace

std::span<const Pass> all_passes() { return pass_table; }

const Pass& pass_named(std::string_view name) {
  const auto* const pass = std::ranges::find(pass_table, name, &Pass::name);
  invariant(pass != pass_table.end(), "there is no pass of this name");
  return *pass;
}

}  // namespace adjoin::driver
