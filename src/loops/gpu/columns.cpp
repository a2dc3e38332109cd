#include "loops/gpu/columns.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "ir/analysis/liveness.h"
#include "ir/analysis/queries.h"
#include "ir/op_info.h"

namespace adjoin::gpu {
namespace {

using namespace ir;

constexpr std::int64_t largest_column_block = 512;
/// Eight floats are the least that memory delivers.
constexpr std::int64_t fewest_columns = 8;
constexpr double fewest_rows_of_a_thread = 4;
/// A shorter column is left to one thread.
constexpr double fewest_shared_rows = 128;

bool only_reads(const Op& op) {
  bool reads = true;
  const auto note = [&](const Op& inner) {
    reads &=
        !inner.regions.empty() || is_load(inner) || is_view(inner) || info(inner).evaluate_scalar;
  };
  note(op);
  for (const Block* region : op.regions) walk(*region, note);
  return reads;
}

/// The body's only loop, if it runs down a long column and nothing before its end is a write.
const Op* loop_down_column(const Nest& nest, const Tuning& tuning) {
  const std::vector<Op*>& ops = nest.innermost().ops;
  const auto is_a_loop = [](const Op* op) { return is_loop(*op); };
  if (std::ranges::count_if(ops, is_a_loop) != 1) return nullptr;
  const auto found = std::ranges::find_if(ops, is_a_loop);
  const Op& op = **found;
  if (!is_independent_loop(op) || op.results.empty() || !Loop(op).constant_count() ||
      !std::all_of(ops.begin(), found + 1, [](const Op* each) { return only_reads(*each); }))
    return nullptr;
  const double count = Mapping::expected_count(nest);
  const bool is_tall = Mapping::expected_count(Loop(op)) >= fewest_shared_rows &&
                       count >= fewest_columns && count < tuning.saturating_threads;
  const double across = Mapping::thread_cost(*op.regions[0], nest);
  return is_tall && across < Mapping::thread_cost(*op.regions[0], Nest::of(op)) ? &op : nullptr;
}

}  // namespace

void reduce_columns(Builder& b, const Columns& columns, const std::function<void()>& start,
                    const std::function<Values(Value*, Value*)>& terms,
                    const std::function<void(Value*, const Values&)>& finish) {
  const auto power_below = [](double x) {
    return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(x)));
  };
  const std::int64_t tile = std::clamp<std::int64_t>(
      power_below(static_cast<double>(columns.count) / (2 * any_gpu.concurrent_blocks)),
      fewest_columns, warp_size);
  const std::int64_t groups = std::min(power_below(columns.expected_rows / fewest_rows_of_a_thread),
                                       largest_column_block / tile);
  if (groups * tile < warp_size || groups <= 1) {
    return launch(b, b.integer(columns.count), 1, [&](Value* column) {
      start();
      finish(column, share(b, columns.rows, 1, columns.outputs,
                           [&](Value* row) { return terms(row, column); }));
    });
  }
  const auto team = static_cast<int>(groups * tile);
  launch(b, b.integer((columns.count + tile - 1) / tile), team, [&](Value* block) {
    start();
    const Expr first = Expr(b, block) * tile;
    Values partials;
    for (const DType dtype : columns.dtypes)
      partials.push_back(b.emit(OpCode::alloc, {}, {}, {Type{dtype, {groups, tile}}}));
    share(b, b.integer(team), team, {}, [&](Value* thread) {
      const Values at = unflatten(b, thread, {b.integer(groups), b.integer(tile)});
      const Expr column = (first + at[1]).apply(OpCode::min, columns.count - 1);
      const Values totals =
          share(b, divide_up(Expr(b, columns.rows) - at[0], b.integer(groups)), 1, columns.outputs,
                [&](Value* step) { return terms(Expr(b, step) * groups + at[0], column); });
      for (std::size_t k = 0; k < totals.size(); ++k)
        b.write(OpCode::store, partials[k], totals[k], at);
      return Values{};
    });
    share(b, (-first + columns.count).apply(OpCode::min, tile), team, {}, [&](Value* i) {
      finish(first + i, share(b, b.integer(groups), 1, columns.outputs, [&](Value* group) {
               Values totals;
               for (Value* partial : partials) totals.push_back(b.index(partial, {group, i}));
               return totals;
             }));
      return Values{};
    });
    for (Value* partial : std::views::reverse(partials)) b.create(OpCode::release, {partial});
  });
}

bool spread_as_columns(Builder& b, Mapping& mapping, const Nest& nest,
                       const std::function<void(KernelWriter&)>& import) {
  Values sizes;
  for (const Loop& level : nest.levels) {
    if (level.constant_count().value_or(0) <= 0 || level.output_count() > 0) return false;
    sizes.push_back(b.integer(level.count()->scalar.as_int()));
  }
  const Op* down = loop_down_column(nest, mapping.tuning());
  if (!down || !Contention::of(nest).accumulators.empty()) return false;
  const Loop loop(*down);
  Columns columns{product(b, sizes)->scalar.as_int(), b.integer(loop.count()->scalar.as_int()),
                  Mapping::expected_count(loop), down->as<LoopAttributes>().outputs};
  for (const Value* result : down->results) columns.dtypes.push_back(result->dtype());
  KernelWriter writer(b, mapping, 1);
  const std::vector<Op*>& ops = nest.innermost().ops;
  const auto middle = std::ranges::find(ops, down);
  const auto enter = [&](Value* column) {
    const Values indices = unflatten(b, column, sizes);
    writer.copy_outer_levels(nest, indices);
    writer.bind(nest.levels.back().index(), indices.back());
    for (const Op* op : std::span(ops.begin(), middle)) writer.copy_op(*op);
  };
  const auto terms = [&](Value* row, Value* column) {
    enter(column);
    return writer.splice(*loop.body(), {row});
  };
  const auto finish = [&](Value* column, const Values& totals) {
    enter(column);
    writer.bind(down->results, totals);
    for (const Op* op : std::span(middle + 1, ops.end())) writer.copy_op(*op);
  };
  reduce_columns(b, columns, [&] { import(writer); }, terms, finish);
  return true;
}

}  // namespace adjoin::gpu
