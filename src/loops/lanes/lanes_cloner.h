// For passes that treat the ops within SIMD lanes differently from the others.
#pragma once

#include "ir/cloner.h"
#include "ir/loop.h"
#include "loops/lanes/lane_analysis.h"
#include "loops/lanes/loop_costs.h"

namespace adjoin::loops {

class LanesCloner : public ir::Cloner {
 public:
  LanesCloner(ir::Builder& builder, const Machine& machine) : Cloner(builder), machine_(machine) {}

 protected:
  virtual ir::Values rewrite_in_lanes(const ir::Op& op) = 0;
  virtual ir::Values rewrite_outside(const ir::Op& op) { return copy(op); }

  const Machine& machine() const { return machine_; }
  /// These three describe the loop that has the lanes.
  const LaneAnalysis& lanes() const { return *lanes_; }
  int native() const { return native_; }
  int vectors() const { return vectors_; }

 private:
  ir::Values rewrite(const ir::Op& op) final {
    if (lanes_) return rewrite_in_lanes(op);
    if (ir::lanes_of(op) == 0) return rewrite_outside(op);
    const LaneAnalysis analysis(op);
    lanes_ = &analysis;
    native_ = native_lanes(op, machine_);
    vectors_ = vectors_of(op, machine_);
    ir::Values results = copy(op);
    lanes_ = nullptr;
    return results;
  }

  const Machine& machine_;
  const LaneAnalysis* lanes_ = nullptr;
  int native_ = 0;
  int vectors_ = 0;
};

}  // namespace adjoin::loops
