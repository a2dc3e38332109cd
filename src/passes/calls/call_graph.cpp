#include "passes/calls/call_graph.h"

#include <algorithm>
#include <unordered_set>

#include "ir/analysis/collectives.h"
#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/derivations.h"
#include "ir/loop.h"
#include "ir/op_info.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// A call takes about as much code as this.
constexpr std::size_t always_inlined_ops = 8;
/// Inlining into a loop is what lets a function run in SIMD lanes.
constexpr std::size_t max_inlined_leaf_ops = 2000;
/// Small, so that a long chain of calls is not copied up through every link.
constexpr std::size_t max_inlined_caller_ops = 24;
/// For all copies of a callee after the first, since each takes time to compile.
constexpr std::size_t max_repeated_ops = 600;
constexpr std::size_t max_inlined_writer_ops = 6000;
/// Past this many sets of sizes a function is compiled once for all. It also ends the unfolding of
/// a recursion on shrinking arrays.
constexpr int max_size_specialisations = 32;
/// A cap, so that the estimate of a recursion's work does not grow each time that it is made.
constexpr double max_recursive_work = 500;

class Inliner : public Cloner {
 public:
  Inliner(Builder& builder, const std::unordered_set<const Function*>& chosen)
      : Cloner(builder), chosen_(chosen) {}

 protected:
  Values rewrite(const Op& op) override {
    if (op.code != OpCode::call || !chosen_.contains(op.callee())) return copy(op);
    return inline_function(builder(), *op.callee(), (*this)(op.operands),
                           op.as<CallAttributes>().types);
  }

 private:
  const std::unordered_set<const Function*>& chosen_;
};

/// Whether it updates an array in place with less work than a copy of the array takes. As a
/// checkpoint it would have reverse mode save that array, to spare it saving far less.
bool changes_little(const Function& callee) {
  bool has_known_work = true;
  walk(*callee.body(), [&](const Op& op) {
    has_known_work &= !is_call(op) && (!is_loop(op) || Loop(op).constant_count());
  });
  return has_known_work &&
         std::ranges::any_of(callee.properties().overwrites, [&](const Overwrite& overwrite) {
           const auto size = callee.parameters()[overwrite.parameter]->type.constant_size();
           return overwrite.result &&
                  (!size || static_cast<double>(*size) > callee.properties().work);
         });
}

bool takes_a_reference(const Function* function) {
  return !function->is_defined() ||
         std::ranges::any_of(types_of(function->parameters()), &Type::is_writable);
}

bool should_inline(const Function& callee, std::size_t sites, Goal goal) {
  const Properties& properties = callee.properties();
  // If a checkpoint were inlined, CSE would merge its recomputation with its first run, whose
  // values would then be saved after all.
  if (!callee.is_defined() || properties.may_recurse ||
      (properties.is_checkpoint && !changes_little(callee)) || properties.rule.exists()) {
    return false;
  }
  const std::size_t size = count_ops(*callee.body());
  // A further reverse mode would have to log a call that writes to a reference, and the loops
  // around a log run in order. Inlining is no help if another such call is left within.
  if (goal == Goal::differentiation && takes_a_reference(&callee) &&
      sites * size <= max_inlined_writer_ops &&
      std::ranges::none_of(callees(callee), takes_a_reference))
    return true;
  const std::size_t limit = callees(callee).empty() ? max_inlined_leaf_ops : max_inlined_caller_ops;
  return size <= always_inlined_ops || (size <= limit && (sites - 1) * size <= max_repeated_ops);
}

/// For each parameter that the type of another names as a size, its argument if that is a constant.
std::vector<std::optional<Scalar>> constant_sizes(const Op& call) {
  const Function& callee = *call.callee();
  ValueSet sizes;
  for (const Value* value : concat(callee.parameters(), callee.results())) {
    for_each_size(value->type, [&](const Value* size) { sizes.insert(size); });
  }
  std::vector<std::optional<Scalar>> constants(call.operands.size());
  for (std::size_t k = 0; k < constants.size(); ++k) {
    const Value* argument = call.operands[k];
    if (sizes.contains(callee.parameters()[k]) && argument->is_constant() &&
        argument->scalar.as_int() >= 0) {
      constants[k] = argument->scalar;
    }
  }
  return constants;
}

std::string instance_key(Goal goal, const Substitution& types,
                         const std::vector<std::optional<Scalar>>& sizes) {
  std::string key = goal == Goal::standalone ? "alone" : "at";
  if (goal == Goal::gpu) key = "gpu";
  for (const DType dtype : types) key += fmt::format("_{}", dtype);
  for (std::size_t k = 0; k < sizes.size(); ++k) {
    if (const std::optional<Scalar>& size = sizes[k])
      key += fmt::format("_p{}is{}", k, size->as_int());
  }
  return key;
}

/// A depth-first walk with a stack of its own.
class CallGraphOptimiser {
 public:
  CallGraphOptimiser(Goal goal, const BodyPasses& passes) : goal_(goal), passes_(passes) {}

