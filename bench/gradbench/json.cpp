#include "json.h"

#include <array>
#include <charconv>
#include <cmath>
#include <span>

namespace gradbench {
namespace {

template <class T>
void write_number(std::string& text, T value) {
  if (!std::isfinite(value)) {
    text += "null";
    return;
  }
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

/// Takes the elements that it writes off the front of `rest`.
template <class T>
void write_nested(std::string& text, std::span<const std::int64_t> shape,
                  std::span<const T>& rest) {
  if (shape.empty()) {
    write_number(text, rest.front());
    rest = rest.subspan(1);
    return;
  }
  text += '[';
  for (std::int64_t i = 0; i < shape.front(); ++i) {
    if (i > 0) text += ',';
    write_nested(text, shape.subspan(1), rest);
  }
  text += ']';
}

template <class T>
std::string array_text(const adjoin::Array& array) {
  const std::vector<T> elements = array.to_vector<T>();
  std::span<const T> rest = elements;
  std::string text;
  write_nested(text, array.shape().values(), rest);
  return text;
}

}  // namespace

Json::Json(bool value) : text_(value ? "true" : "false") {}

Json::Json(std::int64_t value) : text_(std::to_string(value)) {}

Json::Json(std::string_view value) : text_("\"") {
  constexpr std::string_view hex_digits = "0123456789abcdef";
  for (const char c : value) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ' || c == '"' || c == '\\') {
      text_ += {'\\', 'u', '0', '0', hex_digits[byte / 16], hex_digits[byte % 16]};
    } else {
      text_ += c;
    }
  }
  text_ += '"';
}

Json::Json(const adjoin::Array& array)
    : text_(array.dtype() == adjoin::DType::f64 ? array_text<double>(array)
                                                : array_text<std::int64_t>(array)) {}

Json Json::object(const std::vector<Field>& fields) {
  Json result;
  result.text_ = "{";
  for (const auto& [name, value] : fields) {
    if (result.text_.size() > 1) result.text_ += ',';
    result.text_.append(Json(name).text_).append(":").append(value.text_);
  }
  result.text_ += '}';
  return result;
}

Json Json::list(const std::vector<Json>& items) {
  Json result;
  result.text_ = "[";
  for (const Json& item : items) {
    if (result.text_.size() > 1) result.text_ += ',';
    result.text_ += item.text_;
  }
  result.text_ += ']';
  return result;
}

}  // namespace gradbench
