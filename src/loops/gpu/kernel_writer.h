// Copies ops into the body of a kernel.
#pragma once

#include <unordered_map>

#include "ir/cloner.h"
#include "ir/expr.h"
#include "loops/gpu/mapping.h"

namespace adjoin::gpu {

/// Appends a kernel, in which a team runs `body` for each index below `count`.
void launch(ir::Builder& builder, ir::Value* count, int team,
            const std::function<void(ir::Value* index)>& body);
/// A kernel with a thread for each element of some buffers of one size, which `body` sees as flat.
/// `width` must divide that size.
void launch_over_elements(ir::Builder& builder, const ir::Values& buffers,
                          const std::function<void(const ir::Values& flat, ir::Value* i)>& body,
                          int width = 1);
void clear(ir::Builder& builder, const ir::Values& buffers, bool are_aligned);
/// Appends a loop whose iterations a team shares; or a plain one, for a team of one.
ir::Values share(ir::Builder& builder, ir::Value* count, int team, std::vector<ir::Combine> outputs,
                 const std::function<ir::Values(ir::Value* index)>& body);
/// Runs `body` for the `width` indices of the vector of this number, and combines what it gives.
ir::Values for_each_lane(ir::Builder& builder, ir::Value* vector, int width,
                         std::vector<ir::Combine> outputs,
                         const std::function<ir::Values(ir::Value* index)>& body);
/// A team runs `body` for each index below `count`, in vectors where it can. `dtype` is the widest
/// type that it loads or stores.
void share_in_vectors(ir::Builder& builder, std::int64_t count, DType dtype, int team,
                      bool is_aligned, const std::function<void(ir::Value* index)>& body);

/// For a dividend of zero or more, and a divisor that is positive wherever the result is used.
ir::Expr divide_up(ir::Expr a, ir::Value* b);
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
  /// Copies the nest's bodies for these indices, and gives what the innermost yields. The last
  /// index counts vectors of `width` iterations.
  ir::Values copy_iteration(const Nest& nest, const ir::Values& indices, int width);
  void copy_outer_levels(const Nest& nest, const ir::Values& indices);

 protected:
  ir::Values rewrite(const ir::Op& op) override;

 private:
  Mapping& mapping_;
  /// The threads that run the current op together. It is 1 inside a loop that the team shares.
  int team_;
  std::unordered_map<const ir::Op*, std::function<void()>> replacements_;
};

}  // namespace adjoin::gpu
