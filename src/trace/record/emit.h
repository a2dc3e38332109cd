// Turns part of a record into IR, at the end of its block.
#pragma once

#include "trace/record/recorder.h"

namespace adjoin::record {

/// From this many ops on, a record may become a loop (roll.h), and a gradient is taken on it.
inline constexpr std::size_t long_record = 8192;

/// Emits the entries at `roots`, gives each pack its value, and emits whatever those need.
void emit(trace::Trace& trace, Record& record, std::vector<Place> roots,
          std::span<Pack* const> packs);

/// One op, at its site's line. The result of a check or a guard means nothing.
ir::Value* emit_op(trace::Trace& trace, ScalarOp op, const ir::Values& operands,
                   std::uint32_t site);

/// The element at a row-major position.
ir::Value* element_at(ir::Builder& builder, ir::Value* array, ir::Value* position);

/// An array of `type` whose elements, in row-major order, are those of `source` at `positions`.
ir::Value* gather(ir::Builder& builder, ir::Value* source, std::span<const std::uint32_t> positions,
                  const ir::Type& type);
/// An array constant of i32.
ir::Value* table_of(ir::Builder& builder, std::span<const std::uint32_t> numbers);

}  // namespace adjoin::record
