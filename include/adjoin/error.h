// The exceptions, and the line of source that they report.
#pragma once

#include <stdexcept>
#include <string>

// Adjoin's own calls carry no location, so that errors point at the user's line.
#ifdef ADJOIN_BUILDING_LIBRARY
#define ADJOIN_CALLER_FILE nullptr
#else
#define ADJOIN_CALLER_FILE __builtin_FILE()
#endif

namespace adjoin {

/// A line of the user's source. `file` is null where it is not known.
struct Location {
  const char* file = nullptr;
  int line = 0;
  /// For Adjoin's own use.
  unsigned origin = 0;

  /// As a default argument, the place of the call.
  static constexpr Location current(const char* file = ADJOIN_CALLER_FILE,
                                    int line = __builtin_LINE()) {
    return {file, line};
  }
};

/// The base of everything that Adjoin throws. `what()` reads "file:line: cause; remedy".
class Error : public std::runtime_error {
 public:
  Error(Location where, const std::string& message);

  Location where() const { return where_; }

 private:
  Location where_;
};

/// Sizes or ranks that do not fit together.
class ShapeError : public Error {
 public:
  using Error::Error;
};

/// An element type or tree structure that does not fit.
class TypeError : public Error {
 public:
  using Error::Error;
};

/// An index or axis out of range.
class IndexError : public Error {
 public:
  using Error::Error;
};

/// An argument that has the right type but cannot be used, such as an integer divisor of zero.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// A traced value used where it has no value, or a transform that cannot be applied.
class TraceError : public Error {
 public:
  using Error::Error;
};

/// An allocation that failed.
class MemoryError : public Error {
 public:
  using Error::Error;
};

/// A GPU that cannot be used, or whose driver reports a failure.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A fault in Adjoin, not in its caller.
class InternalError : public Error {
 public:
  using Error::Error;
};

}  // namespace adjoin
