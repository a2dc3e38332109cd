#include "transforms/sparsity/direct/assembly.h"

#include <algorithm>
#include <map>

#include "ir/expr.h"
#include "transforms/sparsity/direct/terms.h"

namespace adjoin::sparsity {
namespace {

using namespace ir;

/// A store that goes to more places than this, as a constant may, is moved by a loop of its own.
constexpr int most_sweeps = 4;

/// Element `sources[k]` of a store is added to entry `targets[k]`.
struct Moves {
  Numbers sources;
  Numbers targets;
};

/// For each element of a store, an entry that it is added to.
struct Sweep {
  Value* store;
  Numbers targets;
};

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

/// Takes a move for each element that has one, unless most have none.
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

void emit_sweeps(Builder& builder, Value* entries, const std::vector<Sweep>& sweeps) {
  const Dims& dims = sweeps[0].store->type.dims;
  builder.for_each(dims, [&](const Values& indices) {
    Space space;
    for (std::size_t axis = 0; axis < dims.size(); ++axis)
      space = space.in_loop(indices[axis], dims[axis].constant());
    for (const auto& [store, targets] : sweeps) {
      Value* slope = builder.index(store, indices);
      if (!space.is_complete(targets)) {
        const Expr is_wanted(builder, space.emit_presence(builder, targets));
        slope = select(is_wanted, slope, builder.constant(slope->dtype(), 0));
      }
      builder.write(OpCode::acc_add, entries, slope, {emit_index(builder, space, targets)});
    }
  });
}

}  // namespace

void assemble(Builder& builder, Value* entries, const Slopes& result,
              const std::vector<Store>& stores, const Destinations& destinations) {
  std::vector<Moves> moves = find_moves(result, stores, destinations);
  std::map<runtime::Extents, std::vector<Sweep>> sweeps;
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
  for (const auto& [shape, together] : sweeps) emit_sweeps(builder, entries, together);
  for (std::size_t k = 0; k < stores.size(); ++k) {
    if (!moves[k].sources.empty()) emit_moves(builder, entries, stores[k].value, moves[k]);
  }
}

}  // namespace adjoin::sparsity
