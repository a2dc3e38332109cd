#include "ir/attributes.h"

#include "support/errors.h"

namespace adjoin::ir {
namespace {

// Each picks one attribute out of any struct that has it.
constexpr auto guards_member = [](auto& all) -> decltype((all.guards)) { return all.guards; };
constexpr auto reproducible_member = [](auto& all) -> decltype((all.reproducible)) {
  return all.reproducible;
};
constexpr auto derivative_only_member = [](auto& all) -> decltype((all.derivative_only)) {
  return all.derivative_only;
};
constexpr auto host_function_member = [](auto& all) -> decltype((all.host_function)) {
  return all.host_function;
};

template <class T, class Member>
T read_member(const Attributes& attributes, Member member) {
  const auto read = [&](const auto& all) {
    if constexpr (std::is_invocable_v<Member, decltype(all)>) return T(member(all));
    return T();
  };
  return std::visit(read, attributes);
}

template <class T, class Member>
Attributes with_member(Attributes attributes, Member member, T value) {
  const auto write = [&](auto& all) {
    if constexpr (std::is_invocable_v<Member, decltype(all)>) {
      member(all) = std::move(value);
    } else {
      internal_error("an op is given an attribute that it does not have");
    }
  };
  std::visit(write, attributes);
  return attributes;
}

}  // namespace

Guards guards_of(const Attributes& attributes) {
  return read_member<Guards>(attributes, guards_member);
}

Attributes with_guards(Attributes attributes, Guards guards) {
  return with_member(std::move(attributes), guards_member, guards);
}

bool is_reproducible(const Attributes& attributes) {
  return read_member<bool>(attributes, reproducible_member);
}

Attributes as_reproducible(Attributes attributes) {
  return with_member(std::move(attributes), reproducible_member, true);
}

bool is_derivative_only(const Attributes& attributes) {
  return read_member<bool>(attributes, derivative_only_member);
}

Attributes as_derivative_only(Attributes attributes) {
  return with_member(std::move(attributes), derivative_only_member, true);
}

HostFunction host_function_of(const Attributes& attributes) {
  return read_member<HostFunction>(attributes, host_function_member);
}

Attributes with_host_function(Attributes attributes, HostFunction function) {
  return with_member(std::move(attributes), host_function_member, std::move(function));
}

}  // namespace adjoin::ir
