#include "passes/optimise/localise_updates.h"

#include <algorithm>
#include <cmath>

#include "ir/analysis/nest.h"
#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "ir/op_info.h"
#include "passes/optimise/dead_code.h"
#include "passes/optimise/producer.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// Each gets a copy of the loop's body.
constexpr std::size_t most_places = 8;
/// A smaller array takes a few vectors to sweep, and an update of it within lanes is a scatter.
constexpr std::int64_t smallest_updated_array = 128;
/// Adds to an array cost more for each element than a sweep does.
constexpr double most_scattered_share = 0.25;

/// What a value of the loop is, away from the places that are updated.
struct Elsewhere {
  enum class Is : std::uint8_t { unknown, zero, truth, element };
  Is is = Is::unknown;
  Value* array = nullptr;
  Values indices;

  bool operator==(const Elsewhere&) const = default;
};
using Is = Elsewhere::Is;

/// The leading indices of a part of the array. A place from a comparison may lie outside it.
struct Place {
  Values indices;
  bool needs_clamping = false;

  bool operator==(const Place&) const = default;
};

struct LocalUpdate {
  Producer producer;
  Value* array = nullptr;
  std::vector<Place> places;
};

class ChangeFinder {
 public:
  explicit ChangeFinder(Value* result, Producer producer)
      : result_(result), update_{std::move(producer)} {
    for (const Producer::Level& level : update_.producer.levels)
      indices_.push_back(level.index->block->arguments[0]);
  }

  std::optional<LocalUpdate> run() && {
    for (const Producer::Level& level : update_.producer.levels) {
      for (const Op* op : level.ops) {
        if (!op->regions.empty() || op->results.size() != 1 ||
            (op->code != OpCode::index && (traits_of(*op) & may_fail)))
          return std::nullopt;
        facts_[op->result()] = derive(*op);
      }
    }
    const Elsewhere whole = of(update_.producer.element);
    if (whole.is != Is::element || whole.indices != indices_ ||
        whole.array->type != result_->type || update_.places.empty() ||
        update_.places.size() > most_places)
      return std::nullopt;
    update_.array = whole.array;
    return std::move(update_);
  }

 private:
  bool is_outside(const Value* value) const {
    return value->is_constant() || !result_->op->regions[0]->contains(value->block);
  }

  Elsewhere of(const Value* value) const {
    if (value->is_scalar_constant() && value->scalar.as_double() == 0) return {Is::zero};
    const auto found = facts_.find(value);
    return found == facts_.end() ? Elsewhere() : found->second;
  }

  void note(const Place& place) {
    if (std::ranges::count(update_.places, place) == 0) update_.places.push_back(place);
  }

  Elsewhere of_read(const Op& read) {
    Value* array = read.operands[0];
    const Values at = read.operands_from(1);
    if (!is_outside(array) || at.size() < indices_.size() ||
        array->type.dims != result_->type.dims ||
        !std::equal(indices_.begin(), indices_.end(), at.begin()))
      return {};
    for (std::size_t k = 0; k < most_places && array->defined_by(OpCode::update); ++k) {
      Values place = array->op->operands_from(2);
      place.resize(std::min(place.size(), indices_.size()));
      note({place});
      array = array->op->operands[0];
    }
    return is_zeros(array) ? Elsewhere{Is::zero} : Elsewhere{Is::element, array, at};
  }

  Elsewhere of_comparison(const Op& op) {
    for (const std::size_t side : {0, 1}) {
      if (op.operands[side] != indices_[0] || !is_outside(op.operands[1 - side]) ||
          !result_->type.dims[0].is_constant())
        continue;
      note({{op.operands[1 - side]}, true});
      return {op.code == OpCode::eq ? Is::zero : Is::truth};
    }
    return {};
  }

  /// For a short row that is listed element by element.
  Elsewhere of_stack(const Op& stack) const {
    Elsewhere row = of(stack.operands[0]);
    if (row.is != Is::element || row.indices.empty()) return {};
    for (std::int64_t k = 0; k < std::ssize(stack.operands); ++k) {
      const Elsewhere part = of(stack.operands[k]);
      if (part.indices.size() != row.indices.size()) return {};
      row.indices.back() = part.indices.back();
      if (part != row || !row.indices.back()->is_constant() ||
          row.indices.back()->scalar.as_int() != k)
        return {};
    }
    row.indices.pop_back();
    return row;
  }

