#include "trace/dynamic_axes.h"

#include <numeric>

#include "array/location.h"
#include "trace/complex_parts.h"

namespace adjoin::trace {

SizeSlots find_size_slots(const std::vector<DynamicAxis>& axes, const detail::LeafCounts& counts,
                          const ir::Types& leaves) {
  SizeSlots slots;
  for (const ir::Type& type : leaves) slots.of_axis.emplace_back(interleaved(type).rank());
  std::map<std::string, std::size_t> named;
  for (const auto& [argument, axis, name] : axes) {
    if (argument < 0 || argument >= std::ssize(counts)) {
      reject(ErrorKind::value, "dynamic_axes names argument {}, but the call has {}; count from 0",
             argument, counts.size());
    }
    const std::size_t first =
        std::accumulate(counts.begin(), counts.begin() + argument, std::size_t{0});
    bool found = false;
    for (std::size_t leaf = first; leaf < first + counts[argument]; ++leaf) {
      const auto rank = std::ssize(leaves[leaf].dims);
      if (axis < -rank || axis >= rank) continue;
      found = true;
      std::optional<std::size_t>& slot = slots.of_axis[leaf][axis < 0 ? axis + rank : axis];
      if (slot)
        reject(ErrorKind::value, "dynamic_axes names axis {} of argument {} twice; keep one", axis,
               argument);
      slot = name.empty() ? slots.count : named.try_emplace(name, slots.count).first->second;
      if (slot != slots.count) continue;
      ++slots.count;
      slots.names.push_back(name);
    }
    if (!found) {
      reject(ErrorKind::index,
             "dynamic_axes names axis {} of argument {}, which has no array with such an axis",
             axis, argument);
    }
  }
  return slots;
}

ir::Values add_parameters(ir::Builder& builder, const SizeSlots& slots, const ir::Types& leaves) {
  ir::Values sizes(slots.count);
  for (ir::Value*& size : sizes)
    size = builder.function().add_argument(builder.block(), {DType::i64});
  ir::Values parameters;
  for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    ir::Type type = interleaved(leaves[leaf]);
    for (std::size_t axis = 0; axis < type.rank() && slots.count > 0; ++axis) {
      if (const auto slot = slots.of_axis[leaf][axis]) type.dims[axis] = sizes[*slot];
    }
    parameters.push_back(builder.function().add_argument(builder.block(), std::move(type)));
  }
  return parameters;
}

void reject_unequal_sizes(std::int64_t first, std::int64_t second) {
  reject(ErrorKind::shape,
         "two axes with one name in dynamic_axes have the sizes {} and {}; make them equal, or "
         "name them differently",
         first, second);
}

}  // namespace adjoin::trace
