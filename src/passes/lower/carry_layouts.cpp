#include "passes/lower/carry_layouts.h"

#include <algorithm>
#include <numeric>

#include "ir/cloner.h"
#include "ir/op_info.h"

namespace adjoin::passes {
namespace {

using namespace ir;
/// For each axis of a view, the axis of its source.
using Order = std::vector<std::int64_t>;

Order to_channels_last(std::size_t rank) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Order to_channels_first(std::size_t rank) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

template <class T>
std::vector<T> in_order(const std::vector<T>& items, const Order& order) {
  std::vector<T> result;
  for (const std::int64_t axis : order) result.push_back(items[axis]);
  return result;
}

bool is_permutation(const Op& view, const Order& order) {
  const auto is_zero = [](const Value* x) { return x->is_constant() && x->scalar.as_int() == 0; };
  return view.as<ViewAttributes>() == ViewAttributes::permuting(order) &&
         view.result()->type.dims == in_order(view.operands[0]->type.dims, order) &&
         std::ranges::all_of(view.operands_from(1), is_zero);
}

bool keeps_its_axes(const Op& view) {
  return view.as<ViewAttributes>().axes ==
         ViewAttributes::keeping_axes(view.operands[0]->type.rank()).axes;
}

class LayoutCarrier : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Values rewrite(const Op& op) override {
    Value* result = nullptr;
    if (op.code == OpCode::view) result = view(op);
    if (op.code == OpCode::reduce && is_carried(op.operands[0])) result = reduce(op);
    if (info(op).has(elementwise) &&
        std::ranges::any_of(op.operands, [&](Value* x) { return is_carried(x); })) {
      result = map(op);
    }
    return result ? Values{result} : copy(op);
  }

 private:
  bool is_carried(Value* source) const { return stored_.contains((*this)(source)); }

  Value* permute(Value* x, const Order& order) {
    return builder().emit(OpCode::view, concat({x}, Values(order.size(), builder().integer(0))),
                          ViewAttributes::permuting(order),
                          {{x->dtype(), in_order(x->type.dims, order)}});
  }

  /// The channels-first view of `stored`. It becomes dead if all its users can work on `stored`.
  Value* carry(Value* stored) {
    Value* logical = permute(stored, to_channels_first(stored->type.rank()));
    stored_[logical] = stored;
    return logical;
  }

  Value* channels_last(Value* source) {
    Value* x = (*this)(source);
    if (x->type.is_scalar()) return x;
    return is_carried(source) ? stored_.at(x) : permute(x, to_channels_last(x->type.rank()));
  }

  Type stored_result(const Op& op) const {
    const Type type = (*this)(op.result()->type);
    return {type.dtype, in_order(type.dims, to_channels_last(type.rank()))};
  }

  Value* map(const Op& op) {
    Values operands;
    for (Value* operand : op.operands) operands.push_back(channels_last(operand));
    return carry(builder().emit(op.code, operands, op.attributes, {stored_result(op)}));
  }

  Value* view(const Op& op) {
    Value* source = op.operands[0];
    const std::size_t rank = source->type.rank();
    if (rank < 3) return nullptr;
    const Order order = to_channels_last(rank);
    if (!is_carried(source)) {
      // The source is a convolution, or a loop such as pooling. Any other transpose is left to
      // fusion.
      const bool is_layer =
          source->defined_by(OpCode::convolve) || source->defined_by(OpCode::for_loop);
      return is_layer && is_permutation(op, to_channels_first(rank)) ? carry((*this)(source))
                                                                     : nullptr;
    }
    if (is_permutation(op, order)) return channels_last(source);
    if (!keeps_its_axes(op)) return nullptr;
    auto attributes = op.as<ViewAttributes>();
    attributes.steps = in_order(attributes.steps, order);
    const Values operands =
        concat({channels_last(source)}, in_order((*this)(op.operands_from(1)), order));
    return carry(builder().emit(OpCode::view, operands, attributes, {stored_result(op)}));
  }

  Value* reduce(const Op& op) {
    const std::size_t rank = op.operands[0]->type.rank();
    auto attributes = op.as<ReduceAttributes>();
    attributes.axes = in_order(to_channels_first(rank), attributes.axes);
    std::ranges::sort(attributes.axes);
    Value* result = builder().emit(OpCode::reduce, {channels_last(op.operands[0])}, attributes);
    const auto is_kept = [&](int axis) {
      return std::ranges::count(op.as<ReduceAttributes>().axes, axis) == 0;
    };
    if (!is_kept(1)) return result;
    Order order(result->type.rank());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + (is_kept(0) ? 1 : 0), order.end() - 1, order.end());
    return std::ranges::is_sorted(order) ? result : permute(result, order);
  }

  std::unordered_map<const Value*, Value*> stored_;
};

}  // namespace

Function carry_layouts(const Function& function) { return rewrite_with<LayoutCarrier>(function); }

}  // namespace adjoin::passes