  bool is_zero_product(const Op& op) const {
    const Guards guards = op.code == OpCode::guarded_mul ? guards_of(op.attributes) : Guards{};
    return std::ranges::any_of(std::array{0, 1}, [&](std::size_t side) {
      const Value* other = op.operands[1 - side];
      return of(op.operands[side]).is == Is::zero &&
             (guards.at(side) || is_integer(other->dtype()) ||
              (other->is_constant() && std::isfinite(other->scalar.cast(DType::f32).as_double())));
    });
  }

  Elsewhere derive(const Op& op) {
    const auto x = [&](std::size_t k) { return of(op.operands[k]); };
    switch (op.code) {
      case OpCode::index: return of_read(op);
      case OpCode::stack: return of_stack(op);
      case OpCode::eq:
      case OpCode::ne: return of_comparison(op);
      case OpCode::add:
        if (x(0).is == Is::zero) return x(1);
        [[fallthrough]];
      case OpCode::sub: return x(1).is == Is::zero ? x(0) : Elsewhere();
      case OpCode::neg:
      case OpCode::cast: return x(0).is == Is::zero ? x(0) : Elsewhere();
      case OpCode::bit_and:
        return x(0).is == Is::zero || x(1).is == Is::zero ? Elsewhere{Is::zero} : Elsewhere();
      case OpCode::mul:
      case OpCode::guarded_mul: return {is_zero_product(op) ? Is::zero : Is::unknown};
      case OpCode::fma: return is_zero_product(op) ? x(2) : Elsewhere();
      case OpCode::select:
        if (x(0).is == Is::zero) return x(2);
        return x(0).is == Is::truth || x(1) == x(2) ? x(1) : Elsewhere();
      default: return {};
    }
  }

  Value* result_;
  LocalUpdate update_;
  Values indices_;
  FlatMap<const Value*, Elsewhere> facts_;
};

/// Only these can tell the places apart.
bool may_change_little(Op& loop) {
  bool found = false;
  walk(loop, [&](const Op& op) {
    found |= (op.code == OpCode::index && op.operands[0]->defined_by(OpCode::update)) ||
             ((op.code == OpCode::eq || op.code == OpCode::ne) &&
              std::ranges::count(op.operands, Loop(loop).index()) > 0);
  });
  return found;
}

/// How many elements an op adds to, counting repeats.
double count_adds(const Op& op, const Value* accumulator) {
  if (op.regions.empty()) {
    if (std::ranges::count(op.operands, accumulator) == 0) return 0;
    return op.code == OpCode::acc_add ? estimate_size(op.operands[1]->type) : HUGE_VAL;
  }
  double adds = 0;
  for (const Block* region : op.regions) {
    for (const Op* inner : region->ops) adds += count_adds(*inner, accumulator);
  }
  if (adds == 0 || !is_loop(op)) return adds;
  const std::optional<std::int64_t> count = Loop(op).constant_count();
  return count ? adds * static_cast<double>(*count) : HUGE_VAL;
}

/// For total + scatter(zeros, ...), the `acc_close` and the total.
std::optional<std::pair<const Op*, Value*>> as_sum_with_scatter(const Value* sum) {
  const TabulateNest nest = TabulateNest::of(sum);
  const Op* add = nest.element ? nest.element->defined_by(OpCode::add) : nullptr;
  for (std::size_t side = 0; add && side < 2; ++side) {
    const Value* scattered = nest.read_in_step(add->operands[side]);
    Value* total = nest.read_in_step(add->operands[1 - side]);
    const Op* close = scattered ? scattered->defined_by(OpCode::acc_close) : nullptr;
    const Op* open = close ? close->operands[0]->op : nullptr;
    if (!total || !open || open->block != sum->block || !is_zeros(open->operands[0]) ||
        total->type != sum->type || scattered->type != sum->type ||
        sum->op->regions[0]->contains(total->block))
      continue;
    const std::vector<Op*>& ops = open->block->ops;
    const auto first = std::ranges::find(ops, open);
    const auto last = std::ranges::find(ops, close);
    double adds = 0;
    for (auto op = first + 1; op != last; ++op) adds += count_adds(**op, open->result());
    if (std::find(first, ops.end(), total->op) == ops.end() &&
        adds <= most_scattered_share * estimate_size(sum->type))
      return std::pair(close, total);
  }
  return std::nullopt;
}

