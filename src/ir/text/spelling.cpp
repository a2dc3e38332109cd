#include "ir/text/spelling.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "runtime/scalar.h"

namespace adjoin::ir::spelling {
namespace {

using runtime::Scalar;

bool is_held_as_f64(DType dtype) { return dtype == DType::f64 || is_variable(dtype); }

std::uint64_t stored_bits(DType dtype, const void* address) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, address, byte_size(dtype));
  return bits;
}

std::uint64_t default_nan_bits(DType dtype) {
  std::uint64_t bits = 0;
  Scalar::from_double(dtype, std::numeric_limits<double>::quiet_NaN()).store(&bits);
  return bits;
}

std::string write_float(DType dtype, const void* address) {
  const double value = Scalar::load(dtype, address).as_double();
  if (std::isnan(value)) {
    const std::uint64_t bits = stored_bits(dtype, address);
    return bits == default_nan_bits(dtype) ? "nan" : fmt::format("{:#x}", bits);
  }
  const std::string text = is_held_as_f64(dtype) ? fmt::format("{}", value)
                                                 : fmt::format("{}", static_cast<float>(value));
  return default_dtype(text) == DType::i64 ? text + ".0" : text;
}

template <class Number, class... Base>
std::optional<Number> read_number(std::string_view text, Base... base) {
  Number value{};
  const char* last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value, base...);
  if (error != std::errc() || end != last) return std::nullopt;
  return value;
}

bool read_bits(DType dtype, std::string_view digits, void* address) {
  const auto bits = read_number<std::uint64_t>(digits, 16);
  if (!bits || stored_bits(dtype, &*bits) != *bits) return false;
  std::memcpy(address, &*bits, byte_size(dtype));
  return true;
}

std::optional<Scalar> read_float(DType dtype, std::string_view text) {
  std::optional<double> value;
  if (is_held_as_f64(dtype)) {
    value = read_number<double>(text);
  } else {
    value = read_number<float>(text);
  }
  if (!value) return std::nullopt;
  const Scalar rounded = Scalar::from_double(dtype, *value);
  if (std::isinf(rounded.as_double()) && !std::isinf(*value)) return std::nullopt;
  return rounded;
}

std::optional<Scalar> read_scalar(DType dtype, std::string_view text) {
  if (is_float(dtype)) return read_float(dtype, text);
  if (dtype == DType::boolean) {
    if (text != "true" && text != "false") return std::nullopt;
    return Scalar::from_bool(text == "true");
  }
  if (dtype == DType::u64) {
    const auto value = read_number<std::uint64_t>(text);
    if (!value) return std::nullopt;
    return Scalar::from_int(dtype, static_cast<std::int64_t>(*value));
  }
  const auto value = read_number<std::int64_t>(text);
  if (!value || Scalar::from_int(dtype, *value).as_int() != *value) return std::nullopt;
  return Scalar::from_int(dtype, *value);
}

}  // namespace

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '.' || c == '+' || c == '-';
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') {
      quoted += {'\\', c};
    } else if (c == '\n') {
      quoted += "\\n";
    } else if (byte < 0x20 || byte == 0x7f) {
      quoted += fmt::format("\\x{:02x}", byte);
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

std::string write_element(DType dtype, const void* address) {
  if (is_float(dtype)) return write_float(dtype, address);
  const std::int64_t value = Scalar::load(dtype, address).as_int();
  if (dtype == DType::boolean) return value != 0 ? "true" : "false";
  if (dtype == DType::u64) return fmt::format("{}", static_cast<std::uint64_t>(value));
  return fmt::format("{}", value);
}

bool read_element(DType dtype, std::string_view text, void* address) {
  if (text.starts_with("0x") && dtype != DType::boolean) {
    return read_bits(dtype, text.substr(2), address);
  }
  const std::optional<Scalar> value = read_scalar(dtype, text);
  if (value) value->store(address);
  return value.has_value();
}

DType default_dtype(std::string_view text) {
  if (text == "true" || text == "false") return DType::boolean;
  const bool is_whole = text.find_first_not_of("-0123456789") == std::string_view::npos;
  return is_whole || text.starts_with("0x") ? DType::i64 : DType::f64;
}

std::optional<DType> dtype_named(std::string_view text) {
  for (const DType dtype : all_dtypes) {
    if (name(dtype) == text) return dtype;
  }
  for (int number = 0; number < max_type_variables; ++number) {
    if (name(type_variable(number)) == text) return type_variable(number);
  }
  return std::nullopt;
}

}  // namespace adjoin::ir::spelling
