#include "ir/text/version_1.h"

#include <algorithm>

#include "ir/op_info.h"
#include "ir/text/phrases.h"

namespace adjoin::ir {
namespace {

struct OldAttributes {
  OpCode code{};
  Location where;

  std::vector<std::int64_t> ints;
  std::string text;
  ErrorKind error = ErrorKind::value;
  Substitution types;
  bool derivative_only = false;
  Guards guards{};
  bool reproducible = false;
  LoopAttributes loop;

  void expect(bool holds, std::string_view needed) const {
    if (!holds) fail(ErrorKind::value, where, "{}: needs {}", info(code).name, needed);
  }

  std::array<bool, 2> two_flags() const {
    expect(ints.size() == 2, "a flag for each operand in `ints`");
    return {ints[0] != 0, ints[1] != 0};
  }

  /// The first of `ints`, as an enum.
  template <class Enum>
  Enum choice() const {
    expect(!ints.empty() && ints[0] >= 0 && ints[0] < std::ssize(names_of(Enum())),
           "its kind first in `ints`");
    return static_cast<Enum>(ints[0]);
  }

  std::size_t count(std::size_t position) const {
    expect(position < ints.size() && ints[position] >= 0,
           "a number in `ints` that is not negative");
    return ints[position];
  }
};

bool parse_old_attribute(Lexer& lexer, const std::string& name, OldAttributes& old) {
  const std::map<std::string_view, bool*> flags = {
      {"derivative_only", &old.derivative_only}, {"guards_first", old.guards.data()},
      {"guards_second", &old.guards[1]},         {"reproducible", &old.reproducible},
      {"independent", &old.loop.independent},    {"threaded", &old.loop.threaded}};
  const auto list = [&](auto& items, auto parse_item) {
    parse_list(lexer, "[", "]", [&] { items.push_back(parse_item(lexer)); });
  };
  const std::map<std::string_view, std::function<void()>> values = {
      {"ints", [&] { list(old.ints, parse_i64); }},
      {"types", [&] { list(old.types, parse_dtype); }},
      {"outputs", [&] { list(old.loop.outputs, parse_choice<Combine>); }},
      {"text", [&] { old.text = lexer.expect(Token::Kind::string, "a string"); }},
      {"error", [&] { old.error = parse_choice<ErrorKind>(lexer); }},
      {"lanes", [&] { old.loop.lanes = parse_i32(lexer); }}};
  if (flags.contains(name)) return *flags.at(name) = true;
  if (!values.contains(name)) return false;
  lexer.expect("=");
  values.at(name)();
  return true;
}

ViewAttributes migrate_view(const OldAttributes& old) {
  old.expect(old.ints.size() % 2 == 0, "an axis and a step for each result axis in `ints`");
  ViewAttributes view;
  for (std::size_t k = 0; k < old.ints.size(); k += 2) view.add_axis(old.ints[k], old.ints[k + 1]);
  return view;
}

ConvolutionAttributes migrate_convolution(const OldAttributes& old) {
  const std::vector<std::int64_t>& ints = old.ints;
  old.expect(ints.size() % 3 == 2,
             "a part, groups, and a stride, dilation and padding for each axis in `ints`");
  Convolution convolution{old.choice<Convolution::Part>(), ints[1]};
  for (std::size_t k = 2; k < ints.size(); k += 3)
    convolution.axes.push_back({ints[k], ints[k + 1], ints[k + 2]});
  return {convolution, old.guards, old.reproducible};
}

CollectiveAttributes migrate_collective(const OldAttributes& old) {
  const auto* const name = std::ranges::find(Collective::names, old.text);
  old.expect(name != Collective::names.end() && old.ints.size() == 4,
             "its name, and the ranks, option, lineage and naming in `ints`");
  const auto kind = static_cast<Collective::Kind>(name - Collective::names.begin());
  return {{kind, old.ints[0], old.ints[1], old.ints[2], old.ints[3]}, old.derivative_only};
}

CallAttributes migrate_call(const OldAttributes& old) {
  CallAttributes call{.types = old.types, .derivative_only = old.derivative_only};
  for (std::size_t k = 0; old.code == OpCode::call_into && k < old.ints.size(); ++k)
    call.preserved.push_back(old.count(k));
  return call;
}

Attributes migrate(const OldAttributes& old) {
  const std::vector<std::int64_t>& ints = old.ints;
  const bool is_marked = !ints.empty();
  switch (old.code) {
    case OpCode::guarded_mul: return GuardedMulAttributes{old.two_flags()};
    case OpCode::div: return DivAttributes{.divisor_is_positive = is_marked};
    case OpCode::abs:
    case OpCode::hypot:
    case OpCode::sqrt:
    case OpCode::pow:
    case OpCode::asin:
    case OpCode::acos:
    case OpCode::acosh: return KinkAttributes{.is_expanded = is_marked};
    case OpCode::bit_and:
    case OpCode::eq:
    case OpCode::ne:
    case OpCode::lt:
    case OpCode::le:
      return ConditionAttributes{.at_a_kink = is_marked,
                                 .nearly_always = is_marked && ints[0] == 2};
    case OpCode::singular: return SingularAttributes{old.choice<Singularity>()};
    case OpCode::counts: return CountsAttributes{.for_higher_orders = is_marked};
    case OpCode::require: return RequireAttributes{old.text, old.error, is_marked};
    case OpCode::view: return migrate_view(old);
    case OpCode::reduce:
      old.expect(old.loop.outputs.size() == 1, "one of sum, max and min in `outputs`");
      return ReduceAttributes{ints, old.loop.outputs[0]};
    case OpCode::dot:
    case OpCode::dot_into: return DotAttributes{old.two_flags(), old.guards, old.reproducible};
    case OpCode::convolve:
    case OpCode::convolve_into: return migrate_convolution(old);
    case OpCode::normalise:
      old.expect(is_marked, "a flag for centring, and then axes, in `ints`");
      return NormaliseAttributes{.axes = {ints.begin() + 1, ints.end()}, .centred = ints[0] != 0};
    case OpCode::routine:
    case OpCode::routine_into:
      old.expect(ints.size() == 1, "one integer of flags in `ints`");
      return RoutineAttributes{old.text, (ints[0] & 1) != 0, (ints[0] & 2) != 0,
                               (ints[0] & 4) != 0};
    case OpCode::acc_open: return AccOpenAttributes{old.reproducible};
    case OpCode::acc_add:
      return AccAddAttributes{.atomic = is_marked, .keeps_max = is_marked && ints[0] == 2};
    case OpCode::for_loop:
    case OpCode::while_loop: return old.loop;
    case OpCode::call:
    case OpCode::call_into:
    case OpCode::partial_apply: return migrate_call(old);
    case OpCode::callback:
    case OpCode::callback_into:
      return CallbackAttributes{.name = old.text,
                                .pure = is_marked && ints.back() == -1,
                                .derivative_only = old.derivative_only,
                                .result_count = old.code == OpCode::callback ? 0 : old.count(0)};
    case OpCode::collective:
    case OpCode::collective_into: return migrate_collective(old);
    case OpCode::result: return ResultAttributes{old.count(0)};
    default: return info(old.code).attributes();
  }
}

}  // namespace

Attributes parse_version_1_attributes(Lexer& lexer, OpCode code) {
  OldAttributes old{.code = code, .where = lexer.where()};
  parse_named_items(lexer,
                    [&](const std::string& name) { return parse_old_attribute(lexer, name, old); });
  return migrate(old);
}

}  // namespace adjoin::ir
