// A fact for each element of an array, with reads and writes at indices that may be unknown.
#pragma once

#include <optional>
#include <span>

#include "sparsity/fact_list.h"

namespace adjoin::sparsity {

/// Along an axis whose size varies from run to run, one fact stands for all positions.
inline constexpr std::int64_t unknown_size = -1;

class FactArray;

/// The abstract value of an IR value: `array` if that is not null, and otherwise `scalar`.
struct Datum {
  Fact scalar;
  /// Modified in place only if it is an accumulator or a tape, or if nothing else refers to it yet.
  std::shared_ptr<FactArray> array;

  /// Throws MemoryError if there would be too many elements.
  static Datum filled(const Facts& facts, const runtime::Extents& shape, const Fact& fill);
  static Datum of(const Facts& facts, const ir::Tensor& constant);
  /// A copy that may be modified.
  Datum copy() const;

  /// The join of all its elements' facts.
  Fact summary(Facts& facts) const;
  /// Joins `other` into this, and says whether that changed it.
  bool widen(Facts& facts, const Datum& other);
  /// Joins one fact into every element.
  void widen_all(Facts& facts, const Fact& fact);
};

enum class Write : std::uint8_t { replace, perhaps_replace, add, perhaps_add };

class FactArray {
 public:
  using Indices = std::span<const Fact>;

  FactArray(runtime::Extents shape, FactList list, std::int64_t first = 0);

  const runtime::Extents& shape() const { return shape_; }
  /// The fact at a flat position.
  Fact at(Facts& facts, std::int64_t position) const {
    const Fact& own = list_[first_ + position];
    return anywhere_.kind == Fact::Kind::unreached ? own : facts.join(own, anywhere_);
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
    /// The position of the first part, and the number of facts in each.
    std::int64_t first = 0;
    std::int64_t part_size = 0;
    /// The number of parts. Zero if an index is out of range, since no run gets past the bounds
    /// check.
    std::int64_t count = 1;
    /// Whether the indices select exactly the elements that those facts describe, and not a subset.
    bool is_exact = true;
    /// What the indices depend on.
    IndexSet inputs = empty_set;
  };

  Places locate(Facts& facts, Indices indices) const;
  /// The position of part `number`.
  std::int64_t start_of(const Places& places, Indices indices, std::int64_t number) const;
  Datum part_at(Facts& facts, std::int64_t start, std::size_t axes) const;

  runtime::Extents shape_;
  /// A row shares the list of the array that it was read from.
  FactList list_;
  std::int64_t first_;
  std::int64_t size_;
  /// A fact that is joined into every element, from writes that could have gone anywhere.
  Fact anywhere_;
  mutable std::optional<Fact> summary_;
};

}  // namespace adjoin::sparsity
