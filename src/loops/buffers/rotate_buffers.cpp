#include "loops/buffers/rotate_buffers.h"

#include <algorithm>
#include <ranges>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/expr.h"
#include "ir/loop.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/buffers/storage.h"
#include "support/machine.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// The state is copied into the pool and out again.
constexpr std::int64_t fewest_rotations = 4;
/// Each is another search of the body.
constexpr int most_copies_left = 8;
/// Between two parts. Otherwise a load from one may wait for a store to the same low address bits
/// of the other.
constexpr std::int64_t gap_lines = 17;

struct Rotation {
  /// Where the copies at the end of the body start.
  std::size_t tail = 0;
  /// The first `kept` are from outside the loop, and the others are the body's scratch.
  Values buffers;
  std::size_t kept = 0;
  /// For each buffer, the one whose memory it has in the next iteration.
  Values next;
};

/// The buffer from outside the body, or the body's scratch, that this is a reshape of.
Value* whole_buffer(Value* buffer, const Block& body) {
  while (buffer->block == &body && buffer->defined_by(OpCode::reshape))
    buffer = buffer->op->operands[0];
  const bool is_whole = buffer->block != &body || buffer->defined_by(OpCode::alloc);
  return is_whole && buffer->type.kind == Kind::buffer && is_large(buffer) ? buffer : nullptr;
}

/// The target and the source, if the op copies a whole buffer over another.
std::optional<std::pair<Value*, Value*>> as_copy(const Op& op) {
  const std::optional<WholeCopy> copy = as_whole_copy(op);
  if (!copy) return std::nullopt;
  Value* to = whole_buffer(copy->target, *op.block);
  Value* from = whole_buffer(copy->source, *op.block);
  return to && from ? std::optional(std::pair(to, from)) : std::nullopt;
}

/// Where the copies that end the body start.
std::size_t start_of_final_copies(const Block& body) {
  const auto may_go = [](const Op* op) {
    return op->code == OpCode::reshape || op->code == OpCode::alloc ||
           op->code == OpCode::release || op->code == OpCode::store || as_copy(*op);
  };
  std::size_t tail =
      std::find_if_not(body.ops.rbegin(), body.ops.rend(), may_go).base() - body.ops.begin();
  for (std::size_t k = tail; k < body.ops.size() && !is_loop(*body.ops[k]); ++k) {
    if (body.ops[k]->code == OpCode::store) tail = k + 1;
  }
  return tail;
}

/// For each buffer from outside that the tail copies to, the one whose contents it gets.
FlatMap<Value*, Value*> final_copies(const Block& body, std::size_t tail) {
  FlatMap<Value*, Value*> contents;
  for (const Op* op : std::span(body.ops).subspan(tail)) {
    const auto copy = as_copy(*op);
    if (!copy) continue;
    Value* source = contents.contains(copy->second) ? contents.at(copy->second) : copy->second;
    contents[copy->first] = source;
  }
  erase_if(contents, [&](const auto& entry) { return entry.first->block == &body; });
  return contents;
}

/// Whether the body reaches the buffer by no other name.
bool has_one_name(const Value* buffer, const Values& captures) {
  return std::ranges::count_if(captures,
                               [&](const Value* x) { return root_of(x) == root_of(buffer); }) == 1;
}

std::optional<Rotation> rotation_from(const Block& body, std::size_t tail) {
  Rotation rotation{.tail = tail};
  const FlatMap<Value*, Value*> contents = final_copies(body, tail);
  if (contents.empty()) return std::nullopt;
  for (const auto& [target, source] : contents) {
    rotation.buffers.push_back(target);
    rotation.next.push_back(source);
  }
  rotation.kept = contents.size();
  const Values captures = free_values(body);
  // The stores among the copies stay, and are those of the loop's outputs.
  const auto is_stored_to = [&](const Value* buffer) {
    return std::ranges::any_of(std::span(body.ops).subspan(rotation.tail), [&](const Op* late) {
      return late->code == OpCode::store &&
             (late->operands[0]->block == &body || root_of(late->operands[0]) == root_of(buffer));
    });
  };
  for (const auto& [target, source] : contents) {
    const bool is_scratch = source->block == &body;
    const bool fits = source->type.dims == target->type.dims ||
                      (source->type.constant_size() &&
                       source->type.constant_size() == target->type.constant_size());
    if (!fits || is_stored_to(target) || is_stored_to(source) || !has_one_name(target, captures) ||
        std::ranges::count(rotation.next, source) > 1 ||
        (!is_scratch && !contents.contains(source)))
      return std::nullopt;
    if (is_scratch) rotation.buffers.push_back(source);
  }
  // Scratch gets the memory of the last buffer in the chain that its contents push along.
  for (std::size_t k = rotation.kept; k < rotation.buffers.size(); ++k) {
    Value* last = rotation.buffers[k];
    for (std::size_t taker = 0;
         (taker = std::ranges::find(rotation.next, last) - rotation.next.begin()) < rotation.kept;)
      last = rotation.buffers[taker];
    rotation.next.push_back(last);
  }
  return rotation;
}

