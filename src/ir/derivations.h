// Makes each derived function once. A request only declares the function and queues its making, so
// recursion needs no special case and a long chain of calls needs no deep stack.
#pragma once

#include <deque>
#include <functional>

#include "ir/module.h"

namespace adjoin::ir {

class Derivations {
 public:
  Derivations() = default;
  Derivations(const Derivations&) = delete;
  Derivations& operator=(const Derivations&) = delete;
  Derivations(Derivations&&) = delete;
  Derivations& operator=(Derivations&&) = delete;
  /// Unless `finish` has returned, the modules forget what was declared here, since it may lead to
  /// functions that have no body.
  ~Derivations();

  /// Null if nothing has been derived under that key.
  static const Function* find(const Function& origin, const std::string& key);
  /// Declares "origin.key" in the origin's module. The caller defines it.
  Function& declare(const Function& origin, const std::string& key, const Properties& properties);
  /// Finds the derived function, or declares it and has `finish` make it. They are made in the
  /// order of the requests.
  const Function& request(const Function& origin, const std::string& key,
                          const Properties& properties, std::function<Function()> make);

  void finish();

 private:
  std::vector<std::pair<const Function*, std::string>> declared_;
  std::deque<std::pair<Function*, std::function<Function()>>> queue_;
};

}  // namespace adjoin::ir
