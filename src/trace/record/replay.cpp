#include "trace/record/replay.h"

#include <cmath>

#include "trace/tracer.h"

namespace adjoin::record {
namespace {

bool is_never(Number flag) { return is_constant(flag) && flag.value == 0; }

}  // namespace

Replay::Replay(const Record& record, std::span<const Place> inputs,
               std::span<const Number> arguments, std::span<const Number> outputs)
    : record_(record),
      inputs_(inputs),
      outputs_(outputs),
      values_(record.size()),
      is_needed_(record.size()),
      is_active_(record.size()),
      is_always_zero_(record.size()) {
  for (const Number x : outputs) is_needed_[own_place(x)] = true;
  for (const Place check : record.checks) is_needed_[check] = true;
  for (Place place = record.size(); place-- > 1;) {
    if (!is_needed_[place]) continue;
    for (const Number x : record.operands_of(record[place])) is_needed_[place_of(x)] = true;
  }
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    values_[inputs[k]] = arguments[k];
    is_active_[inputs[k]] = inputs[k] != 0;
  }
  const trace::LocationGuard location;
  for (Place place = 1; place < record.size(); ++place) {
    if (is_needed_[place]) repeat(place);
  }
}

void Replay::repeat(Place place) {
  const Entry& entry = record_[place];
  const ScalarOp op = op_of(entry);
  if (op == ScalarOp::element) return;
  if (op == ScalarOp::outer) {
    values_[place] = {entry.x, (std::uint64_t{entry.b} << 32U) | entry.a};
    return;
  }
  const Operands x = record_.operands_of(entry);
  const Operands operands = {replayed(x[0]), replayed(x[1]), replayed(x[2])};
  Recorder& recorder = trace::Trace::current()->recorder();
  if (op == ScalarOp::check || op == ScalarOp::guard) return recorder.repeat_check(entry, operands);
  detail::note(recorder.site(site_of(entry)).where);
  values_[place] = compute(op, operands);
  for (int k = 0; k < operation(op).arity; ++k) {
    if (is_active_[place_of(x[k])] && !Slope::of(op, k).is_zero()) is_active_[place] = true;
  }
  const auto is_zero = [&](int k) { return is_never(x[k]) || is_always_zero_[place_of(x[k])]; };
  const bool is_sum = op == ScalarOp::add || op == ScalarOp::subtract || op == ScalarOp::negate;
  is_always_zero_[place] = (op == ScalarOp::multiply && (is_zero(0) || is_zero(1))) ||
                           (is_sum && is_zero(0) && is_zero(1));
}

Numbers Replay::results() const {
  Numbers results;
  for (const Number x : outputs_) results.push_back(replayed(x));
  return results;
}

Replay::Derivative Replay::through(Place place, int operand, const Derivative& seed) const {
  const Entry& entry = record_[place];
  const ScalarOp op = op_of(entry);
  const Slope& slope = Slope::of(op, operand);
  const Operands own = record_.operands_of(entry);
  if (is_never(seed.is_reached) || slope.is_zero() || !is_active_[place_of(own[operand])])
    return {};
  if ((op == ScalarOp::multiply || op == ScalarOp::fma) && operand < 2) {
    const Number factor = own[1 - operand];
    if (is_never(factor) || is_always_zero_[place_of(factor)]) return {};
  }
  detail::note(trace::Trace::current()->recorder().site(site_of(entry)).where);
  const Operands x = {replayed(own[0]), replayed(own[1]), replayed(own[2])};
  if (op == ScalarOp::select) {
    const Number is_taken = operand == 1 ? x[0] : compute(ScalarOp::invert, {x[0]});
    return {seed.value, compute(ScalarOp::both, {seed.is_reached, is_taken})};
  }
  if (!slope.selects()) return {slope.times(seed.value, x, values_[place]), seed.is_reached};
  const Number share = slope.times({1}, x, values_[place]);
  return {compute(ScalarOp::multiply, {seed.value, share}),
          compute(ScalarOp::both, {seed.is_reached, compute(ScalarOp::not_equal, {share, {0}})})};
}

Replay::Derivative Replay::seeded(Number seed) { return {seed, {is_never(seed) ? 0.0 : 1.0}}; }

Number Replay::masked(const Derivative& derivative) {
  return compute(ScalarOp::select, {derivative.is_reached, derivative.value, {0}});
}

void Replay::accumulate(Derivative& total, const Derivative& term) {
  if (is_never(term.is_reached)) return;
  if (is_never(total.is_reached)) {
    total = term;
  } else if (total.is_reached.id == term.is_reached.id) {
    total.value = compute(ScalarOp::add, {total.value, term.value});
  } else {
    total = {compute(ScalarOp::add, {masked(total), masked(term)}),
             compute(ScalarOp::either, {total.is_reached, term.is_reached})};
  }
}

Numbers Replay::push(std::span<const Number> tangents) const {
  const trace::LocationGuard location;
  std::vector<Derivative> d(record_.size());
  for (std::size_t k = 0; k < inputs_.size(); ++k) {
    if (inputs_[k] != 0) d[inputs_[k]] = seeded(tangents[k]);
  }
  for (Place place = 1; place < record_.size(); ++place) {
    if (!is_active_[place]) continue;
    const Operands x = record_.operands_of(record_[place]);
    for (int k = 0; k < 3; ++k) accumulate(d[place], through(place, k, d[place_of(x[k])]));
  }
  Numbers results;
  for (const Number x : outputs_) results.push_back(masked(d[own_place(x)]));
  return results;
}

Numbers Replay::pull(std::span<const Number> cotangents) const {
  const trace::LocationGuard location;
  std::vector<Derivative> d(record_.size());
  for (std::size_t k = 0; k < outputs_.size(); ++k) {
    if (const Place place = own_place(outputs_[k])) accumulate(d[place], seeded(cotangents[k]));
  }
  for (Place place = record_.size(); place-- > 1;) {
    if (is_never(d[place].is_reached)) continue;
    const Operands x = record_.operands_of(record_[place]);
    for (int k = 0; k < 3; ++k) {
      if (!is_constant(x[k])) accumulate(d[place_of(x[k])], through(place, k, d[place]));
    }
  }
  Numbers results;
  for (const Place place : inputs_) results.push_back(masked(d[place]));
  return results;
}

bool touches_a_kink(const Record& record) {
  for (Place place = 1; place < record.size(); ++place) {
    const Entry& entry = record[place];
    const ScalarOp op = op_of(entry);
    const bool bends_at_zero =
        op == ScalarOp::abs || op == ScalarOp::norm_root || (op == ScalarOp::hypot && entry.y == 0);
    if (bends_at_zero && entry.x == 0) return true;
  }
  return false;
}

}  // namespace adjoin::record
