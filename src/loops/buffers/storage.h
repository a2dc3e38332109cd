// Keeps track of which array each buffer holds while buffers are being assigned.
#pragma once

#include <deque>
#include <optional>
#include <unordered_map>

#include "ir/analysis/liveness.h"
#include "ir/cloner.h"
#include "loops/buffers/buffer_sharing.h"

namespace adjoin::loops {

/// A smaller array may live in registers, and gains nothing from sharing memory.
bool is_large(const ir::Value* array);

/// Memory that holds one array at a time. `buffer` is a value of the function being built, and
/// `occupant` is the array of the source function that it now holds.
struct Slot {
  /// Null for a result of the function until it is first needed, since its sizes may come late.
  ir::Value* buffer = nullptr;
  const ir::Value* occupant = nullptr;
  /// For such a result, the value that the function yields.
  const ir::Value* result = nullptr;
  std::size_t result_number = 0;
  /// For a piece of a concatenated result: the slot of the whole result, and where the piece
  /// starts.
  Slot* whole = nullptr;
  std::int64_t offset = 0;
};

class Storage {
 public:
  Storage(ir::Builder& builder, const ir::Cloner& copies, const ir::Liveness& liveness)
      : builder_(builder), copies_(copies), liveness_(liveness) {}

  /// Scratch belongs to the block that is open when it is made.
  void open_block() { blocks_.emplace_back(); }
  void close_block();
  void release_with_block(ir::Value* tape) { blocks_.back().to_release.push_back(tape); }

  Slot* new_slot(Slot slot) { return &slots_.emplace_back(slot); }

  /// Asks that `value`, and the arrays that it is an update of, be built in `slot`.
  void prefer(const ir::Value* value, Slot* slot);
  /// The same for `value` alone, since what it is an update of might outlive the slot.
  void prefer_alone(const ir::Value* value, Slot* slot) { preferred_.try_emplace(value, slot); }
  /// A slot that `value`, a result of `op`, can be written to while `op` runs.
  Slot* acquire(const ir::Value* value, const ir::Op& op);
  /// As `acquire`, for an output of a loop, which may overwrite an input as it goes.
  Slot* acquire_for_output(const ir::Value* value, const ir::Op& loop);
  /// Asks that the pieces of a concatenation be built in their places within a result.
  void prefer_pieces(Slot* result);
  /// The slot of `array` if `op` may write over it, otherwise null.
  Slot* reusable(const ir::Value* array, const ir::Op& op) const;

  /// Makes `value` the slot's occupant, and gives the slot's buffer in that value's shape.
  /// A null value leaves the slot empty.
  ir::Value* occupy(Slot* slot, const ir::Value* value);
  void note_view(const ir::Op& view);
  /// Null for memory that the function may not write, such as a constant.
  Slot* slot_of(const ir::Value* array) const;

  /// A parallel copy: `move_all` gets each array into its slot, as if all moved at once.
  struct Move {
    Slot* to;
    ir::Value* from;
  };
  void move_all(const std::vector<Move>& moves);

  /// While one of these lives, changes of occupants are undone at its end: the two sides of a
  /// branch each start from the same state.
  class Trial {
   public:
    explicit Trial(Storage& storage) : storage_(storage), mark_(storage.history_.size()) {}
    Trial(const Trial&) = delete;
    Trial& operator=(const Trial&) = delete;
    Trial(Trial&&) = delete;
    Trial& operator=(Trial&&) = delete;
    ~Trial();

   private:
    Storage& storage_;
    std::size_t mark_;
  };

 private:
  struct Place {
    Slot* slot = nullptr;
    bool is_whole = false;
  };

  struct OpenBlock {
    std::vector<Slot*> scratch;
    ir::Values to_release;
  };

  const ir::Value* predecessor(const ir::Value* value) const;
  bool is_last_read(const Overwritable& input, const ir::Op& loop) const;
  Slot* preferred_if_free(const ir::Value* value, const ir::Op& op) const;
  bool is_free(const Slot& slot, const ir::Op& op) const;
  ir::Value* buffer_as(Slot* slot, const ir::Type& type);
  ir::Value* allocate(const ir::Type& type);

  ir::Builder& builder_;
  const ir::Cloner& copies_;
  const ir::Liveness& liveness_;
  std::deque<Slot> slots_;
  std::vector<OpenBlock> blocks_;
  std::unordered_map<const ir::Value*, Place> places_;
  std::unordered_map<const ir::Value*, Slot*> preferred_;
  std::vector<std::pair<Slot*, const ir::Value*>> history_;
};

}  // namespace adjoin::loops
