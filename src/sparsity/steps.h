// A function whose values are numbered, so that the analysis indexes a vector and not a hash table.
#pragma once

#include "ir/flat_map.h"
#include "sparsity/fact_array.h"

namespace adjoin::sparsity {

using Slots = std::vector<std::uint32_t>;

struct Step;

struct Steps {
  Slots arguments;
  std::vector<Step> steps;
  Slots yields;
};

struct Step {
  const ir::Op* op = nullptr;
  /// An op from scalars to a scalar. Its `operands` are padded to three.
  bool is_scalar = false;
  Slots operands;
  Slots results;
  std::vector<Steps> regions;
};

class NumberedFunction {
 public:
  NumberedFunction(const Facts& facts, const ir::Function& function, const ir::Substitution& types);

  const Steps& body() const { return body_; }
  /// The initial values of a frame: each constant in its slot.
  const std::vector<Datum>& first_frame() const { return first_frame_; }
  std::uint32_t slot_of(const ir::Value* value) const { return slots_.at(value); }

 private:
  Steps number(const Facts& facts, const ir::Block& block);
  Slots number(const Facts& facts, const ir::Values& values);

  ir::Function instance_;
  ir::FlatMap<const ir::Value*, std::uint32_t> slots_;
  std::vector<Datum> first_frame_;
  Steps body_;
};

}  // namespace adjoin::sparsity
