#include "loops/schedule/split_ranges.h"

#include <algorithm>
#include <set>

#include "ir/analysis/flow.h"
#include "ir/analysis/piecewise.h"
#include "ir/analysis/queries.h"
#include "ir/analysis/ranges.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "loops/buffers/access.h"
#include "passes/optimise/simplify_rules.h"
#include "support/machine.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// A shorter subrange is about one vector, and not worth a copy of the body.
constexpr std::int64_t shortest_subrange = 12;
/// Aligning leaves up to two vectors to the loop with branches, which must be a small share.
constexpr std::int64_t shortest_aligned_subrange = 2048;
/// In elements: a cache line of f32, which no vector is wider than.
constexpr std::int64_t alignment = any_machine.caches.line_bytes / sizeof(float);
/// For all the copies of a body together.
constexpr std::size_t most_copied_ops = 1200;
/// Each gets a copy of the body. More may be worth threads.
constexpr std::int64_t most_rows_of_their_own_kinds = 4;

struct Subrange {
  std::int64_t first;
  std::int64_t count;
};

/// A long subrange gives up its ends, so that its vectors are aligned and it needs no tail.
Subrange aligned(std::int64_t first, std::int64_t end) {
  if (end - first < shortest_aligned_subrange) return {first, end - first};
  first += (alignment - (first % alignment)) % alignment;
  return {first, (end - first) / alignment * alignment};
}

/// Adds to `cuts` each index at which a position or a condition, or a part of one, changes form.
void add_cuts(const Value* value, const Loop& loop, PiecewiseForms& forms,
              std::set<std::int64_t>& cuts, int depth = 0) {
  constexpr int max_depth = 8;
  if (const Piecewise form = forms.of(value)) {
    if (form.index != loop.index()) return;
    for (const Segment& segment : form.segments) cuts.insert(segment.end);
  } else if (value->op && depth < max_depth && info(*value->op).has(elementwise)) {
    for (const Value* operand : value->op->operands) {
      if (operand->dtype() == value->dtype()) add_cuts(operand, loop, forms, cuts, depth + 1);
    }
  }
}

std::vector<Subrange> long_subranges(const Op& op, PiecewiseForms& forms) {
  const Loop loop(op);
  const std::int64_t count = loop.constant_count().value_or(0);
  if (count < shortest_subrange) return {};
  std::set<std::int64_t> cuts = {count};
  std::vector<const Op*> accesses;
  bool has_long_loop = false;
  walk(*loop.body(), [&](const Op& inner) {
    if (inner.code == OpCode::branch) add_cuts(inner.operands[0], loop, forms, cuts);
    if (inner.code == OpCode::index || is_write(inner)) accesses.push_back(&inner);
    has_long_loop |= is_independent(inner) && Loop(inner).constant_count() >= shortest_subrange;
  });
  // The position of a long row costs nothing beside its elements.
  if (has_long_loop) accesses.clear();
  for (const Op* access : accesses) {
    for (const Value* position : Access::of(*access).indices) add_cuts(position, loop, forms, cuts);
  }
  std::vector<Subrange> subranges;
  std::int64_t first = 0;
  for (const std::int64_t cut : cuts) {
    if (cut <= 0 || cut > count) continue;
    if (cut - first >= shortest_subrange && cut - first < count)
      subranges.push_back(aligned(first, cut));
    first = cut;
  }
  if ((subranges.size() + 1) * count_ops(*loop.body()) > most_copied_ops) return {};
  return subranges;
}

/// Whether the loop is a few rows whose own loops branch on which row it is, as the reverse of
/// reads at constant places does.
bool has_rows_of_their_own_kinds(const Op& op, PiecewiseForms& forms) {
  const Loop loop(op);
  const std::int64_t count = loop.constant_count().value_or(0);
  if (count < 2 || count > most_rows_of_their_own_kinds || !op.results.empty() ||
      count * count_ops(*loop.body()) > most_copied_ops / most_rows_of_their_own_kinds)
    return false;
  std::set<std::int64_t> cuts;
  walk(*loop.body(), [&](const Op& inner) {
    if (inner.code == OpCode::branch && inner.block != loop.body())
      add_cuts(inner.operands[0], loop, forms, cuts);
  });
  return std::ssize(cuts) == count;
}

/// Whether the loop only stores elements where they already are, as it does for the part of a
/// concatenation that was built in its place.
bool copies_onto_itself(const Block& body) {
  const auto is_idle = [&](const Op* op) {
    if (op->code != OpCode::store) return is_pure(*op) || op->code == OpCode::index;
    const Op* read = op->operands[1]->defined_by(OpCode::index);
    if (!read || read->operands.size() != 2 || op->operands.size() != 3) return false;
    const Value* source = read->operands[0];
    if (source->defined_by(OpCode::reshape)) source = source->op->operands[0];
    const Op* window = source->defined_by(OpCode::view);
    const auto from = offset_from(body.arguments[0], read->operands[1]);
    const auto to = offset_from(body.arguments[0], op->operands[2]);
    return window && window->operands[0] == op->operands[0] && from && to &&
           window->operands[1]->is_constant() &&
           *from + window->operands[1]->scalar.as_int() == *to;
  };
  return body.yields.empty() && std::ranges::all_of(body.ops, is_idle);
}

