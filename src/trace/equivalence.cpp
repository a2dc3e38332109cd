#include "trace/equivalence.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "ir/analysis/queries.h"
#include "trace/io_callback.h"

namespace adjoin::trace {
namespace {

class Comparison {
 public:
  explicit Comparison(const EquivalenceOptions& options) : options_(options) {}

  bool same(const ir::Block* a, const ir::Block* b) {
    return pair_up(a->arguments, b->arguments) && each_same(a->ops, b->ops) &&
           each_same(a->yields, b->yields);
  }

  /// Queues two functions for `settle` to compare, and assumes meanwhile that they are the same.
  /// That assumption is what ends the comparison of recursive functions.
  bool same(const ir::Function* a, const ir::Function* b) {
    if (a == b || !a || !b) return a == b;
    if (assumed_.emplace(a, b).second) waiting_.emplace_back(a, b);
    return true;
  }

  bool settle() {
    while (!waiting_.empty()) {
      const auto [a, b] = waiting_.back();
      waiting_.pop_back();
      if (!same(a->properties(), b->properties()) || a->is_defined() != b->is_defined())
        return false;
      const ir::Block* first = body_of(*a);
      const ir::Block* second = body_of(*b);
      if (!(first && second ? same(first, second) : options_.ignores_opaque)) return false;
    }
    return true;
  }

 private:
  using Pair = std::pair<const ir::Function*, const ir::Function*>;

  template <class Range>
  bool each_same(const Range& a, const Range& b) {
    return std::ranges::equal(a, b, [&](const auto& x, const auto& y) { return same(x, y); });
  }

  const ir::Block* body_of(const ir::Function& function) const {
    if (function.is_defined()) return function.body();
    const OpenBodies* bodies = options_.open_bodies;
    return bodies && bodies->contains(&function) ? bodies->at(&function) : nullptr;
  }

  bool pair_up(const ir::Values& a, const ir::Values& b) {
    if (a.size() != b.size()) return false;
    for (std::size_t k = 0; k < a.size(); ++k) counterparts_[a[k]] = b[k];
    return each_same(ir::types_of(a), ir::types_of(b));
  }

  /// The other properties follow from the body.
  bool same(const ir::Properties& a, const ir::Properties& b) {
    return a.is_checkpoint == b.is_checkpoint && a.is_replay == b.is_replay &&
           a.rule.first_covered == b.rule.first_covered && same(a.rule.jvp, b.rule.jvp) &&
           same(a.rule.forward, b.rule.forward) && same(a.rule.backward, b.rule.backward);
  }

  bool same(const ir::Value* a, const ir::Value* b) {
    if (a->is_constant() && b->is_constant()) {
      return a->tensor && b->tensor ? have_same_elements(*a->tensor, *b->tensor)
                                    : !a->tensor && !b->tensor && a->scalar == b->scalar;
    }
    const auto found = counterparts_.find(a);
    return b == (found == counterparts_.end() ? a : found->second);
  }

  bool same(const ir::Dim& a, const ir::Dim& b) {
    return a.is_constant() || b.is_constant() ? a == b : same(a.value(), b.value());
  }

  bool same(const ir::Type& a, const ir::Type& b) {
    return a.dtype == b.dtype && a.kind == b.kind && a.signature == b.signature &&
           each_same(a.dims, b.dims);
  }

  bool same(ir::Attributes a, const ir::Attributes& b) {
    if (a.index() != b.index()) return false;
    if (auto* call = std::get_if<ir::CallAttributes>(&a)) {
      const ir::Function* other = std::get<ir::CallAttributes>(b).callee;
      if (!same(std::exchange(call->callee, other), other)) return false;
    }
    const ir::HostFunction ours = ir::host_function_of(a);
    const ir::HostFunction theirs = ir::host_function_of(b);
    if (ours && theirs && (options_.ignores_opaque || are_interchangeable(*ours, *theirs)))
      a = ir::with_host_function(std::move(a), theirs);
    return a == b;
  }

  /// The traced region of the callee, if the op calls a function that is not defined yet. Otherwise
  /// null.
  const ir::Block* open_callee(const ir::Op& op) const {
    const ir::Function* callee = op.callee();
    return callee && !callee->is_defined() ? body_of(*callee) : nullptr;
  }

  /// A call of a function that is not defined yet has no captures among its operands until the
  /// callee's region has ended. The call may also be a copy, whose operands then replace the values
  /// that the region uses.
  bool have_same_operands(const ir::Op& a, const ir::Op& b) {
    const ir::Block* first = open_callee(a);
    const ir::Block* second = open_callee(b);
    if (!first || !second) return each_same(a.operands, b.operands);
    const std::span ours(a.operands);
    const std::span theirs(b.operands);
    if (ours.size() != theirs.size() || ours.size() == first->arguments.size())
      return each_same(ours.last(first->arguments.size()), theirs.last(second->arguments.size()));
    return each_same(ours, theirs) &&
           (first == second || pair_up(ir::free_values(*first), ir::free_values(*second)));
  }

  bool same(const ir::Op* a, const ir::Op* b) {
    return a->code == b->code && same(a->attributes, b->attributes) && have_same_operands(*a, *b) &&
           each_same(a->regions, b->regions) && pair_up(a->results, b->results);
  }

  EquivalenceOptions options_;
  std::unordered_map<const ir::Value*, const ir::Value*> counterparts_;
  std::set<Pair> assumed_;
  std::vector<Pair> waiting_;
};

}  // namespace

bool are_equivalent(const ir::Block& a, const ir::Block& b, const EquivalenceOptions& options) {
  Comparison comparison(options);
  return comparison.same(&a, &b) && comparison.settle();
}

bool are_equivalent(const ir::Function& a, const ir::Function& b,
                    const EquivalenceOptions& options) {
  Comparison comparison(options);
  return comparison.same(&a, &b) && comparison.settle();
}

bool have_same_elements(const ir::Tensor& a, const ir::Tensor& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape() &&
         (a.data() == b.data() || a.size() == 0 || std::memcmp(a.data(), b.data(), a.bytes()) == 0);
}

}  // namespace adjoin::trace
