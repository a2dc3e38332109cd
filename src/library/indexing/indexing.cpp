#include "adjoin/indexing.h"

#include <algorithm>

#include "adjoin/complex.h"
#include "adjoin/control.h"
#include "adjoin/creation.h"
#include "adjoin/debug.h"
#include "adjoin/derivatives.h"
#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "ir/expr.h"
#include "library/compose.h"
#include "library/grouping.h"
#include "library/indexing/index_plan.h"
#include "library/masks.h"
#include "library/primitives.h"

namespace adjoin {
namespace {

using ir::Builder;
using ir::OpCode;
using ir::Value;
using ir::Values;
using library::ElementType;
using library::has_mask;
using library::IndexPlan;
using library::Trace;
using library::without_masks;

Value* part_at(Builder& builder, Value* x, const Values& indices) {
  return indices.empty() ? x : builder.index(x, indices);
}

/// The type of `x` once `values` are stored in it. Only a weak `x` is promoted.
ElementType type_with(const Array& x, const Array& values, std::string_view name) {
  const ElementType own = trace::element_type(x);
  const ElementType given = trace::element_type(values);
  if (own.weak) return trace::promote(own, given);
  if (trace::category(given.dtype) > trace::category(own.dtype)) {
    trace::reject(
        ErrorKind::type,
        "{} cannot put {} values into an array of {}; convert one of them with aj::astype", name,
        given.dtype, own.dtype);
  }
  return own;
}

/// Gives each row of `values`, broadcast to a selection, to `write` in row-major order.
class RowWriter {
 public:
  RowWriter(Trace& trace, Value* array, const Selection& at, const Array& values,
            std::string_view name)
      : builder_(&trace.builder()),
        drops_(at.mode() == OutOfRange::drop),
        plan_(trace, array, at.indices(), at.mode()),
        values_(
            trace::broadcast(*builder_, trace.value(values, array->dtype()), plan_.dims(), name)) {}

  const IndexPlan& plan() const { return plan_; }
  bool is_single_row() const { return plan_.outer_dims().empty(); }

  using Write = detail::FunctionRef<Values(const Values& state, Value* row, const Values& indices)>;
  Values for_each_row(const Values& state, Write write) const {
    const auto body = [&](const Values& outer, const Values& carried) {
      const auto write_row = [&] {
        const Values indices = plan_.source(outer);
        return write(carried, part_at(*builder_, values_, outer), indices);
      };
      return drops_ ? builder_->branch(plan_.in_range(outer), write_row, [&] { return carried; })
                    : write_row();
    };
    return library::loop_nest(*builder_, plan_.outer_dims(), state, body);
  }

