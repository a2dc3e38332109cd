// Batching.
#pragma once

#include "adjoin/tree.h"

namespace adjoin {

/// In `in_axes`: every instance receives the whole argument.
inline constexpr std::optional<int> unmapped;

struct VmapOptions {
  /// The axis to map over: one entry for each argument, or one for all.
  std::vector<std::optional<int>> in_axes = {0};
  /// Where the mapped axis goes in each result.
  int out_axes = 0;
};

namespace detail {

Leaves vmap(FlatFunction function, const std::vector<Leaves>& arguments, const VmapOptions& options,
            Location where);

}  // namespace detail

/// `f` applied to each slice of its arguments, with the results stacked.
template <class F>
auto vmap(F f, VmapOptions options = {}, Location where = Location::current()) {
  return [f = std::move(f), options = std::move(options), where](const auto&... arguments) {
    const auto inputs =
        detail::retype<detail::Slicing>(std::make_tuple(detail::lift(arguments)...));
    detail::Pattern<detail::AppliedResult<const F, decltype(inputs)>> result;
    const auto function = [&](const detail::Leaves& leaves) {
      return result.record(detail::apply_lifted(f, detail::with_leaves(inputs, leaves)));
    };
    return result.fill_stacked(
        detail::vmap(function, {tree::leaves(arguments)...}, options, where));
  };
}

}  // namespace adjoin
