// Derivatives of a function that has used nothing but `Scalar`s, taken on its record with no IR.
//
// Outside `jit` they are numbers, from a sweep. Within another derivative they are more ops of that
// one's record, and so is the gradient of a long record inside `jit`, which then compiles as one
// flat program. Each function here gives nothing where the IR is needed. That includes a derivative
// that is not finite, since the IR knows more about kinks and masks.
#pragma once

#include "api/closure.h"
#include "trace/record/recorder.h"
#include "trace/record/sweep.h"

namespace adjoin::trace {

class OnRecord {
 public:
  static std::optional<OnRecord> of(Trace& trace, const OpenClosure& open, const Leaves& arguments);

  std::optional<detail::Derived> gradient() const;
  std::optional<detail::Derived> jvp(const Leaves& tangents) const;
  std::optional<detail::Derived> jacobian() const;

  /// Whether nothing in it is traced, so that it can outlive its trace. The rest need that.
  bool is_concrete() const { return is_concrete_; }
  Leaves values() const { return results_from(outputs_); }
  std::optional<Leaves> pull_back(const Leaves& cotangents) const;
  /// The recorded function, for the current trace, and the arguments that it was recorded for.
  detail::Outputs replay(const Leaves& arguments) const;
  Leaves arguments() const;

 private:
  struct Leaf {
    ir::Type type;
    bool is_weak = false;
  };

  static Leaves arrays_from(std::span<const record::Number> numbers, std::span<const Leaf> leaves);
  static std::optional<record::Numbers> seeds_from(const Leaves& seeds,
                                                   std::span<const Leaf> leaves);
  Leaves results_from(std::span<const record::Number> numbers) const;
  std::span<const Leaf> differentiated() const {
    return std::span(results_).first(differentiated_);
  }
  bool can_replay() const;
  bool accepts(std::span<const record::Number> derivatives) const;

  record::Linearisation linear_;
  record::Numbers inputs_;
  record::Numbers outputs_;
  std::vector<Leaf> parameters_;
  std::vector<Leaf> results_;
  /// The auxiliary results that are concrete, by position. They have no numbers in `outputs_`.
  std::vector<std::pair<std::size_t, Array>> constants_;
  std::size_t differentiated_ = 0;
  bool is_concrete_ = false;
};

}  // namespace adjoin::trace
