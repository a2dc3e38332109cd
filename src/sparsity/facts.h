// The abstract values of the analysis. A `Fact` is what holds of a scalar in every run of a
// function, and `Facts` has the ops' transfer functions and the join.
#pragma once

#include "ir/ir.h"
#include "sparsity/index_sets.h"

namespace adjoin::sparsity {

struct Fact {
  enum class Kind : std::uint8_t {
    unreached,  // No run has given it a value yet.
    constant,
    zero,  // Zero, unless it is a product with inf or NaN.
    varies,
  };

  static Fact of(ir::Scalar value) {
    return {.bits = value.bits(), .dtype = value.dtype(), .kind = Kind::constant};
  }
  static Fact varying(IndexSet inputs = empty_set) {
    return {.inputs = inputs, .kind = Kind::varies};
  }

  bool is_constant() const { return kind == Kind::constant; }
  bool is_zero() const;
  ir::Scalar value() const;

  friend bool operator==(const Fact&, const Fact&) = default;

  std::int64_t bits = 0;
  /// The elements of the argument that it can depend on. Empty unless it varies.
  IndexSet inputs = empty_set;
  DType dtype = DType::f64;
  Kind kind = Kind::unreached;
};

class Facts {
 public:
  explicit Facts(Location where) : sets_(where), where_(where) {}

  IndexSets& sets() { return sets_; }
  Location where() const { return where_; }

  /// The fact for a scalar that may be either `a` or `b`. It equals `a` if `b` adds nothing.
  Fact join(const Fact& a, const Fact& b);
  /// `fact`, for a scalar that was selected by a condition or an index that depends on `inputs`.
  Fact picked_by(const Fact& fact, IndexSet inputs) {
    return inputs == empty_set ? fact : Fact::varying(sets_.unite(fact.inputs, inputs));
  }

  /// The result of an op on scalars. Pass `Fact::varying()` for the operands that the op does not
  /// have.
  Fact apply(const ir::Op& op, const Fact& a, const Fact& b, const Fact& c) {
    const bool all_vary = a.kind == Fact::Kind::varies && b.kind == Fact::Kind::varies &&
                          c.kind == Fact::Kind::varies;
    return all_vary ? depending_on(a, b, c) : apply_to_known(op, a, b, c);
  }
  /// One step of a sum, max or min, whose terms compiled code may take in any order.
  Fact combine(ir::Combine how, const Fact& total, const Fact& term);

  /// Whether a dependence was left out because a zero multiplies it.
  bool has_relied_on_zeros() const { return has_relied_on_zeros_; }

 private:
  Fact depending_on(const Fact& a, const Fact& b, const Fact& c) {
    return Fact::varying(sets_.unite(sets_.unite(a.inputs, b.inputs), c.inputs));
  }
  Fact apply_to_known(const ir::Op& op, const Fact& a, const Fact& b, const Fact& c);
  Fact vanishing_product(DType dtype, const Fact& a, const Fact& b);

  IndexSets sets_;
  Location where_;
  bool has_relied_on_zeros_ = false;
};

}  // namespace adjoin::sparsity
