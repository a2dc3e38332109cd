#include "passes/optimise/fuse_reshapes.h"

#include <algorithm>

#include "ir/analysis/nest.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "passes/optimise/dead_code.h"
#include "passes/optimise/producer.h"
#include "passes/optimise/simplify_rules.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// A smaller array costs little to store and load.
constexpr std::int64_t smallest_fused_reshape = 1024;

/// What a reshape with constant sizes was made from, if a loop made that.
Value* reshaped_array(const Value* array) {
  const Op* reshape = array->defined_by(OpCode::reshape);
  Value* source = reshape ? reshape->operands[0] : nullptr;
  return source && is_tabulated(source) && array->type.constant_size() &&
                 source->type.constant_size() >= smallest_fused_reshape
             ? source
             : nullptr;
}

/// Nested loops that do nothing but map the elements of arrays of their own shape, and stack or
/// reduce the results. A result may be a short list, such as the parts of a complex number.
struct ElementwiseNest {
  const Block* innermost = nullptr;
  /// The finest of the shapes that its inputs had before they were reshaped.
  Dims shape;
};

/// Whether each axis of `coarse` is some neighbouring axes of `fine`, which has as many elements.
bool splits_axes_of(const Dims& fine, const Dims& coarse) {
  auto next = fine.begin();
  return std::ranges::all_of(coarse, [&](Dim whole) {
    std::int64_t covered = 1;
    while (covered < whole.constant() && next != fine.end()) covered *= (next++)->constant();
    return covered == whole.constant();
  });
}

std::optional<ElementwiseNest> as_nest_of_reshaped(const Op& outermost) {
  Values indices;
  Dims dims;
  const Op* op = &outermost;
  while (true) {
    if (op->code != OpCode::for_loop || !Loop(*op).is_tabulate() || !Loop(*op).constant_count() ||
        op->as<LoopAttributes>().outputs != outermost.as<LoopAttributes>().outputs)
      return std::nullopt;
    indices.push_back(Loop(*op).index());
    dims.emplace_back(Loop(*op).count());
    const Block& body = *op->regions[0];
    if (body.ops.size() != 1 || body.ops[0]->results != body.yields || body.ops[0]->regions.empty())
      break;
    op = body.ops[0];
  }
  ElementwiseNest nest{.innermost = op->regions[0]};
  const auto is_plain = [&](const Value* x) {
    return x->type.is_scalar() && std::ranges::count(indices, x) == 0;
  };
  for (const Op* inner : nest.innermost->ops) {
    if ((info(*inner).has(elementwise) || inner->code == OpCode::stack) &&
        std::ranges::all_of(inner->operands, is_plain))
      continue;
    if (inner->code != OpCode::index) return std::nullopt;
    const Value* array = inner->operands[0];
    if (inner->operands_from(1) != indices || array->type.dims != dims || is_tabulated(array))
      return std::nullopt;
    const Value* source = reshaped_array(array);
    if (!source || source->block != outermost.block) continue;
    if (nest.shape.empty() || splits_axes_of(source->type.dims, nest.shape)) {
      nest.shape = source->type.dims;
    } else if (!splits_axes_of(nest.shape, source->type.dims)) {
      return std::nullopt;
    }
  }
  const auto is_element = [&](const Value* x) {
    return is_plain(x) || (x->block == nest.innermost && x->defined_by(OpCode::stack));
  };
  if (nest.shape.empty() || !std::ranges::all_of(nest.innermost->yields, is_element))
    return std::nullopt;
  return nest;
}

/// Whether the source's producer can be computed where the reshaped array is read, with positions
/// that are affine along its rows.
bool can_be_read_through(Value* array, const ReadCounts& uses, const ReadCounts& sweeps) {
  Value* source = reshaped_array(array);
  if (!source || source->op->results.size() > 1 || uses.at(source) > 1 || !sweeps.contains(array) ||
      sweeps.at(array) > 1)
    return false;
  const std::optional<Producer> producer = producer_of(source);
  if (!producer || !producer->has_light_rows) return false;
  const Dims& row = producer->element->type.dims;
  if (row.empty())
    return source->type.dims.back().constant() % array->type.dims.back().constant() == 0;
  // A short row that is listed must keep its places.
  return producer->lists_free_elements && row.size() < array->type.rank() &&
         std::equal(row.rbegin(), row.rend(), array->type.dims.rbegin()) &&
         source->type.dims.rbegin()[std::ssize(row)] == array->type.dims.rbegin()[std::ssize(row)];
}

