#include "loops/schedule/wavefronts.h"

#include <algorithm>
#include <ranges>

#include "ir/analysis/flow.h"
#include "ir/analysis/liveness.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/buffers/access.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/lanes/loop_costs.h"
#include "loops/lanes/position.h"
#include "loops/schedule/loop_parts.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// Two vectors of f64 at their widest.
constexpr std::int64_t strip_rows = 16;
/// The waves at a strip's two ends have no lanes, and must be a small share of a row.
constexpr std::int64_t least_row_over_its_ramp = 2;
/// A lighter cell gains less than its addresses and its state in memory cost.
constexpr double least_work_of_a_cell = 12;
/// Each row of a strip gets its own copy of the scratch.
constexpr std::int64_t largest_scratch_of_a_row = 1 << 16;
/// Keeps the arithmetic on distances from overflowing.
constexpr std::int64_t largest_distance = std::int64_t{1} << 40;

struct Wavefront {
  /// The place in the outer loop's body of the loop along a row.
  std::size_t row_loop = 0;
  /// How many cells each row stays behind the one before it.
  std::int64_t lag = 1;
};

/// Where an access is, as `offset + down * i + along * j` from its base.
struct CellAccess {
  Position position;
  std::int64_t down = 0;
  std::int64_t along = 0;
  bool writes = false;
};

std::optional<CellAccess> as_cell_access(const Op& op, const Loop& rows, const Loop& cells) {
  CellAccess access{.position = position_of(op), .writes = is_write(op)};
  Position::Base& base = access.position.base;
  const auto take = [&](const Value* index) {
    const auto term = base.multiples.extract(index);
    return term ? term.mapped() : 0;
  };
  access.down = take(rows.index());
  access.along = take(cells.index());
  const auto changes = [&](const Value* x) { return rows.body()->contains(x->block); };
  const auto is_far = [](std::int64_t x) { return x > largest_distance || x < -largest_distance; };
  if (changes(base.array) || std::ranges::any_of(base.rows, changes) ||
      std::ranges::any_of(std::views::keys(base.multiples), changes) || is_far(access.down) ||
      is_far(access.along) || is_far(access.position.offset))
    return std::nullopt;
  return access;
}

/// The least lag at which `later`, in any later row of the strip, comes after `earlier` wherever
/// both touch one element. It is the row's length if nothing less will do.
std::int64_t lag_between(const CellAccess& earlier, const CellAccess& later, std::int64_t length) {
  if (earlier.position.base != later.position.base || earlier.down != later.down ||
      earlier.along != later.along)
    return length;
  std::int64_t lag = 1;
  for (std::int64_t down = 1; down < strip_rows; ++down) {
    const std::int64_t gap = earlier.position.offset - later.position.offset - (later.down * down);
    if (later.along == 0 && gap == 0) return length;
    if (later.along == 0 || gap % later.along != 0) continue;
    const std::int64_t ahead = -gap / later.along;
    if (ahead < length) lag = std::max(lag, (ahead / down) + 1);
  }
  return lag;
}

/// The accesses of a nest to one array from outside it.
struct Traffic {
  std::vector<const Op*> accesses;
  /// Whether they come before, in and after the loop along a row.
  std::array<bool, 3> phases{};
};

std::optional<std::int64_t> find_lag(const Loop& rows, std::size_t row_loop) {
  const Block& body = *rows.body();
  FlatMap<const Value*, Traffic> traffic;
  for (std::size_t place = 0; place < body.ops.size(); ++place) {
    walk(*body.ops[place], [&](const Op& op) {
      if (!is_access(op) || body.contains(root_of(op.operands[0])->block)) return;
      Traffic& of_array = traffic[root_of(op.operands[0])];
      of_array.accesses.push_back(&op);
      of_array.phases.at(place < row_loop ? 0 : (place == row_loop ? 1 : 2)) = true;
    });
  }
  const Loop cells(*body.ops[row_loop]);
  const std::int64_t length = cells.constant_count().value_or(0);
  std::int64_t lag = 1;
  for (const auto& [array, of_array] : traffic) {
    if (std::ranges::none_of(of_array.accesses, [](const Op* op) { return is_write(*op); }))
      continue;
    if (std::ranges::count(of_array.phases, true) > 1) return std::nullopt;
    if (!of_array.phases[1]) continue;
    std::vector<CellAccess> accesses;
    for (const Op* op : of_array.accesses) {
      std::optional<CellAccess> access = as_cell_access(*op, rows, cells);
      if (!access) return std::nullopt;
      accesses.push_back(std::move(*access));
    }
    for (const CellAccess& earlier : accesses) {
      for (const CellAccess& later : accesses) {
        if (earlier.writes || later.writes)
          lag = std::max(lag, lag_between(earlier, later, length));
      }
    }
  }
  if (least_row_over_its_ramp * lag * strip_rows > length) return std::nullopt;
  return lag;
}

