#include "sparsity/fact_array.h"

#include <algorithm>
#include <cstdlib>

#include "sparsity/pattern.h"

namespace adjoin::sparsity {
namespace {

using runtime::Extents;

/// An access that could touch more parts than this is taken to touch the whole array. That keeps a
/// gather or scatter at unknown positions linear, and its pattern is almost dense anyway.
constexpr std::int64_t most_distinct_parts = 1024;

std::int64_t fact_count(const Extents& shape) {
  if (std::ranges::count(shape, 0) > 0) return 0;
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (std::abs(size) > most_elements / count) return most_elements + 1;
    count *= std::abs(size);
  }
  return count;
}

Fact written(Facts& facts, const Fact& old, const Fact& fact, Write how) {
  if (how == Write::replace) return fact;
  if (how == Write::perhaps_replace) return facts.join(old, fact);
  const Fact sum = facts.combine(ir::Combine::sum, old, fact);
  return how == Write::add ? sum : facts.join(old, sum);
}

}  // namespace

Datum Datum::filled(const Facts& facts, const Extents& shape, const Fact& fill) {
  if (shape.empty()) return {fill};
  const std::int64_t count = fact_count(shape);
  if (count > most_elements) {
    fail(ErrorKind::memory, facts.where(),
         "cannot find the sparsity pattern of a function with an array of over {} elements; use "
         "aj::jvp or aj::vjp for products with the matrix, or split the function",
         most_elements);
  }
  return {.array = std::make_shared<FactArray>(shape, FactList(count, fill))};
}

Datum Datum::of(const Facts& facts, const ir::Tensor& constant) {
  if (constant.size() > most_elements) return filled(facts, constant.shape(), Fact::varying());
  FactList list(constant.size(), Fact::of(ir::Scalar::from_int(constant.dtype(), 0)));
  for (std::int64_t k = 0; k < constant.size(); ++k) list.set(k, Fact::of(constant.get(k)));
  return {.array = std::make_shared<FactArray>(constant.shape(), std::move(list))};
}

Datum Datum::copy() const {
  return {scalar, array ? std::make_shared<FactArray>(*array) : nullptr};
}

Fact Datum::summary(Facts& facts) const { return array ? array->summary(facts) : scalar; }

bool Datum::widen(Facts& facts, const Datum& other) {
  if (!array) {
    const Fact before = scalar;
    scalar = facts.join(before, other.scalar);
    return scalar != before;
  }
  if (array == other.array) return false;
  *this = copy();
  return array->widen(facts, *other.array);
}

void Datum::widen_all(Facts& facts, const Fact& fact) {
  *this = copy();
  if (array) {
    array->widen_all(facts, fact);
  } else {
    scalar = facts.join(scalar, fact);
  }
}

FactArray::FactArray(Extents shape, FactList list, std::int64_t first)
    : shape_(std::move(shape)), list_(std::move(list)), first_(first), size_(fact_count(shape_)) {}

Fact FactArray::summary(Facts& facts) const {
  if (summary_) return *summary_;
  Fact all = anywhere_;
  for (std::int64_t k = 0; k < size_; ++k) all = facts.join(all, list_[first_ + k]);
  summary_ = all;
  return all;
}

FactArray::Places FactArray::locate(Facts& facts, Indices indices) const {
  Places places{.part_size = 1};
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    const std::int64_t stored = std::abs(shape_[axis]);
    places.first *= stored;
    if (axis >= indices.size()) {
      places.part_size *= stored;
    } else if (!indices[axis].is_constant() || shape_[axis] == unknown_size) {
      places.count *= stored;
      places.is_exact = false;
      places.inputs = facts.sets().unite(places.inputs, indices[axis].inputs);
    } else if (indices[axis].bits < 0 || indices[axis].bits >= stored) {
      places.count = 0;
    } else {
      places.first += indices[axis].bits;
    }
  }
  return places;
}

std::int64_t FactArray::start_of(const Places& places, Indices indices, std::int64_t number) const {
  std::int64_t start = places.first;
  std::int64_t stride = places.part_size;
  for (std::size_t axis = indices.size(); axis > 0 && number > 0; --axis) {
    const std::int64_t stored = std::abs(shape_[axis - 1]);
    if (!indices[axis - 1].is_constant()) {
      start += stride * (number % stored);
      number /= stored;
    }
    stride *= stored;
  }
  return start;
}

