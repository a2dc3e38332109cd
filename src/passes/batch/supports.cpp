#include "passes/batch/supports.h"

#include <algorithm>
#include <cmath>

#include "ir/analysis/flow.h"
#include "ir/analysis/nest.h"
#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "support/origin.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// Each place gets a copy of the loop's body.
constexpr std::size_t most_places = 5;
/// With fewer iterations for each place, the whole loop is as fast in SIMD lanes.
constexpr std::int64_t fewest_iterations_for_a_place = 8;
/// Each takes a pass over the loop's body.
constexpr std::size_t most_centres_tried = 3;
/// A larger offset is no stencil's, and sums of smaller ones cannot overflow.
constexpr std::int64_t largest_offset = 1 << 20;

using ArraySupports = FlatMap<const Value*, std::vector<Support>>;

/// An integer as a value plus a constant.
std::pair<Value*, std::int64_t> without_offset(Value* x) {
  const Op* sum = x->defined_by(OpCode::add);
  if (!sum || !sum->operands[1]->is_constant()) return {x, 0};
  const auto [base, offset] = without_offset(sum->operands[0]);
  const std::int64_t more = sum->operands[1]->scalar.as_int();
  return more > -largest_offset && more < largest_offset ? std::pair(base, offset + more)
                                                         : std::pair(x, std::int64_t{0});
}

bool is_constant_zero(const Value* x) {
  if (x->defined_by(OpCode::stack)) return std::ranges::all_of(x->op->operands, is_constant_zero);
  if (is_tabulated(x)) return is_constant_zero(x->op->regions[0]->yields[x->position()]);
  return x->is_scalar_constant() && x->scalar.as_double() == 0 &&
         !std::signbit(x->scalar.as_double());
}

/// The iterations of a loop outside which a comparison is false, or a read is zero.
std::vector<Support> supports_of(const Op& op, const Loop& loop, const ArraySupports& arrays) {
  std::vector<Support> found;
  const auto note = [&](Value* position, Value* centre, const std::set<std::int64_t>& offsets) {
    const auto [index, shift] = without_offset(position);
    if (index != loop.index() || loop.body()->contains(centre->block)) return;
    Support& support = found.emplace_back(Support{.centre = centre});
    for (const std::int64_t offset : offsets) support.offsets.insert(offset - shift);
  };
  if (op.code == OpCode::eq && op.operands[0]->type == Type{DType::i64}) {
    for (const std::size_t k : {0, 1}) {
      const auto [centre, offset] = without_offset(op.operands[1 - k]);
      note(op.operands[k], centre, {offset});
    }
  } else if (const auto known =
                 op.code == OpCode::index ? arrays.find(op.operands[0]) : arrays.end();
             known != arrays.end()) {
    for (const Support& support : known->second) {
      if (support.axis + 1 < op.operands.size())
        note(op.operands[support.axis + 1], support.centre, support.offsets);
    }
  }
  return found;
}

/// Which of a loop's values are zero, or false, in the iterations that are not near one centre. All
/// start out so, and are struck off until nothing changes.
class Zeros {
 public:
  Zeros(const Op& loop, const ArraySupports& arrays, Value* centre)
      : loop_(loop), arrays_(arrays), iterations_{.centre = centre} {
    others_.insert(loop_.index());
    do {
      changed_ = false;
      visit(*loop_.body());
    } while (changed_);
  }

  bool is_zero(const Value* x) const {
    return loop_.body()->contains(x->block) ? !others_.contains(x) : is_constant_zero(x);
  }
  bool writes_only_zeros() const { return writes_only_zeros_; }
  const Support& iterations() const { return iterations_; }

 private:
  void strike(const Value* x) {
    if (x->type.is_reference() && !loop_.body()->contains(x->block)) writes_only_zeros_ = false;
    changed_ |= others_.insert(x).second;
  }

  void visit(const Block& block) {
    for (const Op* op : block.ops) {
      if (!op->regions.empty()) {
        visit_regions(*op);
      } else if (op->code != OpCode::acc_add || !is_zero(op->operands[1])) {
        for (const Value* reference : written_references(*op)) strike(reference);
        if (!gives_zero(*op))
          std::ranges::for_each(op->results, [&](const Value* x) { strike(x); });
      }
    }
  }

  void visit_regions(const Op& op) {
    if (is_loop(op)) strike(Loop(op).index());
    for (const Block* region : op.regions) visit(*region);
    for_each_flow(op, [&](const Value* from, const Value* to) {
      if (!is_zero(from)) strike(to);
    });
    for (std::size_t k = 0; is_loop(op) && k < Loop(op).output_count(); ++k) {
      const Combine combine = Loop(op).combine(k);
      if (combine != Combine::sum && combine != Combine::stack) strike(Loop(op).combined(k));
    }
  }

