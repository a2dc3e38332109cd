// `sparse::jacobian` and `sparse::hessian`: trace, find the pattern, and write the evaluation.
#include <algorithm>

#include "adjoin/derivatives.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "adjoin/sparse.h"
#include "driver/differentiate.h"
#include "ir/analysis/collectives.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "library/sparse/compressed.h"
#include "library/sparse/evaluation.h"
#include "library/sparse/guard_products.h"
#include "passes/optimise/dead_code.h"
#include "trace/shapes.h"
#include "trace/to_ir.h"
#include "trace/tracer.h"

namespace adjoin::detail {

struct SparseDerivative {
  SparseRequest request;
  /// The tree structure and the types of the example arguments.
  std::string structure;
  ir::Types types;

  sparse::Pattern pattern;
  std::int32_t colours = 0;
  /// From `packed` arguments to the entries.
  library::SparseEvaluation evaluation;
  trace::Modules modules;
};

namespace {

using library::SparseProblem;
using trace::reject;
using trace::Trace;

std::string_view name_of(const SparseRequest& request) {
  return request.triangle ? "sparse::hessian" : "sparse::jacobian";
}

/// The number of elements in some leaves, which must be floats of constant sizes.
std::int64_t count_floats(std::span<const Array> leaves, const SparseRequest& request,
                          std::string_view what) {
  if (leaves.empty())
    reject(ErrorKind::type, "{} needs {} that holds an array; give it one", name_of(request), what);
  std::int64_t count = 0;
  for (const Array& leaf : leaves) {
    const ir::Type type = trace::type_of(leaf);
    if (is_complex(type.dtype)) {
      reject(ErrorKind::type,
             "{} cannot differentiate {} of type {}; use its aj::real and aj::imag as two arrays",
             name_of(request), what, type);
    }
    if (!is_float(type.dtype)) {
      reject(ErrorKind::type,
             "{} cannot differentiate {} of type {}; convert it to floats with aj::astype",
             name_of(request), what, type);
    }
    const std::optional<std::int64_t> size = type.constant_size();
    if (!size) {
      reject(ErrorKind::shape,
             "{} needs {} of constant size, and this has type {}; use aj::where in place of a "
             "mask, and aj::window in place of a slice with traced bounds",
             name_of(request), what, type);
    }
    if (*size > sparsity::most_elements - count) {
      reject(ErrorKind::memory, "{} takes {} of at most {} elements; split the function",
             name_of(request), what, sparsity::most_elements);
    }
    count += *size;
  }
  return count;
}

Array as_vector(std::span<const Array> leaves) {
  Leaves parts;
  for (const Array& leaf : leaves) parts.push_back(ravel(Operand(leaf, {})));
  return parts.size() == 1 ? parts[0] : concat(parts, 0, {});
}

/// One vector of the elements that are differentiated, and then the other leaves.
Leaves packed(Leaves leaves, const SparseRequest& request) {
  const std::span<Array> parts = std::span(leaves).subspan(request.first, request.count);
  // A weak leaf would otherwise be rounded to the type of its neighbours.
  for (Array& part : parts) part = astype(Operand(part, {}), part.dtype());
  const Array vector = as_vector(parts);
  const auto first = leaves.begin() + static_cast<std::ptrdiff_t>(request.first);
  leaves.erase(first, first + static_cast<std::ptrdiff_t>(request.count));
  leaves.insert(leaves.begin(), vector);
  return leaves;
}

Leaves unpacked(Leaves leaves, const Leaves& examples, const SparseRequest& request) {
  const Array vector = leaves[0];
  leaves.erase(leaves.begin());
  std::int64_t start = 0;
  for (std::size_t k = request.first; k < request.first + request.count; ++k) {
    const ir::Type type = trace::type_of(examples[k]);
    const std::int64_t size = type.constant_size().value_or(0);
    const Array leaf = trace::apply(trace::is_weak(examples[k]), [&](Trace& trace) {
      ir::Builder& builder = trace.builder();
      trace::View part(builder, trace.value(vector));
      part.start_at(0, builder.integer(start));
      part.add_axis(0, size);
      return builder.cast(trace::reshape_unchecked(builder, part.emit(), type.dims), type.dtype);
    });
    leaves.insert(leaves.begin() + static_cast<std::ptrdiff_t>(k), leaf);
    start += size;
  }
  return leaves;
}

/// The result as one vector, or for a Hessian its gradient.
Array vector_function(FlatFunction function, const Leaves& parameters, const Leaves& examples,
                      const SparseRequest& request) {
  const Location where = trace::here();
  const auto call = [&](const Array& vector) {
    Leaves leaves = parameters;
    leaves[0] = vector;
    const Leaves results = function(unpacked(leaves, examples, request)).leaves;
    note(where);
    count_floats(results, request, "a result");
    if (!request.triangle) return as_vector(results);
    if (results.size() != 1 || !trace::type_of(results[0]).is_scalar()) {
      reject(ErrorKind::shape,
             "sparse::hessian needs a function that returns one scalar; reduce its results with "
             "aj::sum, or use sparse::jacobian");
    }
    return results[0];
  };
  return request.triangle ? grad(call, where)(parameters[0]) : call(parameters[0]);
}

sparsity::Dependence find_dependence(const SparseProblem& problem) {
  ir::Function forward = driver::differentiate_forward(problem.function, problem.request());
  forward.body()->yields.erase(forward.body()->yields.begin());
  passes::remove_dead_code(forward);
  // Called only to lower dots to loops, which the analysis needs.
  forward = library::guard_products(forward, library::Guarded::dots);
  sparsity::Dependence dependence = sparsity::find_dependence(forward, problem.where);
  if (problem.is_symmetric) dependence.pattern = sparsity::symmetrised(dependence.pattern);
  return dependence;
}

sparse::Pattern listed(const sparsity::Pattern& by_rows, const SparseRequest& request) {
  const bool is_csr = request.format == sparse::Format::csr;
  const sparsity::Pattern lines = is_csr ? by_rows : sparsity::transposed(by_rows);
  sparse::Pattern pattern{
      .rows = by_rows.rows(), .columns = by_rows.columns, .format = request.format, .offsets = {0}};
  for (std::int32_t line = 0; line < lines.rows(); ++line) {
    for (const std::int32_t place : lines.row(line)) {
      const std::int32_t row = is_csr ? line : place;
      const std::int32_t column = is_csr ? place : line;
      if (request.triangle == sparse::Triangle::lower && column > row) continue;
      if (request.triangle == sparse::Triangle::upper && column < row) continue;
      pattern.row_indices.push_back(row);
      pattern.column_indices.push_back(column);
    }
    pattern.offsets.push_back(static_cast<std::int32_t>(pattern.row_indices.size()));
  }
  return pattern;
}

void require_like_examples(const SparseDerivative& derivative, const FlatTree& arguments) {
  const std::string_view name = name_of(derivative.request);
  if (arguments.structure != derivative.structure ||
      arguments.leaves.size() != derivative.types.size()) {
    reject(ErrorKind::type,
           "these arguments differ in number, structure or a static value from the examples that "
           "{} was given; pass the same kind, or call it again with these",
           name);
  }
  for (std::size_t k = 0; k < derivative.types.size(); ++k) {
    const ir::Type& wanted = derivative.types[k];
    const ir::Type given = trace::type_of(arguments.leaves[k]);
    const bool has_shape = given.dims == wanted.dims;
    if (has_shape && trace::adapts_to(trace::element_type(arguments.leaves[k]), wanted.dtype))
      continue;
    reject(has_shape ? ErrorKind::type : ErrorKind::shape,
           "an argument has type {}, but the example that {} was given has {}; a pattern belongs "
           "to one set of types and shapes, so call it again with these",
           given, name, wanted);
  }
}

}  // namespace

std::shared_ptr<const SparseDerivative> plan_sparse(FlatFunction function, const FlatTree& examples,
                                                    const SparseRequest& request, Location where) {
  note(where);
  const auto derivative = std::make_shared<SparseDerivative>();
  derivative->request = request;
  derivative->structure = examples.structure;
  derivative->types = trace::types_of(examples.leaves);
  if (Trace::current()) {
    reject(ErrorKind::trace,
           "{} cannot find a pattern inside jit or another transform; call it beforehand, and call "
           "what it returns in here",
           name_of(request));
  }
  count_floats(std::span(examples.leaves).subspan(request.first, request.count), request,
               "an argument");
  const trace::Traced traced = trace::trace_function(
      [&](const Leaves& parameters) {
        return Leaves{vector_function(function, parameters, examples.leaves, request)};
      },
      packed(examples.leaves, request));
  derivative->modules = traced.modules;
  if (const ir::Op* op = ir::find_collective(traced.function)) {
    fail(ErrorKind::trace, op->where,
         "{} cannot find a pattern through `{}`, since it depends on other ranks; pass in what "
         "that gives as an argument",
         name_of(request), op->as<ir::CollectiveAttributes>().name());
  }

  SparseProblem problem{.function = driver::prepare_for_derivative(traced.function),
                        .is_symmetric = request.triangle.has_value(),
                        .where = trace::here()};
  problem.dependence = find_dependence(problem);
  derivative->pattern = listed(problem.dependence.pattern, request);
  const library::Entries entries{derivative->pattern.row_indices,
                                 derivative->pattern.column_indices};
  const sparsity::Compression compression = library::choose_compression(problem);
  derivative->colours = compression.columns.count + compression.rows.count;
  derivative->evaluation = library::write_evaluation(problem, compression, entries, request.method);
  return derivative;
}

const sparse::Pattern& pattern_of(const SparseDerivative& derivative) { return derivative.pattern; }

std::int32_t colours_of(const SparseDerivative& derivative) { return derivative.colours; }

sparse::Method method_of(const SparseDerivative& derivative) {
  return derivative.evaluation.method;
}

Array evaluate(const SparseDerivative& derivative, const FlatTree& arguments) {
  require_like_examples(derivative, arguments);
  return trace::apply(false, [&](Trace& trace) {
    Leaves leaves;
    for (std::size_t k = 0; k < arguments.leaves.size(); ++k)
      leaves.push_back(trace.wrap(trace.value(arguments.leaves[k], derivative.types[k].dtype)));
    trace.keep(derivative.modules);
    if (ir::has_effects(*derivative.evaluation.function.body())) trace.expect_effects();
    const ir::Values operands = trace.values(packed(leaves, derivative.request));
    return ir::inline_function(trace.builder(), derivative.evaluation.function, operands)[0];
  });
}

}  // namespace adjoin::detail
