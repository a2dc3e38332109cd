// A function of IR text as a `Program`.
#include <algorithm>

#include "add_checks.h"
#include "ir/analysis/queries.h"
#include "ir/analysis/verifier.h"
#include "ir/cloner.h"
#include "ir/op_info.h"
#include "onnx/graph.h"
#include "onnx/runner.h"
#include "opt.h"
#include "program.h"
#include "trace/tracer.h"

namespace adjoin::cli {
namespace {

const ir::Function& chosen_function(const ir::Module& module, const std::string& name) {
  const ir::Function* function = module.find(name.empty() ? "main" : name);
  if (!function && name.empty()) function = &module.functions().front();
  if (!function) {
    Names names;
    for (const ir::Function& each : module.functions()) names.push_back(each.name());
    fail(ErrorKind::value, {}, "there is no function '{}'; choose among {}", name,
         onnx::quoted(names));
  }
  const auto is_reference = [](const ir::Value* value) { return value->type.is_reference(); };
  if (function->properties().type_parameters > 0 ||
      std::ranges::any_of(ir::concat(function->parameters(), function->results()), is_reference)) {
    fail(ErrorKind::value, {},
         "@{} is generic, or takes or gives more than arrays; add a caller, and name it with "
         "--function",
         function->name());
  }
  return *function;
}

std::string parameter_name(std::size_t position) { return fmt::format("arg{}", position); }

class IrProgram : public Program {
 public:
  explicit IrProgram(const ProgramRequest& request)
      : module_(read_module(request.file)), function_(chosen_function(*module_, request.function)) {
    description_.format = fmt::format("IR, function @{}", function_.name());
    describe_signature();
    describe_ops();
  }

  Tensors parameters() const override { return {}; }
  Tensors state() const override { return {}; }
  void replace_weights(const Tensors& /*weights*/) override {
    fail(ErrorKind::value, {}, "IR has no weights; give its arguments with --input");
  }

  Tensors apply(const Tensors& arguments, const Names& outputs) const override {
    if (!is_checked_) add_checks(*module_);
    is_checked_ = true;
    const std::vector<Array> results = trace::Trace::apply([&](trace::Trace& trace) {
      trace.keep({module_});
      const ir::Values operands = trace.values(in_order(arguments));
      // A custom rule applies only to a call.
      const ir::Values values = function_.properties().rule.exists()
                                    ? trace.builder().call(function_, operands)
                                    : ir::inline_function(trace.builder(), function_, operands);
      std::vector<Array> arrays;
      for (ir::Value* value : values) arrays.push_back(trace.wrap(value));
      return arrays;
    });
    const Names names = onnx::names_of(description_.outputs);
    Tensors named;
    for (const std::string& name : outputs.empty() ? names : outputs) {
      const auto found = std::ranges::find(names, name);
      if (found == names.end())
        fail(ErrorKind::value, {}, "there is no result '{}'; choose among {}", name,
             onnx::quoted(names));
      named[name] = results[found - names.begin()];
    }
    return named;
  }

  Tensors run(const Tensors& inputs, const Names& outputs) const override {
    return compiled_(inputs, Static(outputs));
  }

 private:
  struct Apply {
    const Program* program;
    Tensors operator()(const Tensors& inputs, const Names& outputs) const {
      return program->apply(inputs, outputs);
    }
  };

  /// A parameter that is the size of another is not an input, but comes from that array's shape.
  std::vector<Array> in_order(const Tensors& arguments) const {
    onnx::NamedSizes sizes;
    Tensors checked;
    for (const TensorInfo& input : description_.inputs)
      checked[input.name] = onnx::checked_input(input, arguments.at(input.name), sizes);
    std::vector<Array> ordered;
    for (std::size_t k = 0; k < function_.parameters().size(); ++k) {
      const std::string name = parameter_name(k);
      ordered.push_back(sizes.contains(name) ? Array(sizes.at(name).first) : checked.at(name));
    }
    return ordered;
  }

  TensorInfo info_of(std::string name, const ir::Value* value) const {
    std::vector<onnx::Dimension> shape;
    for (const ir::Dim& dim : value->type.dims) {
      onnx::Dimension& dimension = shape.emplace_back();
      if (dim.is_constant()) {
        dimension.size = dim.constant();
      } else if (!dim.value()->op) {
        dimension.name = parameter_name(dim.value()->position());
      }
    }
    return {std::move(name), value->dtype(), shape};
  }

  void describe_signature() {
    ir::Values sizes;
    for (const ir::Value* parameter : function_.parameters())
      ir::for_each_size(parameter->type, [&](ir::Value* size) { sizes.push_back(size); });
    for (const ir::Value* parameter : function_.parameters()) {
      if (std::ranges::count(sizes, parameter) == 0)
        description_.inputs.push_back(info_of(parameter_name(parameter->position()), parameter));
    }
    for (const ir::Value* result : function_.results()) {
      description_.outputs.push_back(
          info_of(fmt::format("result{}", description_.outputs.size()), result));
    }
  }

  void describe_ops() {
    for (const ir::Function* part : ir::reachable_functions(function_)) {
      ir::walk(*part->body(),
               [&](const ir::Op& op) { ++description_.op_counts[std::string(ir::info(op).name)]; });
    }
    std::unordered_map<const ir::Value*, std::string> names;
    for (const ir::Value* parameter : function_.parameters())
      names[parameter] = parameter_name(parameter->position());
    for (const ir::Op* op : function_.body()->ops) {
      Vertex& vertex = description_.vertices.emplace_back(Vertex{std::string(ir::info(*op).name)});
      for (const ir::Value* used : ir::free_values(*op)) vertex.inputs.push_back(names[used]);
      for (const ir::Value* result : op->results) {
        vertex.outputs.push_back(fmt::format("%{}", names.size()));
        names[result] = vertex.outputs.back();
      }
    }
    for (std::size_t k = 0; k < function_.results().size(); ++k) {
      description_.vertices.push_back(
          {"return", {names[function_.results()[k]]}, {description_.outputs[k].name}});
    }
  }

  std::shared_ptr<ir::Module> module_;
  const ir::Function& function_;
  /// Checks are added on the first run, since IR that is only inspected needs none.
  mutable bool is_checked_ = false;
  Jitted<Apply> compiled_ = jit(Apply{this});
};

}  // namespace

std::unique_ptr<Program> open_ir(const ProgramRequest& request) {
  return std::make_unique<IrProgram>(request);
}

}  // namespace adjoin::cli
