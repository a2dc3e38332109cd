#include "ir/derivations.h"

namespace adjoin::ir {

Derivations::~Derivations() {
  for (const auto& [origin, key] : declared_) origin->module()->derived(*origin, key) = nullptr;
}

const Function* Derivations::find(const Function& origin, const std::string& key) {
  invariant(origin.module() != nullptr, "a callee belongs to no module");
  return origin.module()->derived(origin, key);
}

Function& Derivations::declare(const Function& origin, const std::string& key,
                               const Properties& properties) {
  Module& module = *origin.module();
  declared_.emplace_back(&origin, key);
  return *(module.derived(origin, key) = &module.declare(origin.name() + "." + key, properties));
}

const Function& Derivations::request(const Function& origin, const std::string& key,
                                     const Properties& properties, std::function<Function()> make) {
  if (const Function* known = find(origin, key)) return *known;
  return *queue_.emplace_back(&declare(origin, key, properties), std::move(make)).first;
}

void Derivations::finish() {
  for (; !queue_.empty(); queue_.pop_front()) {
    Module::define(*queue_.front().first, queue_.front().second());
  }
  declared_.clear();
}

}  // namespace adjoin::ir
