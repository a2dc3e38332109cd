// Settings that come from the environment.
#pragma once

#include <cstdlib>
#include <string_view>

namespace adjoin {

inline bool is_switched_on(const char* variable) {
  const char* value = std::getenv(variable);
  return value && *value && std::string_view(value) != "0";
}

}  // namespace adjoin