class RangeSplitter : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Values rewrite(const Op& op) override {
    if (op.code == OpCode::branch) {
      const Value* condition = (*this)(op.operands[0]);
      if (condition->is_constant())
        return splice(*op.regions[condition->scalar.as_int() ? 0 : 1], {});
    }
    if (!current_.empty() && op.regions.empty() && op.results.size() == 1) {
      if (Value* affine = within_subrange(op.result())) return {affine};
      if (Value* known =
              passes::decide_by_ranges(builder(), ranges_, op.code, (*this)(op.operands)))
        return {known};
    }
    if (op.code == OpCode::rem) return {remainder(op)};
    if (op.code != OpCode::for_loop || !is_independent(op)) return copy(op);
    if (has_rows_of_their_own_kinds(op, forms_)) {
      for (std::int64_t row = 0; row < Loop(op).constant_count(); ++row)
        splice(*op.regions[0], {builder().integer(row)});
      return {};
    }
    const std::vector<Subrange> subranges =
        is_in_remainder_ ? std::vector<Subrange>() : long_subranges(op, forms_);
    return subranges.empty() ? copy(op) : split(op, subranges);
  }

 private:
  /// Null unless the value is affine in the whole of a subrange that is being made.
  Value* within_subrange(const Value* value) {
    const Piecewise form = forms_.of(value);
    const auto found = current_.find(form.index);
    if (!form || found == current_.end()) return nullptr;
    const auto [subrange, i] = found->second;
    const Segment& segment =
        *std::ranges::upper_bound(form.segments, subrange.first, {}, &Segment::end);
    if (segment.end < subrange.first + subrange.count) return nullptr;
    const Expr affine = (Expr(builder(), i) * segment.slope) + segment.at(subrange.first);
    return affine.cast(value->dtype());
  }

  /// One that wraps round at most once needs no division, which no lanes have.
  Value* remainder(const Op& op) {
    const Range dividend = Ranges().of(op.operands[0]);
    const std::int64_t size = Ranges().of(op.operands[1]).low;
    if (!op.operands[1]->is_constant() || size <= 0 || dividend.low < -size ||
        dividend.high / 2 >= size)
      return copy(op)[0];
    Expr x(builder(), (*this)(op.operands[0]));
    if (dividend.low < 0) x = select(x < 0, x + size, x);
    return dividend.high < size ? x : select(x < size, x, x - size);
  }

  Values split(const Op& op, const std::vector<Subrange>& subranges) {
    Values totals;
    std::int64_t remainder = Loop(op).count()->scalar.as_int();
    for (const Subrange& subrange : subranges) {
      add_part(op, subrange.count, totals, [&](Expr i) {
        current_[Loop(op).index()] = {subrange, i};
        return i + subrange.first;
      });
      remainder -= subrange.count;
    }
    current_.erase(Loop(op).index());
    if (remainder == 0) return totals;
    is_in_remainder_ = true;
    add_part(op, remainder, totals, [&](Expr i) {
      for (const Subrange& subrange : subranges)
        i = select(i < subrange.first, i, i + subrange.count);
      return i;
    });
    is_in_remainder_ = false;
    return totals;
  }

  void add_part(const Op& op, std::int64_t count, Values& totals,
                const std::function<Expr(Expr)>& index_for) {
    Builder& b = builder();
    Block* body = b.region({{DType::i64}}, [&](const Values& i) {
      ranges_.set_loop_count(i[0], b.integer(count));
      return splice(*op.regions[0], {index_for({b, i[0]})});
    });
    if (copies_onto_itself(*body)) return;
    // The remainder is too scattered for lanes or threads.
    const LoopAttributes attributes{.outputs = op.as<LoopAttributes>().outputs,
                                    .independent = !is_in_remainder_};
    Values parts = b.create(op.code, {b.integer(count)}, attributes, {}, {body});
    for (std::size_t k = 0; k < totals.size(); ++k)
      parts[k] = b.emit(combining_op(Loop(op).combine(k)), {totals[k], parts[k]});
    totals = parts;
  }

  Ranges ranges_;
  PiecewiseForms forms_;
  /// By the index of each loop that is being split: the subrange being made, and its own index.
  FlatMap<const Value*, std::pair<Subrange, Value*>> current_;
  bool is_in_remainder_ = false;
};

}  // namespace

Function split_ranges(const Function& function) { return rewrite_with<RangeSplitter>(function); }

}  // namespace adjoin::loops
