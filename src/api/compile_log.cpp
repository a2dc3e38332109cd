#include "api/compile_log.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "api/axis_order.h"
#include "trace/debugging.h"
#include "trace/device.h"

namespace adjoin::trace {
namespace {

constexpr std::size_t most_remembered_signatures = 16;

/// All that makes two arrays need different code.
std::string signature_text(const Array& leaf, const SizeSlots& slots, std::size_t position) {
  const ir::Type type = type_of(leaf);
  std::vector<std::string> sizes;
  for (const ir::Dim& dim : type.dims) {
    const bool is_dynamic = slots.count > 0 && slots.of_axis[position][sizes.size()];
    sizes.push_back(is_dynamic ? "?" : std::to_string(dim.constant()));
  }
  const AxisOrder order = order_in_memory(leaf);
  return fmt::format("{}{}[{}]{}{}", is_weak(leaf) ? "weak " : "", type.dtype,
                     fmt::join(sizes, ", "),
                     order.empty() ? "" : fmt::format(" in the axis order {}", order),
                     on_gpu(leaf) ? " on the GPU" : "");
}

std::string from_and_to(const std::string& before, const std::string& now) {
  if (now.empty() || now == before) return "changed in its structure or a static value";
  return before.empty() ? "changed to " + now : fmt::format("changed from {} to {}", before, now);
}

}  // namespace

std::vector<std::string> CompileLog::changes(const Arguments& before, const Arguments& now) {
  if (before.size() != now.size())
    return {fmt::format("it has {} arguments in place of {}", now.size(), before.size())};
  std::vector<std::string> all;
  for (std::size_t k = 0; k < now.size(); ++k) {
    const auto& [note, types] = now[k];
    const auto [old_type, new_type] = std::ranges::mismatch(before[k].types, types);
    if (note.name != before[k].note.name) {
      all.push_back(fmt::format("{} is given in place of {}", note.name, before[k].note.name));
    } else if (note.structure != before[k].note.structure ||
               types.size() != before[k].types.size()) {
      all.push_back(note.name + " " + from_and_to(before[k].note.value, note.value));
    } else if (new_type != types.end()) {
      const std::string leaf =
          types.size() == 1 ? "" : fmt::format("array {} of ", new_type - types.begin());
      all.push_back(leaf + note.name + " " + from_and_to(*old_type, *new_type));
    }
  }
  return all;
}

void CompileLog::add(Location where, const std::vector<detail::ArgumentNote>& notes,
                     const detail::Leaves& leaves, const SizeSlots& slots) {
  Arguments now;
  std::size_t position = 0;
  for (const detail::ArgumentNote& note : notes) {
    std::vector<std::string>& types = now.emplace_back(Argument{note}).types;
    for (; types.size() < note.leaves; ++position)
      types.push_back(signature_text(leaves[position], slots, position));
  }
  std::unique_lock lock(mutex_);
  std::optional<std::vector<std::string>> fewest;
  for (const Arguments& before : earlier_) {
    const std::vector<std::string> differences = changes(before, now);
    if (!fewest || differences.size() <= fewest->size()) fewest = differences;
  }
  if (earlier_.size() == most_remembered_signatures) earlier_.erase(earlier_.begin());
  earlier_.push_back(std::move(now));
  const std::size_t count = ++count_;
  lock.unlock();
  if (!fewest) return log_compilation(where, "compiling a function for the first time");
  if (fewest->empty()) fewest = {"an argument's C++ type, or debug::nans, changed"};
  log_compilation(where, fmt::format("compilation {} of this function, because {}", count,
                                     fmt::join(*fewest, ", and ")));
}

}  // namespace adjoin::trace
