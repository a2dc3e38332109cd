// Functions of complex arrays, as the functions of their real and imaginary parts that the
// transforms work on.
#pragma once

#include "adjoin/detail/definition.h"
#include "adjoin/detail/differentiation.h"
#include "api/on_record.h"
#include "trace/complex_parts.h"

namespace adjoin::trace {

/// A function to differentiate. It must be made within a trace.
class DifferentiableInParts {
 public:
  DifferentiableInParts(detail::Differentiable function, const Leaves& arguments)
      : function_(function), argument_forms_(forms_of(arguments)), arguments_(split(arguments)) {}

  detail::Outputs operator()(const Leaves& parts) const;

  const Leaves& arguments() const { return arguments_; }
  /// Nothing if an argument or a result is complex.
  std::optional<OnRecord> on_record(Trace& trace, const OpenClosure& open) const;
  const Forms& argument_forms() const { return argument_forms_; }
  // These are known once it has been called, and describe the whole results.
  const Forms& result_forms() const { return result_forms_; }
  std::size_t differentiated() const { return differentiated_; }

  /// Throws TypeError unless `transform` has one derivative to give: in a holomorphic function of
  /// complex numbers alone, or where no complex result meets a complex argument.
  void require_a_derivative(std::string_view transform, bool may_give_complex) const;

 private:
  detail::Differentiable function_;
  Forms argument_forms_;
  Leaves arguments_;
  mutable Forms result_forms_;
  mutable std::size_t differentiated_ = 0;
  mutable bool is_holomorphic_ = false;
};

/// A call of a named or custom function. It must be made within a trace.
class CallInParts {
 public:
  CallInParts(const detail::FlatTree& whole_arguments, const detail::LeafCounts& whole_counts,
              const detail::Bodies& whole);
  CallInParts(const CallInParts&) = delete;
  CallInParts& operator=(const CallInParts&) = delete;
  CallInParts(CallInParts&&) = delete;
  CallInParts& operator=(CallInParts&&) = delete;
  ~CallInParts() = default;

  /// The call's result, from what the function of the parts gives.
  static detail::ErasedTree joined(const detail::ErasedTree& parts);

  detail::FlatTree arguments;
  detail::LeafCounts counts;
  detail::Bodies bodies;

 private:
  detail::ErasedTree as_results(const detail::ErasedTree& whole);
  detail::FlatTree like_results(const detail::FlatTree& whole) const;

  Forms argument_forms_;
  std::optional<Forms> result_forms_;
  Forms residual_forms_;
  bool has_declared_results_;
};

}  // namespace adjoin::trace
