// Remembers the types that the state of each inner loop settled on, for when the loop around it is
// traced again. Without that, d loops whose state starts as a number would take 2^d traces.
#pragma once

#include <optional>
#include <vector>

#include "trace/tracer.h"

namespace adjoin {

/// One lives while a loop's body is being traced.
class SettledTypes {
 public:
  using Types = std::vector<trace::ElementType>;

  SettledTypes(const Types& initial, Location where);
  SettledTypes(const SettledTypes&) = delete;
  SettledTypes& operator=(const SettledTypes&) = delete;
  SettledTypes(SettledTypes&&) = delete;
  SettledTypes& operator=(SettledTypes&&) = delete;
  ~SettledTypes();

  /// What this loop settled on in the last trace of those around it. It must be confirmed.
  const std::optional<Types>& guess() const { return guess_; }
  /// The body is about to be traced with these types.
  void begin_pass(const Types& types);
  void settle(const Types& types) { record_->settled = types; }

 private:
  struct Record {
    Location where;
    Types initial;
    Types settled;
    /// The loops in its body, in the order that they are traced.
    std::vector<Record> inner;
  };

  static SettledTypes*& innermost();

  SettledTypes* outer_;
  Record own_;
  Record* record_ = &own_;
  std::size_t next_inner_ = 0;
  bool has_narrowed_ = false;
  std::optional<Types> guess_;
};

}  // namespace adjoin
