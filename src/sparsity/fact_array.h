// What is true of each element of an array, with reads and writes at indices that may be unknown.
#pragma once

#include <optional>
#include <span>

#include "sparsity/fact_list.h"

namespace adjoin::sparsity {

/// Along an axis whose size varies from run to run, one fact stands for all positions.
inline constexpr std::int64_t unknown_size = -1;

class FactArray;

/// What a value holds during the analysis: an array if it has one, and otherwise a scalar.
struct Datum {
  Fact scalar;
  /// Changed only if it is an accumulator or a tape, or nothing else refers to it yet.
  std::shared_ptr<FactArray> array;

  /// Throws MemoryError if there would be too many elements.
  static Datum filled(const Facts& facts, const runtime::Extents& shape, const Fact& fill);
  static Datum of(const Facts& facts, const ir::Tensor& constant);
  /// One that can be changed.
  Datum copy() const;

  /// What holds of all its elements.
  Fact summary(Facts& facts) const;
  /// Makes it hold of `other` too, and says whether it changed.
  bool widen(Facts& facts, const Datum& other);
  /// The same for all of its elements and one fact.
  void widen_all(Facts& facts, const Fact& fact);
};

enum class Write : std::uint8_t { replace, perhaps_replace, add, perhaps_add };

class FactArray {
 public:
  using Indices = std::span<const Fact>;

  FactArray(runtime::Extents shape, FactList list, std::int64_t first = 0);

  const runtime::Extents& shape() const { return shape_; }
  /// By its flat position.
  Fact at(Facts& facts, std::int64_t position) const {
    const Fact& own = list_[first_ + position];
    return anywhere_.kind == Fact::Kind::unreached ? own : facts.either(own, anywhere_);
  }
  Fact summary(Facts& facts) const;

  Datum read(Facts& facts, Indices indices) const;
  void write(Facts& facts, Indices indices, const Datum& part, Write how);
  Datum reshaped(Facts& facts, const runtime::Extents& shape) const;

  bool widen(Facts& facts, const FactArray& other);
  void widen_all(Facts& facts, const Fact& fact);

 private:
  /// The parts that some indices can select.
  struct Places {
    /// Where the first begins, and how many facts each has.
    std::int64_t first = 0;
    std::int64_t part_size = 0;
    /// None if an index is out of range, since no run gets past the check in front of it.
    std::int64_t count = 1;
    /// Whether the indices select just the elements that those facts stand for.
    bool is_exact = true;
    /// What the indices depend on.
    IndexSet inputs = empty_set;
  };

  Places locate(Facts& facts, Indices indices) const;
  /// Where part `number` of them begins.
  std::int64_t start_of(const Places& places, Indices indices, std::int64_t number) const;
  Datum part_at(Facts& facts, std::int64_t start, std::size_t axes) const;

  runtime::Extents shape_;
  /// A row shares the list of its array.
  FactList list_;
  std::int64_t first_;
  std::int64_t size_;
  /// What any element may be instead, after a write that could have gone anywhere.
  Fact anywhere_;
  mutable std::optional<Fact> summary_;
};

}  // namespace adjoin::sparsity
