// Derivatives on a record of `Scalar`s, and the loop that a long record becomes.
#include <random>
#include <thread>

#include "ir/analysis/queries.h"
#include "support/arrays.h"
#include "trace/record/record.h"
#include "trace/to_ir.h"
#include "trace/tracer.h"

namespace adjoin::test {
namespace {

using Doubles = std::vector<double>;
using ScalarList = std::vector<Scalar>;

Array as_array(const ScalarList& x) { return detail::Packing<Scalar>::pack(x); }

Array as_array(const std::vector<ScalarList>& rows) {
  std::vector<Array> parts;
  for (const ScalarList& row : rows) parts.push_back(as_array(row));
  return stack(parts);
}

/// A seeded program of bounded values, in which earlier results are used at random distances.
struct RandomCode {
  ScalarList operator()(const ScalarList& x) const {
    std::mt19937 choose(seed);
    ScalarList all = x;
    const auto any = [&] {
      if (choose() % 6 == 0) return Scalar((choose() % 5) * 0.5);
      return all[all.size() - 1 - (choose() % std::min<std::size_t>(all.size(), 12))];
    };
    for (int round = 0; round < rounds; ++round) {
      // The same ops in each round, as in a loop, but for a few.
      choose.seed(round % 7 == 6 ? seed + round : seed);
      for (int k = 0; k < 20; ++k) {
        const Scalar a = any();
        const Scalar b = any();
        all.push_back(step(choose() % 14, a, b, x[(round + k) % x.size()]));
      }
    }
    return {all.end() - 3, all.end()};
  }

  static Scalar step(unsigned kind, const Scalar& a, const Scalar& b, const Scalar& input) {
    switch (kind) {
      case 0: return (0.4 * a) + (0.5 * b);
      case 1: return (a * input) - (0.3 * b);
      case 2: return a / (2 + (b * b));
      case 3: return sin(a + input) * 0.7;
      case 4: return exp(-(a * a)) - b * 0.2;
      case 5: return max(a, input + 0.01) * 0.9;
      case 6: return select((a < b) | (input > 0.6), -a, input);
      case 7: return sqrt(1 + (a * a)) - log(3 + b * b);
      case 8: return atan2(a, 2 + input) + erfc(b) * 0.1;
      case 9: return pow(2 + tanh(a), input) * 0.3;
      case 10: return fma(a, input, b * 0.1);
      case 11: return hypot(a, input, 0.1 * b) * 0.5;
      case 12: return log1p(abs(input + 3 + cos(a))) * 0.5;
      default: return input - a * 0.5;
    }
  }

  unsigned seed = 0;
  int rounds = 1;
};

const Doubles point = {0.3, -0.45, 0.71, 0.2};

Array differences(const RandomCode& code) {
  std::vector<Array> columns;
  for (std::size_t k = 0; k < point.size(); ++k) {
    const auto moved = [&](double step) {
      ScalarList x(point.begin(), point.end());
      x[k] += step;
      return as_array(code(x));
    };
    columns.push_back((moved(1e-6) - moved(-1e-6)) / 2e-6);
  }
  return stack(columns, 1);
}

TEST(ScalarRecord, SweepsAgreeWithTheOpTable) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    const RandomCode code{seed, 2};
    const Array expected = as_array(jit(jacfwd(code))(point));
    EXPECT_CLOSE(as_array(jacrev(code)(point)), expected);
    const Doubles direction = {1, 0, -2, 0.5};
    EXPECT_CLOSE(as_array(jvp(code, point, direction).second), matmul(expected, array(direction)));
    const auto [value, pullback] = vjp(code, point);
    EXPECT_CLOSE(as_array(std::get<0>(pullback({0, 2, -1}))),
                 matmul(array({0.0, 2.0, -1.0}), expected));
    EXPECT_CLOSE(as_array(linearize(code, point).second(direction)),
                 matmul(expected, array(direction)));
    const auto last = [&](const ScalarList& x) { return code(x).back(); };
    EXPECT_CLOSE(as_array(hessian(last)(point)), as_array(jit(hessian(last))(point)));
  }
}

