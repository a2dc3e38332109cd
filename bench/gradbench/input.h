// Reads messages. Everything here throws std::invalid_argument, which names the field at fault.
#pragma once

#include <adjoin/array.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace gradbench {

namespace aj = adjoin;

/// Sizes that an array must have, where `any` leaves one open.
using Sizes = std::vector<std::int64_t>;
inline constexpr std::int64_t any = -1;

/// A JSON value.
class Input {
 public:
  static Input parse(const std::string& text);

  bool has(std::string_view key) const;
  Input operator[](std::string_view key) const;
  /// The number of elements of a list.
  std::int64_t length() const;

  std::string text() const;
  bool flag() const;
  double real() const;
  std::int64_t integer(std::int64_t lowest, std::int64_t highest = INT32_MAX) const;

  /// Nested lists as an array of f64 or i64.
  aj::Array reals(Sizes sizes) const;
  aj::Array integers(Sizes sizes) const;

  [[noreturn]] void reject(const std::string& requirement) const;

 private:
  struct Node;
  explicit Input(Node node);

  template <class T>
  T scalar(const char* description) const;
  template <class T>
  aj::Array array(Sizes sizes, const char* elements) const;

  std::shared_ptr<const Node> node_;
};

}  // namespace gradbench
