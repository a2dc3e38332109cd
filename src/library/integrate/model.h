// The user's right-hand side. It is traced once, and its ops are copied to each stage.
#pragma once

#include "adjoin/integrate.h"
#include "library/integrate/state.h"

namespace adjoin::integrate {

/// Two f64 vectors, with an element for each decision that a model makes (decisions.h).
struct Decisions {
  Array levels;
  Array margins;
};

class Model {
 public:
  /// `t` and `y` are examples.
  Model(detail::FlatModel fun, const Layout& layout, X t, const Vector& y);

  Vector operator()(X t, const Vector& y) const { return with_captures(captures_, t, y); }
  /// The traced arrays that the function uses besides its arguments.
  const Leaves& captures() const { return captures_; }
  Vector with_captures(const Leaves& captures, X t, const Vector& y) const;
  bool depends_on_time() const;

  void find_decisions();
  /// Whether that has found any on t or y. Only then has it `decisions`.
  bool decides() const { return decisions_ != nullptr; }
  Decisions decisions(X t, const Vector& y) const;
  /// How many of them, from the first, are only sums.
  std::int64_t summed_decisions() const;

 private:
  std::shared_ptr<const ir::Function> function_;
  std::shared_ptr<const ir::Function> decisions_;
  Leaves captures_;
};

}  // namespace adjoin::integrate
