// Trees: what transforms and loops take and return.
//
// A tree is an `Array`; a tuple, pair, vector, std::array, map or optional of trees; an aggregate
// struct; or a copyable class with a member `auto tree_fields() { return std::tie(a, b); }`. Its
// arrays are its leaves. All else in it is static: it is not traced, and `jit` compiles again when
// it changes. A C++ number becomes a leaf, unless it is within a struct or a `Static`. scalar.h and
// eigen.h add `Scalar` and Eigen's matrices, each of which is one leaf.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "adjoin/array.h"
#include "adjoin/detail/fields.h"
#include "adjoin/detail/function_ref.h"
#include "adjoin/detail/retyping.h"

namespace adjoin {

/// Marks an argument of a `jit` or `vmap` function as static. The function receives the plain
/// value. As a field, it marks a float that is held fixed when its struct is differentiated.
template <class T>
struct Static {
  Static(T initial) : value(std::move(initial)) {}
  operator const T&() const { return value; }
  auto tree_fields() { return std::tie(value); }

  T value;
};

namespace detail {

using Leaves = std::vector<Array>;

/// A tree without its C++ type. Two trees of one type match if their `structure` is equal.
struct FlatTree {
  Leaves leaves;
  std::string structure;
};

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Ts>
inline constexpr bool is_instance<Template<Ts...>, Template> = true;

template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t N>
inline constexpr bool is_std_array<std::array<T, N>> = true;

template <class T>
inline constexpr bool is_static_pointer = false;
template <class T>
inline constexpr bool is_static_pointer<Static<T*>> = true;

/// Only these are known to own their elements, in a fixed order, and to hold nothing else.
template <class T>
concept Container = is_instance<T, std::vector> || is_instance<T, std::map> ||
                    is_instance<T, std::set> || is_std_array<T> || std::same_as<T, Shape>;

/// Specialised for a third-party class that is static in a tree. `of(node)` gives a tuple of the
/// parts that tell its values apart.
template <class T>
struct StaticParts;

template <class T>
concept VectorOfScalars = is_instance<T, std::vector> && PackedScalar<typename T::value_type>;

/// Whether a `std::vector<Scalar>` has a leaf for each element, or is one leaf. The second is much
/// quicker, so `jit` and the derivatives use it where the leaves cannot be seen.
enum class Vectors : bool { apart, whole };

/// Walks a tree in a fixed order, handing over its leaves and recording everything else.
class TreeWalker {
 public:
  /// What `on_leaf` does with a leaf.
  enum class Access : std::uint8_t { read, write, both };

  explicit TreeWalker(FunctionRef<void(Array&)> on_leaf, Access access = Access::both,
                      Vectors vectors = Vectors::apart)
      : on_leaf_(on_leaf), access_(access), vectors_(vectors) {}

  /// `IsFixed` says that the node lies within a map's key or a const field.
  template <bool IsFixed = false, class T>
  void walk(T& node) {
    static_assert(!IsFixed || !Leaf<T>, "a leaf of a tree cannot be const, or within what is");
    if constexpr (std::same_as<T, Array>) {
      on_leaf_(node);
    } else if constexpr (Packed<T>) {
      Array leaf = access_ == Access::write ? Array() : Packing<T>::pack(node);
      on_leaf_(leaf);
      if (access_ != Access::read) node = Packing<T>::unpack(leaf);
    } else if constexpr (requires { StaticParts<T>::of(node); }) {
      has_plain_float_ |= requires { requires std::floating_point<typename T::Scalar>; };
      walk_each<true>(StaticParts<T>::of(node));
    } else if constexpr (std::is_const_v<T>) {
      std::remove_const_t<T> copy = node;
      walk<true>(copy);
    } else if constexpr (is_static_pointer<T>) {
      record_pointer(node.value);
    } else if constexpr (is_instance<T, Static>) {
      as_settings([&] { walk<IsFixed>(node.value); });
    } else if constexpr (requires { typename T::NumbersAreSettings; }) {
      as_settings([&] { walk_class<IsFixed>(node); });
    } else if constexpr (requires { node.tree_fields(); }) {
      walk_each<IsFixed>(node.tree_fields());
    } else if constexpr (std::same_as<T, Size>) {
      record(node.value({}));
    } else if constexpr (std::is_class_v<T> && !ComplexElement<T>) {
      walk_class<IsFixed>(node);
    } else if constexpr (std::is_pointer_v<T>) {
      static_assert(
          std::convertible_to<T, std::string_view> || std::is_function_v<std::remove_pointer_t<T>>,
          "a tree would not follow this pointer; pass what it points at, or if only "
          "the address matters, aj::Static(pointer)");
      record_pointer(node);
    } else if constexpr (std::convertible_to<T, std::string_view>) {
      record_text(node);
    } else {
      static_assert(Element<T> || std::is_enum_v<T>, "this type cannot be part of a tree");
      has_plain_float_ |= std::floating_point<T> || ComplexElement<T>;
      record(node);
    }
  }

