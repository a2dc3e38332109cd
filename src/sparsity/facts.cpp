#include "sparsity/facts.h"

#include <bit>

#include "ir/ops/rules.h"

namespace adjoin::sparsity {
namespace {

using namespace ir;

constexpr Fact zero{.kind = Fact::Kind::zero};

/// Compiled code may round these ops differently, which could change a comparison or an index.
bool is_approximate(OpCode code) { return info(code).has(curved) && code != OpCode::sqrt; }

Fact evaluate(const Op& op, const Fact& a, const Fact& b, const Fact& c) {
  // A fast path, since most arithmetic on constants is index arithmetic.
  if (a.dtype == DType::i64 && (op.code == OpCode::add || op.code == OpCode::mul)) {
    const auto x = static_cast<std::uint64_t>(a.bits);
    const auto y = static_cast<std::uint64_t>(b.bits);
    Fact result = a;
    result.bits = static_cast<std::int64_t>(op.code == OpCode::add ? x + y : x * y);
    return result;
  }
  if (is_approximate(op.code)) return Fact::varying();
  const std::array operands = {a.value(), b.value(), c.value()};
  try {
    return Fact::of(info(op).evaluate_scalar(op, {operands.data(), op.operands.size()}));
  } catch (const Error&) {
    return Fact::varying();  // Not an error: the op may never run.
  }
}

}  // namespace

bool Fact::is_zero() const {
  if (kind != Kind::constant) return kind == Kind::zero;
  return is_float(dtype) ? std::bit_cast<double>(bits) == 0 : bits == 0;
}

Scalar Fact::value() const {
  return is_float(dtype) ? Scalar::from_double(dtype, std::bit_cast<double>(bits))
                         : Scalar::from_int(dtype, bits);
}

Fact Facts::join(const Fact& a, const Fact& b) {
  if (a == b || b.kind == Fact::Kind::unreached) return a;
  if (a.kind == Fact::Kind::unreached) return b;
  if (a.is_zero() && b.is_zero()) return zero;
  return Fact::varying(sets_.unite(a.inputs, b.inputs));
}

Fact Facts::combine(Combine how, const Fact& total, const Fact& term) {
  const bool are_constant = total.is_constant() && term.is_constant();
  const bool can_round = how == Combine::sum && is_float(total.dtype);
  if (are_constant && (!can_round || total.is_zero() || term.is_zero()))
    return Fact::of(ops::combine(how, total.value(), term.value()));
  if (total.is_zero() && term.is_zero()) return zero;
  return Fact::varying(sets_.unite(total.inputs, term.inputs));
}

Fact Facts::vanishing_product(DType dtype, const Fact& a, const Fact& b) {
  has_relied_on_zeros_ |= a.inputs != empty_set || b.inputs != empty_set;
  return is_float(dtype) ? zero : Fact::of(Scalar::from_int(dtype, 0));
}

Fact Facts::apply_to_known(const Op& op, const Fact& a, const Fact& b, const Fact& c) {
  if (op.code == OpCode::require) return a;
  const std::size_t count = op.operands.size();
  if (a.is_constant() && (count < 2 || b.is_constant()) && (count < 3 || c.is_constant()))
    return evaluate(op, a, b, c);
  const DType dtype = op.result()->dtype();
  switch (op.code) {
    case OpCode::with_value: return b;
    case OpCode::select:
      if (a.is_constant()) return a.bits != 0 ? b : c;
      return picked_by(join(b, c), a.inputs);
    case OpCode::mul:
    case OpCode::guarded_mul:
    case OpCode::bit_and:
      if (a.is_zero() || b.is_zero()) return vanishing_product(dtype, a, b);
      break;
    case OpCode::div:
    case OpCode::guarded_div:
      if (a.is_zero()) return vanishing_product(dtype, a, b);
      break;
    case OpCode::fma:
      if (a.is_zero() || b.is_zero())
        return combine(Combine::sum, vanishing_product(dtype, a, b), c);
      break;
    case OpCode::bit_or:
      if (dtype == DType::boolean && (a.bits != 0 || b.bits != 0)) return a.bits != 0 ? a : b;
      break;
    case OpCode::add:
    case OpCode::sub:
      if (a.is_zero() && b.is_zero()) return zero;
      break;
    case OpCode::neg:
    case OpCode::cast:
    case OpCode::singular:
    case OpCode::stop_gradient:
      if (a.is_zero() && is_float(dtype)) return zero;
      break;
    default: break;
  }
  return depending_on(a, b, c);
}

}  // namespace adjoin::sparsity
