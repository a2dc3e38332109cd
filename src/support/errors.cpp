#include "support/errors.h"
#include "support/user_line.h"

namespace adjoin {

Error::Error(Location where, const std::string& message)
    : std::runtime_error(where.file ? fmt::format("{}:{}: {}{}", where.file, where.line, message,
                                                  user_line_behind(where))
                                    : message),
      where_(where) {}

void raise(ErrorKind kind, Location where, const std::string& message) {
  switch (kind) {
    case ErrorKind::shape: throw ShapeError(where, message);
    case ErrorKind::type: throw TypeError(where, message);
    case ErrorKind::index: throw IndexError(where, message);
    case ErrorKind::value: throw ValueError(where, message);
    case ErrorKind::trace: throw TraceError(where, message);
    case ErrorKind::memory: throw MemoryError(where, message);
  }
  internal_error("unknown error kind");
}

void internal_error(std::string_view message, std::source_location at) {
  throw InternalError({at.file_name(), static_cast<int>(at.line())},
                      fmt::format("{}; this is a fault in Adjoin, please report it", message));
}

}  // namespace adjoin
