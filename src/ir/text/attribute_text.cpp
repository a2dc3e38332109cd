#include "ir/text/attribute_text.h"

#include <algorithm>
#include <ranges>

#include "ir/op_info.h"
#include "ir/text/phrases.h"
#include "ir/text/spelling.h"

namespace adjoin::ir {
namespace {

template <class T>
concept NamedEnum = requires(T value) { names_of(value); };

template <class T>
std::vector<std::string> changed_fields(T all);

template <class T>
std::string value_text(const T& value) {
  if constexpr (std::is_integral_v<T> || std::is_same_v<T, DType>) {
    return fmt::to_string(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return spelling::quote(value);
  } else if constexpr (NamedEnum<T>) {
    return std::string(names_of(value).at(static_cast<std::size_t>(value)));
  } else if constexpr (std::ranges::range<T>) {
    std::vector<std::string> items;
    items.reserve(value.size());
    for (const auto& item : value) items.push_back(value_text(item));
    return fmt::format("[{}]", fmt::join(items, ", "));
  } else {
    return fmt::format("<{}>", fmt::join(changed_fields(value), ", "));
  }
}

template <class T>
std::vector<std::string> changed_fields(T all) {
  std::vector<std::string> defaults;
  auto note_default = [&](std::string_view /*name*/, const auto& value) {
    defaults.push_back(value_text(value));
  };
  T().fields(note_default);

  std::vector<std::string> items;
  auto next_default = defaults.begin();
  auto print_field = [&]<class Field>(std::string_view name, const Field& value) {
    const std::string text = value_text(value);
    if (text == *next_default++ && !NamedEnum<Field>) return;
    items.push_back(std::is_same_v<Field, bool> ? std::string(name)
                                                : fmt::format("{}={}", name, text));
  };
  all.fields(print_field);
  return items;
}

template <class T>
void parse_fields(Lexer& lexer, T& all);

void parse_value(Lexer& lexer, bool& value) {
  parse_element(lexer, DType::boolean, &value, "true or false");
}
void parse_value(Lexer& lexer, int& value) { value = parse_i32(lexer); }
void parse_value(Lexer& lexer, std::int64_t& value) { value = parse_i64(lexer); }
void parse_value(Lexer& lexer, std::size_t& value) { value = parse_count(lexer); }
void parse_value(Lexer& lexer, DType& value) { value = parse_dtype(lexer); }
void parse_value(Lexer& lexer, std::string& value) {
  value = lexer.expect(Token::Kind::string, "a string");
}

void parse_value(Lexer& lexer, std::array<bool, 2>& pair) {
  lexer.expect("[");
  parse_value(lexer, pair[0]);
  lexer.expect(",");
  parse_value(lexer, pair[1]);
  lexer.expect("]");
}

template <class T>
void parse_value(Lexer& lexer, T& value) {
  if constexpr (NamedEnum<T>) {
    value = parse_choice<T>(lexer);
  } else if constexpr (std::ranges::range<T>) {
    parse_list(lexer, "[", "]", [&] { parse_value(lexer, value.emplace_back()); });
  } else {
    if (!lexer.at("<")) lexer.reject_next("'<'");
    parse_fields(lexer, value);
  }
}

template <class T>
void parse_fields(Lexer& lexer, T& all) {
  parse_named_items(lexer, [&](const std::string& wanted) {
    const Location where = lexer.where();
    std::vector<std::string_view> names;
    auto parse_field = [&]<class Field>(std::string_view name, Field& value) {
      names.push_back(name);
      if (name != wanted) return;
      if constexpr (std::is_same_v<Field, bool>) {
        if (lexer.at("=")) {
          fail(ErrorKind::value, where, "'{}' takes no value; write it alone, or leave it out",
               name);
        }
        value = true;
      } else {
        lexer.expect("=");
        parse_value(lexer, value);
      }
    };
    all.fields(parse_field);
    if (std::ranges::count(names, wanted) > 0) return true;
    if (names.empty()) return false;
    fail(ErrorKind::value, where, "unknown attribute '{}'; choose among {}", wanted,
         fmt::join(names, ", "));
  });
}

}  // namespace

std::string print_attributes(const Attributes& attributes) {
  const auto items = std::visit([](const auto& all) { return changed_fields(all); }, attributes);
  return items.empty() ? "" : fmt::format(" <{}>", fmt::join(items, ", "));
}

Attributes parse_attributes(Lexer& lexer, OpCode code) {
  Attributes attributes = info(code).attributes();
  std::visit([&](auto& all) { parse_fields(lexer, all); }, attributes);
  return attributes;
}

}  // namespace adjoin::ir
