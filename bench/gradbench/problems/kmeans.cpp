// The cost of a k-means clustering, and the step that Newton's method would take on it.
#include "problem.h"

namespace gradbench {
namespace {

Array clustering_cost(const Array& centroids, const Array& points) {
  const auto to_nearest = [&](const Array& point) {
    return aj::min(aj::sum(aj::square(centroids - point), 1));
  };
  return aj::sum(aj::vmap(to_nearest)(points));
}

// The Hessian is diagonal, so its product with a vector of ones is that diagonal.
Array newton_step(const Array& centroids, const Array& points) {
  const auto gradient_at = [&](const Array& at) { return aj::grad(clustering_cost)(at, points); };
  const auto [gradient, curvature] = aj::jvp(gradient_at, centroids, aj::ones_like(centroids));
  return gradient / curvature;
}

template <auto Function>
Json evaluate(const Input& input, Timer& timer) {
  const Array points = input["points"].reals({any, any});
  return timer.measure(Function, input["centroids"].reals({any, points.shape(1).value()}), points);
}

}  // namespace

Problem kmeans() { return {{"cost", evaluate<clustering_cost>}, {"dir", evaluate<newton_step>}}; }

}  // namespace gradbench
