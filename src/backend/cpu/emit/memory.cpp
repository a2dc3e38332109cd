// Loads, stores and adds, by the form that the lanes' addresses take.
#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>
#include <utility>

#include "backend/cpu/emit/elementwise.h"
#include "backend/cpu/emit/emitter.h"

namespace adjoin::cpu {
namespace {

llvm::Align alignment(DType dtype) { return llvm::Align(byte_size(dtype)); }

/// Each step from a table to the offsets is repeated for every lane.
constexpr int most_steps_from_table = 4;

/// One lane of a vector of offsets that was loaded from a table, by a scalar load of its own. That
/// costs less than extracting it. Null for any other offsets. A masked load is no `LoadInst`, so
/// this reads only what the vector's load does.
llvm::Value* lane_from_table(IRBuilder& b, llvm::Value* offsets, unsigned lane, int steps = 0) {
  llvm::Type* type = offsets->getType()->getScalarType();
  // Bools are packed in a vector.
  if (steps > most_steps_from_table || type->isIntegerTy(1)) return nullptr;
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(offsets)) {
    // It goes beside the first load, since the table may be written to later.
    llvm::IRBuilder<> there(load);
    return there.CreateLoad(type, there.CreateConstGEP1_64(type, load->getPointerOperand(), lane));
  }
  if (auto* widened = llvm::dyn_cast<llvm::SExtInst>(offsets)) {
    llvm::Value* narrow = lane_from_table(b, widened->getOperand(0), lane, steps + 1);
    return narrow ? b.CreateSExt(narrow, type) : nullptr;
  }
  auto* step = llvm::dyn_cast<llvm::BinaryOperator>(offsets);
  llvm::Value* uniform = step ? llvm::getSplatValue(step->getOperand(1)) : nullptr;
  llvm::Value* before =
      uniform ? lane_from_table(b, step->getOperand(0), lane, steps + 1) : nullptr;
  return before ? b.CreateBinOp(step->getOpcode(), before, uniform) : nullptr;
}

/// Loads all from the first lane's element to the last lane's, and picks theirs.
llvm::Value* load_strided(IRBuilder& b, llvm::FixedVectorType* type, llvm::Value* first,
                          unsigned stride, llvm::Align align) {
  const unsigned width = type->getNumElements();
  // The last vector overlaps the one before it, so that it ends at the last lane's element.
  const unsigned overlap = stride - 1;
  std::vector<llvm::Value*> vectors;
  for (unsigned k = 0; k < stride; ++k) {
    const unsigned start = (k * width) - (k + 1 == stride ? overlap : 0);
    vectors.push_back(b.CreateAlignedLoad(
        type, b.CreateConstGEP1_64(type->getElementType(), first, start), align));
  }
  llvm::SmallVector<int, 16> picks = llvm::createStrideMask(0, stride, width);
  for (int& pick : picks)
    pick += std::cmp_less(pick, overlap * width) ? 0 : static_cast<int>(overlap);
  return b.CreateShuffleVector(llvm::concatenateVectors(b, vectors), picks);
}

}  // namespace

/// It is a scalar computation where the vector is a base plus offsets.
llvm::Value* Emitter::lane_pointer(llvm::Value* pointers, unsigned lane) {
  auto* gep = llvm::dyn_cast<llvm::GetElementPtrInst>(pointers);
  if (!gep) return b_.CreateExtractElement(pointers, lane);
  llvm::Value* offset = lane_from_table(b_, gep->getOperand(1), lane);
  return b_.CreateGEP(gep->getSourceElementType(), gep->getPointerOperand(),
                      offset ? offset : b_.CreateExtractElement(gep->getOperand(1), lane));
}

