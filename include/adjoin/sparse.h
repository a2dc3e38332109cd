// Sparse Jacobians and Hessians. docs/sparse.md explains how the patterns are found.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "adjoin/detail/differentiation.h"

namespace adjoin::sparse {

/// The order of the entries: row by row, or column by column.
enum class Format : bool { csr, csc };
/// The part of a Hessian that is given. Either triangle includes the diagonal.
enum class Triangle : std::uint8_t { both, lower, upper };

/// How the entries are computed. `colours` takes one derivative for each group of columns or rows,
/// and suits every function. `direct` carries just the non-zero slopes through each loop, and is
/// several times faster where it applies. `automatic` takes the one that has less work.
enum class Method : std::uint8_t { automatic, colours, direct };

struct JacobianOptions {
  Format format = Format::csr;
  Method method = Method::automatic;
};

struct HessianOptions {
  Format format = Format::csr;
  Triangle triangle = Triangle::both;
  Method method = Method::automatic;
};

/// The entries that can be non-zero, sorted and each listed once.
struct Pattern {
  std::int32_t rows = 0;
  std::int32_t columns = 0;
  Format format = Format::csr;
  /// The row and column of each entry: the COO form.
  std::vector<std::int32_t> row_indices;
  std::vector<std::int32_t> column_indices;
  /// Where each row's entries begin, or with `csc` each column's, followed by the number of
  /// entries.
  std::vector<std::int32_t> offsets;

  std::int32_t nonzeros() const { return offsets.back(); }
  /// The index array of the CSR or CSC form, which `offsets` points into.
  const std::vector<std::int32_t>& indices() const {
    return format == Format::csr ? column_indices : row_indices;
  }
};

}  // namespace adjoin::sparse

namespace adjoin::detail {

struct SparseDerivative;

/// The leaves from `first` on, `count` of them, are differentiated. `triangle` makes it a Hessian.
struct SparseRequest {
  std::size_t first = 0;
  std::size_t count = 0;
  sparse::Format format = sparse::Format::csr;
  std::optional<sparse::Triangle> triangle;
  sparse::Method method = sparse::Method::automatic;
};

std::shared_ptr<const SparseDerivative> plan_sparse(FlatFunction function, const FlatTree& examples,
                                                    const SparseRequest& request, Location where);
const sparse::Pattern& pattern_of(const SparseDerivative& derivative);
std::int32_t colours_of(const SparseDerivative& derivative);
sparse::Method method_of(const SparseDerivative& derivative);
Array evaluate(const SparseDerivative& derivative, const FlatTree& arguments);

}  // namespace adjoin::detail

namespace adjoin::sparse {

/// What `jacobian` and `hessian` return. It is an ordinary function, which `jit` and the other
/// transforms take. Copies share everything, and any thread may call.
class Derivative {
 public:
  explicit Derivative(std::shared_ptr<const detail::SparseDerivative> plan)
      : plan_(std::move(plan)) {}

  const Pattern& pattern() const { return detail::pattern_of(*plan_); }
  /// The number of groups of columns or rows. One derivative evaluation gives a whole group.
  std::int32_t colours() const { return detail::colours_of(*plan_); }
  /// The method that was chosen.
  Method method() const { return detail::method_of(*plan_); }

  /// The vector of the pattern's entries, at arguments with the types and shapes of the examples.
  template <class... Arguments>
  Array operator()(const Arguments&... arguments) const {
    return detail::evaluate(*plan_, detail::flatten(std::make_tuple(detail::lift(arguments)...)));
  }

 private:
  std::shared_ptr<const detail::SparseDerivative> plan_;
};

}  // namespace adjoin::sparse

namespace adjoin::detail {

template <std::size_t Argnum, class F, class Examples>
sparse::Derivative plan_sparse(F& f, const Examples& examples, SparseRequest request,
                               Location where) {
  const auto inputs = detail::as_arguments(examples);
  static_assert(Argnum < std::tuple_size_v<decltype(inputs)>, "there is no such argument");
  const auto counts = std::apply(
      [](const auto&... each) { return std::vector{detail::flatten(each).leaves.size()...}; },
      inputs);
  for (std::size_t k = 0; k < Argnum; ++k) request.first += counts[k];
  request.count = counts[Argnum];
  const auto function = [&](const Leaves& leaves) {
    return detail::flatten(detail::apply_lifted(f, detail::with_leaves(inputs, leaves)));
  };
  return sparse::Derivative(plan_sparse(function, detail::flatten(inputs), request, where));
}

}  // namespace adjoin::detail

namespace adjoin::sparse {

/// The Jacobian of `f` in argument `Argnum`. `examples` is an argument, or a std::tuple of several;
/// only their types and shapes count, and the pattern holds for all values. The rows are the
/// elements of the result's leaves in order, and the columns are those of the argument's. `f` is
/// traced now, once, and what it captures is fixed.
template <std::size_t Argnum = 0, class F, class Examples>
Derivative jacobian(F f, const Examples& examples, JacobianOptions options = {},
                    Location where = Location::current()) {
  return detail::plan_sparse<Argnum>(f, examples,
                                     {.format = options.format, .method = options.method}, where);
}

/// The same for the Hessian of a function that gives a scalar.
template <std::size_t Argnum = 0, class F, class Examples>
Derivative hessian(F f, const Examples& examples, HessianOptions options = {},
                   Location where = Location::current()) {
  return detail::plan_sparse<Argnum>(
      f, examples,
      {.format = options.format, .triangle = options.triangle, .method = options.method}, where);
}

}  // namespace adjoin::sparse
