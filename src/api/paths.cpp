#include "api/paths.h"

#include <algorithm>
#include <bit>

namespace adjoin::trace {
namespace {

// The bounds on what is kept for one signature.
constexpr std::size_t most_compiled_paths = 64;
constexpr std::size_t most_compiled_ops = 50'000'000;
constexpr std::size_t most_remembered = 4096;

constexpr std::size_t most_attempts = 3;
/// A path is tried first once it has been right so many times in a row.
constexpr std::size_t convincing_streak = 4;
/// After so many eager runs in a row, only one call in so many tries any code.
constexpr std::size_t patience = 8;

std::uint64_t combined_key(std::uint64_t key, std::uint64_t bits) {
  return (std::rotl(key, 29) ^ bits) * 0x9E3779B97F4A7C15U;
}

/// A compiled function that calls this one, while it runs eagerly, is on another path too.
void tell_caller(std::uint64_t key) {
  if (detail::BranchWatcher* watcher = detail::cursor.watcher) watcher->saw_number(key);
}

}  // namespace

void PathKey::saw_number(std::uint64_t bits) { value_ = combined_key(value_, bits); }

Leaves result_leaves(ir::Tensors outputs, const Forms& forms) {
  Leaves leaves;
  leaves.reserve(outputs.size());
  for (std::size_t k = 0; k < outputs.size(); ++k)
    leaves.push_back(concrete(owned(std::move(outputs[k])), forms[k].weak));
  return from_interleaved(std::move(leaves), forms);
}

detail::ErasedTree Paths::run(const Call& call) {
  std::vector<std::uint64_t> failures;
  for (std::uint64_t key = first_to_try(); failures.size() < most_attempts;) {
    const Code code = code_for(key);
    if (!code) break;
    std::uint64_t failure = 0;
    if (auto outputs = code->executable->attempt(call.arguments, call.threads, failure)) {
      note_success(key);
      tell_caller(key);
      return {result_leaves(*std::move(outputs), code->result_forms), code->result_pattern};
    }
    key = next_to_try(failures.emplace_back(combined_key(key, failure)));
  }
  detail::ErasedTree result;
  std::uint64_t key = 0;
  {
    const PathKey path;
    result = call.run_eagerly();
    key = path.value();
  }
  tell_caller(key);
  if (note_eager_run(key, failures)) add(key, call.compile());
  return result;
}

Paths::Code Paths::code_for(std::uint64_t key) {
  const std::scoped_lock lock(mutex_);
  const auto found = paths_.find(key);
  return found == paths_.end() ? nullptr : found->second.code;
}

std::uint64_t Paths::first_to_try() {
  const std::scoped_lock lock(mutex_);
  ++calls_;
  return misses_ < patience || misses_ % patience == 0 ? first_ : 0;
}

std::uint64_t Paths::next_to_try(std::uint64_t failure) {
  const std::scoped_lock lock(mutex_);
  const auto found = successors_.find(failure);
  return found == successors_.end() ? 0 : found->second;
}

void Paths::note_success(std::uint64_t key) {
  const std::scoped_lock lock(mutex_);
  paths_[key].last_call = calls_;
  misses_ = 0;
  streak_ = key == std::exchange(latest_, key) ? streak_ + 1 : 1;
  if (streak_ >= convincing_streak) first_ = key;
}

bool Paths::note_eager_run(std::uint64_t key, std::span<const std::uint64_t> failures) {
  const std::scoped_lock lock(mutex_);
  ++misses_;
  streak_ = 0;
  if (successors_.size() >= most_remembered) successors_.clear();
  if (paths_.size() >= most_remembered)
    std::erase_if(paths_, [](const auto& each) { return !each.second.code; });
  for (const std::uint64_t failure : failures) successors_[failure] = key;
  Path& path = paths_[key];
  // If the arguments drift, a failure may never repeat, and so never have a successor.
  if (path.code && key == std::exchange(latest_, key)) first_ = key;
  if (path.code || path.runs < 0) return false;
  // Each compilation raises the bar for the next, so that their time stays a small part of all.
  if (++path.runs < 2 + (compilations_ * compilations_ / 4)) return false;
  path.runs = -1;
  return true;
}

void Paths::add(std::uint64_t key, Code code) {
  const std::scoped_lock lock(mutex_);
  ++compilations_;
  const bool has_first = paths_.contains(first_) && paths_[first_].code;
  if (code && (!has_first || misses_ > 1)) first_ = key;
  if (code) misses_ = 0;
  paths_[key] = {.code = std::move(code), .runs = -1, .last_call = calls_};
  evict();
}

void Paths::evict() {
  std::vector<std::pair<std::uint64_t, Path*>> compiled;
  for (auto& [key, path] : paths_) {
    if (path.code) compiled.emplace_back(path.last_call, &path);
  }
  std::ranges::sort(compiled, std::greater());
  std::size_t ops = 0;
  for (std::size_t k = 0; k < compiled.size(); ++k) {
    Path& path = *compiled[k].second;
    ops += path.code->ops;
    if (k >= most_compiled_paths || (k > 0 && ops > most_compiled_ops)) path = {};
  }
}

}  // namespace adjoin::trace
