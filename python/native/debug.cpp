// `debug`, warnings and Ctrl-C.
#include "adjoin/debug.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "convert.h"

namespace adjoin::python {
namespace {

using detail::Leaves;

/// Python runs signal handlers only on its main thread, so other threads need not wait for the GIL.
void check_signals() {
  if (syscall(SYS_gettid) != getpid()) return;
  const WithGil gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void warn(Location where, const std::string& message) {
  // Advice on how to write a program is of no use for one that another library has traced.
  if (is_line_assumed()) return;
  const WithGil gil;
  hook("warn")(where.file ? where.file : "<unknown>", where.line, nb::bytes(message.c_str()));
}

void check(nb::handle condition, nb::handle message) {
  const auto holds = convert<Array>(condition);
  const auto text = convert<std::string_view>(message);
  without_gil([&] { debug::check(holds, text); });
}

void check_grads(nb::handle function, nb::handle arguments, nb::handle options) {
  const auto x = convert<Leaves>(arguments);
  const auto chosen = convert<debug::CheckGradsOptions>(options);
  const auto flat = [&](const Leaves& values) {
    const WithGil gil;
    return detail::FlatTree{convert<Leaves>(function(to_python(values)))};
  };
  without_gil([&] { detail::check_grads(flat, x, chosen, {}); });
}

}  // namespace

void bind_debug(nb::module_& module) {
  detail::set_interrupt_check(check_signals);
  debug::set_warning_handler(warn);
  module.def("check", check, nb::arg().none(), nb::arg().none())
      .def("check_grads", check_grads)
      .def("set_jit_disabled", detail::set_jit_disabled)
      .def("set_logging_compiles", detail::set_logging_compiles)
      .def("set_checking_nans", detail::set_checking_nans);
}

}  // namespace adjoin::python
