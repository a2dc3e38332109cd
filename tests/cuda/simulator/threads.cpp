// Blocks run one after another. Each thread of a block runs until it must wait for the others.
#include <ankerl/unordered_dense.h>

#include <algorithm>
#include <cstring>

#include "cuda/simulator/device.h"

namespace simulator {
namespace {

constexpr unsigned warp_size = 32;

Word number_of(Word address) { return (address & ~address_in(Space{15}, 0)) >> offset_bits; }

unsigned char* within(Bytes& memory, Word address, std::size_t bytes) {
  const Word offset = as({'u', offset_bits}, address);
  if (offset + bytes > memory.size()) throw Fault("an access lies outside its memory");
  return memory.data() + offset;
}

/// When a thread did something: how many barriers its block, and its warp, had passed.
struct Moment {
  unsigned block = ~0U;
  unsigned thread = 0;
  unsigned block_barriers = 0;
  unsigned warp_barriers = 0;

  bool is_before(const Moment& now) const {
    if (block != now.block) return block == ~0U;
    return thread == now.thread || block_barriers < now.block_barriers ||
           (thread / warp_size == now.thread / warp_size && warp_barriers < now.warp_barriers);
  }
};

struct History {
  Moment write;
  /// The first and the last of the reads that are in no order among themselves.
  Moment first_read;
  Moment last_read;

  void note(const Moment& now, bool is_write) {
    if (!write.is_before(now) ||
        (is_write && !(first_read.is_before(now) && last_read.is_before(now))))
      throw Fault("two threads race");
    if (is_write) write = now;
    if (first_read.is_before(now) && last_read.is_before(now)) first_read = now;
    last_read = now;
  }
};

using Histories = ankerl::unordered_dense::map<Word, History>;

struct Thread {
  std::vector<Word> registers;
  Bytes local;
  Moment now;
  std::size_t next = 0;
  /// The barrier or shuffle that it has reached, or the `ret`.
  const Instruction* stop = nullptr;
};

class Grid {
 public:
  Grid(const Module& module, const Function& kernel, Allocations& allocations)
      : module_(module), kernel_(kernel), allocations_(allocations) {}

  void run_block(std::vector<Word> registers) {
    shared_.clear();
    shared_histories_.clear();
    threads_.resize(registers[ntid]);
    for (unsigned k = 0; k < threads_.size(); ++k) {
      registers[tid] = k;
      threads_[k].registers = registers;
      threads_[k].local = fresh_bytes(kernel_.local_bytes);
      threads_[k].now = {static_cast<unsigned>(registers[ctaid]), k};
      threads_[k].next = 0;
    }
    for (;;) {
      for (std::size_t first = 0; first < threads_.size(); first += warp_size)
        run_warp(std::span(threads_).subspan(
            first, std::min<std::size_t>(warp_size, threads_.size() - first)));
      if (common_stop(threads_) == Op::ret) return;
      for (Thread& thread : threads_) ++thread.now.block_barriers;
    }
  }

 private:
  static Op common_stop(std::span<const Thread> threads) {
    for (const Thread& thread : threads) {
      const bool have_ended = thread.stop->op == Op::ret && threads[0].stop->op == Op::ret;
      if (thread.stop != threads[0].stop && !have_ended)
        throw Fault("threads part ways: " + threads[0].stop->text + "and " + thread.stop->text);
    }
    return threads[0].stop->op;
  }

  /// Until it ends, or needs the rest of the block.
  void run_warp(std::span<Thread> warp) {
    for (;;) {
      for (Thread& thread : warp) run(kernel_, thread);
      const Op op = common_stop(warp);
      if (op == Op::ret || op == Op::block_barrier) return;
      const Instruction& step = *warp[0].stop;
      if (warp.size() != warp_size ||
          as({'u', 32}, warp[0].registers[step.operands.back()]) != 0xffffffff)
        throw Fault("not a whole warp: " + step.text);
      if (op == Op::shfl) shuffle(step, warp);
      for (Thread& thread : warp) thread.now.warp_barriers += op == Op::warp_barrier ? 1 : 0;
    }
  }

  static void shuffle(const Instruction& step, std::span<Thread> warp) {
    std::array<Word, warp_size> offered{};
    for (unsigned lane = 0; lane < warp_size; ++lane)
      offered[lane] = warp[lane].registers[step.operands[1]];
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      std::vector<Word>& registers = warp[lane].registers;
      if (registers[step.operands[3]] != warp_size - 1) throw Fault("a shuffle in segments");
      const Word other = registers[step.operands[2]] % warp_size;
      registers[step.operands[0]] = offered[step.mode == Mode::bfly ? lane ^ other : other];
    }
  }

  void run(const Function& function, Thread& thread) {
    const Instruction* step = nullptr;
    try {
      do {
        step = &function.code.at(thread.next++);
      } while (execute(*step, thread));
    } catch (const Fault& fault) {
      throw Fault(std::string(fault.what()) + ", at " + step->text);
    }
    thread.stop = step;
  }

