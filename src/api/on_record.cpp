#include "api/on_record.h"

#include <algorithm>
#include <cmath>

#include "trace/record/emit.h"
#include "trace/record/replay.h"

namespace adjoin::trace {
namespace {

using detail::Derived;
using record::Number;
using record::Numbers;

/// Each row makes the program longer. With more, the IR does better, with a lane for each.
constexpr std::size_t most_replayed_rows = 4;

bool fits_a_record(const ir::Type& type) {
  return type.dtype == DType::f64 && type.constant_size().value_or(0) > 0;
}

Numbers as_constants(std::span<const double> values) {
  Numbers numbers;
  numbers.reserve(values.size());
  for (const double value : values) numbers.push_back({value});
  return numbers;
}

std::vector<double> values_in(std::span<const Number> numbers) {
  std::vector<double> values(numbers.size());
  std::ranges::transform(numbers, values.begin(), &Number::value);
  return values;
}

bool are_finite(std::span<const Number> numbers) {
  return std::ranges::all_of(numbers, [](Number x) { return std::isfinite(x.value); });
}

bool are_constants(std::span<const Number> numbers) {
  return std::ranges::all_of(numbers, record::is_constant);
}

/// Row-major, by whichever mode needs fewer sweeps.
Numbers jacobian_by(const record::Replay& replay, std::size_t rows, std::size_t columns,
                    std::size_t outputs) {
  Numbers matrix(rows * columns);
  const bool is_forward = columns <= rows;
  for (std::size_t seed = 0; seed < std::min(rows, columns); ++seed) {
    Numbers seeds(is_forward ? columns : outputs);
    seeds[seed] = {1};
    const Numbers line = is_forward ? replay.push(seeds) : replay.pull(seeds);
    for (std::size_t k = 0; k < std::max(rows, columns); ++k)
      matrix[is_forward ? (k * columns) + seed : (seed * columns) + k] = line[k];
  }
  return matrix;
}

}  // namespace

std::optional<OnRecord> OnRecord::of(Trace& trace, const OpenClosure& open,
                                     const Leaves& arguments) {
  record::Recorder* recorder = trace.used_recorder();
  const std::shared_ptr<record::Record> record = recorder ? recorder->find(open.block) : nullptr;
  if (!record || !open.block->ops.empty()) return std::nullopt;
  if (!record->is_live() &&
      (record->size() < record::long_record || trace.is_being_differentiated()))
    return std::nullopt;
  const ir::Values& results = open.block->yields;
  const auto is_apart = [&](std::size_t k) {
    return k >= open.outputs.differentiated && results[k]->is_constant();
  };
  for (std::size_t k = 0; k < results.size(); ++k) {
    if (!is_apart(k) && !fits_a_record(results[k]->type)) return std::nullopt;
  }
  if (!std::ranges::all_of(open.arguments, fits_a_record, &ir::Value::type)) return std::nullopt;

  OnRecord result;
  result.differentiated_ = open.outputs.differentiated;
  record::Linearisation& linear = result.linear_;
  for (std::size_t k = 0; k < results.size(); ++k) {
    const Array& leaf = open.outputs.leaves[k];
    if (is_apart(k)) {
      result.constants_.emplace_back(k, leaf);
      continue;
    }
    result.results_.push_back({results[k]->type, is_weak(leaf)});
    for (const Number x :
         results[k]->is_constant() ? record::unpack(leaf) : recorder->unpack(results[k])) {
      result.outputs_.push_back(x);
      if (k < result.differentiated_)
        linear.outputs.push_back(record->owns(x) ? record::place_of(x) : 0);
    }
  }
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    result.parameters_.push_back({open.arguments[k]->type, is_weak(arguments[k])});
    record::Place place = record->first_place_of(open.block->arguments[k]);
    for (const Number x : record::unpack(arguments[k])) {
      result.inputs_.push_back(x);
      linear.inputs.push_back(place == 0 ? 0 : place++);
    }
  }
  recorder->close_guard(*record);
  const auto is_own = [&](Number x) { return record::is_constant(x) || record->owns(x); };
  result.is_concrete_ = record->is_live() && !record->reads_outer_records &&
                        are_constants(result.inputs_) &&
                        std::ranges::all_of(result.outputs_, is_own);
  linear.record = record;
  return result;
}

Leaves OnRecord::arrays_from(std::span<const Number> numbers, std::span<const Leaf> leaves) {
  Leaves arrays;
  for (const auto& [type, is_weak] : leaves) {
    const auto own = numbers.first(type.constant_size().value());
    arrays.push_back(record::pack({own.begin(), own.end()}, type, is_weak));
    numbers = numbers.subspan(own.size());
  }
  return arrays;
}

std::optional<Numbers> OnRecord::seeds_from(const Leaves& seeds, std::span<const Leaf> leaves) {
  Numbers numbers;
  for (std::size_t k = 0; k < leaves.size(); ++k) {
    if (on_gpu(seeds[k]) || type_of(seeds[k]) != leaves[k].type) return std::nullopt;
    std::ranges::copy(record::unpack(seeds[k]), std::back_inserter(numbers));
  }
  return numbers;
}