  bool gives_zero(const Op& op) {
    for (const Support& support : supports_of(op, loop_, arrays_)) {
      if (support.centre != iterations_.centre) continue;
      iterations_.offsets.insert(support.offsets.begin(), support.offsets.end());
      return true;
    }
    const Values& x = op.operands;
    const auto zero = [&](const Value* operand) { return is_zero(operand); };
    const Guards guards = guards_of(op.attributes);
    if (guards != Guards{}) return (guards[0] && zero(x[0])) || (guards[1] && zero(x[1]));
    switch (op.code) {
      case OpCode::index:
      case OpCode::reshape:
      case OpCode::cast:
      case OpCode::acc_open:
      case OpCode::acc_close:
      case OpCode::guarded_div: return zero(x[0]);
      case OpCode::stack:
      case OpCode::add:
      case OpCode::sub: return std::ranges::all_of(x, zero);
      case OpCode::bit_and: return std::ranges::any_of(x, zero);
      case OpCode::update: return zero(x[0]) && zero(x[1]);
      case OpCode::select: return zero(x[2]) && (zero(x[0]) || zero(x[1]));
      case OpCode::routine: return op.as<RoutineAttributes>().guarded && zero(x.back());
      default: return scales_a_zero(op);
    }
  }

  /// This may give a negative zero, which only a derivative is free to lose.
  bool scales_a_zero(const Op& op) const {
    const Phase phase = phase_of(op.where);
    if (phase != Phase::tangent && phase != Phase::cotangent) return false;
    const Values& x = op.operands;
    const auto is_ordinary = [](const Value* factor) {
      return factor->is_scalar_constant() && std::isnormal(factor->scalar.as_double());
    };
    const auto is_zero_product = [&] {
      return (is_zero(x[0]) && is_ordinary(x[1])) || (is_zero(x[1]) && is_ordinary(x[0]));
    };
    switch (op.code) {
      case OpCode::neg: return is_zero(x[0]);
      case OpCode::mul: return is_zero_product();
      case OpCode::div: return is_zero(x[0]) && is_ordinary(x[1]);
      case OpCode::fma: return is_zero_product() && is_zero(x[2]);
      default: return false;
    }
  }

  Loop loop_;
  const ArraySupports& arrays_;
  Support iterations_;
  ValueSet others_;
  bool writes_only_zeros_ = true;
  bool changed_ = false;
};

class SupportFinder {
 public:
  void visit(const Block& block) {
    for (const Op* op : block.ops) {
      for (const Block* region : op->regions) visit(*region);
      if (op->code == OpCode::for_loop && Loop(*op).is_tabulate()) visit_loop(*op);
      if (op->code == OpCode::dot && !is_reproducible(op->attributes)) visit_dot(*op);
    }
  }

  Supports found;

 private:
  void visit_loop(const Op& op) {
    const Loop loop(op);
    for (std::size_t k = 0; k < loop.output_count(); ++k) {
      for (Support support : known(loop.output(k))) {
        ++support.axis;
        if (!loop.body()->contains(support.centre->block))
          arrays_[loop.combined(k)].push_back(support);
      }
    }
    Values centres;
    walk(*loop.body(), [&](const Op& inner) {
      for (const Support& support : supports_of(inner, loop, arrays_)) {
        if (centres.size() < most_centres_tried && std::ranges::count(centres, support.centre) == 0)
          centres.push_back(support.centre);
      }
    });
    if (centres.empty() || (traits_of(op) & (stateful | reverse_rule)) != 0) return;
    for (Value* centre : centres) {
      if (try_centre(op, centre)) return;
    }
  }

  bool try_centre(const Op& op, Value* centre) {
    const Loop loop(op);
    const Zeros zeros(op, arrays_, centre);
    const auto places = std::ssize(zeros.iterations().offsets);
    if (!zeros.writes_only_zeros() || zeros.iterations().offsets.size() > most_places ||
        Ranges().of(loop.count()).high < places * fewest_iterations_for_a_place)
      return false;
    SparseLoop sparse{zeros.iterations()};
    for (std::size_t k = 0; k < loop.output_count(); ++k) {
      const bool is_linear = loop.combine(k) == Combine::sum || loop.combine(k) == Combine::stack;
      sparse.is_sparse.push_back(is_linear && is_float(loop.output(k)->dtype()) &&
                                 zeros.is_zero(loop.output(k)));
      if (sparse.is_sparse[k] && loop.combine(k) == Combine::stack)
        arrays_[loop.combined(k)].push_back(sparse.iterations);
    }
    // The other outputs need a copy of the whole loop, which must not write a second time.
    const bool writes = (traits_of(op) & touches_reference) != 0;
    const auto count = static_cast<std::size_t>(std::ranges::count(sparse.is_sparse, true));
    if (writes ? count < loop.output_count() : count == 0) return false;
    found.loops.emplace(&op, std::move(sparse));
    return true;
  }

  void visit_dot(const Op& op) {
    const auto& dot = op.as<DotAttributes>();
    for (const std::size_t side : {0, 1}) {
      for (const Support& support :
           dot.guards.at(side) ? known(op.operands[side]) : std::vector<Support>()) {
        const bool is_along_terms = (support.axis == side) == dot.transposed.at(side);
        if (!is_along_terms)
          arrays_[op.result()].push_back({side, support.centre, support.offsets});
        if (is_along_terms || !found.dots.contains(&op))
          found.dots[&op] = {side, support, is_along_terms};
      }
    }
  }

  std::vector<Support> known(const Value* array) const {
    const auto supports = arrays_.find(array);
    return supports == arrays_.end() ? std::vector<Support>() : supports->second;
  }

  ArraySupports arrays_;
};

}  // namespace

Supports find_supports(const Function& function) {
  SupportFinder finder;
  finder.visit(*function.body());
  return std::move(finder.found);
}

}  // namespace adjoin::passes
