// Walks every op and control-flow construct through every transform, interpreted and compiled.
#include "library/every_op.h"

#include "support/derivatives.h"
#include "support/dtype.h"

namespace adjoin::test {
namespace {

using X = const Array&;

Array other(X x) { return flip(x) * 0.7; }
Array outer(X x) { return x(slice(), newaxis) * array({0.5, -1.0, 2.0}); }
Array scrambled(X x) { return square(arange(x.size())) % maximum(x.size(), 1); }

Array running_product(X x, bool reverse) {
  const auto step = [](X carried, X element) {
    return std::pair(sin(carried + element), carried * element);
  };
  const auto [last, all] = scan(step, 0.5, x, {.reverse = reverse});
  return all + last;
}

Array grow_each_until_large(X x) {
  const auto grow = [](X start) {
    return while_loop([](X y) { return y < 2; }, [&](X y) { return (y * 1.3) + square(start); },
                      start);
  };
  return vmap(grow)(x);
}

Array grow_all_until_large(X x) {
  return while_loop([](X y) { return sum(y) < 3 * y.size(); },
                    [&](X y) { return y + sin(x * y) + 0.5; }, x);
}

Array update_in_place(X x) {
  return fori_loop(1, x.size(), [](X i, X y) { return y.at(i).set(sin(y(i - 1)) * y(i)); }, x);
}

Array three_way_switch(X x) {
  const std::tuple branches([](X v) { return sin(v); }, [](X v) { return v * v; },
                            [](X) { return 1.0; });
  return vmap([&](X v) { return switch_(astype(v * 4, DType::i32), branches, v); })(x);
}

Array triangular_sums(X x) {
  return tabulate(x.size(),
                  [&](X r) { return sum(tabulate(r + 1, [&](X c) { return x(c) * x(r); })); });
}

Array ragged_recurrence(X x) {
  return tabulate(x.size(), [&](X r) {
    return fori_loop(0, r, [&](X c, X y) { return sin(y + x(c)); }, x(r));
  });
}

const std::vector<Case> float_cases = {
    {"add", [](X x) { return x + other(x); }},
    {"subtract", [](X x) { return 1 - x - other(x); }},
    {"multiply_add", [](X x) { return (x * other(x)) + x; }},
    {"divide", [](X x) { return x / (1 + other(x)); }},
    {"remainder", [](X x) { return (5 * x) % (other(x) + 0.33); }},
    {"floor_divide", [](X x) { return x * floor_divide(x, 0.21); }},
    {"negate_abs_sign", [](X x) { return -abs(x - 0.5) * sign(x - 0.3); }},
    {"minimum_maximum", [](X x) { return minimum(x, other(x)) * maximum(x, 0.5); }},
    {"clip_relu", [](X x) { return clip(x, 0.3, 0.6) * relu(x - 0.4); }},
    {"where", [](X x) { return where(x > 0.5, sqrt(x - 0.5), x * x); }},
    {"pow", [](X x) { return pow(x, other(x)) + pow(x, 3) + pow(-x, 7) + pow(2, x); }},
    {"sqrt", [](X x) { return sqrt(x); }},
    {"exp", [](X x) { return exp(x) * expm1(x); }},
    {"log", [](X x) { return log(x) * log1p(x); }},
    {"trigonometric", [](X x) { return (sin(x) * cos(3 * x)) + tan(x); }},
    {"inverse_trigonometric", [](X x) { return (asin(x) * acos(x)) + atan(x); }},
    {"atan2", [](X x) { return atan2(x, other(x) - 0.4); }},
    {"hyperbolic", [](X x) { return (sinh(x) * cosh(x)) + tanh(x); }},
    {"erf", [](X x) { return erf(x); }},
    {"sigmoid", [](X x) { return sigmoid((4 * x) - 2); }},
    {"copysign", [](X x) { return copysign(x * x, x - 0.5); }},
    {"rounding",
     [](X x) { return x * (floor(3 * x) + ceil(5 * x) + round(7 * x) + trunc(-2 * x)); }},
    {"sum", [](X x) { return sum(sin(outer(x)), 0) * mean(outer(x) + 1, 1).size(); }},
    {"mean", [](X x) { return mean(square(outer(x)), 1); }},
    {"prod", [](X x) { return prod(x + 0.5); }},
    {"max_min", [](X x) { return max(outer(x), 0) * min(x); }, 1},
    {"argmax", [](X x) { return x(argmax(x)) * x(argmin(x)); }, 1},
    {"logsumexp", [](X x) { return logsumexp(outer(x), 0); }, 1},
    {"norm", [](X x) { return norm(x); }},
    {"reshape_transpose", [](X x) { return sin(reshape(transpose(outer(x)), {x.size(), 3})); }},
    {"concat", [](X x) { return square(concat({x, ones({2}, x.dtype()), other(x)})); }},
    {"stack", [](X x) { return square(stack({x, other(x)}, 1)); }},
    {"matmul", [](X x) { return matmul(transpose(outer(x)), sin(outer(x))); }},
    {"matmul_vectors", [](X x) { return matmul(x, outer(x)) * matmul(x, x); }},
    {"einsum", [](X x) { return einsum("ij,ik,i->kj", outer(x), cos(outer(x)), x); }},
    {"slice", [](X x) { return square(x(slice({}, {}, -2))); }},
    {"gather", [](X x) { return x(scrambled(x)) * x; }},
    {"gather_rows", [](X x) { return square(outer(x)(scrambled(x))); }},
    {"gather_with_fill", [](X x) { return x.at(arange(x.size()) * 2).get(0.5) * x; }},
    {"window",
     [](X x) { return tabulate(x.size() - 1, [&](X i) { return prod(x(window(i, 2))); }); }, 1},
    {"scatter_set", [](X x) { return square(x.at(scrambled(x)).set(other(x))); }},
    {"scatter_add", [](X x) { return square(x.at(scrambled(x)).add(x * x)); }},
    {"cond", [](X x) { return cond(sum(x) > 2, [&] { return x * x; }, [&] { return sin(x); }); }},
    {"cond_in_vmap",
     [](X x) {
       return vmap([](X v) {
         return cond(v > 0.5, [&] { return log(v - 0.5); }, [&] { return v * v; });
       })(x);
     }},
    {"switch", three_way_switch},
    {"fori_loop",
     [](X x) { return fori_loop(0, 3, [&](X i, X y) { return sin((y * x) + i); }, x); }},
    {"update_in_place", update_in_place},
    {"scan", [](X x) { return running_product(x, false); }},
    {"scan_reversed", [](X x) { return running_product(x, true); }},
    {"while_loop", grow_all_until_large},
    {"while_loop_in_vmap", grow_each_until_large},
    {"triangular_sums", triangular_sums},
    {"ragged_recurrence", ragged_recurrence},
    {"nested_jit", [](X x) { return jit([&](X y) { return sin(x * y); })(other(x)); }},
    {"nested_grad", [](X x) { return grad([&](X y) { return sum(sin(x * y)); })(other(x)); }},
};

/// These take any element type.
const std::vector<Case> generic_cases = {
    {"arithmetic",
     [](X x) {
       return stack({x + flip(x), x * flip(x), minimum(x, flip(x)), maximum(x, flip(x))});
     }},
    {"comparisons",
     [](X x) { return stack({x == flip(x), x != flip(x), x < flip(x), x >= flip(x)}); }},
    {"selection",
     [](X x) { return where(x > flip(x), x(scrambled(x)), x.at(scrambled(x)).set(x)); }},
    {"reductions", [](X x) { return stack({sum(x), max(x), min(x), any(x), all(x), argmax(x)}); },
     1},
    {"sorting", [](X x) { return stack({sort(x), x(argsort(x, 0, Order::descending))}); }},
    {"searching", [](X x) { return concat({searchsorted(sort(x), x), nonzero(x)[0]}); }},
    {"sets", [](X x) { return concat({unique_all(x).counts, unique_all(x).inverse_indices}); }},
    {"running_totals", [](X x) { return cumulative_sum(x, 0, include_initial); }},
    {"triangles", [](X x) { return tril(diag(x, -1) + pad(x, {{1, 0}})); }},
    {"products", [](X x) { return matmul(stack({x, flip(x)}), x.at(scrambled(x)).add(x)); }},
    {"casts",
     [](X x) {
       std::vector<Array> casts;
       for (const DType dtype : all_dtypes) casts.push_back(astype(astype(x, dtype), DType::f64));
       return stack(casts);
     }},
};

const std::vector<Case> integer_cases = {
    {"signs", [](X x) { return stack({x - flip(x), -x, abs(x), sign(x)}); }},
    {"division", [](X x) { return stack({floor_divide(x, flip(x) | 1), x % (flip(x) | 1)}); }},
    {"bits", [](X x) { return stack({x & flip(x), x | flip(x), x ^ flip(x), ~x}); }},
    {"shifts", [](X x) { return stack({x << flip(x), x >> flip(x), x << 3, x >> 3}); }},
    {"powers", [](X x) { return pow(x, flip(x) & 7) + prod(x | 1); }},
};

/// A scalar that depends on every element of `f`'s result in a different way.
Unary weighted(const Unary& f) {
  return [f](X x) {
    const Array y = f(x);
    return sum(y * sample(y.shape(), 3));
  };
}

/// What every transform makes of one function at one point.
struct Transformed {
  Array value;
  Array tangent;
  Array gradient;
  Array forward_over_reverse;
  Array reverse_over_reverse;
  Array reverse_over_forward;
  Array batched_gradient;
};

Transformed transform(const Unary& f, X x, X direction) {
  const Unary loss = weighted(f);
  const auto [value, tangent] = jvp(f, x, direction);
  const auto [gradient, curvature] = jvp(grad(loss), x, direction);
  return {value,
          tangent,
          gradient,
          curvature,
          grad([&](X at) { return sum(grad(loss)(at) * direction); })(x),
          grad([&](X at) { return jvp(loss, at, direction).second; })(x),
          vmap(grad(loss))(stack({x, direction}))};
}

}  // namespace

TEST_P(EveryFloatOp, ModesAgreeWithFiniteDifferences) {
  const Unary f = GetParam().f;
  const Unary gradient = grad(weighted(f));
  for (const int size : GetParam().sizes) {
    if (size < GetParam().least_size) continue;
    SCOPED_TRACE(size);
    const Array x = sample({size});
    const Array direction = sample({size}, 1);
    const Transformed all = transform(f, x, direction);
    EXPECT_CLOSE(all.value, f(x));
    EXPECT_CLOSE(all.tangent, central_difference(f, x, direction), 1e-5);
    EXPECT_CLOSE(sum(all.gradient * direction), sum(all.tangent * sample(all.value.shape(), 3)),
                 1e-10);
    EXPECT_CLOSE(all.forward_over_reverse, central_difference(gradient, x, direction), 1e-5);
    EXPECT_CLOSE(all.reverse_over_reverse, all.forward_over_reverse, 1e-10);
    EXPECT_CLOSE(all.reverse_over_forward, all.forward_over_reverse, 1e-10);
    EXPECT_CLOSE(all.batched_gradient, stack({all.gradient, gradient(direction)}), 1e-10);
  }
}

TEST_P(EveryFloatOp, CompiledEqualsInterpreted) {
  const auto all = [f = GetParam().f](X x, X direction) { return transform(f, x, direction); };
  for (const int size : GetParam().sizes) {
    if (size < GetParam().least_size) continue;
    SCOPED_TRACE(size);
    const Array x = sample({size});
    const Array direction = sample({size}, 1);
    const std::vector<Array> compiled = tree::leaves(jit(all)(x, direction));
    const std::vector<Array> interpreted = tree::leaves(all(x, direction));
    for (std::size_t k = 0; k < compiled.size(); ++k) {
      EXPECT_CLOSE(compiled[k], interpreted[k], 1e-10) << "in field " << k;
    }
  }
}

TEST_P(EveryFloatOp, OneCompilationServesEverySize) {
  const Unary f = GetParam().f;
  const auto both = [&](X x) {
    return std::pair(f(x), grad([&](X y) { return sum(sin(f(y))); })(x));
  };
  const auto compiled = jit(both, {.dynamic_axes = {{0, 0}}});
  for (const int size : GetParam().sizes) {
    if (size < GetParam().least_size) continue;
    SCOPED_TRACE(size);
    const auto [value, gradient] = compiled(sample({size}));
    const auto [expected_value, expected_gradient] = both(sample({size}));
    EXPECT_CLOSE(value, expected_value, 1e-10);
    EXPECT_CLOSE(gradient, expected_gradient, 1e-10);
  }
}

TEST_P(EveryFloatOp, NarrowFloatsCompile) {
  const Unary f = GetParam().f;
  const auto both = [&](X x) { return std::pair(f(x), grad(weighted(f))(x)); };
  for (const auto& [dtype, tolerance] :
       {std::pair(DType::f32, GetParam().f32_tolerance), std::pair(DType::f16, 0.1)}) {
    SCOPED_TRACE(name(dtype));
    const Array x = astype(sample({17}), dtype);
    const auto [value, gradient] = jit(both)(x);
    EXPECT_CLOSE(value, both(x).first, tolerance);
    EXPECT_CLOSE(gradient, both(x).second, tolerance);
  }
}

namespace {

INSTANTIATE_TEST_SUITE_P(, EveryFloatOp, ::testing::ValuesIn(float_cases),
                         [](const auto& info) { return info.param.name; });

class EveryElementType : public ::testing::TestWithParam<DType> {};

TEST_P(EveryElementType, CompiledEqualsInterpreted) {
  const DType dtype = GetParam();
  std::vector<Case> cases = generic_cases;
  if (is_integer(dtype)) cases.insert(cases.end(), integer_cases.begin(), integer_cases.end());
  for (const int size : vector_sizes) {
    std::vector<Case> chosen = cases;
    std::erase_if(chosen, [size](const Case& each) { return size < each.least_size; });
    const auto all = [&chosen](X x) {
      std::vector<Array> results;
      for (const Case& each : chosen) results.push_back(each.f(x));
      return results;
    };
    // Small integers, so that float arithmetic is exact in any order. One of them is zero.
    const Array x = astype((arange(size) * 7 % 23) - 7, dtype);
    const std::vector<Array> compiled = jit(all)(x);
    for (std::size_t k = 0; k < chosen.size(); ++k) {
      EXPECT_CLOSE(compiled[k], chosen[k].f(x), 0)
          << "in " << chosen[k].name << " at size " << size;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryElementType, ::testing::ValuesIn(all_dtypes),
                         [](const auto& info) { return std::string(name(info.param)); });

}  // namespace
}  // namespace adjoin::test
