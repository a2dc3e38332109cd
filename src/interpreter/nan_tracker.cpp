#include "interpreter/nan_tracker.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "interpreter/interpreter.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "support/origin.h"

namespace adjoin::interpreter {
namespace {

using namespace ir;

// An event's number is written from the top of the NaN's payload down, so that small numbers
// survive conversion to narrower floats. The lowest bit is always set, to tell it from a NaN that
// the processor made.
constexpr int payload_bits = 22;
constexpr int top_payload_bit = 50;
constexpr std::uint64_t quiet_nan = 0x7ff8'0000'0000'0000;
constexpr std::size_t most_events = 1 << 18;
constexpr std::size_t most_events_in_halves = 31;
/// The number for a NaN whose own number does not fit in the payload.
constexpr std::size_t lost = 0;

Scalar numbered_nan(DType dtype, std::size_t number) {
  if (is_half(dtype) && number > most_events_in_halves) number = lost;
  std::uint64_t bits = quiet_nan;
  for (int k = 0; k < payload_bits; ++k)
    bits |= ((((2 * number) + 1) >> k) & 1) << (top_payload_bit - k);
  return Scalar::from_double(dtype, std::bit_cast<double>(bits));
}

std::string_view op_name(const Op& op) {
  if (is_loop(op) || op.code == OpCode::acc_close) return "a sum";
  if (op.code == OpCode::guarded_mul) return "mul";
  return op.code == OpCode::guarded_div ? "div" : info(op).name;
}

std::string_view describe(Phase phase) {
  if (phase >= Phase::cotangent) return "backward, in a reverse-mode derivative";
  return phase == Phase::tangent ? "forward, in a forward-mode derivative"
                                 : "forward, in the function's value";
}

class NanTracker : public Observer {
 public:
  void begin_iteration(const Op& loop, std::int64_t index, std::int64_t count) override {
    loops_.push_back({loop.where, counts_down(loop.where) ? count - 1 - index : index,
                      Loop(loop).is_tabulate()});
  }

  void end_iteration() override { loops_.pop_back(); }

  Scalar computed(const Op& op, std::span<const Scalar> operands, Scalar result) override {
    if (!result.is_nan()) return result;
    if (op.code == OpCode::select) operands = {&result, 1};
    std::optional<std::size_t> first;
    for (const Scalar operand : operands) {
      if (const auto number = number_of(operand))
        first = std::min(*number, first.value_or(*number));
    }
    if (!first) {
      first = add_event(op, {operands.begin(), operands.end()},
                        std::ranges::any_of(operands, &Scalar::is_nan));
    }
    return numbered_nan(result.dtype(), *first);
  }

  void computed_whole(const Op& op, const Tensors& operands, const Tensor& result) override {
    std::optional<std::size_t> number;
    for (std::int64_t k = 0; is_float(result.dtype()) && k < result.size(); ++k) {
      if (!result.get(k).is_nan() || number_of(result.get(k))) continue;
      if (!number) number = first_number_in(operands);
      if (!number) number = add_event(op, {}, std::ranges::any_of(operands, holds_nan));
      result.set(k, numbered_nan(result.dtype(), *number));
    }
  }

  void reject_nans(const Tensors& results) const {
    if (std::ranges::none_of(results, holds_nan)) return;
    const std::optional<std::size_t> number = first_number_in(results);
    if (!number) {
      fail(ErrorKind::value, {},
           "a result holds a NaN that no op made: it was in an argument or a constant; check them "
           "with isnan");
    }
    const Event& event = events_[std::max<std::size_t>(*number, 1) - 1];
    fail(ErrorKind::value, event.where, "{}{}",
         *number == lost ? "a result holds a NaN, and too many arose to tell which; the first: "
                         : "",
         explain(event));
  }

 private:
  struct Iteration {
    Location loop;
    std::int64_t index;
    bool is_element;
  };

  struct Event {
    Location where;
    std::string_view op;
    std::vector<Scalar> operands;
    std::vector<Iteration> loops;
    bool was_given;
  };

  std::optional<std::size_t> number_of(Scalar x) const {
    if (!x.is_nan()) return std::nullopt;
    std::size_t code = 0;
    for (int k = 0; k < payload_bits; ++k)
      code |= ((static_cast<std::uint64_t>(x.bits()) >> (top_payload_bit - k)) & 1) << k;
    const bool is_ours = code % 2 == 1 && !events_.empty() && code / 2 <= events_.size();
    return is_ours ? std::optional(code / 2) : std::nullopt;
  }

  std::optional<std::size_t> first_number_in(const Tensors& tensors) const {
    std::optional<std::size_t> first;
    for (const Tensor& tensor : tensors) {
      for (std::int64_t k = 0; k < tensor.size(); ++k) {
        if (const auto number = number_of(tensor.get(k)))
          first = std::min(*number, first.value_or(*number));
      }
    }
    return first;
  }

  std::size_t add_event(const Op& op, std::vector<Scalar> operands, bool was_given) {
    if (events_.size() == most_events) return lost;
    events_.push_back({op.where, op_name(op), std::move(operands), loops_, was_given});
    return events_.size();
  }

  static std::string explain(const Event& event) {
    std::vector<double> operands;
    for (const Scalar operand : event.operands) operands.push_back(operand.as_double());
    std::string text = fmt::format("a NaN that reaches a result {} {}",
                                   event.was_given ? "was passed to" : "arose in", event.op);
    if (!operands.empty()) text += fmt::format("({})", fmt::join(operands, ", "));
    if (const auto index = unrolled_iteration(event.where))
      text += fmt::format(", in iteration {}", *index);
    for (const Iteration& step : std::views::reverse(event.loops)) {
      text += step.is_element ? fmt::format(", at index {}", step.index)
                              : fmt::format(", in iteration {} of the loop at line {}", step.index,
                                            step.loop.line);
    }
    return fmt::format("{}, going {}; {}", text, describe(phase_of(event.where)),
                       event.was_given ? "it was in an argument or a constant"
                                       : "keep the operands in range, or guard the op with where");
  }

  std::vector<Iteration> loops_;
  /// Event k has the number k + 1.
  std::vector<Event> events_;
};

}  // namespace

bool holds_nan(const Tensor& tensor) {
  for (std::int64_t k = 0; is_float(tensor.dtype()) && k < tensor.size(); ++k) {
    if (tensor.get(k).is_nan()) return true;
  }
  return false;
}

Tensors interpret_without_nans(const Function& function, const Tensors& arguments) {
  NanTracker tracker;
  Tensors results = interpret(function, arguments, &tracker);
  tracker.reject_nans(results);
  return results;
}

}  // namespace adjoin::interpreter
