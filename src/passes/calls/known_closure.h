// What closure resolution knows of a value: which function it is, with plain values at the leaves.
#pragma once

#include <string>

#include "ir/ir.h"

namespace adjoin::passes {

/// One of three things: a plain `value`; a `callee` with `parts` for its first arguments; or a
/// choice, which is `parts[0]` if the bool `value` is true and `parts[1]` otherwise.
struct KnownValue {
  ir::Value* value = nullptr;
  /// Whether types refer to this value as a size. It then cannot pass through a branch or a loop,
  /// which would give it a new name.
  bool is_size = false;
  const ir::Function* callee = nullptr;
  ir::Substitution types;
  std::vector<KnownValue> parts;

  bool is_plain() const { return !callee && parts.empty(); }
  bool is_choice() const { return !callee && !parts.empty(); }
};

using KnownValues = std::vector<KnownValue>;

KnownValues plain_values(const ir::Values& values);

/// Visits `known` and then its parts, at any depth.
void for_each_part(const KnownValue& known, const std::function<void(const KnownValue&)>& visit);
std::size_t count_parts(const KnownValues& known);

/// Pointers to the values that may differ from one run to the next, which are all but the sizes.
std::vector<ir::Value**> leaves(KnownValue& known);
std::vector<ir::Value**> leaves(KnownValues& known);
std::vector<ir::Value**> sizes(KnownValues& known);
ir::Values values_at(const std::vector<ir::Value**>& places);
void assign(const std::vector<ir::Value**>& places, const ir::Values& values);

/// Whether they differ in nothing but their `leaves`.
bool same_shape(const KnownValue& a, const KnownValue& b);

/// `closure` with more arguments bound.
KnownValue with_arguments(KnownValue closure, const KnownValues& arguments);

}  // namespace adjoin::passes
