#include "loops/schedule/unroll_and_jam.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/expr.h"
#include "ir/loop.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// A longer term has enough independent work of its own.
constexpr std::size_t most_ops_in_a_term = 12;
/// The code around the sum is copied for each iteration.
constexpr std::size_t most_ops_around = 40;

/// The one loop in a body that has nothing else but scalar code.
const Op* only_inner_loop(const Block& body) {
  const Op* inner = nullptr;
  for (const Op* op : body.ops) {
    if (op->code == OpCode::for_loop && !inner) {
      inner = op;
    } else if (!op->regions.empty() || op->code == OpCode::alloc || is_call(*op)) {
      return nullptr;
    }
  }
  return inner;
}

/// The values that one iteration's ops have given so far.
class Iteration {
 public:
  Iteration(Cloner& copies, const Value* index, Value* copy)
      : copies_(&copies), values_{{index, copy}} {}

  void resume() const {
    for (const auto& [original, copy] : values_) copies_->bind(original, copy);
  }

  void keep(const Values& originals, const Values& copies) {
    for (std::size_t k = 0; k < originals.size(); ++k)
      values_.emplace_back(originals[k], copies[k]);
  }

  void emit(std::span<Op* const> ops) {
    resume();
    for (const Op* op : ops) {
      copies_->copy_op(*op);
      keep(op->results, (*copies_)(op->results));
    }
  }

 private:
  Cloner* copies_;
  std::vector<std::pair<const Value*, Value*>> values_;
};

void emit_sums(Builder& builder, const Op& inner, std::vector<Iteration>& iterations,
               Cloner& copies) {
  auto attributes = inner.as<LoopAttributes>();
  attributes.outputs.clear();
  Block* body = builder.region({{DType::i64}}, [&](const Values& index) {
    Values terms;
    for (const Iteration& iteration : iterations) {
      iteration.resume();
      terms = concat(terms, copies.splice(*inner.regions[0], index));
      std::ranges::copy(inner.as<LoopAttributes>().outputs, std::back_inserter(attributes.outputs));
    }
    return terms;
  });
  const Values sums =
      builder.create(OpCode::for_loop, copies(inner.operands), attributes, {}, {body});
  auto first = sums.begin();
  for (Iteration& iteration : iterations) {
    iteration.keep(inner.results, {first, first + std::ssize(inner.results)});
    first += std::ssize(inner.results);
  }
}

}  // namespace

int choose_jam(const Op& loop, int vectors, const Machine& machine) {
  if (loop.code != OpCode::for_loop || !is_independent(loop)) return 1;
  const Block& body = *loop.regions[0];
  const Op* inner = only_inner_loop(body);
  const std::int64_t count = Loop(loop).constant_count().value_or(1);
  if (!inner || !Loop(*inner).is_tabulate() || inner->results.empty() ||
      body.contains(inner->operands[0]->block) ||
      count_ops(*inner->regions[0]) > most_ops_in_a_term || body.ops.size() > most_ops_around) {
    return 1;
  }
  // The running sums must leave registers for their terms.
  const std::size_t most_sums = machine.vector_registers / 2;
  for (int factor = 4; factor > 1; --factor) {
    if (count % factor == 0 && inner->results.size() * factor * vectors <= most_sums) return factor;
  }
  return 1;
}

Values emit_jammed(Builder& builder, const Op& loop, int factor, Cloner& copies) {
  const Loop parts(loop);
  const std::vector<Op*>& ops = parts.body()->ops;
  const auto inner = std::ranges::find(ops, only_inner_loop(*parts.body()));
  Block* body = builder.region({{DType::i64}}, [&](const Values& group) {
    std::vector<Iteration> iterations;
    for (int k = 0; k < factor; ++k) {
      iterations.emplace_back(copies, parts.index(), Expr(builder, group[0]) * factor + k)
          .emit({ops.begin(), inner});
    }
    emit_sums(builder, **inner, iterations, copies);
    Values totals;
    for (Iteration& iteration : iterations) {
      iteration.emit({inner + 1, ops.end()});
      Values outputs = copies(parts.body()->yields);
      for (std::size_t k = 0; k < totals.size(); ++k)
        outputs[k] = builder.emit(combining_op(parts.combine(k)), {totals[k], outputs[k]});
      totals = outputs;
    }
    return totals;
  });
  return builder.create(OpCode::for_loop,
                        {builder.integer(parts.count()->scalar.as_int() / factor)}, loop.attributes,
                        {}, {body});
}

}  // namespace adjoin::loops
