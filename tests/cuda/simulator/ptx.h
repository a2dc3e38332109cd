// PTX, parsed: the instructions that LLVM writes for our kernels, and no others.
#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace simulator {

/// Something that a GPU would refuse, or do wrongly.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using Word = std::uint64_t;

/// An address is a space, the number of an allocation or of a variable, and an offset. So it means
/// nothing to the host, and an access that strays is known to.
enum class Space : std::uint8_t { generic, global, shared, local, param };
inline constexpr int offset_bits = 36;
inline constexpr int space_shift = 60;
inline Word address_in(Space space, Word number) {
  return (static_cast<Word>(space) << space_shift) | (number << offset_bits);
}

struct Type {
  /// 'b', 'u', 's' or 'f'. A predicate is one bit.
  char kind = 'b';
  int bits = 64;
};

// clang-format off
enum class Op : std::uint8_t {
  add, sub, mul, mad, fma, div, rem, rcp, sqrt, neg, abs, min, max, copysign,
  bit_and, bit_or, bit_xor, bit_not, shl, shr, shf, bfe, bfi, prmt, popc, clz, setp, testp, selp,
  mov, cvt, ld, st, atom, bra, call, ret, shfl, warp_barrier, block_barrier, fence,
};

/// The suffix that chooses among an instruction's variants.
enum class Mode : std::uint8_t {
  none, lo, hi, wide, rn, rni, rzi, rmi, rpi, left, right, bfly, idx, add, max, cas, is_volatile,
  eq, ne, lt, le, gt, ge, equ, neu, ltu, leu, gtu, geu, num, nan, infinite, finite,
};
// clang-format on

struct Function;

struct Instruction {
  Op op{};
  Mode mode{};
  Space space{};
  Type type;
  /// Of a `cvt`'s operand.
  Type from;
  /// Registers. Those in braces are listed one by one.
  std::vector<int> operands;
  /// How many of them are written.
  int outputs = 1;
  /// Which of them is an address, and what is added to it.
  int address = -1;
  std::int64_t offset = 0;
  int guard = -1;
  bool is_guard_negated = false;
  std::size_t target = 0;
  const Function* callee = nullptr;
  std::string text;
};

/// The first registers of every function.
enum Special : std::uint8_t { tid, ntid, ctaid, nctaid, special_count };

struct Function {
  bool is_kernel = false;
  unsigned most_threads = 1024;
  /// Parameters and literals are registers too. These are the values that they all start with.
  std::vector<Word> registers = std::vector<Word>(special_count);
  std::vector<int> parameters;
  int result = -1;
  std::size_t local_bytes = 0;
  std::vector<Instruction> code;
};

struct Module {
  std::map<std::string, Function, std::less<>> functions;
  /// The size of each variable.
  std::vector<std::size_t> shared;
};

/// Also refuses float arithmetic that is approximate, or that the assembler would be free to fuse.
Module parse(std::string_view text);

/// The result of an instruction that works on registers alone.
Word compute(const Instruction& instruction, const Word* registers);
/// The low bits, extended by the type's sign.
Word as(Type type, Word value);

}  // namespace simulator
