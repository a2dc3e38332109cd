// Copies ops into the body of a kernel.
#pragma once

#include <unordered_set>

#include "ir/cloner.h"
#include "loops/gpu/mapping.h"

namespace adjoin::gpu {

/// Appends a kernel, in which a team runs `body` for each index below `count`.
void launch(ir::Builder& builder, ir::Value* count, int team,
            const std::function<void(ir::Value* index)>& body);
/// Appends a loop whose iterations a team shares; or a plain one, for a team of one.
ir::Values share(ir::Builder& builder, ir::Value* count, int team, std::vector<ir::Combine> outputs,
                 const std::function<ir::Values(ir::Value* index)>& body);

/// No less than zero.
ir::Value* length_of(ir::Builder& builder, ir::Value* count);
ir::Value* product(ir::Builder& builder, const ir::Values& sizes);
/// The indices of the element that lies at `flat` in row-major order.
ir::Values unflatten(ir::Builder& builder, ir::Value* flat, const ir::Values& sizes);

class KernelWriter : public ir::Cloner {
 public:
  KernelWriter(ir::Builder& builder, Mapping& mapping, int team)
      : Cloner(builder), mapping_(mapping), team_(team) {}

  void make_atomic(const std::vector<const ir::Op*>& adds) { atomic_ = {adds.begin(), adds.end()}; }
  /// One iteration of each level, and what the innermost yields.
  ir::Values copy_iteration(const Nest& nest, const ir::Values& indices);

 protected:
  ir::Values rewrite(const ir::Op& op) override;

 private:
  Mapping& mapping_;
  /// One within a loop that the team shares.
  int team_;
  std::unordered_set<const ir::Op*> atomic_;
};

}  // namespace adjoin::gpu
