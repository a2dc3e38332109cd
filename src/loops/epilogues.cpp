#include "loops/epilogues.h"

#include <algorithm>

#include "ir/analysis.h"
#include "ir/convolution.h"
#include "ir/loop.h"

namespace adjoin::loops {
namespace {

using namespace ir;

bool is_simple_tabulate(const Op& op) {
  return op.code == OpCode::for_loop && op.results.size() == 1 && op.result()->type.is_array() &&
         Loop(op).is_tabulate();
}

/// The array that `element` is read from at exactly these indices, or null.
Value* array_read_at(const Value* element, const Values& indices) {
  const Op* read = element->defined_by(OpCode::index);
  return read && read->operands_from(1) == indices ? read->operands[0] : nullptr;
}

/// The two arrays of a loop nest that is x[..., j] + bias[j], and nothing else.
std::optional<std::pair<Value*, Value*>> as_bias_loop(const Op& nest) {
  Values indices;
  const Op* inner = &nest;
  while (is_simple_tabulate(*inner)) {
    const Loop loop(*inner);
    indices.push_back(loop.index());
    inner = loop.output(0)->op;
    if (!inner || inner->block != loop.body()) return std::nullopt;
  }
  if (inner->code != OpCode::add || count_ops(*nest.regions[0]) != indices.size() + 2)
    return std::nullopt;
  for (const std::size_t k : {0, 1}) {
    Value* x = array_read_at(inner->operands[k], indices);
    Value* bias = array_read_at(inner->operands[1 - k], {indices.back()});
    if (x && bias && x->type == nest.result()->type && bias->type.dims[0] == x->type.dims.back())
      return std::pair(x, bias);
  }
  return std::nullopt;
}

bool takes_a_bias(const Op& op) {
  return op.code == OpCode::dot ||
         (op.code == OpCode::convolve && Convolution::of(op).part == Convolution::output);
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
    const auto arrays = is_simple_tabulate(op) ? as_bias_loop(op) : std::nullopt;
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
