#include "ir/analysis/piecewise.h"

#include <algorithm>
#include <cstdlib>

#include "ir/op_info.h"

namespace adjoin::ir {
namespace {

constexpr std::size_t most_segments = 8;
constexpr int deepest_expression = 24;
/// For counts, slopes and offsets, so that no product of two overflows.
constexpr std::int64_t largest_number = std::int64_t{1} << 30;

using Segments = std::vector<Segment>;

/// Joins a segment to the last one if it can. One of a single point fits any slope.
void append(Segments& segments, Segment next) {
  if (next.first >= next.end) return;
  if (next.end - next.first == 1) next = {next.first, next.end, 0, next.at(next.first)};
  if (!segments.empty()) {
    Segment& last = segments.back();
    if (last.at(next.first) == next.at(next.first) &&
        last.at(next.end - 1) == next.at(next.end - 1)) {
      last.end = next.end;
      return;
    }
    if (last.end - last.first == 1 && next.at(last.first) == last.offset) {
      last = {last.first, next.end, next.slope, next.offset};
      return;
    }
  }
  segments.push_back(next);
}

/// The first point after `first` where `outcome`, which is monotonic, changes. Otherwise `end`.
std::int64_t next_change(std::int64_t first, std::int64_t end, const auto& outcome) {
  const auto at_first = outcome(first);
  for (std::int64_t same = first; end - same > 1;) {
    const std::int64_t middle = same + ((end - same) / 2);
    (outcome(middle) == at_first ? same : end) = middle;
  }
  return end;
}

std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
  return (a / b) - (a % b < 0 ? 1 : 0);
}

/// The op's result from `x[0].first` on, for as long as it is affine.
std::optional<Segment> first_segment(const Op& op, const Segments& x) {
  const Segment& a = x.front();
  const Segment& b = x.back();
  const std::int64_t first = a.first;
  const auto until = [&](std::int64_t end, std::int64_t slope, std::int64_t offset) {
    return Segment{first, end, slope, offset};
  };
  const auto order = [&](std::int64_t i) { return a.at(i) <=> b.at(i); };
  const auto quotient = [&](std::int64_t i) { return floor_quotient(a.at(i), b.offset); };
  const auto compared = [&](bool holds) {
    return until(next_change(first, a.end, order), 0, holds ? 1 : 0);
  };
  const bool is_logic = op.result()->dtype() == DType::boolean;
  switch (op.code) {
    case OpCode::add: return until(a.end, a.slope + b.slope, a.offset + b.offset);
    case OpCode::sub: return until(a.end, a.slope - b.slope, a.offset - b.offset);
    case OpCode::neg: return until(a.end, -a.slope, -a.offset);
    case OpCode::mul:
      if (a.slope != 0 && b.slope != 0) return std::nullopt;
      return until(a.end, (a.slope * b.offset) + (b.slope * a.offset), a.offset * b.offset);
    case OpCode::cast: return is_logic ? std::nullopt : std::optional(a);
    case OpCode::select: return x[a.offset != 0 ? 1 : 2];
    case OpCode::lt: return compared(std::is_lt(order(first)));
    case OpCode::le: return compared(std::is_lteq(order(first)));
    case OpCode::eq: return compared(std::is_eq(order(first)));
    case OpCode::ne: return compared(std::is_neq(order(first)));
    case OpCode::min:
    case OpCode::max: {
      const Segment& chosen = std::is_lt(order(first)) == (op.code == OpCode::min) ? a : b;
      return until(next_change(first, a.end, order), chosen.slope, chosen.offset);
    }
    case OpCode::abs: {
      const auto sign = [&](std::int64_t i) { return a.at(i) < 0 ? -1 : 1; };
      return until(next_change(first, a.end, sign), sign(first) * a.slope, sign(first) * a.offset);
    }
    case OpCode::bit_and:
    case OpCode::bit_or:
    case OpCode::bit_not:
      if (!is_logic) return std::nullopt;
      if (op.code == OpCode::bit_not) return until(a.end, 0, 1 - a.offset);
      return until(a.end, 0, op.code == OpCode::bit_or ? a.offset | b.offset : a.offset & b.offset);
    case OpCode::check_index:
    case OpCode::rem:
    case OpCode::div: {
      if (b.slope != 0 || b.offset <= 0) return std::nullopt;
      const std::int64_t whole = quotient(first);
      if (op.code == OpCode::check_index && whole != 0 && whole != -1) return std::nullopt;
      const std::int64_t end = next_change(first, a.end, quotient);
      return op.code == OpCode::div ? until(end, 0, whole)
                                    : until(end, a.slope, a.offset - (whole * b.offset));
    }
    default: return std::nullopt;
  }
}

bool fits(const Segment& segment, DType dtype) {
  const Range range = segment.range();
  return std::max({std::abs(segment.slope), std::abs(segment.offset), -range.low, range.high}) <=
             largest_number &&
         (dtype != DType::boolean || (range.low >= 0 && range.high <= 1));
}

/// The elements of a constant vector at these positions.
Segments looked_up(const Tensor& table, const Segments& positions) {
  Segments result;
  for (const Segment& part : positions) {
    for (std::int64_t i = part.first; i < part.end; ++i) {
      const std::int64_t element = table.get(part.at(i)).as_int();
      if (element < -largest_number || element > largest_number) return {};
      if (!result.empty() && result.back().end - result.back().first == 1 &&
          std::abs(element - result.back().offset) == 1 && table.dtype() != DType::boolean) {
        const std::int64_t slope = element - result.back().offset;
        result.back() = {i - 1, i + 1, slope, element - (slope * i)};
      } else {
        append(result, {i, i + 1, 0, element});
      }
      if (result.size() > most_segments) return {};
    }
  }
  return result;
}

}  // namespace

