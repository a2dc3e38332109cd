// Refuses a derivative that Eigen's own code would lose.
#include <algorithm>
#include <cstring>

#include "library/scalar/access.h"

namespace adjoin {
namespace {

bool is_in_a_decomposition(Location where) {
  constexpr std::array folders = {"Eigen/src/Householder/", "Eigen/src/Jacobi/",
                                  "Eigen/src/Eigenvalues/"};
  return where.file && std::ranges::any_of(folders, [&](const char* folder) {
           return std::strstr(where.file, folder) != nullptr;
         });
}

}  // namespace

void detail::refuse_skipped_step(Number holds, const Scalar& left, Location where) {
  constexpr double tiny = std::numeric_limits<double>::min();
  const Number element = ScalarAccess::number(left);
  const bool may_skip =
      !record::is_constant(holds) || (holds.value != 0 && std::abs(element.value) <= tiny);
  if (record::is_constant(element) || !may_skip || !is_in_a_decomposition(where)) return;
  constexpr std::string_view message =
      "Eigen's decomposition would skip a step at an element that is exactly zero, and lose that "
      "element's derivative; use aj::linalg, or make the zero a constant";
  const Number goes_on =
      ScalarAccess::number(!(ScalarAccess::comparison(holds, {}) & (abs(left) <= tiny)));
  record::Recorder& recorder = record::Recorder::of(element);
  if (!record::is_constant(goes_on) && !recorder.is_known(goes_on)) {
    recorder.check(goes_on, trace::here(), std::string(message));
  } else if (recorder.value_of(goes_on) == 0) {
    trace::reject(ErrorKind::value, "{}", message);
  }
}

}  // namespace adjoin
