#include "trace/record/recorder.h"

#include <algorithm>
#include <cmath>

#include "support/non_finite.h"
#include "trace/record/emit.h"
#include "trace/tracer.h"

namespace adjoin::record {
namespace {

using trace::Trace;

constexpr std::uint32_t most_sites = 1U << 24U;

[[noreturn]] void reject_stray_scalar() {
  trace::reject(
      ErrorKind::trace,
      "a traced aj::Scalar was used after its trace ended, in another trace or on another "
      "thread; return it from the traced function, loop body or branch instead of keeping "
      "it, and pass it as an argument instead of capturing it");
}

bool is_exactly(Number x, double constant) {
  return is_constant(x) && x.value == constant && std::signbit(x.value) == std::signbit(constant);
}

/// The result, where IEEE's rules or those of logic give it without an op.
std::optional<Number> folded(ScalarOp op, const Operands& x) {
  switch (op) {
    case ScalarOp::add:
      if (is_exactly(x[0], -0.0)) return x[1];
      if (is_exactly(x[1], -0.0)) return x[0];
      break;
    case ScalarOp::subtract:
      if (is_exactly(x[1], 0)) return x[0];
      break;
    case ScalarOp::multiply:
      if (is_exactly(x[0], 1)) return x[1];
      if (is_exactly(x[0], -1)) return compute(ScalarOp::negate, {x[1]});
      [[fallthrough]];
    case ScalarOp::divide:
      if (is_exactly(x[1], 1)) return x[0];
      if (is_exactly(x[1], -1)) return compute(ScalarOp::negate, {x[0]});
      break;
    case ScalarOp::both:
    case ScalarOp::either:
      if (x[0].id == x[1].id) return x[0];
      for (const int k : {0, 1}) {
        if (is_constant(x[k])) return (x[k].value != 0) == (op == ScalarOp::both) ? x[1 - k] : x[k];
      }
      break;
    case ScalarOp::select:
      if (is_constant(x[0])) return x[0].value != 0 ? x[1] : x[2];
      if (!is_constant(x[1]) && x[1].id == x[2].id) return x[1];
      break;
    default: break;
  }
  return std::nullopt;
}

Entry entry_for(ScalarOp op, Number a, Number b, std::uint32_t site = 0) {
  return {a.value, b.value, place_of(a), place_of(b),
          static_cast<std::uint32_t>(op) | (site << 8U)};
}

Entry import_of(Number x) {
  return {x.value, 0, place_of(x), serial_of(x), static_cast<std::uint32_t>(ScalarOp::outer)};
}

std::vector<double> doubles_of(const ir::Tensor& tensor) {
  std::vector<double> values(tensor.size());
  if (tensor.dtype() == DType::f64) {
    std::copy_n(reinterpret_cast<const double*>(tensor.data()), values.size(), values.begin());
  } else {
    for (std::int64_t k = 0; k < tensor.size(); ++k) values[k] = tensor.get(k).as_double();
  }
  return values;
}

ir::Tensor tensor_with_values(const Numbers& numbers, const ir::Type& type) {
  runtime::Extents shape;
  for (const ir::Dim dim : type.dims) shape.push_back(dim.constant());
  if (shape.empty()) return ir::Tensor(ir::Scalar::from_double(type.dtype, numbers[0].value));
  ir::Tensor tensor(DType::f64, std::move(shape), trace::here());
  std::ranges::transform(numbers, reinterpret_cast<double*>(tensor.data()), &Number::value);
  return tensor;
}

Number traced_one(std::span<const Number> numbers) {
  const auto found = std::ranges::find_if_not(numbers, is_constant);
  return found == numbers.end() ? Number() : *found;
}

}  // namespace

Number compute(ScalarOp op, const Operands& x) {
  const Operation& row = operation(op);
  const double value = row.value(x[0].value, x[1].value, x[2].value);
  if ((x[0].id | x[1].id | x[2].id) == 0) return {value};
  if (const std::optional<Number> known = folded(op, x)) return *known;
  if (detail::Cursor& end = detail::cursor; row.arity < 3 && end.takes(x[0].id, x[1].id)) {
    if (row.gives_a_flag) return {value};
    return end.append(op, x[0], row.arity == 1 ? Number{value} : x[1], value);
  }
  return Recorder::of(traced_one(x)).add(op, x, value);
}

Numbers unpack(const Array& array) {
  if (!trace::is_traced(array)) {
    trace::require_real(array, "aj::Scalar");
    Numbers numbers;
    const std::vector<double> values = doubles_of(trace::tensor_of(array));
    numbers.reserve(values.size());
    for (const double value : values) numbers.push_back({value});
    return numbers;
  }
  const bool is_f64 = trace::element_type(array).dtype == DType::f64;
  Trace& trace = *Trace::current();
  return trace.recorder().unpack(is_f64 ? trace.deferred_value(array)
                                        : trace.value(trace::converted(array, {DType::f64})));
}

Array pack(Numbers numbers, const ir::Type& type, bool weak) {
  const Number traced = traced_one(numbers);
  if (is_constant(traced)) return trace::concrete(tensor_with_values(numbers, type), weak);
  return Recorder::of(traced).pack(std::move(numbers), type, weak);
}

Recorder& Recorder::of(Number x) {
  Trace* trace = Trace::current();
  if (!trace) reject_stray_scalar();
  trace->recorder().owner_of(x);
  return trace->recorder();
}

void Recorder::close() {
  if (current_) current_->close();
  current_ = nullptr;
}

std::shared_ptr<Record> Recorder::find(const ir::Block* block) const {
  const auto found = records_.find(block);
  return found == records_.end() ? nullptr : found->second;
}

Record& Recorder::owner_of(Number x) {
  if (current_ && current_->owns(x) && current_->block() == trace_.block()) return *current_;
  const auto found = by_serial_.find(serial_of(x));
  if (found == by_serial_.end() || !found->second->block()->contains(trace_.block()))
    reject_stray_scalar();
  return *found->second;
}

void Recorder::discard(const ir::Block* block) {
  close();
  const auto is_gone = [&](const Record* record) { return block->contains(record->block()); };
  std::erase_if(packs_, [&](const auto& each) { return is_gone(each.second.record); });
  std::erase_if(waiting_, [&](const auto& each) { return is_gone(each.first); });
  std::erase_if(by_serial_, [&](const auto& each) { return is_gone(each.second); });
  std::erase_if(records_, [&](const auto& each) { return is_gone(each.second.get()); });
}

Record& Recorder::record_for(ir::Block* block) {
  std::shared_ptr<Record>& record = records_[block];
  if (!record) {
    // A search for NaNs needs every op in the IR, with its line.
    const bool is_live = trace_.is_known(block) && !trace::is_checking_nans();
    record = std::make_shared<Record>(block, trace_.can_evaluate(block), is_live);
    by_serial_[record->serial()] = record.get();
  }
  return *record;
}

Record& Recorder::current() {
  if (!current_ || current_->block() != trace_.block()) {
    close();
    current_ = &record_for(trace_.block());
  }
  current_->open();
  return *current_;
}

std::uint32_t Recorder::site_here() {
  const Location where = trace::here();
  const Location last = sites_[last_site_].where;
  if (where.file == last.file && where.line == last.line) return last_site_;
  if (sites_.size() == most_sites) return 0;
  const auto [known, is_new] = site_numbers_.try_emplace({where.file, where.line}, sites_.size());
  if (is_new) sites_.push_back({where});
  return last_site_ = known->second;
}

Number Recorder::local(Record& record, Number x) {
  if (is_constant(x) || record.owns(x)) return x;
  if (!owner_of(x).has_values()) record.lose_values();
  record.reads_outer_records = true;
  return record.number(record.add(import_of(x)), x.value);
}

/// `trace_branches` runs the code before a branch again within each side, and this finds its ops.
std::optional<Number> Recorder::find_outside(const Record& record, ScalarOp op,
                                             const Operands& operands, double value) const {
  for (const ir::Block* block = record.block()->outer; block; block = block->outer) {
    const auto found = records_.find(block);
    if (found == records_.end()) continue;
    const Record& outer = *found->second;
    Operands x = operands;
    for (Number& operand : x) {
      if (is_constant(operand) || outer.owns(operand)) continue;
      // A place past the end matches no entry.
      const Place place = outer.find(import_of(operand));
      operand = outer.number(place == 0 ? outer.size() : place);
    }
    if (operation(op).arity == 3)
      x[1] = outer.number(outer.find(entry_for(ScalarOp::pair, x[1], x[2])));
    if (const Place place = outer.find(entry_for(op, x[0], x[1])))
      return outer.number(place, value);
  }
  return std::nullopt;
}

Number Recorder::add(ScalarOp op, const Operands& operands, double value) {
  Record& record = current();
  const auto is_own = [&](Number x) { return record.owns(x); };
  if (!record.is_live() && std::ranges::none_of(operands, is_own)) {
    for (const Number x : operands) {
      if (!is_constant(x)) owner_of(x);
    }
    ++work_;
    if (const auto known = find_outside(record, op, operands, value)) return *known;
  }
  return add_to(record, op, operands, value, record.is_live() ? 0 : site_here());
}

Number Recorder::add_to(Record& record, ScalarOp op, const Operands& operands, double value,
                        std::uint32_t site) {
  const Operation& row = operation(op);
  Operands x;
  for (std::size_t k = 0; k < x.size(); ++k) x[k] = local(record, operands[k]);
  if (!record.is_live()) {
    ++work_;
  } else if (row.gives_a_flag) {
    return {value};
  } else if (op == ScalarOp::select) {
    return x[0].value != 0 ? x[1] : x[2];
  } else if (op == ScalarOp::fma) {
    // The sweeps know only ops of two operands.
    const Number product = compute(ScalarOp::multiply, {x[0], x[1]});
    if (is_constant(product) && is_constant(x[2])) return {value};
    return add_to(record, ScalarOp::add, {x[2], product}, value, site);
  }
  if (row.arity == 1) x[1] = {value};
  if (row.arity == 3) x[1] = record.number(record.add(entry_for(ScalarOp::pair, x[1], x[2])));
  return record.number(record.add(entry_for(op, x[0], x[1], site)), value);
}

void Recorder::repeat_check(const Entry& entry, const Operands& operands) {
  Record& record = current();
  // Constant arguments can make a check's outcome a constant too.
  const bool holds = (operands[0].value != 0) == (op_of(entry) == ScalarOp::check);
  if (is_constant(operands[0]) && holds) return;
  record.checks.push_back(place_of(add_to(record, op_of(entry), operands, 0, site_of(entry))));
}

void Recorder::check(Number flag, Location where, std::string message) {
  const auto is_same = [&](const Site& site) {
    return site.where.file == where.file && site.where.line == where.line &&
           site.message == message;
  };
  const auto site = std::ranges::find_if(sites_, is_same) - sites_.begin();
  if (site == std::ssize(sites_)) sites_.push_back({where, std::move(message)});
  Record& record = current();
  record.checks.push_back(place_of(add_to(record, ScalarOp::check, {flag}, 0, site)));
}

std::optional<std::vector<double>> Recorder::values_at_hand(const ir::Value* array) {
  if (array->is_scalar_constant()) return std::vector{array->scalar.as_double()};
  if (array->is_constant()) return doubles_of(*array->tensor);
  if (const Pack* pack = pack_of(array)) {
    if (!pack->record->has_values()) return std::nullopt;
    return doubles_of(tensor_with_values(pack->numbers, pack->type));
  }
  const ir::Value* argument = trace_.argument_for(array);
  return argument ? values_at_hand(argument) : std::nullopt;
}

Numbers Recorder::unpack(ir::Value* array) {
  if (const Pack* pack = pack_of(array)) return pack->numbers;
  Record& record = record_for(array->block);
  Place first = record.first_place_of(array);
  if (first == 0) {
    // Running the array functions so far would cost more than the record could save.
    const auto values = record.has_values() ? values_at_hand(array) : std::nullopt;
    if (!values) record.lose_values();
    first = record.add_source(array, values ? std::span(*values) : std::span<const double>());
  }
  Numbers numbers(array->type.constant_size().value());
  for (Place k = 0; k < numbers.size(); ++k)
    numbers[k] = record.number(first + k, record[first + k].x);
  return numbers;
}

Array Recorder::pack(Numbers numbers, const ir::Type& type, bool weak) {
  if (!is_constant(numbers[0])) {
    // A matrix that is just handed on stays one array.
    const Record& owner = owner_of(numbers[0]);
    const Entry& first = owner[place_of(numbers[0])];
    const auto is_not_next = [](Number a, Number b) { return b.id != a.id + 1; };
    if (op_of(first) == ScalarOp::element && first.b == 0 && owner.source(first)->type == type &&
        std::ranges::adjacent_find(numbers, is_not_next) == numbers.end())
      return trace_.wrap(owner.source(first), weak);
  }
  Record& record = current();
  for (Number& x : numbers) x = local(record, x);
  ir::Op* never_run = trace_.function().new_op(ir::OpCode::ghost, trace::here());
  never_run->block = record.block();
  ir::Value* placeholder = trace_.function().new_result(never_run, type);
  Array array = trace_.wrap(placeholder, weak);
  packs_[placeholder] = {&record, std::move(numbers), type, detail::ArrayAccess::identity(array)};
  waiting_[&record].push_back(placeholder);
  return array;
}

const Pack* Recorder::pack_of(const ir::Value* value) const {
  if (!value->defined_by(ir::OpCode::ghost)) return nullptr;
  const auto found = packs_.find(value);
  return found == packs_.end() ? nullptr : &found->second;
}

ir::Value* Recorder::resolve(ir::Value* value) {
  const Pack* pack = pack_of(value);
  if (!pack) return value;
  if (!pack->value) flush(*pack->record);
  return pack->value;
}

void Recorder::settle(const ir::Block* block) {
  const std::shared_ptr<Record> record = find(block);
  // Emitting calls array functions, which ask for this again.
  if (record && !is_emitting_ && (record->failures || !record->checks.empty())) flush(*record);
}

void Recorder::flush(Record& record) {
  close_guard(record);
  // All that can still be asked for go together, so that a long record becomes one loop.
  std::vector<Pack*> wanted;
  for (const ir::Value* placeholder : std::exchange(waiting_[&record], {})) {
    Pack& pack = packs_.at(placeholder);
    if (pack.array.expired()) {
      packs_.erase(placeholder);
    } else {
      wanted.push_back(&pack);
    }
  }
  is_emitting_ = true;
  emit(trace_, record, std::exchange(record.checks, {}), wanted);
  is_emitting_ = false;
}

bool Recorder::is_known(Number x) { return trace_.is_known(owner_of(x).block()); }

bool Recorder::can_decide(Number x) { return trace_.can_evaluate(owner_of(x).block()); }

double Recorder::value_of(Number x) {
  if (is_constant(x)) return x.value;
  Record& record = with_serial(serial_of(x));
  return record.has_values() ? x.value : evaluate(record, place_of(x));
}

double Recorder::evaluate(Record& record, Place place) {
  std::vector<double>& values = record.evaluated;
  ir::Tensor source;
  while (values.size() <= place) {
    const Entry entry = values.empty() ? entry_for(ScalarOp::pair, {}, {}) : record[values.size()];
    const Operation& row = operation(op_of(entry));
    double value = not_a_number;
    if (op_of(entry) == ScalarOp::element) {
      if (!source.data() || entry.b == 0) source = trace_.evaluate(record.source(entry));
      value = source.get(entry.b).as_double();
    } else if (op_of(entry) == ScalarOp::outer) {
      value = value_of(with_serial(entry.b).number(entry.a, entry.x));
    } else if (row.value) {
      Operands x = record.operands_of(entry);
      for (Number& each : x) each.value = is_constant(each) ? each.value : values[place_of(each)];
      value = row.value(x[0].value, x[1].value, x[2].value);
    }
    values.push_back(value);
  }
  return values[place];
}

ir::Tensor Recorder::tensor_of(const Pack& pack) {
  Numbers numbers = pack.numbers;
  for (Number& x : numbers) x.value = value_of(x);
  return tensor_with_values(numbers, pack.type);
}

// The first of three running sums counts the branches that went the other way. The others weigh
// them by position, so together they tell `jit` which other path to try.
bool Recorder::decide(Number flag) {
  Record& record = owner_of(flag);
  const bool holds = value_of(flag) != 0;
  if (is_known(flag)) return holds;
  ++decisions_;
  if (trace_.runs_at_once() || !record.decided.insert(place_of(flag)).second) return holds;
  const std::uint32_t site = site_here();
  const Number zero{0};
  const Number one{1};
  Number term =
      add_to(record, ScalarOp::select, {flag, holds ? zero : one, holds ? one : zero}, 0, site);
  if (record.failures) {
    for (Number& sum : *record.failures)
      term = sum = add_to(record, ScalarOp::add, {sum, term}, 0, site);
  } else {
    record.failures = {term, term, term};
  }
  return holds;
}

void Recorder::close_guard(Record& record) {
  if (const std::optional<Operands> sums = std::exchange(record.failures, std::nullopt))
    record.checks.push_back(place_of(add_to(record, ScalarOp::guard, *sums, 0, site_here())));
}

}  // namespace adjoin::record
