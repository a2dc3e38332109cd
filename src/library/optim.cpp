#include "adjoin/optim.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/reductions.h"
#include "library/compose.h"
#include "library/norms.h"

namespace adjoin {
namespace {

using X = const Array&;
using detail::Leaves;
using library::reject;

constexpr double unbounded = std::numeric_limits<double>::infinity();

void require_below(double value, double bound, std::string_view name) {
  if (value >= 0 && value < bound) return;
  reject(ErrorKind::value, "{} is {}; give a number that is at least 0 and less than {}", name,
         value, bound);
}

void require_steps(std::int64_t steps, std::int64_t least, Location where) {
  detail::note(where);
  if (steps >= least) return;
  reject(ErrorKind::value, "a schedule cannot take {} steps; give at least {}", steps, least);
}

/// The fraction of `steps` that is done, clamped to [0, 1].
Array progress(X step, std::int64_t steps) {
  return clip(astype(step, DType::f64) / static_cast<double>(steps), 0, 1);
}

/// The type that a leaf's update is computed in.
DType working_type(X leaf) {
  if (!is_float(leaf.dtype())) {
    reject(ErrorKind::type,
           "an optimiser cannot update {}; keep all but floats out of the tree, and a complex "
           "parameter as its two parts",
           trace::type_of(leaf));
  }
  return is_half(leaf.dtype()) ? DType::f32 : leaf.dtype();
}

/// `x`, with the shape that `parameter` has and in its working type.
Array matched(X x, X parameter, std::string_view what) {
  const ir::Type expected = trace::type_of(parameter);
  if (!trace::may_be_equal(trace::type_of(x).dims, expected.dims)) {
    reject(ErrorKind::shape, "the parameter {} has the {} {}; pass one that was made for it",
           expected, what, trace::type_of(x));
  }
  return astype(x, working_type(parameter));
}

/// A parameter and its moments, before or after a step.
struct Slot {
  Array value;
  Leaves moments;
};

Slot sgd_step(const optim::SgdOptions& options, const Slot& leaf, Array gradient, X rate) {
  if (options.weight_decay != 0) gradient += options.weight_decay * leaf.value;
  if (options.momentum == 0) return {leaf.value - (rate * gradient)};
  const Array velocity = (options.momentum * leaf.moments[0]) + gradient;
  const Array direction = options.nesterov ? gradient + (options.momentum * velocity) : velocity;
  return {leaf.value - (rate * direction), {velocity}};
}

/// What one step of Adam shares among the leaves.
class AdamStep {
 public:
  AdamStep(const optim::AdamOptions& options, bool is_decay_decoupled, X step, X rate)
      : options_(options), is_decay_decoupled_(is_decay_decoupled) {
    const Array count = astype(step, DType::f64) + 1;
    length_ = rate / (1 - pow(options.beta1, count));
    correction_ = 1 / sqrt(1 - pow(options.beta2, count));
    shrinkage_ = 1 - (rate * *options.weight_decay);
  }

  Slot operator()(const Slot& leaf, Array gradient) const {
    const DType dtype = leaf.value.dtype();
    Array value = leaf.value;
    if (*options_.weight_decay != 0 && is_decay_decoupled_) {
      value *= astype(shrinkage_, dtype);
    } else if (*options_.weight_decay != 0) {
      gradient += *options_.weight_decay * value;
    }
    const Array first = (options_.beta1 * leaf.moments[0]) + ((1 - options_.beta1) * gradient);
    const Array second =
        (options_.beta2 * leaf.moments[1]) + ((1 - options_.beta2) * square(gradient));
    // Where the gradients have all been zero, a plain root would make the step's derivative NaN.
    const Array scale = library::sqrt_flat_at_zero(second) * astype(correction_, dtype);
    return {value - (astype(length_, dtype) * (first / (scale + options_.eps))), {first, second}};
  }

