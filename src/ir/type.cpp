#include "ir/type.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "ir/ir.h"

namespace adjoin::ir {

Dim::Dim(Value* value) {
  if (value->is_scalar_constant()) {
    constant_ = std::max<std::int64_t>(0, value->scalar.as_int());
  } else {
    value_ = value;
  }
}

std::optional<std::int64_t> Type::constant_size() const {
  std::int64_t size = 1;
  for (const Dim& dim : dims) {
    if (!dim.is_constant()) return std::nullopt;
    if (__builtin_mul_overflow(size, dim.constant(), &size)) {
      size = std::numeric_limits<std::int64_t>::max();
    }
  }
  return size;
}

Type Type::inner(std::size_t count) const {
  return {dtype, Dims(dims.begin() + static_cast<std::ptrdiff_t>(count), dims.end()), kind};
}

Type Type::outer(Dim size) const {
  Type result = *this;
  result.dims.insert(result.dims.begin(), size);
  return result;
}

bool operator==(const Type& a, const Type& b) {
  if (a.kind != b.kind) return false;
  return a.is_closure() ? *a.signature == *b.signature : a.dtype == b.dtype && a.dims == b.dims;
}

Dims concat_dims(Dims a, const Dims& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Type closure_type(Signature signature) {
  // Any type but a float will do, so that nothing takes a closure for a number.
  return {DType::u8, {}, Kind::closure, std::make_shared<const Signature>(std::move(signature))};
}

Substitution identity_substitution(int type_parameters) {
  Substitution types;
  for (int k = 0; k < type_parameters; ++k) types.push_back(type_variable(k));
  return types;
}

DType substitute(DType dtype, const Substitution& types) {
  return is_variable(dtype) && !types.empty() ? types.at(variable_number(dtype)) : dtype;
}

Type substitute(const Type& type, const Substitution& types,
                const std::function<Dim(Value*)>& size) {
  if (type.is_closure()) {
    Signature signature = *type.signature;
    for (Types* list : {&signature.parameters, &signature.results}) {
      for (Type& part : *list) part = substitute(part, types, size);
    }
    return closure_type(std::move(signature));
  }
  Type result = type.with(substitute(type.dtype, types));
  for (Dim& dim : result.dims) {
    if (!dim.is_constant()) dim = size(dim.value());
  }
  return result;
}

std::string to_string(const Type& type) {
  if (type.is_closure()) {
    return fmt::format("closure ({}) -> ({})", fmt::join(type.signature->parameters, ", "),
                       fmt::join(type.signature->results, ", "));
  }
  constexpr std::array<std::string_view, 4> kinds = {"", "accumulator ", "tape ", "buffer "};
  std::string text = fmt::format("{}{}", kinds.at(static_cast<std::size_t>(type.kind)), type.dtype);
  if (type.dims.empty()) return text;
  std::vector<std::string> sizes;
  for (const Dim& dim : type.dims) {
    sizes.push_back(dim.is_constant() ? std::to_string(dim.constant()) : "?");
  }
  return fmt::format("{}[{}]", text, fmt::join(sizes, ", "));
}

}  // namespace adjoin::ir
