// What an op knows besides its operands.
//
// Each op that has attributes declares a struct for them beside its rules, in ops/, and names it in
// its row of the op table. The struct's `fields` lists the members that the text form holds, which
// is all that the printer, the parser and the compile cache need:
//
//   struct ReduceAttributes { ... void fields(auto& field) { field("axes", axes); ... } };
//   builder.emit(OpCode::reduce, {x}, ReduceAttributes{.axes = {0}});
//   op.as<ReduceAttributes>().axes
//
// A field is a bool, an integer, a string, an element type, an enum that has a `names_of`, a struct
// that has `fields`, or a list of any of those.
#pragma once

#include <variant>

#include "ir/ops/accumulators.h"
#include "ir/ops/arrays.h"
#include "ir/ops/buffers.h"
#include "ir/ops/callback.h"
#include "ir/ops/calls.h"
#include "ir/ops/collective.h"
#include "ir/ops/control.h"
#include "ir/ops/convolve.h"
#include "ir/ops/dot.h"
#include "ir/ops/normalise.h"
#include "ir/ops/routine.h"
#include "ir/ops/scalar/arithmetic.h"
#include "ir/ops/scalar/checks.h"
#include "ir/ops/scalar/hints.h"
#include "ir/ops/scalar/logic.h"

namespace adjoin::ir {

struct NoAttributes {
  void fields(auto& /*field*/) {}
  bool operator==(const NoAttributes&) const = default;
};

using Attributes =
    std::variant<NoAttributes, AccAddAttributes, AccOpenAttributes, BranchAttributes,
                 CallAttributes, CallbackAttributes, CollectiveAttributes, ConditionAttributes,
                 ConvolutionAttributes, CountsAttributes, DivAttributes, DotAttributes,
                 GuardedMulAttributes, KinkAttributes, LoopAttributes, NormaliseAttributes,
                 ReduceAttributes, RequireAttributes, ResultAttributes, RoutineAttributes,
                 SingularAttributes, ViewAttributes>;

// The attributes that several ops share. Each question has an answer for any op, but only an op
// that has the attribute can be changed.

/// Of a `guarded_mul`, a dot or a convolution.
Guards guards_of(const Attributes& attributes);
Attributes with_guards(Attributes attributes, Guards guards);

/// Of a dot, a convolution or an `acc_open`.
bool is_reproducible(const Attributes& attributes);
Attributes as_reproducible(Attributes attributes);

/// Of a call, a callback or a collective.
bool is_derivative_only(const Attributes& attributes);
Attributes as_derivative_only(Attributes attributes);

/// Of a callback or a collective.
HostFunction host_function_of(const Attributes& attributes);
Attributes with_host_function(Attributes attributes, HostFunction function);

}  // namespace adjoin::ir
