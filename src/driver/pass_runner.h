// Verifies, times and dumps each step of the pipeline, as ADJOIN_VERIFY and ADJOIN_DUMP ask.
#pragma once

#include <functional>
#include <string_view>

#include "driver/pipeline.h"

namespace adjoin::driver {

/// Whether they are dumped or verified, and so must not be skipped.
bool are_passes_watched();

/// Runs `step`, which leaves its result in `function`.
void run_step(std::string_view name, const ir::Function& function,
              const std::function<void()>& step);

/// Prints the back end's texts; empty unless dumps are on.
cpu::Dump text_dumper();

}  // namespace adjoin::driver