  std::string take_structure() { return std::move(structure_); }
  /// Whether the tree has a float that is static only because it is a struct's field, and is not
  /// marked `Static`.
  bool has_plain_float() const { return has_plain_float_; }

 private:
  template <class Walk>
  void as_settings(const Walk& walk_part) {
    const bool before = has_plain_float_;
    walk_part();
    has_plain_float_ = before;
  }

  template <bool IsFixed, class T>
  void walk_class(T& node) {
    if constexpr (std::same_as<T, std::string> || std::same_as<T, std::string_view>) {
      record_text(node);
    } else if constexpr (is_instance<T, std::optional>) {
      record(node.has_value());
      if (node) walk<IsFixed>(*node);
    } else if constexpr (std::same_as<T, std::vector<bool>>) {
      record(node.size());
      for (const bool flag : node) record(flag);
    } else if constexpr (is_instance<T, std::map>) {
      record(node.size());
      for (auto& entry : node) {
        as_settings([&] { walk<IsFixed>(entry.first); });
        walk<IsFixed>(entry.second);
      }
    } else if constexpr (Container<T>) {
      record(node.size());
      if constexpr (VectorOfScalars<T> && !IsFixed) {
        record(vectors_);
        if (vectors_ == Vectors::whole) return walk_whole(node);
      }
      for (auto& child : node) walk<IsFixed>(child);
    } else if constexpr (TupleLike<T>) {
      walk_each<IsFixed>(node);
    } else if constexpr (!std::is_empty_v<T>) {
      static_assert(std::is_aggregate_v<T>,
                    "this class is not a tree; use std::vector, std::array or std::map, or give "
                    "it a member `auto tree_fields() { return std::tie(...); }`");
      walk_each<IsFixed>(tie_fields(node));
    }
  }

  template <class T>
  void walk_whole(std::vector<T>& node) {
    Array leaf = access_ == Access::write ? Array() : Packing<T>::pack(node);
    on_leaf_(leaf);
    if (access_ != Access::read) node = Packing<T>::unpack(leaf, node.size());
  }

  template <bool IsFixed, class Tuple>
  void walk_each(Tuple&& children) {
    std::apply([this](auto&... child) { (this->walk<IsFixed>(child), ...); },
               std::forward<Tuple>(children));
  }

  template <class T>
  void record_pointer(T* pointer) {
    if constexpr (std::convertible_to<T*, std::string_view>) {
      record_text(pointer ? pointer : "");
    } else {
      record(pointer);
    }
  }

  /// Records a static value by its bits, so that 0.0 and -0.0 differ.
  template <class T>
  void record(const T& value) {
    structure_.append(reinterpret_cast<const char*>(&value), sizeof(T));
  }

  void record_text(std::string_view text) {
    record(text.size());
    structure_.append(text);
  }

