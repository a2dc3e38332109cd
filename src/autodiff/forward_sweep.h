// The sweep of forward mode, which copies each op and follows it with its tangent.
#pragma once

#include "autodiff/shadowing.h"
#include "autodiff/tangents.h"
#include "ir/derivations.h"

namespace adjoin::autodiff {

/// A missing tangent is zero.
class ForwardSweep : public ShadowingCloner {
 public:
  ForwardSweep(ir::Builder& builder, ir::ValueSet active, ir::Derivations& derivations);

  void seed(const ir::Value* parameter, ir::Value* tangent, bool is_nonzero);

 protected:
  ir::Type shadow_type(const ir::Type& type) const override;
  ir::Value* default_shadow(const ir::Value* value) override;
  void note_loop(const ir::Op& copy) override;
  ir::Values rewrite(const ir::Op& op) override;

  ir::Derivations& derivations() const { return derivations_; }
  /// Calls `function` at the types of the call `like`.
  ir::Values call(const ir::Op& like, const ir::Function& function, const ir::Values& arguments,
                  const ir::Types& types = {});

 private:
  ir::Value* widened(ir::Value* tangent);
  ir::Value* result_tangent(const ir::Op& op, ir::Value* result);
  void write_tangent(const ir::Op& op);
  void send_tangents(const ir::Op& op);
  ir::Values rewrite_call(const ir::Op& op);
  ir::Values run_rule(const ir::Op& op, const DerivativeRequest& request, ir::Values tangents,
                      const ir::Types& tangent_types);
  ir::Values call_derivative(const ir::Op& op, DerivativeRequest request,
                             const ir::Values& tangents, const ir::Types& tangent_types);

  Tangents arithmetic_;
  ir::Derivations& derivations_;
};

}  // namespace adjoin::autodiff
