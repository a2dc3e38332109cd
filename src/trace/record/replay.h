// Runs a record again on other numbers, and differentiates it there. The derivative is then more
// ops of the current record, which can be differentiated in turn, or compiled.
//
// As in sweep.h, what a seed does not reach contributes nothing. Here that may be known only at run
// time, so each derivative has a flag that says whether it was reached.
#pragma once

#include "trace/record/recorder.h"

namespace adjoin::record {

class Replay {
 public:
  /// Repeats all that `outputs` and the record's checks need, with `arguments` for the entries at
  /// `inputs`.
  Replay(const Record& record, std::span<const Place> inputs, std::span<const Number> arguments,
         std::span<const Number> outputs);

  Numbers results() const;
  Numbers push(std::span<const Number> tangents) const;
  Numbers pull(std::span<const Number> cotangents) const;

 private:
  struct Derivative {
    Number value;
    Number is_reached;
  };

  Number replayed(Number x) const { return record_.owns(x) ? values_[place_of(x)] : x; }
  Place own_place(Number x) const { return record_.owns(x) ? place_of(x) : 0; }
  void repeat(Place place);
  /// What `seed` becomes between an entry and one of its operands.
  Derivative through(Place place, int operand, const Derivative& seed) const;
  static Derivative seeded(Number seed);
  static Number masked(const Derivative& derivative);
  static void accumulate(Derivative& total, const Derivative& term);

  const Record& record_;
  std::span<const Place> inputs_;
  std::span<const Number> outputs_;
  Numbers values_;
  std::vector<bool> is_needed_;
  /// Whether it depends on the inputs.
  std::vector<bool> is_active_;
  /// Whether it is zero wherever it is not NaN, as 0 * x is.
  std::vector<bool> is_always_zero_;
};

/// Whether an op of a live record is at a point where its second derivative needs the care of
/// autodiff/kinks.h.
bool touches_a_kink(const Record& record);

}  // namespace adjoin::record
