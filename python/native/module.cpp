// `adjoin._core`: the C++ API on flat lists of arrays. The package gives it Python's signatures.
#include "runtime.h"

NB_MODULE(_core, module) {
  using namespace adjoin::python;
  // Arrays in a user's globals may well outlive the module.
  nb::set_leak_warnings(false);
  module.attr("version") = ADJOIN_VERSION;
  bind_errors();
  bind_array(module);
  bind_trees(module);
  bind_compiled(module);
  bind_jit(module);
  bind_transforms(module);
  bind_library(module);
  bind_numpy(module);
  bind_data_types(module);
  bind_linalg(module);
  bind_fft(module);
  bind_random(module);
  bind_special(module);
  bind_debug(module);
  bind_profile(module);
  bind_files(module);
  bind_networks(module);
  bind_data(module);
  bind_distributed(module);
  bind_sparse(module);
  bind_integrate(module);
  bind_xla(module);
  bind_defaults(module);
}
