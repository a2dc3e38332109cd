// The ops that `Scalar`s have done in one block of a trace, in order, at 28 bytes each.
//
// Outside `jit` a derivative is a sweep over the record (sweep.h). Otherwise the part that an array
// function or a result needs becomes IR (emit.h), op by op or, if it is long, as a loop.
#pragma once

#include "ir/flat_map.h"
#include "trace/record/operations.h"

namespace adjoin::record {

using detail::Entry;

/// A position in a record. Zero stands for a constant.
using Place = std::uint32_t;

inline std::uint32_t serial_of(Number x) { return x.id >> 32U; }
inline Place place_of(Number x) { return static_cast<Place>(x.id); }
inline bool is_constant(Number x) { return x.id == 0; }
inline ScalarOp op_of(const Entry& entry) { return static_cast<ScalarOp>(entry.tag); }
inline std::uint32_t site_of(const Entry& entry) { return entry.tag >> 8U; }

/// Where the IR holds an entry's value: a scalar, or a row-major position in an array.
struct Home {
  ir::Value* source = nullptr;
  std::uint32_t position = 0;
};

// Five ops hold a record together:
//
//   element   position `b` of source number `a`
//   outer     place `a` of the enclosing record with serial number `b`
//   pair      the last two operands of the op of three that refers to it
//   check     fails at run time, with its site's message, unless its operand holds
//   guard     fails if its first operand is not zero (`Recorder::decide`)
class Record {
 public:
  Record(ir::Block* block, bool has_values, bool is_live);

  std::uint32_t serial() const { return serial_; }
  ir::Block* block() const { return block_; }
  /// One more than the last place.
  Place size() const { return is_open_ ? static_cast<Place>(detail::cursor.next) : size_; }
  bool owns(Number x) const { return serial_of(x) == serial_; }
  Number number(Place place, double value = 0) const {
    return {value, place == 0 ? 0 : (std::uint64_t{serial_} << 32U) | place};
  }

  const Entry& operator[](Place place) const {
    return chunks_[place / detail::entries_per_chunk][place % detail::entries_per_chunk];
  }
  /// Their values are valid for constants, and otherwise if the record has values.
  Operands operands_of(const Entry& entry) const;

  /// Whether each of its numbers carries its value.
  bool has_values() const { return has_values_; }
  /// Whether those values are final, since nothing will be compiled for other arguments. The
  /// operators then append to it directly, and a comparison is just true or false.
  bool is_live() const { return is_live_; }
  void lose_values();

  /// The operands must be constants or its own. Unless it is live, an equal entry is used again.
  Place add(const Entry& entry);
  /// Zero if it has no equal entry.
  Place find(const Entry& entry) const;
  /// The first place of an array's elements, which are appended if they are new.
  Place add_source(ir::Value* source, std::span<const double> values);
  /// Zero if the array was never read.
  Place first_place_of(const ir::Value* source) const;
  ir::Value* source(const Entry& element) const { return sources_[element.a]; }

  /// Hands its end to the operators, if it is live, and takes it back.
  void open();
  void close();

  /// The places of the checks and guards that are not in the IR yet.
  std::vector<Place> checks;
  /// Running sums over the branches since the last guard.
  std::optional<Operands> failures;
  ir::FlatSet<Place> decided;
  bool reads_outer_records = false;
  /// If it has no values, those that have been worked out so far.
  std::vector<double> evaluated;
  std::vector<Home> homes;
  /// The entries that a loop has computed without keeping them.
  std::vector<bool> was_dropped;

 private:
  struct Slot {
    Place place = 0;
    std::uint32_t hash = 0;
  };

  Place append(const Entry& entry);
  std::size_t slot_of(const Entry& entry, std::uint32_t hash) const;
  void grow_table();

  std::uint32_t serial_;
  ir::Block* block_;
  bool has_values_;
  bool is_live_;
  bool is_open_ = false;
  Place size_ = 1;
  std::vector<Entry*> chunks_;
  ir::Tensors memory_;
  ir::Values sources_;
  ir::FlatMap<const ir::Value*, Place> first_places_;
  /// For each place, the first entry that had it as its latest operand.
  std::vector<Place> first_users_;
  /// The other entries by their hash, with linear probing.
  std::vector<Slot> table_;
  std::size_t table_load_ = 0;
};

}  // namespace adjoin::record
