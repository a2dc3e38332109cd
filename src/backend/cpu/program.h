// Generated code, and what its caller must know about it.
#pragma once

#include <string>
#include <vector>

#include "ir/ir.h"
#include "support/code_map.h"

namespace adjoin::cpu {

inline constexpr ir::OpCode poll_site = ir::OpCode::while_loop;

/// A place in the code that can fail, or that calls the host.
struct Site {
  /// The op that fails here. It is `alloc` for any failed allocation, and `poll_site` for a poll.
  ir::OpCode code;
  Location where;
  /// That op's attributes. The compile cache does not keep a callee.
  ir::Attributes attributes;
  /// The element type and rank of each of a callback's buffers.
  std::vector<std::pair<DType, std::size_t>> buffers;
};

struct ResultType {
  DType dtype;
  /// Unless `is_constant`, only the rank has a meaning.
  runtime::Extents shape;
  bool is_constant;
  Location where;
  /// The donated parameter that it is built in, or else negative.
  std::int64_t parameter = -1;
};

struct Program {
  /// Object files, one of which defines `entry_name`.
  std::vector<std::string> objects;
  /// Status n names sites[n - 1].
  std::vector<Site> sites;
  std::size_t parameter_count = 0;
  /// The array constants, which are passed after the function's own arguments.
  ir::Tensors hidden_arguments;
  std::vector<ResultType> results;
  /// Only for code that is to be profiled, which the compile cache does not keep.
  std::shared_ptr<const CodeMap> map;
};

inline constexpr const char* entry_name = "adjoin_entry";

}  // namespace adjoin::cpu
