// `distributed`.
#include "adjoin/distributed.h"

#include "functions.h"
#include "paths.h"

namespace adjoin::python {
namespace {

using detail::Leaves;

std::pair<Leaves, Leaves> exchange(const detail::LeafNames& names, const Leaves& to_previous,
                                   const Leaves& to_next, bool is_periodic) {
  return detail::exchange(names, {to_previous}, {to_next}, is_periodic, {});
}

void save(nb::handle path, nb::handle leaves, nb::handle metadata) {
  const auto file = convert<std::filesystem::path>(path);
  const auto named = convert<detail::NamedLeaves>(leaves);
  const auto notes = convert<std::vector<std::pair<std::string, std::string>>>(metadata);
  without_gil([&] { detail::save_on_first_rank(file, named, {notes.begin(), notes.end()}, {}); });
}

}  // namespace

void bind_distributed(nb::module_& module) {
  nb::module_ part = module.def_submodule("distributed");
  Functions functions(part, false);
  functions.add("all_sum", detail::all_sum);
  functions.add("all_mean", detail::all_mean);
  functions.add("all_gather", detail::all_gather);
  functions.add("reduce_scatter", detail::reduce_scatter);
  functions.add("broadcast", detail::broadcast);
  functions.add("exchange", exchange);
  const auto any = nb::arg().none();
  part.def("rank", [] { return without_gil([] { return distributed::rank(); }); })
      .def("size", [] { return without_gil([] { return distributed::size(); }); })
      .def("shard",
           [](const data::Dataset& all) {
             return without_gil([&] { return distributed::shard(all); });
           })
      .def("save", save, any, any, any)
      .def("end_job", [](nb::handle cause) { detail::end_job(convert<std::string>(cause)); });
}

}  // namespace adjoin::python
