#include "autodiff/kinks.h"

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/norms.h"
#include "ir/op_info.h"

namespace adjoin::autodiff {
namespace {

using namespace ir;

/// These bound the time that the searches from each product and from each `abs` take.
constexpr int most_factors = 4;
constexpr std::size_t most_followed_ops = 200;

constexpr KinkAttributes expanded{.is_expanded = true};

bool is_kink(const Op& op) {
  if (op.code == OpCode::scaled_root) return op.operands[0]->defined_by(OpCode::singular);
  return (op.code == OpCode::abs || op.code == OpCode::hypot || op.code == OpCode::sqrt) &&
         is_float(op.result()->dtype());
}

/// The ops from a value back to a kink that it is a multiple of.
using Chain = std::vector<const Op*>;

std::optional<std::pair<Chain, Chain>> as_square(const Op& op, int depth = 0);

/// Finds every chain that starts at `value`, as 0.5 * norm(v) / width has one to the norm. A square
/// is smooth, so no chain passes through one.
void find_chains(const Value* value, Chain chain, std::vector<Chain>& found, int depth = 0) {
  if (!value->op || depth > most_factors) return;
  const Op& op = *chain.emplace_back(value->op);
  if (is_kink(op)) {
    found.push_back(std::move(chain));
  } else if (op.code == OpCode::mul) {
    if (as_square(op, depth + 1)) return;
    for (const Value* factor : op.operands) find_chains(factor, chain, found, depth + 1);
  } else if (op.code == OpCode::div || op.code == OpCode::neg || op.code == OpCode::cast) {
    find_chains(op.operands[0], chain, found, depth + 1);
  }
}

/// If the op multiplies two multiples of one kink, as (2 * abs(x)) * abs(x) does, the chain of each
/// factor.
std::optional<std::pair<Chain, Chain>> as_square(const Op& op, int depth) {
  const bool has_one_factor = op.code == OpCode::scaled_square;
  if (op.code != OpCode::mul && op.code != OpCode::fma && !has_one_factor) return std::nullopt;
  if (!is_float(op.result()->dtype())) return std::nullopt;
  std::vector<Chain> firsts;
  std::vector<Chain> seconds;
  find_chains(op.operands[0], {}, firsts, depth);
  if (!firsts.empty()) find_chains(op.operands[has_one_factor ? 0 : 1], {}, seconds, depth);
  for (const Chain& first : firsts) {
    for (const Chain& second : seconds) {
      if (first.back() == second.back()) return std::pair(first, second);
    }
  }
  return std::nullopt;
}

/// The kink, if the op multiplies it by its square.
const Op* as_cube(const Op& op) {
  if (op.code != OpCode::mul || !op.operands[0]->op) return nullptr;
  const auto square = as_square(*op.operands[0]->op);
  const bool is_cube = square && op.operands[0]->op->code == OpCode::mul &&
                       square->first.back()->result() == op.operands[1];
  return is_cube ? op.operands[1]->op : nullptr;
}

/// The magnitude of the operand at which the op's slope is infinite, though its value is not.
std::optional<double> edge_of(const Op& op) {
  if (op.code == OpCode::asin || op.code == OpCode::acos || op.code == OpCode::acosh) return 1;
  const bool is_root = op.code == OpCode::pow && op.operands[1]->is_scalar_constant() &&
                       op.operands[1]->scalar.as_double() > 0 &&
                       op.operands[1]->scalar.as_double() < 1;
  return is_root || op.code == OpCode::sqrt ? std::optional(0.0) : std::nullopt;
}

/// Follows an op's result through the element-wise functions that are applied to it.
class CurvatureSearch {
 public:
  explicit CurvatureSearch(const Function& function) {
    walk(*function.body(), [&](const Op& op) {
      if (!info(op).has(elementwise) || !info(op).partial || !is_float(op.result()->dtype()))
        return;
      for (const Value* operand : op.operands) {
        if (!operand->is_constant()) users_[operand].push_back(&op);
      }
    });
  }

  bool is_curved(const Op& abs) { return leads_to(abs, curves); }

