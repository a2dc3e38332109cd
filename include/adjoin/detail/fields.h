// Finds the fields of an aggregate, so that users' structs are trees without registration.
#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

namespace adjoin::detail {

inline constexpr std::size_t max_fields = 16;

template <std::size_t>
struct AnyField {
  template <class T>
  operator T() const;
};

template <class T, std::size_t... I>
constexpr bool takes_initialisers(std::index_sequence<I...> /*unused*/) {
  return requires { T{AnyField<I>{}...}; };
}

/// The most initialisers that `T` takes, up to one more than `max_fields`.
template <class T, std::size_t Count = max_fields + 1>
constexpr std::size_t field_count() {
  if constexpr (Count == 0 || takes_initialisers<T>(std::make_index_sequence<Count>())) {
    return Count;
  } else {
    return field_count<T, Count - 1>();
  }
}

// A structured binding must spell out its names, so each count needs a case of its own.
#define ADJOIN_TIE_FIELDS(count, ...)          \
  if constexpr (field_count<T>() == (count)) { \
    auto& [__VA_ARGS__] = aggregate;           \
    return std::tie(__VA_ARGS__);              \
  }

/// A tuple of references to the fields.
template <class T>
auto tie_fields(T& aggregate) {
  static_assert(field_count<T>() <= max_fields,
                "this struct has too many fields to be a tree; give it a tree_fields() member");
  ADJOIN_TIE_FIELDS(1, a)
  ADJOIN_TIE_FIELDS(2, a, b)
  ADJOIN_TIE_FIELDS(3, a, b, c)
  ADJOIN_TIE_FIELDS(4, a, b, c, d)
  ADJOIN_TIE_FIELDS(5, a, b, c, d, e)
  ADJOIN_TIE_FIELDS(6, a, b, c, d, e, f)
  ADJOIN_TIE_FIELDS(7, a, b, c, d, e, f, g)
  ADJOIN_TIE_FIELDS(8, a, b, c, d, e, f, g, h)
  ADJOIN_TIE_FIELDS(9, a, b, c, d, e, f, g, h, i)
  ADJOIN_TIE_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
  ADJOIN_TIE_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
  ADJOIN_TIE_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  ADJOIN_TIE_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  ADJOIN_TIE_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  ADJOIN_TIE_FIELDS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  ADJOIN_TIE_FIELDS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
}

#undef ADJOIN_TIE_FIELDS

}  // namespace adjoin::detail
