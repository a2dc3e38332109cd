#include "data/encoding.h"

#include <algorithm>
#include <cerrno>
#include <map>
#include <memory>

#include "array/location.h"

// glibc's iconv. The toolchain's <iconv.h> would rename these functions to GNU libiconv's.
extern "C" {
void* iconv_open(const char* to, const char* from);
std::size_t iconv(void* converter, char** in, std::size_t* in_left, char** out,
                  std::size_t* out_left);
int iconv_close(void* converter);
}

namespace adjoin::data {
namespace {

/// Translates Python's and R's names of encodings.
std::string name_for_iconv(std::string name) {
  static const std::map<std::string, std::string> others = {
      {"latin-1", "latin1"},     {"mac-roman", "macintosh"}, {"macroman", "macintosh"},
      {"utf-8-sig", "utf-8"},    {"utf-8-bom", "utf-8"},     {"utf-16-le", "utf-16le"},
      {"utf-16-be", "utf-16be"}, {"utf-32-le", "utf-32le"},  {"utf-32-be", "utf-32be"}};
  for (char& letter : name) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
    if (letter == '_') letter = '-';
  }
  return others.contains(name) ? others.at(name) : name;
}

/// `unit` is how many bytes to skip at an invalid character.
std::string converted(std::string bytes, const std::string& encoding, std::size_t unit) {
  // An empty name would mean the locale's encoding, and a suffix such as "//IGNORE" would let iconv
  // drop or replace characters.
  const bool is_name = !encoding.empty() && encoding.find('/') == std::string::npos;
  void* const opened = is_name ? iconv_open("UTF-8", name_for_iconv(encoding).c_str()) : nullptr;
  if (!is_name || reinterpret_cast<std::intptr_t>(opened) == -1) {
    trace::reject(ErrorKind::value,
                  "the encoding {:?} is not known; give one that `iconv -l` lists, such as "
                  "\"utf-8\", \"utf-16\" or \"windows-1252\"",
                  encoding);
  }
  const std::unique_ptr<void, int (*)(void*)> converter(opened, iconv_close);
  std::string text;
  text.reserve(bytes.size());
  std::string piece(std::size_t{1} << 16, '\0');
  char* in = bytes.data();
  std::size_t left = bytes.size();
  for (bool is_last = false; !is_last;) {
    // The last call flushes any letter that iconv held back in case an accent followed.
    is_last = left == 0;
    char* out = piece.data();
    std::size_t room = piece.size();
    const bool is_stuck =
        iconv(opened, is_last ? nullptr : &in, &left, &out, &room) == SIZE_MAX && errno != E2BIG;
    text.append(piece.data(), out);
    if (!is_stuck) continue;
    text += undecodable;
    in += std::min(unit, left);
    left -= std::min(unit, left);
  }
  return text;
}

}  // namespace

std::string decode_text(std::string bytes, const std::string& encoding) {
  // Finds the code unit's width: four zero bytes are four characters, or two in UTF-16, or one in
  // UTF-32.
  constexpr std::size_t widest = 4;
  const std::size_t zeros = converted(std::string(widest, '\0'), encoding, 1).size();
  std::string text =
      converted(std::move(bytes), encoding, widest / std::clamp<std::size_t>(zeros, 1, widest));
  if (constexpr std::string_view mark = "\ufeff"; text.starts_with(mark))
    text.erase(0, mark.size());
  return text;
}

}  // namespace adjoin::data