TEST(ScalarRecord, LongRecordsHaveEveryDerivative) {
  for (unsigned seed = 0; seed < 3; ++seed) {
    SCOPED_TRACE(seed);
    const RandomCode code{seed, 800};
    const Array expected = as_array(jacrev(code)(point));
    EXPECT_CLOSE(expected, differences(code), 1e-6);
    EXPECT_CLOSE(as_array(jit(code)(point)), as_array(code({point.begin(), point.end()})), 1e-10);
    const auto last = [&](const ScalarList& x) { return code(x).back(); };
    EXPECT_CLOSE(as_array(jit(grad(last))(point)), expected(2), 1e-10);
    if (seed > 0) continue;
    EXPECT_CLOSE(as_array(jit(jacfwd(code))(point)), expected, 1e-10);
  }
}

/// Heat along a rod that cools at its surface.
Scalar rod(const Scalar& conduction, const Scalar& start, int steps) {
  ScalarList u(50, start);
  for (int step = 0; step < steps; ++step) {
    u[0] = 1;
    for (std::size_t k = 1; k + 1 < u.size(); ++k)
      u[k] += (conduction * (u[k - 1] - (2 * u[k]) + u[k + 1])) - (0.01 * u[k] * u[k]);
  }
  return u[5];
}

TEST(ScalarRecord, TheCodeOfALongRecordDoesNotGrowWithIt) {
  const auto ops_for = [](int steps) {
    const auto f = [steps](const Scalar& c) { return rod(c, 0.5, steps); };
    return ir::count_ops(*trace::to_ir(grad(f), 0.3).function.body());
  };
  EXPECT_LT(ops_for(100), 8000);
  EXPECT_LT(ops_for(800), 8000);
}

TEST(ScalarRecord, ALongRecordMeetsTheOtherTransforms) {
  const auto f = [](const Scalar& c, const Scalar& start) { return rod(c, start, 100); };
  const Array slope = grad(f)(0.3, 0.5);
  EXPECT_CLOSE(jit(grad(grad(f)))(0.3, 0.5), grad(grad(f))(0.3, 0.5), 1e-10);
  EXPECT_CLOSE(jit(vmap(grad(f)))(array({0.2, 0.3}), array({0.1, 0.5}))(1), slope, 1e-10);
  // An array function in the middle puts both parts into the IR.
  const auto mixed = [&](const Scalar& c) { return f(c, sum(f(c, 0.5) * array({0.25, 0.75}))); };
  const auto plain = [&](const Scalar& c) { return f(c, f(c, 0.5)); };
  EXPECT_CLOSE(grad(mixed)(0.3), grad(plain)(0.3), 1e-10);

  const Compiled code = jit(grad(f)).compile(0.3, 0.5);
  Workspace workspace(code.workspace_bytes());
  double result = 0;
  ASSERT_TRUE(code.run({0.3, 0.5}, {result}, workspace));
  EXPECT_CLOSE(result, slope, 1e-10);
}

TEST(ScalarRecord, WhatALongRecordDoesNotReachContributesNothing) {
  const auto f = [](const Scalar& x) {
    const Scalar lost = sqrt(rod(0.3, x, 100) - 9);
    return select(x > 5, lost, 3 * x) + max(log(x - x), x) + (0 * x) * sqrt(x - x);
  };
  EXPECT_CLOSE(grad(f)(0.5), 4.0);
  EXPECT_CLOSE(jit(grad(f))(0.5), 4.0);
}

TEST(ScalarRecord, KinksHaveTheDerivativesThatArraysHave) {
  const auto root_squared = [](const Scalar& x) {
    const Scalar root = sqrt(x);
    return root * root;
  };
  EXPECT_CLOSE(grad(root_squared)(0.0), 1.0);
  EXPECT_CLOSE(hessian([](const Scalar& x) { return pow(abs(x), 2); })(0.0), 2.0);
  EXPECT_CLOSE(grad([](const Scalar& x) { return sqrt(max(0, (x * x) - 9)); })(1.0), 0.0);
  EXPECT_CLOSE(grad([](const Scalar& x) { return max(x, x); })(1.0), 1.0);
  const auto roots = [](const ScalarList& x) { return ScalarList{sqrt(x[0]), x[1], x[2] * x[1]}; };
  EXPECT_CLOSE(as_array(jacfwd(roots)(Doubles{0, 2, 3})),
               array({{inf, 0.0, 0.0}, {0.0, 1.0, 0.0}, {0.0, 3.0, 2.0}}));
}

