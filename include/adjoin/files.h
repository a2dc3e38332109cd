// Arrays in files: safetensors, and NumPy's .npy and .npz.
//
// A leaf's name is the path to it, joined by dots: a map's keys, and otherwise positions, as in
// "layers.0.1". A lone array is named "array".
#pragma once

#include <filesystem>

#include "adjoin/tree.h"

namespace adjoin {

/// A file that the system would not open, read or write. Bad contents are a ValueError.
class FileError : public Error {
 public:
  using Error::Error;
};

using NamedArrays = std::map<std::string, Array>;
using Metadata = std::map<std::string, std::string>;

namespace detail {

using NamedLeaves = std::vector<std::pair<std::string, Array>>;

void save(const std::filesystem::path& path, const NamedLeaves& leaves, const Metadata& metadata,
          Location where);
/// The arrays of those names, which must have those types and be all that the file holds.
Leaves load_like(const std::filesystem::path& path, const NamedLeaves& like, Location where);

bool is_npy(const std::filesystem::path& path);

/// Visits the leaves in the order of `TreeWalker`.
class LeafNamer {
 public:
  template <class T>
  void walk(T& node, const std::string& path) {
    if constexpr (std::same_as<T, Array>) {
      leaves.emplace_back(path.empty() ? "array" : path.substr(1), node);
    } else if constexpr (Packed<T>) {
      Array leaf = Packing<T>::pack(node);
      walk(leaf, path);
    } else if constexpr (requires { StaticParts<T>::of(node); }) {
      // It has no leaves.
    } else if constexpr (!std::is_const_v<T> && requires { node.tree_fields(); }) {
      walk_each(node.tree_fields(), path);
    } else if constexpr (std::is_class_v<T> && !std::is_const_v<T> && !std::same_as<T, Size>) {
      walk_class(node, path);
    }
  }

  NamedLeaves leaves;

 private:
  template <class T>
  void walk_class(T& node, const std::string& path) {
    if constexpr (is_instance<T, std::optional>) {
      if (node) walk(*node, path);
    } else if constexpr (is_instance<T, std::map>) {
      for (auto& [key, child] : node) walk(child, below(path, key));
    } else if constexpr (std::same_as<T, std::string> || std::same_as<T, std::string_view> ||
                         std::same_as<T, std::vector<bool>>) {
      // It has no leaves.
    } else if constexpr (Container<T>) {
      std::size_t position = 0;
      for (auto& child : node) walk(child, below(path, position++));
    } else if constexpr (TupleLike<T>) {
      walk_each(node, path);
    } else if constexpr (!std::is_empty_v<T>) {
      walk_each(tie_fields(node), path);
    }
  }

  template <class Tuple>
  void walk_each(Tuple&& children, const std::string& path) {
    std::size_t position = 0;
    std::apply([&](auto&... child) { (this->walk(child, below(path, position++)), ...); },
               std::forward<Tuple>(children));
  }

  template <class Key>
  static std::string below(const std::string& path, const Key& key) {
    if constexpr (std::convertible_to<Key, std::string_view>) {
      return path + "." + std::string(key);
    } else {
      return path + "." + std::to_string(static_cast<std::int64_t>(key));
    }
  }
};

template <class T>
NamedLeaves named_leaves(T tree) {
  LeafNamer namer;
  namer.walk(tree, "");
  return std::move(namer.leaves);
}

}  // namespace detail

/// Writes a tree in the format that the extension names: .safetensors, .npz, or for one array .npy.
/// Whatever happens, the path holds the whole of either the old file or the new one. Only
/// safetensors has metadata.
template <class T>
void save(const std::filesystem::path& path, const T& tree, const Metadata& metadata = {},
          Location where = Location::current()) {
  detail::save(path, detail::named_leaves(detail::lift(tree)), metadata, where);
}

/// Every array in a file. The contents decide the format.
NamedArrays load(const std::filesystem::path& path, Location where = Location::current());

/// The tree `like`, with its leaves from a file. Their names, types and shapes must be the file's.
template <class T>
auto load(const std::filesystem::path& path, const T& like, Location where = Location::current()) {
  const auto pattern = detail::lift(like);
  return detail::with_leaves(pattern,
                             detail::load_like(path, detail::named_leaves(pattern), where));
}

/// The only array in a file.
Array load_array(const std::filesystem::path& path, Location where = Location::current());

/// Reads no array. It is empty for NumPy's formats.
Metadata load_metadata(const std::filesystem::path& path, Location where = Location::current());

}  // namespace adjoin
