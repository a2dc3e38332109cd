#include "loops/gpu/spread.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ir/analysis/queries.h"
#include "ir/expr.h"
#include "loops/buffers/access.h"
#include "loops/gpu/columns.h"
#include "loops/gpu/copies.h"
#include "loops/gpu/integer_sums.h"
#include "loops/gpu/offload.h"
#include "support/machine.h"

namespace adjoin::gpu {
namespace {

using namespace ir;

/// The threads of a block combine their totals before one of them stores those.
constexpr int block_size = 256;
/// Clearing and adding up the copies should be a small part of the work.
constexpr double work_per_copied_element = 8;
/// So many elements are cleared in about the time of a launch, whatever the work.
constexpr double least_room_for_copies = 1 << 16;
/// In elements, so that the copies stay in the L2 cache.
constexpr double most_room_for_copies = any_gpu.l2_bytes / sizeof(double);
/// With fewer threads, more work than this is better done with atomics.
constexpr double fewest_threads = 2048;
constexpr double most_work_on_few_threads = 1e6;
constexpr std::int64_t tile_rows = 32;
constexpr std::int64_t tile_vectors = 4;

struct Division {
  /// For each level, whether each of its indices has threads of its own, or is dealt to chunks.
  std::vector<bool> is_spread;
  std::int64_t most_chunks = 1;
  bool is_atomic = false;
};

double spread_count(const Nest& nest, const std::vector<bool>& is_spread) {
  double count = 1;
  for (std::size_t level = 0; level < is_spread.size(); ++level) {
    if (is_spread[level]) count *= Mapping::expected_count(nest.levels[level]);
  }
  return std::max(1.0, count);
}

/// Nothing if there is no room for enough copies.
std::optional<Division> with_copies(const Nest& nest, const Contention& contention, int team,
                                    int width, const Tuning& tuning) {
  double elements = 1;
  for (const Value* accumulator : contention.accumulators) {
    if (!accumulator->type.constant_size()) return std::nullopt;
    elements += estimate_size(accumulator->type);
  }
  const double count = Mapping::expected_count(nest);
  const double work = count * Mapping::iteration_cost(nest);
  const double room =
      std::clamp(work / work_per_copied_element, least_room_for_copies, most_room_for_copies);
  const double threads_per_chunk =
      spread_count(nest, contention.separates) * team / (contention.separates.back() ? width : 1);
  const double chunks =
      std::max(1.0, std::floor(std::min(room / elements, static_cast<double>(tuning.most_threads) /
                                                             threads_per_chunk)));
  const bool is_starved =
      chunks * threads_per_chunk < std::min(fewest_threads, count * team / width);
  if (is_starved && work > most_work_on_few_threads) return std::nullopt;
  return Division{contention.separates, static_cast<std::int64_t>(chunks)};
}

Division divide(const Nest& nest, const Contention& contention, int team, int width,
                const Tuning& tuning) {
  const bool is_contended = !contention.accumulators.empty();
  if (is_contended && !tuning.prefers_atomics) {
    if (const auto division = with_copies(nest, contention, team, width, tuning)) return *division;
  }
  const bool has_totals = nest.levels.front().output_count() > 0;
  return {std::vector(nest.levels.size(), !has_totals),
          std::max<std::int64_t>(1, tuning.most_threads / team), is_contended};
}

/// The level, other than the last, along which some load runs while the stores run along the last.
std::optional<std::size_t> transposed_level(const Nest& nest) {
  for (const Op* op : nest.innermost().ops) {
    const Values at = is_load(*op) ? loops::Access::of(*op, nest.outermost()).indices : Values();
    if (std::ranges::count(at, nest.levels.back().index()) == 0) continue;
    for (std::size_t level = 0; level + 1 < nest.levels.size(); ++level) {
      if (at.back() == nest.levels[level].index()) return level;
    }
  }
  return std::nullopt;
}

/// As `unflatten`, but a block takes a tile of the axes `across` and last, so that it uses whole
/// cache lines along both.
Values unflatten_in_tiles(Builder& b, Value* flat, Values sizes, std::size_t across) {
  const std::array axes = {std::pair(across, tile_rows), std::pair(sizes.size() - 1, tile_vectors)};
  const auto divides = [&](std::pair<std::size_t, std::int64_t> axis) {
    return sizes[axis.first]->is_constant() &&
           sizes[axis.first]->scalar.as_int() % axis.second == 0;
  };
  if (!std::ranges::all_of(axes, divides)) return unflatten(b, flat, sizes);
  const std::size_t rank = sizes.size();
  for (const auto& [axis, side] : axes) {
    sizes[axis] = b.integer(sizes[axis]->scalar.as_int() / side);
    sizes.push_back(b.integer(side));
  }
  Values indices = unflatten(b, flat, sizes);
  for (std::size_t k = 0; k < axes.size(); ++k) {
    const auto [axis, side] = axes.at(k);
    indices[axis] = Expr(b, indices[axis]) * side + indices[rank + k];
  }
  indices.resize(rank);
  return indices;
}

class Spreader {
 public:
  Spreader(Builder& builder, Mapping& mapping, const Op& loop, const Cloner& host)
      : b_(builder),
        mapping_(mapping),
        loop_(loop),
        host_(host),
        nest_(Nest::of(loop)),
        contention_(Contention::of(nest_)),
        team_(mapping.team_for(nest_)),
        width_(team_ == 1 ? mapping.width_for(nest_, mapping.tuning().saturating_threads) : 1),
        division_(divide(nest_, contention_, team_, width_, mapping.tuning())),
        writer_(builder, mapping, team_) {
    for (std::size_t level = 0; level < nest_.levels.size(); ++level) {
      (division_.is_spread[level] ? spread_sizes_ : dealt_sizes_)
          .push_back(length_of(b_, host(nest_.levels[level].count())));
    }
    Value*& last = (division_.is_spread.back() ? spread_sizes_ : dealt_sizes_).back();
    if (width_ > 1) last = b_.integer(last->scalar.as_int() / width_);
    spread_count_ = product(b_, spread_sizes_);
    dealt_count_ = product(b_, dealt_sizes_);
    chunks_ = Expr(b_, dealt_count_).apply(OpCode::min, division_.most_chunks);
  }

