#include "ir/text/phrases.h"

#include <fmt/ranges.h>

#include <set>

#include "ir/text/spelling.h"

namespace adjoin::ir {
namespace {

template <class Enum>
Enum parse_choice(Lexer& lexer, std::span<const std::string_view> names) {
  const std::optional<Enum> choice = accept_choice<Enum>(lexer, names);
  if (!choice) lexer.reject_next(fmt::format("one of {}", fmt::join(names, ", ")));
  return *choice;
}

}  // namespace

void parse_list(Lexer& lexer, std::string_view open, std::string_view close,
                const std::function<void()>& parse_item) {
  lexer.expect(open);
  if (lexer.accept(close)) return;
  parse_item();
  while (lexer.accept(",")) parse_item();
  lexer.expect(close);
}

void parse_element(Lexer& lexer, DType dtype, void* address, std::string_view description) {
  if (!lexer.at(Token::Kind::word) || !spelling::read_element(dtype, lexer.peek().text, address)) {
    lexer.reject_next(description);
  }
  lexer.take();
}

std::int64_t parse_i64(Lexer& lexer) {
  std::int64_t value = 0;
  parse_element(lexer, DType::i64, &value, "an integer of at most 64 bits");
  return value;
}

int parse_i32(Lexer& lexer) {
  std::int32_t value = 0;
  parse_element(lexer, DType::i32, &value, "an integer of at most 32 bits");
  return value;
}

DType parse_dtype(Lexer& lexer) {
  const std::optional<DType> dtype = spelling::dtype_named(lexer.peek().text);
  if (!lexer.at(Token::Kind::word) || !dtype) lexer.reject_next("an element type such as f64");
  lexer.take();
  return *dtype;
}

Scalar parse_literal(Lexer& lexer) {
  const Location where = lexer.where();
  const std::string text = lexer.expect(Token::Kind::word, "a value or a literal");
  const DType dtype = lexer.accept(":") ? parse_dtype(lexer) : spelling::default_dtype(text);
  std::int64_t storage = 0;
  if (!spelling::read_element(dtype, text, &storage)) {
    fail(ErrorKind::value, where, "'{}' is not a value of type {}", text, dtype);
  }
  return Scalar::load(dtype, &storage);
}

int parse_count(Lexer& lexer) {
  const Location where = lexer.where();
  const int count = parse_i32(lexer);
  if (count < 0) fail(ErrorKind::value, where, "the count {} is negative", count);
  return count;
}

void parse_attributes(Lexer& lexer, const std::function<bool(const std::string&)>& parse_rest) {
  if (!lexer.at("<")) return;
  std::set<std::string> seen;
  parse_list(lexer, "<", ">", [&] {
    const Location where = lexer.where();
    const std::string name = lexer.expect(Token::Kind::word, "an attribute");
    if (!seen.insert(name).second) {
      fail(ErrorKind::value, where, "the attribute '{}' is given twice", name);
    }
    if (!parse_rest(name)) fail(ErrorKind::value, where, "unknown attribute '{}'", name);
  });
}

bool parse_attribute(Lexer& lexer, const std::string& name, Attributes& attributes) {
  if (name == "types") {
    lexer.expect("=");
    parse_list(lexer, "[", "]", [&] { attributes.types.push_back(parse_dtype(lexer)); });
  } else if (name == "derivative_only") {
    attributes.derivative_only = true;
  } else if (name == "guards_first" || name == "guards_second") {
    attributes.guards[name == "guards_first" ? 0 : 1] = true;
  } else if (name == "reproducible") {
    attributes.reproducible = true;
  } else if (name == "independent") {
    attributes.independent = true;
  } else if (name == "threaded") {
    attributes.threaded = true;
  } else if (name == "ints") {
    lexer.expect("=");
    parse_list(lexer, "[", "]", [&] { attributes.ints.push_back(parse_i64(lexer)); });
  } else if (name == "outputs") {
    lexer.expect("=");
    parse_list(lexer, "[", "]", [&] {
      attributes.outputs.push_back(parse_choice<Combine>(lexer, spelling::combines));
    });
  } else if (name == "text") {
    lexer.expect("=");
    attributes.text = lexer.expect(Token::Kind::string, "a string");
  } else if (name == "error") {
    lexer.expect("=");
    attributes.error = parse_choice<ErrorKind>(lexer, spelling::errors);
  } else if (name == "lanes") {
    lexer.expect("=");
    attributes.lanes = parse_i32(lexer);
  } else {
    return false;
  }
  return true;
}

}  // namespace adjoin::ir