/// Whether each row of a strip can have its own part of a larger array for all its scratch.
bool has_small_scratch(const Block& body) {
  return std::ranges::all_of(body.ops, [](const Op* op) {
    if (op->code != OpCode::alloc) return true;
    const std::optional<std::int64_t> size = op->result()->type.constant_size();
    return op->result()->type.rank() > 0 && size && *size <= largest_scratch_of_a_row;
  });
}

/// A batch around the nest has lanes with no skewing.
bool has_a_batch_around(const Op& op) {
  for (const Op* outer = op.block->owner; outer; outer = outer->block->owner) {
    if (is_independent(*outer) && 2 * expected_trip_count(*outer) >= strip_rows) return true;
  }
  return false;
}

std::optional<Wavefront> find_wavefront(const Op& op) {
  if (op.code != OpCode::for_loop || is_independent(op) || Loop(op).state_count() > 0 ||
      expected_trip_count(op) < strip_rows)
    return std::nullopt;
  const std::vector<Op*>& ops = op.regions[0]->ops;
  const auto runs_along_a_row = [](const Op* inner) {
    return inner->code == OpCode::for_loop && !is_independent(*inner) &&
           Loop(*inner).constant_count() >= strip_rows;
  };
  if (std::ranges::count_if(ops, runs_along_a_row) != 1) return std::nullopt;
  const auto place =
      static_cast<std::size_t>(std::ranges::find_if(ops, runs_along_a_row) - ops.begin());
  const Block& cell = *ops[place]->regions[0];
  bool has_lanes_within = false;
  walk(cell, [&](const Op& inner) {
    has_lanes_within |= is_independent(inner) && expected_trip_count(inner) >= strip_rows;
  });
  if (has_lanes_within || estimate_work(cell) < least_work_of_a_cell || has_a_batch_around(op) ||
      has_ordered_effects(op) || !has_only_plain_ops(*op.regions[0]) ||
      !has_small_scratch(*op.regions[0]))
    return std::nullopt;
  const std::optional<std::int64_t> lag = find_lag(Loop(op), place);
  return lag ? std::optional(Wavefront{place, *lag}) : std::nullopt;
}

/// Each phase repeats these, so that its positions stay affine.
bool finds_a_place(const Op& op) {
  const bool is_affine = op.code == OpCode::add || op.code == OpCode::sub || op.code == OpCode::mul;
  return is_view(op) || (is_affine && op.result()->dtype() == DType::i64);
}

/// Emits one strip: what comes before the loop along each row, then the waves, and then what comes
/// after it. What a row keeps meanwhile lies in arrays with an entry for each row.
class Strip {
 public:
  Strip(Builder& builder, const Cloner& outside, const Op& op, Wavefront plan, Expr first)
      : b_(builder),
        copies_(builder),
        rows_(op),
        cells_(*rows_.body()->ops[plan.row_loop]),
        before_(std::span(rows_.body()->ops).first(plan.row_loop)),
        after_(std::span(rows_.body()->ops).subspan(plan.row_loop + 1)),
        lag_(plan.lag),
        first_(first) {
    const Values captures = free_values(*rows_.body());
    copies_.bind(captures, outside(captures));
  }

  Values emit(Expr count) {
    allocate();
    b_.for_each({count.value()}, [&](const Values& row) { start_row(row[0]); });
    const std::int64_t length = cells_.constant_count().value_or(0);
    b_.for_each({(((count - 1) * lag_) + length).value()}, [&](const Values& wave) {
      const Expr step(b_, wave[0]);
      const Expr top = (((step - length) / lag_) + 1).apply(OpCode::max, 0);
      emit_wave(step, top, ((step / lag_) + 1).apply(OpCode::min, count) - top);
    });
    const Values totals =
        b_.for_loop(count, {}, rows_.body()->owner->as<LoopAttributes>().outputs,
                    [&](Value* row, const Values& /*state*/) { return finish_row(row); });
    for (const auto& [value, kept] : std::views::reverse(kept_)) b_.create(OpCode::release, {kept});
    return totals;
  }

 private:
  const Values& row_results() const { return cells_.body()->owner->results; }

