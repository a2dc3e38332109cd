#include "backend/cpu/failures.h"

#include <algorithm>

namespace adjoin::cpu {
namespace {

using ir::OpCode;

constexpr const char* cancelled = "the call was cancelled";

Status::Code code_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::index: return Status::bad_index;
    case ErrorKind::shape:
    case ErrorKind::type: return Status::bad_argument;
    default: return Status::bad_value;
  }
}

Failure failure_at(const Site& site) {
  switch (site.code) {
    case OpCode::check_index:
      return {Status::bad_index, "index {} is out of range for an axis of size {}"};
    case OpCode::div:
    case OpCode::rem: return {Status::bad_value, "integer division by zero"};
    case OpCode::require: {
      const auto& requirement = std::get<ir::RequireAttributes>(site.attributes);
      std::string message = requirement.message;
      // A user's braces must not stand for a detail.
      for (const char* place : {"{}", "{:g}"}) {
        for (std::size_t at = 0;
             requirement.is_assertion && (at = message.find(place, at)) != std::string::npos;)
          message.insert(++at, " ");
      }
      return {code_of(requirement.error), message};
    }
    case OpCode::call_into:
      return {Status::stack_exhausted,
              "calls are nested too deeply for the stack that is allowed; check that the recursion "
              "ends"};
    case OpCode::dot_into:
      return {Status::bad_argument, "this matrix is too large for BLAS, which counts in 32 bits"};
    case poll_site: return {Status::cancelled, cancelled};
    case OpCode::tape_reserve:
      return {Status::workspace_exhausted,
              "the workspace has no room for the {} bytes that reverse mode saves of this loop; "
              "check that it ends, and give a larger one"};
    default:
      return {Status::workspace_exhausted,
              "the workspace has no room for {} more bytes; give a larger one"};
  }
}

std::string place_of(Location where) {
  if (!where.file) return "";
  std::string file = std::filesystem::path(where.file).filename();
  std::ranges::replace(file, '{', '(');
  return fmt::format("{}:{}: ", file, where.line);
}

}  // namespace

std::vector<Failure> list_failures(const std::vector<Site>& sites) {
  std::vector<Failure> failures = {{Status::cancelled, cancelled}};
  for (const Site& site : sites)
    failures.emplace_back(failure_at(site)).message.insert(0, place_of(site.where));
  failures.push_back({Status::bad_argument, "a size is negative, or more than any memory holds"});
  failures.push_back({Status::bad_argument,
                      "a buffer is null, or an output overlaps another buffer or the workspace"});
  return failures;
}

}  // namespace adjoin::cpu