Emitter::Buffer Emitter::locate(const ir::Op& op, std::size_t first_index) {
  const ir::Value* whole = op.operands[0];
  Lanes position;
  for (std::size_t axis = 0; axis < whole->type.rank(); ++axis) {
    position = multiply(position, size_of(whole->type.dims[axis]));
    if (first_index + axis < op.operands.size()) {
      position = add(position, get(op.operands[first_index + axis]));
    }
  }
  Buffer part = buffer_of(whole);
  part.offset = add(part.offset, multiply(position, {b_.getInt64(part.spacing)}));
  const bool is_private = analysis_ && analysis_->is_private(whole);
  if (part.offset.value && part.offset.is_uniform()) {
    const Lanes elements = is_private ? multiply(part.offset, {b_.getInt64(width_)}) : part.offset;
    part.base = b_.CreateGEP(memory_type(b_, whole->dtype()), part.base, elements.value);
    part.offset = {};
  }
  return part;
}

Emitter::Address Emitter::address_of(const ir::Op& op, std::size_t first_index) {
  using Form = Address::Form;
  const Buffer element = locate(op, first_index);
  const DType dtype = op.operands[0]->dtype();
  const bool is_private = analysis_ && analysis_->is_private(op.operands[0]);
  if (!element.offset.value) {
    return {is_private ? Form::contiguous : Form::uniform, element.base, dtype, is_private};
  }
  Lanes offset = element.offset;
  if (is_private) offset = add(multiply(offset, {b_.getInt64(width_)}), {b_.getInt64(0), 1});
  llvm::Type* type = memory_type(b_, dtype);
  if (offset.is_vector())
    return {Form::scattered, b_.CreateGEP(type, element.base, offset.value), dtype, false};
  llvm::Value* first = b_.CreateGEP(type, element.base, offset.value);
  if (offset.stride == 1) return {Form::contiguous, first, dtype, false};
  if (offset.stride == -1) {
    return {Form::reversed, b_.CreateGEP(type, first, b_.getInt64(1 - std::int64_t{width_})), dtype,
            false};
  }
  return {Form::scattered,
          b_.CreateGEP(type, first, spread(b_, {b_.getInt64(0), offset.stride}, width_)), dtype,
          false, offset.stride};
}

llvm::Value* Emitter::load(const Address& address) {
  using Form = Address::Form;
  llvm::Type* element = memory_type(b_, address.dtype);
  const llvm::Align align = alignment(address.dtype);
  if (address.form == Form::uniform) {
    return from_memory(b_, b_.CreateLoad(element, address.pointer), address.dtype);
  }
  auto* type = llvm::FixedVectorType::get(element, width_);
  llvm::Value* value = llvm::Constant::getNullValue(type);
  if (address.form == Form::scattered && mask_) {
    value = b_.CreateMaskedGather(type, address.pointer, align, mask_, value);
  } else if (address.stride > 1 &&
             address.stride <= std::min<std::int64_t>(loops::widest_dense_stride, width_)) {
    value = load_strided(b_, type, lane_pointer(address.pointer, 0), address.stride, align);
  } else if (address.form == Form::scattered) {
    for (unsigned lane = 0; lane < width_; ++lane) {
      llvm::Value* scalar = b_.CreateLoad(element, lane_pointer(address.pointer, lane));
      value = b_.CreateInsertElement(value, scalar, lane);
    }
  } else if (!mask_ || address.is_private) {
    value = b_.CreateAlignedLoad(type, address.pointer, align);
  } else {
    llvm::Value* mask = address.form == Form::reversed ? b_.CreateVectorReverse(mask_) : mask_;
    value = b_.CreateMaskedLoad(type, address.pointer, align, mask, value);
  }
  return from_memory(b_, address.form == Form::reversed ? b_.CreateVectorReverse(value) : value,
                     address.dtype);
}

