// `Loader`: `next` as an op, and the saved position.
#include <algorithm>
#include <cstring>

#include "adjoin/creation.h"
#include "api/host_call.h"
#include "cuda/prefetch.h"
#include "data/queue.h"
#include "runtime/threads.h"
#include "support/fork_gate.h"
#include "trace/tracer.h"

namespace adjoin::data {
namespace {

using runtime::Scalar;

constexpr int most_default_threads = 8;
constexpr std::int64_t default_bytes_ahead = std::int64_t{1} << 31;
constexpr int most_threads = 256;
constexpr int most_prefetched = 1 << 16;
constexpr std::int64_t most_steps = std::int64_t{1} << 60;

/// The layout of the i64 vector that `position` gives. Later releases must still read this version.
struct SavedPosition {
  /// "AJDL".
  std::int64_t magic = 0x414a444c;
  std::int64_t version = 1;
  std::uint64_t fingerprint = 0;
  std::uint64_t seed = 0;
  Cursor cursor;
};
using PositionWords = std::array<std::int64_t, sizeof(SavedPosition) / sizeof(std::int64_t)>;

SavedPosition read_position(const Array& position) {
  const SavedPosition ours;
  const bool is_vector = position.dtype() == DType::i64 && position.ndim() == 1;
  const auto words = is_vector ? position.to_vector<std::int64_t>() : std::vector<std::int64_t>();
  const bool is_position = words.size() >= 2 && words[0] == ours.magic;
  if (is_position && words[1] > ours.version) {
    reject(ErrorKind::value,
           "this position has version {} of the format, and this release reads {}; upgrade Adjoin",
           words[1], ours.version);
  }
  PositionWords fixed{};
  const auto is_count = [](std::int64_t word) { return word >= 0 && word <= most_steps; };
  if (!is_position || words[1] != ours.version || words.size() != fixed.size() ||
      !std::ranges::all_of(std::span(words).last(3), is_count)) {
    reject(ErrorKind::value,
           "this {} is not a loader's position; pass what position() gave, unchanged",
           trace::type_of(position));
  }
  std::ranges::copy(words, fixed.begin());
  return std::bit_cast<SavedPosition>(fixed);
}

}  // namespace

class Loader::State {
 public:
  explicit State(QueueSettings given)
      : settings(std::move(given)), owner_(new Owner{{settings, {}}}) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  State(State&&) = delete;
  State& operator=(State&&) = delete;
  ~State() {
    if (owner_.load()->generation == process_generation()) delete owner_.load();
  }

  /// The child of a fork has none of the worker threads, so it abandons their queue and makes a new
  /// one.
  Queue& queue() {
    Owner* owner = owner_;
    if (owner->generation == process_generation()) return owner->queue;
    std::unique_ptr<Owner> fresh(new Owner{{settings, owner->queue.cursor_without_lock()}});
    return owner_.compare_exchange_strong(owner, fresh.get()) ? fresh.release()->queue
                                                              : owner->queue;
  }

  /// Gives the batch's arrays, then a flag that is false at the end of the epoch, then the count of
  /// rows.
  Tensors next(cuda::DeviceTensors& on_gpu) {
    std::optional<Item> item = queue().take();
    if (settings.is_for_gpu)
      on_gpu = item ? std::move(item->on_gpu) : cuda::prefetch(zeros(), settings.where);
    Tensors results = item ? std::move(item->arrays) : zeros();
    results.emplace_back(Scalar::from_int(DType::boolean, item ? 1 : 0));
    results.emplace_back(Scalar::from_int(DType::i64, item ? item->rows : 0));
    return results;
  }

  const QueueSettings settings;
  const runtime::Callback callback = [this](const Tensors& /*arguments*/) {
    cuda::DeviceTensors on_gpu;
    Tensors results = next(on_gpu);
    if (settings.is_for_gpu) cuda::offer_results(&callback, std::move(on_gpu));
    return results;
  };

 private:
  struct Owner {
    Queue queue;
    std::uint64_t generation = process_generation();
  };

