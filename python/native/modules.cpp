// `linalg`, `random`, and questions about element types.
#include "adjoin/data_types.h"
#include "adjoin/linalg.h"
#include "adjoin/random.h"
#include "functions.h"

namespace adjoin::python {

void bind_linalg(nb::module_& module) {
  Functions functions(module.def_submodule("linalg"));
  functions.add("solve", linalg::solve);
  functions.add("solve_triangular", linalg::solve_triangular);
  functions.add("inv", linalg::inv);
  functions.add("cholesky", linalg::cholesky);
  functions.add("cho_solve", linalg::cho_solve);
  functions.add("det", linalg::det);
  functions.add("slogdet", linalg::slogdet);
  functions.add("qr", linalg::qr);
  functions.add("eigh", linalg::eigh);
  functions.add("eigvalsh", linalg::eigvalsh);
  functions.add("svd", linalg::svd);
  functions.add("svdvals", linalg::svdvals);
  functions.add("matrix_rank", linalg::matrix_rank);
  functions.add("pinv", linalg::pinv);
  functions.add("lstsq", linalg::lstsq);
  functions.add("matrix_power", linalg::matrix_power);
  functions.add("vector_norm", linalg::vector_norm);
  functions.add("matrix_norm", linalg::matrix_norm);
}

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

void bind_data_types(nb::module_& module) {
  const auto any = nb::arg().none();
  const auto promote = [](nb::handle arrays, nb::handle dtypes) {
    return to_python(result_type(convert<std::vector<Array>>(arrays),
                                 convert<std::vector<DType>>(dtypes), user_line()));
  };
  const auto casts = [](nb::handle from, nb::handle to) {
    return can_cast(convert<DType>(from), convert<DType>(to));
  };
  const auto is_of_kind = [](nb::handle dtype, nb::handle kind) {
    return isdtype(convert<DType>(dtype), convert<DTypeKind>(kind));
  };
  const auto float_limits = [](nb::handle dtype) {
    const FloatInfo info = finfo(convert<DType>(dtype), user_line());
    return nb::make_tuple(info.bits, info.eps, info.min, info.max, info.smallest_normal);
  };
  const auto integer_limits = [](nb::handle dtype) {
    const IntegerInfo info = iinfo(convert<DType>(dtype), user_line());
    return nb::make_tuple(info.bits, info.min, info.max);
  };
  module.def("result_type", promote)
      .def("can_cast", casts, any, any)
      .def("isdtype", is_of_kind, any, any)
      .def("finfo", float_limits)
      .def("iinfo", integer_limits);
}

}  // namespace adjoin::python
