#include "loops/buffers/epilogues.h"

#include <algorithm>

#include "ir/analysis/queries.h"

#include "ir/analysis/nest.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// The two arrays of a loop nest that is x[..., j] + bias[j], and nothing else.
std::optional<std::pair<Value*, Value*>> as_bias_loop(const Op& op) {
  if (op.code != OpCode::for_loop || op.results.size() != 1) return std::nullopt;
  const TabulateNest nest = TabulateNest::of(op.result());
  const Op* sum = nest.element->defined_by(OpCode::add);
  if (!sum || sum->block != nest.innermost || count_ops(*op.regions[0]) != nest.indices.size() + 2)
    return std::nullopt;
  const TabulateNest row = TabulateNest::of(nest.arrays.back());
  for (const std::size_t k : {0, 1}) {
    Value* x = nest.read_in_step(sum->operands[k]);
    Value* bias = row.read_in_step(sum->operands[1 - k]);
    if (x && bias && x->type == op.result()->type && bias->type.dims[0] == x->type.dims.back())
      return std::pair(x, bias);
  }
  return std::nullopt;
}

bool takes_a_bias(const Op& op) {
  if (is_reproducible(op.attributes)) return false;
  return op.code == OpCode::dot || (op.code == OpCode::convolve &&
                                    op.as<ConvolutionAttributes>().part == Convolution::output);
}

bool exists_before(const Value* value, const Op& op) {
  if (!value->op || value->block != op.block) return true;
  return std::ranges::find(op.block->ops, value->op) < std::ranges::find(op.block->ops, &op);
}

}  // namespace

Epilogues find_epilogues(const Function& function) {
  Epilogues found;
  const Block& body = *function.body();
  if (!contains(body, OpCode::dot) && !contains(body, OpCode::convolve)) return found;
  FlatMap<const Value*, int> uses;
  for_each_use(function, [&](const Value* value) { ++uses[value]; });
  walk(body, [&](const Op& op) {
    const auto arrays = as_bias_loop(op);
    if (!arrays) return;
    const auto [x, bias] = *arrays;
    const Value* product = x->defined_by(OpCode::reshape) ? x->op->operands[0] : x;
    if (product->op && takes_a_bias(*product->op) && product->block == op.block && uses[x] == 1 &&
        uses[product] == 1 && product->type.dims.back() == x->type.dims.back() &&
        exists_before(bias, *product->op)) {
      found.biases[product->op] = bias;
      found.loops[&op] = product;
    }
  });
  return found;
}

}  // namespace adjoin::loops
