#include "ir/text/lexer.h"

#include <algorithm>

#include "ir/text/spelling.h"

namespace adjoin::ir {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::size_t longest_quoted_token = 40;

bool is_among(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

std::string describe(const Token& token) {
  const std::string_view text = std::string_view(token.text).substr(0, longest_quoted_token);
  switch (token.kind) {
    case Token::Kind::line_end: return "the end of the line";
    case Token::Kind::text_end: return "the end of the text";
    case Token::Kind::string: return "a string";
    case Token::Kind::symbol: return "a function's name";
    case Token::Kind::value: return fmt::format("'%{}'", text);
    default: return fmt::format("'{}'", text);
  }
}

}  // namespace

Lexer::Lexer(std::string_view text, const char* file) : rest_(text), file_(file) {
  if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
  token_ = scan();
}

Token Lexer::take() { return std::exchange(token_, scan()); }

bool Lexer::at(std::string_view text) const {
  return (at(Token::Kind::word) || at(Token::Kind::punctuation)) && token_.text == text;
}

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) reject_next(fmt::format("'{}'", text));
}

std::string Lexer::expect(Token::Kind kind, std::string_view description) {
  if (!at(kind)) reject_next(description);
  return take().text;
}

void Lexer::reject_next(std::string_view expected) const {
  fail(ErrorKind::value, where(), "expected {}, but found {}", expected, describe(token_));
}

void Lexer::skip_space() {
  while (!rest_.empty()) {
    if (rest_.starts_with("//")) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    } else if (is_among(rest_.front(), " \t\r")) {
      rest_.remove_prefix(1);
    } else if (rest_.front() == '\n' && open_brackets_ > 0) {
      rest_.remove_prefix(1);
      ++line_;
    } else {
      return;
    }
  }
}

Token Lexer::scan() {
  skip_space();
  if (rest_.empty()) return {Token::Kind::text_end, "", line_};
  if (rest_.starts_with("->")) {
    rest_.remove_prefix(2);
    return {Token::Kind::punctuation, "->", line_};
  }
  const char first = rest_.front();
  if (spelling::is_word_character(first)) return {Token::Kind::word, scan_word(), line_};
  if (first == '"') return {Token::Kind::string, scan_string(), line_};

  rest_.remove_prefix(1);
  if (first == '\n') return {Token::Kind::line_end, "", line_++};
  if (first == '%') return {Token::Kind::value, scan_word(), line_};
  if (first == '@') {
    return {Token::Kind::symbol, rest_.starts_with('"') ? scan_string() : scan_word(), line_};
  }
  if (!is_among(first, "()[]<>{},:=")) {
    fail(ErrorKind::value, {file_, line_}, "unexpected character {:?}", first);
  }
  if (is_among(first, "([<")) ++open_brackets_;
  if (is_among(first, ")]>")) --open_brackets_;
  return {Token::Kind::punctuation, std::string(1, first), line_};
}

std::string Lexer::scan_word() {
  std::string word(rest_.begin(), std::ranges::find_if_not(rest_, spelling::is_word_character));
  if (word.empty()) fail(ErrorKind::value, {file_, line_}, "expected a name after '%' or '@'");
  rest_.remove_prefix(word.size());
  return word;
}

std::string Lexer::scan_string() {
  rest_.remove_prefix(1);
  std::string text;
  for (char c = next_character(); c != '"'; c = next_character()) {
    text += c == '\\' ? scan_escape() : c;
  }
  return text;
}

char Lexer::scan_escape() {
  const char c = next_character();
  if (c == '"' || c == '\\') return c;
  if (c == 'n') return '\n';
  char byte = 0;
  if (c == 'x') {
    const std::string digits = {'0', 'x', next_character(), next_character()};
    if (spelling::read_element(DType::u8, digits, &byte)) return byte;
  }
  fail(ErrorKind::value, {file_, line_}, R"(unknown escape; write \", \\, \n or \xNN)");
}

char Lexer::next_character() {
  if (rest_.empty() || rest_.front() == '\n') {
    fail(ErrorKind::value, {file_, line_}, "a string does not end on its line");
  }
  const char c = rest_.front();
  rest_.remove_prefix(1);
  return c;
}

}  // namespace adjoin::ir
