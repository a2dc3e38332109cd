#include "trace/eager/lift.h"

#include <algorithm>
#include <cmath>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/op_info.h"
#include "ir/text/attribute_text.h"
#include "ir/text/printer.h"

namespace adjoin::trace {
namespace {

using namespace ir;

/// Within a loop, an integer up to this is a part of the algorithm, and not an offset.
constexpr std::int64_t largest_kept_integer = 4;

/// Whether passes make much of the value.
bool is_special_number(const Value* constant) {
  const double value = constant->scalar.as_double();
  return value == 0 || std::abs(value) == 1 || !std::isfinite(value);
}

/// Whether the op is much faster with that operand as a constant, or needs it to be one.
bool wants_a_constant(const Op& op, std::size_t position) {
  const bool takes_a_count = op.code == OpCode::div || op.code == OpCode::rem ||
                             op.code == OpCode::shl || op.code == OpCode::shr;
  if (takes_a_count) return position == 1 && !is_float(op.operands[1]->dtype());
  return info(op).has(hint) || op.code == OpCode::normalise || op.code == OpCode::tape_close ||
         (op.code == OpCode::for_loop && position == 0) || op.callee();
}

class DataLifter : public Cloner {
 public:
  DataLifter(Builder& builder, const Lifting& lifting, Lifted& result)
      : Cloner(builder), lifting_(lifting), result_(result) {}

  void run(const Function& source, const Survey& survey) {
    for (const std::int64_t size : survey.sizes) {
      if (size <= lifting_.largest_kept_size.value_or(size) ||
          std::ranges::count(survey.fixed_sizes, size) > 0)
        continue;
      sizes_.emplace_back(size, add_parameter({DType::i64}));
      result_.sizes.emplace_back(Scalar::from_int(DType::i64, size));
    }
    for (const Value* parameter : source.parameters())
      bind(parameter, add_parameter(general_type(parameter->type)));
    builder().function().body()->yields = fill(*source.body());
  }

 protected:
  Values rewrite(const Op& op) override {
    Values operands;
    operands.reserve(op.operands.size());
    for (std::size_t k = 0; k < op.operands.size(); ++k)
      operands.push_back(general_value(op.operands[k], is_data(op, k)));
    std::vector<Block*> regions;
    for (const Block* region : op.regions) regions.push_back(copy_region(*region));
    Types types;
    for (const Value* result : op.results) types.push_back(general_type(result->type));
    if (op.code == OpCode::view && has_strides(op.as<ViewAttributes>()))
      return {gather(op.as<ViewAttributes>(), operands, types[0])};
    return builder().append(op.code, std::move(operands), op.attributes, types, regions)->results;
  }

  Block* copy_region(const Block& region) override {
    Types types;
    for (const Value* argument : region.arguments) types.push_back(general_type(argument->type));
    return builder().region(types, [&](const Values& arguments) {
      bind(region.arguments, arguments);
      return fill(region);
    });
  }

 private:
  Values fill(const Block& block) {
    for (const Op* op : block.ops) copy_op(*op);
    Values yields;
    for (Value* value : block.yields) yields.push_back(general_value(value, false));
    return yields;
  }

  Value* add_parameter(const Type& type) {
    return builder().function().add_argument(builder().function().body(), type);
  }

  Value* add_data(const Tensor& data, const Type& type) {
    result_.data.push_back(data);
    return add_parameter(type);
  }

  Value* lifted_size(std::int64_t size) const {
    const auto found = std::ranges::find(sizes_, size, &std::pair<std::int64_t, Value*>::first);
    return found == sizes_.end() ? nullptr : found->second;
  }

  Type general_type(const Type& type) const {
    Type general = (*this)(type);
    for (Dim& dim : general.dims) {
      if (Value* size = dim.is_constant() ? lifted_size(dim.constant()) : nullptr) dim = size;
    }
    return general;
  }

  Value* general_value(Value* value, bool is_lifted) {
    if (value->tensor && arrays_.insert(value).second)
      bind(value, add_data(*value->tensor, general_type(value->type)));
    if (!value->is_scalar_constant()) return (*this)(value);
    if (Value* size = value->dtype() == DType::i64 ? lifted_size(value->scalar.as_int()) : nullptr)
      return size;
    return is_lifted ? add_data(Tensor(value->scalar), value->type) : (*this)(value);
  }

