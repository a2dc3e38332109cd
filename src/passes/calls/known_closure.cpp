#include "passes/calls/known_closure.h"

#include <algorithm>

namespace adjoin::passes {
namespace {

using namespace ir;

void gather(KnownValue& known, bool wants_sizes, std::vector<Value**>& places) {
  if (known.value && known.is_size == wants_sizes) places.push_back(&known.value);
  for (KnownValue& part : known.parts) gather(part, wants_sizes, places);
}

}  // namespace

KnownValues plain_values(const Values& values) {
  KnownValues known;
  for (Value* value : values) known.push_back({.value = value});
  return known;
}

void for_each_part(const KnownValue& known, const std::function<void(const KnownValue&)>& visit) {
  visit(known);
  for (const KnownValue& part : known.parts) for_each_part(part, visit);
}

std::size_t count_parts(const KnownValues& known) {
  std::size_t count = known.size();
  for (const KnownValue& each : known) count += count_parts(each.parts);
  return count;
}

std::vector<Value**> leaves(KnownValue& known) {
  std::vector<Value**> places;
  gather(known, false, places);
  return places;
}

std::vector<Value**> leaves(KnownValues& known) {
  std::vector<Value**> places;
  for (KnownValue& each : known) gather(each, false, places);
  return places;
}

std::vector<Value**> sizes(KnownValues& known) {
  std::vector<Value**> places;
  for (KnownValue& each : known) gather(each, true, places);
  return places;
}

Values values_at(const std::vector<Value**>& places) {
  Values values;
  values.reserve(places.size());
  for (Value** place : places) values.push_back(*place);
  return values;
}

void assign(const std::vector<Value**>& places, const Values& values) {
  invariant(places.size() == values.size(), "a closure is given the wrong number of values");
  for (std::size_t k = 0; k < places.size(); ++k) *places[k] = values[k];
}

bool same_shape(const KnownValue& a, const KnownValue& b) {
  if (a.callee != b.callee || a.types != b.types || a.is_size != b.is_size) return false;
  if (a.is_size) return a.value == b.value;
  return std::ranges::equal(a.parts, b.parts, same_shape);
}

KnownValue with_arguments(KnownValue closure, const KnownValues& arguments) {
  if (closure.is_choice()) {
    for (KnownValue& side : closure.parts) side = with_arguments(std::move(side), arguments);
  } else {
    closure.parts.insert(closure.parts.end(), arguments.begin(), arguments.end());
  }
  return closure;
}

}  // namespace adjoin::passes
