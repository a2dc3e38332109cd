// Distributions that are a formula of uniform or normal draws. The formulas are those that JAX
// uses, so the numbers agree to rounding.
#include <numbers>

#include "adjoin/data_types.h"
#include "adjoin/reductions.h"
#include "library/random/blocks.h"
#include "library/special/series.h"

namespace adjoin::random {
namespace {

using special::defined_if;

Array units(X key, const Request& request) { return uniform(key, request.shape, request.dtype); }

/// Never 0, so that its logarithm is finite.
Array positive_units(X key, const Request& request) {
  return maximum(units(key, request), finfo(request.dtype).smallest_normal);
}

/// The quantile at u of a normal distribution between two bounds, for f64 scalars.
Array truncated_quantile(X u, X lower, X upper) {
  // Probabilities keep their digits only on the left, so reflect whatever would land on the right.
  const Array share = ((1 - u) * ndtr(lower)) + (u * ndtr(upper));
  const Array is_reflected = share > 0.5;
  const Array low = where(is_reflected, -upper, lower);
  const Array high = where(is_reflected, -lower, upper);
  const Array weight = where(is_reflected, 1 - u, u);
  const auto near = [&] {
    return ndtri(where(is_reflected, (u * ndtr(low)) + (weight * ndtr(high)), share));
  };
  const auto far = [&] {
    const Array top = special::log_ndtr(high);
    const Array ratio = where(isinf(low), 0, exp(special::log_ndtr(low) - top));
    return special::ndtri_exp(top + log(weight + ((1 - weight) * ratio)));
  };
  const Array x = cond(high < -20, far, near);
  return where(is_reflected, -x, x);
}

}  // namespace

Array exponential(const Operand& key, const Shape& shape, DType dtype) {
  return sample("exponential", shape, dtype, {},
                [&](const Request& r) { return -log1p(-units(key, r)); });
}

Array gumbel(const Operand& key, const Shape& shape, DType dtype) {
  return sample("gumbel", shape, dtype, {},
                [&](const Request& r) { return -log(-log(positive_units(key, r))); });
}

Array laplace(const Operand& key, const Shape& shape, DType dtype) {
  return sample("laplace", shape, dtype, {}, [&](const Request& r) {
    const Array centred = (2 * units(key, r)) - (1 - (finfo(r.dtype).eps / 2));
    return sign(centred) * log1p(-abs(centred));
  });
}

Array logistic(const Operand& key, const Shape& shape, DType dtype) {
  return sample("logistic", shape, dtype, {},
                [&](const Request& r) { return special::logit(positive_units(key, r)); });
}

Array cauchy(const Operand& key, const Shape& shape, DType dtype) {
  return sample("cauchy", shape, dtype, {}, [&](const Request& r) {
    const double eps = finfo(r.dtype).eps;
    return tan(std::numbers::pi * ((units(key, r) * (1 - eps)) + (eps - 0.5)));
  });
}

Array maxwell(const Operand& key, const Shape& shape, DType dtype) {
  return sample("maxwell", shape, dtype, {}, [&](const Request& r) {
    return sqrt(sum(square(normal(key, followed_by(r.shape, 3), r.dtype)), -1));
  });
}

Array lognormal(const Operand& key, const Operand& sigma, const Shape& shape, DType dtype) {
  return sample("lognormal", shape, dtype, {sigma}, [&](const Request& r) {
    X deviation = r.parameters[0];
    return defined_if(deviation >= 0, exp(deviation * normal(key, r.shape, r.dtype)));
  });
}

Array pareto(const Operand& key, const Operand& b, const Shape& shape, DType dtype) {
  return sample("pareto", shape, dtype, {b}, [&](const Request& r) {
    X power = r.parameters[0];
    return defined_if(power > 0, exp(exponential(key, r.shape, r.dtype) / power));
  });
}

Array rayleigh(const Operand& key, const Operand& scale, const Shape& shape, DType dtype) {
  return sample("rayleigh", shape, dtype, {scale}, [&](const Request& r) {
    X size = r.parameters[0];
    return defined_if(size >= 0, size * sqrt(-2 * log(positive_units(key, r))));
  });
}

Array weibull_min(const Operand& key, const Operand& scale, const Operand& concentration,
                  const Shape& shape, DType dtype) {
  return sample("weibull_min", shape, dtype, {scale, concentration}, [&](const Request& r) {
    const Leaves& p = r.parameters;
    return defined_if((p[0] >= 0) & (p[1] > 0),
                      p[0] * pow(exponential(key, r.shape, r.dtype), 1 / p[1]));
  });
}

Array triangular(const Operand& key, const Operand& left, const Operand& mode, const Operand& right,
                 const Shape& shape, DType dtype) {
  return sample("triangular", shape, dtype, {left, mode, right}, [&](const Request& r) {
    const Leaves& p = r.parameters;
    const Array u = units(key, r);
    const Array width = p[2] - p[0];
    const Array rise = p[1] - p[0];
    const Array fall = p[2] - p[1];
    const Array x = where(u * width < rise, p[0] + (sqrt(u) * sqrt(width * rise)),
                          p[2] - (sqrt(1 - u) * sqrt(width * fall)));
    return defined_if((rise >= 0) & (fall >= 0), x);
  });
}

Array truncated_normal(const Operand& key, const Operand& lower, const Operand& upper,
                       const Shape& shape, DType dtype) {
  const DType working = working_type("truncated_normal", dtype);
  const auto element = [&](const Words& block, const Leaves& bounds) {
    // Never 0, where an infinite bound would be drawn.
    const Array u =
        maximum(astype(unit_interval(block, working), DType::f64), finfo(working).eps / 4);
    const Array x = astype(truncated_quantile(u, bounds[0], bounds[1]), dtype);
    const Array low = astype(stop_gradient(bounds[0]), dtype);
    const Array high = astype(stop_gradient(bounds[1]), dtype);
    const Array inside = clip(stop_gradient(x), nextafter(low, high), nextafter(high, low));
    return defined_if(bounds[0] <= bounds[1], library::with_value(x, inside));
  };
  return fused(
      [&] { return draw(key, shape_for(shape, {lower, upper}), {lower, upper}, element); });
}

// Michael, Schucany and Haas's method. It jumps between two roots, so the derivative is instead
// that of the quantile.
Array wald(const Operand& key, const Operand& mean, const Shape& shape, DType dtype) {
  const auto quantile_slope = [](const Leaves& a, const Leaves& x, const Leaves& da) {
    const Array root = sqrt(x[0]);
    const Array tail = special::erfcx(((x[0] / a[0]) + 1) / (std::numbers::sqrt2 * root));
    return Leaves{da[0] * (special::sqrt_two_pi * square(x[0] / a[0]) / root * tail)};
  };
  return sample("wald", shape, dtype, {mean}, [&](const Request& r) {
    const Array keys = split(key);
    const auto element = [&](const Leaves& e) {
      const auto value = [&](const Leaves& a) {
        const Array half = 0.5 * a[0] * square(e[1]);
        const Array ratio = 1 + half + (sqrt(half) * sqrt(half + 2));
        return Leaves{where(e[2] * (1 + ratio) <= ratio, a[0] / ratio, a[0] * ratio)};
      };
      return defined_if(e[0] > 0, library::with_derivative(Leaves{e[0]}, value, quantile_slope)[0]);
    };
    return library::each_float(
        "wald", {r.parameters[0], normal(keys(0), r.shape, r.dtype), units(keys(1), r)}, element);
  });
}

Array double_sided_maxwell(const Operand& key, const Operand& loc, const Operand& scale,
                           const Shape& shape, DType dtype) {
  return fused([&] {
    const Shape whole = followed_by(shape, shape_for({}, {loc, scale}));
    return sample("double_sided_maxwell", whole, dtype, {loc, scale}, [&](const Request& r) {
      const Array keys = split(key);
      const Array signs = rademacher(keys(1), r.shape, r.dtype);
      return (signs * maxwell(keys(0), r.shape, r.dtype) * r.parameters[1]) + r.parameters[0];
    });
  });
}

}  // namespace adjoin::random
