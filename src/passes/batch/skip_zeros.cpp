#include "passes/batch/skip_zeros.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "passes/batch/supports.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// Whether a stacked value is only picked from what is there already, as in this pass's own
/// results.
bool is_only_picked(const Value* x, const Block& body) {
  if (!body.contains(x->block) || x->defined_by(OpCode::index)) return true;
  if (x->defined_by(OpCode::for_loop))
    return x->type.is_array() && Loop(*x->op).is_tabulate() &&
           is_only_picked(x->op->regions[0]->yields[x->position()], body);
  const auto is_picked = [&](const Value* part) { return is_only_picked(part, body); };
  if (x->defined_by(OpCode::select)) return std::ranges::all_of(x->op->operands_from(1), is_picked);
  return x->defined_by(OpCode::stack) && std::ranges::all_of(x->op->operands, is_picked);
}

bool has_work_to_skip(const Op& op, const SparseLoop& sparse) {
  const Loop loop(op);
  for (std::size_t k = 0; k < loop.output_count(); ++k) {
    if (sparse.is_sparse[k] &&
        (loop.combine(k) == Combine::sum || !is_only_picked(loop.output(k), *loop.body())))
      return true;
  }
  return (traits_of(op) & touches_reference) != 0;
}

class ZeroSkipper : public Cloner {
 public:
  ZeroSkipper(Builder& builder, const Supports& supports) : Cloner(builder), supports_(supports) {}

 protected:
  Values rewrite(const Op& op) override {
    if (const auto loop = supports_.loops.find(&op); loop != supports_.loops.end())
      return rewrite_loop(op, loop->second);
    if (const auto dot = supports_.dots.find(&op); dot != supports_.dots.end())
      return {dot->second.is_along_terms ? few_terms(op, dot->second) : few_lines(op, dot->second)};
    return copy(op);
  }

 private:
  Values places_of(const Support& support) const {
    Values places;
    for (const std::int64_t offset : support.offsets)
      places.push_back(Expr(builder(), (*this)(support.centre)) + offset);
    return places;
  }

  /// What `make` gives if the place is within the count, and otherwise zeros.
  Values if_within(Value* place, Value* count, const Types& types,
                   const std::function<Values()>& make) const {
    const Expr at(builder(), place);
    const auto zeros = [&] {
      Values values;
      for (const Type& type : types) values.push_back(builder().zeros(type));
      return values;
    };
    return builder().branch((at.like(0) <= at) & (at < count), make, zeros);
  }

  /// An array of zeros but for `element(k, indices)` at place k along the axis.
  Value* placed(const Type& type, std::size_t axis, const Values& places,
                const std::function<Value*(std::size_t, Values)>& element) const {
    return builder().tabulate(type.dims, [&](const Values& at) {
      Value* chosen = builder().constant(type.dtype, 0);
      for (std::size_t k = 0; k < places.size(); ++k)
        chosen = select(equal(Expr(builder(), at[axis]), places[k]), element(k, at), chosen);
      return chosen;
    });
  }

  Values rewrite_loop(const Op& op, const SparseLoop& sparse) {
    Builder& b = builder();
    const Loop loop(op);
    Values results = std::ranges::count(sparse.is_sparse, false) > 0 ? copy(op) : op.results;
    Values outputs;
    Types types;
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (!sparse.is_sparse[k]) continue;
      outputs.push_back(loop.output(k));
      types.push_back((*this)(loop.output(k)->type));
    }
    const Values places = places_of(sparse.iterations);
    std::vector<Values> parts;
    for (Value* place : places) {
      parts.push_back(if_within(place, (*this)(loop.count()), types, [&] {
        splice(*loop.body(), {place});
        return (*this)(outputs);
      }));
    }
    for (std::size_t k = 0, part = 0; k < results.size(); ++k) {
      if (!sparse.is_sparse[k]) continue;
      if (loop.combine(k) == Combine::stack) {
        results[k] = placed((*this)(loop.combined(k)->type), 0, places,
                            [&](std::size_t n, const Values& at) {
                              return b.index(parts[n][part], {at.begin() + 1, at.end()});
                            });
      } else {
        results[k] = b.zeros(types[part]);
        for (const Values& terms : parts)
          results[k] = b.emit(OpCode::add, {results[k], terms[part]});
      }
      ++part;
    }
    return results;
  }

  /// The sparse operand's row or column at a place, with its axis kept.
  Value* slice(Value* matrix, std::size_t axis, Value* place) const {
    Type type = matrix->type;
    Value* count = builder().size(std::exchange(type.dims[axis], 1));
    return builder().tabulate(type.dims, [&](Values at) {
      at[axis] = place;
      return if_within(place, count, {type.element()},
                       [&] { return Values{builder().index(matrix, at)}; })[0];
    });
  }

  /// A sum of outer products.
  Value* few_terms(const Op& op, const SparseDot& sparse) const {
    Builder& b = builder();
    const auto& dot = op.as<DotAttributes>();
    const Type type = (*this)(op.result()->type);
    const DType wide = is_half(type.dtype) ? DType::f32 : type.dtype;
    const Values places = places_of(sparse.support);
    return b.tabulate(type.dims, [&](const Values& at) {
      Value* total = b.constant(wide, 0);
      for (Value* place : places) {
        const auto entry = [&](std::size_t side) {
          const bool terms_come_first = dot.transposed.at(side) == (side == 0);
          return b.cast(
              b.index((*this)(op.operands[side]),
                      terms_come_first ? Values{place, at[side]} : Values{at[side], place}),
              wide);
        };
        const auto term = [&] {
          Value* left = entry(0);
          return Values{b.product(left, entry(1), dot.guards)};
        };
        Value* depth = b.size((*this)(op.operands[sparse.side]->type).dims[sparse.support.axis]);
        total = b.emit(OpCode::add, {total, if_within(place, depth, {{wide}}, term)[0]});
      }
      return b.cast(total, type.dtype);
    });
  }

  Value* few_lines(const Op& op, const SparseDot& sparse) const {
    const Values places = places_of(sparse.support);
    Values lines;
    for (Value* place : places) {
      Values factors = (*this)(op.operands);
      factors[sparse.side] = slice(factors[sparse.side], sparse.support.axis, place);
      lines.push_back(builder().emit(OpCode::dot, factors, op.attributes));
    }
    return placed((*this)(op.result()->type), sparse.side, places, [&](std::size_t k, Values at) {
      at[sparse.side] = builder().integer(0);
      return builder().index(lines[k], at);
    });
  }

  const Supports& supports_;
};

}  // namespace

bool may_have_one_hot_seeds(const Function& function) {
  bool found = false;
  walk(*function.body(), [&](const Op& op) {
    found |= op.code == OpCode::eq && op.operands[0]->dtype() == DType::i64;
  });
  return found;
}

bool skip_zeros(Function& function) {
  Supports supports = find_supports(function);
  std::erase_if(supports.loops,
                [](const auto& loop) { return !has_work_to_skip(*loop.first, loop.second); });
  if (supports.loops.empty() && supports.dots.empty()) return false;
  function = rewrite_with<ZeroSkipper>(function, supports);
  return true;
}

}  // namespace adjoin::passes
