#include "trace/record/steps.h"

#include <bit>

namespace adjoin::record {

Steps::Steps(const Record& record, std::span<const Place> wanted, std::span<const Place> roots)
    : operands_(record.size(), UINT32_MAX) {
  list.reserve(wanted.size() + (wanted.size() / 4));
  for (const Place place : wanted) {
    const Entry& entry = record[place];
    const ScalarOp op = op_of(entry);
    const Operands numbers = record.operands_of(entry);
    std::array<std::uint32_t, 3> x = {from_outside, from_outside, from_outside};
    for (int k = 0; k < operation(op).arity; ++k) x[k] = operand_for(numbers[k]);
    const bool is_sum = op == ScalarOp::add || op == ScalarOp::subtract;
    operands_[place] =
        is_sum ? append_sum(op, x[0], x[1], site_of(entry)) : append(op, x, site_of(entry));
    places.back() = place;
  }
  drop_unused(roots);
}

std::uint32_t Steps::operand_for(Number x) {
  if (is_constant(x)) {
    const auto [known, is_new] =
        literal_numbers_.try_emplace(std::bit_cast<std::uint64_t>(x.value), literals.size());
    if (is_new) literals.push_back(x.value);
    return known->second | from_outside | is_literal;
  }
  std::uint32_t& known = operands_[place_of(x)];
  if (known == UINT32_MAX) {
    known = inputs.size() | from_outside;
    inputs.push_back(place_of(x));
  }
  return known;
}

std::uint32_t Steps::append(ScalarOp op, std::array<std::uint32_t, 3> operands,
                            std::uint32_t site) {
  list.push_back({operands, site, op});
  places.push_back(0);
  return list.size() - 1;
}

bool Steps::is_product(std::uint32_t x) const {
  return is_step(x) && list[x].op == ScalarOp::multiply;
}

std::uint32_t Steps::negated(std::uint32_t x, std::uint32_t site) {
  if (is_a_literal(x)) return operand_for({-literals[unmarked(x)]});
  return append(ScalarOp::negate, {x, from_outside, from_outside}, site);
}

// The rule is that of `Builder::add_fused`. It is applied before the cut into stretches, so that
// rounding does not depend on where they end.
std::uint32_t Steps::append_sum(ScalarOp op, std::uint32_t a, std::uint32_t b, std::uint32_t site) {
  const bool adds = op == ScalarOp::add;
  if (is_product(b) && (adds || !is_product(a))) {
    const auto factors = list[b].operands;
    return append(ScalarOp::fma, {factors[0], adds ? factors[1] : negated(factors[1], site), a},
                  site);
  }
  if (is_product(a) && !is_product(b)) {
    const auto factors = list[a].operands;
    return append(ScalarOp::fma, {factors[0], factors[1], adds ? b : negated(b, site)}, site);
  }
  return append(op, {a, b, from_outside}, site);
}

void Steps::drop_unused(std::span<const Place> roots) {
  std::vector<bool> is_used(list.size());
  for (const Place root : roots) {
    if (is_step(operands_[root])) is_used[operands_[root]] = true;
  }
  for (std::size_t k = list.size(); k-- > 0;) {
    if (!is_used[k]) continue;
    for (const std::uint32_t x : list[k].operands) {
      if (is_step(x)) is_used[x] = true;
    }
  }
  std::vector<std::uint32_t> renumbered(list.size());
  std::uint32_t kept = 0;
  for (std::size_t k = 0; k < list.size(); ++k) {
    if (!is_used[k]) continue;
    for (std::uint32_t& x : list[k].operands) x = is_step(x) ? renumbered[x] : x;
    list[kept] = list[k];
    places[kept] = places[k];
    if (places[k] != 0) operands_[places[k]] = kept;
    renumbered[k] = kept++;
  }
  list.resize(kept);
  places.resize(kept);
}

}  // namespace adjoin::record
