#include "loops/schedule/share_nests.h"

#include <algorithm>
#include <deque>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/loop.h"
#include "ir/module.h"
#include "ir/op_info.h"
#include "ir/text/attribute_text.h"
#include "loops/buffers/buffer_ops.h"
#include "runtime/sampling.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// LLVM takes about a second over so many loops.
constexpr std::size_t fewest_nests_of_a_long_function = 200;
/// A call, and the arrays that it keeps out of registers, would slow a nest with less work.
constexpr double least_shared_work = 30;

/// Visits the loops that no independent loop is around. A call would cost such a loop its lanes.
void for_each_nest(const Block& block, const std::function<void(Op&)>& visit) {
  for (Op* op : block.ops) {
    if (op->regions.empty()) continue;
    const bool holds_nests =
        !is_independent(*op) && std::ranges::any_of(op->regions, [](const Block* region) {
          return region->ops.size() >= fewest_nests_of_a_long_function;
        });
    if (is_loop(*op) && !holds_nests) visit(*op);
    for (const Block* region : holds_nests ? op->regions : std::vector<Block*>())
      for_each_nest(*region, visit);
  }
}

/// Whether later passes make nothing of the constant's value.
bool may_be_a_parameter(const Op& op, const Value* operand) {
  if (!operand->is_scalar_constant()) return false;
  return is_float(operand->dtype()) ? op.code != OpCode::pow : op.code == OpCode::add;
}

bool can_be_shared(Op& loop, const Values& captures) {
  bool can = estimate_work(loop) >= least_shared_work;
  walk(loop, [&](const Op& op) {
    // `widen-sums` counts all the adds to an f32 accumulator, so it must see them together.
    const bool adds_narrow = op.code == OpCode::acc_add && op.operands[0]->dtype() != DType::f64 &&
                             !loop.regions[0]->contains(root_of(op.operands[0])->block);
    can &= !adds_narrow && !is_call(op) && !(op.regions.empty() && has_ordered_effects(op)) &&
           op.code != OpCode::callback_into;
  });
  // A function takes its parameters not to overlap.
  ValueSet roots;
  return can && std::ranges::all_of(captures, [&](const Value* x) {
           return x->type.kind != Kind::tape &&
                  (!x->type.is_writable() || roots.insert(root_of(x)).second);
         });
}

/// A nest as bytes that are equal for those that can share a function, and what it would pass.
class Pattern {
 public:
  Pattern(Op& loop, Values captures) : arguments(std::move(captures)) {
    for (const Value* capture : arguments) define(capture);
    add(loop);
  }

  std::string bytes;
  Values arguments;
  /// The constants that are not in `bytes`, as an op and a position among its operands.
  std::vector<std::pair<const Op*, std::size_t>> constants;

  Value* constant(std::size_t k) const { return constants[k].first->operands[constants[k].second]; }

 private:
  template <class T>
  void put(T number) {
    const auto wide = static_cast<std::int64_t>(number);
    bytes.append(reinterpret_cast<const char*>(&wide), sizeof wide);
  }

  void define(const Value* value) {
    numbers_.try_emplace(value, numbers_.size());
    put(value->dtype());
    put(value->type.kind);
    put(value->type.rank());
    for (const Dim& dim : value->type.dims) {
      put(dim.is_constant());
      put(dim.is_constant() ? dim.constant() : static_cast<std::int64_t>(numbers_.at(dim.value())));
    }
  }

  void use(Value* value) {
    if (value->tensor && !numbers_.contains(value)) define(arguments.emplace_back(value));
    put(value->is_scalar_constant() ? -1 - static_cast<int>(value->dtype())
                                    : static_cast<std::int64_t>(numbers_.at(value)));
    if (value->is_scalar_constant()) put(value->scalar.bits());
  }

  void add(const Op& op) {
    put(op.code);
    put(op.operands.size());
    if (!op.find<NoAttributes>()) bytes += print_attributes(op.attributes);
    // A failure must name its own line, and so must a profile.
    if (runtime::is_profiling() ||
        (op.regions.empty() && info(op).evaluate_scalar && (traits_of(op) & may_fail)))
      bytes += fmt::format("{}:{}", fmt::ptr(op.where.file), op.where.line);
    for (std::size_t k = 0; k < op.operands.size(); ++k) {
      if (may_be_a_parameter(op, op.operands[k])) {
        constants.emplace_back(&op, k);
        put(-100 - static_cast<int>(op.operands[k]->dtype()));
      } else {
        use(op.operands[k]);
      }
    }
    for (const Block* region : op.regions) {
      put(region->ops.size());
      for (const Value* argument : region->arguments) define(argument);
      for (const Op* inner : region->ops) add(*inner);
      for (Value* yield : region->yields) use(yield);
    }
    for (const Value* result : op.results) define(result);
  }

