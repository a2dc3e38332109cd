// Part of a record as a list of steps, with each product fused into the sum that takes it.
#pragma once

#include "trace/record/record.h"
#include "trace/record/stretches.h"

namespace adjoin::record {

class Steps {
 public:
  /// The entries that are `wanted`, but for those that the roots do not need once products are
  /// fused.
  Steps(const Record& record, std::span<const Place> wanted, std::span<const Place> roots);

  /// A constant or an entry, as a step's operand. An entry must be a root, or have a home.
  std::uint32_t operand_for(Number x);

  std::vector<Step> list;
  /// The entry that each step computes, or zero.
  std::vector<Place> places;
  /// What the marked operands refer to.
  std::vector<double> literals;
  std::vector<Place> inputs;

 private:
  std::uint32_t append(ScalarOp op, std::array<std::uint32_t, 3> operands, std::uint32_t site);
  std::uint32_t append_sum(ScalarOp op, std::uint32_t a, std::uint32_t b, std::uint32_t site);
  std::uint32_t negated(std::uint32_t x, std::uint32_t site);
  bool is_product(std::uint32_t x) const;
  void drop_unused(std::span<const Place> roots);

  /// By place, or `UINT32_MAX` for none.
  std::vector<std::uint32_t> operands_;
  ir::FlatMap<std::uint64_t, std::uint32_t> literal_numbers_;
};

/// What a marked operand counts in `literals` or `inputs`.
inline std::uint32_t unmarked(std::uint32_t x) { return x & ~(from_outside | is_literal); }
inline bool is_step(std::uint32_t x) { return (x & from_outside) == 0; }
inline bool is_a_literal(std::uint32_t x) { return !is_step(x) && (x & is_literal) != 0; }

}  // namespace adjoin::record
