#include "trace/record/record.h"

#include <atomic>
#include <bit>

#include "array/location.h"
#include "support/non_finite.h"

namespace adjoin {

constinit thread_local detail::Cursor detail::cursor;

namespace record {
namespace {

using detail::entries_per_chunk;

/// Leaves the top bits of a place free for the marks of stretches.h.
constexpr Place most_entries = 1U << 30U;

std::uint32_t new_serial() {
  static std::atomic<std::uint32_t> last = 0;
  const std::uint32_t serial = ++last;
  return serial == 0 ? ++last : serial;
}

/// What tells entries apart: not their lines, nor the values of traced operands.
std::array<std::uint64_t, 3> identity_of(const Entry& entry) {
  const ScalarOp op = op_of(entry);
  const int arity = operation(op).arity;
  const auto operand = [&](int k, Place place, double value) -> std::uint64_t {
    return place == 0 && k < arity ? std::bit_cast<std::uint64_t>(value) : place;
  };
  const unsigned constants = (entry.a == 0 ? 256U : 0U) | (entry.b == 0 ? 512U : 0U);
  return {static_cast<unsigned>(op) | constants, operand(0, entry.a, entry.x),
          operand(1, entry.b, entry.y)};
}

std::uint32_t hash_of(const Entry& entry) {
  const auto identity = identity_of(entry);
  return ankerl::unordered_dense::hash<std::string_view>()(
      {reinterpret_cast<const char*>(identity.data()), sizeof identity});
}

Place latest_operand(const Entry& entry) {
  return op_of(entry) == ScalarOp::outer ? 0 : std::max(entry.a, entry.b);
}

}  // namespace

Record::Record(ir::Block* block, bool has_values, bool is_live)
    : serial_(new_serial()), block_(block), has_values_(has_values), is_live_(is_live) {}

Operands Record::operands_of(const Entry& entry) const {
  const int arity = operation(op_of(entry)).arity;
  if (arity == 0) return {};
  const Number first = number(entry.a, entry.x);
  if (arity == 1) return {first};
  if (arity == 2) return {first, number(entry.b, entry.y)};
  const Entry& rest = (*this)[entry.b];
  return {first, number(rest.a, rest.x), number(rest.b, rest.y)};
}

void Record::lose_values() {
  close();
  has_values_ = is_live_ = false;
}

Place Record::append(const Entry& entry) {
  const bool was_open = is_open_;
  close();
  if (size_ / entries_per_chunk == chunks_.size()) {
    if (size_ >= most_entries) {
      trace::reject(ErrorKind::memory,
                    "aj::Scalars have done {} ops, which is the limit; check that the function's "
                    "loops end, or differentiate it in parts",
                    most_entries);
    }
    const runtime::Extents bytes = {entries_per_chunk * sizeof(Entry)};
    std::byte* memory = memory_.emplace_back(DType::u8, bytes, trace::here()).data();
    chunks_.push_back(reinterpret_cast<Entry*>(memory));
  }
  const Place place = size_++;
  chunks_.back()[place % entries_per_chunk] = entry;
  if (was_open) open();
  return place;
}

std::size_t Record::slot_of(const Entry& entry, std::uint32_t hash) const {
  const std::size_t mask = table_.size() - 1;
  std::size_t slot = hash & mask;
  while (
      table_[slot].place != 0 &&
      (table_[slot].hash != hash || identity_of((*this)[table_[slot].place]) != identity_of(entry)))
    slot = (slot + 1) & mask;
  return slot;
}

void Record::grow_table() {
  const std::size_t mask = std::max<std::size_t>(256, 2 * table_.size()) - 1;
  for (const Slot known : std::exchange(table_, std::vector<Slot>(mask + 1))) {
    if (known.place == 0) continue;
    std::size_t slot = known.hash & mask;
    while (table_[slot].place != 0) slot = (slot + 1) & mask;
    table_[slot] = known;
  }
}

Place Record::add(const Entry& entry) {
  if (is_live_ && op_of(entry) != ScalarOp::outer) return append(entry);
  // Most ops use a result that nothing has used yet, and so are new. Those are found again through
  // that result, which is likely in the cache, as the table is not.
  if (const Place latest = latest_operand(entry)) {
    if (first_users_.size() <= latest) first_users_.resize(size());
    Place& user = first_users_[latest];
    if (user == 0) return user = append(entry);
    if (identity_of((*this)[user]) == identity_of(entry)) return user;
  }
  if (3 * table_load_ >= 2 * table_.size()) grow_table();
  const std::uint32_t hash = hash_of(entry);
  Slot& known = table_[slot_of(entry, hash)];
  if (known.place == 0) {
    known = {append(entry), hash};
    ++table_load_;
  }
  return known.place;
}

Place Record::find(const Entry& entry) const {
  if (const Place latest = latest_operand(entry)) {
    const Place user = latest < first_users_.size() ? first_users_[latest] : 0;
    if (user == 0 || identity_of((*this)[user]) == identity_of(entry)) return user;
  }
  return table_.empty() ? 0 : table_[slot_of(entry, hash_of(entry))].place;
}

Place Record::add_source(ir::Value* source, std::span<const double> values) {
  if (const Place known = first_place_of(source)) return known;
  const Place first = size();
  const auto count = static_cast<std::size_t>(source->type.constant_size().value());
  for (std::size_t k = 0; k < count; ++k) {
    append({values.empty() ? not_a_number : values[k], 0, static_cast<Place>(sources_.size()),
            static_cast<Place>(k), static_cast<std::uint32_t>(ScalarOp::element)});
  }
  sources_.push_back(source);
  return first_places_[source] = first;
}

Place Record::first_place_of(const ir::Value* source) const {
  const auto found = first_places_.find(source);
  return found == first_places_.end() ? 0 : found->second;
}

void Record::open() {
  if (is_open_ || !is_live_ || chunks_.empty()) return;
  detail::cursor.next = number(size_).id;
  detail::cursor.chunk = chunks_.back();
  is_open_ = true;
}

void Record::close() {
  if (!std::exchange(is_open_, false)) return;
  size_ = static_cast<Place>(std::exchange(detail::cursor.next, 0));
}

}  // namespace record
}  // namespace adjoin
