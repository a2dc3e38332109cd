// Hands out a pipeline's items in order, while threads make the next few.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "data/pipeline.h"

namespace adjoin::data {

struct Cursor {
  std::int64_t epoch = 0;
  /// The index of the next item to be handed out, however many have been prefetched.
  std::int64_t index = 0;
  std::int64_t skipped = 0;
};

struct QueueSettings {
  Dataset dataset;
  std::uint64_t seed = 0;
  int threads = 0;
  int capacity = 1;
  Location where;
  bool is_for_gpu = false;
};

class Queue {
 public:
  Queue(QueueSettings settings, Cursor cursor);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  Queue(Queue&&) = delete;
  Queue& operator=(Queue&&) = delete;
  /// Waits for each thread to finish the sample that it is making.
  ~Queue();

  /// The next item, or nothing at the end of the epoch. It rethrows any error from making the item,
  /// and skips that item if the error was the data's fault.
  std::optional<Item> take();
  Cursor cursor();
  /// For the child of a fork, in which the lock may belong to a thread that is gone.
  Cursor cursor_without_lock() const { return cursor_; }
  void seek(Cursor cursor);

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct Outcome {
    Item item;
    std::exception_ptr error;
    /// True for an error that is not the data's fault, such as Ctrl-C.
    bool is_worth_retrying = false;
  };

  bool can_claim() const;
  void make_next(Lock& lock);
  void work();
  void restart_from(Cursor cursor);
  std::optional<Item> take_any();

  const QueueSettings settings_;
  const Pipeline& pipeline_;
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_item_;
  Cursor cursor_;
  /// The first index that no thread has started.
  std::int64_t claimed_;
  std::map<std::int64_t, Outcome> ready_;
  /// Shared by all the work since the last `seek`, which sets it.
  std::shared_ptr<std::atomic<bool>> is_cancelled_ = std::make_shared<std::atomic<bool>>(false);
  bool is_stopping_ = false;
  /// Started by the first `take`.
  std::vector<std::thread> workers_;
};

}  // namespace adjoin::data
