// Optimisers, clipping and schedules, on plain trees. The formulas are PyTorch's.
#pragma once

#include <functional>
#include <variant>

#include "adjoin/tree.h"

namespace adjoin::optim {

/// The learning rate for each step, counted from 0: a constant, or any function of the step.
class Schedule {
 public:
  template <class T>
    requires std::convertible_to<T, Array>
  Schedule(T rate) : rate_at_([constant = Array(rate)](const Array&) { return constant; }) {}
  template <class F>
    requires(!std::convertible_to<F, Array> && !std::same_as<F, Schedule> &&
             std::is_invocable_r_v<Array, F&, const Array&>)
  Schedule(F rate_at) : rate_at_(std::move(rate_at)) {}

  Array operator()(const Operand& step) const { return rate_at_(step); }

 private:
  std::function<Array(const Array&)> rate_at_;
};

// These two go from `initial` to `final` in `steps` steps, and then stay there.
Schedule linear_decay(double initial, std::int64_t steps, double final = 0,
                      Location where = Location::current());
/// Follows half a cosine, where `linear_decay` follows a straight line.
Schedule cosine_decay(double initial, std::int64_t steps, double final = 0,
                      Location where = Location::current());
/// Multiplies the rate by `factor` after every `steps` steps.
Schedule step_decay(double initial, std::int64_t steps, double factor,
                    Location where = Location::current());
/// Rises linearly over `steps` steps to the first rate of `then`, and follows `then` from there.
Schedule warmup(std::int64_t steps, Schedule then, Location where = Location::current());

struct SgdOptions {
  double momentum = 0;
  bool nesterov = false;
  /// Adds this multiple of each parameter to its gradient.
  double weight_decay = 0;
};

inline constexpr double default_adamw_weight_decay = 0.01;

struct AdamOptions {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  /// `adam` adds it to the gradient, and by default has none. `adamw` shrinks the parameters.
  std::optional<double> weight_decay;
};

/// What an optimiser remembers. It is a tree, so it can be donated, saved and carried by a loop.
struct State {
  /// How many updates there have been.
  Array step;
  /// For each running average, an array for each leaf of the parameters. A 16-bit parameter's is
  /// f32.
  std::vector<std::vector<Array>> moments;
};

}  // namespace adjoin::optim

namespace adjoin::detail {

/// An optimiser on flat lists, without its schedule.
class UpdateRule {
 public:
  explicit UpdateRule(const optim::SgdOptions& options);
  UpdateRule(const optim::AdamOptions& options, bool is_decay_decoupled);

  optim::State init(const Leaves& parameters) const;
  std::pair<Leaves, optim::State> update(const Leaves& parameters, const Leaves& gradients,
                                         const optim::State& state, const Array& rate) const;

 private:
  std::size_t moment_count() const;

  std::variant<optim::SgdOptions, optim::AdamOptions> options_;
  bool is_decay_decoupled_ = false;
};

Array global_norm(const Leaves& leaves);
Leaves clip_by_global_norm(const Leaves& leaves, const Array& max_norm);
Leaves clip_by_value(const Leaves& leaves, const Array& limit);

}  // namespace adjoin::detail

namespace adjoin::optim {

class Optimiser {
 public:
  Optimiser(detail::UpdateRule rule, Schedule learning_rate)
      : rule_(rule), learning_rate_(std::move(learning_rate)) {}

  template <class Tree>
  State init(const Tree& parameters, Location where = Location::current()) const {
    detail::note(where);
    return rule_.init(tree::leaves(parameters));
  }

  /// The pair of the new parameters, which keep their element types, and the new state.
  template <class Tree>
  auto update(const Tree& parameters, const Tree& gradients, const State& state,
              Location where = Location::current()) const {
    const Array rate = learning_rate_(Operand(state.step, where));
    const detail::FlatTree values = detail::flatten(detail::lift(parameters));
    const detail::FlatTree slopes = detail::flatten(detail::lift(gradients));
    detail::note(where);
    detail::require_same_structure(values, slopes, "the parameters and their gradients", where);
    auto [leaves, next] = rule_.update(values.leaves, slopes.leaves, state, rate);
    return std::pair(detail::with_leaves(detail::lift(parameters), leaves), std::move(next));
  }

 private:
  detail::UpdateRule rule_;
  Schedule learning_rate_;
};

/// Stochastic gradient descent, with momentum if the options have any.
Optimiser sgd(Schedule learning_rate, const SgdOptions& options = {},
              Location where = Location::current());
/// Adam. Any weight decay is added to the gradient.
Optimiser adam(Schedule learning_rate, const AdamOptions& options = {},
               Location where = Location::current());
/// Adam with a weight decay, by default 0.01, that is applied to the parameters directly.
Optimiser adamw(Schedule learning_rate, const AdamOptions& options = {},
                Location where = Location::current());

/// The Euclidean norm of all the leaves together.
template <class Tree>
Array global_norm(const Tree& gradients, Location where = Location::current()) {
  detail::note(where);
  return detail::global_norm(tree::leaves(gradients));
}

/// The tree, scaled down if need be so that its `global_norm` is at most `max_norm`.
template <class Tree>
auto clip_by_global_norm(const Tree& gradients, const Operand& max_norm) {
  return detail::with_leaves(detail::lift(gradients),
                             detail::clip_by_global_norm(tree::leaves(gradients), max_norm));
}

/// The tree, with each element kept between -limit and limit.
template <class Tree>
auto clip_by_value(const Tree& gradients, const Operand& limit) {
  return detail::with_leaves(detail::lift(gradients),
                             detail::clip_by_value(tree::leaves(gradients), limit));
}

}  // namespace adjoin::optim
