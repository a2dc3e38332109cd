#include "data/queue.h"

#include <algorithm>

#include "cuda/prefetch.h"
#include "runtime/interrupt.h"
#include "support/fork_gate.h"

namespace adjoin::data {

Queue::Queue(QueueSettings settings, Cursor cursor)
    : settings_(std::move(settings)),
      pipeline_(settings_.dataset.pipeline()),
      cursor_(cursor),
      claimed_(cursor.index) {}

Queue::~Queue() {
  {
    const Lock lock(mutex_);
    is_stopping_ = true;
    *is_cancelled_ = true;
  }
  has_room_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

bool Queue::can_claim() const {
  return claimed_ - cursor_.index < settings_.capacity &&
         (!pipeline_.size || claimed_ < *pipeline_.size);
}

void Queue::make_next(Lock& lock) {
  const auto is_cancelled = is_cancelled_;
  const Request request{.index = claimed_++,
                        .pass = mix(settings_.seed, cursor_.epoch),
                        .is_cancelled = is_cancelled.get()};
  lock.unlock();
  Outcome outcome;
  try {
    outcome.item = pipeline_.get(request);
    if (settings_.is_for_gpu)
      outcome.item.on_gpu = cuda::prefetch(outcome.item.arrays, settings_.where);
  } catch (const MemoryError&) {
    outcome = {.error = std::current_exception(), .is_worth_retrying = settings_.is_for_gpu};
  } catch (const Error&) {
    outcome.error = std::current_exception();
  } catch (...) {
    outcome = {.error = std::current_exception(), .is_worth_retrying = true};
  }
  lock.lock();
  if (*is_cancelled) return;
  ready_.emplace(request.index, std::move(outcome));
  has_item_.notify_all();
}

void Queue::work() {
  while (true) {
    {
      Lock lock(mutex_);
      has_room_.wait(lock, [&] { return is_stopping_ || can_claim(); });
      if (is_stopping_) return;
    }
    const Permit permit(Work::background);
    if (is_process_ending()) return;
    Lock lock(mutex_);
    if (!is_stopping_ && can_claim()) make_next(lock);
  }
}

std::optional<Item> Queue::take_any() {
  constexpr std::chrono::milliseconds between_polls(50);
  while (true) {
    // Poll without the lock, since a signal handler may ask for the loader's position.
    runtime::poll_for_interrupt();
    Lock lock(mutex_);
    if (pipeline_.size && cursor_.index >= *pipeline_.size) return std::nullopt;
    while (std::ssize(workers_) < settings_.threads) workers_.emplace_back([this] { work(); });
    // If no worker has started the next item, making it here is faster than waiting.
    if (claimed_ == cursor_.index) make_next(lock);
    has_item_.wait_for(lock, between_polls,
                       [&] { return ready_.contains(cursor_.index) || claimed_ == cursor_.index; });
    const auto found = ready_.extract(cursor_.index);
    if (!found) continue;
    Outcome& outcome = found.mapped();
    if (outcome.is_worth_retrying) {
      restart_from(cursor_);
      std::rethrow_exception(outcome.error);
    }
    ++cursor_.index;
    cursor_.skipped += outcome.item.skipped;
    has_room_.notify_one();
    has_item_.notify_all();
    if (outcome.error) std::rethrow_exception(outcome.error);
    return std::move(outcome.item);
  }
}

std::optional<Item> Queue::take() {
  // Any run of twice the source's size contains a whole pass. If all of it is skipped, so is every
  // sample.
  for (std::int64_t skipped = 0; pipeline_.size || skipped <= 2 * pipeline_.source_size;) {
    std::optional<Item> item = take_any();
    if (!item || item->rows > 0) return item;
    skipped += std::min(item->skipped, pipeline_.is_batched ? pipeline_.fields[0].shape[0] : 1);
  }
  fail(ErrorKind::value, settings_.where,
       "every sample of this endless data set is damaged; leave out skip_damaged to see why");
}

Cursor Queue::cursor() {
  const Lock lock(mutex_);
  return cursor_;
}

void Queue::seek(Cursor cursor) {
  const Lock lock(mutex_);
  restart_from(cursor);
}

void Queue::restart_from(Cursor cursor) {
  *is_cancelled_ = true;
  is_cancelled_ = std::make_shared<std::atomic<bool>>(false);
  ready_.clear();
  cursor_ = cursor;
  claimed_ = cursor.index;
  has_room_.notify_all();
  has_item_.notify_all();
}

}  // namespace adjoin::data
