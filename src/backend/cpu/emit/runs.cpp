// Runs of accesses (loops/lanes/runs.h): a short row for each lane, transposed in registers.
#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "backend/cpu/emit/elementwise.h"
#include "backend/cpu/emit/emitter.h"
#include "ir/analysis/queries.h"
#include "loops/lanes/loop_costs.h"

namespace adjoin::cpu {
namespace {

using Vectors = std::vector<llvm::Value*>;

/// Swaps the odd blocks of `first` with the even ones of `second`, which takes one shuffle for
/// each.
std::pair<llvm::Value*, llvm::Value*> swap_blocks(IRBuilder& b, llvm::Value* first,
                                                  llvm::Value* second, int block) {
  const auto width = static_cast<int>(width_of(first));
  std::vector<int> to_first;
  std::vector<int> to_second;
  for (int k = 0; k < width; ++k) {
    const bool is_odd = (k & block) != 0;
    to_first.push_back(is_odd ? width + k - block : k);
    to_second.push_back(is_odd ? width + k : k + block);
  }
  return {b.CreateShuffleVector(first, second, to_first),
          b.CreateShuffleVector(first, second, to_second)};
}

/// Transposes each square of n vectors by n neighbouring elements, where n is a power of two.
Vectors transpose_blocks(IRBuilder& b, Vectors vectors) {
  for (int block = 1; block < std::ssize(vectors); block *= 2) {
    for (int k = 0; k < std::ssize(vectors); ++k) {
      if ((k & block) == 0)
        std::tie(vectors[k], vectors[k + block]) =
            swap_blocks(b, vectors[k], vectors[k + block], block);
    }
  }
  return vectors;
}

llvm::Value* joined(IRBuilder& b, const Vectors& parts) {
  return parts.size() == 1 ? parts[0] : llvm::concatenateVectors(b, parts);
}

/// `count` elements from `first` on. Those past the end are poison.
llvm::Value* stretch(IRBuilder& b, llvm::Value* vector, unsigned first, unsigned count) {
  const unsigned present = std::min(count, width_of(vector) - first);
  return b.CreateShuffleVector(vector, llvm::createSequentialMask(first, present, count - present));
}

/// How many lanes are transposed together: a register's worth, and at least a square.
unsigned lanes_together(const Machine& machine, DType dtype, unsigned width, unsigned length) {
  const auto in_a_register = static_cast<unsigned>(machine.vector_bytes / byte_size(dtype));
  return std::max(length, std::min(in_a_register, std::bit_ceil(width)));
}

/// From a row for each lane to a vector of all lanes for each element.
Vectors columns_of(IRBuilder& b, Vectors rows, unsigned together) {
  const auto width = static_cast<unsigned>(rows.size());
  const unsigned length = width_of(rows[0]);
  rows.resize(llvm::alignTo(width, together), llvm::PoisonValue::get(rows[0]->getType()));
  std::vector<Vectors> parts(length);
  for (unsigned first = 0; first < width; first += together) {
    Vectors vectors;
    for (unsigned k = 0; k < length; ++k) {
      Vectors pieces;
      for (unsigned lane = first + k; lane < first + together; lane += length)
        pieces.push_back(rows[lane]);
      vectors.push_back(joined(b, pieces));
    }
    vectors = transpose_blocks(b, vectors);
    for (unsigned k = 0; k < length; ++k) parts[k].push_back(vectors[k]);
  }
  Vectors columns;
  for (const Vectors& column : parts) columns.push_back(stretch(b, joined(b, column), 0, width));
  return columns;
}

/// The inverse of `columns_of`.
Vectors rows_of(IRBuilder& b, const Vectors& columns, unsigned together) {
  const unsigned width = width_of(columns[0]);
  const auto length = static_cast<unsigned>(columns.size());
  Vectors rows;
  for (unsigned first = 0; first < width; first += together) {
    Vectors vectors;
    for (llvm::Value* column : columns) vectors.push_back(stretch(b, column, first, together));
    vectors = transpose_blocks(b, vectors);
    for (unsigned lane = 0; lane < std::min(together, width - first); ++lane)
      rows.push_back(stretch(b, vectors[lane % length], lane - (lane % length), length));
  }
  return rows;
}

/// A row with the sum of each column's lanes, whose number is a power of two and at least
/// `together`.
llvm::Value* sums_of(IRBuilder& b, Vectors columns, unsigned together, const Combiner& add) {
  const auto folded = [&](llvm::Value* vector, unsigned width) {
    for (unsigned half = width_of(vector) / 2; half >= width; half /= 2) {
      llvm::Value* low = stretch(b, vector, 0, half);
      vector = add(low, stretch(b, vector, half, half));
    }
    return vector;
  };
  const auto length = static_cast<unsigned>(columns.size());
  for (llvm::Value*& column : columns) column = folded(column, together);
  for (int block = 1; columns.size() > 1; block *= 2) {
    for (std::size_t k = 0; k < columns.size(); k += 2) {
      const auto [first, second] = swap_blocks(b, columns[k], columns[k + 1], block);
      columns[k / 2] = add(first, second);
    }
    columns.resize(columns.size() / 2);
  }
  return folded(columns[0], length);
}

}  // namespace

void Emitter::note_runs(const ir::Op& loop) {
  runs_.clear();
  run_of_.clear();
  const int longest = loops::native_lanes(loop, unit_.machine);
  const auto note = [&](const ir::Op& op) {
    for (const ir::Block* block : op.regions) {
      for (loops::Run& run : loops::find_runs(*block, *analysis_, longest)) {
        for (const auto& access : runs_.emplace_back(std::move(run)).accesses)
          run_of_[access.op] = &runs_.back();
      }
    }
  };
  note(loop);
  ir::walk(*loop.regions[0], note);
}

/// Where the first access is, unless the accesses must be made singly after all.
std::optional<Emitter::Address> Emitter::start_of(const loops::Run& run) {
  const ir::Op& op = *run.accesses[0].op;
  const Address address = address_of(op, op.code == ir::OpCode::index ? 1 : 2);
  if (loops::is_sum_over_lanes(op, *analysis_)) {
    const bool folds = std::cmp_greater_equal(std::bit_ceil(width_), run.length);
    return folds && address.form == Address::Form::uniform ? std::optional(address) : std::nullopt;
  }
  if (address.form != Address::Form::scattered || width_ == 1) return std::nullopt;
  if (run.is_dense && (mask_ || address.stride != run.length)) return std::nullopt;
  // If lanes overlap in part, each load would stall on the previous lane's store.
  const bool overlap = address.stride != 0 && std::abs(address.stride) < run.length;
  return overlap && op.code == ir::OpCode::acc_add ? std::nullopt : std::optional(address);
}

/// Each lane's pointer to the run's first element. Lanes that are masked off get a spare row.
Emitter::Values Emitter::starts_for_lanes(const loops::Run& run, const Address& start) {
  llvm::Type* element = memory_type(b_, start.dtype);
  const std::int64_t before = run.accesses[0].element;
  llvm::Value* pointers = start.pointer;
  if (mask_) {
    auto* row = llvm::FixedVectorType::get(element, run.length);
    llvm::Value* spare = stack_slot(row);
    b_.CreateStore(llvm::Constant::getNullValue(row), spare);
    spare = b_.CreateVectorSplat(width_, b_.CreateConstGEP1_64(element, spare, before));
    pointers = b_.CreateSelect(mask_, pointers, spare);
  }
  Values starts;
  for (unsigned lane = 0; lane < width_; ++lane)
    starts.push_back(b_.CreateGEP(element, lane_pointer(pointers, lane), b_.getInt64(-before)));
  return starts;
}

bool Emitter::load_in_run(const ir::Op& op) {
  const auto found = run_of_.find(&op);
  if (!analysis_ || found == run_of_.end()) return false;
  const loops::Run& run = *found->second;
  const std::optional<Address> start = start_of(run);
  if (!start || &op != run.accesses[0].op) return start.has_value();
  auto* type = llvm::FixedVectorType::get(memory_type(b_, start->dtype), run.length);
  Values rows;
  for (llvm::Value* pointer : starts_for_lanes(run, *start))
    rows.push_back(b_.CreateAlignedLoad(type, pointer, llvm::Align(byte_size(start->dtype))));
  const Values columns =
      columns_of(b_, rows, lanes_together(unit_.machine, start->dtype, width_, run.length));
  for (const auto& [load, element] : run.accesses)
    scalars_[load->result()] = {from_memory(b_, columns[element], start->dtype)};
  return true;
}

bool Emitter::write_in_run(const ir::Op& op) {
  const auto found = run_of_.find(&op);
  if (!analysis_ || found == run_of_.end()) return false;
  const loops::Run& run = *found->second;
  const std::optional<Address> start = start_of(run);
  if (!start || &op != run.accesses.back().op) return start.has_value();
  Values columns(run.length);
  for (const auto& [write, element] : run.accesses) {
    columns[element] = get_as(write->operands[1], true);
    if (op.code == ir::OpCode::store)
      columns[element] = to_memory(b_, columns[element], start->dtype);
  }
  const unsigned together = lanes_together(unit_.machine, start->dtype, width_, run.length);
  if (start->form == Address::Form::uniform) {
    for (llvm::Value*& column : columns) {
      llvm::Value* zeros = llvm::Constant::getNullValue(column->getType());
      if (mask_) column = b_.CreateSelect(mask_, column, zeros);
      llvm::SmallVector<int, 16> padded = llvm::createSequentialMask(0, width_, 0);
      padded.resize(std::bit_ceil(width_), static_cast<int>(width_));
      column = b_.CreateShuffleVector(column, zeros, padded);
    }
    const auto add = [&](llvm::Value* x, llvm::Value* y) {
      return emit_combine(b_, ir::Combine::sum, start->dtype, x, y);
    };
    llvm::Value* first = b_.CreateGEP(memory_type(b_, start->dtype), start->pointer,
                                      b_.getInt64(-run.accesses[0].element));
    write_row(op, first, sums_of(b_, columns, together, add));
    return true;
  }
  const Values starts = starts_for_lanes(run, *start);
  if (run.is_dense) {
    write_row(op, starts[0],
              b_.CreateShuffleVector(joined(b_, columns),
                                     llvm::createInterleaveMask(width_, run.length)));
    return true;
  }
  const Values rows = rows_of(b_, columns, together);
  // Lanes may add to the same elements, so each takes its turn.
  for (unsigned lane = 0; lane < width_; ++lane) write_row(op, starts[lane], rows[lane]);
  prefetch_rows(run, *start, starts);
  return true;
}

void Emitter::write_row(const ir::Op& op, llvm::Value* pointer, llvm::Value* row) {
  const DType dtype = op.operands[0]->dtype();
  const llvm::Align align(byte_size(dtype));
  if (op.code == ir::OpCode::acc_add) {
    llvm::Value* old =
        b_.CreateAlignedLoad(shaped_like(row, memory_type(b_, dtype)), pointer, align);
    row = to_memory(b_, emit_combine(b_, ir::Combine::sum, dtype, from_memory(b_, old, dtype), row),
                    dtype);
  }
  b_.CreateAlignedStore(row, pointer, align);
}

}  // namespace adjoin::cpu
