// Copies of higher-order functions, one for each way that closures are passed to them.
//
// For `map(n, f, xs)` with f = partial_apply @scale, n, a, the copy is `map.scale(n, a, xs)`. It
// takes the sizes that the closures involve, then the values they bind, then the other arguments.
#pragma once

#include <deque>
#include <optional>

#include "ir/lifting.h"
#include "passes/calls/known_closure.h"

namespace adjoin::passes {

class ClosureCopies {
 public:
  /// Emits the body of `call.callee` on `call.parts`, and gives its results, which are plain.
  using Expand = std::function<ir::Values(ir::Builder&, const KnownValue& call)>;
  explicit ClosureCopies(Expand expand) : expand_(std::move(expand)) {}

  /// `call` binds every parameter of its callee, which returns no closure.
  ir::Values call(ir::Builder& builder, KnownValue call, const ir::Types& results);

 private:
  struct Request;

  const ir::Function& find_or_write(const Request& request, Location where);
  ir::Function& write(const Request& request, Location where);
  ir::Block* write_body(const Request& request, const ir::Function& source, std::size_t shared,
                        Location where);

  Expand expand_;
  /// Exists while a copy is being written, and also receives the copies that it needs in turn.
  std::optional<ir::Lifter> lifter_;
  /// The bodies as first written, which the lifter copies from.
  std::deque<ir::Function> drafts_;
  std::unordered_map<std::string, ir::Function*> copies_;
  /// Entries of modules' caches, which are filled only once the outermost copy is complete.
  std::vector<std::pair<ir::Function**, ir::Function*>> unpublished_;
  ir::Module* module_ = nullptr;
};

}  // namespace adjoin::passes