  FlatMap<const Value*, std::size_t> numbers_;
};

/// Nests with one pattern.
struct Group {
  const Op* first = nullptr;
  Pattern pattern;
  /// For each of the pattern's constants.
  std::vector<bool> differs;
  std::size_t count = 0;
  const Function* function = nullptr;
};

/// Copies a nest, with parameters in place of some constants.
class NestWriter : public Cloner {
 public:
  using Cloner::Cloner;
  FlatMap<const Op*, std::vector<std::pair<std::size_t, Value*>>> parameters;
  FlatMap<const Value*, Value*> tables;

 protected:
  Values rewrite(const Op& op) override {
    Values operands;
    for (Value* operand : op.operands)
      operands.push_back(tables.contains(operand) ? tables.at(operand) : (*this)(operand));
    for (const auto& [position, parameter] : parameters[&op]) operands[position] = parameter;
    std::vector<Block*> regions;
    for (const Block* region : op.regions) regions.push_back(copy_region(*region));
    return builder().append(op.code, operands, op.attributes, result_types(op), regions)->results;
  }
};

Function function_for(const Group& group) {
  Function function("nest");
  function.properties().work = estimate_work(*group.first);
  Builder builder(function, {});
  NestWriter writer(builder);
  for (const Value* argument : group.pattern.arguments) {
    Value* parameter = function.add_argument(function.body(), writer(argument->type));
    if (argument->tensor) {
      writer.tables[argument] = parameter;
    } else {
      writer.bind(argument, parameter);
    }
  }
  for (std::size_t k = 0; k < group.differs.size(); ++k) {
    const auto [op, position] = group.pattern.constants[k];
    if (group.differs[k])
      writer.parameters[op].emplace_back(
          position, function.add_argument(function.body(), group.pattern.constant(k)->type));
  }
  writer.copy_op(*group.first);
  function.body()->yields = writer(group.first->results);
  return function;
}

struct Member {
  Group* group = nullptr;
  Values arguments;
  Values constants;
};

class NestSharer : public Cloner {
 public:
  NestSharer(Builder& builder, const FlatMap<const Op*, Member>& members, Module& module)
      : Cloner(builder), members_(members), module_(module) {}

 protected:
  Values rewrite(const Op& op) override {
    const auto found = members_.find(&op);
    if (found == members_.end() || found->second.group->count < 2) return copy(op);
    auto [group, arguments, constants] = found->second;
    if (!group->function) {
      Function function = function_for(*group);
      Function& declared = module_.declare(function.name(), function.properties());
      Module::define(declared, std::move(function));
      group->function = &declared;
    }
    for (std::size_t k = 0; k < constants.size(); ++k) {
      if (group->differs[k]) arguments.push_back(constants[k]);
    }
    return builder().create(OpCode::call_into, (*this)(arguments),
                            CallAttributes{.callee = group->function}, result_types(op));
  }

 private:
  const FlatMap<const Op*, Member>& members_;
  Module& module_;
};

}  // namespace

bool is_long(const Function& function) {
  std::size_t nests = 0;
  for_each_nest(*function.body(), [&](const Op& /*loop*/) { ++nests; });
  return nests >= fewest_nests_of_a_long_function;
}

Function share_nests(const Function& function) {
  std::deque<Group> groups;
  FlatMap<std::string, Group*> by_bytes;
  FlatMap<const Op*, Member> members;
  for_each_nest(*function.body(), [&](Op& loop) {
    Values captures = free_values(loop);
    if (!can_be_shared(loop, captures)) return;
    const Pattern pattern(loop, std::move(captures));
    Group*& group = by_bytes[pattern.bytes];
    if (!group)
      group =
          &groups.emplace_back(Group{&loop, pattern, std::vector<bool>(pattern.constants.size())});
    ++group->count;
    Member& member = members[&loop] = {group, pattern.arguments};
    for (std::size_t k = 0; k < pattern.constants.size(); ++k) {
      if (member.constants.emplace_back(pattern.constant(k)) != group->pattern.constant(k))
        group->differs[k] = true;
    }
  });
  const auto module = std::make_shared<Module>();
  Function result = rewrite_with<NestSharer>(function, members, *module);
  result.properties().own_callees = module;
  return result;
}

}  // namespace adjoin::loops