  void run(const std::function<void(KernelWriter&)>& import, const Values& cells,
           const Values& uncleared) {
    if (!contention_.accumulators.empty() && !division_.is_atomic && division_.most_chunks > 1 &&
        chunks_ != b_.integer(1)) {
      copies_.emplace(b_, nest_, contention_, host_, chunks_, team_, mapping_.has_aligned_arrays());
    } else {
      for (Value* accumulator : uncleared)
        clear(b_, {host_(accumulator)}, mapping_.has_aligned_arrays());
    }
    if (division_.is_atomic) prepare_atomics(import);
    const Expr units = Expr(b_, spread_count_) * chunks_;
    const bool fills_blocks = team_ == 1 && !cells.empty();
    Value* count = fills_blocks ? divide_up(units, b_.integer(block_size)) : units;
    Values partials;
    for (const Value* cell : cells)
      partials.push_back(b_.emit(OpCode::alloc, {}, {}, {Type{cell->dtype(), {count}}}));
    launch(b_, count, fills_blocks ? block_size : team_, [&](Value* i) {
      import(writer_);
      const Values totals = fills_blocks ? run_block(i, units) : run_unit(i);
      for (std::size_t k = 0; k < totals.size(); ++k)
        b_.write(OpCode::store, partials[k], totals[k], {i});
    });
    if (!cells.empty()) combine(partials, count, cells);
    for (Value* buffer : std::views::reverse(partials)) b_.create(OpCode::release, {buffer});
    if (copies_) copies_->add_up(division_.most_chunks, uncleared);
    for (const auto& [accumulator, sums] : std::views::reverse(sums_)) sums.finish();
  }

 private:
  void prepare_atomics(const std::function<void(KernelWriter&)>& import) {
    for (Value* accumulator : contention_.accumulators) {
      if (!is_float(accumulator->dtype())) continue;
      const auto touched = TouchedRows::find(b_, mapping_, nest_, contention_, accumulator, import);
      sums_.emplace_back(accumulator, IntegerSums(b_, host_(accumulator), touched));
    }
    if (!sums_.empty()) measure_terms(import);
    for (const Op* add : contention_.adds) {
      writer_.replace(add, [this, add] {
        b_.create(add->code, writer_(add->operands), AccAddAttributes{.atomic = true});
      });
    }
    replace_float_adds(&IntegerSums::add);
  }

  void replace_float_adds(decltype(&IntegerSums::add) method) {
    for (const Op* add : contention_.adds) {
      const Value* whole = loops::Access::of(*add, nest_.outermost()).array;
      const auto found = std::ranges::find(sums_, whole, &decltype(sums_)::value_type::first);
      if (found == sums_.end()) continue;
      writer_.replace(add, [this, add, whole, found, method] {
        IntegerSums::Target target{std::identity(),
                                   writer_(loops::Access::of(*add, nest_.outermost()).indices)};
        if (!found->second.has_touched_rows()) {
          target = {[&](Value* x) { return writer_.same_part(x, whole, add->operands[0]); },
                    writer_(add->operands_from(2))};
        }
        (found->second.*method)(target, writer_(add->operands[1]));
      });
    }
  }

