// `nn` and `optim`.
#include "adjoin/nn.h"
#include "adjoin/optim.h"
#include "functions.h"

namespace adjoin::python {

/// Outside the unnamed namespace, so that `convert` finds it.

nn::PerAxis from_python(nb::handle object, As<nn::PerAxis> /*unused*/) {
  return convert<std::vector<std::int64_t>>(object);
}

namespace {

using detail::Leaves;
using detail::UpdateRule;
using optim::Schedule;

nb::object to_state(const optim::State& state) {
  nb::list moments;
  for (const Leaves& moment : state.moments) moments.append(to_python(moment));
  return nb::make_tuple(to_python(state.step), moments);
}

nb::object init(const UpdateRule& rule, nb::handle parameters) {
  const auto leaves = convert<Leaves>(parameters);
  return to_state(without_gil([&] { return rule.init(leaves); }));
}

nb::object update(const UpdateRule& rule, nb::handle parameters, nb::handle gradients,
                  nb::handle state, nb::handle rate) {
  const auto values = convert<Leaves>(parameters);
  const auto slopes = convert<Leaves>(gradients);
  const auto before = convert<optim::State>(state);
  const auto step_rate = convert<Array>(rate);
  const auto [leaves, after] =
      without_gil([&] { return rule.update(values, slopes, before, step_rate); });
  return nb::make_tuple(to_python(leaves), to_state(after));
}

/// The rate of one of the decaying schedules at a step.
template <Schedule (*Make)(double, std::int64_t, double, Location)>
Array rate_at(double initial, std::int64_t steps, double last, const Operand& step) {
  return Make(initial, steps, last, {})(step);
}

Array warmup_factor(std::int64_t steps, const Operand& step) {
  return optim::warmup(steps, 1.0)(step);
}

void bind_optim(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<UpdateRule>(module, "UpdateRule")
      .def_static("sgd",
                  [](nb::handle options) {
                    note_user_line();
                    return UpdateRule(convert<optim::SgdOptions>(options));
                  })
      .def_static("adam",
                  [](nb::handle options, bool is_decay_decoupled) {
                    note_user_line();
                    return UpdateRule(convert<optim::AdamOptions>(options), is_decay_decoupled);
                  })
      .def("init", init)
      .def("update", update, any, any, any, any);

  Functions functions(module.def_submodule("optim"));
  functions.add("global_norm", detail::global_norm);
  functions.add("clip_by_global_norm", detail::clip_by_global_norm);
  functions.add("clip_by_value", detail::clip_by_value);
  functions.add("linear_decay", rate_at<optim::linear_decay>);
  functions.add("cosine_decay", rate_at<optim::cosine_decay>);
  functions.add("step_decay", rate_at<optim::step_decay>);
  functions.add("warmup", warmup_factor);
}

}  // namespace

void bind_networks(nb::module_& module) {
  Functions functions(module.def_submodule("nn"));
  functions.add("average_pool", nn::average_pool);
  functions.add("batch_norm", nn::batch_norm);
  functions.add("conv", nn::conv);
  functions.add("conv_transpose", nn::conv_transpose);
  functions.add("group_norm", nn::group_norm);
  functions.add("instance_norm", nn::instance_norm);
  functions.add("layer_norm", nn::layer_norm);
  functions.add("log_softmax", nn::log_softmax);
  functions.add("max_pool", nn::max_pool);
  functions.add("rms_norm", nn::rms_norm);
  functions.add("softmax", nn::softmax);
  functions.add("gelu", nn::gelu);
  functions.add("silu", nn::silu);
  functions.add("softplus", nn::softplus);
  functions.add("log_sigmoid", nn::log_sigmoid);
  functions.add("leaky_relu", nn::leaky_relu);
  functions.add("elu", nn::elu);
  functions.add("selu", nn::selu);
  functions.add("relu6", nn::relu6);
  functions.add("hard_sigmoid", nn::hard_sigmoid);
  functions.add("hard_silu", nn::hard_silu);
  functions.add("hard_swish", nn::hard_swish);
  functions.add("swish", nn::swish);
  functions.add("hard_tanh", nn::hard_tanh);
  functions.add("mish", nn::mish);
  functions.add("soft_sign", nn::soft_sign);
  functions.add("sparse_plus", nn::sparse_plus);
  functions.add("sparse_sigmoid", nn::sparse_sigmoid);
  functions.add("identity", nn::identity);
  functions.add("log1mexp", nn::log1mexp);
  functions.add("celu", nn::celu);
  functions.add("squareplus", nn::squareplus);
  functions.add("glu", nn::glu);
  functions.add("logmeanexp", nn::logmeanexp);
  functions.add("standardize", nn::standardize);
  functions.add("linear", nn::linear);
  functions.add("embedding", nn::embedding);
  functions.add("one_hot", nn::one_hot);
  functions.add("dropout", nn::dropout);
  functions.add("attention", nn::attention);
  functions.add("cross_entropy", nn::cross_entropy);
  functions.add("binary_cross_entropy_with_logits", nn::binary_cross_entropy_with_logits);
  functions.add("mse_loss", nn::mse_loss);
  functions.add("l1_loss", nn::l1_loss);
  functions.add("huber_loss", nn::huber_loss);
  functions.add("he_normal", nn::he_normal);
  functions.add("glorot_uniform", nn::glorot_uniform);
  bind_optim(module);
}

}  // namespace adjoin::python
