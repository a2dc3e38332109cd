// Questions that many passes ask.
#pragma once

#include <functional>

#include <span>
#include "ir/ir.h"

namespace adjoin::ir {

/// Visits every op, each before those in its regions.
void walk(const Block& block, const std::function<void(Op&)>& visit);
void walk(Op& op, const std::function<void(Op&)>& visit);
std::size_t count_ops(const Block& block);
bool contains(const Block& block, OpCode code);
/// Whether an op that passes the test is in the function, or in one that it calls at any depth.
bool leads_to(const Function& function, const std::function<bool(const Op&)>& is_sought);
/// The line of its first op that has one, by which messages name a function.
Location first_line(const Function& function);
/// Visits each operand and yield, at any depth.
void for_each_use(const Function& function, const std::function<void(Value*)>& visit);

/// Visits the run-time sizes in a type.
void for_each_size(const Type& type, const std::function<void(Value*)>& visit);

bool is_call(const Op& op);
/// The accumulators, tapes and buffers that a write or a call is given.
Values written_references(const Op& op);

/// The functions that this one's ops and its custom rule name, once each.
std::vector<const Function*> callees(const Function& function);
/// `root` and then everything that it leads to.
std::vector<const Function*> reachable_functions(const Function& root);

/// The values that the block uses and does not define, once each. Sizes in types are included, and
/// come before the values that have those types. Constants are not.
Values free_values(const Block& block);
Values free_values(const Op& op);

/// The traits in the op's row, adjusted for its operands and callee. An op with regions also has
/// `stateful`, `may_fail` and `reverse_rule` if an op in them does, and `touches_reference` if one
/// touches a reference from outside.
unsigned traits_of(const Op& op);
/// A stateful op that has no regions.
bool is_effect(const Op& op);
bool has_effects(const Block& block);
/// Effects other than assertions, which alone may be repeated and run side by side.
bool has_ordered_effects(const Op& op);
bool has_ordered_effects(const Function& function);
bool meets_reverse_rule(const Function& function);
/// Has none of the traits `stateful`, `reverse_rule` and `touches_reference`.
bool is_pure(const Op& op);

/// The arrays from outside that `op` would like to overwrite to make its results.
Values overwritten_arrays(const Op& op);
/// The array that an update, an accumulator, a loop's state or a call's result starts from; null
/// for other results.
Value* updated_array(const Value* result);
/// The array that `value` is an updated form of, followed back as far as `block` goes.
Value* update_root(Value* value, const Block& block);
std::vector<Overwrite> find_overwrites(const Function& function);

/// The op's regions, but for the side of a branch that is nearly never taken.
std::span<Block* const> usual_regions(const Op& op);

/// Rough cycles of scalar work. A loop of unknown length counts as `assumed_trip_count`.
inline constexpr double assumed_trip_count = 64;
double estimate_work(const Op& op);
double estimate_work(const Block& block);
double estimate_size(const Type& type);

}  // namespace adjoin::ir