  /// Whether those functions may have a slope of 0 where `steep` has an infinite one, as in
  /// cos(sqrt(x)) at 0. A function that divides by `steep` is not finite there, so it is left
  /// alone.
  bool may_be_stationary(const Op& steep) {
    const auto divides = [&](const Op* user) {
      return user->code == OpCode::div && user->operands[1] == steep.result();
    };
    if (steep.code != OpCode::asin && std::ranges::any_of(users_[steep.result()], divides))
      return false;
    return leads_to(steep, [](const Op& op, const ValueSet& reached) {
      const auto varies = [&](const Value* x) { return reached.contains(x); };
      return op.code == OpCode::sin || op.code == OpCode::cos || op.code == OpCode::cosh ||
             op.code == OpCode::pow ||
             (op.code != OpCode::select && std::ranges::count_if(op.operands, varies) > 1);
    });
  }

 private:
  /// Whether the source's result reaches an op that `is_sought`. The search stops at the source's
  /// square, and at a product such as x * abs(x), since those lose no curvature.
  bool leads_to(const Op& source, bool (*is_sought)(const Op&, const ValueSet& reached)) {
    std::vector<const Value*> pending = {source.result()};
    ValueSet reached = {source.result()};
    for (std::size_t k = 0; k < pending.size() && k < most_followed_ops; ++k) {
      for (const Op* user : users_[pending[k]]) {
        if (const auto square = as_square(*user); square && square->first.back() == &source)
          continue;
        if (as_cube(*user) == &source) continue;
        if (is_sought(*user, reached)) return true;
        if (!is_product(*user) || !has_factor(*user, source.operands[0])) {
          if (reached.insert(user->result()).second) pending.push_back(user->result());
        }
      }
    }
    return false;
  }

  static bool is_product(const Op& op) {
    return op.code == OpCode::mul || op.code == OpCode::fma || op.code == OpCode::guarded_mul;
  }

  static bool has_factor(const Op& product, const Value* x, int depth = 0) {
    return std::ranges::any_of(std::span(product.operands).first(2), [&](const Value* factor) {
      return factor == x || (depth < most_factors && factor->defined_by(OpCode::mul) &&
                             has_factor(*factor->op, x, depth + 1));
    });
  }

  static bool curves(const Op& op, const ValueSet& reached) {
    const auto varies = [&](std::size_t k) { return reached.contains(op.operands[k]); };
    if (is_product(op)) return varies(0) && varies(1);
    if (op.code == OpCode::div || op.code == OpCode::guarded_div) return varies(1);
    if (op.code == OpCode::pow && op.operands[1]->is_constant())
      return op.operands[1]->scalar.as_double() == 2;
    return op.code == OpCode::scaled_square || info(op).has(curved);
  }

  FlatMap<const Value*, std::vector<const Op*>> users_;
};

class KinkExpander : public Cloner {
 public:
  KinkExpander(Builder& builder, const Function& source) : Cloner(builder), source_(source) {}

 protected:
  Values rewrite(const Op& op) override {
    if (op.results.size() != 1 || !op.result()->type.is_scalar()) return copy(op);
    // A `counts` that `resolve-masks` could not answer gets the safe answer.
    if (op.code == OpCode::counts) return {builder().constant(Scalar::from_bool(true))};
    if (const auto square = as_square(op))
      return {smooth_square(op.code, (*this)(op.operands), square->first, square->second)};
    if (const Op* kink = as_cube(op); kink && kink->code == OpCode::scaled_root) {
      const Expr cube(builder(), copy(op)[0]);
      return {select(is_at_tip(copy_of(kink->result())), cube.like(0), cube)};
    }
    if (const auto edge = edge_of(op);
        edge && !op.as<KinkAttributes>().is_expanded && search().may_be_stationary(op))
      return {with_singular_edge(op, *edge)};
    if (!is_kink(op) || op.code == OpCode::scaled_root || op.code == OpCode::sqrt ||
        op.as<KinkAttributes>().is_expanded || (op.code == OpCode::abs && !search().is_curved(op)))
      return copy(op);
    const Expr value(builder(), builder().emit(op.code, (*this)(op.operands), expanded));
    const Expr tip = root_of_squares(squares_of(op), value.like(1), value);
    return {select(is_at_tip(value), tip, value).apply(OpCode::with_value, value)};
  }