  FunctionRef<void(Array&)> on_leaf_;
  Access access_;
  Vectors vectors_;
  std::string structure_;
  bool has_plain_float_ = false;
};

/// Moves the leaves out of a tree, which can then serve as the pattern for `with_leaves`.
template <class T>
FlatTree take_leaves(T& tree, Vectors vectors = Vectors::apart) {
  FlatTree flat;
  const auto take = [&flat](Array& leaf) { flat.leaves.push_back(std::move(leaf)); };
  TreeWalker walker(take, TreeWalker::Access::read, vectors);
  walker.walk(tree);
  flat.structure = walker.take_structure();
  return flat;
}

template <class T>
FlatTree flatten(T tree, Vectors vectors = Vectors::apart) {
  return take_leaves(tree, vectors);
}

/// `pattern` with its leaves taken from `leaves`, starting at `next`, which moves past them.
template <class T>
T with_leaves(T pattern, const Leaves& leaves, std::size_t& next,
              Vectors vectors = Vectors::apart) {
  const auto put = [&](Array& leaf) { leaf = leaves.at(next++); };
  TreeWalker(put, TreeWalker::Access::write, vectors).walk(pattern);
  return pattern;
}

template <class T>
T with_leaves(T pattern, const Leaves& leaves, Vectors vectors = Vectors::apart) {
  std::size_t next = 0;
  return with_leaves(std::move(pattern), leaves, next, vectors);
}

/// Remembers the form of a tree that a traced function returned, to give its results that form.
template <class T>
class Pattern {
 public:
  Pattern() = default;
  explicit Pattern(Vectors vectors) : vectors_(vectors) {}

  FlatTree record(T tree) { return take_leaves(tree_.emplace(std::move(tree)), vectors_); }
  const T& tree() const { return tree_.value(); }
  T fill(const Leaves& leaves) const { return with_leaves(tree(), leaves, vectors_); }
  /// For leaves that have gained an axis.
  Stacked<T> fill_stacked(const Leaves& leaves) const {
    return with_leaves(detail::retype<Stacking>(tree()), leaves);
  }

 private:
  std::optional<T> tree_;
  Vectors vectors_ = Vectors::apart;
};

/// Calls a user's function, and turns the numbers in its result into arrays. `void` gives an empty
/// tuple.
template <class F, class... Arguments>
auto call_lifted(F& f, const Arguments&... arguments) {
  if constexpr (std::is_void_v<decltype(f(arguments...))>) {
    f(arguments...);
    return std::tuple<>();
  } else {
    return detail::lift(f(arguments...));
  }
}

template <class F, class... Arguments>
using LiftedResult = decltype(call_lifted(std::declval<F&>(), std::declval<const Arguments&>()...));

template <class T>
const auto& unwrap_static(const T& argument) {
  if constexpr (is_instance<T, Static>) {
    return argument.value;
  } else {
    return argument;
  }
}

/// `call_lifted` with the elements of a tuple as the arguments.
template <class F, class... Arguments>
auto apply_lifted(F& f, const std::tuple<Arguments...>& arguments) {
  return std::apply([&f](const auto&... each) { return call_lifted(f, unwrap_static(each)...); },
                    arguments);
}

template <class F, class Tuple>
using AppliedResult = decltype(apply_lifted(std::declval<F&>(), std::declval<const Tuple&>()));

using FlatFunction = FunctionRef<FlatTree(const Leaves&)>;

/// Throws TypeError, which names the trees as `what`, unless they have one structure.
void require_same_structure(const FlatTree& a, const FlatTree& b, std::string_view what,
                            Location where);

}  // namespace detail

namespace tree {

template <class T>
std::vector<Array> leaves(const T& tree) {
  return detail::flatten(detail::lift(tree)).leaves;
}

/// The tree of `f(leaf)`.
template <class F, class T>
auto map(F f, const T& tree) {
  auto result = detail::lift(tree);
  const auto replace = [&f](Array& leaf) { leaf = f(std::as_const(leaf)); };
  detail::TreeWalker(replace).walk(result);
  return result;
}

/// The tree of `f(leaf of a, leaf of b)`, for two trees of one structure.
template <class F, class T>
auto map(F f, const T& a, const T& b, Location where = Location::current()) {
  const detail::FlatTree others = detail::flatten(detail::lift(b));
  detail::require_same_structure(detail::flatten(detail::lift(a)), others,
                                 "the arguments of tree::map", where);
  std::size_t next = 0;
  return tree::map([&](const Array& leaf) { return f(leaf, others.leaves[next++]); }, a);
}

}  // namespace tree

}  // namespace adjoin
