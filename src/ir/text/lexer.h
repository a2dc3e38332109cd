// Cuts IR text into tokens, one at a time.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/errors.h"

namespace adjoin::ir {

struct Token {
  enum class Kind : std::uint8_t {
    word,    // A keyword or a number.
    value,   // %name
    symbol,  // @name or @"name"
    string,
    punctuation,
    line_end,
    text_end,
  };

  Kind kind = Kind::text_end;
  /// Without its sigil, quotes or escapes.
  std::string text;
  int line = 1;
};

/// Skips comments, and line ends that lie within (), [] or <>. Throws ValueError.
class Lexer {
 public:
  /// `text` must outlive the lexer, and `file` any error that it throws.
  Lexer(std::string_view text, const char* file);

  const Token& peek() const { return token_; }
  Token take();
  /// The place of the next token.
  Location where() const { return {file_, token_.line}; }

  bool at(Token::Kind kind) const { return token_.kind == kind; }
  /// These three match a keyword or a punctuation mark.
  bool at(std::string_view text) const;
  bool accept(std::string_view text);
  void expect(std::string_view text);
  /// The text of the next token, which must be of this kind.
  std::string expect(Token::Kind kind, std::string_view description);

  [[noreturn]] void reject_next(std::string_view expected) const;

 private:
  Token scan();
  void skip_space();
  std::string scan_word();
  std::string scan_string();
  char scan_escape();
  char next_character();

  std::string_view rest_;
  const char* file_;
  int line_ = 1;
  int open_brackets_ = 0;
  Token token_;
};

}  // namespace adjoin::ir
