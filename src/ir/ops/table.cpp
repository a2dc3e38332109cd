// Gathers the families' rows into one table.
#include <algorithm>

#include "ir/ops/rules.h"

namespace adjoin::ir {
namespace {

using Table = std::array<OpInfo, op_code_count>;

Table make_table() {
  using namespace ops;
  Table table;
  for (const auto family :
       {arithmetic_ops(), math_ops(), logic_ops(), hint_ops(), check_ops(), array_ops(), dot_ops(),
        convolution_ops(), composite_ops(), routine_ops(), element_ops(), accumulator_ops(),
        control_ops(), call_ops(), callback_ops(), collective_ops(), buffer_ops()}) {
    for (const OpInfo& row : family) table.at(static_cast<std::size_t>(row.code)) = row;
  }
  invariant(std::ranges::all_of(table, [](const OpInfo& row) { return row.infer != nullptr; }),
            "an op has no row");
  return table;
}

const Table& table() {
  static const Table rows = make_table();
  return rows;
}

}  // namespace

const OpInfo& info(OpCode code) { return table()[static_cast<std::size_t>(code)]; }

std::optional<OpCode> op_code_named(std::string_view name) {
  const auto* const found = std::ranges::find(table(), name, &OpInfo::name);
  return found == table().end() ? std::nullopt : std::optional(found->code);
}

}  // namespace adjoin::ir