Leaves OnRecord::results_from(std::span<const Number> numbers) const {
  const auto is_own = [&](Number x) { return linear_.record->owns(x); };
  Leaves results = std::ranges::any_of(numbers, is_own)
                       ? arrays_from(as_constants(values_in(numbers)), results_)
                       : arrays_from(numbers, results_);
  for (const auto& [position, array] : constants_)
    results.insert(results.begin() + static_cast<std::ptrdiff_t>(position), array);
  return results;
}

bool OnRecord::can_replay() const {
  return linear_.record->is_live() && !record::touches_a_kink(*linear_.record);
}

bool OnRecord::accepts(std::span<const Number> derivatives) const {
  // A long function whose value is already lost is not worth compiling.
  return are_finite(derivatives) ||
         (linear_.record->size() >= record::long_record && !are_finite(outputs_));
}

std::optional<Derived> OnRecord::gradient() const {
  if (differentiated_ != 1 || !results_[0].type.is_scalar()) return std::nullopt;
  if (is_concrete_) {
    const Numbers slopes = as_constants(linear_.pull(std::array{1.0}));
    if (!accepts(slopes)) return std::nullopt;
    return Derived{values(), arrays_from(slopes, parameters_)};
  }
  const bool is_live = linear_.record->is_live();
  if (is_live && !can_replay()) return std::nullopt;
  const record::Replay replay(*linear_.record, linear_.inputs, inputs_, outputs_);
  Numbers seeds(outputs_.size());
  seeds[0] = {1};
  const Numbers slopes = replay.pull(seeds);
  if (is_live && !accepts(slopes)) return std::nullopt;
  return Derived{results_from(replay.results()), arrays_from(slopes, parameters_)};
}

std::optional<Derived> OnRecord::jvp(const Leaves& tangents) const {
  if (!linear_.record->is_live()) return std::nullopt;
  const std::optional<Numbers> seeds = seeds_from(tangents, parameters_);
  if (!seeds) return std::nullopt;
  if (is_concrete_ && are_constants(*seeds)) {
    const Numbers slopes = as_constants(linear_.push(values_in(*seeds)));
    if (!accepts(slopes)) return std::nullopt;
    return Derived{values(), arrays_from(slopes, results_)};
  }
  if (!can_replay()) return std::nullopt;
  const record::Replay replay(*linear_.record, linear_.inputs, inputs_, outputs_);
  const Numbers slopes = replay.push(*seeds);
  if (!accepts(slopes)) return std::nullopt;
  return Derived{results_from(replay.results()), arrays_from(slopes, results_)};
}

std::optional<Derived> OnRecord::jacobian() const {
  const std::size_t columns = inputs_.size();
  const bool is_live = linear_.record->is_live();
  Derived derived;
  Numbers matrix;
  if (is_concrete_) {
    matrix = as_constants(linear_.jacobian());
    derived.values = values();
  } else if (is_live ? can_replay()
                     : linear_.outputs.size() <= std::min(most_replayed_rows, columns - 1)) {
    const record::Replay replay(*linear_.record, linear_.inputs, inputs_, outputs_);
    matrix = jacobian_by(replay, linear_.outputs.size(), columns, outputs_.size());
    derived.values = results_from(replay.results());
  } else {
    return std::nullopt;
  }
  if (is_live && !accepts(matrix)) return std::nullopt;
  auto corner = matrix.begin();
  for (const Leaf& result : differentiated()) {
    const std::int64_t height = result.type.constant_size().value();
    for (const Leaf& parameter : parameters_) {
      const std::int64_t width = parameter.type.constant_size().value();
      Numbers block;
      for (std::int64_t row = 0; row < height; ++row)
        std::copy_n(corner + (row * std::ssize(inputs_)), width, std::back_inserter(block));
      ir::Type type = result.type;
      std::ranges::copy(parameter.type.dims, std::back_inserter(type.dims));
      derived.derivatives.push_back(record::pack(std::move(block), type));
      corner += width;
    }
    corner += (height - 1) * std::ssize(inputs_);
  }
  return derived;
}

std::optional<Leaves> OnRecord::pull_back(const Leaves& cotangents) const {
  if (std::ranges::any_of(cotangents, is_traced)) return std::nullopt;
  const std::optional<Numbers> seeds = seeds_from(cotangents, differentiated());
  if (!seeds) return std::nullopt;
  const Numbers slopes = as_constants(linear_.pull(values_in(*seeds)));
  return accepts(slopes) ? std::optional(arrays_from(slopes, parameters_)) : std::nullopt;
}

Leaves OnRecord::arguments() const { return arrays_from(inputs_, parameters_); }

detail::Outputs OnRecord::replay(const Leaves& arguments) const {
  const Numbers numbers = seeds_from(arguments, parameters_).value();
  const record::Replay replay(*linear_.record, linear_.inputs, numbers, outputs_);
  return {results_from(replay.results()), differentiated_};
}

}  // namespace adjoin::trace