 private:
  optim::AdamOptions options_;
  bool is_decay_decoupled_;
  Array length_;
  Array correction_;
  Array shrinkage_;
};

/// The scalar `bound` as an f64, with a check that it is not negative.
Array checked_bound(X bound, std::string_view function) {
  library::require_scalar(bound, function);
  return library::checked(
      astype(bound, DType::f64), bound >= 0,
      fmt::format("the bound of {} is negative or NaN; give a positive one", function));
}

}  // namespace

namespace detail {

UpdateRule::UpdateRule(const optim::SgdOptions& options) : options_(options) {
  require_below(options.momentum, unbounded, "momentum");
  require_below(options.weight_decay, unbounded, "weight_decay");
  if (options.nesterov && options.momentum == 0) {
    reject(ErrorKind::value, "nesterov needs momentum; set that, as to 0.9");
  }
}

UpdateRule::UpdateRule(const optim::AdamOptions& options, bool is_decay_decoupled)
    : options_(options), is_decay_decoupled_(is_decay_decoupled) {
  const double decay =
      options.weight_decay.value_or(is_decay_decoupled ? optim::default_adamw_weight_decay : 0);
  std::get<optim::AdamOptions>(options_).weight_decay = decay;
  require_below(options.beta1, 1, "beta1");
  require_below(options.beta2, 1, "beta2");
  require_below(options.eps, unbounded, "eps");
  require_below(decay, unbounded, "weight_decay");
}

std::size_t UpdateRule::moment_count() const {
  const auto* sgd = std::get_if<optim::SgdOptions>(&options_);
  if (!sgd) return 2;
  return sgd->momentum == 0 ? 0 : 1;
}

optim::State UpdateRule::init(const Leaves& parameters) const {
  optim::State state{zeros({}, DType::i64), std::vector<Leaves>(moment_count())};
  for (X parameter : parameters) {
    const DType dtype = working_type(parameter);
    for (Leaves& moment : state.moments) moment.push_back(zeros_like(parameter, dtype));
  }
  return state;
}

std::pair<Leaves, optim::State> UpdateRule::update(const Leaves& parameters,
                                                   const Leaves& gradients,
                                                   const optim::State& state, X rate) const {
  const auto fits = [&](const Leaves& list) { return list.size() == parameters.size(); };
  if (state.moments.size() != moment_count() || !std::ranges::all_of(state.moments, fits)) {
    reject(ErrorKind::type,
           "the state is for another optimiser or other parameters; make it with this one's init");
  }
  library::require_scalar(rate, "the learning rate");
  const Array wide_rate = astype(rate, DType::f64);
  const auto* sgd = std::get_if<optim::SgdOptions>(&options_);
  std::optional<AdamStep> adam;
  if (!sgd)
    adam.emplace(std::get<optim::AdamOptions>(options_), is_decay_decoupled_, state.step,
                 wide_rate);

  Leaves values;
  optim::State next{state.step + 1, std::vector<Leaves>(moment_count())};
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    const Leaves results = library::fused_all([&] {
      X parameter = parameters[k];
      Slot leaf{astype(parameter, working_type(parameter))};
      for (const Leaves& moment : state.moments)
        leaf.moments.push_back(matched(moment[k], parameter, "state"));
      const Array gradient = matched(gradients.at(k), parameter, "gradient");
      leaf = sgd ? sgd_step(*sgd, leaf, gradient, astype(wide_rate, gradient.dtype()))
                 : (*adam)(leaf, gradient);
      leaf.moments.push_back(astype(leaf.value, parameter.dtype()));
      return leaf.moments;
    });
    values.push_back(results.back());
    for (std::size_t m = 0; m < moment_count(); ++m) next.moments[m].push_back(results[m]);
  }
  return {values, next};
}

Array global_norm(const Leaves& leaves) {
  const bool is_narrow =
      std::ranges::all_of(leaves, [](X leaf) { return working_type(leaf) == DType::f32; });
  return library::fused(
      [&] { return astype(library::joint_norm(leaves), is_narrow ? DType::f32 : DType::f64); });
}

Leaves clip_by_global_norm(const Leaves& leaves, X max_norm) {
  return library::fused_all([&] {
    const Array bound = checked_bound(max_norm, "clip_by_global_norm");
    const Array norm = library::joint_norm(leaves);
    const Array factor = where(norm <= bound, 1, bound / norm);
    Leaves clipped;
    for (X leaf : leaves)
      clipped.push_back(astype(leaf * astype(factor, working_type(leaf)), leaf.dtype()));
    return clipped;
  });
}

Leaves clip_by_value(const Leaves& leaves, X limit) {
  const Array bound = checked_bound(limit, "clip_by_value");
  Leaves clipped;
  for (X leaf : leaves) {
    const Array own = astype(bound, working_type(leaf));
    clipped.push_back(astype(clip(leaf, -own, own), leaf.dtype()));
  }
  return clipped;
}

}  // namespace detail

namespace optim {

Optimiser sgd(Schedule learning_rate, const SgdOptions& options, Location where) {
  detail::note(where);
  return {detail::UpdateRule(options), std::move(learning_rate)};
}

Optimiser adam(Schedule learning_rate, const AdamOptions& options, Location where) {
  detail::note(where);
  return {detail::UpdateRule(options, false), std::move(learning_rate)};
}

Optimiser adamw(Schedule learning_rate, const AdamOptions& options, Location where) {
  detail::note(where);
  return {detail::UpdateRule(options, true), std::move(learning_rate)};
}

Schedule linear_decay(double initial, std::int64_t steps, double final, Location where) {
  require_steps(steps, 1, where);
  return [=](X step) { return final + ((initial - final) * (1 - progress(step, steps))); };
}

Schedule cosine_decay(double initial, std::int64_t steps, double final, Location where) {
  require_steps(steps, 1, where);
  return [=](X step) {
    return final + (0.5 * (initial - final) * (1 + cos(std::numbers::pi * progress(step, steps))));
  };
}

Schedule step_decay(double initial, std::int64_t steps, double factor, Location where) {
  require_steps(steps, 1, where);
  return
      [=](X step) { return initial * pow(factor, astype(floor_divide(step, steps), DType::f64)); };
}

Schedule warmup(std::int64_t steps, Schedule then, Location where) {
  require_steps(steps, 0, where);
  return [steps, then = std::move(then)](X step) {
    return progress(step + 1, steps + 1) * then(maximum(step - steps, 0));
  };
}

}  // namespace optim
}  // namespace adjoin
