// Every pass, by the name that the pipeline, ADJOIN_DUMP and `adjoin opt` know it by.
#pragma once

#include <span>
#include <string_view>

#include "backend/cpu/target.h"
#include "ir/ir.h"
#include "loops/gpu/offload.h"
#include "passes/calls/call_graph.h"

namespace adjoin::driver {

/// What a pass may need to know besides the function.
struct PassOptions {
  passes::Goal goal = passes::Goal::differentiation;
  const cpu::Target* target = &cpu::host_target();
  /// Stand-alone code may have no BLAS to call.
  bool has_blas = true;
  /// How many of the last parameters are tangents or cotangents.
  std::size_t seeds = 0;

  gpu::Tuning tuning;
  gpu::Resident resident;
  /// False while a pass runs on a function that the entry calls.
  bool is_entry = true;
};

/// Whether arrays are still values, or have been given buffers.
enum class Stage : std::uint8_t { values, buffers, either };

struct Pass {
  std::string_view name;
  std::string_view summary;
  Stage needs = Stage::values;
  /// If there is one, the pipeline skips the pass where it is false.
  bool (*applies)(const ir::Function&, const PassOptions&) = nullptr;

  // A pass has one of these two. The second says whether it changed anything.
  ir::Function (*rebuild)(const ir::Function&, const PassOptions&) = nullptr;
  bool (*edit)(ir::Function&, const PassOptions&) = nullptr;
};

std::span<const Pass> all_passes();
/// There must be one.
const Pass& pass_named(std::string_view name);

}  // namespace adjoin::driver
