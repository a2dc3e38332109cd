#include "ir/text/phrases.h"

#include <set>

#include "ir/text/spelling.h"

namespace adjoin::ir {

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

void parse_named_items(Lexer& lexer, const std::function<bool(const std::string&)>& parse_rest) {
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

}  // namespace adjoin::ir
