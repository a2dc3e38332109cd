#include "trace/call_history.h"

#include <algorithm>

namespace adjoin::trace {
namespace {

/// A function that leads to no more calls than this is traced at every call.
constexpr double most_calls_always_traced = 32;
constexpr std::size_t most_versions = 16;

bool is_named(const OpenCall* call) { return call->record != nullptr; }

bool have_same_captures(const FunctionInstance& a, const FunctionInstance& b) {
  if (!a.captures || !b.captures) return true;
  return a.captures == b.captures &&
         are_equivalent(*a.function, *b.function, {.ignores_opaque = true});
}

}  // namespace

OpenCall* CallHistory::find_open(const std::string& key) const {
  const auto found = std::ranges::find(open, key, &OpenCall::key);
  return found == open.end() ? nullptr : *found;
}

OpenCall* CallHistory::caller() const {
  const auto found = std::find_if(open.rbegin(), open.rend(), is_named);
  return found == open.rend() ? nullptr : *found;
}

NamedRecord& CallHistory::look_up(const std::string& key, std::shared_ptr<const void> identity) {
  if (std::ranges::count_if(open, is_named) <= 1 || !is_repeating() ||
      caller()->record->changes_captures)
    ++round_;
  NamedRecord& record = records_[key];
  record.identity = std::move(identity);
  return record;
}

bool CallHistory::is_fresh(const NamedRecord& record) const {
  return record.latest && record.round == round_ &&
         (record.expanded_calls > most_calls_always_traced ||
          !record.latest->function->is_defined());
}

void CallHistory::keep(OpenCall& call) const {
  NamedRecord& record = *call.record;
  FunctionInstance& instance = call.instance;
  if (instance.function->is_defined()) {
    std::vector<const ir::Function*>& versions = record.versions;
    const auto same = std::find_if(versions.rbegin(), versions.rend(), [&](const auto* earlier) {
      return are_equivalent(*earlier, *instance.function);
    });
    if (same != versions.rend()) {
      instance.function = *same;
    } else {
      versions.push_back(instance.function);
      if (versions.size() > most_versions) versions.erase(versions.begin());
    }
  }
  if (record.latest && !record.latest->function->is_defined())
    record.undefined.push_back(std::move(*record.latest));
  record.latest = instance;
  record.round = round_;
  record.expanded_calls = call.expanded_calls;
}

void CallHistory::note_call(const NamedRecord& record) const {
  OpenCall* from = caller();
  if (!from) return;
  from->expanded_calls += record.expanded_calls;
  const FunctionInstance& callee = record.latest.value();
  const FunctionInstance& first = from->callees.try_emplace(&record, callee).first->second;
  if (!have_same_captures(first, callee)) from->record->changes_captures = true;
}

void CallHistory::forget(const std::vector<const ir::Function*>& lost) {
  const auto is_lost = [&](const FunctionInstance& instance) {
    return std::ranges::count(lost, instance.function) > 0;
  };
  for (auto& [key, record] : records_) {
    std::erase_if(record.undefined, is_lost);
    if (!record.latest || !is_lost(*record.latest)) continue;
    record.latest.reset();
    if (record.undefined.empty()) continue;
    record.latest = std::move(record.undefined.back());
    record.undefined.pop_back();
  }
}

}  // namespace adjoin::trace
