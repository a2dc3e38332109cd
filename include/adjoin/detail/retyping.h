// How the C++ type of a tree changes when its numbers become arrays, or its leaves gain or lose
// axes.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "adjoin/array.h"

namespace adjoin::detail {

/// Specialised for a type that a tree holds as one array of a fixed `rank`, such as an Eigen
/// matrix. It has `pack` and `unpack`, and names the types that hold the array with one more axis
/// (`Batch`), without its first axis (`Row`), and as `vmap` passes it to its function (`Slice`).
template <class T>
struct Packing;

template <class T>
concept Packed = requires { Packing<T>::rank; };

template <class T>
concept Leaf = std::same_as<T, Array> || Packed<T>;

/// Applies `Rule::apply` to all that a tree's containers hold. A struct's fields cannot change.
template <class Rule, class T>
struct Retype {
  using Type = decltype(Rule::apply(std::declval<const T&>()));
  static Type apply(const T& tree) { return Rule::apply(tree); }
};

template <class Rule, class T>
using Retyped = typename Retype<Rule, std::decay_t<T>>::Type;

template <class Rule, class T>
Retyped<Rule, T> retype(const T& tree) {
  return Retype<Rule, std::decay_t<T>>::apply(tree);
}

template <class Rule, class... Ts>
struct Retype<Rule, std::tuple<Ts...>> {
  using Type = std::tuple<Retyped<Rule, Ts>...>;
  static Type apply(const std::tuple<Ts...>& tree) {
    return std::apply([](const auto&... child) { return Type(detail::retype<Rule>(child)...); },
                      tree);
  }
};

template <class Rule, class A, class B>
struct Retype<Rule, std::pair<A, B>> {
  using Type = std::pair<Retyped<Rule, A>, Retyped<Rule, B>>;
  static Type apply(const std::pair<A, B>& tree) {
    return {detail::retype<Rule>(tree.first), detail::retype<Rule>(tree.second)};
  }
};

template <class Rule, class T>
struct Retype<Rule, std::optional<T>> {
  using Type = std::optional<Retyped<Rule, T>>;
  static Type apply(const std::optional<T>& tree) {
    return tree ? Type(detail::retype<Rule>(*tree)) : Type();
  }
};

template <class Rule, class T, class Allocator>
struct Retype<Rule, std::vector<T, Allocator>> {
  using Type = std::vector<Retyped<Rule, T>>;
  static Type apply(const std::vector<T, Allocator>& tree) {
    Type changed;
    changed.reserve(tree.size());
    for (const T& child : tree) changed.push_back(detail::retype<Rule>(child));
    return changed;
  }
};

template <class Rule, class T, std::size_t N>
struct Retype<Rule, std::array<T, N>> {
  using Type = std::array<Retyped<Rule, T>, N>;
  static Type apply(const std::array<T, N>& tree) {
    return std::apply([](const auto&... child) { return Type{detail::retype<Rule>(child)...}; },
                      tree);
  }
};

template <class Rule, class Key, class T, class Less>
struct Retype<Rule, std::map<Key, T, Less>> {
  using Type = std::map<Key, Retyped<Rule, T>, Less>;
  static Type apply(const std::map<Key, T, Less>& tree) {
    Type changed(tree.key_comp());
    for (const auto& [key, child] : tree) changed.emplace(key, detail::retype<Rule>(child));
    return changed;
  }
};

/// The traceable type that replaces a number or a matrix of numbers: `double` is lifted to `Array`.
template <class T>
struct Lift {
  using Type = std::conditional_t<std::convertible_to<T, Array> && !Packed<T>, Array, T>;
  static Type apply(const T& tree) { return tree; }
};

struct Lifting {
  template <class T>
  static typename Lift<T>::Type apply(const T& node) {
    return Lift<T>::apply(node);
  }
};

template <class T>
using Lifted = Retyped<Lifting, T>;

template <class T>
Lifted<T> lift(const T& tree) {
  return detail::retype<Lifting>(tree);
}

/// A `Retype` rule that replaces each type `T` that has a `Packing` by `Replacement<T>`. The result
/// serves as a pattern for `with_leaves`.
template <template <class> class Replacement>
struct Repacking {
  template <class T>
  static auto apply(const T& node) {
    if constexpr (Packed<T>) {
      return Replacement<T>();
    } else {
      return node;
    }
  }
};

template <class T>
using BatchOf = typename Packing<T>::Batch;
template <class T>
using RowOf = typename Packing<T>::Row;
template <class T>
using SliceOf = typename Packing<T>::Slice;

using Stacking = Repacking<BatchOf>;
using TakingRows = Repacking<RowOf>;
using Slicing = Repacking<SliceOf>;

template <class T>
using Stacked = Retyped<Stacking, T>;

template <class T>
concept PackedScalar = Packed<T> && Packing<T>::rank == 0;

/// The type that holds the derivative of one result leaf with respect to one input leaf.
template <class Result, class Input>
struct JacobianBlock {
  using Type = std::conditional_t<PackedScalar<Result>, Input,
                                  std::conditional_t<PackedScalar<Input>, Result, Array>>;
};

/// A `Retype` rule that maps a tree of inputs to the Jacobian blocks of one result.
template <class Result>
struct BlocksOf {
  template <class T>
  static auto apply(const T& input) {
    if constexpr (Leaf<T>) {
      return typename JacobianBlock<Result, T>::Type();
    } else {
      return input;
    }
  }
};

/// A `Retype` rule that maps a tree of results to their Jacobian blocks for one input.
template <class Input>
struct BlocksIn {
  template <class T>
  static auto apply(const T& result) {
    if constexpr (Leaf<T>) {
      return typename JacobianBlock<T, Input>::Type();
    } else {
      return result;
    }
  }
};

}  // namespace adjoin::detail