/// AMD's masked stores are very slow, and most masks are full.
void Emitter::store_masked(llvm::Value* pointer, llvm::Value* value, llvm::Value* mask,
                           llvm::Align align) {
  const auto store_all = [&] {
    b_.CreateAlignedStore(value, pointer, align);
    return Values{};
  };
  const auto store_some = [&] {
    b_.CreateMaskedStore(value, pointer, align, mask);
    return Values{};
  };
  build_if(b_.CreateAndReduce(mask), store_all, store_some);
}

void Emitter::store(const Address& address, llvm::Value* value, bool needs_mask) {
  using Form = Address::Form;
  if (needs_mask && address.is_private) value = b_.CreateSelect(mask_, value, load(address));
  value = to_memory(b_, value, address.dtype);
  const llvm::Align align = alignment(address.dtype);
  if (address.form == Form::reversed) value = b_.CreateVectorReverse(value);
  if (address.form == Form::scattered && mask_) {
    b_.CreateMaskedScatter(value, address.pointer, align, mask_);
  } else if (address.form == Form::scattered) {
    for (unsigned lane = 0; lane < width_; ++lane) {
      llvm::Value* scalar = b_.CreateExtractElement(value, lane);
      b_.CreateStore(scalar, lane_pointer(address.pointer, lane));
    }
  } else if (address.form == Form::uniform || address.is_private || !mask_) {
    b_.CreateAlignedStore(value, address.pointer, align);
  } else {
    store_masked(address.pointer, value,
                 address.form == Form::reversed ? b_.CreateVectorReverse(mask_) : mask_, align);
  }
}

/// Lanes may name the same element, so each adds in turn.
void Emitter::add_lane_by_lane(const Address& address, llvm::Value* value) {
  const auto add_one = [&](llvm::Value* pointer, llvm::Value* term) {
    const Address element{Address::Form::uniform, pointer, address.dtype, false};
    store(element, emit_combine(b_, ir::Combine::sum, address.dtype, load(element), term), false);
  };
  if (!mask_) {
    for (unsigned lane = 0; lane < width_; ++lane) {
      llvm::Value* pointer = lane_pointer(address.pointer, lane);
      add_one(pointer, b_.CreateExtractElement(value, lane));
    }
    return;
  }
  for_each_lane(mask_, [&](llvm::Value* lane) {
    llvm::Value* pointer = b_.CreateExtractElement(address.pointer, lane);
    add_one(pointer, b_.CreateExtractElement(value, lane));
  });
}

void Emitter::emit_index(const ir::Op& op) {
  if (!op.result()->type.is_scalar()) {
    buffers_[op.result()] = locate(op, 1);
    return;
  }
  if (load_in_run(op)) return;
  const Lanes value{load(address_of(op, 1))};
  scalars_[op.result()] = varies(op.result()) ? Lanes{spread(b_, value, width_)} : value;
}

void Emitter::emit_write(const ir::Op& op) {
  if (write_in_run(op)) return;
  const ir::Value* target = op.operands[0];
  const DType dtype = target->dtype();
  const Address address = address_of(op, 2);
  prefetch_stream(op, address);
  const bool is_uniform = address.form == Address::Form::uniform;
  const bool is_shared = analysis_ && !analysis_->is_local(target);
  llvm::Value* value = get_as(op.operands[1], !is_uniform || is_shared);
  const auto sum = [&](llvm::Value* x, llvm::Value* y) {
    return emit_combine(b_, ir::Combine::sum, dtype, x, y);
  };
  if (is_uniform && is_shared) {
    invariant(op.code == ir::OpCode::acc_add, "independent iterations store to one element");
    if (mask_)
      value = b_.CreateSelect(mask_, value, llvm::Constant::getNullValue(value->getType()));
    value = reduce_lanes(b_, value, sum);
  }
  if (op.code == ir::OpCode::acc_add) {
    if (is_shared && address.form == Address::Form::scattered) {
      add_lane_by_lane(address, value);
      return;
    }
    value = sum(load(address), value);
  }
  store(address, value, mask_ != buffer_of(target).mask);
}

}  // namespace adjoin::cpu
