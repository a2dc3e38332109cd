// The project's one writer of JSON, for safetensors' headers, the `adjoin` program and the
// benchmarks.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "adjoin/array.h"

namespace adjoin::detail {

/// A value, held as compact text. JSON has no NaN or infinity, so they become null.
class Json {
 public:
  using Fields = std::vector<std::pair<std::string, Json>>;

  /// null
  Json() = default;
  Json(bool flag);
  Json(std::int64_t number);
  Json(std::uint64_t number);
  Json(double number);
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  /// Its element, or nested lists of its elements.
  Json(const Array& array);

  static Json list(const std::vector<Json>& items);
  /// The fields keep their order.
  static Json object(const Fields& fields);

  const std::string& text() const { return text_; }

 private:
  std::string text_ = "null";
};

}  // namespace adjoin::detail
