// The steps that choose and group samples.
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "data/pipeline.h"

namespace adjoin::data {
namespace {

constexpr std::int64_t most_samples = std::int64_t{1} << 60;
constexpr std::int64_t most_rows = std::int64_t{1} << 30;
constexpr std::int64_t largest_batch = std::int64_t{1} << 32;
constexpr std::int64_t most_shards = std::int64_t{1} << 20;

/// What each step adds to the fingerprint. Saved positions rely on these numbers.
enum Step : std::uint64_t { shuffling = 1, sharding, repeating, batching };

/// Element `index` of a random permutation of 0 to `size` - 1, in constant memory.
///
/// A Feistel network permutes all numbers of some even count of bits. Applying it repeatedly until
/// the result is below `size` (cycle walking) restricts that to a permutation of the range.
std::int64_t permuted(std::int64_t index, std::int64_t size, std::uint64_t key) {
  constexpr std::uint64_t rounds = 8;
  constexpr unsigned fewest_half_bits = 3;
  const auto bound = static_cast<std::uint64_t>(size);
  const unsigned half =
      std::max(fewest_half_bits, static_cast<unsigned>(std::bit_width(bound - 1) + 1) / 2);
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  auto x = static_cast<std::uint64_t>(index);
  do {
    for (std::uint64_t round = 0; round < rounds; ++round) {
      const std::uint64_t low = x & mask;
      x = (low << half) | (((x >> half) + mix(key + round, low)) & mask);
    }
  } while (x >= bound);
  return static_cast<std::int64_t>(x);
}

void copy_row(const Tensor& batch, std::int64_t row, const std::byte* from) {
  const std::int64_t bytes = batch.bytes() / batch.shape()[0];
  if (bytes > 0) std::memcpy(batch.data() + (row * bytes), from, bytes);
}

Item gather(const Pipeline& samples, const std::vector<Field>& fields, std::int64_t size,
            Request request, Location where) {
  Item batch{.rows = 0};
  for (const Field& field : fields) batch.arrays.emplace_back(field.dtype, field.shape, where);
  const std::int64_t first = request.index * size;
  const std::int64_t end = samples.size ? std::min(first + size, *samples.size) : first + size;
  for (request.index = first; request.index < end && !*request.is_cancelled; ++request.index) {
    const Item sample = samples.get(request);
    batch.skipped += sample.skipped;
    if (sample.rows == 0) continue;
    for (std::size_t k = 0; k < fields.size(); ++k) {
      copy_row(batch.arrays[k], batch.rows, sample.arrays[k].data());
    }
    ++batch.rows;
  }
  if (batch.rows == 0) batch.arrays.clear();
  for (const Tensor& array : batch.arrays) fill_with_own_rows(array, batch.rows);
  return batch;
}

}  // namespace

void fill_with_own_rows(const Tensor& batch, std::int64_t rows) {
  const std::int64_t size = batch.shape()[0];
  for (std::int64_t row = rows; row < size; ++row) {
    copy_row(batch, row, batch.data() + ((row % rows) * (batch.bytes() / size)));
  }
}

std::string format_as(const Field& field) {
  std::vector<std::string> sizes;
  for (const std::int64_t size : field.shape)
    sizes.push_back(size == varies ? "?" : std::to_string(size));
  return fmt::format("{}[{}]", field.dtype, fmt::join(sizes, ", "));
}

void require_between(std::int64_t value, std::int64_t least, std::int64_t most,
                     std::string_view what) {
  if (value >= least && value <= most) return;
  reject(ErrorKind::value, "{} is {}; give a number from {} to {}", what, value, least, most);
}

void Pipeline::require_fixed_shapes(std::string_view step) const {
  for (const Field& field : fields) {
    if (std::ranges::count(field.shape, varies) == 0) continue;
    reject(ErrorKind::shape, "{} needs samples of one shape, not {}; resize or crop them first",
           step, field);
  }
}

std::int64_t Pipeline::bytes() const {
  std::int64_t total = 0;
  for (const Field& field : fields) {
    if (std::ranges::count(field.shape, varies) > 0) continue;
    total += runtime::element_count(field.shape, trace::here()) * byte_size(field.dtype);
  }
  return total;
}

Dataset::Dataset(Pipeline pipeline)
    : pipeline_(std::make_shared<const Pipeline>(std::move(pipeline))) {}

std::optional<std::int64_t> Dataset::size() const { return pipeline_->size; }

const std::vector<std::string>& Dataset::classes() const { return pipeline_->classes; }

Dataset Dataset::shuffle(Location where) const {
  detail::note(where);
  if (!size())
    reject(ErrorKind::value, "data without an end cannot be shuffled; shuffle, and then repeat");
  Pipeline next = *pipeline_;
  next.fingerprint =
      mix(mix(next.fingerprint, shuffling), static_cast<std::uint32_t>(next.random_steps));
  next.get = [inner = pipeline_, step = next.random_steps++](Request request) {
    request.index = permuted(request.index, *inner->size, mix(request.pass, step));
    return inner->get(request);
  };
  return Dataset(std::move(next));
}

Dataset Dataset::shard(std::int64_t index, std::int64_t count, Location where) const {
  detail::note(where);
  require_between(count, 1, most_shards, "the count of shards");
  require_between(index, 0, count - 1, "the index of the shard");
  Pipeline next = *pipeline_;
  if (next.size) next.size = (*next.size - index + count - 1) / count;
  next.fingerprint = mix(mix(mix(next.fingerprint, sharding), index), count);
  // Later steps see the same indices in every shard, so give each shard its own random numbers.
  const std::uint64_t shard = ((next.random_steps >> 32U) * count) + index;
  next.random_steps = (shard << 32U) | static_cast<std::uint32_t>(next.random_steps);
  next.get = [inner = pipeline_, index, count](Request request) {
    request.index = (request.index * count) + index;
    return inner->get(request);
  };
  return Dataset(std::move(next));
}

Dataset Dataset::repeat(std::optional<std::int64_t> count, Location where) const {
  detail::note(where);
  if (!size()) reject(ErrorKind::value, "this data already repeats for ever; repeat it once");
  if (!count && size() == 0) {
    reject(ErrorKind::value,
           "there is nothing to repeat; check the source, the shard and the batch size");
  }
  Pipeline next = *pipeline_;
  if (count)
    require_between(*count, 0, most_samples / std::max<std::int64_t>(*size(), 1),
                    "the count of repeat");
  next.size = count ? std::optional(*count * *size()) : std::nullopt;
  // The fingerprint leaves out the count, so that a finished run can be resumed with a larger one.
  next.fingerprint = mix(next.fingerprint, repeating);
  next.get = [inner = pipeline_, step = most_samples + next.repeats++](Request request) {
    const std::int64_t repetition = request.index / *inner->size;
    if (repetition > 0) request.pass = mix(mix(request.pass, step), repetition);
    request.index %= *inner->size;
    return inner->get(request);
  };
  return Dataset(std::move(next));
}

Dataset Dataset::batch(std::int64_t size, Remainder remainder, Location where) const {
  detail::note(where);
  require_between(size, 1, most_rows, "the size of a batch");
  if (pipeline_->is_batched)
    reject(ErrorKind::value, "this data is already in batches; batch it once");
  pipeline_->require_fixed_shapes("batch");
  Pipeline next = *pipeline_;
  for (Field& field : next.fields) field.shape.insert(field.shape.begin(), size);
  if (next.bytes() > largest_batch) {
    reject(ErrorKind::memory,
           "a batch would take {} bytes, and {} bytes is the limit; make it smaller", next.bytes(),
           largest_batch);
  }
  if (next.size && remainder == Remainder::keep) next.remainder = *next.size % size;
  if (next.size) next.size = (*next.size + (remainder == Remainder::keep ? size - 1 : 0)) / size;
  next.is_batched = true;
  next.fingerprint = mix(mix(mix(next.fingerprint, batching), size), remainder == Remainder::drop);
  next.get = [inner = pipeline_, fields = next.fields, size, at = trace::here()](
                 const Request& request) { return gather(*inner, fields, size, request, at); };
  return Dataset(std::move(next));
}

}  // namespace adjoin::data
