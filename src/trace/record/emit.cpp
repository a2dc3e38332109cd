#include "trace/record/emit.h"

#include <algorithm>
#include <cstring>

#include "ir/expr.h"
#include "trace/record/roll.h"
#include "trace/tracer.h"

namespace adjoin::record {
namespace {

using ir::OpCode;
using ir::Value;
using ir::Values;
using trace::Trace;

Value* stack_nested(ir::Builder& builder, std::span<Value* const> elements,
                    std::span<const ir::Dim> dims) {
  if (dims.empty()) return elements.front();
  const std::size_t row_size = elements.size() / dims.front().constant();
  Values rows;
  for (std::size_t first = 0; first < elements.size(); first += row_size)
    rows.push_back(stack_nested(builder, elements.subspan(first, row_size), dims.subspan(1)));
  return builder.emit(OpCode::stack, rows);
}

/// The places that the roots need and that the IR lacks, in order.
std::vector<Place> missing_places(const Record& record, std::vector<Place> open) {
  std::vector<Place> places;
  // Few of a long record's entries are needed each time, if it is emitted piece by piece.
  ir::FlatSet<Place> few;
  std::vector<bool> many;
  const auto is_new = [&](Place place) {
    if (many.empty()) return few.insert(place).second;
    return !many[place] && (many[place] = true);
  };
  while (!open.empty()) {
    const Place place = open.back();
    open.pop_back();
    if (place == 0 || record.homes[place].source || !is_new(place)) continue;
    places.push_back(place);
    if (places.size() == long_record) {
      many.resize(record.size());
      for (const Place seen : places) many[seen] = true;
    }
    for (const Number operand : record.operands_of(record[place]))
      open.push_back(place_of(operand));
  }
  if (many.empty()) {
    std::ranges::sort(places);
    return places;
  }
  places.clear();
  for (Place place = 0; place < many.size(); ++place) {
    if (many[place]) places.push_back(place);
  }
  return places;
}

/// Gives homes to the entries that come from arrays and from other records, and drops them from
/// `places`.
void find_imports(Trace& trace, Record& record, std::vector<Place>& places) {
  Recorder& recorder = trace.recorder();
  ir::FlatMap<std::uint32_t, std::vector<Place>> wanted;
  for (const Place place : places) {
    if (const Entry& entry = record[place]; op_of(entry) == ScalarOp::outer)
      wanted[entry.b].push_back(entry.a);
  }
  for (auto& [serial, roots] : wanted)
    emit(trace, recorder.with_serial(serial), std::move(roots), {});
  std::erase_if(places, [&](Place place) {
    const Entry& entry = record[place];
    if (op_of(entry) == ScalarOp::outer)
      record.homes[place] = recorder.with_serial(entry.b).homes[entry.a];
    if (op_of(entry) == ScalarOp::element) record.homes[place] = {record.source(entry), entry.b};
    return record.homes[place].source != nullptr;
  });
}

class Unroller {
 public:
  Unroller(Trace& trace, Record& record) : trace_(trace), record_(record) {}

  void emit(Place place) {
    const Entry& entry = record_[place];
    const ScalarOp op = op_of(entry);
    const Operands numbers = record_.operands_of(entry);
    Values operands;
    for (const Number x : std::span(numbers).first(operation(op).arity))
      operands.push_back(value(x));
    record_.homes[place] = {emit_op(trace_, op, operands, site_of(entry))};
  }

  Value* stacked(const Pack& pack) {
    Values elements;
    for (const Number x : pack.numbers) elements.push_back(value(x));
    return stack_nested(trace_.builder(), elements, pack.type.dims);
  }

 private:
  Value* value(Number x) {
    ir::Builder& builder = trace_.builder();
    if (is_constant(x)) return builder.constant(DType::f64, x.value);
    const auto [source, position] = record_.homes[place_of(x)];
    if (source->type.is_scalar()) return source;
    Value*& known = elements_[place_of(x)];
    if (!known) known = element_at(builder, source, builder.integer(position));
    return known;
  }

