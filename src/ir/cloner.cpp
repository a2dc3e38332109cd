#include "ir/cloner.h"

#include "ir/analysis/queries.h"

namespace adjoin::ir {

void Cloner::bind(const Values& from, const Values& to) {
  invariant(from.size() == to.size(), "a copy has the wrong number of values");
  for (std::size_t k = 0; k < from.size(); ++k) bind(from[k], to[k]);
}

Value* Cloner::operator()(Value* value) const {
  if (value->is_scalar_constant()) {
    const Scalar scalar = value->scalar;
    return builder_.constant(
        is_variable(scalar.dtype()) ? scalar.cast(substitute(scalar.dtype(), types_)) : scalar);
  }
  if (const auto found = copies_.find(value); found != copies_.end()) return found->second;
  return value->is_constant() ? builder_.function().constant(*value->tensor) : value;
}

Values Cloner::operator()(const Values& values) const {
  Values copies;
  copies.reserve(values.size());
  for (Value* value : values) copies.push_back((*this)(value));
  return copies;
}

Type Cloner::operator()(const Type& type) const {
  return substitute(type, types_, [&](Value* size) { return Dim((*this)(size)); });
}

Attributes Cloner::attributes_of(const Op& op) const {
  Attributes attributes = op.attributes;
  if (auto* call = std::get_if<CallAttributes>(&attributes)) {
    for (DType& dtype : call->types) dtype = substitute(dtype, types_);
  }
  return attributes;
}

Types Cloner::result_types(const Op& op) const {
  Types types;
  types.reserve(op.results.size());
  for (const Value* result : op.results) types.push_back((*this)(result->type));
  return types;
}

Values Cloner::splice(const Block& block, const Values& arguments) {
  bind(block.arguments, arguments);
  for (const Op* op : block.ops) copy_op(*op);
  return (*this)(block.yields);
}

void Cloner::copy_function(const Function& source) {
  Function& target = builder_.function();
  for (const Value* parameter : source.parameters()) {
    bind(parameter, target.add_argument(target.body(), (*this)(parameter->type)));
  }
  target.body()->yields = splice(*source.body(), (*this)(source.parameters()));
}

void Cloner::copy_op(const Op& op) {
  const Location outer = builder_.where();
  if (op.where.file) builder_.locate(op.where);
  bind(op.results, rewrite(op));
  builder_.locate(outer);
}

Values Cloner::copy(const Op& op) {
  std::vector<Block*> regions;
  regions.reserve(op.regions.size());
  for (const Block* region : op.regions) regions.push_back(copy_region(*region));
  return builder_.create(op.code, (*this)(op.operands), attributes_of(op), result_types(op),
                         std::move(regions));
}

Block* Cloner::copy_region(const Block& region) {
  Types types;
  for (const Value* argument : region.arguments) types.push_back((*this)(argument->type));
  return builder_.region(types, [&](const Values& arguments) { return splice(region, arguments); });
}

Function empty_like(const Function& source) {
  Function result(source.name());
  result.properties() = source.properties();
  return result;
}

Values inline_function(Builder& builder, const Function& callee, const Values& arguments,
                       const Substitution& types) {
  Cloner cloner(builder);
  cloner.substitute_types(types);
  return cloner.splice(*callee.body(), arguments);
}

Function instantiate(const Function& generic, const Substitution& types,
                     const std::vector<std::optional<Scalar>>& constants) {
  Function instance = empty_like(generic);
  instance.properties().rule = {};  // It fits the generic function only.
  if (!types.empty()) instance.properties().type_parameters = 0;
  Builder builder(instance, {});
  Cloner cloner(builder);
  cloner.substitute_types(types);
  for (std::size_t k = 0; k < generic.parameters().size(); ++k) {
    const Value* parameter = generic.parameters()[k];
    Value* copy = instance.add_argument(instance.body(), cloner(parameter->type));
    const std::optional<Scalar> known = k < constants.size() ? constants[k] : std::nullopt;
    cloner.bind(parameter, known ? instance.constant(*known) : copy);
  }
  instance.body()->yields = cloner.splice(*generic.body(), cloner(generic.parameters()));
  return instance;
}

Extracted extract_function(const Block& block) {
  return extract_function(block, free_values(block));
}

Extracted extract_function(const Block& block, Values captures) {
  Extracted extracted{.function = Function(), .captures = std::move(captures)};
  Function& function = extracted.function;
  Builder builder(function, {});
  Cloner cloner(builder);
  for (const Value* value : concat(extracted.captures, block.arguments)) {
    cloner.bind(value, function.add_argument(function.body(), cloner(value->type)));
  }
  function.body()->yields = cloner.splice(block, cloner(block.arguments));
  return extracted;
}

}  // namespace adjoin::ir