 private:
  CurvatureSearch& search() { return search_ ? *search_ : search_.emplace(source_); }

  Value* with_singular_edge(const Op& op, double edge) const {
    Values operands = (*this)(op.operands);
    const Expr is_at_edge = is_at_tip(copy_of(op.operands[0]).apply(OpCode::abs) - edge);
    operands[0] = builder().emit(OpCode::singular, {operands[0], is_at_edge},
                                 SingularAttributes{Singularity::reverse_mode});
    return builder().emit(op.code, operands, expanded);
  }

  Expr copy_of(Value* value) const { return {builder(), (*this)(value)}; }

  /// The square of a kink, written without the kink. For a norm it is there for its derivative, and
  /// has the right value only at zero.
  Expr squares_of(const Op& kink) const {
    if (kink.code == OpCode::sqrt) return copy_of(kink.operands[0]);
    if (kink.code == OpCode::abs) return square_of(kink.operands[0]);
    if (kink.code == OpCode::hypot)
      return square_of(kink.operands[0]) + square_of(kink.operands[1]);
    const Values& root = kink.operands;
    return (copy_of(root[0]->op->operands[0]) * copy_of(root[1])).apply(OpCode::with_value, 0.0);
  }

  Expr square_of(Value* value) const {
    const Expr x = copy_of(value);
    std::vector<Chain> chains;
    find_chains(value, {}, chains);
    if (chains.empty()) return x.apply(OpCode::scaled_square, 1.0);
    return x.wrap(smooth_square(OpCode::scaled_square, {x, x.like(1)}, chains[0], chains[0]));
  }

  /// A multiple of sqrt(0) is 0 whatever its factor, so it passes that factor no slope, not even
  /// the infinite one of an enclosing abs or norm.
  Value* times(const Chain& chain, Value* multiple, Value* factor) const {
    return builder().product(multiple, factor, {chain.back()->code == OpCode::sqrt, false});
  }

  /// Computes the chain's first value again, with `stand_in` in place of its kink.
  Expr rebuilt(const Chain& chain, Value* stand_in) const {
    for (std::size_t k = chain.size() - 1; k-- > 0;) {
      const Op& op = *chain[k];
      Values operands = (*this)(op.operands);
      const int place = op.operands[0] == chain[k + 1]->result() ? 0 : 1;
      operands[place] = stand_in;
      stand_in = op.code == OpCode::mul ? times(chain, stand_in, operands[1 - place])
                                        : builder().emit(op.code, operands, {}, result_types(op));
    }
    return {builder(), stand_in};
  }

  /// A product of two multiples of a kink, whose derivatives are those of the smooth square. `code`
  /// and `operands` are the product's.
  Value* smooth_square(OpCode code, Values operands, const Chain& first,
                       const Chain& second) const {
    const Op& kink = *first.back();
    if (kink.code == OpCode::abs) {
      operands[0] = rebuilt(first, copy_of(kink.operands[0]));
      if (code != OpCode::scaled_square) operands[1] = rebuilt(second, copy_of(kink.operands[0]));
      return builder().emit(code, operands);
    }
    const Expr norm = copy_of(kink.result());
    Expr smooth =
        norm.wrap(times(first, rebuilt(first, squares_of(kink)), rebuilt(second, norm.like(1))));
    if (code == OpCode::fma) smooth = smooth + operands[2];
    if (code == OpCode::scaled_square) smooth = smooth * operands[1];
    Value* value = builder().emit(code, operands);
    // The smooth form is used only at zero. Elsewhere a norm's square may overflow where the
    // product does not.
    if (kink.code != OpCode::sqrt) smooth = select(is_at_tip(norm), smooth, value);
    return smooth.apply(OpCode::with_value, value);
  }

  const Function& source_;
  std::optional<CurvatureSearch> search_;
};

}  // namespace

Function expand_kinks(const Function& function) {
  return rewrite_with<KinkExpander>(function, function);
}

}  // namespace adjoin::autodiff
