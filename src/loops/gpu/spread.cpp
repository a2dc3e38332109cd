#include "loops/gpu/spread.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ir/analysis/queries.h"
#include "ir/expr.h"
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
                                    const Tuning& tuning) {
  double elements = 1;
  for (const Value* accumulator : contention.accumulators) {
    if (!accumulator->type.constant_size()) return std::nullopt;
    elements += estimate_size(accumulator->type);
  }
  const double count = Mapping::expected_count(nest);
  const double work = count * Mapping::iteration_cost(nest);
  const double room =
      std::clamp(work / work_per_copied_element, least_room_for_copies, most_room_for_copies);
  const double threads_per_chunk = spread_count(nest, contention.separates) * team;
  const double chunks =
      std::max(1.0, std::floor(std::min(room / elements, static_cast<double>(tuning.most_threads) /
                                                             threads_per_chunk)));
  const bool is_starved = chunks * threads_per_chunk < std::min(fewest_threads, count * team);
  if (is_starved && work > most_work_on_few_threads) return std::nullopt;
  return Division{contention.separates, static_cast<std::int64_t>(chunks)};
}

Division divide(const Nest& nest, const Contention& contention, int team, const Tuning& tuning) {
  const bool is_contended = !contention.accumulators.empty();
  if (is_contended && !tuning.prefers_atomics) {
    if (const auto division = with_copies(nest, contention, team, tuning)) return *division;
  }
  const bool has_totals = nest.levels.front().output_count() > 0;
  return {std::vector(nest.levels.size(), !has_totals),
          std::max<std::int64_t>(1, tuning.most_threads / team), is_contended};
}

/// For a dividend of zero or more, and a divisor that is positive wherever the result is used.
Expr divide_up(Expr a, Value* b) {
  const Expr divisor = a.wrap(b).apply(OpCode::max, 1);
  return a.wrap(a.builder().emit(OpCode::div, {a + divisor.value() - 1, divisor},
                                 DivAttributes{.divisor_is_positive = true}));
}

class Spreader {
 public:
  Spreader(Builder& builder, Mapping& mapping, const Op& loop, const Cloner& host)
      : b_(builder),
        loop_(loop),
        host_(host),
        nest_(Nest::of(loop)),
        contention_(Contention::of(nest_)),
        team_(mapping.team_for(nest_)),
        division_(divide(nest_, contention_, team_, mapping.tuning())),
        writer_(builder, mapping, team_) {
    for (std::size_t level = 0; level < nest_.levels.size(); ++level) {
      (division_.is_spread[level] ? spread_sizes_ : dealt_sizes_)
          .push_back(length_of(b_, host(nest_.levels[level].count())));
    }
    spread_count_ = product(b_, spread_sizes_);
    dealt_count_ = product(b_, dealt_sizes_);
    chunks_ = Expr(b_, dealt_count_).apply(OpCode::min, division_.most_chunks);
  }

  void run(const std::function<void(KernelWriter&)>& import, const Values& cells) {
    if (division_.is_atomic) {
      prepare_atomics(import);
    } else if (division_.most_chunks > 1 && chunks_ != b_.integer(1)) {
      for (Value* accumulator : contention_.accumulators)
        copies_.push_back(cleared_copies(accumulator));
    }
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
    for (std::size_t k = 0; k < copies_.size(); ++k)
      add_up(host_(contention_.accumulators[k]), copies_[k]);
    const Values scratch = concat(copies_, partials);
    for (Value* buffer : std::views::reverse(scratch)) b_.create(OpCode::release, {buffer});
    for (const auto& [accumulator, sums] : std::views::reverse(sums_)) sums.finish();
  }