struct Localisations {
  FlatMap<const Value*, LocalUpdate> updates;
  /// For each sum with a scatter, the scatter. For each such scatter's `acc_open`, the total.
  FlatMap<const Value*, Value*> scatters;
  FlatMap<const Op*, Value*> totals;
};

class Localiser : public Cloner {
 public:
  Localiser(Builder& builder, const Localisations& plan) : Cloner(builder), plan_(plan) {}

 protected:
  Values rewrite(const Op& op) override {
    if (const auto total = plan_.totals.find(&op); total != plan_.totals.end())
      return builder().create(op.code, {(*this)(total->second)}, op.attributes);
    Values results = copy(op);
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (const auto found = plan_.scatters.find(op.results[k]); found != plan_.scatters.end())
        results[k] = (*this)(found->second);
      if (const auto found = plan_.updates.find(op.results[k]); found != plan_.updates.end())
        results[k] = as_updates(found->second);
    }
    return results;
  }

 private:
  /// All parts are computed before any is written, so that the updates can be in place.
  Value* as_updates(const LocalUpdate& update) {
    Builder& b = builder();
    Value* array = (*this)(update.array);
    const Dims& dims = array->type.dims;
    std::vector<std::pair<Values, Value*>> parts;
    for (const Place& place : update.places) {
      Values at = (*this)(place.indices);
      if (place.needs_clamping)
        at[0] = Expr(b, at[0]).apply(OpCode::max, 0).apply(OpCode::min, dims[0].constant() - 1);
      const Dims rest(dims.begin() + std::ssize(at),
                      dims.begin() + std::ssize(update.producer.levels));
      parts.emplace_back(at, b.tabulate(rest, [&](const Values& inner) {
        return element(update.producer, concat(at, inner));
      }));
    }
    for (const auto& [at, part] : parts) array = b.update(array, part, at);
    return array;
  }

  Value* element(const Producer& producer, const Values& at) {
    for (std::size_t k = 0; k < at.size(); ++k) {
      bind(producer.levels[k].index, at[k]);
      for (const Op* op : producer.levels[k].ops) {
        if (op->code == OpCode::index && op->result()->type.is_scalar()) {
          bind(op->result(), read_past_updates((*this)(op->operands[0]),
                                               (*this)(op->operands_from(1)), most_places));
        } else {
          copy_op(*op);
        }
      }
    }
    return (*this)(producer.element);
  }

  /// An element, found without the updated array itself, so that nothing needs that any more.
  Value* read_past_updates(Value* array, const Values& at, std::size_t most) {
    Builder& b = builder();
    const Op* update = array->defined_by(OpCode::update);
    if (!update || most == 0) return b.index(array, at);
    const Values place = update->operands_from(2);
    Expr is_there(b, b.constant(Scalar::from_bool(true)));
    for (std::size_t k = 0; k < place.size(); ++k)
      is_there = equal(Expr(b, at[k]), place[k]) & is_there;
    Value* part = b.index(update->operands[1], {at.begin() + std::ssize(place), at.end()});
    return select(is_there, part, read_past_updates(update->operands[0], at, most - 1));
  }

  const Localisations& plan_;
};

}  // namespace

bool localise_updates(Function& function) {
  Localisations plan;
  FlatMap<const Value*, int> uses;
  walk(*function.body(), [&](Op& op) {
    if (op.code != OpCode::for_loop || !Loop(op).is_tabulate()) return;
    const bool is_candidate = may_change_little(op);
    for (Value* result : op.results) {
      if (!result->type.is_array() ||
          result->type.constant_size().value_or(smallest_updated_array) < smallest_updated_array)
        continue;
      if (const auto sum = as_sum_with_scatter(result)) {
        if (uses.empty()) for_each_use(function, [&](const Value* value) { ++uses[value]; });
        const auto [close, total] = *sum;
        if (uses[close->result()] > 1 || op.results.size() > 1 || !is_pure(op)) continue;
        plan.scatters[result] = close->result();
        plan.totals[close->operands[0]->op] = total;
      } else if (const auto producer = is_candidate ? producer_of(result) : std::nullopt) {
        if (auto update = ChangeFinder(result, *producer).run())
          plan.updates[result] = std::move(*update);
      }
    }
  });
  if (plan.updates.empty() && plan.scatters.empty()) return false;
  function = rewrite_with<Localiser>(function, plan);
  remove_dead_code(function);
  return true;
}

}  // namespace adjoin::passes
