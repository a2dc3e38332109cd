// Writes replies.
#pragma once

#include <adjoin/array.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gradbench {

/// A value that is already JSON text. JSON has no inf or NaN, so those become null.
class Json {
 public:
  Json() = default;
  Json(bool value);
  Json(std::int64_t value);
  Json(std::string_view value);
  Json(const char* value) : Json(std::string_view(value)) {}
  /// A number, or nested lists of numbers.
  Json(const adjoin::Array& array);

  using Field = std::pair<std::string_view, Json>;
  static Json object(const std::vector<Field>& fields);
  static Json list(const std::vector<Json>& items);

  const std::string& text() const { return text_; }

 private:
  std::string text_ = "null";
};

}  // namespace gradbench
