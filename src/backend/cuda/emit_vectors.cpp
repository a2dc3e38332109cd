// A thread's neighbouring iterations (loops/gpu/vectors.h). They load and store together.
// Between those accesses they run one after another, which takes the fewest registers.
#include "backend/cpu/emit/elementwise.h"
#include "backend/cuda/emitter.h"
#include "ir/analysis/queries.h"
#include "loops/gpu/vectors.h"

namespace adjoin::cuda {

/// The op's operands are bound for the first lane. `parts` are what a store writes in each.
std::vector<llvm::Value*> Emitter::emit_wide_access(const ir::Op& op,
                                                    const std::vector<llvm::Value*>& parts) {
  const DType dtype = op.operands[0]->dtype();
  auto* type = llvm::FixedVectorType::get(cpu::memory_type(b_, dtype), parts.size());
  const llvm::Align alignment(parts.size() * byte_size(dtype));
  llvm::Value* address = address_of(locate(op, gpu::is_load(op) ? 1 : 2));
  std::vector<llvm::Value*> loaded;
  if (op.code != ir::OpCode::store) {
    llvm::Value* vector = b_.CreateAlignedLoad(type, address, alignment);
    for (std::size_t lane = 0; lane < parts.size(); ++lane)
      loaded.push_back(cpu::from_memory(b_, b_.CreateExtractElement(vector, lane), dtype));
  }
  if (gpu::is_load(op)) return loaded;
  llvm::Value* vector = llvm::PoisonValue::get(type);
  for (std::size_t lane = 0; lane < parts.size(); ++lane) {
    llvm::Value* value = parts[lane];
    if (!loaded.empty())
      value = cpu::emit_combine(b_, ir::Combine::sum, dtype, loaded[lane], value);
    vector = b_.CreateInsertElement(vector, cpu::to_memory(b_, value, dtype), lane);
  }
  b_.CreateAlignedStore(vector, address, alignment);
  return {};
}

bool Emitter::is_aligned(const ir::Value* array) const {
  // A view may not have been emitted yet.
  while (!buffers_.contains(array)) array = array->op->operands[0];
  return buffers_.at(array).is_aligned;
}

void Emitter::emit_vector_loop(const ir::Op& op) {
  const ir::Loop loop(op);
  const int width = ir::lanes_of(op);
  const gpu::WideAccesses wide(loop, width);
  std::vector<decltype(scalars_)> scalars(width);
  std::vector<decltype(buffers_)> buffers(width);
  const auto enter = [&](int lane, const ir::Values& values) {
    lane_ = lane;
    for (const ir::Value* x : values) {
      if (scalars[lane].contains(x)) scalars_[x] = scalars[lane][x];
      if (buffers[lane].contains(x)) buffers_[x] = buffers[lane][x];
    }
  };
  const auto in_lanes = [&](ir::Value* value) {
    std::vector<llvm::Value*> parts;
    for (int lane = 0; lane < width; ++lane) {
      enter(lane, {value});
      parts.push_back(get(value));
    }
    return parts;
  };
  for (int lane = 0; lane < width; ++lane) scalars[lane][loop.index()] = b_.getInt64(lane);
  const auto is_wide = [&](const ir::Op* inner) {
    return wide.contains(*inner) && is_aligned(inner->operands[0]);
  };
  const std::vector<ir::Op*>& ops = loop.body()->ops;
  for (auto first = ops.begin(); first != ops.end();) {
    if (const ir::Op& access = **first; is_wide(&access)) {
      const auto parts =
          gpu::is_load(access) ? std::vector<llvm::Value*>(width) : in_lanes(access.operands[1]);
      enter(0, ir::free_values(access));
      const std::vector<llvm::Value*> loaded = emit_wide_access(access, parts);
      for (std::size_t lane = 0; lane < loaded.size(); ++lane)
        scalars[lane][access.result()] = loaded[lane];
      ++first;
      continue;
    }
    const auto end = std::find_if(first, ops.end(), is_wide);
    for (int lane = 0; lane < width; ++lane) {
      for (const ir::Op* inner : std::span(first, end)) {
        enter(lane, ir::free_values(*inner));
        emit_op(*inner);
        for (const ir::Value* result : inner->results) {
          if (result->type.is_scalar()) {
            scalars[lane][result] = scalars_.at(result);
          } else {
            buffers[lane][result] = buffers_.at(result);
          }
        }
      }
    }
    first = end;
  }
  for (std::size_t k = 0; k < loop.output_count(); ++k) {
    llvm::Value* total = nullptr;
    for (llvm::Value* term : in_lanes(loop.output(k)))
      total = total ? cpu::emit_combine(b_, loop.combine(k), loop.output(k)->dtype(), total, term)
                    : term;
    scalars_[loop.combined(k)] = total;
  }
  lane_ = 0;
}

}  // namespace adjoin::cuda
