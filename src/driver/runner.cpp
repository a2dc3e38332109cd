#include "driver/runner.h"

#include <chrono>
#include <cstdlib>

#include "ir/analysis/verifier.h"
#include "ir/cloner.h"
#include "ir/text/printer.h"
#include "runtime/compile_stage.h"
#include "support/environment.h"

namespace adjoin::driver {
namespace {

bool is_dumping() { return is_switched_on("ADJOIN_DUMP"); }

}  // namespace

bool are_passes_watched() { return is_dumping() || is_switched_on("ADJOIN_VERIFY"); }

void watch(std::string_view name, const ir::Function& function,
           const std::function<void()>& action) {
  const runtime::CompileStage stage(name);
  const auto start = std::chrono::steady_clock::now();
  action();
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

bool run_in_place(const Pass& pass, ir::Function& function, const PassOptions& options) {
  bool has_changed = true;
  watch(pass.name, function, [&] {
    if (pass.edit) {
      has_changed = pass.edit(function, options);
    } else {
      function = pass.rebuild(function, options);
    }
  });
  return has_changed;
}

ir::Function run_on_copy(const Pass& pass, const ir::Function& function,
                         const PassOptions& options) {
  ir::Function result;
  if (pass.edit) {
    result = ir::rewrite_with<ir::Cloner>(function);
    run_in_place(pass, result, options);
  } else {
    watch(pass.name, result, [&] { result = pass.rebuild(function, options); });
  }
  return result;
}

cpu::Dump text_dumper() {
  if (!is_dumping()) return {};
  return [](const std::string& title, const std::string& text) {
    fmt::print(stderr, "// {}\n{}\n", title, text);
  };
}

}  // namespace adjoin::driver
