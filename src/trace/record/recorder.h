// The records of one trace, and the traffic between them and its arrays.
//
// An array becomes `Scalar`s by an entry for each element. `Scalar`s become an array that is only a
// placeholder, so a function that just returns them has made no IR, and its derivative can stay on
// the record. The IR is made when something asks for the placeholder's value.
#pragma once

#include <memory>

#include "array/array_data.h"
#include "trace/record/record.h"

namespace adjoin::trace {
class Trace;
}

namespace adjoin::record {

using Numbers = std::vector<Number>;

/// Computes on constants, and otherwise appends to the current block's record.
Number compute(ScalarOp op, const Operands& x);

/// An array of constant shape as numbers in row-major order, and the reverse, for f64 or bool.
Numbers unpack(const Array& array);
Array pack(Numbers numbers, const ir::Type& type, bool weak = false);

/// A line of the user's, and for a check its message.
struct Site {
  Location where;
  std::string message;
};

/// An array of numbers that the IR may not have yet.
struct Pack {
  Record* record = nullptr;
  Numbers numbers;
  ir::Type type;
  /// Keeps track of whether anything can still ask for it.
  std::weak_ptr<const detail::ArrayData> array;
  ir::Value* value = nullptr;
};

class Recorder {
 public:
  explicit Recorder(trace::Trace& trace) : trace_(trace) {}
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  Recorder(Recorder&&) = delete;
  Recorder& operator=(Recorder&&) = delete;
  ~Recorder() { close(); }

  /// The recorder of the trace that `x` belongs to. Throws TraceError if that is not the current
  /// one.
  static Recorder& of(Number x);

  /// Must be called whenever the trace's current block changes.
  void close();
  /// Null if nothing has been recorded in that block.
  std::shared_ptr<Record> find(const ir::Block* block) const;
  /// Throws TraceError unless the current block may use the number.
  Record& owner_of(Number x);
  Record& with_serial(std::uint32_t serial) const { return *by_serial_.at(serial); }
  /// Forgets a block that will not be used, and those within it.
  void discard(const ir::Block* block);
  const Site& site(std::uint32_t number) const { return sites_[number]; }
  /// How many ops have been asked for, apart from those of live records.
  std::size_t work() const { return work_; }

  Number add(ScalarOp op, const Operands& operands, double value);
  /// Copies a check or a guard, for other operands.
  void repeat_check(const Entry& entry, const Operands& operands);
  /// The program is to fail, with this message, unless `flag` holds.
  void check(Number flag, Location where, std::string message);

  Numbers unpack(ir::Value* array);
  Array pack(Numbers numbers, const ir::Type& type, bool weak);
  /// The pack of a placeholder, or null for any other value.
  const Pack* pack_of(const ir::Value* value) const;
  /// The value that the IR has, or now gets, for a placeholder. Any other value is itself.
  ir::Value* resolve(ir::Value* value);
  /// Puts the checks and guards of a block into the IR.
  void settle(const ir::Block* block);
  /// Ends the record's run of branches with a guard.
  void close_guard(Record& record);

  /// Whether the user may see its value, as outside `jit`.
  bool is_known(Number x);
  /// Whether `value_of` and `decide` can work, as they also can inside `jit`.
  bool can_decide(Number x);
  double value_of(Number x);
  ir::Tensor tensor_of(const Pack& pack);
  /// The outcome of a comparison. If the trace is to be compiled, the code will check it.
  bool decide(Number flag);
  /// How many outcomes inside `jit` the trace depends on.
  std::size_t decisions() const { return decisions_; }

 private:
  Record& record_for(ir::Block* block);
  Record& current();
  Number local(Record& record, Number x);
  Number add_to(Record& record, ScalarOp op, const Operands& operands, double value,
                std::uint32_t site);
  std::optional<Number> find_outside(const Record& record, ScalarOp op, const Operands& operands,
                                     double value) const;
  std::uint32_t site_here();
  std::optional<std::vector<double>> values_at_hand(const ir::Value* array);
  double evaluate(Record& record, Place place);
  void flush(Record& record);

  trace::Trace& trace_;
  ir::FlatMap<const ir::Block*, std::shared_ptr<Record>> records_;
  ir::FlatMap<std::uint32_t, Record*> by_serial_;
  Record* current_ = nullptr;
  /// By their placeholders.
  std::unordered_map<const ir::Value*, Pack> packs_;
  /// For each record, the placeholders that have no value yet.
  ir::FlatMap<const Record*, std::vector<const ir::Value*>> waiting_;
  std::vector<Site> sites_ = {{}};
  ir::FlatMap<std::pair<const char*, int>, std::uint32_t> site_numbers_;
  std::uint32_t last_site_ = 0;
  bool is_emitting_ = false;
  std::size_t work_ = 0;
  std::size_t decisions_ = 0;
};

}  // namespace adjoin::record
