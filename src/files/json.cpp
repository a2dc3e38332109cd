#include "adjoin/detail/json.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <cmath>
#include <span>

#include "support/dtype.h"

namespace adjoin::detail {
namespace {

using JsonBuilder = simdjson::builder::string_builder;

/// Consumes elements from `next`, which it advances.
template <class Iterator>
Json nested_lists(std::span<const std::int64_t> shape, Iterator& next) {
  if (shape.empty()) return *next++;
  std::vector<Json> items;
  items.reserve(shape.front());
  while (std::ssize(items) < shape.front()) items.push_back(nested_lists(shape.subspan(1), next));
  return Json::list(items);
}

template <class Element>
Json elements_as(const Array& array) {
  const std::vector<Element> elements = array.to_vector<Element>();
  auto next = elements.begin();
  return nested_lists(array.shape().values(), next);
}

Json elements_of(const Array& array) {
  if (array.dtype() == DType::boolean) return elements_as<bool>(array);
  if (array.dtype() == DType::u64) return elements_as<std::uint64_t>(array);
  return is_float(array.dtype()) ? elements_as<double>(array) : elements_as<std::int64_t>(array);
}

}  // namespace

Json::Json(bool flag) : text_(fmt::to_string(flag)) {}

Json::Json(std::int64_t number) : text_(fmt::to_string(number)) {}

Json::Json(std::uint64_t number) : text_(fmt::to_string(number)) {}

Json::Json(double number) : text_(std::isfinite(number) ? fmt::to_string(number) : "null") {}

Json::Json(std::string_view text) {
  JsonBuilder builder;
  builder.escape_and_append_with_quotes(text);
  text_ = std::string_view(builder);
}

Json::Json(const Array& array) : Json(elements_of(array)) {}

Json Json::list(const std::vector<Json>& items) {
  JsonBuilder builder;
  builder.start_array();
  for (const Json& item : items) {
    if (&item != items.data()) builder.append_comma();
    builder.append_raw(item.text_);
  }
  builder.end_array();
  Json json;
  json.text_ = std::string_view(builder);
  return json;
}

Json Json::object(const Fields& fields) {
  JsonBuilder builder;
  builder.start_object();
  for (const auto& field : fields) {
    if (&field != fields.data()) builder.append_comma();
    builder.escape_and_append_with_quotes(field.first);
    builder.append_colon();
    builder.append_raw(field.second.text_);
  }
  builder.end_object();
  Json json;
  json.text_ = std::string_view(builder);
  return json;
}

}  // namespace adjoin::detail
