#include "support/dtype.h"

namespace adjoin {

std::string_view name(DType dtype) {
  constexpr std::array<std::string_view, all_dtypes.size()> names = {
      "bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64"};
  return names.at(static_cast<std::size_t>(dtype));
}

}  // namespace adjoin
