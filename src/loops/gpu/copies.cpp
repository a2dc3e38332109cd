#include "loops/gpu/copies.h"

#include <algorithm>
#include <ranges>

#include "loops/buffers/access.h"
#include "loops/gpu/columns.h"

namespace adjoin::gpu {
namespace {

using namespace ir;

/// For all the copies that a unit keeps in scratch.
constexpr std::int64_t most_bytes_of_a_thread = 512;
constexpr std::int64_t most_bytes_of_a_team = 64 << 10;
constexpr std::size_t most_sums_in_a_kernel = 4;

std::int64_t size_of(const Value* buffer) { return buffer->type.constant_size().value_or(0); }

/// Whether the accumulator has an element for each choice of these levels' indices, and all the
/// adds go to that one.
bool has_element_for_each(const std::vector<Loop>& levels, const Value* accumulator,
                          const Nest& nest, const Contention& contention) {
  Values indices;
  Dims dims;
  for (const Loop& level : levels) {
    indices.push_back(level.index());
    dims.emplace_back(level.constant_count().value_or(0));
  }
  return dims == accumulator->type.dims && std::ranges::all_of(contention.adds, [&](const Op* add) {
           const loops::Access access = loops::Access::of(*add, nest.outermost());
           return access.array != accumulator || access.indices == indices;
         });
}

}  // namespace

Copies::Copies(Builder& builder, const Nest& nest, const Contention& contention, const Cloner& host,
               Value* chunks, int team, bool is_aligned)
    : b_(builder), chunks_(chunks), team_(team), is_aligned_(is_aligned) {
  std::vector<Loop> spread;
  for (std::size_t level = 0; level < nest.levels.size(); ++level) {
    if (contention.separates[level]) spread.push_back(nest.levels[level]);
  }
  std::int64_t room = team == 1 ? most_bytes_of_a_thread : most_bytes_of_a_team;
  std::map<std::int64_t, Values> to_clear;
  for (Value* source : contention.accumulators) {
    Copy copy{source, host(source),
              b_.emit(OpCode::alloc, {}, {}, {host(source)->type.outer(chunks)}), Way::cleared};
    const std::int64_t bytes = size_of(source) * byte_size(source->dtype());
    if (spread.empty() && bytes <= room) {
      room -= bytes;
      copy.way = Way::in_scratch;
    } else if (!spread.empty() && has_element_for_each(spread, source, nest, contention)) {
      copy.way = Way::one_element;
    } else {
      to_clear[size_of(source)].push_back(copy.chunks);
    }
    copies_.push_back(copy);
  }
  for (const auto& [size, buffers] : to_clear) clear(b_, buffers, true);
}

Value* Copies::flat(Value* buffer, const Dims& leading) const {
  Type each = buffer->type;
  each.dims.erase(each.dims.begin(), each.dims.begin() + std::ssize(leading));
  Dims dims = leading;
  dims.emplace_back(each.constant_size().value_or(0));
  return b_.emit(OpCode::reshape, {buffer}, {}, {{buffer->dtype(), dims}});
}

Values Copies::run_unit(KernelWriter& writer, Value* chunk, const Values& spread, int width,
                        const std::function<Values()>& unit) const {
  std::vector<std::pair<Value*, Value*>> kept;
  for (const Copy& copy : copies_) {
    Value* own = b_.index(flat(copy.chunks, {chunks_}), {chunk});
    const Type type{own->dtype(), copy.accumulator->type.dims};
    Value* zero = b_.constant(type.dtype, 0);
    if (copy.way == Way::in_scratch) {
      Value* scratch = b_.emit(OpCode::alloc, {}, {}, {Type{type.dtype, own->type.dims}});
      share_in_vectors(b_, size_of(own), type.dtype, team_, is_aligned_,
                       [&](Value* i) { b_.write(OpCode::store, scratch, zero, {i}); });
      kept.emplace_back(scratch, std::exchange(own, scratch));
    }
    own = b_.emit(OpCode::reshape, {own}, {}, {type});
    writer.bind(copy.source, own);
    if (copy.way != Way::one_element) continue;
    Values at = spread;
    for_each_lane(b_, spread.back(), width, {}, [&](Value* last) {
      at.back() = last;
      b_.write(OpCode::store, own, zero, at);
      return Values{};
    });
  }
  const Values totals = unit();
  for (const auto& [scratch, own] : std::views::reverse(kept)) {
    share_in_vectors(b_, size_of(own), own->dtype(), team_, is_aligned_,
                     [&](Value* i) { b_.write(OpCode::store, own, b_.index(scratch, {i}), {i}); });
    b_.create(OpCode::release, {scratch});
  }
  return totals;
}

void Copies::add_up(std::int64_t most_chunks, const Values& uncleared) const {
  std::vector<std::vector<Copy>> groups;
  for (const Copy& copy : copies_) {
    auto group = std::ranges::find_if(groups, [&](const std::vector<Copy>& each) {
      return size_of(each[0].source) == size_of(copy.source) && each.size() < most_sums_in_a_kernel;
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(copy);
  }
  const std::int64_t rows = chunks_->is_constant() ? chunks_->scalar.as_int() : most_chunks;
  for (const std::vector<Copy>& group : groups) {
    Columns columns{size_of(group[0].source), chunks_, static_cast<double>(rows),
                    std::vector(group.size(), Combine::sum)};
    Values from;
    Values to;
    for (const Copy& copy : group) {
      columns.dtypes.push_back(copy.source->dtype());
      from.push_back(flat(copy.chunks, {chunks_}));
      to.push_back(flat(copy.accumulator));
    }
    const auto terms = [&](Value* chunk, Value* i) {
      Values each;
      for (Value* matrix : from) each.push_back(b_.index(matrix, {chunk, i}));
      return each;
    };
    reduce_columns(
        b_, columns, [] {}, terms,
        [&](Value* i, const Values& sums) {
          for (std::size_t k = 0; k < sums.size(); ++k) {
            const bool replaces = std::ranges::count(uncleared, group[k].source) > 0;
            b_.write(replaces ? OpCode::store : OpCode::acc_add, to[k], sums[k], {i});
          }
        });
  }
  for (const Copy& copy : std::views::reverse(copies_)) b_.create(OpCode::release, {copy.chunks});
}

}  // namespace adjoin::gpu
