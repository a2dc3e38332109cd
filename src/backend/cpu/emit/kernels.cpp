// Calls of the kernels of BLAS, LAPACK and oneDNN, through the context.
#include "backend/cpu/emit/emitter.h"
#include "kernels/routines.h"

namespace adjoin::cpu {

using runtime::Context;

void Emitter::emit_dot(const ir::Op& op) {
  const ir::Type& product = op.operands[0]->type;
  const std::array<bool, 2> transposed = op.as<ir::DotAttributes>().transposed;
  Values call = {b_.getInt64(byte_size(product.dtype)),
                 b_.getInt64(transposed[0] ? 1 : 0),
                 b_.getInt64(transposed[1] ? 1 : 0),
                 longest(product.dims[0]),
                 longest(product.dims[1]),
                 longest(op.operands[1]->type.dims[transposed[0] ? 0 : 1])};
  for (const std::size_t k : {1, 2, 0}) call.push_back(buffer_of(op.operands[k]).base);
  call.push_back(op.operands.size() > 3 ? buffer_of(op.operands[3]).base : b_.getInt64(0));
  for (const bool guard : ir::guards_of(op.attributes)) call.push_back(b_.getInt64(guard ? 1 : 0));
  invariant(8 * call.size() == sizeof(runtime::DotCall), "the call does not match its struct");
  fail_if(b_.CreateIsNotNull(
              call_context(offsetof(Context, dot), b_.getInt32Ty(), {stack_array(call)})),
          op);
}

void Emitter::emit_convolution(const ir::Op& op) {
  const auto& convolution = op.as<ir::ConvolutionAttributes>();
  const auto arrays = convolution.arrange(op.operands[0], op.operands[1], op.operands[2]);
  const auto [input, weight, output] = arrays;
  Values call = {b_.getInt64(convolution.part),     b_.getInt64(convolution.groups),
                 longest(input->type.dims[0]),      longest(input->type.dims.back()),
                 longest(output->type.dims.back()), b_.getInt64(convolution.axes.size())};
  for (std::size_t k = 0; k < ir::most_spatial_axes; ++k) {
    const bool exists = k < convolution.axes.size();
    call.push_back(longest(exists ? input->type.dims[k + 1] : 1));
    call.push_back(longest(exists ? output->type.dims[k + 1] : 1));
    call.push_back(longest(exists ? weight->type.dims[k + 2] : 1));
    const auto [stride, dilation, padding] = exists ? convolution.axes[k] : ir::Stepping();
    for (const std::int64_t step : {stride, dilation, padding}) call.push_back(b_.getInt64(step));
  }
  for (const ir::Value* array : arrays) call.push_back(buffer_of(array).base);
  call.push_back(op.operands.size() > 3 ? buffer_of(op.operands[3]).base : b_.getInt64(0));
  call.push_back(b_.getInt64(weight->is_constant() ? 1 : 0));
  for (const bool guard : ir::guards_of(op.attributes)) call.push_back(b_.getInt64(guard ? 1 : 0));
  invariant(8 * call.size() == sizeof(runtime::ConvolutionCall),
            "the call does not match its struct");
  fail_if(b_.CreateIsNotNull(
              call_context(offsetof(Context, convolve), b_.getInt32Ty(), {stack_array(call)})),
          op);
}

void Emitter::emit_routine(const ir::Op& op) {
  Values pointers;
  Values sizes;
  for (const ir::Value* operand : op.operands) {
    pointers.push_back(buffer_of(operand).base);
    for (const ir::Dim& dim : operand->type.dims) sizes.push_back(longest(dim));
  }
  const auto& routine = op.as<ir::RoutineAttributes>();
  const Values call = {
      b_.getInt64(kernels::routine_number(routine.name).value()), b_.getInt64(routine.flags()),
      b_.getInt64(byte_size(op.operands[0]->dtype())), stack_array(pointers), stack_array(sizes)};
  invariant(8 * call.size() == sizeof(runtime::RoutineCall), "the call does not match its struct");
  fail_if(b_.CreateIsNotNull(
              call_context(offsetof(Context, routine), b_.getInt32Ty(), {stack_array(call)})),
          op);
}

}  // namespace adjoin::cpu
