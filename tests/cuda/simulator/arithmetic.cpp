// What instructions compute, as NVIDIA's "Parallel Thread Execution ISA" defines it.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "cuda/simulator/ptx.h"

namespace simulator {
namespace {

using Operands = std::array<Word, 4>;

[[noreturn]] void unknown(const Instruction& instruction) {
  throw Fault("unknown variant: " + instruction.text);
}

double to_double(Type type, Word word) {
  if (type.bits == 64) return std::bit_cast<double>(word);
  if (type.bits == 32) return std::bit_cast<float>(static_cast<std::uint32_t>(word));
  return static_cast<double>(std::bit_cast<_Float16>(static_cast<std::uint16_t>(word)));
}

template <class T>
Word to_word(Type type, T value) {
  if (type.bits == 64) return std::bit_cast<Word>(static_cast<double>(value));
  if (type.bits == 32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return std::bit_cast<std::uint16_t>(static_cast<_Float16>(value));
}

template <class T>
bool compare(const Instruction& instruction, T a, T b) {
  switch (instruction.mode) {
    case Mode::eq: return a == b;
    case Mode::ne: return a < b || a > b;
    case Mode::lt: return a < b;
    case Mode::le: return a <= b;
    case Mode::gt: return a > b;
    case Mode::ge: return a >= b;
    case Mode::equ: return !(a < b) && !(a > b);
    case Mode::neu: return a != b;
    case Mode::ltu: return !(a >= b);
    case Mode::leu: return !(a > b);
    case Mode::gtu: return !(a <= b);
    case Mode::geu: return !(a < b);
    case Mode::num: return a <= b || a > b;
    case Mode::nan: return !(a <= b) && !(a > b);
    default: unknown(instruction);
  }
}

template <class T>
Word float_op(const Instruction& instruction, const Operands& x) {
  const Type type = instruction.type;
  const auto a = static_cast<T>(to_double(type, x[0]));
  const auto b = static_cast<T>(to_double(type, x[1]));
  switch (instruction.op) {
    case Op::add: return to_word(type, a + b);
    case Op::sub: return to_word(type, a - b);
    case Op::mul: return to_word(type, a * b);
    case Op::div: return to_word(type, a / b);
    case Op::fma: return to_word(type, std::fma(a, b, static_cast<T>(to_double(type, x[2]))));
    case Op::rcp: return to_word(type, 1 / a);
    case Op::sqrt: return to_word(type, std::sqrt(a));
    case Op::neg: return to_word(type, -a);
    case Op::abs: return to_word(type, std::abs(a));
    case Op::min: return to_word(type, a == b && std::signbit(a) ? a : std::fmin(b, a));
    case Op::max: return to_word(type, a == b && std::signbit(b) ? a : std::fmax(b, a));
    case Op::copysign: return to_word(type, std::copysign(b, a));
    case Op::setp: return compare(instruction, a, b);
    case Op::testp: return instruction.mode == Mode::finite ? std::isfinite(a) : std::isinf(a);
    default: unknown(instruction);
  }
}

/// Wide enough for any value of any type, and for the product of two signed ones.
__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

Wide widened(Type type, Word word) {
  return type.kind == 's' ? Wide{static_cast<std::int64_t>(as(type, word))} : Wide{as(type, word)};
}

Word field(Type type, Word value, Word position, Word length) {
  position &= 0xff;
  length &= 0xff;
  if (length == 0) return 0;
  const auto shifted = static_cast<Word>(widened(type, value) >> std::min<Word>(position, 64));
  return as({type.kind, static_cast<int>(std::min<Word>(length, 64))}, shifted);
}

Word permute(Word bytes, Word selectors) {
  Word result = 0;
  for (int k = 0; k < 4; ++k, selectors >>= 4) {
    Word byte = (bytes >> (8 * (selectors & 7))) & 0xff;
    if (selectors & 8) byte = byte & 0x80 ? 0xff : 0;
    result |= byte << (8 * k);
  }
  return result;
}

Word integer_op(const Instruction& instruction, const Operands& x) {
  const Type type = instruction.type;
  const Wide a = widened(type, x[0]);
  const Wide b = widened(type, x[1]);
  const Word count = std::min<Word>(x[1] & 0xffffffff, 64);
  const Word pair = (x[1] << 32) | (x[0] & 0xffffffff);
  switch (instruction.op) {
    case Op::add: return x[0] + x[1];
    case Op::sub: return x[0] - x[1];
    case Op::mul:
    case Op::mad: {
      const UnsignedWide product = static_cast<UnsignedWide>(a) * static_cast<UnsignedWide>(b);
      const auto part =
          static_cast<Word>(product >> (instruction.mode == Mode::hi ? type.bits : 0));
      return instruction.op == Op::mad ? part + x[2] : part;
    }
    // What a division by zero gives is not specified, and it does not trap.
    case Op::div: return b == 0 ? ~Word{0} : static_cast<Word>(a / b);
    case Op::rem: return b == 0 ? ~Word{0} : static_cast<Word>(a % b);
    case Op::neg: return -x[0];
    case Op::abs: return a < 0 ? -x[0] : x[0];
    case Op::min: return a < b ? x[0] : x[1];
    case Op::max: return a < b ? x[1] : x[0];
    case Op::bit_and: return x[0] & x[1];
    case Op::bit_or: return x[0] | x[1];
    case Op::bit_xor: return x[0] ^ x[1];
    case Op::bit_not: return ~x[0];
    case Op::shl: return static_cast<Word>(static_cast<UnsignedWide>(a) << count);
    case Op::shr: return static_cast<Word>(a >> count);
    case Op::shf:
      return instruction.mode == Mode::left ? (pair << (x[2] & 31)) >> 32 : pair >> (x[2] & 31);
    case Op::bfe: return field(type, x[0], x[1], x[2]);
    case Op::bfi: {
      const Word mask = field({'u', 64}, ~Word{0}, 0, x[3]) << (x[2] & 63);
      return (x[1] & ~mask) | ((x[0] << (x[2] & 63)) & mask);
    }
    case Op::popc: return std::popcount(as(type, x[0]));
    case Op::clz: return type.bits - std::bit_width(as(type, x[0]));
    case Op::prmt: return permute(pair, x[2]);
    case Op::setp: return compare(instruction, a, b);
    default: unknown(instruction);
  }
}

Word convert(const Instruction& instruction, Word word) {
  const Type to = instruction.type;
  const Type from = instruction.from;
  if (from.kind != 'f') {
    if (to.kind != 'f') return as(from, word);
    return from.kind == 's' ? to_word(to, static_cast<std::int64_t>(as(from, word)))
                            : to_word(to, as(from, word));
  }
  double value = to_double(from, word);
  if (instruction.mode == Mode::rni) value = std::nearbyint(value);
  if (instruction.mode == Mode::rzi) value = std::trunc(value);
  if (instruction.mode == Mode::rmi) value = std::floor(value);
  if (instruction.mode == Mode::rpi) value = std::ceil(value);
  if (to.kind == 'f') return to_word(to, value);
  if (std::isnan(value)) return from.bits == 64 || to.bits == 64 ? Word{1} << (to.bits - 1) : 0;
  const Wide limit = Wide{1} << (to.kind == 's' ? to.bits - 1 : to.bits);
  const auto whole = static_cast<Wide>(std::clamp(value, -0x1p100, 0x1p100));
  return static_cast<Word>(std::clamp<Wide>(whole, to.kind == 's' ? -limit : 0, limit - 1));
}

/// Several operands are packed, the first one lowest.
Word packed(const Instruction& instruction, const Operands& x) {
  const auto count = static_cast<int>(instruction.operands.size()) - instruction.outputs;
  const int bits = instruction.type.bits / count;
  Word result = 0;
  for (int k = 0; k < count; ++k) result |= as({'b', bits}, x.at(k)) << (k * bits);
  return result;
}

}  // namespace

Word as(Type type, Word value) {
  const int spare = 64 - type.bits;
  if (type.kind != 's') return value << spare >> spare;
  return static_cast<Word>(static_cast<std::int64_t>(value << spare) >> spare);
}

Word compute(const Instruction& instruction, const Word* registers) {
  Operands x = {};
  for (std::size_t k = instruction.outputs; k < instruction.operands.size(); ++k)
    x[k - instruction.outputs] = registers[instruction.operands[k]];
  const Type type = instruction.type;
  if (instruction.op == Op::mov) return packed(instruction, x);
  if (instruction.op == Op::selp) return x[2] & 1 ? x[0] : x[1];
  // Of two halves that are made at once, the first is the upper.
  if (instruction.op == Op::cvt && instruction.operands.size() == 3)
    return (as(type, convert(instruction, x[0])) << type.bits) |
           as(type, convert(instruction, x[1]));
  if (instruction.op == Op::cvt) return as(type, convert(instruction, x[0]));
  if (type.kind != 'f') return integer_op(instruction, x);
  return type.bits == 64 ? float_op<double>(instruction, x) : float_op<float>(instruction, x);
}

}  // namespace simulator
