// Calling a compiled function. No Python code runs here unless the function must be traced.
#include "jit.h"

#include <algorithm>
#include <array>
#include <functional>

#include "api/interop.h"
#include "paths.h"
#include "structure.h"

namespace adjoin::python {
namespace {

using detail::ErasedTree;
using detail::Leaves;

/// Parameters, by their positions and by their names.
struct Parameters {
  /// Takes the Python pair (positions, names).
  explicit Parameters(nb::handle both)
      : positions(convert<std::vector<int>>(both[0])), names(nb::tuple(both[1])) {}

  bool has_position(std::size_t position, std::size_t count) const {
    return std::ranges::any_of(positions, [&](int each) {
      return std::cmp_equal(each < 0 ? each + static_cast<int>(count) : each, position);
    });
  }
  bool has_name(nb::handle name) const { return PySequence_Contains(names.ptr(), name.ptr()) > 0; }

  std::vector<int> positions;
  nb::tuple names;
};

/// The arguments of a call: a tuple of the positional ones, then a (name, value) for each keyword.
struct Call {
  Structure structure;
  Leaves leaves;
  std::size_t positional_count = 0;
};

nb::object unflatten(const Structure& structure, Leaves leaves) {
  Structure::Objects objects;
  objects.reserve(leaves.size());
  for (Array& leaf : leaves) objects.push_back(to_python(std::move(leaf)));
  return structure.unflatten(objects);
}

class JitFunction {
 public:
  JitFunction(nb::object function, nb::handle statics, nb::handle donated, nb::handle dynamic_axes,
              int threads, nb::handle device)
      : function_(std::move(function)),
        statics_(statics),
        needs_counts_(nb::len(donated) + nb::len(dynamic_axes) > 0),
        cache_(without_gil([options = JitOptions{threads, to_dynamic_axes(dynamic_axes),
                                                 convert<std::vector<int>>(donated),
                                                 convert<std::string>(device)}] {
          return detail::JitCache(options, {});
        })) {}

  nb::object call(const nb::args& positional, const nb::kwargs& named) const {
    detail::LeafCounts counts;
    Call call = flatten(positional, named, needs_counts_ ? &counts : nullptr);
    // `call` keeps the last references to the leaves, so that views are released with the GIL held.
    detail::FlatTree arguments{call.leaves, call.structure.key(numbers_)};
    ErasedTree result = without_gil([&] {
      return cache_.call(
          nullptr, std::move(arguments), [&] { return counts; },
          [&] { return notes(positional, named); },
          [&](const Leaves& parameters) { return trace(call, parameters); });
    });
    return unflatten(*nb::inst_ptr<Structure>(shared_object(result.pattern)),
                     std::move(result.leaves));
  }

  nb::str ir(bool optimised, bool has_lines, const nb::tuple& positional,
             const nb::dict& named) const {
    detail::LeafCounts counts;
    const Call call = flatten(positional, named, &counts);
    const auto function = as_compiled(call);
    const std::string text =
        without_gil([&] { return cache_.ir(call.leaves, counts, function, optimised, has_lines); });
    return nb::str(text.data(), text.size());
  }

  Compiled compile(const nb::tuple& positional) const {
    return with_specimen(positional, detail::compile_standalone);
  }

  void export_to(nb::handle folder, nb::handle options, const nb::tuple& positional) const {
    with_specimen(positional,
                  [path = convert<std::filesystem::path>(folder),
                   chosen = convert<ExportOptions>(options)](const detail::Specimen& specimen) {
                    detail::export_standalone(specimen, path, chosen);
                  });
  }

  nb::list leaf_counts(const nb::tuple& positional) const {
    detail::LeafCounts counts;
    flatten(positional, nb::dict(), &counts);
    nb::list list;
    for (const std::size_t count : counts) list.append(count);
    return list;
  }

  // Supports the garbage collector, since a compiled method, or a static argument that refers to
  // its function, makes a reference cycle.
  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (!nb::inst_ready(self)) return 0;
    Py_VISIT(nb::inst_ptr<JitFunction>(self)->function_.ptr());
    Py_VISIT(nb::inst_ptr<JitFunction>(self)->numbers_.ptr());
    return 0;
  }

  static int clear(PyObject* self) {
    if (nb::inst_ready(self)) nb::inst_ptr<JitFunction>(self)->function_ = nb::none();
    return 0;
  }