  Tensors zeros() const {
    Tensors tensors;
    for (Field field : settings.dataset.pipeline().fields) {
      std::ranges::replace(field.shape, varies, 0);
      const Tensor& tensor = tensors.emplace_back(field.dtype, field.shape, settings.where);
      std::fill_n(tensor.data(), tensor.bytes(), std::byte{0});
    }
    return tensors;
  }

  std::atomic<Owner*> owner_;
};

Loader::Loader(const Dataset& dataset, const LoaderOptions& options, Location where) {
  detail::note(where);
  const int threads =
      options.threads.value_or(std::min(runtime::usable_cores(), most_default_threads));
  require_between(threads, 0, most_threads, "the count of threads");
  const std::int64_t fitting =
      default_bytes_ahead / std::max<std::int64_t>(dataset.pipeline().bytes(), 1);
  const int capacity =
      options.prefetch.value_or(std::clamp<std::int64_t>(fitting, 1, std::max(2 * threads, 1)));
  require_between(capacity, 1, most_prefetched, "prefetch");
  const bool is_for_gpu = trace::device_named(options.device) == trace::Device::cuda;
  if (is_for_gpu) cuda::Session(trace::here()).wait();
  state_ = std::make_shared<State>(
      QueueSettings{dataset, options.seed, threads, capacity, trace::here(), is_for_gpu});
}

Batch Loader::next(Location where) const {
  detail::note(where);
  Sample results;
  if (trace::Trace::current()) {
    if (state_->settings.is_for_gpu)
      trace::Trace::current()->device_choice().request(trace::Device::cuda);
    const Pipeline& pipeline = state_->settings.dataset.pipeline();
    pipeline.require_fixed_shapes("next, in a traced function,");
    std::vector<ArrayType> types;
    for (const Field& field : pipeline.fields) types.push_back({field.dtype, field.shape});
    types.insert(types.end(), {{DType::boolean, {}}, {DType::i64, {}}});
    results =
        trace::call_host("Loader.next", Purity::stateful, {}, types, {state_, &state_->callback});
  } else {
    cuda::DeviceTensors on_gpu;
    for (const Tensor& tensor : state_->next(on_gpu)) {
      const std::size_t k = results.size();
      results.push_back(k < on_gpu.size() ? trace::resident(on_gpu[k]) : trace::concrete(tensor));
    }
  }
  return {{results.begin(), results.end() - 2}, results[results.size() - 2], results.back()};
}

std::int64_t Loader::epoch(Location where) const {
  trace::require_no_trace("a loader's epoch would act", where);
  return state_->queue().cursor().epoch;
}

void Loader::start_epoch(std::int64_t epoch, Location where) const {
  trace::require_no_trace("a loader's start_epoch would act", where);
  require_between(epoch, 0, most_steps, "the epoch");
  state_->queue().seek({.epoch = epoch, .skipped = state_->queue().cursor().skipped});
}

std::int64_t Loader::skipped(Location where) const {
  trace::require_no_trace("a loader's skipped would act", where);
  return state_->queue().cursor().skipped;
}

Array Loader::position(Location where) const {
  trace::require_no_trace("a loader's position would act", where);
  return array(std::bit_cast<PositionWords>(
      SavedPosition{.fingerprint = state_->settings.dataset.pipeline().fingerprint,
                    .seed = state_->settings.seed,
                    .cursor = state_->queue().cursor()}));
}

void Loader::restore(const Operand& position) const {
  trace::require_no_trace("a loader's restore would act", {});
  const SavedPosition saved = read_position(position);
  const Pipeline& pipeline = state_->settings.dataset.pipeline();
  if (saved.seed != state_->settings.seed) {
    reject(ErrorKind::value,
           "this position is for the seed {}, not {}; make the loader with that seed", saved.seed,
           state_->settings.seed);
  }
  if (saved.fingerprint != pipeline.fingerprint ||
      saved.cursor.index > pipeline.size.value_or(most_steps)) {
    reject(ErrorKind::value,
           "this position is for other data, or for another shuffle, shard, batch or repeat; build "
           "the data set as it was, or use start_epoch");
  }
  state_->queue().seek(saved.cursor);
}

}  // namespace adjoin::data