  Trace& trace_;
  Record& record_;
  ir::FlatMap<Place, Value*> elements_;
};

Value* assertion(ir::Builder& builder, Value* holds, std::string_view message,
                 const Values& details) {
  return builder.emit(OpCode::require, ir::concat({holds, holds}, details),
                      ir::RequireAttributes{.message = std::string(message), .is_assertion = true});
}

}  // namespace

void emit(Trace& trace, Record& record, std::vector<Place> roots, std::span<Pack* const> packs) {
  for (const Pack* pack : packs) {
    for (const Number x : pack->numbers) roots.push_back(place_of(x));
  }
  record.homes.resize(record.size());
  std::vector<Place> places = missing_places(record, roots);
  find_imports(trace, record, places);

  const ir::Builder::Scope scope(trace.builder(), record.block());
  const trace::LocationGuard location;
  const trace::UnrollingAlarm::InLibrary in_library;
  const bool is_rolled = places.size() >= long_record && roll(trace, record, places, roots, packs);
  Unroller unroller(trace, record);
  if (!is_rolled) {
    for (const Place place : places) unroller.emit(place);
  }
  for (Pack* pack : packs) {
    if (!pack->value) pack->value = unroller.stacked(*pack);
    pack->value = trace.builder().cast(pack->value, pack->type.dtype);
  }
}

Value* emit_op(Trace& trace, ScalarOp op, const Values& operands, std::uint32_t site_number) {
  const Site& site = trace.recorder().site(site_number);
  detail::note(site.where);
  ir::Builder& builder = trace.builder();
  // A flag is an f64 wherever it has been through memory, or is a constant.
  const auto flag = [&](std::size_t k) { return builder.cast(operands[k], DType::boolean); };
  switch (op) {
    case ScalarOp::add: return builder.add_fused(operands[0], operands[1]);
    case ScalarOp::subtract: return builder.sub_fused(operands[0], operands[1]);
    case ScalarOp::select: return builder.emit(OpCode::select, {flag(0), operands[1], operands[2]});
    case ScalarOp::invert: return builder.emit(OpCode::bit_not, {flag(0)});
    case ScalarOp::both: return builder.emit(OpCode::bit_and, {flag(0), flag(1)});
    case ScalarOp::either: return builder.emit(OpCode::bit_or, {flag(0), flag(1)});
    case ScalarOp::check: return assertion(builder, flag(0), site.message, {});
    case ScalarOp::guard: {
      Values sums;
      for (Value* sum : operands) sums.push_back(ir::Expr(builder, sum).bitcast(DType::i64));
      return assertion(builder, equal(ir::Expr(builder, operands[0]), 0.0),
                       "the call left its recorded path", sums);
    }
    default: break;
  }
  const Operation& row = operation(op);
  if (row.code) return builder.emit(*row.code, operands, attributes_of(op));
  return trace.value(row.on_arrays(trace.wrap(operands.front()), trace.wrap(operands.back())));
}

Value* element_at(ir::Builder& builder, Value* array, Value* position) {
  Values indices(array->type.rank());
  ir::Expr rest(builder, position);
  for (std::size_t axis = indices.size(); axis-- > 1;) {
    const std::int64_t size = array->type.dims[axis].constant();
    indices[axis] = rest.apply(OpCode::rem, size);
    rest = rest / size;
  }
  if (!indices.empty()) indices[0] = rest;
  return builder.index(array, indices);
}

Value* table_of(ir::Builder& builder, std::span<const std::uint32_t> numbers) {
  const ir::Tensor table(DType::i32, {std::ssize(numbers)}, trace::here());
  std::memcpy(table.data(), numbers.data(), numbers.size_bytes());
  return builder.function().constant(table);
}

Value* gather(ir::Builder& builder, Value* source, std::span<const std::uint32_t> positions,
              const ir::Type& type) {
  if (type.is_scalar()) return element_at(builder, source, builder.integer(positions[0]));
  Value* table = table_of(builder, positions);
  return builder.tabulate(type.dims, [&](const Values& at) {
    ir::Expr flat(builder, builder.integer(0));
    for (std::size_t axis = 0; axis < at.size(); ++axis)
      flat = flat * type.dims[axis].constant() + at[axis];
    return element_at(builder, source, builder.cast(builder.index(table, {flat}), DType::i64));
  });
}

}  // namespace adjoin::record