Datum FactArray::part_at(Facts& facts, std::int64_t start, std::size_t axes) const {
  if (axes == shape_.size()) return {at(facts, start)};
  const Extents inner(shape_.begin() + static_cast<std::ptrdiff_t>(axes), shape_.end());
  const auto row = std::make_shared<FactArray>(inner, list_, first_ + start);
  row->anywhere_ = anywhere_;
  return {.array = row};
}

Datum FactArray::read(Facts& facts, Indices indices) const {
  const Places places = locate(facts, indices);
  if (places.count == 1 && places.inputs == empty_set)
    return part_at(facts, places.first, indices.size());
  const Extents inner(shape_.begin() + std::ssize(indices), shape_.end());
  if (places.count == 0) return Datum::filled(facts, inner, {});
  const bool is_whole = inner.empty() && places.count == size_;
  if (is_whole || places.count > most_distinct_parts)
    return Datum::filled(facts, inner, facts.picked_by(summary(facts), places.inputs));
  Datum result = part_at(facts, places.first, indices.size());
  for (std::int64_t number = 1; number < places.count; ++number)
    result.widen(facts, part_at(facts, start_of(places, indices, number), indices.size()));
  if (places.inputs != empty_set) result.widen_all(facts, Fact::varying(places.inputs));
  return result;
}

void FactArray::write(Facts& facts, Indices indices, const Datum& part, Write how) {
  const Places places = locate(facts, indices);
  const bool adds = how == Write::add || how == Write::perhaps_add;
  if (!places.is_exact) how = adds ? Write::perhaps_add : Write::perhaps_replace;
  const bool has_our_shape =
      part.array &&
      std::ranges::equal(part.array->shape_, std::span(shape_).subspan(indices.size()));
  const bool is_anywhere = places.count > most_distinct_parts;
  const Fact any = has_our_shape && !is_anywhere ? Fact() : part.summary(facts);
  if (is_anywhere) {
    const Fact fact = facts.picked_by(any, places.inputs);
    widen_all(facts, adds && !fact.is_zero() ? Fact::varying(fact.inputs) : fact);
    return;
  }
  // An element may really hold `anywhere_`, so the addition must apply to that fact too.
  if (adds && anywhere_.kind != Fact::Kind::unreached) widen_all(facts, Fact::varying());
  for (std::int64_t number = 0; number < places.count; ++number) {
    const std::int64_t start = first_ + start_of(places, indices, number);
    for (std::int64_t k = 0; k < places.part_size; ++k) {
      const Fact given =
          facts.picked_by(has_our_shape ? part.array->at(facts, k) : any, places.inputs);
      const Fact fact = written(facts, list_[start + k], given, how);
      list_.set(start + k, fact);
      if (summary_) summary_ = facts.join(*summary_, fact);
    }
  }
}

Datum FactArray::reshaped(Facts& facts, const Extents& shape) const {
  const bool are_sizes_known =
      std::ranges::count(shape, unknown_size) + std::ranges::count(shape_, unknown_size) == 0;
  if (shape.empty() || !are_sizes_known || fact_count(shape) != size_)
    return Datum::filled(facts, shape, summary(facts));
  const auto result = std::make_shared<FactArray>(*this);
  result->shape_ = shape;
  return {.array = result};
}

bool FactArray::widen(Facts& facts, const FactArray& other) {
  if (shape_ != other.shape_) {
    const Fact before = summary(facts);
    const Fact all = facts.join(before, other.summary(facts));
    const Extents any_shape(shape_.size(), unknown_size);
    const bool changed = all != before || shape_ != any_shape;
    *this = FactArray(any_shape, FactList(1, all));
    return changed;
  }
  summary_.reset();
  const Fact before = anywhere_;
  anywhere_ = facts.join(before, other.anywhere_);
  bool changed = anywhere_ != before;
  if (list_.size() == size_ && other.list_.size() == size_ && before.kind == Fact::Kind::unreached)
    return list_.widen(facts, other.list_) || changed;
  for (std::int64_t k = 0; k < size_; ++k) {
    const Fact own = at(facts, k);
    const Fact both = facts.join(own, other.list_[other.first_ + k]);
    if (both == own) continue;
    list_.set(first_ + k, both);
    changed = true;
  }
  return changed;
}

void FactArray::widen_all(Facts& facts, const Fact& fact) {
  anywhere_ = facts.join(anywhere_, fact);
  if (summary_) summary_ = facts.join(*summary_, fact);
}

}  // namespace adjoin::sparsity
