// `random`.
#include "adjoin/random.h"

#include "functions.h"

namespace adjoin::python {

void bind_random(nb::module_& module) {
  Functions functions(module.def_submodule("random"));
  functions.add("key", random::key);
  functions.add("split", random::split);
  functions.add("fold_in", random::fold_in);
  functions.add("bits", random::bits);
  functions.add("uniform", random::uniform);
  functions.add("normal", random::normal);
  functions.add("randint", random::randint);
  functions.add("permutation", random::permutation);
  functions.add("bernoulli",
                overload<Array(const Operand&, const Operand&, const Shape&)>(random::bernoulli));
  functions.add("exponential", random::exponential);
  functions.add("gumbel", random::gumbel);
  functions.add("laplace", random::laplace);
  functions.add("logistic", random::logistic);
  functions.add("cauchy", random::cauchy);
  functions.add("maxwell", random::maxwell);
  functions.add("rademacher", random::rademacher);
  functions.add("lognormal", random::lognormal);
  functions.add("pareto", random::pareto);
  functions.add("rayleigh", random::rayleigh);
  functions.add("weibull_min", random::weibull_min);
  functions.add("triangular", random::triangular);
  functions.add("truncated_normal", random::truncated_normal);
  functions.add("wald", random::wald);
  functions.add("double_sided_maxwell", random::double_sided_maxwell);
  functions.add("gamma", random::gamma);
  functions.add("loggamma", random::loggamma);
  functions.add("beta", random::beta);
  functions.add("dirichlet", random::dirichlet);
  functions.add("chisquare", random::chisquare);
  functions.add("t", random::t);
  functions.add("f", random::f);
  functions.add("generalized_normal", random::generalized_normal);
  functions.add("geometric", random::geometric);
  functions.add("poisson", random::poisson);
  functions.add("binomial", random::binomial);
  functions.add("multinomial", random::multinomial);
  functions.add("categorical", random::categorical);
  functions.add("choice", random::choice);
  functions.add("multivariate_normal", random::multivariate_normal);
  functions.add("ball", random::ball);
  functions.add("orthogonal", random::orthogonal);
  functions.add("key_data", random::key_data);
  functions.add("wrap_key_data", random::wrap_key_data);
  functions.add("clone", random::clone);

  using random::Generator;
  nb::class_<Generator>(module, "Generator")
      .def(
          "__init__",
          [](Generator* self, nb::handle seed, nb::handle draws) {
            new (self) Generator(convert<std::uint64_t>(seed), convert<std::int64_t>(draws));
          },
          nb::arg().none(), nb::arg().none())
      .def("draws",
           [](const Generator& self) { return without_gil([&] { return self.draws({}); }); })
      .def("key", [](const Generator& self) {
        return to_python(without_gil([&] { return self.key(); }));
      });
}

}  // namespace adjoin::python
