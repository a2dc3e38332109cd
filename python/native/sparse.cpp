// `sparse`, on flat lists of arrays.
#include "adjoin/sparse.h"

#include "adjoin/creation.h"
#include "adjoin/sparse_matrix.h"
#include "functions.h"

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
nb::tuple pattern_parts(const sparse::Pattern& found) {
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

/// The static part of a matrix: one whose values have been taken out.
struct Layout {
  sparse::Matrix hollow;

  sparse::Matrix with(const Array& values) const { return hollow.with_values(Operand(values, {})); }
};

nb::tuple taken_apart(sparse::Matrix matrix) {
  const Array values = detail::take_leaves(matrix).leaves.front();
  return nb::make_tuple(Layout{std::move(matrix)},
                        to_python(without_gil([&] { return independent_arrays(values); })));
}

nb::tuple from_triplets(nb::handle shape, nb::handle rows, nb::handle columns, nb::handle values) {
  const auto sizes = convert<std::pair<int, int>>(shape);
  const Leaves given = {convert<Array>(rows), convert<Array>(columns), convert<Array>(values)};
  return taken_apart(without_gil([&] {
    return sparse::Matrix(sizes.first, sizes.second, given[0].to_vector<std::int32_t>({}),
                          given[1].to_vector<std::int32_t>({}), Operand(given[2], {}));
  }));
}

/// `f(matrix, operands...)` as a method of a layout, which takes the values first.
template <class... Operands, class F>
auto method(F f) {
  return [f](const Layout& layout, nb::handle values,
             std::conditional_t<true, nb::handle, Operands>... operands) {
    const std::tuple given{convert<Array>(values), convert<Operands>(operands)...};
    const auto call = [&](const Array& own, const Operands&... rest) {
      return f(layout.with(own), rest...);
    };
    return to_python(without_gil([&] { return independent_arrays(std::apply(call, given)); }));
  };
}

void bind_matrices(nb::module_& module) {
  using sparse::Matrix;
  nb::class_<Layout>(module, "SparseLayout")
      .def(
          "__eq__",
          [](const Layout& a, const Layout& b) { return a.hollow.layout() == b.hollow.layout(); },
          nb::is_operator())
      .def("__hash__", [](const Layout& a) { return a.hollow.pattern().nonzeros(); })
      .def("shape",
           [](const Layout& a) {
             return nb::make_tuple(a.hollow.pattern().rows, a.hollow.pattern().columns);
           })
      .def("pattern", [](const Layout& a) { return pattern_parts(a.hollow.pattern()); })
      .def("transposed",
           [](const Layout& a, nb::handle values) {
             const auto given = convert<Array>(values);
             return taken_apart(without_gil([&] { return a.with(given).transposed({}); }));
           })
      .def("checked", method([](const Matrix& a) { return a.values(); }))
      .def("diagonal", method([](const Matrix& a) { return a.diagonal({}); }))
      .def("to_dense", method([](const Matrix& a) { return a.to_dense({}); }))
      .def("times", method<Operand>([](const Matrix& a, const Operand& x) { return matmul(a, x); }))
      .def("times_from_left",
           method<Operand>([](const Matrix& a, const Operand& x) { return matmul(x, a); }))
      .def("solve", method<Operand, bool>([](const Matrix& a, const Operand& b, bool throws) {
             return solve(a, b, {throws});
           }));
  module.def("sparse_matrix", from_triplets);
}

}  // namespace

void bind_sparse(nb::module_& module) {
  nb::class_<Plan>(module, "SparsePlan")
      .def("pattern",
           [](const Plan& plan) { return pattern_parts(detail::pattern_of(*plan.derivative)); })
      .def("colours", [](const Plan& plan) { return detail::colours_of(*plan.derivative); })
      .def("is_direct",
           [](const Plan& plan) {
             return detail::method_of(*plan.derivative) == sparse::Method::direct;
           })
      .def("evaluate", evaluate);
  module.def("plan_sparse", plan);
  bind_matrices(module);
}

}  // namespace adjoin::python
