// Parses the parts of the text form that name no value and no function. All throw ValueError.
#pragma once

#include <fmt/ranges.h>

#include <span>

#include "ir/ir.h"
#include "ir/text/lexer.h"

namespace adjoin::ir {

/// Reads `open item, item, ... close`.
void parse_list(Lexer& lexer, std::string_view open, std::string_view close,
                const std::function<void()>& parse_item);

template <class Enum>
std::optional<Enum> accept_choice(Lexer& lexer, std::span<const std::string_view> names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (lexer.accept(names[i])) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

template <class Enum>
Enum parse_choice(Lexer& lexer) {
  constexpr auto names = names_of(Enum());
  const std::optional<Enum> choice = accept_choice<Enum>(lexer, names);
  if (!choice) lexer.reject_next(fmt::format("one of {}", fmt::join(names, ", ")));
  return *choice;
}

void parse_element(Lexer& lexer, DType dtype, void* address, std::string_view description);
std::int64_t parse_i64(Lexer& lexer);
int parse_i32(Lexer& lexer);
int parse_count(Lexer& lexer);
DType parse_dtype(Lexer& lexer);
Scalar parse_literal(Lexer& lexer);

/// Reads `<name..., name...>` if it comes next. `parse_rest` says whether it knows the name.
void parse_named_items(Lexer& lexer, const std::function<bool(const std::string&)>& parse_rest);

}  // namespace adjoin::ir
