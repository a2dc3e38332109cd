#include "api/settled_types.h"

#include <algorithm>

namespace adjoin {
namespace {

bool is_as_wide_as_a_number(const trace::ElementType& type) {
  return byte_size(part_type(type.dtype)) == 8;
}

}  // namespace

SettledTypes*& SettledTypes::innermost() {
  thread_local SettledTypes* loop = nullptr;
  return loop;
}

SettledTypes::SettledTypes(const Types& initial, Location where)
    : outer_(std::exchange(innermost(), this)) {
  if (outer_) {
    std::vector<Record>& records = outer_->record_->inner;
    if (outer_->next_inner_ == records.size()) records.emplace_back();
    record_ = &records[outer_->next_inner_++];
    has_narrowed_ = outer_->has_narrowed_;
  }
  if (record_->where.file != where.file || record_->where.line != where.line ||
      record_->initial != initial)
    *record_ = {where, initial};
  const Types& settled = record_->settled;
  if (settled.empty() || settled == initial) return;
  // A wide type may have come from a number that has since become narrower, and would confirm
  // itself.
  for (std::size_t k = 0; has_narrowed_ && k < settled.size(); ++k) {
    if (initial[k].weak && !settled[k].weak && is_as_wide_as_a_number(settled[k])) return;
  }
  guess_ = settled;
}

SettledTypes::~SettledTypes() { innermost() = outer_; }

void SettledTypes::begin_pass(const Types& types) {
  next_inner_ = 0;
  for (std::size_t k = 0; k < types.size(); ++k)
    has_narrowed_ |= record_->initial[k].weak && !is_as_wide_as_a_number(types[k]);
}

}  // namespace adjoin
