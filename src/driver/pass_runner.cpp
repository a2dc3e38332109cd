#include "driver/pass_runner.h"

#include <chrono>
#include <cstdlib>

#include "ir/analysis/queries.h"
#include "ir/analysis/verifier.h"
#include "ir/text/printer.h"

namespace adjoin::driver {
namespace {

bool is_switched_on(const char* variable) {
  const char* value = std::getenv(variable);
  return value && *value && std::string_view(value) != "0";
}

bool is_dumping() { return is_switched_on("ADJOIN_DUMP"); }

bool has_buffers(const ir::Function& function) {
  bool found = false;
  ir::walk(*function.body(), [&](const ir::Op& op) {
    found |= op.code == ir::OpCode::call_into || op.code == ir::OpCode::callback_into ||
             op.code == ir::OpCode::collective_into;
    for (const ir::Value* result : op.results) found |= result->type.kind == ir::Kind::buffer;
  });
  return found;
}

/// The passes on buffers have no meaning for arrays that are built as values.
bool builds_arrays(const ir::Function& function) {
  bool found = false;
  ir::walk(*function.body(), [&](const ir::Op& op) {
    if (op.code == ir::OpCode::index || op.code == ir::OpCode::reshape) return;
    for (const ir::Value* result : op.results) found |= result->type.is_array();
  });
  return found;
}

}  // namespace

bool are_passes_watched() { return is_dumping() || is_switched_on("ADJOIN_VERIFY"); }

void run_step(std::string_view name, const ir::Function& function,
              const std::function<void()>& step) {
  const auto start = std::chrono::steady_clock::now();
  step();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  if (is_dumping()) {
    fmt::print(
        stderr, "// after {} ({:.3f} ms)\n{}\n", name, time.count(),
        ir::print(function, {.locations = false, .elide_large_constants = true, .callees = false}));
  }
  if (!are_passes_watched()) return;
  try {
    ir::verify(function);
  } catch (const Error& error) {
    internal_error(fmt::format("the pass '{}' broke the IR: {}", name, error.what()));
  }
}

ir::Function run_pass(const Pass& pass, const ir::Function& function) {
  if (pass.needs == Stage::values && has_buffers(function)) {
    fail(ErrorKind::value, {}, "the pass '{}' must come before assign-buffers", pass.name);
  }
  if (pass.needs == Stage::buffers && builds_arrays(function)) {
    fail(ErrorKind::value, {}, "the pass '{}' must come after assign-buffers", pass.name);
  }
  ir::Function result;
  run_step(pass.name, result, [&] { result = pass.run(function); });
  return result;
}

cpu::Dump text_dumper() {
  if (!is_dumping()) return {};
  return [](const std::string& title, const std::string& text) {
    fmt::print(stderr, "// {}\n{}\n", title, text);
  };
}

}  // namespace adjoin::driver
