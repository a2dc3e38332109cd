// `grad`, `jvp` and `vjp`: each traces a closure, differentiates it, and inlines the result.
#include <algorithm>

#include "api/closure.h"
#include "api/eager_gradient.h"
#include "api/in_parts.h"
#include "autodiff/custom_rules.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "trace/shapes.h"

namespace adjoin::detail {

struct Pullback {
  /// If set, it takes the place of `backward` and its residuals.
  std::optional<trace::OnRecord> recorded;
  ir::Function backward;
  trace::Modules modules;
  Leaves residuals;
  /// The function's results, whose structure and types the cotangents must have.
  FlatTree results;
  /// One for each argument. Only their types are used.
  Leaves primals;
  /// The error for a custom rule that is not linear, if it has one.
  std::exception_ptr nonlinearity;
};

namespace {

using ir::Value;
using ir::Values;
using trace::Closure;
using trace::reject;
using trace::Trace;

/// Takes the first `count` off the front of `leaves`.
Leaves split_off(Leaves& leaves, std::size_t count) {
  const auto split = leaves.begin() + static_cast<std::ptrdiff_t>(count);
  Leaves front(leaves.begin(), split);
  leaves.erase(leaves.begin(), split);
  return front;
}

Leaves join(Leaves a, const Leaves& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

/// The parts of the seeds of the float and complex primals, each converted to its primal's type.
Values float_seeds(Trace& trace, const Leaves& seeds, const Leaves& primals,
                   std::string_view what) {
  Values values;
  for (std::size_t k = 0; k < primals.size(); ++k) {
    const ir::Type type = trace::type_of(primals[k]);
    if (!is_inexact(type.dtype)) continue;
    const bool has_shape = trace::may_be_equal(trace::type_of(seeds[k]).dims, type.dims);
    // A weak primal is a literal with no fixed width, so any float seed fits it.
    const bool has_dtype = trace::adapts_to(trace::element_type(seeds[k]), type.dtype) ||
                           (trace::is_weak(primals[k]) &&
                            trace::category(seeds[k].dtype()) == trace::category(type.dtype));
    if (!has_shape || !has_dtype) {
      reject(
          has_shape ? ErrorKind::type : ErrorKind::shape,
          "{} has type {}, but belongs to a value of type {}; give it that type, as aj::ones_like "
          "does",
          what, trace::type_of(seeds[k]), type);
    }
    for (Value* part : trace.parts(seeds[k], type.dtype))
      values.push_back(trace::conform(trace.builder(), part, type.dims, what));
  }
  return values;
}

/// One derivative for each of `primals`: the next of `derivatives` for each float part, and
/// otherwise zero.
Leaves with_zeros(Trace& trace, std::span<Value* const> derivatives, const Leaves& primals) {
  Values values;
  auto next = derivatives.begin();
  for (const Array& primal : primals) {
    const ir::Type type = trace::type_of(primal);
    if (is_complex(type.dtype)) values.push_back(*next++);
    values.push_back(is_inexact(type.dtype) ? *next++ : trace.builder().zeros(type));
  }
  return trace.wrap(values, primals);
}

bool is_known_nonzero(const Value* seed) {
  if (const ir::Op* view = seed->defined_by(ir::OpCode::view)) seed = view->operands[0];
  return seed->is_scalar_constant() && seed->scalar.as_double() != 0;
}

std::exception_ptr find_nonlinearity(const ir::Function& function) {
  try {
    for (const ir::Function* part : ir::reachable_functions(function)) {
      ir::walk(*part->body(), [](const ir::Op& op) {
        if (op.code == ir::OpCode::call && op.callee()->properties().rule.backward)
          autodiff::require_linear_rule(op);
      });
    }
  } catch (const TraceError&) {
    return std::current_exception();
  }
  return nullptr;
}

void require_scalar_result(const Closure& closure, std::size_t count) {
  if (count != 1) {
    reject(ErrorKind::type,
           "grad needs a function that returns one scalar, and this one returns {} arrays; hand "
           "back the others with aj::has_aux, or use aj::jacrev",
           count);
  }
  const ir::Type& type = closure.function.results().front()->type;
  if (!type.is_scalar()) {
    reject(ErrorKind::shape,
           "grad needs a function that returns a scalar, and this one returns {}; reduce it with "
           "aj::sum, or use aj::jacrev",
           type);
  }
}

/// The gradients and then the results.
Values emit_gradient(Trace& trace, const Closure& closure,
                     const autodiff::DerivativeRequest& request) {
  const trace::ReversePass pass = trace::emit_forward_half(trace, closure, request);
  Value* one = trace.builder().constant(pass.results.front()->dtype(), 1);
  return ir::concat(
      ir::inline_function(trace.builder(), pass.backward, ir::concat(pass.residuals, {one})),
      pass.results);
}

/// Calls a function all of whose results are differentiated, and notes their structure.
Outputs call_whole(FlatFunction function, const Leaves& parameters, std::string& structure) {
  const FlatTree result = function(parameters);
  structure = result.structure;
  return {result.leaves, result.leaves.size()};
}

/// Fills `pullback`, and gives all of the function's results.
Leaves linearise(Pullback& pullback, Differentiable function, const Leaves& primals,
                 bool may_stay_on_record = true) {
  std::size_t result_count = 0;
  std::ptrdiff_t differentiated = 0;
  pullback.residuals = Trace::apply([&](Trace& trace) {
    const trace::DifferentiableInParts parts(function, primals);
    trace::OpenClosure open = trace::open_closure(trace, parts, parts.arguments());
    result_count = parts.result_forms().size();
    differentiated = static_cast<std::ptrdiff_t>(parts.differentiated());
    if (auto recorded = parts.on_record(trace, open);
        may_stay_on_record && recorded && recorded->is_concrete())
      return pullback.recorded.emplace(*std::move(recorded)).values();
    const Closure closure = trace::close_closure(trace, std::move(open));
    trace::ReversePass pass = trace::emit_forward_half(trace, closure, closure.request());
    pullback.backward = std::move(pass.backward);
    pullback.modules = trace.modules();
    pullback.nonlinearity = find_nonlinearity(closure.function);
    Leaves all = trace.wrap(pass.results, parts.result_forms());
    for (Value* residual : pass.residuals) all.push_back(trace.wrap(residual));
    return all;
  });
  Leaves results = split_off(pullback.residuals, result_count);
  for (Array& residual : pullback.residuals) {
    // An i64 scalar may be the size of another residual, and sizes must be on the CPU.
    if (trace::on_gpu(residual) && trace::type_of(residual) == ir::Type{DType::i64})
      residual = trace::moved_to(trace::Device::cpu, residual);
  }
  pullback.results.leaves.assign(results.begin(), results.begin() + differentiated);
  pullback.primals = primals;
  return results;
}

}  // namespace

void require_leaves(const Leaves& argument, Location where) {
  if (!argument.empty()) return;
  note(where);
  reject(ErrorKind::type,
         "this argument holds no arrays to differentiate in; a struct's plain numbers are static, "
         "so make them aj::Array or aj::Scalar");
}

void reject_plain_float(Location where) {
  note(where);
  reject(ErrorKind::type,
         "a struct that is differentiated holds a plain float, which is static and would have no "
         "derivative; make that field an aj::Scalar or aj::Array, or to hold it fixed an "
         "aj::Static<double>");
}

void require_a_float(const Leaves& primals, std::string_view transform, Location where) {
  const auto holds_floats = [](const Array& x) { return is_inexact(x.dtype()); };
  if (primals.empty() || std::ranges::any_of(primals, holds_floats)) return;
  note(where);
  reject(ErrorKind::type,
         "{} cannot differentiate in an argument of type {}; write 3.0 and not 3, or convert it "
         "with aj::astype",
         transform, trace::type_of(primals.front()));
}

void require_no_lost_tangent(const Leaves& primals, const Leaves& tangents) {
  for (std::size_t k = 0; k < std::min(primals.size(), tangents.size()); ++k) {
    if (is_inexact(primals[k].dtype())) continue;
    const Array& tangent = tangents[k];
    const auto is_zero = [](double element) { return element == 0; };
    if (trace::is_traced(tangent) ? !is_inexact(tangent.dtype())
                                  : std::ranges::all_of(tangent.to_vector<double>(), is_zero))
      continue;
    reject(ErrorKind::type,
           "a value of type {} can have no tangent but zero; write 3.0 and not 3, or give it the "
           "tangent aj::zeros_like of it",
           trace::type_of(primals[k]));
  }
}

Derived gradient(Differentiable function, const Leaves& arguments, Location where) {
  note(where);
  const bool is_outermost = Trace::current() == nullptr;
  Leaves all = Trace::apply_unsettled([&](Trace& trace) {
    const trace::DifferentiableInParts parts(function, arguments);
    trace::OpenClosure open = trace::open_closure(trace, parts, parts.arguments());
    const auto recorded = parts.on_record(trace, open);
    if (const auto derived = recorded ? recorded->gradient() : std::nullopt)
      return join(derived->derivatives, derived->values);
    const Closure closure = trace::close_closure(trace, std::move(open));
    require_scalar_result(closure, parts.differentiated());
    parts.require_a_derivative("grad", false);
    trace::require_floats(closure, "grad");
    autodiff::DerivativeRequest request = closure.request();
    // A holomorphic function's derivative follows from that of its real part.
    request.results.resize(1);
    request.seeds_are_nonzero = true;
    std::optional<Values> values;
    if (is_outermost) values = trace::run_gradient(trace, closure, request);
    if (!values) values = emit_gradient(trace, closure, request);
    const auto split = values->begin() + std::ssize(request.parameters);
    return join(trace::conjugated(trace.wrap({values->begin(), split}, arguments)),
                trace.wrap(std::span(split, values->end()), parts.result_forms()));
  });
  Leaves gradients = split_off(all, arguments.size());
  return {std::move(all), std::move(gradients)};
}

Derived jvp(FlatFunction function, const FlatTree& primals, const FlatTree& tangents,
            Location where) {
  require_same_structure(primals, tangents, "the primals and tangents of jvp", where);
  require_a_float(primals.leaves, "jvp", where);
  require_no_lost_tangent(primals.leaves, tangents.leaves);
  Leaves all = Trace::apply([&](Trace& trace) {
    for (const Array& tangent : tangents.leaves) trace.device_choice().note(tangent);
    std::string structure;
    const auto whole = [&](const Leaves& x) { return call_whole(function, x, structure); };
    const trace::DifferentiableInParts parts(whole, primals.leaves);
    trace::OpenClosure open = trace::open_closure(trace, parts, parts.arguments());
    const auto recorded = parts.on_record(trace, open);
    if (const auto derived = recorded ? recorded->jvp(tangents.leaves) : std::nullopt)
      return join(derived->values, derived->derivatives);
    const Closure closure = trace::close_closure(trace, std::move(open));
    const Values seeds = float_seeds(trace, tangents.leaves, primals.leaves, "a tangent of jvp");
    autodiff::DerivativeRequest request = closure.request();
    request.seeds_are_nonzero = std::ranges::all_of(seeds, is_known_nonzero);
    const Values values =
        ir::inline_function(trace.builder(), trace::forward_derivative_of(trace, closure, request),
                            ir::concat(closure.operands, seeds));
    const auto split = values.begin() + std::ssize(closure.outputs.leaves);
    const Leaves results = trace.wrap(std::span(values.begin(), split), parts.result_forms());
    return join(results, with_zeros(trace, {split, values.end()}, results));
  });
  Leaves results = split_off(all, all.size() / 2);
  return {std::move(results), std::move(all)};
}

Linearised vjp(FlatFunction function, const Leaves& primals, Location where) {
  note(where);
  const auto pullback = std::make_shared<Pullback>();
  const auto whole = [&](const Leaves& parameters) {
    return call_whole(function, parameters, pullback->results.structure);
  };
  return {linearise(*pullback, whole, primals), pullback};
}

Linearised vjp_with_aux(Differentiable function, const Leaves& primals, Location where) {
  note(where);
  const auto pullback = std::make_shared<Pullback>();
  return {linearise(*pullback, function, primals), pullback};
}

void require_linear(const Pullback& pullback) {
  if (pullback.nonlinearity) std::rethrow_exception(pullback.nonlinearity);
}

Leaves pull_back(const Pullback& pullback, const FlatTree& cotangents, Location where) {
  require_same_structure(pullback.results, cotangents, "the result of vjp and its cotangent",
                         where);
  if (const auto& recorded = pullback.recorded) {
    if (std::optional<Leaves> slopes = recorded->pull_back(cotangents.leaves))
      return *std::move(slopes);
    Pullback in_ir;
    in_ir.results = pullback.results;
    linearise(
        in_ir, [&](const Leaves& x) { return recorded->replay(x); }, recorded->arguments(), false);
    return pull_back(in_ir, cotangents, where);
  }
  return Trace::apply([&](Trace& trace) {
    const Values seeds = float_seeds(trace, trace::conjugated(cotangents.leaves),
                                     pullback.results.leaves, "a cotangent");
    trace.keep(pullback.modules);
    const Values operands = ir::concat(trace.values(pullback.residuals), seeds);
    return trace::conjugated(
        with_zeros(trace, ir::inline_function(trace.builder(), pullback.backward, operands),
                   pullback.primals));
  });
}

}  // namespace adjoin::detail
