#include "trace/run_once.h"

#include <algorithm>
#include <list>

#include "array/location.h"
#include "backend/cuda/executable.h"
#include "driver/compile.h"
#include "interpreter/interpreter.h"
#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/op_info.h"
#include "ir/text/printer.h"
#include "support/fork_gate.h"
#include "trace/debugging.h"

namespace adjoin::trace {
namespace {

using namespace ir;

/// The interpreter does about this much work in the time that a compilation takes. The choice
/// between them must not depend on what has run before, since they can differ in their last bits.
constexpr double max_interpreted_work = 3e5;
/// However cheap its op, an interpreted element takes some tens of nanoseconds.
constexpr double most_interpreted_elements = 2e4;
constexpr std::size_t most_kept_programs = 256;

/// Turns array constants, and the scalars that are combined with whole arrays, into parameters.
/// Functions that differ only in that data can then share one compilation.
class DataLifter : public Cloner {
 public:
  using Cloner::Cloner;

  /// Gives the arguments for the new parameters, which come after the source's own.
  Tensors run(const Function& source) {
    Function& target = builder().function();
    for (const Value* parameter : source.parameters())
      bind(parameter, target.add_argument(target.body(), parameter->type));
    ValueSet seen;
    for_each_use(source, [&](Value* value) {
      if (value->tensor && seen.insert(value).second)
        bind(value, add_parameter(*value->tensor, value->type));
    });
    target.body()->yields = splice(*source.body(), (*this)(source.parameters()));
    return std::move(arguments_);
  }

 protected:
  Values rewrite(const Op& op) override {
    if (op.block->owner || !info(op).has(elementwise) || !op.result()->type.is_array())
      return copy(op);
    Values operands = (*this)(op.operands);
    for (Value*& operand : operands) {
      if (operand->is_scalar_constant() && is_float(operand->dtype()))
        operand = add_parameter(Tensor(operand->scalar), operand->type);
    }
    return builder().create(op.code, operands, op.attributes, result_types(op));
  }

 private:
  Value* add_parameter(const Tensor& argument, const Type& type) {
    arguments_.push_back(argument);
    return builder().function().add_argument(builder().function().body(), type);
  }

  Tensors arguments_;
};

/// Indexing and updates do not count: their positions would be compiled in, so the code would
/// seldom be reused.
bool computes_a_large_array(const Function& function) {
  return std::ranges::any_of(function.body()->ops, [](const Op* op) {
    if (op->code == OpCode::reduce)
      return estimate_size(op->operands[0]->type) > most_interpreted_elements;
    return info(*op).has(elementwise) &&
           estimate_size(op->result()->type) > most_interpreted_elements;
  });
}

/// Whether the function's text identifies it: it has no array constants and no effects.
bool is_all_text(const Function& function) {
  bool holds_array = false;
  for (const Function* part : reachable_functions(function))
    for_each_use(*part, [&](const Value* value) { holds_array |= value->tensor != nullptr; });
  return !holds_array && !has_effects(*function.body());
}

/// Forward mode transposes a `backward` rule at a made-up cotangent. Nothing needs that result, so
/// compiled code drops it, but in the interpreter it can fail a check. Then the compiled code
/// decides.
bool may_run_rules_on_fillers(const Function& function) {
  return !has_effects(*function.body()) &&
         std::ranges::any_of(reachable_functions(function), [](const Function* part) {
           return part->properties().rule.backward != nullptr;
         });
}

template <class Code>
class RecentPrograms {
 public:
  Code find(const std::string& text) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(programs_, text, &Entry::first);
    if (found == programs_.end()) return nullptr;
    programs_.splice(programs_.begin(), programs_, found);
    return found->second;
  }

  void add(std::string text, Code code) {
    const std::scoped_lock lock(mutex_);
    programs_.emplace_front(std::move(text), std::move(code));
    if (programs_.size() > most_kept_programs) programs_.pop_back();
  }

 private:
  using Entry = std::pair<std::string, Code>;

  Mutex mutex_;
  std::list<Entry> programs_;
};

/// `variant` is the rest of the cache key: whatever the code depends on besides the function.
template <class Compile>
auto find_or_compile(const Function& function, const std::string& variant, const Compile& compile) {
  using Code = std::invoke_result_t<Compile>;
  if (!is_all_text(function)) return compile();
  // Never destroyed, since arrays may be used while the process ends.
  static auto* const recent = new RecentPrograms<Code>;
  std::string text = print(function) + variant;
  Code code = recent->find(text);
  if (!code) recent->add(std::move(text), code = compile());
  return code;
}

}  // namespace

Tensors run_once(const Function& function) {
  double work = 0;
  for (const Function* part : reachable_functions(function)) work += estimate_work(*part->body());
  const bool is_small = work <= max_interpreted_work && !computes_a_large_array(function);
  if (is_small || (is_checking_nans() && has_effects(*function.body()))) {
    if (is_checking_nans()) return run_without_nans(function, nullptr, {});
    try {
      return interpreter::interpret(function, {});
    } catch (const ValueError&) {
      if (!may_run_rules_on_fillers(function)) throw;
    }
  }
  Function general;
  Builder builder(general, {});
  const Tensors arguments = DataLifter(builder).run(function);
  const auto code = find_or_compile(general, "", [&] { return driver::compile(general); });
  return is_checking_nans() ? run_without_nans(general, code.get(), arguments) : (*code)(arguments);
}

cuda::DeviceTensors run_once_on_gpu(const Function& function,
                                    std::vector<cuda::Argument> arguments) {
  refuse_nan_checks_on_gpu();
  if (function.body()->ops.empty() && function.results().empty()) return {};
  driver::GpuOptions options;
  for (const Value* parameter : function.parameters()) {
    if (parameter->type.is_scalar()) options.resident.push_back(parameter->position());
  }
  Function general;
  Builder builder(general, {});
  std::ranges::move(DataLifter(builder).run(function), std::back_inserter(arguments));
  const auto code = find_or_compile(general, std::to_string(function.parameters().size()), [&] {
    return driver::compile_for_gpu(general, options, here());
  });
  return (*code)(arguments, here());
}

}  // namespace adjoin::trace