 private:
  template <class Action>
  std::invoke_result_t<Action, detail::Specimen> with_specimen(const nb::tuple& positional,
                                                               const Action& action) const {
    detail::LeafCounts counts;
    const Call call = flatten(positional, nb::dict(), &counts);
    const auto function = as_compiled(call);
    return without_gil([&] { return action({cache_.options(), call.leaves, counts, function}); });
  }

  /// Traces the function with the captured values that it was compiled with for this call's
  /// structure.
  std::function<ErasedTree(const Leaves&)> as_compiled(const Call& call) const {
    return [this, &call, key = call.structure.key(numbers_)](const Leaves& parameters) {
      return cache_.trace_as_compiled(nullptr, {parameters, key},
                                      [&](const Leaves& leaves) { return trace(call, leaves); });
    };
  }

  /// `counts`, if given, receives the number of leaves in each positional argument.
  Call flatten(const nb::tuple& positional, const nb::dict& named,
               detail::LeafCounts* counts) const {
    Call call{.positional_count = positional.size()};
    Structure::Objects objects;
    objects.reserve(positional.size());
    const auto add = [&](nb::handle argument, bool is_static) {
      is_static ? call.structure.add_static(argument) : call.structure.add_tree(argument, objects);
    };
    call.structure.add_tuple(positional.size() + named.size());
    for (std::size_t k = 0; k < positional.size(); ++k) {
      const std::size_t before = objects.size();
      add(positional[k], statics_.has_position(k, positional.size()));
      if (counts) counts->push_back(objects.size() - before);
    }
    for (const auto [name, argument] : named) {
      call.structure.add_tuple(2);
      call.structure.add_static(name);
      add(argument, statics_.has_name(name));
    }
    call.leaves.reserve(objects.size());
    for (const nb::object& object : objects) call.leaves.push_back(leaf_array(object));
    return call;
  }

  std::vector<detail::ArgumentNote> notes(const nb::tuple& positional,
                                          const nb::dict& named) const {
    const WithGil gil;
    std::vector<detail::ArgumentNote> all;
    const auto add = [&](nb::handle name, nb::handle argument, bool is_static) {
      Structure structure;
      Structure::Objects leaves;
      is_static ? structure.add_static(argument) : structure.add_tree(argument, leaves);
      all.push_back({convert<std::string>(name), leaves.size(), structure.key(numbers_)});
      if (is_static && interop::is_logging_compiles())
        all.back().value = convert<std::string>(hook("brief_text")(argument));
    };
    const nb::object names = hook("parameter_names")(function_, positional.size());
    for (std::size_t k = 0; k < positional.size(); ++k)
      add(names[k], positional[k], statics_.has_position(k, positional.size()));
    for (const auto [name, argument] : named) {
      add(name, argument, statics_.has_name(name));
      all.back().name = "the keyword " + all.back().name;
    }
    return all;
  }

  ErasedTree trace(const Call& call, const Leaves& parameters) const {
    const WithGil gil;
    const nb::object traced =
        hook("trace_call")(function_, unflatten(call.structure, parameters), call.positional_count);
    nb::inst_ptr<Structure>(traced[1])->detach_statics();
    return {convert<Leaves>(traced[0]), share(traced[1])};
  }

  nb::object function_;
  Parameters statics_;
  bool needs_counts_;
  nb::dict numbers_;
  detail::JitCache cache_;
};

}  // namespace

std::vector<DynamicAxis> to_dynamic_axes(nb::handle triples) {
  std::vector<DynamicAxis> axes;
  for (const nb::handle triple : triples) {
    axes.push_back({convert<int>(triple[0]), convert<int>(triple[1]),
                    std::string(convert<std::string_view>(triple[2]))});
  }
  return axes;
}

void bind_jit(nb::module_& module) {
  static const std::array<PyType_Slot, 3> slots = {
      {{Py_tp_traverse, reinterpret_cast<void*>(JitFunction::traverse)},
       {Py_tp_clear, reinterpret_cast<void*>(JitFunction::clear)},
       {0, nullptr}}};
  nb::class_<JitFunction>(module, "JitFunction", nb::type_slots(slots.data()))
      .def(nb::init<nb::object, nb::handle, nb::handle, nb::handle, int, nb::handle>())
      .def("__call__", &JitFunction::call)
      .def("_ir", &JitFunction::ir)
      .def("_compile", &JitFunction::compile)
      .def("_export_to", &JitFunction::export_to)
      .def("_leaf_counts", &JitFunction::leaf_counts);
}

}  // namespace adjoin::python
