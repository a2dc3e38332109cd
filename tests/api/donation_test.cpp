#include "support/arrays.h"

namespace adjoin::test {
namespace {

using X = const Array&;

TEST(Donation, InvalidatesTheChosenArgumentAndItsCopies) {
  const auto f = jit([](X kept, const std::vector<Array>& given) { return kept + given[0]; },
                     {.donate_argnums = {1}});
  const Array kept = array({1.0, 2.0});
  const std::vector<Array> given = {array({10.0, 20.0}), array({0.0})};
  const std::vector<Array> copies = {given[0]};
  EXPECT_CLOSE(f(kept, given), array({11.0, 22.0}));
  EXPECT_CLOSE(kept, array({1.0, 2.0}));
  EXPECT_ERROR(ValueError, "was donated", sum(copies[0]));
  EXPECT_ERROR(ValueError, "was donated", given[1].item());
  EXPECT_THROW(f(kept, given), ValueError);
}

TEST(Donation, HappensEvenIfTheCallFails) {
  const auto read = jit([](X x, X i) { return x(i); }, {.donate_argnums = {0}});
  const Array first = array({1.0, 2.0});
  EXPECT_THROW(read(first, 5), IndexError);
  EXPECT_ERROR(ValueError, "was donated", sum(first));
  const Array second = array({1.0, 2.0});
  EXPECT_THROW(read(second, 0.5), TypeError);
  EXPECT_ERROR(ValueError, "was donated", sum(second));
}

TEST(Donation, LeavesViewsAndSharedElementsAlone) {
  const auto clear = jit([](X x) { return x.at(0).set(0.0); }, {.donate_argnums = {0}});
  const std::vector<double> memory = {1.0, 2.0};
  const Array borrowed = view(memory);
  EXPECT_CLOSE(clear(borrowed), array({0.0, 2.0}));
  EXPECT_CLOSE(borrowed, array({1.0, 2.0}));

  const Array captured = array({3.0, 4.0});
  const auto total = jit([&](X scale) { return scale * captured; });
  total(1.0);
  EXPECT_CLOSE(clear(captured), array({0.0, 4.0}));
  EXPECT_CLOSE(total(1.0), array({3.0, 4.0}));
}

TEST(Donation, OneArrayMayBeDonatedAndReadInOneCall) {
  const auto f = jit([](X a, X b) { return a.at(0).set(9.0) + b; }, {.donate_argnums = {0}});
  const Array x = array({1.0, 2.0});
  EXPECT_CLOSE(f(x, x), array({10.0, 4.0}));
}

TEST(Donation, AnUpdateIsMadeInTheDonatedMemory) {
  const auto body = [](X i, X x) { return std::pair(x.at(i).add(1.0), x(0) + x(i)); };
  for (const auto& axes : {std::vector<DynamicAxis>(), std::vector<DynamicAxis>{{1, 0}}}) {
    const auto count = jit(body, {.dynamic_axes = axes, .donate_argnums = {1}});
    Array x = zeros({100});
    const double* memory = x.data<double>().data();
    Array old_values;
    for (const int i : {0, 7, 0, 0}) {
      std::tie(x, old_values) = count(i, x);
      EXPECT_EQ(x.data<double>().data(), memory);
    }
    EXPECT_CLOSE(old_values, 4.0);
    EXPECT_CLOSE(x, zeros({100}).at(0).set(3.0).at(7).set(1.0));
  }
}

TEST(Donation, NamesAnArgumentThatExists) {
  EXPECT_ERROR(ValueError, "donate_argnums names argument 1",
               jit([](X x) { return x; }, {.donate_argnums = {1}})(1.0));
}

}  // namespace
}  // namespace adjoin::test
