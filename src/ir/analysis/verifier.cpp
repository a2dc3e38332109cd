#include "ir/analysis/verifier.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "ir/analysis/queries.h"
#include "ir/analysis/rule_signatures.h"
#include "ir/op_info.h"

namespace adjoin::ir {
namespace {

bool is_linear_reference(const Type& type) {
  return type.kind == Kind::accumulator || type.kind == Kind::tape;
}

/// Where a fault lies: at an op, or in a function's own parameters and results.
struct Site {
  const Function* function = nullptr;
  const Op* op = nullptr;

  template <class... Args>
  [[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) const {
    const std::string cause = fmt::format(format, std::forward<Args>(args)...);
    if (!op) fail(ErrorKind::value, {}, "invalid IR in @{}: {}", function->name(), cause);
    fail(ErrorKind::value, op->where, "invalid `{}` in @{}: {}", info(*op).name, function->name(),
         cause);
  }
};

void check_variable(Site site, DType dtype, const Function& owner) {
  const int count = owner.properties().type_parameters;
  if (!is_variable(dtype) || variable_number(dtype) < count) return;
  site.reject("it involves {}, but @{} has {} type parameters", dtype, owner.name(), count);
}

void check_variables(Site site, const Type& type, const Function& owner) {
  check_variable(site, type.dtype, owner);
  if (!type.is_closure()) return;
  for (const Type& part : type.signature->parameters) check_variables(site, part, owner);
  for (const Type& part : type.signature->results) check_variables(site, part, owner);
}

/// Follows each accumulator, tape and scratch buffer from the op that makes it to the op that ends
/// it. Both stand in one block, so the order of the text is the order on every path.
class Lifetimes {
 public:
  void enter_block() { scopes_.emplace_back(); }

  void leave_block(const Function& function) {
    for (const Value* made : scopes_.back().made) {
      if (ended_.contains(made)) continue;
      const bool needs_release = made->type.kind == Kind::buffer || reserved_.contains(made);
      Site{&function, made->op}.reject("its result is never {}",
                                       needs_release ? "released" : "closed");
    }
    scopes_.pop_back();
  }

  void use(Site site, const Value* value) const {
    if (!value->type.is_reference()) return;
    const auto end = ended_.find(root(value));
    if (end == ended_.end()) return;
    site.reject("it uses a value of type {} after its `{}`", value->type, info(end->second).name);
  }

  void step(Site site) {
    const Op& op = *site.op;
    switch (op.code) {
      case OpCode::acc_open: scopes_.back().made.push_back(op.result()); break;
      case OpCode::tape_open:
      case OpCode::alloc:
        scopes_.back().made.push_back(op.result());
        scopes_.back().stack.push_back(op.result());
        break;
      case OpCode::acc_close:
      case OpCode::tape_close: close(site); break;
      case OpCode::release: release(site); break;
      case OpCode::tape_reserve:
        reserved_.insert(op.operands[0]);
        roots_[op.result()] = op.operands[0];
        break;
      case OpCode::index:
      case OpCode::reshape:
        if (op.result()->type.is_reference()) roots_[op.result()] = root(op.operands[0]);
        break;
      default: break;
    }
  }

 private:
  struct Scope {
    std::vector<const Value*> made;
    /// The buffers and tapes among them. Ended ones are dropped when they reach the top.
    std::vector<const Value*> stack;
  };

  const Value* root(const Value* value) const {
    const auto found = roots_.find(value);
    return found == roots_.end() ? value : found->second;
  }

  void close(Site site) {
    const Value* reference = site.op->operands[0];
    const bool is_opened =
        reference->defined_by(OpCode::acc_open) || reference->defined_by(OpCode::tape_open);
    if (!is_opened || reference->block != site.op->block) {
      site.reject("its operand was not opened in the same block");
    }
    if (reserved_.contains(reference)) {
      site.reject("a tape that `tape_reserve` has used must be released instead");
    }
    ended_[reference] = site.op->code;
  }

  void release(Site site) {
    const Value* reference = site.op->operands[0];
    const bool is_owner =
        reference->defined_by(OpCode::alloc) || reference->defined_by(OpCode::tape_open);
    if (!is_owner || reference->block != site.op->block) {
      site.reject("its operand was not made by `alloc` or `tape_open` in the same block");
    }
    std::vector<const Value*>& stack = scopes_.back().stack;
    while (ended_.contains(stack.back())) stack.pop_back();
    if (stack.back() != reference) {
      site.reject("the {} that was made later must be released first", stack.back()->type);
    }
    ended_[reference] = site.op->code;
  }

  std::vector<Scope> scopes_;
  std::unordered_map<const Value*, OpCode> ended_;
  std::unordered_set<const Value*> reserved_;
  /// For a view of a buffer or a tape, the value that owns the memory.
  std::unordered_map<const Value*, const Value*> roots_;
};

class Verifier {
 public:
  explicit Verifier(const Function& function) : function_(function) {}

  void run() {
    const Site site{&function_};
    const Block& body = *function_.body();
    if (body.owner || body.outer) site.reject("its body lies inside something else");
    if (function_.properties().type_parameters > max_type_variables)
      site.reject("it has more than {} type parameters", max_type_variables);
    verify_block(site, body);
    if (const std::optional<std::string> fault = find_fault_in_rule(function_))
      site.reject("{}", *fault);
  }