  void allocate() {
    ValueSet needed(rows_.body()->yields.begin(), rows_.body()->yields.end());
    for (const Op* op : rows_.body()->ops) {
      if (!finds_a_place(*op) && std::ranges::count(before_, op) > 0) continue;
      for (const Value* value : free_values(*op)) needed.insert(value);
    }
    for (const Op* op : before_) {
      for (Value* value : op->results) {
        if (op->code == OpCode::alloc || (needed.contains(value) && !finds_a_place(*op)))
          keep(value);
      }
    }
    for (Value* result : row_results()) keep(result);
  }

  void keep(Value* value) {
    kept_[value] = b_.emit(OpCode::alloc, {}, {}, {value->type.outer(strip_rows)});
  }

  /// Copies the op, unless it makes or ends scratch that is now part of the strip's.
  void copy_in_row(const Op& op, Value* row) {
    if (op.code == OpCode::alloc && kept_.contains(op.result())) {
      copies_.bind(op.result(), b_.index(kept_.at(op.result()), {row}));
    } else if (op.code != OpCode::release || !kept_.contains(op.operands[0])) {
      copies_.copy_op(op);
    }
  }

  void start_row(Value* row) {
    copies_.bind(rows_.index(), first_ + row);
    for (const Op* op : before_) copy_in_row(*op, row);
    for (std::size_t k = 0; k < cells_.state_count(); ++k)
      copies_.bind(cells_.final(k), copies_(cells_.initial(k)));
    for (std::size_t k = 0; k < cells_.output_count(); ++k)
      copies_.bind(cells_.combined(k),
                   b_.constant(identity(cells_.combine(k), cells_.output(k)->dtype())));
    for (const auto& [value, kept] : kept_) {
      if (value->type.is_scalar()) b_.write(OpCode::store, kept, copies_(value), {row});
    }
  }

  void resume_row(Value* row) {
    copies_.bind(rows_.index(), first_ + row);
    for (const auto& [value, kept] : kept_) copies_.bind(value, b_.index(kept, {row}));
    for (const Op* op : before_) {
      if (finds_a_place(*op)) copies_.copy_op(*op);
    }
  }

  /// Only a whole wave is worth lanes. The cells of the others still overlap in the processor.
  void emit_wave(Expr step, Expr top, Expr count) {
    const auto whole = [&] {
      for_each_independent(b_, {strip_rows}, [&](const Values& row) { emit_cell(step, row[0]); });
      return Values{};
    };
    const auto ragged = [&] {
      b_.for_each({count.value()}, [&](const Values& k) { emit_cell(step, top + k[0]); });
      return Values{};
    };
    b_.branch(equal(count, strip_rows), whole, ragged);
  }

  void emit_cell(Expr step, Value* row) {
    resume_row(row);
    Values arguments = {step - (step.wrap(row) * lag_)};
    for (std::size_t k = 0; k < cells_.state_count(); ++k)
      arguments.push_back(copies_(cells_.final(k)));
    Values next = copies_.splice(*cells_.body(), arguments);
    for (std::size_t k = 0; k < next.size(); ++k) {
      Value* result = row_results()[k];
      if (k >= cells_.state_count())
        next[k] = b_.emit(combining_op(cells_.combine(k - cells_.state_count())),
                          {copies_(result), next[k]});
      b_.write(OpCode::store, kept_.at(result), next[k], {row});
    }
  }

  Values finish_row(Value* row) {
    resume_row(row);
    for (const Op* op : after_) copy_in_row(*op, row);
    return copies_(rows_.body()->yields);
  }

  Builder& b_;
  Cloner copies_;
  Loop rows_;
  Loop cells_;
  std::span<Op* const> before_;
  std::span<Op* const> after_;
  std::int64_t lag_;
  Expr first_;
  FlatMap<Value*, Value*> kept_;
};

class Skewer : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Values rewrite(const Op& op) override {
    const std::optional<Wavefront> plan = find_wavefront(op);
    if (!plan) return copy(op);
    const Expr count = Expr(builder(), (*this)(Loop(op).count())).apply(OpCode::max, 0);
    return builder().for_loop(divide_up(count, strip_rows), {}, op.as<LoopAttributes>().outputs,
                              [&](Value* strip, const Values& /*state*/) {
                                const Expr first = count.wrap(strip) * strip_rows;
                                return Strip(builder(), *this, op, *plan, first)
                                    .emit((count - first).apply(OpCode::min, strip_rows));
                              });
  }
};

}  // namespace

bool has_wavefronts(const Function& function) {
  bool found = false;
  walk(*function.body(), [&](const Op& op) { found = found || find_wavefront(op); });
  return found;
}

Function skew_into_wavefronts(const Function& function) { return rewrite_with<Skewer>(function); }

}  // namespace adjoin::loops
