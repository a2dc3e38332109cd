#include "trace/recent_derivatives.h"

#include <algorithm>

#include "driver/differentiate.h"
#include "ir/cloner.h"
#include "trace/equivalence.h"

namespace adjoin::trace {
namespace {

constexpr std::size_t most_recent_derivatives = 32;

bool are_same_request(const autodiff::DerivativeRequest& a, const autodiff::DerivativeRequest& b) {
  const auto& [parameters, results, seeds_are_nonzero] = a;
  return parameters == b.parameters && results == b.results &&
         seeds_are_nonzero == b.seeds_are_nonzero;
}

ir::Function copy_of(const ir::Function& function) {
  return ir::rewrite_with<ir::Cloner>(function);
}

}  // namespace

template <class Derivative, class Differentiate>
const Derivative& RecentDerivatives::find(std::list<Entry<Derivative>>& entries,
                                          const ir::Function& function,
                                          const autodiff::DerivativeRequest& request,
                                          Differentiate differentiate) {
  const auto found = std::ranges::find_if(entries, [&](const Entry<Derivative>& entry) {
    return are_same_request(entry.request, request) && are_equivalent(entry.function, function);
  });
  if (found != entries.end()) return found->derivative;
  entries.push_front({copy_of(function), request, differentiate(function, request)});
  if (entries.size() > most_recent_derivatives) entries.pop_back();
  return entries.front().derivative;
}

ir::Function RecentDerivatives::forward(const ir::Function& function,
                                        const autodiff::DerivativeRequest& request) {
  const auto differentiate = [](const auto& f, const auto& wanted) {
    return driver::differentiate_forward(f, wanted);
  };
  return copy_of(find(forward_, function, request, differentiate));
}

autodiff::ReverseDerivative RecentDerivatives::reverse(const ir::Function& function,
                                                       const autodiff::DerivativeRequest& request) {
  const autodiff::ReverseDerivative& kept =
      find(reverse_, function, request, driver::differentiate_reverse);
  return {copy_of(kept.forward), copy_of(kept.backward)};
}

}  // namespace adjoin::trace
