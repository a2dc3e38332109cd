// Adds that many threads make to the same elements, where there is no room for copies.
#include "cuda/run_on_gpu.h"
#include "interpreter/interpreter.h"
#include "support/arrays.h"
#include "trace/to_ir.h"

namespace adjoin::test {
namespace {

using detail::Leaves;
using Numbers = std::vector<double>;

constexpr gpu::Tuning atomics = {.launch_cost = 0, .team = 1, .prefers_atomics = true};

/// The sum of each list, as one scatter of them all.
Array scattered_sums(const std::vector<Numbers>& lists, DType dtype = DType::f64) {
  Numbers terms;
  std::vector<std::int64_t> places;
  for (std::size_t k = 0; k < lists.size(); ++k) {
    terms.insert(terms.end(), lists[k].begin(), lists[k].end());
    places.resize(terms.size(), static_cast<std::int64_t>(k));
  }
  const auto scatter = [&](const Leaves& x) {
    return Leaves{zeros({std::ssize(lists)}, dtype).at(x[0]).add(x[1])};
  };
  const Leaves arguments = {array(places), astype(array(terms), dtype)};
  const ir::Tensors tensors = {trace::tensor_of(arguments[0]), trace::tensor_of(arguments[1])};
  const trace::Traced traced = trace::trace_function(scatter, arguments, {});
  return trace::concrete(testing::run_on_gpu(traced.function, tensors, atomics)[0]);
}

TEST(AtomicSums, KeepALoneTermOfAnyMagnitude) {
  using Limits = std::numeric_limits<double>;
  const Numbers terms = {Limits::denorm_min(), -Limits::min(), 1e-310, 1.0 / 3, -7e200,
                         Limits::max()};
  std::vector<Numbers> lists;
  for (const double term : terms) lists.push_back({0, term, 0});
  EXPECT_EQ(scattered_sums(lists).to_vector(), terms);
  EXPECT_EQ(scattered_sums({{0x1p-149}, {0x1.fffffep127}}, DType::f32).to_vector(),
            (Numbers{0x1p-149, 0x1.fffffep127}));
}

TEST(AtomicSums, KeepInfinitiesAndNaN) {
  EXPECT_CLOSE(
      scattered_sums(
          {{1, inf, inf}, {-inf, 2}, {inf, -inf}, {3, not_a_number}, {}, {1e308, 1e308}, {4, 5}}),
      array({inf, -inf, not_a_number, not_a_number, 0.0, inf, 9.0}), 0);
}

TEST(AtomicSums, AreTheSameInAnyOrder) {
  // Added from the left, the first would be 1 and the second 1 + 2^-52.
  const Numbers sums =
      scattered_sums({{1, 0x1p-53, 0x1p-53}, {0x1p-53, 0x1p-53, 1}, {1, 0x1p-60, -1}}).to_vector();
  EXPECT_EQ(sums, (Numbers{1 + 0x1p-52, 1 + 0x1p-52, 0x1p-60}));
}

TEST(AtomicSums, LeaveTheLoopsOtherResultsAlone) {
  // Each row's cotangent is built up in its place, beside the shared table's.
  const auto gradients = [](const Leaves& x) {
    const auto loss = [&](const Array& rows, const Array& table) {
      const auto of_row = [&](const Array& row) {
        const auto step = [&](const Array& i, const Array& y) {
          return y.at(i).set(sin(y(i) + y(2 - i)) * table(astype(row(i) * 5, DType::i64)));
        };
        return sum(fori_loop(0, 3, step, row));
      };
      return sum(vmap(of_row)(rows));
    };
    return Leaves{grad<0>(loss)(x[0], x[1]), grad<1>(loss)(x[0], x[1])};
  };
  const Leaves arguments = {sample({40, 3}), sample({5})};
  const ir::Tensors tensors = {trace::tensor_of(arguments[0]), trace::tensor_of(arguments[1])};
  const trace::Traced traced = trace::trace_function(gradients, arguments, {});
  const ir::Tensors expected = interpreter::interpret(traced.function, tensors);
  const ir::Tensors results = testing::run_on_gpu(traced.function, tensors, atomics);
  for (const int k : {0, 1})
    EXPECT_CLOSE(trace::concrete(results[k]), trace::concrete(expected[k]));
}

}  // namespace
}  // namespace adjoin::test
