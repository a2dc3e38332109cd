#include "sparsity/direct/assembly.h"

#include <algorithm>
#include <map>

#include "ir/expr.h"
#include "sparsity/direct/terms.h"

namespace adjoin::sparsity {
namespace {

using namespace ir;

/// A store whose elements go to more entries than this each, as a constant may, gets its own loop.
constexpr int most_sweeps = 4;

/// Element `sources[k]` of a store is added to entry `targets[k]`.
struct Moves {
  Numbers sources;
  Numbers targets;
};

/// One pass over a store: the entry that each of its elements is added to. A scalar store is
/// broadcast.
struct Sweep {
  Value* store;
  Numbers targets;
};

/// Sweeps, grouped by the shape of their loops.
using Sweeps = std::map<runtime::Extents, std::vector<Sweep>>;

std::vector<Moves> find_moves(const Slopes& result, const std::vector<Store>& stores,
                              const Destinations& destinations) {
  std::vector<Moves> moves(stores.size());
  const auto move = [&](const Slope& slope, std::int32_t row, std::int32_t column) {
    const std::span<const std::int32_t> columns = destinations.pattern.row(row);
    const auto found = std::ranges::lower_bound(columns, column);
    if (found == columns.end() || *found != column) return;
    const std::int64_t entry = destinations.pattern.offsets[row] + (found - columns.begin());
    moves[slope.store].sources.push_back(stores[slope.store].value->type.is_scalar() ? 0
                                                                                     : slope.run);
    moves[slope.store].targets.push_back(destinations.positions[entry]);
  };
  for (std::int32_t i = 0; i < result.size(); ++i) {
    for (const Slope& slope : result.of(i)) {
      const std::int32_t j = slope.column;
      if (!destinations.is_symmetric || j <= i) move(slope, i, j);
      if (destinations.is_symmetric && j < i) move(slope, j, i);
    }
  }
  return moves;
}

/// Removes one move for each element that has one, and gives their targets. Nothing if most
/// elements have none.
std::optional<Numbers> take_sweep(Moves& moves, std::int64_t size) {
  if (2 * std::ssize(moves.sources) < size) return std::nullopt;
  Numbers targets(size, absent);
  Moves rest;
  for (std::size_t k = 0; k < moves.sources.size(); ++k) {
    std::int32_t& target = targets[moves.sources[k]];
    if (target == absent) {
      target = moves.targets[k];
    } else {
      rest.sources.push_back(moves.sources[k]);
      rest.targets.push_back(moves.targets[k]);
    }
  }
  if (2 * std::ranges::count(targets, absent) > size) return std::nullopt;
  moves = std::move(rest);
  return targets;
}

/// A constant slope usually goes to a few entries in each iteration of some loop, so add it to that
/// loop's sweeps.
void share_out(Value* scalar, Moves& moves, Sweeps& sweeps) {
  const std::int64_t count = std::ssize(moves.targets);
  for (auto& [shape, together] : sweeps) {
    const std::int64_t size = runtime::element_count(shape);
    const std::int64_t rounds = count / size;
    if (count % size != 0 || rounds > most_sweeps) continue;
    for (std::int64_t round = 0; round < rounds; ++round) {
      Numbers targets(size);
      for (std::int64_t k = 0; k < size; ++k) targets[k] = moves.targets[(k * rounds) + round];
      together.push_back({scalar, std::move(targets)});
    }
    moves = {};
    return;
  }
}

/// Whether two lists of targets differ by a constant, as adjacent entries of a row or column do.
bool are_parallel(const Numbers& a, const Numbers& b) {
  return std::ranges::equal(a, b, [&](std::int32_t x, std::int32_t y) {
    return x != absent && y != absent && x - y == a[0] - b[0];
  });
}

Value* emit_index(Builder& builder, const Space& space, const Numbers& numbers) {
  Value* formula = space.is_complete(numbers) ? space.emit_affine(builder, numbers) : nullptr;
  return formula ? formula : space.emit_lookup(builder, numbers);
}

void emit_moves(Builder& builder, Value* entries, Value* store, const Moves& moves) {
  const std::int64_t count = std::ssize(moves.sources);
  builder.for_each({count}, [&](const Values& move) {
    const Space space = Space().in_loop(move[0], count);
    Values source;
    for (const Numbers& along_axis : split_by_axes(moves.sources, store->type.dims))
      source.push_back(emit_index(builder, space, along_axis));
    Value* slope = builder.index(store, source);
    builder.write(OpCode::acc_add, entries, slope, {emit_index(builder, space, moves.targets)});
  });
}

/// Each group shares one table of targets.
std::vector<std::vector<const Sweep*>> parallel_groups(const std::vector<Sweep>& sweeps) {
  std::vector<std::vector<const Sweep*>> groups;
  for (const Sweep& sweep : sweeps) {
    const auto found = std::ranges::find_if(
        groups, [&](const auto& group) { return are_parallel(sweep.targets, group[0]->targets); });
    (found == groups.end() ? groups.emplace_back() : *found).push_back(&sweep);
  }
  for (std::vector<const Sweep*>& group : groups)
    std::ranges::stable_sort(group, {}, [](const Sweep* sweep) { return sweep->targets[0]; });
  return groups;
}

void emit_sweeps(Builder& builder, Value* entries, const runtime::Extents& shape,
                 const std::vector<Sweep>& sweeps) {
  builder.for_each(Dims(shape.begin(), shape.end()), [&](const Values& indices) {
    Space space;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      space = space.in_loop(indices[axis], shape[axis]);
    for (const std::vector<const Sweep*>& group : parallel_groups(sweeps)) {
      const Numbers& first = group[0]->targets;
      const Expr position(builder, emit_index(builder, space, first));
      for (const Sweep* sweep : group) {
        const auto& [store, targets] = *sweep;
        Value* slope = store->type.is_scalar() ? store : builder.index(store, indices);
        if (!space.is_complete(targets)) {
          const Expr is_wanted(builder, space.emit_presence(builder, targets));
          slope = select(is_wanted, slope, builder.constant(slope->dtype(), 0));
        }
        builder.write(OpCode::acc_add, entries, slope, {position + (targets[0] - first[0])});
      }
    }
  });
}

}  // namespace

void assemble(Builder& builder, Value* entries, const Slopes& result,
              const std::vector<Store>& stores, const Destinations& destinations) {
  std::vector<Moves> moves = find_moves(result, stores, destinations);
  Sweeps sweeps;
  for (std::size_t k = 0; k < stores.size(); ++k) {
    Value* store = stores[k].value;
    runtime::Extents shape;
    for (const Dim& dim : store->type.dims) shape.push_back(dim.constant());
    const std::int64_t size = runtime::element_count(shape);
    if (std::ssize(moves[k].sources) > most_sweeps * size) continue;
    for (int round = 0; round < most_sweeps; ++round) {
      std::optional<Numbers> targets = take_sweep(moves[k], size);
      if (!targets) break;
      sweeps[shape].push_back({store, std::move(*targets)});
    }
  }
  for (std::size_t k = 0; k < stores.size(); ++k) {
    if (stores[k].value->type.is_scalar()) share_out(stores[k].value, moves[k], sweeps);
  }
  for (const auto& [shape, together] : sweeps) emit_sweeps(builder, entries, shape, together);
  for (std::size_t k = 0; k < stores.size(); ++k) {
    if (!moves[k].sources.empty()) emit_moves(builder, entries, stores[k].value, moves[k]);
  }
}

}  // namespace adjoin::sparsity
