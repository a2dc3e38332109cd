// A named function is traced at each call, and so meets the transforms inside it again. These are
// their results, so that the work is done once.
#pragma once

#include <list>

#include "transforms/reverse.h"

namespace adjoin::trace {

class RecentDerivatives {
 public:
  ir::Function forward(const ir::Function& function, const transforms::DerivativeRequest& request);
  transforms::ReverseDerivative reverse(const ir::Function& function,
                                        const transforms::DerivativeRequest& request);

 private:
  template <class Derivative>
  struct Entry {
    ir::Function function;
    transforms::DerivativeRequest request;
    Derivative derivative;
  };

  template <class Derivative, class Differentiate>
  static const Derivative& find(std::list<Entry<Derivative>>& entries, const ir::Function& function,
                                const transforms::DerivativeRequest& request,
                                Differentiate differentiate);

  std::list<Entry<ir::Function>> forward_;
  std::list<Entry<transforms::ReverseDerivative>> reverse_;
};

}  // namespace adjoin::trace
