// Copies ops into the body of a kernel.
#pragma once

#include <unordered_map>

#include "ir/cloner.h"
#include "loops/gpu/mapping.h"

namespace adjoin::gpu {

/// Appends a kernel, in which a team runs `body` for each index below `count`.
void launch(ir::Builder& builder, ir::Value* count, int team,
            const std::function<void(ir::Value* index)>& body);
/// A kernel with a thread for each element of some buffers of one size, which `body` sees as flat.
void launch_over_elements(ir::Builder& builder, const ir::Values& buffers,
                          const std::function<void(const ir::Values& flat, ir::Value* i)>& body);
void clear(ir::Builder& builder, const ir::Values& buffers);
/// Appends a loop whose iterations a team shares; or a plain one, for a team of one.
ir::Values share(ir::Builder& builder, ir::Value* count, int team, std::vector<ir::Combine> outputs,
                 const std::function<ir::Values(ir::Value* index)>& body);

/// A loop's number of iterations: `count`, or zero if that is negative.
ir::Value* length_of(ir::Builder& builder, ir::Value* count);
ir::Value* product(ir::Builder& builder, const ir::Values& sizes);
/// The indices of the element that lies at `flat` in row-major order.
ir::Values unflatten(ir::Builder& builder, ir::Value* flat, const ir::Values& sizes);

class KernelWriter : public ir::Cloner {
 public:
  KernelWriter(ir::Builder& builder, Mapping& mapping, int team)
      : Cloner(builder), mapping_(mapping), team_(team) {}

  /// From now on `action` is run in place of copying that store or add. Null undoes this.
  void replace(const ir::Op* write, std::function<void()> action) {
    replacements_[write] = std::move(action);
  }
  /// `part` is a view of `whole` in the source function. This takes the same view of `buffer`.
  ir::Value* same_part(ir::Value* buffer, const ir::Value* whole, const ir::Value* part);
  /// Copies the nest's bodies for these indices, and gives what the innermost yields.
  ir::Values copy_iteration(const Nest& nest, const ir::Values& indices);

 protected:
  ir::Values rewrite(const ir::Op& op) override;

 private:
  Mapping& mapping_;
  /// The threads that run the current op together. It is 1 inside a loop that the team shares.
  int team_;
  std::unordered_map<const ir::Op*, std::function<void()>> replacements_;
};

}  // namespace adjoin::gpu