  /// Says whether the thread can go on.
  bool execute(const Instruction& step, Thread& thread) {
    Word* registers = thread.registers.data();
    if (step.guard >= 0 && (registers[step.guard] & 1) == Word{step.is_guard_negated}) return true;
    switch (step.op) {
      case Op::ret:
      case Op::shfl:
      case Op::warp_barrier:
      case Op::block_barrier: return false;
      case Op::fence: break;
      case Op::bra: thread.next = step.target; break;
      case Op::call: call(step, registers); break;
      case Op::ld:
      case Op::st: transfer(step, thread); break;
      case Op::atom: update(step, thread); break;
      default: {
        const Word result = compute(step, registers);
        for (int k = 0; k < step.outputs; ++k)
          registers[step.operands[k]] = result >> (k * step.type.bits / step.outputs);
      }
    }
    return true;
  }

  void call(const Instruction& step, Word* registers) {
    const Function& callee = *step.callee;
    Thread inner{callee.registers, fresh_bytes(callee.local_bytes)};
    for (std::size_t k = 0; k < callee.parameters.size(); ++k)
      inner.registers[callee.parameters[k]] = registers[step.operands.at(k + 1)];
    run(callee, inner);
    registers[step.operands[0]] = inner.registers[callee.result];
  }

  unsigned char* reach(const Instruction& step, Thread& thread, std::size_t bytes) {
    Word& base = thread.registers[step.operands[step.address]];
    if (step.space == Space::param) {
      if (step.offset + bytes > sizeof(Word)) throw Fault("an access lies outside its parameter");
      return reinterpret_cast<unsigned char*>(&base) + step.offset;
    }
    const Word address = base + step.offset;
    const auto space = static_cast<Space>(address >> space_shift);
    if (step.space != Space::generic && step.space != space)
      throw Fault("an address is of another space");
    if (address % bytes != 0) throw Fault("an access is not aligned");
    if (space == Space::local) return within(thread.local, address, bytes);
    if (step.op != Op::atom && step.mode != Mode::is_volatile) {
      for (std::size_t at = 0; at < bytes; at += step.type.bits / 8)
        (space == Space::shared ? shared_histories_ : histories_)[address + at].note(
            thread.now, step.op == Op::st);
    }
    if (space != Space::shared) return locate(allocations_, address, bytes);
    Bytes& variable = shared_[number_of(address)];
    if (variable.empty()) variable = fresh_bytes(module_.shared.at(number_of(address)));
    return within(variable, address, bytes);
  }

  void transfer(const Instruction& step, Thread& thread) {
    const std::size_t width = step.type.bits / 8;
    const std::size_t count = step.operands.size() - 1;
    unsigned char* memory = reach(step, thread, width * count);
    for (std::size_t k = 0; k < count; ++k, memory += width) {
      Word& word = thread.registers[step.operands[step.op == Op::st ? k + 1 : k]];
      if (step.op == Op::st) {
        std::memcpy(memory, &word, width);
      } else {
        std::memcpy(&word, memory, width);
        word = as(step.type, word);
      }
    }
  }

  void update(const Instruction& step, Thread& thread) {
    const std::size_t width = step.type.bits / 8;
    unsigned char* memory = reach(step, thread, width);
    std::array<Word, 2> x = {0, as(step.type, thread.registers[step.operands[2]])};
    std::memcpy(x.data(), memory, width);
    Word next = x[0];
    if (step.type.kind == 'f') throw Fault("an atomic on floats rounds by the order of threads");
    if (step.mode != Mode::cas) {
      const Op op = step.mode == Mode::max ? Op::max : Op::add;
      next = compute({.op = op, .type = step.type, .operands = {0, 0, 1}}, x.data());
    } else if (x[0] == x[1]) {
      next = thread.registers[step.operands.at(3)];
    }
    std::memcpy(memory, &next, width);
    thread.registers[step.operands[0]] = x[0];
  }

  const Module& module_;
  const Function& kernel_;
  Allocations& allocations_;
  Histories histories_;
  Histories shared_histories_;
  Allocations shared_;
  std::vector<Thread> threads_;
};

}  // namespace

unsigned char* locate(Allocations& allocations, Word address, std::size_t bytes) {
  const auto found = allocations.find(number_of(address));
  if (static_cast<Space>(address >> space_shift) != Space::global || found == allocations.end())
    throw Fault("an address is of no allocation");
  return within(found->second, address, bytes);
}

void run_grid(const Module& module, const Function& kernel, unsigned blocks, unsigned block_size,
              std::span<const Word> arguments, Allocations& allocations) {
  std::vector<Word> registers = kernel.registers;
  for (std::size_t k = 0; k < arguments.size(); ++k) registers[kernel.parameters[k]] = arguments[k];
  registers[ntid] = block_size;
  registers[nctaid] = blocks;
  Grid grid(module, kernel, allocations);
  // Backwards, since no order is promised.
  for (unsigned block = blocks; block-- > 0;) {
    registers[ctaid] = block;
    grid.run_block(registers);
  }
}

}  // namespace simulator