std::optional<Rotation> find_rotation(const Op& op) {
  if (!is_loop(op) || is_independent(op) ||
      Loop(op).constant_count().value_or(fewest_rotations) < fewest_rotations)
    return std::nullopt;
  const Block& body = *op.regions[0];
  std::size_t tail = start_of_final_copies(body);
  // The first copies stay if they are in the way, as when two states get the same value.
  for (int left = 0; left <= most_copies_left && tail < body.ops.size(); ++left) {
    if (std::optional<Rotation> rotation = rotation_from(body, tail)) return rotation;
    while (tail < body.ops.size() && !is_loop(*body.ops[tail])) ++tail;
    ++tail;
  }
  return std::nullopt;
}

class Rotator : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Values rewrite(const Op& op) override {
    if (lanes_of(op) > 0) {
      ++lanes_depth_;
      Values results = copy(op);
      --lanes_depth_;
      return results;
    }
    const std::optional<Rotation> rotation = lanes_depth_ == 0 ? find_rotation(op) : std::nullopt;
    return rotation ? rotate(op, *rotation) : copy(op);
  }

 private:
  /// The memory for all the buffers of one element type.
  struct Pool {
    Value* size = nullptr;
    Value* memory = nullptr;
  };

  Values rotate(const Op& op, const Rotation& rotation) {
    Builder& b = builder();
    const Values outside =
        (*this)(Values(rotation.buffers.begin(),
                       rotation.buffers.begin() + static_cast<std::ptrdiff_t>(rotation.kept)));
    FlatMap<DType, Pool> pools;
    Values offsets;
    for (const Value* buffer : rotation.buffers) {
      Value*& end = pools.try_emplace(buffer->dtype(), Pool{b.integer(0)}).first->second.size;
      const std::int64_t line = any_machine.caches.line_bytes / byte_size(buffer->dtype());
      const Expr lines = (element_count(b, (*this)(buffer->type)) / line) + gap_lines;
      end = (lines * line) + offsets.emplace_back(end);
    }
    for (auto& [dtype, pool] : pools)
      pool.memory = b.emit(OpCode::alloc, {}, {}, {{dtype, {Dim(pool.size)}}});
    const auto part = [&](std::size_t k, Value* offset) {
      const Type type = (*this)(rotation.buffers[k]->type);
      ViewAttributes window = ViewAttributes::keeping_axes(1);
      window.apart = true;
      Value* flat = b.emit(OpCode::view, {pools.at(type.dtype).memory, offset}, window,
                           {{type.dtype, {Dim(element_count(b, type).value())}}});
      return b.emit(OpCode::reshape, {flat}, {}, {type});
    };
    for (std::size_t k = 0; k < rotation.kept; ++k) move(part(k, offsets[k]), outside[k]);

    const Loop loop(op);
    const auto states = static_cast<std::ptrdiff_t>(loop.state_count());
    Block* body =
        b.region(types_of(concat(loop.body()->arguments, offsets)), [&](const Values& arguments) {
          const Values places(arguments.begin() + 1 + states, arguments.end());
          bind(loop.body()->arguments, {arguments.begin(), arguments.begin() + 1 + states});
          for (std::size_t k = 0; k < places.size(); ++k)
            bind(rotation.buffers[k], part(k, places[k]));
          copy_all_but_the_moves(*loop.body(), rotation);
          Values yields = (*this)(loop.body()->yields);
          for (std::ptrdiff_t k = 0; k < std::ssize(places); ++k)
            yields.insert(yields.begin() + states + k,
                          places[std::ranges::find(rotation.buffers, rotation.next[k]) -
                                 rotation.buffers.begin()]);
          return yields;
        });
    Values results =
        b.create(op.code, concat((*this)(op.operands), offsets), op.attributes, {}, {body});
    for (std::size_t k = 0; k < rotation.kept; ++k) {
      bind(rotation.buffers[k], outside[k]);
      move(outside[k], part(k, results[states + k]));
    }
    for (const auto& [dtype, pool] : std::views::reverse(pools))
      b.create(OpCode::release, {pool.memory});
    results.erase(results.begin() + states, results.begin() + states + std::ssize(offsets));
    return results;
  }

  void copy_all_but_the_moves(const Block& body, const Rotation& rotation) {
    const std::span tail = std::span(body.ops).subspan(rotation.tail);
    for (const Op* op : std::span(body.ops).first(rotation.tail)) {
      if (op->code != OpCode::alloc || std::ranges::count(rotation.buffers, op->result()) == 0)
        copy_op(*op);
    }
    for (const Op* op : tail) {
      const bool ends_other_scratch = op->code == OpCode::release &&
                                      std::ranges::count(rotation.buffers, op->operands[0]) == 0 &&
                                      std::ranges::count(tail, op->operands[0]->op) == 0;
      if (ends_other_scratch || op->code == OpCode::store) copy_op(*op);
    }
  }

  void move(Value* target, Value* source) {
    Builder& b = builder();
    Value* to = flattened(b, target);
    Value* from = flattened(b, source);
    const auto one = [&](const Values& at) { b.write(OpCode::store, to, b.index(from, at), at); };
    for_each_independent(b, to->type.dims, one,
                         static_cast<int>(any_machine.caches.line_bytes / byte_size(to->dtype())));
  }

  int lanes_depth_ = 0;
};

}  // namespace

bool has_buffers_to_rotate(const Function& function) {
  bool found = false;
  walk(*function.body(), [&](const Op& op) { found = found || find_rotation(op); });
  return found;
}

Function rotate_buffers(const Function& function) { return rewrite_with<Rotator>(function); }

}  // namespace adjoin::loops
