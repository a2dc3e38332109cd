// The code that has run outside `jit`, by its key.
#pragma once

#include <list>
#include <string>
#include <unordered_map>

#include "support/fork_gate.h"

namespace adjoin::trace {

/// `Code` is a shared pointer. The least recently used go first.
template <class Code>
class RecentPrograms {
 public:
  /// Never destroyed, since arrays may be used while the process ends.
  static RecentPrograms& all() {
    static auto& programs = *new RecentPrograms;
    return programs;
  }

  Code find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = places_.find(key);
    if (found == places_.end()) return nullptr;
    programs_.splice(programs_.begin(), programs_, found->second);
    return found->second->second;
  }

  void add(std::string key, Code code) {
    // Unloading code takes other locks, so it must wait until this one is released.
    Entries dropped;
    const std::scoped_lock lock(mutex_);
    if (places_.contains(key)) return;
    key_bytes_ += key.size();
    programs_.emplace_front(std::move(key), std::move(code));
    places_[programs_.front().first] = programs_.begin();
    while (programs_.size() > most_programs ||
           (key_bytes_ > most_key_bytes && programs_.size() > 1)) {
      key_bytes_ -= programs_.back().first.size();
      places_.erase(programs_.back().first);
      dropped.splice(dropped.end(), programs_, std::prev(programs_.end()));
    }
  }

 private:
  using Entries = std::list<std::pair<std::string, Code>>;

  static constexpr std::size_t most_programs = 1024;
  /// A program's memory is in proportion to its key, at some tens of times the size.
  static constexpr std::size_t most_key_bytes = std::size_t{2} << 20;

  Mutex mutex_;
  Entries programs_;
  std::unordered_map<std::string_view, typename Entries::iterator> places_;
  std::size_t key_bytes_ = 0;
};

}  // namespace adjoin::trace
