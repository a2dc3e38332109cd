// The collectives, as array functions.
#include "ir/analysis/collectives.h"
#include "adjoin/creation.h"
#include "adjoin/distributed.h"
#include "adjoin/elementwise.h"
#include "mpi/hash.h"
#include "mpi/world.h"
#include "trace/shapes.h"
#include "trace/tracer.h"

namespace adjoin {
namespace {

using detail::LeafNames;
using detail::Leaves;
using ir::Collective;
using trace::reject;
using trace::Trace;
using Kind = Collective::Kind;

const mpi::World& world(Location where) {
  detail::note(where);
  return mpi::World::get(trace::here());
}

std::int64_t naming_of(const LeafNames& names) {
  std::string all;
  bool has_keys = false;
  for (std::size_t k = 0; k < names.size(); ++k) {
    has_keys |= names[k] != "array" && names[k] != std::to_string(k);
    all += names[k] + '\0';
  }
  return has_keys ? static_cast<std::uint32_t>(mpi::hash_of(all)) : 0;
}

/// Emits the collective op. `operand(trace, k)` gives its operand for leaf k.
Leaves communicate(Kind kind, int option, const LeafNames& names, const Leaves& leaves,
                   detail::FunctionRef<ir::Value*(Trace&, std::size_t)> operand) {
  const Collective collective{
      .kind = kind, .ranks = distributed::size(), .option = option, .naming = naming_of(names)};
  return Trace::apply([&](Trace& trace) {
    ir::Values operands;
    for (std::size_t k = 0; k < leaves.size(); ++k) operands.push_back(operand(trace, k));
    trace.expect_effects();
    return trace.wrap_interleaved(trace.builder().create(ir::OpCode::collective, operands,
                                                         ir::CollectiveAttributes{collective}),
                                  trace::forms_of(leaves));
  });
}

Leaves communicate(Kind kind, int option, const LeafNames& names, const Leaves& leaves) {
  return communicate(kind, option, names, leaves, [&](Trace& trace, std::size_t k) {
    return trace.value(trace::interleaved(leaves[k]));
  });
}

Leaves with_bools_as_counts(Leaves leaves) {
  for (Array& leaf : leaves) {
    if (leaf.dtype() == DType::boolean) leaf = astype(leaf, DType::i64);
  }
  return leaves;
}

}  // namespace

int distributed::rank(Location where) { return world(where).rank(); }

int distributed::size(Location where) { return world(where).size(); }

void detail::end_job(const std::string& cause) { world({}).end_job(cause); }

Leaves detail::all_sum(const LeafNames& names, const Leaves& leaves, Location where) {
  note(where);
  return communicate(Kind::all_sum, 0, names, with_bools_as_counts(leaves));
}

Leaves detail::all_mean(const LeafNames& names, const Leaves& leaves, Location where) {
  const double ranks = distributed::size(where);
  Leaves wide = leaves;
  for (Array& leaf : wide) {
    // A sum may overflow a type that its mean fits.
    if (!is_inexact(leaf.dtype())) leaf = astype(leaf, DType::f64);
    if (is_half(leaf.dtype())) leaf = astype(leaf, DType::f32);
  }
  Leaves means = communicate(Kind::all_sum, 0, names, wide);
  for (std::size_t k = 0; k < means.size(); ++k) {
    means[k] = means[k] / ranks;
    if (is_half(leaves[k].dtype())) means[k] = astype(means[k], leaves[k].dtype());
  }
  return means;
}

Leaves detail::all_gather(const LeafNames& names, const Leaves& leaves, Location where) {
  note(where);
  return communicate(Kind::all_gather, 0, names, leaves);
}

Leaves detail::reduce_scatter(const LeafNames& names, const Leaves& leaves, Location where) {
  const int ranks = distributed::size(where);
  const Leaves terms = with_bools_as_counts(leaves);
  return communicate(Kind::reduce_scatter, 0, names, terms, [&](Trace& trace, std::size_t k) {
    ir::Value* rows = trace.value(trace::interleaved(terms[k]));
    const ir::Type type = trace::type_of(terms[k]);
    if (type.is_scalar() || !trace::may_be_equal({type.dims[0]}, {ranks})) {
      reject(ErrorKind::shape,
             "reduce_scatter needs a row for each of the {} ranks, and was given {}; reshape it",
             ranks, type);
    }
    return trace::conform(trace.builder(), rows, rows->type.inner().outer(ranks).dims,
                          "reduce_scatter");
  });
}

Leaves detail::broadcast(const LeafNames& names, const Leaves& leaves, int root, Location where) {
  const int ranks = distributed::size(where);
  if (root < 0 || root >= ranks) {
    reject(ErrorKind::value, "the root of broadcast is {}; give a rank from 0 to {}", root,
           ranks - 1);
  }
  return communicate(Kind::broadcast, root, names, leaves);
}

std::pair<Leaves, Leaves> detail::exchange(const LeafNames& names, const FlatTree& to_previous,
                                           const FlatTree& to_next, bool is_periodic,
                                           Location where) {
  require_same_structure(to_previous, to_next, "the two trees of exchange", where);
  note(where);
  const std::size_t count = to_previous.leaves.size();
  Leaves both = to_previous.leaves;
  both.insert(both.end(), to_next.leaves.begin(), to_next.leaves.end());
  for (std::size_t k = 0; k < count; ++k) {
    // A weakly typed number takes the type of the leaf that goes to the other neighbour.
    Array& own = both[trace::is_weak(both[k]) ? k : k + count];
    const Array other = both[trace::is_weak(both[k]) ? k + count : k];
    if (!trace::is_weak(other) && trace::adapts_to(trace::element_type(own), other.dtype()))
      own = astype(own, other.dtype());
  }
  const auto operand = [&](Trace& trace, std::size_t k) {
    const ir::Type wanted = trace::type_of(both[k % count]);
    const ir::Type given = trace::type_of(both[k]);
    const bool has_shape = trace::may_be_equal(given.dims, wanted.dims);
    if (!has_shape || given.dtype != wanted.dtype) {
      reject(has_shape ? ErrorKind::type : ErrorKind::shape,
             "exchange sends {} to the previous rank and {} to the next; give them one type",
             wanted, given);
    }
    return trace::conform(trace.builder(), trace.value(trace::interleaved(both[k])),
                          trace::interleaved(wanted).dims, "exchange");
  };
  const Leaves received = communicate(Kind::exchange, is_periodic ? 1 : 0, names, both, operand);
  const auto middle = received.begin() + static_cast<std::ptrdiff_t>(count);
  return {{received.begin(), middle}, {middle, received.end()}};
}

}  // namespace adjoin
