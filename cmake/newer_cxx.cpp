// oneDNN's build wants one function of a C++ library newer than GCC 12's. Its bundled copy is pointed
// at this library, which has that function and takes all others from the system's.
#include <cxxabi.h>

#include <exception>

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  if (exception) abi::__cxa_begin_catch(exception);
  std::terminate();
}
