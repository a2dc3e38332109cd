#include "cuda/prefetch.h"

#include <bit>
#include <cstring>
#include <map>

#include "support/fork_gate.h"

namespace adjoin::cuda {
namespace {

constexpr std::size_t most_spare_blocks = 16;

/// Pinning is slow and stops the GPU, so blocks are kept for the next batch.
class PinnedBlock {
 public:
  PinnedBlock(const Session& session, std::size_t bytes)
      : session_(session), bytes_(std::bit_ceil(bytes)) {
    {
      const std::scoped_lock lock(spare().mutex);
      if (const auto kept = spare().blocks.extract(bytes_)) data_ = kept.mapped();
    }
    if (!data_) session.check(session.driver().allocate_pinned(&data_, bytes_, 0), "pin a batch");
  }
  PinnedBlock(const PinnedBlock&) = delete;
  PinnedBlock& operator=(const PinnedBlock&) = delete;
  PinnedBlock(PinnedBlock&&) = delete;
  PinnedBlock& operator=(PinnedBlock&&) = delete;
  ~PinnedBlock() {
    if (void* surplus = keep()) session_.driver().release_pinned(surplus);
  }

  std::byte* data() const { return static_cast<std::byte*>(data_); }

 private:
  struct Spare {
    Mutex mutex;
    std::multimap<std::size_t, void*> blocks;
  };

  static Spare& spare() {
    static auto* const blocks = new Spare;
    return *blocks;
  }

  /// Adds this block to the spares. If there are then too many, returns the smallest, to be freed.
  void* keep() const {
    const std::scoped_lock lock(spare().mutex);
    auto& blocks = spare().blocks;
    blocks.emplace(bytes_, data_);
    return blocks.size() > most_spare_blocks ? blocks.extract(blocks.begin()).mapped() : nullptr;
  }

  const Session& session_;
  std::size_t bytes_;
  void* data_ = nullptr;
};

struct Offer {
  const runtime::Callback* from = nullptr;
  DeviceTensors results;
};
thread_local Offer offer;

}  // namespace

DeviceTensors prefetch(const runtime::Tensors& tensors, Location where) {
  const Session session(where);
  const Stream stream = session.gpu().copy_stream;
  std::size_t bytes = 0;
  for (const runtime::Tensor& tensor : tensors) bytes += tensor.bytes();
  const PinnedBlock pinned(session, bytes);
  const auto wait = [&] { return session.driver().synchronise(stream); };
  DeviceTensors results;
  try {
    std::byte* next = pinned.data();
    for (const runtime::Tensor& tensor : tensors) {
      const DeviceTensor& result =
          results.emplace_back(session, tensor.dtype(), tensor.shape(), stream);
      if (tensor.bytes() == 0) continue;
      std::memcpy(next, tensor.data(), tensor.bytes());
      session.check(session.driver().copy_in(result.address(), next, tensor.bytes(), stream),
                    "take a batch in");
      next += tensor.bytes();
    }
  } catch (...) {
    wait();  // The copies must finish before the pinned blocks are reused.
    throw;
  }
  session.check(wait(), "take a batch in");
  return results;
}

void offer_results(const runtime::Callback* from, DeviceTensors results) {
  offer = {from, std::move(results)};
}

DeviceTensors take_offered_results(const runtime::Callback* from) {
  Offer taken = std::exchange(offer, {});
  return taken.from == from ? std::move(taken.results) : DeviceTensors();
}

}  // namespace adjoin::cuda
