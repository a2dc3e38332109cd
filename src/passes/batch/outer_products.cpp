#include "passes/batch/outer_products.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "passes/batch/products.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// With this many terms in each element, adding a product to the accumulator costs little beside
/// it.
constexpr std::int64_t depth_of_a_large_product = 64;

bool is_thin_product(const Op& op) {
  if (op.code != OpCode::dot || is_reproducible(op.attributes) ||
      !outweighs_the_others(op, op.result()))
    return false;
  const Dim depth = op.operands[0]->type.dims[op.as<DotAttributes>().transposed[0] ? 0 : 1];
  return depth.is_constant() && depth.constant() > 0 && depth.constant() < depth_of_a_large_product;
}

/// The add, if `nest` does nothing but add each element of `matrix` at the same place in an
/// accumulator.
const Op* add_of_whole_matrix(const Op& nest, const Value* matrix) {
  Values indices;
  const Op* level = &nest;
  const Block* body = nullptr;
  for (const Dim& size : matrix->type.dims) {
    if (!level || level->code != OpCode::for_loop || !level->results.empty() ||
        Dim(Loop(*level).count()) != size)
      return nullptr;
    indices.push_back(Loop(*level).index());
    body = level->regions[0];
    level = body->ops.size() == 1 ? body->ops[0] : nullptr;
  }
  if (!body || body->ops.size() < 2) return nullptr;
  const Op& read = *body->ops.front();
  const Op& add = *body->ops.back();
  if (read.code != OpCode::index || read.operands[0] != matrix ||
      read.operands_from(1) != indices || add.code != OpCode::acc_add || add.operands.size() < 4 ||
      add.operands_from(add.operands.size() - 2) != indices)
    return nullptr;
  // The accumulator may be wider than the product.
  const Op* cast = add.operands[1]->defined_by(OpCode::cast);
  const bool adds_the_element = (cast ? cast->operands[0] : add.operands[1]) == read.result();
  return adds_the_element && body->ops.size() == (cast ? 3 : 2) ? &add : nullptr;
}

/// The accumulator and the indices of the matrix within it.
Values destination_of(const Op& add) {
  return concat({add.operands[0]}, {add.operands.begin() + 2, add.operands.end() - 2});
}

std::optional<SummedProduct> as_summed_product(const Op& dot, const Block& body) {
  const auto uses_it = [&](const Op* op) {
    return std::ranges::count(free_values(*op), dot.result()) > 0;
  };
  if (std::ranges::count(body.yields, dot.result()) > 0 ||
      std::ranges::count_if(body.ops, uses_it) != 1)
    return std::nullopt;
  const Op* nest = *std::ranges::find_if(body.ops, uses_it);
  const Op* add = add_of_whole_matrix(*nest, dot.result());
  if (!add || (add->operands[0]->op && is_reproducible(add->operands[0]->op->attributes)))
    return std::nullopt;
  Values needed_after = destination_of(*add);
  for_each_size(dot.result()->type, [&](Value* size) { needed_after.push_back(size); });
  if (std::ranges::any_of(needed_after,
                          [&](const Value* value) { return body.contains(value->block); }))
    return std::nullopt;
  return SummedProduct{&dot, nest, add};
}

}  // namespace

std::vector<SummedProduct> find_summed_products(const Op& loop) {
  std::vector<SummedProduct> products;
  for (const Op* op : loop.regions[0]->ops) {
    if (!is_thin_product(*op)) continue;
    if (const auto product = as_summed_product(*op, *loop.regions[0])) products.push_back(*product);
  }
  return products;
}

double bytes_of_factors(const std::vector<SummedProduct>& products) {
  double bytes = 0;
  for (const SummedProduct& product : products) {
    for (const Value* factor : product.dot->operands) bytes += estimate_bytes(factor->type);
  }
  return bytes;
}

Values sum_after_loop(Builder& builder, Cloner& copies, const Op& op,
                      const std::vector<SummedProduct>& products) {
  const Loop loop(op);
  std::vector<Combine> outputs = op.as<LoopAttributes>().outputs;
  outputs.resize(outputs.size() + (2 * products.size()), Combine::stack);
  const auto is_moved = [&](const Op* inner) {
    return std::ranges::any_of(products, [&](const SummedProduct& product) {
      return inner == product.dot || inner == product.nest;
    });
  };
  Values results = builder.for_loop(copies(loop.count()), copies(op.operands_from(1)), outputs,
                                    [&](Value* i, const Values& state) {
                                      copies.bind(loop.body()->arguments, concat({i}, state));
                                      for (const Op* inner : loop.body()->ops) {
                                        if (!is_moved(inner)) copies.copy_op(*inner);
                                      }
                                      Values yields = loop.body()->yields;
                                      for (const SummedProduct& product : products)
                                        yields = concat(yields, product.dot->operands);
                                      return copies(yields);
                                    });

  auto factors = results.begin() + std::ssize(op.results);
  for (const SummedProduct& product : products) {
    const auto& dot = product.dot->as<DotAttributes>();
    Value* first = joined_lines(builder, *factors++, !dot.transposed[0]);
    Value* second = joined_lines(builder, *factors++, dot.transposed[1]);
    // The two numbers of rows are equal, but if they are computed they are not one value.
    second = builder.emit(OpCode::reshape, {second}, {},
                          {second->type.inner().outer(first->type.dims[0])});
    copies.bind(product.dot->result(),
                builder.emit(OpCode::dot, {first, second},
                             DotAttributes{.transposed = {true, false}, .guards = dot.guards}));
    copies.copy_op(*product.nest);
  }
  results.resize(op.results.size());
  return results;
}

}  // namespace adjoin::passes
