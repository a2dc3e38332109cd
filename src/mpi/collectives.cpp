#include "mpi/collectives.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "mpi/message.h"
#include "mpi/world.h"
#include "support/errors.h"

namespace adjoin::mpi {
namespace {

using namespace runtime;

using Kind = Collective::Kind;
using mpi::Handle;
using mpi::Message;

/// Longer messages are sent in pieces, which bounds the scratch and keeps counts within MPI's int.
constexpr std::int64_t largest_piece = std::int64_t{64} << 20;

std::int64_t extended(std::int64_t lineage, unsigned bit) {
  return static_cast<std::int64_t>((static_cast<std::uint64_t>(lineage) << 1U) | bit);
}

std::string describe(const Collective& collective, const Tensors& operands) {
  std::string text(collective.name());
  if (collective.kind == Kind::broadcast || collective.kind == Kind::sum_to_root)
    text += fmt::format(" with root {}", collective.option);
  if (collective.kind == Kind::exchange && collective.option != 0) text += " in a ring";
  for (auto bits = static_cast<std::uint64_t>(collective.lineage); bits > 1; bits >>= 1U)
    text += (bits & 1U) != 0 ? " of cotangents" : " of tangents";
  text += operands.empty() ? " of nothing" : " of";
  for (const Tensor& operand : operands) {
    fmt::format_to(std::back_inserter(text), " {}[{}]", operand.dtype(),
                   fmt::join(operand.shape(), ", "));
  }
  if (collective.naming != 0) text += fmt::format(" whose keys hash to {:x}", collective.naming);
  return text;
}

void clear(std::span<const Tensor> arrays) {
  for (const Tensor& array : arrays) std::fill_n(array.data(), array.bytes(), std::byte{0});
}

void run_alone(const Collective& collective, Tensors operands, const Tensors& results) {
  if (collective.kind == Kind::exchange) {
    if (collective.option == 0) return clear(results);
    std::ranges::rotate(operands, operands.begin() + (std::ssize(operands) / 2));
  }
  for (std::size_t k = 0; k < results.size(); ++k)
    std::copy_n(operands[k].data(), operands[k].bytes(), results[k].data());
}

class Transfer {
 public:
  /// Allocates now, so that nothing can fail once the ranks have agreed on the collective.
  Transfer(const mpi::World& world, const Collective& collective, const Tensors& operands,
           const Tensors& results, Location where)
      : world_(world),
        mpi_(world.api()),
        collective_(collective),
        operands_(operands),
        results_(results),
        sent_(scratch_for(operands, where)),
        received_(is_in_place() ? sent_ : scratch_for(results, where)) {}

  void run() const {
    switch (collective_.kind) {
      case Kind::exchange: return exchange();
      case Kind::all_gather:
      case Kind::broadcast: return transfer(DType::u8, mpi_.byte);
      default:
        transfer(DType::f32, mpi_.f32);
        transfer(DType::f64, mpi_.f64);
        transfer(DType::u32, mpi_.u32);
        transfer(DType::u64, mpi_.u64);
    }
  }

 private:
  bool is_in_place() const {
    return collective_.kind == Kind::all_sum || collective_.kind == Kind::broadcast;
  }

  static Tensor scratch_for(const Tensors& arrays, Location where) {
    std::int64_t bytes = 0;
    for (const Tensor& array : arrays)
      bytes += array.size() * byte_size(mpi::summed_as(array.dtype()));
    return {DType::u8, {std::min(bytes, largest_piece)}, where};
  }

  void transfer(DType wire, Handle type) const {
    const Kind kind = collective_.kind;
    const bool is_root = world_.rank() == collective_.option;
    const std::int64_t rows_in = kind == Kind::reduce_scatter ? world_.size() : 1;
    const std::int64_t rows_out = kind == Kind::all_gather ? world_.size() : 1;
    const Message in(operands_, wire, rows_in);
    const Message out(results_, wire, rows_out);
    const std::int64_t piece = largest_piece / (byte_size(wire) * rows_in * rows_out);
    for (std::int64_t first = 0; first < in.length(); first += piece) {
      const std::int64_t count = std::min(piece, in.length() - first);
      if (kind != Kind::broadcast || is_root) in.pack(first, count, sent_.data());
      Handle request = 0;
      world_.check(start(static_cast<int>(count), type, &request));
      world_.wait(request);
      if (kind == Kind::sum_to_root && !is_root)
        std::fill_n(received_.data(), count * byte_size(wire), std::byte{0});
      out.unpack(first, count, received_.data());
    }
  }

