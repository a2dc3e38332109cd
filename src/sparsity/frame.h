// The interpreter behind dependence.h.
#pragma once

#include <map>

#include "sparsity/steps.h"

namespace adjoin::sparsity {

using Data = std::vector<Datum>;

inline Fact integer_fact(std::int64_t value) {
  return {.bits = value, .dtype = DType::i64, .kind = Fact::Kind::constant};
}

/// What the frames of one analysis share.
struct Analysis {
  /// What is known of whether the current op runs, and runs exactly once.
  struct Control {
    /// How many enclosing branches and loops have a condition or a length that varies.
    int uncertain_depth = 0;
    /// The inputs that those conditions and lengths depend on.
    IndexSet inputs = empty_set;
  };

  struct Reference {
    /// The `uncertain_depth` at which the accumulator or tape was opened.
    int uncertain_depth = 0;
    /// A tape's entries at known positions. The reference's own array holds all the others.
    std::map<std::int64_t, Datum> entries;
  };

  explicit Analysis(Location where) : facts(where) {}

  const NumberedFunction& numbered(const ir::Function& function, const ir::Substitution& types) {
    return functions.try_emplace({&function, types}, facts, function, types).first->second;
  }

  Facts facts;
  Control control;
  std::map<std::pair<const ir::Function*, ir::Substitution>, NumberedFunction> functions;
  /// For each function that is running, the `uncertain_depth` of its call.
  std::map<const NumberedFunction*, int> running;
  /// The accumulators and tapes that are open.
  ir::FlatMap<const FactArray*, Reference> references;
  /// The indices of the current access.
  std::vector<Fact> indices;
  int steps = 0;
};

/// The values of one run of a function.
class Frame {
 public:
  static Data call(Analysis& analysis, const NumberedFunction& function, Data arguments);

 private:
  Frame(Analysis& analysis, const NumberedFunction& function);

  // frame.cpp
  void run(const Steps& block);
  void run_on_arrays(const Step& step);
  /// Takes every result to depend on every operand.
  void run_opaque(const Step& step);
  void add_to_accumulator(const Step& step);
  void write_to_tape(const Step& step);
  Datum close_tape(const Step& step);
  Datum opened(Datum reference);

  // frame_control.cpp
  void run_branch(const Step& step);
  void run_loop(const Step& step);
  void run_iteration(const Step& step, const Fact& index, Data& state, Data& outputs, bool is_sure);
  /// Covers any number of further iterations, by repeating the body until the facts stop changing.
  void run_to_fixed_point(const Step& step, Data& state, Data& outputs);
  void run_call(const Step& step);

  Data get(const Slots& slots) const;
  void set(const Slots& slots, Data data);
  FactArray::Indices indices_from(const Step& step, std::size_t first);
  runtime::Extents shape_of(const ir::Type& type) const;

  Analysis& analysis_;
  Facts& facts_;
  const NumberedFunction& function_;
  Data values_;
};

}  // namespace adjoin::sparsity