 private:
  void prepare_atomics(const std::function<void(KernelWriter&)>& import) {
    for (Value* accumulator : contention_.accumulators) {
      if (is_float(accumulator->dtype()))
        sums_.emplace_back(accumulator, IntegerSums(b_, host_(accumulator)));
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
      const Value* whole = Access::of(*add, nest_.outermost()).array;
      const auto found = std::ranges::find(sums_, whole, &decltype(sums_)::value_type::first);
      if (found == sums_.end()) continue;
      writer_.replace(add, [this, add, whole, found, method] {
        const auto part = [&](Value* x) { return writer_.same_part(x, whole, add->operands[0]); };
        (found->second.*method)(part, writer_(add->operands[1]), writer_(add->operands_from(2)));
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

  Value* reshaped(Value* buffer, Dims dims) const {
    return b_.emit(OpCode::reshape, {buffer}, {}, {{buffer->dtype(), std::move(dims)}});
  }

  Value* cleared_copies(Value* accumulator) const {
    Value* copies = b_.emit(OpCode::alloc, {}, {}, {host_(accumulator)->type.outer(chunks_)});
    clear(b_, {copies});
    return copies;
  }

  Values run_block(Value* block, Expr units) {
    const Expr first = Expr(b_, block) * block_size;
    return share(b_, (units - first.value()).apply(OpCode::min, block_size), block_size,
                 loop_.as<LoopAttributes>().outputs, [&](Value* i) { return run_unit(first + i); });
  }

  /// One chunk, at one choice of the indices that are spread.
  Values run_unit(Value* unit) {
    if (dealt_sizes_.empty()) return run_iteration(unit, nullptr);
    // Neighbouring threads are to differ in the innermost index.
    const bool is_chunk_first = division_.is_spread.back();
    const Values parts = is_chunk_first ? unflatten(b_, unit, {chunks_, spread_count_})
                                        : unflatten(b_, unit, {spread_count_, chunks_});
    Value* chunk = parts[is_chunk_first ? 0 : 1];
    Value* place = parts[is_chunk_first ? 1 : 0];
    for (std::size_t k = 0; k < copies_.size(); ++k)
      writer_.bind(contention_.accumulators[k], b_.index(copies_[k], {chunk}));
    if (chunks_ == dealt_count_) return run_iteration(place, chunk);
    Value* steps = divide_up(Expr(b_, dealt_count_) - chunk, chunks_);
    return share(b_, steps, 1, loop_.as<LoopAttributes>().outputs, [&](Value* step) {
      return run_iteration(place, Expr(b_, step) * chunks_ + chunk);
    });
  }

  Values run_iteration(Value* place, Value* dealt) {
    const Values spread_indices = unflatten(b_, place, spread_sizes_);
    const Values dealt_indices = unflatten(b_, dealt, dealt_sizes_);
    auto next_spread = spread_indices.begin();
    auto next_dealt = dealt_indices.begin();
    Values indices;
    for (const bool is_spread : division_.is_spread)
      indices.push_back(is_spread ? *next_spread++ : *next_dealt++);
    return writer_.copy_iteration(nest_, indices);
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

  void add_up(Value* accumulator, Value* copies) const {
    const std::int64_t size = *accumulator->type.constant_size();
    Value* to = reshaped(accumulator, {size});
    Value* from = reshaped(copies, {chunks_, size});
    const std::int64_t chunks =
        chunks_->is_constant() ? chunks_->scalar.as_int() : division_.most_chunks;
    int team = chunks < warp_size ? 1 : warp_size;
    if (chunks >= warp_size * block_size) team = block_size;
    launch(b_, b_.integer(size), team, [&](Value* i) {
      const auto term = [&](Value* chunk) { return Values{b_.index(from, {chunk, i})}; };
      b_.write(OpCode::acc_add, to, share(b_, chunks_, team, {Combine::sum}, term)[0], {i});
    });
  }

  Builder& b_;
  const Op& loop_;
  const Cloner& host_;
  Nest nest_;
  Contention contention_;
  int team_;
  Division division_;
  KernelWriter writer_;
  Values spread_sizes_;
  Values dealt_sizes_;
  Value* spread_count_ = nullptr;
  Value* dealt_count_ = nullptr;
  Value* chunks_ = nullptr;
  Values copies_;
  std::vector<std::pair<const Value*, IntegerSums>> sums_;
};

}  // namespace

void spread(Builder& builder, Mapping& mapping, const Op& loop, const Cloner& host,
            const std::function<void(KernelWriter&)>& import, const Values& cells) {
  Spreader(builder, mapping, loop, host).run(import, cells);
}

}  // namespace adjoin::gpu