  int start(int count, Handle type, Handle* request) const {
    const Handle all = world_.communicator();
    const auto root = static_cast<int>(collective_.option);
    const void* from = sent_.data();
    void* to = received_.data();
    switch (collective_.kind) {
      case Kind::all_gather:
        return mpi_.iallgather(from, count, type, to, count, type, all, request);
      case Kind::reduce_scatter:
        return mpi_.ireduce_scatter_block(from, to, count, type, mpi_.sum, all, request);
      case Kind::broadcast: return mpi_.ibcast(to, count, type, root, all, request);
      case Kind::sum_to_root:
        return mpi_.ireduce(from, to, count, type, mpi_.sum, root, all, request);
      default:
        return mpi_.iallreduce(std::bit_cast<const void*>(mpi_.in_place), to, count, type, mpi_.sum,
                               all, request);
    }
  }

  std::optional<int> neighbour(int side) const {
    const int rank = world_.rank() + (side == 0 ? -1 : 1);
    if (collective_.option == 0 && (rank < 0 || rank == world_.size())) return std::nullopt;
    return (rank + world_.size()) % world_.size();
  }

  /// Side 0 faces the previous rank. A message's tag is the side that it leaves by, since in a ring
  /// of two both neighbours are the same rank.
  void exchange() const {
    const auto half = [](const Tensors& arrays, int side) {
      return std::span(arrays).subspan(side * arrays.size() / 2, arrays.size() / 2);
    };
    const std::array in = {Message(half(operands_, 0), DType::u8),
                           Message(half(operands_, 1), DType::u8)};
    const std::array out = {Message(half(results_, 0), DType::u8),
                            Message(half(results_, 1), DType::u8)};
    const Handle all = world_.communicator();
    for (std::int64_t first = 0; first < in[0].length(); first += largest_piece / 2) {
      const auto count = static_cast<int>(std::min(largest_piece / 2, in[0].length() - first));
      std::array<Handle, 4> requests{};
      Handle* last = requests.data();
      for (const int side : {0, 1}) {
        std::byte* from = sent_.data() + (side * count);
        std::byte* to = received_.data() + (side * count);
        if (const std::optional<int> rank = neighbour(side)) {
          in.at(side).pack(first, count, from);
          world_.check(mpi_.irecv(to, count, mpi_.byte, *rank, 1 - side, all, last++));
          world_.check(mpi_.isend(from, count, mpi_.byte, *rank, side, all, last++));
        } else {
          std::fill_n(to, count, std::byte{0});
        }
      }
      std::for_each(requests.data(), last, [&](Handle request) { world_.wait(request); });
      for (const int side : {0, 1})
        out.at(side).unpack(first, count, received_.data() + (side * count));
    }
  }

  const mpi::World& world_;
  const mpi::Api& mpi_;
  const Collective& collective_;
  const Tensors& operands_;
  const Tensors& results_;
  Tensor sent_;
  Tensor received_;
};

}  // namespace

Collective Collective::tangent() const {
  return {kind, ranks, option, extended(lineage, 0), naming};
}

Collective Collective::transpose() const {
  constexpr std::array transposes = {Kind::all_sum,     Kind::reduce_scatter, Kind::all_gather,
                                     Kind::sum_to_root, Kind::broadcast,      Kind::exchange};
  return {transposes.at(static_cast<std::size_t>(kind)), ranks, option, extended(lineage, 1),
          naming};
}

void run_collective(const Collective& collective, const Tensors& operands, const Tensors& results,
                    Location where) {
  mpi::World& world = mpi::World::get(where);
  if (collective.ranks != world.size()) {
    fail(ErrorKind::value, where, "this {} is for {} ranks, and the job has {}; trace it here",
         collective.name(), collective.ranks, world.size());
  }
  if (world.size() == 1) return run_alone(collective, operands, results);
  const Transfer transfer(world, collective, operands, results, where);
  world.meet(describe(collective, operands), where, [&] { transfer.run(); });
}

}  // namespace adjoin::mpi