 private:
  void verify_block(Site site, const Block& block) {
    if (!blocks_.insert(&block).second) site.reject("a region is used twice");
    lifetimes_.enter_block();
    for (const Value* argument : block.arguments) {
      define(site, argument, block, nullptr);
      if (site.op && is_linear_reference(argument->type)) {
        site.reject("a region cannot take an argument of type {}", argument->type);
      }
    }
    for (const Op* op : block.ops) {
      if (!op) site.reject("a block holds a null op");
      verify_op(*op, block);
    }
    for (const Value* yielded : block.yields) {
      use(site, yielded, "a yielded value");
      if (is_linear_reference(yielded->type))
        site.reject("it yields a value of type {}", yielded->type);
    }
    lifetimes_.leave_block(function_);

    for (const Value* argument : block.arguments) visible_.erase(argument);
    for (const Op* op : block.ops) {
      for (const Value* result : op->results) visible_.erase(result);
    }
  }

  void verify_region(Site site, const Block* region) {
    if (!region || region->owner != site.op || region->outer != site.op->block) {
      site.reject("a region does not point back to its op and to the block around it");
    }
    verify_block(site, *region);
    for (const Value* yielded : region->yields) {
      for_each_size(yielded->type, [&](const Value* size) {
        if (visible_.contains(size)) return;
        site.reject("it yields a value of type {} whose size is defined inside the region",
                    yielded->type);
      });
    }
  }

  void verify_op(const Op& op, const Block& block) {
    const Site site{&function_, &op};
    if (op.block != &block) site.reject("it does not point back to its block");
    if (!ops_.insert(&op).second) site.reject("it appears twice");
    if (op.attributes.index() != info(op).attributes().index())
      site.reject("it has another op's attributes");
    for (const Value* operand : op.operands) use(site, operand, "an operand");
    if (passes_operands_on(op)) {
      for (const Value* operand : op.operands) {
        if (is_linear_reference(operand->type))
          site.reject("it passes on a value of type {}", operand->type);
      }
    }
    for (const Block* region : op.regions) verify_region(site, region);
    for (const Value* result : op.results) define(site, result, block, &op);

    check_callee(site);
    check_result_types(site, info(op).infer(op, types_of(op.results)));
    if (function_.properties().is_pure && op.regions.empty() && has_ordered_effects(op))
      site.reject("it is stateful, but the function is marked `pure`");
    lifetimes_.step(site);
  }

  static Substitution substitution_of(const Op& op) {
    const auto* call = op.find<CallAttributes>();
    return call ? call->types : Substitution();
  }

  void check_callee(Site site) const {
    const Op& op = *site.op;
    const Function* callee = op.callee();
    const Substitution types = substitution_of(op);
    if (!callee) {
      if (!types.empty()) site.reject("it has a substitution but no callee");
      return;
    }
    for (const DType dtype : types) check_variable(site, dtype, function_);
    // The type rule relies on this, and the callee may not have been verified yet.
    for (const Value* value : callee->parameters()) check_variables(site, value->type, *callee);
    for (const Value* value : callee->results()) check_variables(site, value->type, *callee);
  }

  static bool passes_operands_on(const Op& op) {
    return !op.regions.empty() || op.code == OpCode::partial_apply || op.code == OpCode::callback;
  }

  static void check_result_types(Site site, const Types& expected) {
    const Types actual = types_of(site.op->results);
    if (actual == expected) return;
    const std::string has = fmt::format("{}", fmt::join(actual, ", "));
    const std::string wants = fmt::format("{}", fmt::join(expected, ", "));
    if (has == wants) site.reject("its results, ({}), name the wrong run-time sizes", has);
    const Substitution types = substitution_of(*site.op);
    const std::string under =
        types.empty() ? "" : fmt::format(" under the substitution [{}]", fmt::join(types, ", "));
    site.reject("its results have the types ({}), but should have ({}){}", has, wants, under);
  }

  void define(Site site, const Value* value, const Block& block, const Op* op) {
    if (!value || value->block != &block || value->op != op) {
      site.reject("a value does not point back to where it is defined");
    }
    check_variables(site, value->type, function_);
    check_type(site, value->type);
    if (!visible_.insert(value).second) site.reject("a value is defined twice");
  }

  void check_type(Site site, const Type& type) const {
    for (const Dim& dim : type.dims) {
      if (dim.is_constant()) {
        if (dim.constant() < 0) site.reject("the type {} has a negative size", type);
        continue;
      }
      use(site, dim.value(), "a size");
      if (dim.value()->type != Type{DType::i64}) {
        site.reject("a size has the type {}, but should be an i64", dim.value()->type);
      }
    }
    if (!type.is_closure()) return;
    for (const Type& part : type.signature->parameters) check_type(site, part);
    for (const Type& part : type.signature->results) {
      if (part.is_writable()) site.reject("a closure cannot return a value of type {}", part);
      check_type(site, part);
    }
  }

  void use(Site site, const Value* value, std::string_view role) const {
    if (!value) site.reject("{} is null", role);
    if (!visible_.contains(value) && !value->is_constant()) {
      site.reject("{} of type {} does not dominate its use", role, value->type);
    }
    if (value->is_constant()) check_variable(site, value->dtype(), function_);
    lifetimes_.use(site, value);
  }

  const Function& function_;
  std::unordered_set<const Value*> visible_;
  std::unordered_set<const Op*> ops_;
  std::unordered_set<const Block*> blocks_;
  Lifetimes lifetimes_;
};

}  // namespace

void verify(const Function& function) { Verifier(function).run(); }

}  // namespace adjoin::ir
