#include "ir/module.h"

namespace adjoin::ir {

Function& Module::add(Function function) {
  if (by_name_.contains(function.name())) {
    fail(ErrorKind::value, {}, "the module already has a function named '{}'", function.name());
  }
  Function& added = functions_.emplace_back(std::move(function));
  added.module_ = this;
  by_name_[added.name()] = &added;
  return added;
}

Function& Module::declare(const std::string& name, const Properties& properties) {
  std::string unique = name;
  while (by_name_.contains(unique)) unique = fmt::format("{}.{}", name, ++last_number_[name]);
  Function& declared = add(Function(std::move(unique)));
  declared.properties_ = properties;
  declared.is_defined_ = false;
  return declared;
}

void Module::define(Function& declared, Function from) {
  invariant(!declared.is_defined_, "a function is defined twice");
  from.name_ = declared.name_;
  from.properties_ = declared.properties_;
  from.module_ = declared.module_;
  declared = std::move(from);
}

const Function* Module::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

std::vector<const Function*> Module::with_prefix(std::string_view prefix) const {
  std::vector<const Function*> matches;
  for (auto entry = by_name_.lower_bound(prefix);
       entry != by_name_.end() && entry->first.starts_with(prefix); ++entry) {
    matches.push_back(entry->second);
  }
  return matches;
}

void require_defined(const Function& function, Location where) {
  if (function.is_defined()) return;
  fail(ErrorKind::trace, where,
       "the function '{}' is differentiated or run inside its own definition, where its body is "
       "not yet known; transform it from outside",
       function.name());
}

}  // namespace adjoin::ir