class ReshapeFuser : public Cloner {
 public:
  using Nests = FlatMap<const Op*, ElementwiseNest>;
  ReshapeFuser(Builder& builder, const Nests& nests, const ValueSet& read_through)
      : Cloner(builder), nests_(nests), read_through_(read_through) {}

 protected:
  Values rewrite(const Op& op) override {
    if (const auto nest = nests_.find(&op); nest != nests_.end()) {
      Values results = loops_in_shape(op, nest->second, {});
      for (std::size_t k = 0; k < results.size(); ++k) {
        if (results[k]->type.is_array())
          results[k] = with_shape(results[k], op.results[k]->type.dims);
      }
      return results;
    }
    if (op.code != OpCode::index || !read_through_.contains(op.operands[0])) return copy(op);
    Value* source = (*this)(op.operands[0]->op->operands[0]);
    return {builder().index(source, positions_in(source->type.dims, op.operands[0]->type.dims,
                                                 (*this)(op.operands_from(1))))};
  }

 private:
  Value* with_shape(Value* array, const Dims& dims) {
    return builder().emit(OpCode::reshape, {array}, {}, {{array->dtype(), dims}});
  }

  Values loops_in_shape(const Op& outermost, const ElementwiseNest& nest, const Values& indices) {
    if (indices.size() < nest.shape.size()) {
      return builder().for_loop(builder().size(nest.shape[indices.size()]), {},
                                outermost.as<LoopAttributes>().outputs,
                                [&](Value* i, const Values& /*state*/) {
                                  return loops_in_shape(outermost, nest, concat(indices, {i}));
                                });
    }
    for (const Op* op : nest.innermost->ops) {
      if (op->code == OpCode::index) {
        bind(op->result(),
             builder().index(with_shape((*this)(op->operands[0]), nest.shape), indices));
      } else {
        copy_op(*op);
      }
    }
    return (*this)(nest.innermost->yields);
  }

  /// The position among `sizes` of the element that is at `at` among `dims`. Each shortest run of
  /// axes with as many elements on both sides is worked out by itself.
  Values positions_in(const Dims& sizes, const Dims& dims, const Values& at) {
    Values positions(sizes.size(), builder().integer(0));
    std::size_t to = sizes.size();
    for (std::size_t from = dims.size(); from > 0 && to > 0;) {
      const std::size_t last = to - 1;
      Expr flat(builder(), at[--from]);
      std::int64_t covered = dims[from].constant();
      for (std::int64_t wanted = sizes[--to].constant(); covered != wanted;) {
        if (covered > wanted) {
          wanted *= sizes[--to].constant();
        } else {
          flat = (flat.wrap(at[--from]) * covered) + flat;
          covered *= dims[from].constant();
        }
      }
      for (std::size_t axis = last; axis > to; --axis) {
        positions[axis] = flat.apply(OpCode::rem, sizes[axis].constant());
        flat = flat / sizes[axis].constant();
      }
      positions[to] = flat;
    }
    return positions;
  }

  const Nests& nests_;
  const ValueSet& read_through_;
};

}  // namespace

bool fuse_reshapes(Function& function) {
  Values reshaped;
  walk(*function.body(), [&](const Op& op) {
    if (op.code == OpCode::reshape && reshaped_array(op.result())) reshaped.push_back(op.result());
  });
  if (reshaped.empty()) return false;
  ReshapeFuser::Nests nests;
  walk(*function.body(), [&](const Op& op) {
    if (const auto nest = as_nest_of_reshaped(op)) nests[&op] = *nest;
  });
  ValueSet read_through;
  if (nests.empty()) {
    ReadCounts uses;
    for_each_use(function, [&](const Value* value) { ++uses[value]; });
    ReadCounts sweeps = count_sweeps(function, OpCode::reshape);
    walk(*function.body(), [&](const Op& op) {
      if (op.code == OpCode::index && !op.result()->type.is_scalar()) sweeps.erase(op.operands[0]);
    });
    for (Value* array : reshaped) {
      if (can_be_read_through(array, uses, sweeps)) read_through.insert(array);
    }
  }
  if (nests.empty() && read_through.empty()) return false;
  function = rewrite_with<ReshapeFuser>(function, nests, read_through);
  remove_dead_code(function);
  return true;
}

}  // namespace adjoin::passes