  bool is_data(const Op& op, std::size_t position) const {
    const Value* x = op.operands[position];
    if (!x->is_scalar_constant() || is_special_number(x) || wants_a_constant(op, position))
      return false;
    if (op.code == OpCode::pow && lifting_.is_differentiated) return false;
    const bool may_be_an_offset = x->dtype() == DType::i64 && lifting_.largest_kept_size;
    if (op.block->owner || !op.regions.empty()) {
      const double value = x->scalar.as_double();
      // A mean divides by a size.
      const bool may_be_a_count = op.code == OpCode::div && position == 1 &&
                                  value == std::floor(value) && lifting_.largest_kept_size;
      return (may_be_an_offset || may_be_a_count) && std::abs(value) > largest_kept_integer;
    }
    if (info(op).has(elementwise) && op.result()->type.is_array()) return true;
    return may_be_an_offset || (lifting_.lifts_from_scalar_ops && is_float(x->dtype()));
  }

  bool is_lifted_step(std::int64_t step) const {
    return lifting_.largest_kept_size && std::abs(step) > *lifting_.largest_kept_size;
  }

  bool has_strides(const ViewAttributes& view) const {
    return std::ranges::any_of(view.steps, [&](std::int64_t step) { return is_lifted_step(step); });
  }

  /// A view's steps are attributes, so one with steps that are lifted becomes loops.
  Value* gather(const ViewAttributes& view, const Values& operands, const Type& type) {
    Values steps;
    for (const std::int64_t step : view.steps) {
      steps.push_back(is_lifted_step(step)
                          ? add_data(Tensor(Scalar::from_int(DType::i64, step)), {DType::i64})
                          : builder().integer(step));
    }
    return builder().tabulate(type.dims, [&](const Values& indices) {
      Values source(operands.begin() + 1, operands.end());
      for (std::size_t k = 0; k < indices.size(); ++k) {
        if (view.axes[k] != ViewAttributes::repeated)
          source[view.axes[k]] = Expr(builder(), indices[k]) * steps[k] + source[view.axes[k]];
      }
      return builder().index(operands[0], source);
    });
  }

  const Lifting& lifting_;
  Lifted& result_;
  std::vector<std::pair<std::int64_t, Value*>> sizes_;
  FlatSet<const Value*> arrays_;
};

class KeyWriter {
 public:
  explicit KeyWriter(bool includes_lines) : includes_lines_(includes_lines) {}

  void add(const Block& block) {
    define(block.arguments);
    put(block.ops.size());
    for (const Op* op : block.ops) add(*op);
    use(block.yields);
  }

  std::string bytes;

 private:
  template <class T>
  void put(T number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  void put_text(const std::string& text) {
    put(text.size());
    bytes += text;
  }

  void use(const Value* value) {
    put(value->is_constant() ? -1 - static_cast<int>(value->dtype()) : numbers_.at(value));
    if (value->is_constant()) put(value->scalar.bits());
  }

  void use(const Values& values) {
    put(static_cast<int>(values.size()));
    for (const Value* value : values) use(value);
  }

  void define(const Values& values) {
    put(static_cast<int>(values.size()));
    for (const Value* value : values) {
      numbers_.try_emplace(value, static_cast<int>(numbers_.size()));
      put(value->dtype());
      put(value->type.kind);
      put(static_cast<int>(value->type.rank()));
      for (const Dim& dim : value->type.dims)
        put(dim.is_constant() ? dim.constant() : -1 - std::int64_t{numbers_.at(dim.value())});
    }
  }

  void add(const Op& op) {
    put(op.code);
    put_text(op.attributes == info(op).attributes() ? "" : print_attributes(op.attributes));
    if (const Function* callee = op.callee()) {
      const auto [known, is_new] = callees_.try_emplace(callee, callees_.size());
      put(known->second);
      if (is_new) put_text(print(*callee, {.locations = includes_lines_}));
    }
    if (includes_lines_) {
      put(op.where.file);
      put(op.where.line);
    }
    use(op.operands);
    for (const Block* region : op.regions) add(*region);
    define(op.results);
  }

  bool includes_lines_;
  FlatMap<const Value*, int> numbers_;
  FlatMap<const Function*, std::size_t> callees_;
};

}  // namespace

Tensors arguments_between(const Tensors& sizes, const Tensors& own, const Tensors& data) {
  Tensors all;
  all.reserve(sizes.size() + own.size() + data.size());
  for (const Tensors* part : {&sizes, &own, &data})
    all.insert(all.end(), part->begin(), part->end());
  return all;
}

Lifted lift(const Function& function, const Survey& survey, const Lifting& lifting) {
  Lifted lifted;
  Builder builder(lifted.function, {});
  DataLifter(builder, lifting, lifted).run(function, survey);
  return lifted;
}

std::string key_of(const Function& function, bool includes_lines) {
  KeyWriter writer(includes_lines);
  writer.add(*function.body());
  return std::move(writer.bytes);
}

}  // namespace adjoin::trace
