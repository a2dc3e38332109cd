// Runs passes, and verifies, times and dumps each as ADJOIN_VERIFY and ADJOIN_DUMP ask.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "backend/cpu/executable.h"
#include "driver/passes.h"

namespace adjoin::driver {

/// Whether passes are dumped or verified, so that the compile cache must not skip them.
bool are_passes_watched();

/// Runs `action`, which leaves its result in `function`, as a pass of that name.
void watch(std::string_view name, const ir::Function& function,
           const std::function<void()>& action);

/// Runs a pass whether it applies or not, and says whether it may have changed anything.
bool run_in_place(const Pass& pass, ir::Function& function, const PassOptions& options = {});
ir::Function run_on_copy(const Pass& pass, const ir::Function& function,
                         const PassOptions& options = {});

/// Prints the back end's texts; empty unless dumps are on.
cpu::Dump text_dumper();

}  // namespace adjoin::driver