 private:
  Builder* builder_;
  bool drops_;
  IndexPlan plan_;
  Value* values_;
};

Value* replace(Builder& builder, Value* x, Value* part, const Values& indices) {
  return indices.empty() ? part : builder.update(x, part, indices);
}

using Write = Array (Selection::*)(const Operand&) const;

Array write_with_masks(const Selection& at, Write write, const Array& values) {
  const Selection plain = without_masks(at.array(), at.indices()).with(at.mode());
  return reshape((plain.*write)(values), at.array().shape());
}

/// For a write that treats the two parts of complex numbers alike.
Array write_parts(const Selection& at, Write write, const Array& values, std::string_view name) {
  return library::fused([&] {
    const ElementType type = type_with(at.array(), values, name);
    const library::Leaves both = {library::convert(at.array(), type),
                                  library::convert(values, type)};
    return library::on_parts(both, [&](const library::Leaves& parts) {
      return (parts[0].at(at.indices()).with(at.mode()).*write)(parts[1]);
    });
  });
}

/// The selected elements, with zeros for those that are dropped.
Array selected(const Selection& at, const Array& x) {
  const Selection same = x.at(at.indices()).with(at.mode());
  return at.mode() == OutOfRange::drop ? same.get(library::convert(0, trace::element_type(x)))
                                       : same.get();
}

/// Combines each selected row of `x` with its row of `values` by the op `code`, one row at a time.
Array combine_rows(const Selection& at, const Array& values, OpCode code, std::string_view name) {
  const Array& x = at.array();
  const ElementType type = type_with(x, values, name);
  return trace::apply(type.weak, [&](Trace& trace) {
    Value* array = trace.value(x, type.dtype);
    Builder& builder = trace.builder();
    const auto combine = [&](const Values& state, Value* row, const Values& place) {
      Value* combined = builder.emit(code, {part_at(builder, state[0], place), row});
      return Values{replace(builder, state[0], combined, place)};
    };
    return RowWriter(trace, array, at, values, name).for_each_row({array}, combine)[0];
  });
}

bool may_repeat(const std::vector<Index>& indices) {
  return std::ranges::any_of(indices, [](const Index& index) {
    return index.kind() == Index::Kind::positions && index.positions().ndim() > 0;
  });
}

Array multiply_complex(const Selection& at, const Array& values) {
  return library::fused([&] {
    const ElementType type = type_with(at.array(), values, "multiply");
    const Array x = library::convert(at.array(), type);
    const Array factors = library::convert(values, type);
    if (!may_repeat(at.indices()))
      return x.at(at.indices()).with(at.mode()).set(selected(at, x) * factors);
    // Counted from 1, so that 0 marks a position that is dropped.
    const Array places = selected(at, reshape(library::iota(x.size()) + 1, x.shape()));
    const Array flat_places = ravel(places);
    const Array flat_factors = ravel(broadcast_to(factors, places.shape()));
    const auto step = [&](const Array& k, const Array& flat) {
      const Array place = where(flat_places(k) == 0, flat.size(), flat_places(k) - 1);
      return flat.at(place).with(OutOfRange::drop).multiply(flat_factors(k));
    };
    return reshape(fori_loop(0, places.size(), step, ravel(x)), x.shape());
  });
}

/// How a scatter-add avoids losing precision in long sums.
enum class Totals : std::uint8_t {
  /// The compiler widens a long f32 sum by itself, if it can afford to (loops/sums/widen_sums.h).
  as_they_are,
  /// The array has 16-bit floats, and the sums are made in an f32 copy of it.
  in_a_copy,
  /// The array is too large to copy, so the terms for each position are summed separately first.
  grouped,
};

Totals totals_for(const ir::Type& array, const IndexPlan& plan) {
  constexpr std::int64_t most_elements_for_each_term = 16;
  const auto size = array.constant_size();
  const auto terms = ir::Type{array.dtype, plan.dims()}.constant_size();
  const bool is_dense = size && *size / most_elements_for_each_term <= terms.value_or(64);
  if (is_half(array.dtype)) return is_dense ? Totals::in_a_copy : Totals::grouped;
  const auto rows = ir::Type{array.dtype, plan.outer_dims()}.constant_size();
  const bool is_long = array.dtype == DType::f32 && size && rows > most_f32_terms;
  return is_long && !is_dense ? Totals::grouped : Totals::as_they_are;
}

/// Moves each position's total into the first row that is added there, and zeroes the other rows.
Array grouped_rows(Trace& trace, const Value* array, const IndexPlan& plan, const Array& values,
                   bool drops) {
  Builder& builder = trace.builder();
  Value* places = builder.tabulate(plan.outer_dims(), [&](const Values& outer) -> Value* {
    const auto flat_place = [&] {
      ir::Expr place(builder, builder.integer(0));
      std::size_t axis = 0;
      for (Value* index : plan.source(outer))
        place = place * builder.size(array->type.dims[axis++]) + index;
      return Values{place};
    };
    if (!drops) return flat_place()[0];
    return builder.branch(plan.in_range(outer), flat_place,
                          [&] { return Values{ir::element_count(builder, array->type)}; })[0];
  });
  const Array first = library::first_occurrences(ravel(trace.wrap(places)));
  Value* terms = trace::broadcast(builder, trace.value(values, array->dtype()), plan.dims(), "add");
  const ir::Dims flat = {trace.dim(first.size()), trace::product(builder, plan.row_dims())};
  const Array rows = astype(trace.wrap(trace::reshape_unchecked(builder, terms, flat)),
                            is_half(array->dtype()) ? DType::f32 : DType::f64);
  const Array totals = zeros_like(rows).at(first).add(rows);
  return trace.wrap(trace::reshape_unchecked(builder, trace.value(totals), plan.dims()));
}

/// A chain of pairwise extrema would give the last of several ties half of the derivative.
Array extremum_of_rows(const Selection& at, const Array& values, OpCode code,
                       std::string_view name) {
  const Array& x = at.array();
  library::require_order(name, {x, values});
  Array best = combine_rows(at, values, code, name);
  if (!trace::is_traced(best) || library::is_running_at_once() || !is_float(best.dtype()) ||
      !may_repeat(at.indices()))
    return best;
  const auto add_to = [&](const Array& start, const Array& terms) {
    return start.at(at.indices()).with(at.mode()).add(terms);
  };
  const Array stays = x == best;
  const Array wins = values == selected(at, best);
  const Array total = add_to(where(stays, x, 0), where(wins, values, 0));
  const Array count = add_to(astype(stays, DType::i64), astype(wins, DType::i64));
  return library::with_derivative(
      astype(total / count, best.dtype()), [&](const Array&) { return stop_gradient(best); },
      [](const Array&, const Array&, const Array& tangent) { return tangent; });
}

}  // namespace

Index::Index(Array positions, Location where)
    : kind_(Kind::positions), positions_(std::move(positions)) {
  detail::note(where);
}

Index::Index(Slice slice, Location where) : kind_(Kind::slice), slice_(std::move(slice)) {
  detail::note(where);
}

Index::Index(Window window, Location where) : kind_(Kind::window), window_(std::move(window)) {
  detail::note(where);
}

Index::Index(IndexMarker marker, Location where)
    : kind_(marker == newaxis ? Kind::newaxis : Kind::ellipsis) {
  detail::note(where);
}

Selection Array::at(std::vector<Index> indices) const { return {*this, std::move(indices)}; }

Array Selection::get(Location where) const {
  detail::note(where);
  if (mode_ == OutOfRange::drop)
    trace::reject(
        ErrorKind::value,
        "a read cannot drop an element; give it a value to fill in, as in x.at(i).get(fill)");
  if (has_mask(indices_)) return without_masks(array_, indices_).with(mode_).get();
  return library::rearranged(array_, [&](Builder& builder, Value* array) {
    const IndexPlan plan(*Trace::current(), array, indices_, mode_);
    if (Value* view = plan.as_view()) return view;
    return builder.tabulate(plan.outer_dims(), [&](const Values& outer) {
      return builder.index(array, plan.source(outer));
    });
  });
}

Array Selection::get(const Operand& fill) const {
  library::require_scalar(fill, "get");
  if (has_mask(indices_)) return without_masks(array_, indices_).get(fill);
  if (mode_ == OutOfRange::clamp) return get(Location{});
  const ElementType type = type_with(array_, fill, "get");
  if (is_complex(type.dtype)) {
    return library::on_parts(
        {array_, library::convert(fill, type)},
        [&](const library::Leaves& parts) { return parts[0].at(indices_).get(parts[1]); });
  }
  return trace::apply(type.weak, [&](Trace& trace) {
    Value* array = trace.value(array_, type.dtype);
    const IndexPlan plan(trace, array, indices_, OutOfRange::drop);
    Builder& builder = trace.builder();
    Value* filler =
        trace::broadcast(builder, trace.value(fill, type.dtype), plan.row_dims(), "get");
    return builder.tabulate(plan.outer_dims(), [&](const Values& outer) {
      return builder.branch(
          plan.in_range(outer), [&] { return Values{part_at(builder, array, plan.source(outer))}; },
          [&] { return Values{filler}; })[0];
    });
  });
}

Array Selection::set(const Operand& values) const {
  if (has_mask(indices_)) return write_with_masks(*this, &Selection::set, values);
  if (trace::any_complex({array_, values}))
    return write_parts(*this, &Selection::set, values, "set");
  const ElementType type = type_with(array_, values, "set");
  return trace::apply(type.weak, [&](Trace& trace) {
    Value* array = trace.value(array_, type.dtype);
    const auto overwrite = [&](const Values& state, Value* row, const Values& indices) {
      return Values{replace(trace.builder(), state[0], row, indices)};
    };
    return RowWriter(trace, array, *this, values, "set").for_each_row({array}, overwrite)[0];
  });
}

Array Selection::add(const Operand& values) const {
  if (has_mask(indices_)) return write_with_masks(*this, &Selection::add, values);
  if (trace::any_complex({array_, values}))
    return write_parts(*this, &Selection::add, values, "add");
  const ElementType type = type_with(array_, values, "add");
  return trace::apply(type.weak, [&](Trace& trace) {
    Value* array = trace.value(array_, type.dtype);
    Builder& builder = trace.builder();
    const RowWriter writer(trace, array, *this, values, "add");
    if (writer.is_single_row() || array->type.is_scalar()) {
      const auto add_to_row = [&](const Values& state, Value* row, const Values& indices) {
        Value* total = builder.emit(OpCode::add, {part_at(builder, state[0], indices), row});
        return Values{replace(builder, state[0], total, indices)};
      };
      return writer.for_each_row({array}, add_to_row)[0];
    }
    const Totals totals =
        may_repeat(indices_) ? totals_for(array->type, writer.plan()) : Totals::as_they_are;
    if (totals == Totals::grouped) {
      const auto traced_loops = debug::disable_jit(false);
      const Array rows =
          grouped_rows(trace, array, writer.plan(), values, mode_ == OutOfRange::drop);
      return trace.value(
          combine_rows({trace.wrap(array), indices_, mode_}, rows, OpCode::add, "add"));
    }
    const DType working = totals == Totals::in_a_copy ? DType::f32 : type.dtype;
    Value* accumulator = builder.emit(OpCode::acc_open, {builder.cast(array, working)});
    writer.for_each_row({}, [&](const Values& /*state*/, Value* row, const Values& indices) {
      builder.write(OpCode::acc_add, accumulator, builder.cast(row, working), indices);
      return Values();
    });
    return builder.cast(builder.emit(OpCode::acc_close, {accumulator}), type.dtype);
  });
}

Array Selection::subtract(const Operand& values) const {
  // Convert first, since negating in a narrower or an unsigned type would wrap.
  return library::fused(
      [&] { return add(-library::convert(values, type_with(array_, values, "subtract"))); });
}

Array Selection::multiply(const Operand& values) const {
  if (has_mask(indices_)) return write_with_masks(*this, &Selection::multiply, values);
  if (trace::any_complex({array_, values})) return multiply_complex(*this, values);
  return combine_rows(*this, values, OpCode::mul, "multiply");
}

Array Selection::min(const Operand& values) const {
  if (has_mask(indices_)) return write_with_masks(*this, &Selection::min, values);
  return extremum_of_rows(*this, values, OpCode::min, "min");
}

Array Selection::max(const Operand& values) const {
  if (has_mask(indices_)) return write_with_masks(*this, &Selection::max, values);
  return extremum_of_rows(*this, values, OpCode::max, "max");
}

Array take(const Operand& x, const Operand& positions, std::optional<int> axis) {
  if (!axis) return take(ravel(x), positions, 0);
  library::require_integers(positions, "the positions of take");
  std::vector<Index> indices(trace::resolve_axis(*axis, x.ndim()), slice());
  indices.emplace_back(positions, Location{});
  return x.at(std::move(indices)).get();
}

Array take_along_axis(const Operand& x, const Operand& positions, int axis) {
  library::require_integers(positions, "the positions of take_along_axis");
  library::require_rank(positions, x.ndim(), "take_along_axis");
  const std::size_t chosen = trace::resolve_axis(axis, x.ndim());
  return library::fused([&] {
    std::vector<Index> indices;
    for (const Size& size : x.shape()) {
      std::vector<Size> shape(x.ndim() - indices.size(), 1);
      shape.front() = size;
      indices.emplace_back(indices.size() == chosen ? Array(positions)
                                                    : reshape(library::iota(size), shape));
    }
    return x.at(std::move(indices)).get();
  });
}

}  // namespace adjoin
