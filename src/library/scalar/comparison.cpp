// Comparing `Scalar`s, and branching on the outcome.
#include "library/scalar/access.h"
#include "trace/record/watcher.h"

namespace adjoin {

using detail::ScalarAccess;
using detail::ScalarOp;

Comparison ScalarAccess::comparison(Number holds, Location where) {
  Comparison result;
  result.holds_ = holds;
  result.where_ = where;
  return result;
}

namespace {

/// Boost's `erf` returns a constant at exactly zero, so its normal `cdf` would have slope 0 at the
/// mean. The code for the numbers around zero gives the same value there, and the true slope.
bool is_boosts_shortcut(ScalarOp relation, const Scalar& a, const Scalar& b, Location where) {
  return relation == ScalarOp::equal && !ScalarAccess::is_constant(a) &&
         ScalarAccess::is_constant(b) && ScalarAccess::number(b).value == 0 && where.file &&
         std::string_view(where.file).ends_with("boost/math/special_functions/erf.hpp");
}

}  // namespace

Comparison detail::compare(ScalarOp relation, const Scalar& a, const Scalar& b, Location where) {
  if (is_boosts_shortcut(relation, a, b, where)) return Comparison(false);
  const Number holds = apply(relation, ScalarAccess::number(a), ScalarAccess::number(b), where);
  refuse_skipped_step(holds, a, where);
  return ScalarAccess::comparison(holds, where);
}

bool Comparison::decide() const {
  const bool is_constant = record::is_constant(holds_);
  const Location where = where_.file || is_constant ? where_ : trace::here();
  detail::BranchWatcher* watcher = detail::cursor.watcher;
  if (const std::optional<bool> chosen = watcher ? watcher->choose(holds_, where) : std::nullopt)
    return *chosen;
  if (!is_constant && !record::Recorder::of(holds_).can_decide(holds_)) {
    fail(ErrorKind::trace, where,
         "C++ branched on a comparison of aj::Scalars, but inside vmap, a loop body, a branch, or "
         "code for export or a real-time call they have no values yet; use aj::select, aj::where, "
         "aj::cond or aj::while_loop, or wrap the code that branches in aj::trace_branches");
  }
  const bool holds = is_constant ? holds_.value != 0 : record::Recorder::of(holds_).decide(holds_);
  if (watcher) watcher->saw(holds, where);
  return holds;
}

Comparison::operator Operand() const { return record::pack({holds_}, {DType::boolean}); }

Comparison Comparison::operator!() const {
  return ScalarAccess::comparison(record::compute(ScalarOp::invert, {holds_}), where_);
}

Comparison Comparison::operator&(const Comparison& other) const {
  return ScalarAccess::comparison(record::compute(ScalarOp::both, {holds_, other.holds_}),
                                  where_.file ? where_ : other.where_);
}

Comparison Comparison::operator|(const Comparison& other) const {
  return ScalarAccess::comparison(record::compute(ScalarOp::either, {holds_, other.holds_}),
                                  where_.file ? where_ : other.where_);
}

Scalar select(const Comparison& condition, const Scalar& if_true, const Scalar& if_false) {
  return ScalarAccess::scalar(record::compute(
      ScalarOp::select, {ScalarAccess::number(condition), ScalarAccess::number(if_true),
                         ScalarAccess::number(if_false)}));
}

}  // namespace adjoin