Range Segment::range() const {
  return {std::min(at(first), at(end - 1)), std::max(at(first), at(end - 1))};
}

bool Piecewise::lies_in(std::int64_t first, std::int64_t end) const {
  return !segments.empty() && std::ranges::all_of(segments, [&](const Segment& segment) {
    return segment.range().low >= first && segment.range().high < end;
  });
}

Piecewise PiecewiseForms::find(const Value* value, int depth) {
  const DType dtype = value->dtype();
  if (!value->type.is_scalar() || depth > deepest_expression ||
      (dtype != DType::i64 && dtype != DType::i32 && dtype != DType::boolean))
    return {};
  if (value->is_constant()) {
    const std::int64_t number = value->scalar.as_int();
    if (number < -largest_number || number > largest_number) return {};
    return {.segments = {{0, largest_number, 0, number}}};
  }
  if (const auto known = forms_.find(value); known != forms_.end()) return known->second;
  Piecewise form;
  if (value->op) {
    form = derive(*value->op, depth + 1);
  } else if (const Value* count = ranges_ ? ranges_->loop_count(value) : Ranges().loop_count(value);
             count && count->is_constant()) {
    const std::int64_t end = count->scalar.as_int();
    if (end > 0 && end <= largest_number) form = {value, {{0, end, 1, 0}}};
  }
  return forms_[value] = form;
}

Piecewise PiecewiseForms::derive(const Op& op, int depth) {
  if (op.code == OpCode::index && op.operands.size() == 2 && op.operands[0]->tensor) {
    const Tensor& table = *op.operands[0]->tensor;
    const Piecewise at = find(op.operands[1], depth);
    if (!at.index || !at.lies_in(0, table.size())) return {};
    return {at.index, looked_up(table, at.segments)};
  }
  if (!info(op).evaluate_scalar) return {};
  Piecewise result;
  std::vector<Segments> operands;
  std::int64_t count = largest_number;
  for (const Value* operand : op.operands) {
    Piecewise form = find(operand, depth);
    if (!form || (form.index && result.index && form.index != result.index)) return {};
    if (form.index) result.index = form.index;
    count = std::min(count, form.segments.back().end);
    operands.push_back(std::move(form.segments));
  }
  for (std::int64_t first = 0; first < count; first = result.segments.back().end) {
    Segments parts;
    std::int64_t end = count;
    for (const Segments& segments : operands) {
      parts.push_back(*std::ranges::upper_bound(segments, first, {}, &Segment::end));
      end = std::min(end, parts.back().end);
    }
    for (Segment& part : parts) part = {first, end, part.slope, part.offset};
    const std::optional<Segment> next = first_segment(op, parts);
    if (!next || std::abs(next->slope) > largest_number || !fits(*next, op.result()->dtype()))
      return {};
    append(result.segments, *next);
    if (result.segments.size() > most_segments) return {};
  }
  return result;
}

}  // namespace adjoin::ir
