#include "library/sparse_matrix/layout.h"

#include "adjoin/creation.h"

namespace adjoin::detail {

std::shared_ptr<SparseLayout> SparseLayout::of(sparse::Pattern pattern) {
  struct Registry {
    Mutex mutex;
    std::vector<std::weak_ptr<SparseLayout>> layouts;
    std::uint64_t made = 0;
  };
  // Never destroyed, since matrices may be used while the process ends.
  static auto* const registry = new Registry;
  auto layout = std::make_shared<SparseLayout>();
  layout->offsets = array(pattern.offsets);
  layout->rows = array(pattern.row_indices);
  layout->columns = array(pattern.column_indices);
  const std::scoped_lock lock(registry->mutex);
  std::erase_if(registry->layouts, [](const auto& known) { return known.expired(); });
  for (const std::weak_ptr<SparseLayout>& entry : registry->layouts) {
    std::shared_ptr<SparseLayout> known = entry.lock();
    if (known && known->pattern.columns == pattern.columns &&
        known->pattern.offsets == pattern.offsets &&
        known->pattern.column_indices == pattern.column_indices) {
      return known;
    }
  }
  layout->pattern = std::move(pattern);
  layout->number = ++registry->made;
  registry->layouts.push_back(layout);
  return layout;
}

kernels::DirectSolver& SparseLayout::solver() {
  const std::scoped_lock lock(mutex_);
  if (!solver_)
    solver_ = std::make_unique<kernels::DirectSolver>(pattern.offsets, pattern.column_indices);
  return *solver_;
}

}  // namespace adjoin::detail
