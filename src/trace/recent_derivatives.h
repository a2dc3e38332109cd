// A cache of derivatives. A named function is traced again at each call, which would otherwise
// repeat the transforms inside it.
#pragma once

#include <list>

#include "autodiff/reverse/reverse.h"

namespace adjoin::trace {

class RecentDerivatives {
 public:
  ir::Function forward(const ir::Function& function, const autodiff::DerivativeRequest& request);
  autodiff::ReverseDerivative reverse(const ir::Function& function,
                                      const autodiff::DerivativeRequest& request);

 private:
  template <class Derivative>
  struct Entry {
    ir::Function function;
    autodiff::DerivativeRequest request;
    Derivative derivative;
  };

  template <class Derivative, class Differentiate>
  static const Derivative& find(std::list<Entry<Derivative>>& entries, const ir::Function& function,
                                const autodiff::DerivativeRequest& request,
                                Differentiate differentiate);

  std::list<Entry<ir::Function>> forward_;
  std::list<Entry<autodiff::ReverseDerivative>> reverse_;
};

}  // namespace adjoin::trace
