// Calls of LAPACK and of sorting (kernels/routines.h).
#include <algorithm>
#include <map>

#include "ir/ops/rules.h"
#include "kernels/routines.h"

namespace adjoin::ir {

std::int64_t RoutineAttributes::flags() const {
  return (transposed ? kernels::transposed_matrix : 0) | (upper ? kernels::upper_triangle : 0) |
         (guarded ? kernels::guarded_solution : 0);
}

RoutineAttributes RoutineAttributes::with_flags(std::string name, std::int64_t flags) {
  return {.name = std::move(name),
          .transposed = (flags & kernels::transposed_matrix) != 0,
          .upper = (flags & kernels::upper_triangle) != 0,
          .guarded = (flags & kernels::guarded_solution) != 0};
}

}  // namespace adjoin::ir

namespace adjoin::ops {
namespace {

using namespace ir;

const kernels::Routine& routine_of(const Op& op) {
  const std::optional<std::size_t> number =
      kernels::routine_number(op.as<RoutineAttributes>().name);
  expect(op, number.has_value(), "needs the name of a routine");
  return kernels::routines()[*number];
}

/// `types` are those of the results and then of the operands.
void expect_signature(const Op& op, const Types& types) {
  std::string_view rest = routine_of(op).signature;
  expect(op, std::ssize(types) == std::ranges::count(rest, ',') + 1,
         "has the wrong number of arrays");
  std::map<char, Dim> sizes;
  for (const Type& type : types) {
    std::string_view axes = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), axes.size() + 1));
    const bool holds_integers = axes.starts_with('#');
    if (holds_integers) axes.remove_prefix(1);
    const bool is_real = type.dtype == DType::f32 || type.dtype == DType::f64;
    expect(op, holds_integers ? type.dtype == DType::i64 : is_real && type.dtype == types[0].dtype,
           "has an array of the wrong element type");
    expect(op, type.kind == Kind::value || type.kind == Kind::buffer, "takes arrays");
    expect(op, type.rank() == axes.size(), "has an array of the wrong rank");
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      const Dim size = sizes.try_emplace(axes[axis], type.dims[axis]).first->second;
      expect(op, size == type.dims[axis], "has arrays whose sizes do not fit together");
    }
  }
}

Types routine_type(const Op& op, const Types& declared) {
  expect(op, declared.size() == routine_of(op).result_count, "has the wrong number of results");
  Types types = declared;
  for (const Value* operand : op.operands) types.push_back(operand->type);
  expect(op, std::ranges::all_of(types, &Type::is_array), "takes and gives arrays");
  expect_signature(op, types);
  return declared;
}

Types routine_into_type(const Op& op, const Types& /*declared*/) {
  expect_signature(op, types_of(op.operands));
  for (std::size_t k = 0; k < routine_of(op).result_count; ++k) {
    expect(op, op.operands[k]->type.kind == Kind::buffer, "writes to buffers");
  }
  return {};
}

void run(const Op& op, const std::vector<Datum>& arrays) {
  std::vector<void*> buffers;
  runtime::Extents shapes;
  for (const Datum& array : arrays) {
    buffers.push_back(array.tensor.data());
    shapes.insert(shapes.end(), array.tensor.shape().begin(), array.tensor.shape().end());
  }
  const auto& routine = op.as<RoutineAttributes>();
  const runtime::RoutineCall call{
      .number = static_cast<std::int64_t>(kernels::routine_number(routine.name).value()),
      .flags = routine.flags(),
      .element_bytes = byte_size(arrays[0].tensor.dtype()),
      .buffers = buffers.data(),
      .shapes = shapes.data()};
  const kernels::RoutineStatus status = kernels::run_routine(call, 0);
  if (status == kernels::RoutineStatus::done) return;
  kernels::raise_routine_failure(op.where, routine.name, static_cast<std::int64_t>(status));
}

void evaluate_routine(Evaluation& e) {
  for (const Value* result : e.op.results) {
    e.results.emplace_back(Tensor(result->dtype(), e.shape_of(result->type), e.op.where));
  }
  std::vector<Datum> arrays = e.results;
  arrays.insert(arrays.end(), e.operands.begin(), e.operands.end());
  run(e.op, arrays);
}

/// Cycles for each element of the last operand.
constexpr int routine_cost = 20;

constexpr std::array routine_rows = {
    OpInfo{.code = OpCode::routine,
           .name = "routine",
           .traits = may_fail,
           .cost = routine_cost,
           .attributes = attributes_like<RoutineAttributes>,
           .infer = routine_type,
           .evaluate = evaluate_routine},
    OpInfo{.code = OpCode::routine_into,
           .name = "routine_into",
           .traits = touches_reference | may_fail,
           .cost = routine_cost,
           .attributes = attributes_like<RoutineAttributes>,
           .infer = routine_into_type,
           .evaluate = [](Evaluation& e) { run(e.op, e.operands); }},
};

}  // namespace

std::span<const ir::OpInfo> routine_ops() { return routine_rows; }

}  // namespace adjoin::ops
