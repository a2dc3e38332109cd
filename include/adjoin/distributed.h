// Several processes, or ranks, that run one program and communicate through MPI.
//
// A collective is an effect: every rank must reach the same ones in the same order, with trees of
// the same keys, types and shapes. The leaves of a tree travel together. Under a derivative, all
// ranks differentiate together, so a gradient is that of the sum of all ranks' results.
#pragma once

#include "adjoin/data.h"
#include "adjoin/files.h"
#include "adjoin/tree.h"

namespace adjoin {
namespace detail {

using LeafNames = std::vector<std::string>;

template <class T>
LeafNames leaf_names(const T& tree) {
  LeafNames names;
  for (const auto& [name, leaf] : detail::named_leaves(detail::lift(tree))) names.push_back(name);
  return names;
}

Leaves all_sum(const LeafNames& names, const Leaves& leaves, Location where);
Leaves all_mean(const LeafNames& names, const Leaves& leaves, Location where);
Leaves all_gather(const LeafNames& names, const Leaves& leaves, Location where);
Leaves reduce_scatter(const LeafNames& names, const Leaves& leaves, Location where);
Leaves broadcast(const LeafNames& names, const Leaves& leaves, int root, Location where);
std::pair<Leaves, Leaves> exchange(const LeafNames& names, const FlatTree& to_previous,
                                   const FlatTree& to_next, bool is_periodic, Location where);
void save_on_first_rank(const std::filesystem::path& path, const NamedLeaves& leaves,
                        const Metadata& metadata, Location where);
/// Reports the cause with this rank's number, and ends every rank.
[[noreturn]] void end_job(const std::string& cause);

}  // namespace detail

namespace distributed {

// The first call of anything here connects to the other ranks, and so may wait for them. A program
// that no launcher has started is rank 0 of 1, and loads no MPI.
int rank(Location where = Location::current());
/// How many ranks there are.
int size(Location where = Location::current());

/// The sum over the ranks. Integers wrap, and bools are counted in i64.
template <class T>
auto all_sum(const T& tree, Location where = Location::current()) {
  return detail::with_leaves(detail::lift(tree),
                             detail::all_sum(detail::leaf_names(tree), tree::leaves(tree), where));
}

/// The mean over the ranks, as of a tree of gradients. Integers and bools give f64.
template <class T>
auto all_mean(const T& tree, Location where = Location::current()) {
  return detail::with_leaves(detail::lift(tree),
                             detail::all_mean(detail::leaf_names(tree), tree::leaves(tree), where));
}

/// Every rank's leaves, along a new first axis.
template <class T>
auto all_gather(const T& tree, Location where = Location::current()) {
  detail::Pattern<decltype(detail::lift(tree))> pattern;
  return pattern.fill_stacked(detail::all_gather(detail::leaf_names(tree),
                                                 pattern.record(detail::lift(tree)).leaves, where));
}

/// Each leaf has a row for each rank. Rank r gets row r, summed over the ranks.
template <class T>
auto reduce_scatter(const T& tree, Location where = Location::current()) {
  return detail::with_leaves(detail::lift(tree), detail::reduce_scatter(detail::leaf_names(tree),
                                                                        tree::leaves(tree), where));
}

/// Gives every rank the root's tree. The other ranks' trees supply only the types and shapes.
template <class T>
auto broadcast(const T& tree, int root = 0, Location where = Location::current()) {
  return detail::with_leaves(
      detail::lift(tree),
      detail::broadcast(detail::leaf_names(tree), tree::leaves(tree), root, where));
}

struct ExchangeOptions {
  /// Whether the first and the last rank are neighbours. If not, each gets zeros from its outer
  /// side.
  bool periodic = false;
};

/// Sends two trees of one type to the ranks on either side, and gives what they have sent here:
/// first what is from the previous rank, and then what is from the next.
template <class T>
auto exchange(const T& to_previous, const T& to_next, ExchangeOptions options = {},
              Location where = Location::current()) {
  const auto pattern = detail::lift(to_previous);
  const auto [from_previous, from_next] =
      detail::exchange(detail::leaf_names(pattern), detail::flatten(pattern),
                       detail::flatten(detail::lift(to_next)), options.periodic, where);
  return std::pair(detail::with_leaves(pattern, from_previous),
                   detail::with_leaves(pattern, from_next));
}

/// This rank's share: every `size`th sample, without the last few that would make the shares
/// unequal. A loader's position in it is the same on all ranks. Among several ranks, an undamaged
/// sample replaces each damaged one, so that their batches stay equal.
data::Dataset shard(const data::Dataset& dataset, Location where = Location::current());

/// `aj::save` of rank 0's tree. Every rank calls it, and returns once the file is whole, or throws.
template <class T>
void save(const std::filesystem::path& path, const T& tree, const Metadata& metadata = {},
          Location where = Location::current()) {
  detail::save_on_first_rank(path, detail::named_leaves(detail::lift(tree)), metadata, where);
}

}  // namespace distributed
}  // namespace adjoin