  /// The first run of integer_sums.h. It finds the largest terms, and has no other lasting effect.
  void measure_terms(const std::function<void(KernelWriter&)>& import) {
    const OwnWrites own = OwnWrites::of(nest_, contention_);
    for (const Op* write : own.unread) writer_.replace(write, [] {});
    for (const Op* add : contention_.adds) writer_.replace(add, [] {});
    replace_float_adds(&IntegerSums::measure);
    Values saved;
    for (Value* array : host_(own.reread)) {
      saved.push_back(b_.emit(OpCode::alloc, {}, {}, {Type{array->dtype(), array->type.dims}}));
      copy_elements(saved.back(), array);
    }
    launch(b_, Expr(b_, spread_count_) * chunks_, team_, [&](Value* i) {
      import(writer_);
      run_unit(i);
    });
    for (std::size_t k = saved.size(); k-- > 0;) {
      copy_elements(host_(own.reread[k]), saved[k]);
      b_.create(OpCode::release, {saved[k]});
    }
    for (const Op* write : own.unread) writer_.replace(write, nullptr);
  }

  void copy_elements(Value* to, Value* from) const {
    launch_over_elements(b_, {to, from}, [&](const Values& flat, Value* i) {
      b_.write(OpCode::store, flat[0], b_.index(flat[1], {i}), {i});
    });
  }

  Values run_block(Value* block, Expr units) {
    const Expr first = Expr(b_, block) * block_size;
    return share(b_, (units - first.value()).apply(OpCode::min, block_size), block_size,
                 loop_.as<LoopAttributes>().outputs, [&](Value* i) { return run_unit(first + i); });
  }

  /// One chunk, at one choice of the indices that are spread.
  Values run_unit(Value* unit) {
    if (dealt_sizes_.empty()) {
      const auto across = team_ == 1 ? transposed_level(nest_) : std::nullopt;
      return run_iteration(across ? unflatten_in_tiles(b_, unit, spread_sizes_, *across)
                                  : unflatten(b_, unit, spread_sizes_),
                           nullptr);
    }
    // Neighbouring threads are to differ in the innermost index.
    const bool is_chunk_first = division_.is_spread.back();
    const Values parts = is_chunk_first ? unflatten(b_, unit, {chunks_, spread_count_})
                                        : unflatten(b_, unit, {spread_count_, chunks_});
    Value* chunk = parts[is_chunk_first ? 0 : 1];
    const Values place = unflatten(b_, parts[is_chunk_first ? 1 : 0], spread_sizes_);
    const auto run_chunk = [&] {
      if (chunks_ == dealt_count_) return run_iteration(place, chunk);
      Value* steps = divide_up(Expr(b_, dealt_count_) - chunk, chunks_);
      return share(b_, steps, 1, loop_.as<LoopAttributes>().outputs, [&](Value* step) {
        return run_iteration(place, Expr(b_, step) * chunks_ + chunk);
      });
    };
    if (!copies_) return run_chunk();
    return copies_->run_unit(writer_, chunk, place, is_chunk_first ? width_ : 1, run_chunk);
  }

  Values run_iteration(const Values& spread_indices, Value* dealt) {
    const Values dealt_indices = unflatten(b_, dealt, dealt_sizes_);
    auto next_spread = spread_indices.begin();
    auto next_dealt = dealt_indices.begin();
    Values indices;
    for (const bool is_spread : division_.is_spread)
      indices.push_back(is_spread ? *next_spread++ : *next_dealt++);
    return writer_.copy_iteration(nest_, indices, width_);
  }

  void combine(const Values& partials, Value* count, const Values& cells) const {
    launch(b_, b_.integer(1), block_size, [&](Value*) {
      const Values totals =
          share(b_, count, block_size, loop_.as<LoopAttributes>().outputs, [&](Value* i) {
            Values terms;
            for (Value* partial : partials) terms.push_back(b_.index(partial, {i}));
            return terms;
          });
      for (std::size_t k = 0; k < cells.size(); ++k)
        b_.write(OpCode::store, cells[k], totals[k], {});
    });
  }

  Builder& b_;
  Mapping& mapping_;
  const Op& loop_;
  const Cloner& host_;
  Nest nest_;
  Contention contention_;
  int team_;
  int width_;
  Division division_;
  KernelWriter writer_;
  Values spread_sizes_;
  Values dealt_sizes_;
  Value* spread_count_ = nullptr;
  Value* dealt_count_ = nullptr;
  Value* chunks_ = nullptr;
  std::optional<Copies> copies_;
  std::vector<std::pair<const Value*, IntegerSums>> sums_;
};

}  // namespace

void spread(Builder& builder, Mapping& mapping, const Op& loop, const Cloner& host,
            const std::function<void(KernelWriter&)>& import, const Values& cells,
            const Values& uncleared) {
  if (!spread_as_columns(builder, mapping, Nest::of(loop), import))
    Spreader(builder, mapping, loop, host).run(import, cells, uncleared);
}

}  // namespace adjoin::gpu
