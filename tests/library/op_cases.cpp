// Every op and control-flow construct, as a function of one vector.
#include "library/every_op.h"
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

}  // namespace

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
    {"complex",
     [](X x) {
       const Array z = make_complex(x, other(x));
       return angle(sqrt(z) / (1 + exp(z))) + abs(log(z) * conj(z));
     }},
    {"fft", [](X x) { return imag(fft::fft(x, {.n = 24})) + fft::irfft(x, {.n = 24}); }},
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

}  // namespace adjoin::test
