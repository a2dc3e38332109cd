#include "loops/buffers/storage.h"

#include <algorithm>
#include <ranges>

#include "ir/analysis/queries.h"
#include "loops/buffers/buffer_ops.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// How far back to look for free scratch; keeps the pass linear.
constexpr std::size_t reuse_window = 64;

/// In elements. Below this an array may live in registers.
constexpr std::int64_t smallest_shared_array = 256;

}  // namespace

bool is_large(const Value* array) {
  return array->type.constant_size().value_or(smallest_shared_array) >= smallest_shared_array;
}

/// The array whose memory `value` would like to take over, or null.
const Value* Storage::predecessor(const Value* value) const {
  if (const Op* reshape = value->defined_by(OpCode::reshape)) {
    const bool is_static =
        value->type.constant_size() && reshape->operands[0]->type.constant_size();
    return is_static ? reshape->operands[0] : nullptr;
  }
  for (const Overwritable& input : inputs_read_in_step(value)) {
    if (is_last_read(input, *value->op)) return input.array;
  }
  return updated_array(value);
}

bool Storage::is_last_read(const Overwritable& input, const Op& loop) const {
  return is_large(input.array) && !input.array->is_constant() &&
         liveness_.uses_within(input.array, loop) == input.reads &&
         !liveness_.used_after(input.array, loop);
}

void Storage::close_block() {
  for (Value* buffer : std::views::reverse(blocks_.back().to_release)) {
    builder_.create(OpCode::release, {buffer});
  }
  blocks_.pop_back();
}

void Storage::prefer(const Value* value, Slot* slot) {
  const Block* block = value->block;
  for (; value && value->op && value->block == block; value = predecessor(value)) {
    preferred_.try_emplace(value, slot);
  }
}

void Storage::prefer_pieces(Slot* result) {
  const Value* whole = result->result;
  const std::vector<Piece> pieces = concatenated_pieces(whole);
  if (pieces.empty() || preferred_.at(whole) != result || predecessor(whole)) return;
  for (const auto [piece, offset] : pieces) {
    // Nothing may write over a piece afterwards.
    const Value* built = piece->defined_by(OpCode::reshape) ? predecessor(piece) : piece;
    if (!built || built->block != whole->block || !is_large(piece) ||
        liveness_.used_after(built, *whole->op) || liveness_.uses_within(built, *whole->op) != 1) {
      continue;
    }
    prefer_alone(built, new_slot({.result = piece, .whole = result, .offset = offset}));
  }
}

Slot* Storage::preferred_if_free(const Value* value, const Op& op) const {
  const auto found = preferred_.find(value);
  return found != preferred_.end() && is_free(*found->second, op) ? found->second : nullptr;
}

Slot* Storage::acquire_for_output(const Value* value, const Op& loop) {
  if (Slot* slot = preferred_if_free(value, loop)) return slot;
  const auto wanted = preferred_.find(value);
  Slot* chosen = nullptr;
  for (const Overwritable& input : inputs_read_in_step(value)) {
    Slot* slot = is_last_read(input, loop) ? reusable(input.array, loop) : nullptr;
    if (!chosen || (wanted != preferred_.end() && slot == wanted->second)) chosen = slot;
  }
  return chosen ? chosen : acquire(value, loop);
}

bool Storage::is_free(const Slot& slot, const Op& op) const {
  return !slot.occupant || (slot.occupant->op != &op && !liveness_.used_from(slot.occupant, op));
}

Value* Storage::allocate(const Type& type) {
  return blocks_.back().to_release.emplace_back(builder_.emit(OpCode::alloc, {}, {}, {type}));
}

Slot* Storage::acquire(const Value* value, const Op& op) {
  const Type type = copies_(value->type).with(Kind::buffer);
  if (Slot* slot = preferred_if_free(value, op)) return slot;
  std::vector<Slot*>& scratch = blocks_.back().scratch;
  const auto oldest = scratch.rbegin() + std::ptrdiff_t(std::min(scratch.size(), reuse_window));
  const auto found = std::find_if(scratch.rbegin(), oldest, [&](const Slot* slot) {
    return slot->buffer->type == type && is_free(*slot, op);
  });
  if (found != oldest) {
    std::rotate(found.base() - 1, found.base(), scratch.end());
    return scratch.back();
  }
  return scratch.emplace_back(new_slot({.buffer = allocate(type)}));
}

Slot* Storage::reusable(const Value* array, const Op& op) const {
  Slot* slot = slot_of(array);
  const bool is_last_use = slot && slot->occupant == array && !liveness_.used_after(array, op);
  return is_last_use ? slot : nullptr;
}

Value* Storage::buffer_as(Slot* slot, const Type& type) {
  if (!slot->buffer && slot->whole) {
    Value* whole = buffer_as(slot->whole, copies_(slot->whole->result->type));
    slot->buffer = builder_.emit(OpCode::view, {whole, builder_.integer(slot->offset)},
                                 ViewAttributes::keeping_axes(1), {slot->result->type});
  } else if (!slot->buffer) {
    slot->buffer = builder_.emit(OpCode::result, {}, ResultAttributes{slot->result_number},
                                 {copies_(slot->result->type)});
  }
  return builder_.emit(OpCode::reshape, {slot->buffer}, {}, {type});
}

Value* Storage::occupy(Slot* slot, const Value* value) {
  history_.emplace_back(slot, std::exchange(slot->occupant, value));
  if (!value) return nullptr;
  places_[value] = {.slot = slot, .is_whole = true};
  return buffer_as(slot, copies_(value->type));
}

void Storage::note_view(const Op& view) {
  const auto found = places_.find(view.operands[0]);
  if (found == places_.end()) return;
  const Place place = found->second;
  places_[view.result()] = {place.slot, place.is_whole && view.code == OpCode::reshape};
}

Slot* Storage::slot_of(const Value* array) const {
  const auto found = places_.find(array);
  return found == places_.end() ? nullptr : found->second.slot;
}

void Storage::move_all(const std::vector<Move>& moves) {
  struct Pending {
    Slot* to;
    Value* source;
    const Slot* source_slot;
  };
  std::vector<Pending> pending;
  for (const auto [to, from] : moves) {
    const bool is_in_place = slot_of(from) == to && places_.at(from).is_whole;
    if (!is_in_place) pending.push_back({to, copies_(from), slot_of(from)});
  }
  const auto is_unread = [&](const Pending& move) {
    return std::ranges::find(pending, move.to, &Pending::source_slot) == pending.end();
  };
  while (!pending.empty()) {
    if (const auto ready = std::ranges::find_if(pending, is_unread); ready != pending.end()) {
      copy_into(builder_, buffer_as(ready->to, ready->source->type), ready->source);
      pending.erase(ready);
      continue;
    }
    // A cycle, as when two arrays swap places.
    Pending& held = *std::ranges::find(pending, pending[0].to, &Pending::source_slot);
    Value* spare = allocate(held.source->type);
    copy_into(builder_, spare, held.source);
    held = {held.to, spare, nullptr};
  }
}

Storage::Trial::~Trial() {
  for (; storage_.history_.size() > mark_; storage_.history_.pop_back()) {
    storage_.history_.back().first->occupant = storage_.history_.back().second;
  }
}

}  // namespace adjoin::loops
