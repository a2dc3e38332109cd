// `integrate`, on flat lists of arrays.
#include "adjoin/integrate.h"

#include "functions.h"

namespace adjoin::python {
namespace {

using detail::Leaves;

/// Calls Python from C++ code that has released the GIL. It must not outlive `function`.
template <class Result>
auto calling(nb::handle function) {
  return [function](const auto&... arguments) {
    const WithGil gil;
    return convert<Result>(function(to_python(arguments)...));
  };
}

/// `given` has the members of `integrate::Options` by their names.
integrate::Options<Leaves> read_options(const nb::dict& given) {
  using Optional = std::optional<Array>;
  integrate::Options<Leaves> options{.method = convert<integrate::Method>(given["method"]),
                                     .t_eval = convert<Optional>(given["t_eval"]),
                                     .mass = convert<Optional>(given["mass"]),
                                     .jump_times = convert<Optional>(given["jump_times"]),
                                     .control = convert<integrate::Control>(given["control"])};
  for (const nb::handle event : given["events"])
    options.events.push_back(
        {calling<Array>(event[0]), convert<int>(event[1]), convert<int>(event[2])});
  if (!given["jump"].is_none()) options.jump = calling<Leaves>(given["jump"]);
  return options;
}

/// Gives the leaves of the solution.
nb::object solve_ivp(nb::handle fun, nb::handle t_span, nb::handle y0, const nb::dict& given) {
  const auto span = convert<std::pair<Array, Array>>(t_span);
  const auto start = convert<Leaves>(y0);
  const integrate::Options<Leaves> options = read_options(given);
  return to_python(without_gil([&] {
    return independent_arrays(detail::solve_ivp(calling<Leaves>(fun), span, start, options, {}));
  }));
}

nb::object dense_output_at(nb::handle times, nb::handle lengths, nb::handle terms, nb::handle t) {
  const auto ts = convert<Array>(times);
  const auto hs = convert<Array>(lengths);
  const auto leaves = convert<Leaves>(terms);
  const auto wanted = convert<Array>(t);
  return to_python(without_gil(
      [&] { return independent_arrays(detail::dense_output_at(ts, hs, leaves, wanted, {})); }));
}

nb::str status_message(int status) {
  const std::string_view text = integrate::message(static_cast<integrate::Status>(status));
  return nb::str(text.data(), text.size());
}

}  // namespace

void bind_integrate(nb::module_& module) {
  module.def("solve_ivp", solve_ivp)
      .def("dense_output_at", dense_output_at)
      .def("ivp_message", status_message);
}

}  // namespace adjoin::python
