// The C++ side of `sparse`. tests/python has the patterns and the methods.
#include <random>
#include <set>

#include "adjoin/eigen.h"
#include "adjoin/sparse_eigen.h"
#include "sparsity/colouring.h"
#include "sparsity/index_sets.h"
#include "support/arrays.h"

namespace adjoin::test {
namespace {

using sparse::Format;
using sparsity::Colouring;

Array products(const Array& x) { return x(slice(1, {})) * sin(x(slice({}, -1))); }

TEST(Sparse, EigenTakesEitherFormatInPlace) {
  const Array x = sample({6});
  const Array dense = jacfwd(products)(x);
  const auto by_rows = sparse::jacobian(products, x);
  const auto by_columns = sparse::jacobian(products, x, {.format = Format::csc});
  const Array row_values = by_rows(x);
  const Array column_values = jit(by_columns)(x);
  const auto csr = sparse::as_eigen<Format::csr>(by_rows.pattern(), row_values);
  const auto csc = sparse::as_eigen<Format::csc>(by_columns.pattern(), column_values);
  EXPECT_EQ(csr.nonZeros(), 10);
  EXPECT_EQ(csc.valuePtr(), column_values.data<double>().data());
  EXPECT_TRUE(csr.toDense().isApprox(as_eigen_matrix(dense)));
  EXPECT_TRUE(csc.toDense().isApprox(as_eigen_matrix(dense)));
  EXPECT_THROW(sparse::as_eigen<Format::csc>(by_rows.pattern(), row_values), ValueError);
  EXPECT_THROW(sparse::as_eigen<Format::csr>(by_rows.pattern(), x), ShapeError);
}

TEST(Sparse, EitherMethodRunsInRealTime) {
  const auto f = [](const Array& weight, const Array& x) { return weight * sum(products(x)); };
  const std::vector<double> x = {0, 2, 5};
  for (const auto method : {sparse::Method::colours, sparse::Method::direct}) {
    const auto derivative = sparse::hessian<1>(
        f, std::tuple(1.0, zeros({3})), {.triangle = sparse::Triangle::upper, .method = method});
    EXPECT_EQ(derivative.method(), method);
    EXPECT_EQ(derivative.pattern().row_indices, (std::vector{0, 0, 1, 1}));
    EXPECT_EQ(derivative.pattern().column_indices, (std::vector{0, 1, 1, 2}));
    const Compiled compiled = jit(derivative).compile(1.0, zeros({3}));
    Workspace workspace(compiled.workspace_bytes());
    std::vector<double> values(4);
    ASSERT_TRUE(compiled.run({3.0, x}, {values}, workspace));
    EXPECT_CLOSE(array(values), array({0.0, 3.0, -15 * std::sin(2.0), 3 * std::cos(2.0)}));
  }
}

TEST(Sparse, AStaticValueMustBeThatOfTheExample) {
  const auto f = [](const Array& x, int shift) { return roll(x, shift); };
  const auto derivative = sparse::jacobian(f, std::tuple(zeros({3}), Static(1)));
  EXPECT_EQ(derivative.pattern().indices(), (std::vector{2, 0, 1}));
  EXPECT_CLOSE(derivative(zeros({3}), Static(1)), ones({3}));
  EXPECT_THROW(derivative(zeros({3}), Static(2)), TypeError);
}

TEST(Sparse, UnionsOfIndexSetsMatchThoseOfStdSet) {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed, cert-*)
  sparsity::IndexSets sets({});
  std::vector<std::pair<sparsity::IndexSet, std::set<std::int32_t>>> made(2);
  for (int round = 0; round < 1500; ++round) {
    const auto index = static_cast<std::int32_t>(random() >> (1 + (random() % 31)));
    made.push_back({sets.single(index), {index}});
    const auto [a, in_a] = made[random() % made.size()];
    auto [b, both] = made[made.size() - 1 - (random() % 3)];
    both.insert(in_a.begin(), in_a.end());
    const sparsity::IndexSet united = sets.unite(a, b);
    std::vector<std::int32_t> listed;
    sets.append_to(listed, united);
    ASSERT_EQ(listed, std::vector(both.begin(), both.end()));
    ASSERT_EQ(sets.size(united), both.size());
    ASSERT_EQ(united == a, both == in_a);
    made.emplace_back(united, both);
  }
}

/// Some of its rows and columns are dense.
sparsity::Pattern random_pattern(std::uint32_t seed) {
  std::mt19937 random(seed);
  const auto size = static_cast<std::int32_t>(20 + (random() % 130));
  const std::uint32_t rarity = 2 + (random() % 80);
  const auto dense_rows = static_cast<std::int32_t>(random() % 3);
  const auto dense_columns = static_cast<std::int32_t>(random() % 3);
  sparsity::Pattern pattern{.columns = size};
  for (std::int32_t row = 0; row < size; ++row) {
    for (std::int32_t column = 0; column < size; ++column) {
      if (row < dense_rows || column >= size - dense_columns || random() % rarity == 0)
        pattern.indices.push_back(column);
    }
    pattern.end_row();
  }
  return pattern;
}

/// Whether `own` has a colour that no other in the line has.
bool stands_alone(const Colouring& colouring, std::span<const std::int32_t> line,
                  std::int32_t own) {
  const std::int32_t colour = colouring.colours[own];
  const auto colour_of = [&](std::int32_t k) { return colouring.colours[k]; };
  return colour >= 0 && colour < colouring.count &&
         std::ranges::count(line, colour, colour_of) == 1;
}

TEST(Sparse, EveryEntryCanBeReadOffOneProduct) {
  for (std::uint32_t seed = 0; seed < 40; ++seed) {
    const sparsity::Pattern pattern = random_pattern(seed);
    const sparsity::Pattern mirror = transposed(pattern);
    const sparsity::Compression compression = compress(pattern, sparsity::Products::either);
    const sparsity::Pattern symmetric = symmetrised(pattern);
    const Colouring star = colour_symmetric(symmetric);
    for (std::int32_t i = 0; i < pattern.rows(); ++i) {
      for (const std::int32_t j : pattern.row(i)) {
        ASSERT_TRUE(compression.is_read_by_row(i, j)
                        ? stands_alone(compression.rows, mirror.row(j), i)
                        : stands_alone(compression.columns, pattern.row(i), j))
            << seed;
      }
      for (const std::int32_t j : symmetric.row(i))
        ASSERT_TRUE(star.colours[j] > star.colours[i] || stands_alone(star, symmetric.row(i), j));
    }
  }
}

}  // namespace
}  // namespace adjoin::test
