// `sparse`, on flat lists of arrays.
#include "adjoin/sparse.h"

#include "adjoin/creation.h"
#include "convert.h"

namespace adjoin::python {
namespace {

using detail::FlatTree;
using detail::Leaves;

struct Plan {
  std::shared_ptr<const detail::SparseDerivative> derivative;
};

Plan plan(nb::handle function, nb::handle examples, nb::handle options) {
  const FlatTree leaves{convert<Leaves>(examples)};
  const auto request = convert<detail::SparseRequest>(options);
  const auto flat = [&](const Leaves& values) {
    const WithGil gil;
    return FlatTree{convert<Leaves>(function(to_python(values)))};
  };
  return {without_gil([&] { return detail::plan_sparse(flat, leaves, request, {}); })};
}

/// The shape, the row indices, the column indices and the offsets.
nb::tuple pattern(const Plan& plan) {
  const sparse::Pattern& found = detail::pattern_of(*plan.derivative);
  const Leaves parts = without_gil([&] {
    return Leaves{array(found.row_indices, Location()), array(found.column_indices, Location()),
                  array(found.offsets, Location())};
  });
  return nb::make_tuple(nb::make_tuple(found.rows, found.columns), to_python(parts));
}

nb::object evaluate(const Plan& plan, nb::handle arguments) {
  const FlatTree leaves{convert<Leaves>(arguments)};
  return to_python(without_gil([&] { return detail::evaluate(*plan.derivative, leaves); }));
}

}  // namespace

void bind_sparse(nb::module_& module) {
  nb::class_<Plan>(module, "SparsePlan")
      .def("pattern", pattern)
      .def("colours", [](const Plan& plan) { return detail::colours_of(*plan.derivative); })
      .def("is_direct",
           [](const Plan& plan) {
             return detail::method_of(*plan.derivative) == sparse::Method::direct;
           })
      .def("evaluate", evaluate);
  module.def("plan_sparse", plan);
}

}  // namespace adjoin::python
