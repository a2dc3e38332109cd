// `_core.defaults`: the default values of the C++ options, which Python's signatures take from
// here. An option that is off or absent by default needs no entry. Nor do the axes, offsets and
// types whose defaults come with a signature from NumPy, JAX or PyTorch.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "adjoin/compiled.h"
#include "adjoin/data.h"
#include "adjoin/debug.h"
#include "adjoin/integrate.h"
#include "adjoin/krylov.h"
#include "adjoin/nn.h"
#include "adjoin/numerical.h"
#include "adjoin/onnx.h"
#include "adjoin/optim.h"
#include "adjoin/sparse.h"
#include "runtime.h"

namespace adjoin::python {
namespace {

using namespace nb::literals;

/// Python's name for a value of an enumeration, given those of all its values in order.
template <class Enum>
const char* python_name(Enum value, const std::vector<const char*>& names) {
  return names.at(static_cast<std::size_t>(value));
}

std::int64_t for_all_axes(const nn::PerAxis& setting) { return setting.values().front(); }

class Defaults {
 public:
  explicit Defaults(nb::module_& core) : module_(core.def_submodule("defaults")) {}

  /// Each value is a keyword argument, as in `"eps"_a = 1e-5`.
  template <class... Values>
  void add(const char* group, Values&&... values) {
    module_.attr(group) = namespace_(std::forward<Values>(values)...);
  }

 private:
  nb::module_ module_;
  nb::object namespace_ = nb::module_::import_("types").attr("SimpleNamespace");
};

void add_optim_defaults(Defaults& defaults) {
  const optim::SgdOptions sgd;
  defaults.add("sgd", "momentum"_a = sgd.momentum, "weight_decay"_a = sgd.weight_decay);
  const optim::AdamOptions adam;
  defaults.add("adam", "beta1"_a = adam.beta1, "beta2"_a = adam.beta2, "eps"_a = adam.eps);
  defaults.add("adamw", "weight_decay"_a = optim::default_adamw_weight_decay);
}

void add_nn_defaults(Defaults& defaults) {
  const nn::ConvOptions conv;
  defaults.add("conv", "stride"_a = for_all_axes(conv.stride),
               "padding"_a = for_all_axes(conv.padding), "dilation"_a = for_all_axes(conv.dilation),
               "groups"_a = conv.groups);
  const nn::PoolOptions pool;
  defaults.add("pool", "padding"_a = for_all_axes(pool.padding),
               "dilation"_a = for_all_axes(pool.dilation), "count_padding"_a = pool.count_padding);
  defaults.add("norm", "eps"_a = nn::NormOptions().eps);
  const nn::BatchNormOptions batch_norm;
  defaults.add("batch_norm", "eps"_a = batch_norm.eps, "training"_a = batch_norm.training,
               "momentum"_a = batch_norm.momentum);
  defaults.add("leaky_relu", "negative_slope"_a = nn::default_negative_slope);
  defaults.add("elu", "alpha"_a = nn::default_elu_alpha);
  defaults.add("squareplus", "b"_a = nn::default_squareplus_b);
  defaults.add("standardize", "epsilon"_a = nn::StandardizeOptions().epsilon);
  defaults.add("attention", "dropout"_a = nn::AttentionOptions().dropout);
  const nn::CrossEntropyOptions cross_entropy;
  defaults.add("cross_entropy", "axis"_a = cross_entropy.axis,
               "label_smoothing"_a = cross_entropy.label_smoothing);
  defaults.add("loss", "reduction"_a = python_name(nn::default_reduction, {"mean", "sum", "none"}));
  defaults.add("huber_loss", "delta"_a = nn::default_huber_delta);
}

void add_data_defaults(Defaults& defaults) {
  const data::ResizedCropOptions crop;
  defaults.add("resized_crop", "scale"_a = crop.scale, "ratio"_a = crop.ratio);
  const data::CsvOptions csv;
  defaults.add("csv", "skip_lines"_a = csv.skip_lines, "encoding"_a = csv.encoding);
  defaults.add("images", "channels"_a = data::ImageOptions().channels);
  const data::LoaderOptions loader;
  defaults.add("loader", "seed"_a = loader.seed, "device"_a = loader.device);
}

void add_sparse_defaults(Defaults& defaults) {
  const std::vector<const char*> formats = {"csr", "csc"};
  const std::vector<const char*> methods = {"automatic", "colours", "direct"};
  const sparse::JacobianOptions jacobian;
  defaults.add("jacobian", "format"_a = python_name(jacobian.format, formats),
               "method"_a = python_name(jacobian.method, methods));
  const sparse::HessianOptions hessian;
  defaults.add("hessian", "format"_a = python_name(hessian.format, formats),
               "triangle"_a = python_name(hessian.triangle, {"both", "lower", "upper"}),
               "method"_a = python_name(hessian.method, methods));
}

void add_integrate_defaults(Defaults& defaults) {
  const integrate::Options options;
  defaults.add("solve_ivp",
               "method"_a = python_name(options.method,
                                        {"RK23", "RK45", "DOP853", "Tsit5", "Radau", "Rodas5P"}),
               "rtol"_a = options.control.rtol.item(), "atol"_a = options.control.atol.item(),
               "max_steps"_a = options.control.max_steps);
}

}  // namespace

void bind_defaults(nb::module_& module) {
  Defaults defaults(module);
  add_optim_defaults(defaults);
  add_nn_defaults(defaults);
  add_data_defaults(defaults);
  add_sparse_defaults(defaults);
  add_integrate_defaults(defaults);

  const linalg::KrylovControl krylov;
  defaults.add("krylov", "rtol"_a = krylov.rtol, "atol"_a = krylov.atol,
               "restart"_a = krylov.restart);
  const CloseOptions close;
  defaults.add("isclose", "rtol"_a = close.rtol, "atol"_a = close.atol);
  defaults.add("nan_to_num", "nan"_a = NanToNumOptions().nan);
  const debug::CheckGradsOptions check_grads;
  nb::list modes;
  if (check_grads.forward) modes.append("fwd");
  if (check_grads.reverse) modes.append("rev");
  defaults.add("check_grads", "order"_a = check_grads.order, "modes"_a = nb::tuple(modes));
  defaults.add("jit", "threads"_a = JitOptions().threads);
  defaults.add("export", "threads"_a = ExportOptions().threads,
               "convention"_a = ExportOptions().convention,
               "derivatives"_a = ExportOptions().derivatives);
  defaults.add("onnx", "seed"_a = onnx::LoadOptions().seed);
}

}  // namespace adjoin::python
