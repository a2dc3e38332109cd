// Routines: pure functions of whole arrays that generated code calls and does not compile, namely
// LAPACK's and sorting.
//
// Matrices are column-major, so an m by n matrix is an array of shape [n, m]. Values that a routine
// cannot handle give results of NaN, not a failure.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "adjoin/error.h"
#include "runtime/context.h"

namespace adjoin::kernels {

enum class RoutineStatus : std::uint8_t {
  done,
  too_large,
  out_of_memory,
  bad_sizes,
  no_onednn,
  refused
};

enum RoutineFlag : std::uint8_t {
  transposed_matrix = 1,
  upper_triangle = 2,
  /// A zero on the right-hand side stays zero when it meets a zero pivot, inf or NaN.
  guarded_solution = 4
};

/// What a routine is given: its buffers, and the size that each letter of its signature stands for.
struct RoutineArguments {
  void* const* buffers = nullptr;
  std::int64_t flags = 0;
  std::array<std::int64_t, 26> sizes{};

  std::int64_t size(char letter) const { return sizes.at(letter - 'a'); }
  template <class T>
  T* buffer(std::size_t position) const {
    return static_cast<T*>(buffers[position]);
  }
};

struct Routine {
  std::string_view name;
  std::size_t result_count;
  /// The axes of each result and then of each operand, as in "nn,#n,nn". Arrays marked # hold i64,
  /// and the others all f32 or all f64. The axis c holds the two parts of complex numbers.
  std::string_view signature;
  RoutineStatus (*on_f32)(const RoutineArguments&);
  RoutineStatus (*on_f64)(const RoutineArguments&);
};

/// Generated code refers to a routine by its index in this list.
std::span<const Routine> routines();
std::optional<std::size_t> routine_number(std::string_view name);

/// With `threads` = 0, OpenMP decides.
RoutineStatus run_routine(const runtime::RoutineCall& call, int threads) noexcept;
[[noreturn]] void raise_routine_failure(Location where, std::string_view name, std::int64_t status);

}  // namespace adjoin::kernels
