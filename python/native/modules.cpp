// `linalg`, `fft`, and questions about element types.
#include "adjoin/data_types.h"
#include "adjoin/fft.h"
#include "adjoin/linalg.h"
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
  functions.add("lu", linalg::lu);
  functions.add("lu_factor", linalg::lu_factor);
  functions.add("lu_solve", linalg::lu_solve);
  functions.add("tridiagonal_solve", linalg::tridiagonal_solve);
  functions.add("solve_banded", linalg::solve_banded);
  functions.add("solve_sylvester", linalg::solve_sylvester);
  functions.add("eig", linalg::eig);
  functions.add("eigvals", linalg::eigvals);
  functions.add("expm", linalg::expm);
  functions.add("sqrtm", linalg::sqrtm);
  functions.add("polar", linalg::polar);
  functions.add("cond", linalg::cond);
  functions.add("multi_dot", linalg::multi_dot);
  functions.add("tensorinv", linalg::tensorinv);
  functions.add("tensorsolve", linalg::tensorsolve);
  functions.add("block_diag", linalg::block_diag);
  functions.add("toeplitz", linalg::toeplitz);
  functions.add("hankel", linalg::hankel);
  functions.add("circulant", linalg::circulant);
  functions.add("companion", linalg::companion);
  functions.add("fiedler", linalg::fiedler);
  functions.add("hilbert", linalg::hilbert);
  functions.add("hadamard", linalg::hadamard);
}

void bind_fft(nb::module_& module) {
  Functions functions(module.def_submodule("fft"));
  functions.add("fft", fft::fft);
  functions.add("ifft", fft::ifft);
  functions.add("rfft", fft::rfft);
  functions.add("irfft", fft::irfft);
  functions.add("hfft", fft::hfft);
  functions.add("ihfft", fft::ihfft);
  functions.add("fftn", fft::fftn);
  functions.add("ifftn", fft::ifftn);
  functions.add("rfftn", fft::rfftn);
  functions.add("irfftn", fft::irfftn);
  functions.add("fftfreq", fft::fftfreq);
  functions.add("rfftfreq", fft::rfftfreq);
  functions.add("fftshift", fft::fftshift);
  functions.add("ifftshift", fft::ifftshift);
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
