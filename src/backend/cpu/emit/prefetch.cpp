// Asks early for the cache lines that a loop is about to write. A store waits for its line in a
// short queue, and processors fetch ahead for stores less eagerly than for loads.
#include "backend/cpu/emit/emitter.h"
#include "ir/analysis/queries.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/lanes/position.h"

namespace adjoin::cpu {
namespace {

/// How far ahead: along one stream, and along each of the rows that the lanes write side by side.
constexpr std::int64_t lines_ahead_in_a_stream = 32;
constexpr std::int64_t lines_ahead_in_a_row = 4;

/// Whether the array takes so much of the L2 cache that it is unlikely to be there.
bool is_past_the_cache(const ir::Op& write, const Machine& machine) {
  const ir::Type& whole = loops::root_of(write.operands[0])->type;
  return 2 * ir::estimate_size(whole) * static_cast<double>(byte_size(whole.dtype)) >=
         static_cast<double>(machine.caches.l2_bytes);
}

/// In elements for each iteration of the write's own loop; zero if that is not known.
std::int64_t step_of(const ir::Op& write) {
  const ir::Op& owner = *write.block->owner;
  return ir::is_loop(owner) ? loops::position_of(write).step(owner).value_or(0) : 0;
}

/// The address may lie outside the array, since a prefetch never faults.
void prefetch_for_writing(IRBuilder& b, llvm::Value* pointer, std::int64_t bytes_ahead) {
  constexpr int for_writing = 1;
  constexpr int into_all_caches = 3;
  constexpr int as_data = 1;
  b.CreateIntrinsic(llvm::Intrinsic::prefetch, {b.getPtrTy()},
                    {b.CreateGEP(b.getInt8Ty(), pointer, b.getInt64(bytes_ahead)),
                     b.getInt32(for_writing), b.getInt32(into_all_caches), b.getInt32(as_data)});
}

}  // namespace

void Emitter::prefetch_stream(const ir::Op& write, const Address& address) {
  if (address.form != Address::Form::contiguous || address.is_private || mask_ ||
      ir::lanes_of(*write.block->owner) == 0 || !is_past_the_cache(write, unit_.machine))
    return;
  const std::int64_t line = unit_.machine.caches.line_bytes;
  // A loop of one step writes a piece of a row, as a product's tile does, and is no stream.
  if (ir::Loop(*write.block->owner).constant_count().value_or(width_ + 1) <= width_) return;
  for (std::int64_t bytes = 0; bytes < width_ * byte_size(address.dtype); bytes += line)
    prefetch_for_writing(b_, address.pointer, (lines_ahead_in_a_stream * line) + bytes);
}

void Emitter::prefetch_rows(const loops::Run& run, const Address& start, const Values& rows) {
  const ir::Op& write = *run.accesses[0].op;
  const std::int64_t ahead = lines_ahead_in_a_row * unit_.machine.caches.line_bytes;
  const bool are_rows_long = std::abs(start.stride) * byte_size(start.dtype) >= 2 * ahead;
  const std::int64_t step = step_of(write);
  if (std::abs(step) != run.length || !are_rows_long || !is_past_the_cache(write, unit_.machine))
    return;
  for (llvm::Value* row : rows) prefetch_for_writing(b_, row, step > 0 ? ahead : -ahead);
}

}  // namespace adjoin::cpu
