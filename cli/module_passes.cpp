#include "module_passes.h"

#include <algorithm>
#include <unordered_set>

#include "driver/differentiate.h"
#include "driver/pipeline.h"
#include "driver/runner.h"
#include "ir/analysis/queries.h"
#include "ir/builder.h"
#include "passes/calls/resolve_closures.h"

namespace adjoin::cli {
namespace {

using namespace ir;
using Functions = std::vector<const Function*>;

/// Whether a function has no type parameters or closures, so that a pass can run on it alone.
bool is_concrete(const Function* function) {
  return function->properties().type_parameters == 0 &&
         std::ranges::none_of(concat(function->parameters(), function->results()),
                              [](const Value* value) { return value->type.is_closure(); });
}

/// The concrete functions of the module, and the concrete ones that they call.
Functions concrete_functions(const Module& module) {
  Functions found;
  for (const Function& function : module.functions()) found.push_back(&function);
  std::unordered_set<const Function*> seen(found.begin(), found.end());
  for (std::size_t k = 0; k < found.size(); ++k) {
    for (const Function* callee : callees(*found[k])) {
      if (seen.insert(callee).second) found.push_back(callee);
    }
  }
  std::erase_if(found, std::not_fn(is_concrete));
  if (found.empty()) {
    fail(ErrorKind::value, {}, "no function is free of type parameters and closures; add a caller");
  }
  return found;
}

/// The functions that no other calls, or the first if they all call each other.
Functions entry_points(const Module& module) {
  std::unordered_set<const Function*> called;
  for (const Function& function : module.functions()) {
    for (const Function* callee : callees(function)) {
      if (callee != &function) called.insert(callee);
    }
  }
  const Functions all = concrete_functions(module);
  Functions entries = all;
  std::erase_if(entries, [&](const Function* function) {
    return function->module() != &module || called.contains(function);
  });
  return entries.empty() ? Functions{all[0]} : entries;
}

const Function& add(Module& module, const std::string& name, Function function) {
  Function& declared = module.declare(name, function.properties());
  Module::define(declared, std::move(function));
  return declared;
}

bool has_buffers(const Function& function) {
  bool found = false;
  walk(*function.body(), [&](const Op& op) {
    found |= op.code == OpCode::call_into || op.code == OpCode::callback_into ||
             op.code == OpCode::collective_into;
    for (const Value* result : op.results) found |= result->type.kind == Kind::buffer;
  });
  return found;
}

/// Whether any array is still built as a value, in which case the passes on buffers do not apply.
bool builds_arrays(const Function& function) {
  bool found = false;
  walk(*function.body(), [&](const Op& op) {
    if (op.code == OpCode::index || op.code == OpCode::reshape) return;
    for (const Value* result : op.results) found |= result->type.is_array();
  });
  return found;
}

void require_stage(std::string_view pass, driver::Stage stage, const Function& function) {
  if (stage == driver::Stage::values && has_buffers(function))
    fail(ErrorKind::value, {}, "the pass '{}' must come before assign-buffers", pass);
  if (stage == driver::Stage::buffers && builds_arrays(function))
    fail(ErrorKind::value, {}, "the pass '{}' must come after assign-buffers", pass);
}

Function run_on(const driver::Pass& pass, const Function& function,
                const driver::PassOptions& options) {
  require_stage(pass.name, pass.needs, function);
  if (passes::uses_closures(function))
    return run_on(pass, passes::resolve_closures(function), options);
  if (pass.name == "assign-buffers" && !std::ranges::all_of(callees(function), is_concrete)) {
    fail(ErrorKind::value, {}, "@{} calls a generic function; use 'plan', which specialises it",
         function.name());
  }
  return driver::run_on_copy(pass, function, options);
}

std::unique_ptr<Module> rewrite_all(const driver::Pass& pass, const Module& module) {
  auto result = std::make_unique<Module>();
  std::unordered_map<const Function*, const Function*> rewritten;
  const Functions functions = concrete_functions(module);
  std::unordered_set<const Function*> called;
  for (const Function* function : functions) {
    for (const Function* callee : callees(*function)) called.insert(callee);
  }
  for (const Function* function : functions) {
    // A pass may change an entry's signature, which would break any call of it.
    const driver::PassOptions options{.is_entry = !called.contains(function)};
    rewritten[function] = &add(*result, function->name(), run_on(pass, *function, options));
  }
  const auto redirect = [&](const Function*& callee) {
    if (rewritten.contains(callee)) callee = rewritten[callee];
  };
  for (Function& function : result->functions()) {
    walk(*function.body(), [&](Op& op) {
      if (op.callee()) redirect(op.as<CallAttributes>().callee);
    });
    CustomRule& rule = function.properties().rule;
    for (const Function** part : {&rule.jvp, &rule.forward, &rule.backward}) redirect(*part);
  }
  return result;
}

std::vector<std::size_t> float_positions(const Values& values) {
  std::vector<std::size_t> positions;
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (is_float(values[k]->dtype())) positions.push_back(k);
  }
  return positions;
}

autodiff::DerivativeRequest everything_of(const Function& function) {
  return {float_positions(function.parameters()), float_positions(function.results())};
}

void add_jvp(Module& module, const Function& function) {
  add(module, function.name() + ".jvp",
      driver::differentiate_forward(function, everything_of(function)));
}

void add_vjp(Module& module, const Function& function) {
  auto [forward, backward] = driver::differentiate_reverse(function, everything_of(function));
  add(module, function.name() + ".forward", std::move(forward));
  add(module, function.name() + ".backward", std::move(backward));
}

void add_plan(Module& module, const Function& function) {
  add(module, function.name(), driver::plan_for_cpu(function));
}

void add_standalone_plan(Module& module, const Function& function) {
  add(module, function.name(), driver::plan_standalone(function, cpu::host_target(), false));
}

void add_gpu_plan(Module& module, const Function& function) {
  add(module, function.name(), driver::plan_for_gpu(function, {}));
}

using AddResults = void (*)(Module&, const Function&);

std::unique_ptr<Module> from_entry_points(std::string_view pass, AddResults add_results,
                                          const Module& module) {
  auto result = std::make_unique<Module>();
  for (const Function* function : entry_points(module)) {
    require_stage(pass, driver::Stage::values, *function);
    const auto is_writable = [](const Value* value) { return value->type.is_writable(); };
    if (std::ranges::any_of(function->parameters(), is_writable))
      fail(ErrorKind::value, {}, "@{} takes a reference; add a caller", function->name());
    if (function->properties().rule.exists())
      fail(ErrorKind::value, {}, "the rule of @{} applies to calls; add a caller",
           function->name());
    add_results(*result, *function);
  }
  return result;
}

constexpr driver::Pass whole_optimiser{
    .name = "optimise",
    .summary = "lower, inline, and optimise until nothing changes",
    .rebuild = [](const Function& function, const driver::PassOptions&) {
      return driver::optimise(function);
    }};

}  // namespace

std::vector<ModulePass> module_passes() {
  std::vector<ModulePass> all;
  const auto add_pass = [&](const driver::Pass& pass) {
    all.push_back({pass.name, pass.summary, std::bind_front(rewrite_all, std::cref(pass))});
  };
  const auto add_for_entries = [&](std::string_view name, std::string_view summary,
                                   AddResults add_results) {
    all.push_back({name, summary, std::bind_front(from_entry_points, name, add_results)});
  };
  std::ranges::for_each(driver::all_passes(), add_pass);
  add_pass(whole_optimiser);
  add_for_entries("jvp", "differentiate in forward mode", add_jvp);
  add_for_entries("vjp", "differentiate in reverse mode", add_vjp);
  add_for_entries("plan", "the pipeline for this CPU, up to its maths", add_plan);
  add_for_entries("plan-standalone", "the pipeline for code with no runtime and no BLAS",
                  add_standalone_plan);
  add_for_entries("plan-gpu", "the pipeline for a GPU, up to its maths", add_gpu_plan);
  return all;
}

}  // namespace adjoin::cli
