// `data`, and users' own ops.
#include "adjoin/data.h"

#include "adjoin/custom_op.h"
#include "paths.h"

namespace adjoin::python {

/// This is outside the unnamed namespace, so that `convert` finds it.
char from_python(nb::handle object, As<char> /*unused*/) {
  const auto text = convert<std::string_view>(object);
  if (text.size() == 1) return text[0];
  throw ValueError(user_line(), "expected one ASCII character, not '" + std::string(text) + "'");
}

namespace {

using data::Dataset;
using data::Loader;
using data::Sample;

nb::object result_of(Dataset dataset) { return nb::cast(std::move(dataset)); }
nb::object result_of(std::int64_t number) { return nb::int_(number); }
nb::object result_of(const Array& array) { return to_python(array); }
nb::object result_of(const Sample& arrays) { return to_python(arrays); }
nb::object result_of(const data::Batch& batch) {
  return nb::make_tuple(to_python(batch.data), to_python(batch.found), to_python(batch.rows));
}

/// Converts the arguments and calls `function` without the GIL. A `Location` parameter consumes no
/// argument.
template <class... Parameters, class Function>
nb::object call(const nb::args& arguments, const Function& function) {
  std::size_t next = 0;
  [[maybe_unused]] const auto take = [&]<class T>(As<T> as) {
    if constexpr (std::same_as<T, Location>) {
      return Location{};
    } else {
      if (next == arguments.size()) throw nb::type_error("too few arguments");
      return from_python(arguments[next++], as);
    }
  };
  const std::tuple<std::decay_t<Parameters>...> values{take(As<std::decay_t<Parameters>>())...};
  const auto run = [&] { return std::apply(function, values); };
  if constexpr (std::is_void_v<decltype(run())>) {
    without_gil(run);
    return nb::none();
  } else {
    return result_of(without_gil(run));
  }
}

template <class Result, class... Parameters>
auto bound(Result (*function)(Parameters...)) {
  return [function](const nb::args& arguments) { return call<Parameters...>(arguments, function); };
}

template <class Result, class Class, class... Parameters>
auto bound(Result (Class::*method)(Parameters...) const) {
  return [method](const Class& self, const nb::args& arguments) {
    return call<Parameters...>(arguments,
                               [&](const auto&... each) { return (self.*method)(each...); });
  };
}

Dataset mapped(const Dataset& dataset, nb::handle function, bool is_random) {
  const auto traced = [&](const std::optional<Array>& key, const Sample& sample) {
    const WithGil gil;
    return convert<Sample>(key ? function(to_python(sample), to_python(*key))
                               : function(to_python(sample)));
  };
  return without_gil([&] {
    if (is_random) return dataset.random_map(traced);
    return dataset.map([&](const Sample& sample) { return traced({}, sample); });
  });
}

void bind_dataset(nb::module_& module) {
  using Size = std::int64_t;
  const auto size = [](const Dataset& self) -> nb::object {
    if (!self.size()) return nb::none();
    return nb::int_(*self.size());
  };
  const auto classes = [](const Dataset& self) {
    nb::list names;
    for (const std::string& name : self.classes()) names.append(to_python(name));
    return names;
  };
  nb::class_<Dataset>(module, "Dataset")
      .def("size", size)
      .def("classes", classes)
      .def("shuffle", bound(&Dataset::shuffle))
      .def("shard", bound(&Dataset::shard))
      .def("repeat", bound(&Dataset::repeat))
      .def("batch", bound(&Dataset::batch))
      .def("map", mapped)
      .def("resize",
           bound(static_cast<Dataset (Dataset::*)(Size, Size, Location) const>(&Dataset::resize)))
      .def("resize_shorter",
           bound(static_cast<Dataset (Dataset::*)(Size, Location) const>(&Dataset::resize)))
      .def("centre_crop", bound(&Dataset::centre_crop))
      .def("random_crop", bound(&Dataset::random_crop))
      .def("random_resized_crop", bound(&Dataset::random_resized_crop))
      .def("random_flip", bound(&Dataset::random_flip))
      .def("normalise", bound(&Dataset::normalise))
      .def_static("from_arrays", bound(data::from_arrays))
      .def_static("from_idx", bound(data::from_idx))
      .def_static("from_npy", bound(data::from_npy))
      .def_static("from_csv", bound(data::from_csv))
      .def_static("from_images", bound(data::from_images));
}

}  // namespace

void bind_data(nb::module_& module) {
  bind_dataset(module);
  nb::class_<Loader>(module, "Loader")
      .def("__init__",
           [](Loader* self, const Dataset& dataset, nb::handle options) {
             note_user_line();
             new (self) Loader(dataset, convert<data::LoaderOptions>(options));
           })
      .def("next", bound(&Loader::next))
      .def("epoch", bound(&Loader::epoch))
      .def("start_epoch", bound(&Loader::start_epoch))
      .def("skipped", bound(&Loader::skipped))
      .def("position", bound(&Loader::position))
      .def("restore", bound(&Loader::restore));
  nb::class_<CustomOp>(module, "CustomOp").def("__call__", bound(&CustomOp::operator()));
  module.def("find_op",
             [](nb::handle name) { return find_op(convert<std::string>(name), user_line()); });
}

}  // namespace adjoin::python
