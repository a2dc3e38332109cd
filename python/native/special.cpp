// `special`.
#include "adjoin/special.h"

#include "functions.h"

namespace adjoin::python {

void bind_special(nb::module_& module) {
  Functions functions(module.def_submodule("special"));
  functions.add("softmax", special::softmax);
  functions.add("log_softmax", special::log_softmax);
  functions.add("expit", special::expit);
  functions.add("logit", special::logit);
  functions.add("xlogy", special::xlogy);
  functions.add("xlog1py", special::xlog1py);
  functions.add("entr", special::entr);
  functions.add("rel_entr", special::rel_entr);
  functions.add("kl_div", special::kl_div);
  functions.add("boxcox", special::boxcox);
  functions.add("boxcox1p", special::boxcox1p);
  functions.add("cosm1", special::cosm1);
  functions.add("erfcx", special::erfcx);
  functions.add("erfinv", special::erfinv);
  functions.add("erfcinv", special::erfcinv);
  functions.add("log_ndtr", special::log_ndtr);
  functions.add("ndtri_exp", special::ndtri_exp);
  functions.add("dawsn", special::dawsn);
  functions.add("owens_t", special::owens_t);
  functions.add("wofz", special::wofz);
  functions.add("gamma", special::gamma);
  functions.add("gammaln", special::gammaln);
  functions.add("gammasgn", special::gammasgn);
  functions.add("loggamma", special::loggamma);
  functions.add("factorial", special::factorial);
  functions.add("comb", special::comb);
  functions.add("poch", special::poch);
  functions.add("beta", special::beta);
  functions.add("betaln", special::betaln);
  functions.add("multigammaln", special::multigammaln);
  functions.add("polygamma", special::polygamma);
  functions.add("spence", special::spence);
  functions.add("bernoulli", special::bernoulli);
  functions.add("gammainc", special::gammainc);
  functions.add("gammaincc", special::gammaincc);
  functions.add("gammaincinv", special::gammaincinv);
  functions.add("gammainccinv", special::gammainccinv);
  functions.add("betainc", special::betainc);
  functions.add("betaincc", special::betaincc);
  functions.add("betaincinv", special::betaincinv);
  functions.add("betainccinv", special::betainccinv);
  functions.add("exp1", special::exp1);
  functions.add("expi", special::expi);
  functions.add("expn", special::expn);
  functions.add("sici", special::sici);
  functions.add("fresnel", special::fresnel);
  functions.add("j0", special::j0);
  functions.add("j1", special::j1);
  functions.add("y0", special::y0);
  functions.add("y1", special::y1);
  functions.add("i0", special::i0);
  functions.add("i0e", special::i0e);
  functions.add("i1", special::i1);
  functions.add("i1e", special::i1e);
  functions.add("k0", special::k0);
  functions.add("k0e", special::k0e);
  functions.add("k1", special::k1);
  functions.add("k1e", special::k1e);
  functions.add("jv", special::jv);
  functions.add("yv", special::yv);
  functions.add("iv", special::iv);
  functions.add("ive", special::ive);
  functions.add("kv", special::kv);
  functions.add("kve", special::kve);
  functions.add("jn", special::jn);
  functions.add("yn", special::yn);
  functions.add("kn", special::kn);
  functions.add("spherical_jn", special::spherical_jn);
  functions.add("spherical_yn", special::spherical_yn);
  functions.add("sph_harm_y", special::sph_harm_y);
  functions.add("riemann_zeta", overload<Array(const Operand&)>(special::zeta));
  functions.add("zeta", overload<Array(const Operand&, const Operand&)>(special::zeta));
}

}  // namespace adjoin::python
