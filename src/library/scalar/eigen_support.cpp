// Preserves derivatives that Eigen's own code would get wrong or lose.
#include "adjoin/detail/eigen_support.h"

#include <algorithm>
#include <cstring>

#include "adjoin/manipulation.h"
#include "adjoin/reductions.h"
#include "api/interop.h"
#include "library/compose.h"
#include "library/scalar/access.h"

namespace adjoin {
namespace {

/// Whether two values are the same number. Each use of a matrix's element is a separate `index` op.
bool are_one_number(const ir::Value* a, const ir::Value* b) {
  const ir::Op* first = a->defined_by(ir::OpCode::index);
  const ir::Op* second = b->defined_by(ir::OpCode::index);
  return a == b || (first && second && first->operands == second->operands);
}

/// If `total` is a sum of squares, the values that are squared. Otherwise empty.
ir::Values squared_terms(ir::Value* total) {
  // A limit, since adding a sum to itself repeatedly gives exponentially many terms.
  constexpr std::size_t most_terms = 1 << 20;
  ir::Values terms;
  for (ir::Values open = {total}; !open.empty();) {
    const ir::Value* value = open.back();
    open.pop_back();
    if (value->is_scalar_constant() && value->scalar.as_double() == 0) continue;
    if (!value->op || terms.size() == most_terms) return {};
    const auto& x = value->op->operands;
    if (value->defined_by(ir::OpCode::add)) {
      open.insert(open.end(), x.begin(), x.end());
      continue;
    }
    const bool is_fused = value->defined_by(ir::OpCode::fma);
    if ((!is_fused && !value->defined_by(ir::OpCode::mul)) || !are_one_number(x[0], x[1]))
      return {};
    terms.push_back(x[0]);
    if (is_fused) open.push_back(x[2]);
  }
  return terms;
}

bool is_in_a_decomposition(Location where) {
  constexpr std::array folders = {"Eigen/src/Householder/", "Eigen/src/Jacobi/",
                                  "Eigen/src/Eigenvalues/"};
  return where.file && std::ranges::any_of(folders, [&](const char* folder) {
           return std::strstr(where.file, folder) != nullptr;
         });
}

}  // namespace

Scalar detail::root_or_norm(const Scalar& x) {
  if (ScalarAccess::is_constant(x)) return sqrt(x, {});
  const Leaves terms = trace::Trace::apply([&](trace::Trace& trace) {
    Leaves leaves;
    for (ir::Value* term : squared_terms(ScalarAccess::value(trace, x)))
      leaves.push_back(trace.wrap(term));
    return leaves;
  });
  return terms.empty() ? sqrt(x, {}) : Scalar(norm(stack(terms, 0, {})), {});
}

Array detail::refuse_skipped_step(const Array& holds, const Scalar& left, Location where) {
  if (ScalarAccess::is_constant(left) || !is_in_a_decomposition(where)) return holds;
  constexpr std::string_view message =
      "Eigen's decomposition would skip a step at an element that is exactly zero, and lose that "
      "element's derivative; use aj::linalg, or make the zero a constant";
  const Array skips = holds & (abs(Operand(left)) <= std::numeric_limits<double>::min());
  if (!interop::has_value(skips)) return library::checked(holds, !skips, message);
  if (skips.item<bool>()) trace::reject(ErrorKind::value, "{}", message);
  return holds;
}

}  // namespace adjoin
