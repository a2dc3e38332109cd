#include "support/dtype.h"

namespace adjoin {

std::string_view name(DType dtype) {
  constexpr std::array<std::string_view, array_dtypes.size()> names = {
      "bool", "i8",  "i16",  "i32", "i64", "u8",  "u16", "u32",
      "u64",  "f16", "bf16", "f32", "f64", "c64", "c128"};
  constexpr std::array<std::string_view, max_type_variables> variables = {"T0", "T1", "T2", "T3",
                                                                          "T4", "T5", "T6", "T7"};
  if (is_variable(dtype)) return variables.at(variable_number(dtype));
  return names.at(static_cast<std::size_t>(dtype));
}

}  // namespace adjoin
