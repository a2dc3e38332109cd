// Loads, stores and adds, by the form that the lanes' addresses take.
#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>

#include "backend/cpu/emit/elementwise.h"
#include "backend/cpu/emit/emitter.h"
#include "ir/op_info.h"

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

/// One lane's pointer, as a scalar computation where the vector is a base plus offsets.
llvm::Value* lane_pointer(IRBuilder& b, llvm::Value* pointers, unsigned lane) {
  auto* gep = llvm::dyn_cast<llvm::GetElementPtrInst>(pointers);
  if (!gep) return b.CreateExtractElement(pointers, lane);
  llvm::Value* offset = lane_from_table(b, gep->getOperand(1), lane);
  return b.CreateGEP(gep->getSourceElementType(), gep->getPointerOperand(),
                     offset ? offset : b.CreateExtractElement(gep->getOperand(1), lane));
}

/// An index as a value plus a constant.
std::pair<const ir::Value*, std::uint64_t> split_index(const ir::Value* index) {
  const ir::Op* sum = index->defined_by(ir::OpCode::add);
  if (!sum || !sum->operands[1]->is_constant()) return {index, 0};
  return {sum->operands[0], sum->operands[1]->scalar.as_int()};
}

bool adds_to_next_element(const ir::Op& before, const ir::Op& op) {
  const ir::Values& x = before.operands;
  const ir::Values& y = op.operands;
  if (before.code != ir::OpCode::acc_add || op.code != ir::OpCode::acc_add || x[0] != y[0] ||
      !std::equal(x.begin() + 2, x.end() - 1, y.begin() + 2, y.end() - 1))
    return false;
  const auto [base, offset] = split_index(x.back());
  return split_index(y.back()) == std::pair(base, offset + 1);
}

/// The run of up to four `acc_add`s, `op` among them, that go to neighbouring elements in order,
/// with only arithmetic between them. Every op of a run gives the same run.
std::vector<const ir::Op*> neighbouring_adds(const ir::Op& op) {
  constexpr std::ptrdiff_t most = 4;
  const auto extend = [](std::vector<const ir::Op*>& adds, auto next, const auto& end,
                         bool is_forward) {
    for (; next != end; ++next) {
      if (ir::info(**next).has(ir::elementwise)) continue;
      if (is_forward ? !adds_to_next_element(*adds.back(), **next)
                     : !adds_to_next_element(**next, *adds.back()))
        return;
      adds.push_back(*next);
    }
  };
  const std::vector<ir::Op*>& ops = op.block->ops;
  const auto here = std::ranges::find(ops, &op);
  std::vector adds = {&op};
  extend(adds, std::reverse_iterator(here), ops.rend(), false);
  std::ranges::reverse(adds);
  const std::ptrdiff_t first = (std::ssize(adds) - 1) / most * most;
  extend(adds, here + 1, ops.end(), true);
  return {adds.begin() + first, adds.begin() + std::min(first + most, std::ssize(adds))};
}

/// Each lane in turn adds its `terms` to the elements from its pointer on, as one short vector.
void add_to_neighbours(IRBuilder& b, llvm::Value* pointers, const std::vector<llvm::Value*>& terms,
                       DType dtype) {
  const unsigned width = width_of(terms[0]);
  const auto count = static_cast<unsigned>(terms.size());
  llvm::Value* by_lane = b.CreateShuffleVector(llvm::concatenateVectors(b, terms),
                                               llvm::createInterleaveMask(width, count));
  for (unsigned lane = 0; lane < width; ++lane) {
    llvm::Value* own =
        b.CreateShuffleVector(by_lane, llvm::createSequentialMask(lane * count, count, 0));
    llvm::Value* pointer = lane_pointer(b, pointers, lane);
    llvm::Value* old = b.CreateAlignedLoad(own->getType(), pointer, alignment(dtype));
    b.CreateAlignedStore(b.CreateFAdd(old, own), pointer, alignment(dtype));
  }
}

}  // namespace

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
          false};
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
  } else if (address.form == Form::scattered) {
    for (unsigned lane = 0; lane < width_; ++lane) {
      llvm::Value* scalar = b_.CreateLoad(element, lane_pointer(b_, address.pointer, lane));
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
      b_.CreateStore(scalar, lane_pointer(b_, address.pointer, lane));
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
      llvm::Value* pointer = lane_pointer(b_, address.pointer, lane);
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
  const Lanes value{load(address_of(op, 1))};
  scalars_[op.result()] = varies(op.result()) ? Lanes{spread(b_, value, width_)} : value;
}

void Emitter::emit_write(const ir::Op& op) {
  const ir::Value* target = op.operands[0];
  const DType dtype = target->dtype();
  const Address address = address_of(op, 2);
  const bool is_uniform = address.form == Address::Form::uniform;
  const bool is_shared = analysis_ && !analysis_->is_local(target);
  if (op.code == ir::OpCode::acc_add && op.operands.size() > 2 && is_shared && !is_uniform &&
      !mask_ && (dtype == DType::f64 || dtype == DType::f32) && buffer_of(target).spacing == 1) {
    const std::vector<const ir::Op*> adds = neighbouring_adds(op);
    const Address first = address_of(*adds[0], 2);
    // If lanes overlap in part, each load would stall on the previous lane's store.
    const std::int64_t stride = get(adds[0]->operands.back()).stride;
    const bool overlap = stride != 0 && std::abs(stride) < std::ssize(adds);
    if (adds.size() > 2 && first.form == Address::Form::scattered && !overlap) {
      if (&op != adds.back()) return;  // The last one adds for all.
      Values terms;
      for (const ir::Op* each : adds) terms.push_back(get_as(each->operands[1], true));
      add_to_neighbours(b_, first.pointer, terms, dtype);
      return;
    }
  }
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