TEST(ScalarRecord, NestedDerivativesAreNotConfused) {
  const auto in_reverse = [](const Scalar& x) {
    return x * grad([&](const Scalar& y) { return (x * y * y) + x; })(x);
  };
  const auto forwards = [](const Scalar& x) {
    return x * jvp([&](const Scalar& y) { return (x * y * y) + x; }, x, Scalar(1)).second;
  };
  EXPECT_CLOSE(grad(in_reverse)(2.0), 24.0);
  EXPECT_CLOSE(jacfwd(in_reverse)(2.0), 24.0);
  EXPECT_CLOSE(grad(forwards)(2.0), 24.0);
  EXPECT_CLOSE(grad(grad(forwards))(2.0), 24.0);
  const auto newton = [](const Scalar& a) {
    const auto slope = grad([&](const Scalar& y) { return exp(y) - (a * y); });
    Scalar y = 0;
    while (abs(slope(y)) > 1e-14) y -= slope(y) / grad(slope)(y);
    return y;
  };
  EXPECT_CLOSE(grad(newton)(2.0), 0.5, 1e-8);
  EXPECT_CLOSE(jit(hessian(newton))(2.0), -0.25, 1e-8);
}

TEST(ScalarRecord, AnEagerGradientMakesNoIrAndTakesUnderFortyBytesAnOp) {
  // An entry, its derivative, and whether it was reached.
  static_assert(sizeof(detail::Entry) + sizeof(double) + sizeof(bool) <= 40);
  const auto f = [](const Scalar& c) {
    const Scalar result = erfc(rod(c, 0.5, 10)) + hypot(c, c, 1) + fmod(c, 0.2);
    EXPECT_TRUE(trace::Trace::current()->block()->ops.empty());
    return std::pair(result, std::pair(result * 2, 7));
  };
  const auto [slope, aux] = grad(f, has_aux)(0.3);
  EXPECT_CLOSE(slope, jit(grad(f, has_aux))(0.3).first);
  EXPECT_CLOSE(Operand(aux.first), 2 * Operand(jit(f)(0.3).first));
  EXPECT_EQ(aux.second.item<int>(), 7);
}

TEST(ScalarRecord, AScalarOutsideItsTraceIsAnError) {
  Scalar kept;
  const auto keep = [&](const Scalar& x) { return kept = x * x; };
  grad(keep)(2.0);
  const char* message = "after its trace ended";
  EXPECT_ERROR(TraceError, message, kept + 1);
  EXPECT_ERROR(TraceError, message, grad([&](const Scalar& x) { return x * kept; })(1.0));
  EXPECT_ERROR(TraceError, message, jit([&](const Scalar& x) {
                 cond(x > 0, keep, keep, x);
                 return kept * x;
               })(1.0));
  grad([&](const Scalar& x) {
    std::thread([&] { EXPECT_ERROR(TraceError, message, x * x); }).join();
    return x;
  })(1.0);
}

TEST(ScalarRecord, AVectorOfDoublesIsOneBuffer) {
  const auto scaled = [](const ScalarList& x, const Scalar& factor) {
    return ScalarList{x[0] * factor, x[1] * x[2]};
  };
  const Doubles x = {1, 2, 3};
  const Compiled code = jit(scaled).compile(x, 10.0);
  Workspace workspace(code.workspace_bytes());
  Doubles y(2);
  ASSERT_TRUE(code.run({x, 10.0}, {y}, workspace));
  EXPECT_EQ(y, (Doubles{10, 6}));
  // As `Scalar`s, each element is a buffer, and for a function of arrays the numbers are arrays.
  EXPECT_EQ(jit(scaled).compile(ScalarList(3), 10.0).input_types().size(), 4);
  const std::vector<Array> slopes = grad([](const auto& v) { return v[0] * v[1]; })(x);
  EXPECT_CLOSE(stack(slopes), array({2.0, 1.0, 0.0}));
}

}  // namespace
}  // namespace adjoin::test