  Function run(const Function& root) {
    start(root, nullptr);
    for (;;) {
      Visit& visit = stack_.back();
      if (visit.next_call < visit.calls.size()) {
        redirect(*visit.calls[visit.next_call++]);
      } else if (!visit.rules.empty()) {
        const Function*& rule = *visit.rules.back();
        visit.rules.pop_back();
        rule = optimised(*rule, Substitution(visit.types));
      } else if (visit.target) {
        Module::define(*visit.target, finish(visit));
        finished_.push_back(visit.target);
        stack_.pop_back();
      } else {
        Function result = finish(visit);
        find_communication();
        derivations_.finish();
        return result;
      }
    }
  }

 private:
  struct Visit {
    Function body;
    /// Null for the root.
    Function* target;
    /// The types that a generic function has been specialised on. Its custom rules get the same.
    Substitution types;
    std::vector<Op*> calls;
    std::size_t next_call = 0;
    std::vector<const Function**> rules;
  };

  void start(const Function& source, Function* target, const Substitution& types = {}) {
    Visit& visit = stack_.emplace_back(Visit{passes_.before(source), target, types});
    walk(*visit.body.body(), [&](Op& op) {
      if (op.code == OpCode::call) visit.calls.push_back(&op);
    });
    if (!target) return;
    CustomRule& rule = target->properties().rule;
    for (const Function** part : {&rule.jvp, &rule.forward, &rule.backward}) {
      if (*part) visit.rules.push_back(part);
    }
  }

  void redirect(Op& call) {
    const Function& callee = *call.callee();
    require_defined(callee, call.where);
    if (goal_ == Goal::differentiation) {
      // The derivative of a half is an f32, which generic code cannot express, so a callee is
      // specialised on halves.
      Substitution& types = call.as<CallAttributes>().types;
      call.as<CallAttributes>().callee = optimised(
          callee, std::ranges::any_of(types, is_half) ? std::exchange(types, {}) : Substitution());
    } else {
      call.as<CallAttributes>().callee = &specialised(call);
      call.as<CallAttributes>().types.clear();
    }
  }

  const Function* optimised(const Function& callee, const Substitution& types) {
    if (callee.properties().is_optimised && types.empty()) return &callee;
    const std::string key = fmt::format("opt{}", fmt::join(types, "_"));
    if (const Function* known = Derivations::find(callee, key)) return known;
    Function& target = derivations_.declare(callee, key, callee.properties());
    target.properties().is_optimised = true;
    if (types.empty()) {
      start(callee, &target);
    } else {
      target.properties().type_parameters = 0;
      start(instantiate(callee, types), &target, types);
    }
    return &target;
  }

  const Function& specialised(const Op& call) {
    const Function& callee = *call.callee();
    const Substitution& types = call.as<CallAttributes>().types;
    auto sizes = constant_sizes(call);
    if (const Function* known = Derivations::find(callee, instance_key(goal_, types, sizes)))
      return *known;
    if (++specialisations_[&callee] > max_size_specialisations) sizes.clear();
    const std::string key = instance_key(goal_, types, sizes);
    if (const Function* known = Derivations::find(callee, key)) return *known;
    const Properties& generic = callee.properties();
    const bool stays_generic = std::ranges::any_of(types, is_variable);
    invariant(!stays_generic, "a generic function is compiled without types");
    Function& target = derivations_.declare(
        callee, key, {.is_pure = generic.is_pure, .is_checkpoint = generic.is_checkpoint});
    start(instantiate(callee, types, sizes), &target);
    return target;
  }

  Function finish(Visit& visit) const {
    std::unordered_map<const Function*, std::size_t> sites;
    for (const Op* call : visit.calls) ++sites[call->callee()];
    std::unordered_set<const Function*> inlined;
    bool may_recurse = false;
    for (const auto [callee, count] : sites) {
      if (should_inline(*callee, count, goal_)) inlined.insert(callee);
      may_recurse |= !callee->is_defined() || callee->properties().may_recurse;
    }
    Function body = passes_.after(inlined.empty() ? std::move(visit.body)
                                                  : rewrite_with<Inliner>(visit.body, inlined));
    if (visit.target) {
      Properties& properties = visit.target->properties();
      const double work = estimate_work(*body.body());
      properties.may_recurse = may_recurse;
      properties.work = may_recurse ? std::min(work, max_recursive_work) : work;
      properties.is_pure |= !has_effects(*body.body());
      properties.overwrites = find_overwrites(body);
    } else {
      body.properties().overwrites.clear();  // Its arguments are the user's.
    }
    return body;
  }

  /// Callees come first, so only recursion takes more than one round.
  void find_communication() const {
    for (Function* function : finished_) function->properties().communicates = false;
    for (bool changed = true; std::exchange(changed, false);) {
      for (Function* function : finished_) {
        bool& communicates = function->properties().communicates;
        walk(*function->body(), [&](const Op& op) {
          if (!communicates && is_communication(op)) changed = communicates = true;
        });
      }
    }
  }

  Goal goal_;
  const BodyPasses& passes_;
  Derivations derivations_;
  std::deque<Visit> stack_;
  std::vector<Function*> finished_;
  std::unordered_map<const Function*, int> specialisations_;
};

}  // namespace

Function optimise_call_graph(const Function& root, Goal goal, const BodyPasses& passes) {
  return CallGraphOptimiser(goal, passes).run(root);
}

}  // namespace adjoin::passes
