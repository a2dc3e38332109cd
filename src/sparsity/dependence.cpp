#include "sparsity/dependence.h"

#include "sparsity/frame.h"

namespace adjoin::sparsity {
namespace {

runtime::Extents constant_shape(const ir::Type& type) {
  runtime::Extents shape;
  for (const ir::Dim& dim : type.dims)
    shape.push_back(dim.is_constant() ? dim.constant() : unknown_size);
  return shape;
}

/// Facts for the function's arguments. Each element of the last one, the seed, depends on itself.
Data arguments_for(Facts& facts, const ir::Function& function) {
  Data arguments;
  for (const ir::Value* parameter : function.parameters())
    arguments.push_back(Datum::filled(facts, constant_shape(parameter->type), Fact::varying()));
  FactArray& seed = *arguments.back().array;
  for (std::int32_t column = 0; column < seed.shape()[0]; ++column) {
    const std::array index = {integer_fact(column)};
    seed.write(facts, index, {Fact::varying(facts.sets().single(column))}, Write::replace);
  }
  return arguments;
}

}  // namespace

Dependence find_dependence(const ir::Function& function, Location where) {
  Analysis analysis(where);
  Facts& facts = analysis.facts;
  const Datum result =
      Frame::call(analysis, analysis.numbered(function, {}), arguments_for(facts, function))[0];
  const std::int64_t rows = function.results()[0]->type.dims[0].constant();
  const std::int64_t columns = function.parameters().back()->type.dims[0].constant();

  std::vector<IndexSet> row_sets;
  std::int64_t nonzeros = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::array index = {integer_fact(row)};
    row_sets.push_back(result.array->read(facts, index).scalar.inputs);
    nonzeros += facts.sets().size(row_sets.back());
  }
  if (nonzeros > most_nonzeros) {
    fail(ErrorKind::memory, where,
         "this {} x {} matrix can have {} non-zeros, and a sparse one may have {}; use aj::jvp or "
         "aj::vjp for products with it, or capture index arrays instead of passing them",
         rows, columns, nonzeros, most_nonzeros);
  }
  Pattern pattern{.columns = static_cast<std::int32_t>(columns)};
  pattern.indices.reserve(nonzeros);
  for (const IndexSet set : row_sets) {
    facts.sets().append_to(pattern.indices, set);
    pattern.end_row();
  }
  return {std::move(pattern), facts.has_relied_on_zeros()};
}

}  // namespace adjoin::sparsity
