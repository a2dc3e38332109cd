// Sharing out data, and saving checkpoints.
#include "adjoin/distributed.h"
#include "data/pipeline.h"
#include "mpi/world.h"
#include "trace/tracer.h"

namespace adjoin {
namespace {

/// What `shard` adds to the fingerprint. Saved positions rely on this number.
constexpr std::uint64_t sharding_by_rank = 0x72616e6b;

/// Replaces each damaged sample by an undamaged one from `whole`. If it were skipped, its rank
/// would have a shorter batch than the others, or fall out of step with them.
auto replacing_damaged(const data::Pipeline& share, const data::Dataset& whole, int rank) {
  return [get = share.get, whole, rank](data::Request request) {
    data::Item item = get(request);
    if (item.rows > 0) return item;
    const std::int64_t count = whole.size().value_or(whole.pipeline().source_size);
    const std::int64_t first = data::Draws(request, data::mix(sharding_by_rank, rank)).below(count);
    for (std::int64_t k = 0; k < count && !*request.is_cancelled; ++k) {
      request.index = (first + k) % count;
      data::Item other = whole.pipeline().get(request);
      if (other.rows == 0) continue;
      other.skipped = item.skipped;
      return other;
    }
    return item;
  };
}

}  // namespace

data::Dataset distributed::shard(const data::Dataset& dataset, Location where) {
  const int ranks = size(where);
  data::Pipeline share = dataset.shard(rank(), ranks).pipeline();
  if (dataset.size()) share.size = *dataset.size() / ranks;
  if (ranks > 1) share.get = replacing_damaged(share, dataset, rank());
  share.fingerprint = data::mix(data::mix(dataset.pipeline().fingerprint, sharding_by_rank), ranks);
  return data::Dataset(std::move(share));
}

void detail::save_on_first_rank(const std::filesystem::path& path, const NamedLeaves& leaves,
                                const Metadata& metadata, Location where) {
  trace::require_no_trace("aj::distributed::save would act", where);
  mpi::World& world = mpi::World::get(trace::here());
  if (world.size() == 1) return save(path, leaves, metadata, where);
  // Meet first, so that a rank that calls `save` alone gets an error before it writes anything.
  world.meet("distributed.save", trace::here(), [] {});
  std::exception_ptr failure;
  runtime::Tensor reason(DType::u8, {1024});
  std::fill_n(reason.data(), reason.bytes(), std::byte{0});
  char* text = reinterpret_cast<char*>(reason.data());
  try {
    if (world.rank() == 0) save(path, leaves, metadata, where);
  } catch (const Error& error) {
    failure = std::current_exception();
    std::string_view(error.what()).copy(text, reason.size() - 1);
  }
  reason = trace::tensor_of(broadcast({}, {trace::concrete(reason)}, 0, where).front());
  if (failure) std::rethrow_exception(failure);
  text = reinterpret_cast<char*>(reason.data());
  if (*text != 0) throw FileError(trace::here(), fmt::format("rank 0 could not save: {}", text));
}

}  // namespace adjoin
