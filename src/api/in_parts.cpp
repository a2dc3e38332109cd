#include "api/in_parts.h"

#include <algorithm>

namespace adjoin::trace {
namespace {

/// A function that is reused is not traced again, so the forms of its results are kept with it.
struct PatternWithForms {
  std::shared_ptr<const void> pattern;
  Forms forms;
};

std::size_t count_complex(std::span<const Form> forms) {
  return std::ranges::count(forms, true, &Form::is_complex);
}

}  // namespace

detail::Outputs DifferentiableInParts::operator()(const Leaves& parts) const {
  const detail::Outputs whole = function_(join(parts, argument_forms_));
  result_forms_ = forms_of(whole.leaves);
  differentiated_ = whole.differentiated;
  is_holomorphic_ = whole.is_holomorphic;
  return {split(whole.leaves),
          differentiated_ + count_complex(std::span(result_forms_).first(differentiated_))};
}

std::optional<OnRecord> DifferentiableInParts::on_record(Trace& trace,
                                                         const OpenClosure& open) const {
  if (is_holomorphic_ || count_complex(argument_forms_) + count_complex(result_forms_) > 0)
    return std::nullopt;
  return OnRecord::of(trace, open, arguments_);
}

void DifferentiableInParts::require_a_derivative(std::string_view transform,
                                                 bool may_give_complex) const {
  const std::size_t arguments = count_complex(argument_forms_);
  const std::size_t results = count_complex(std::span(result_forms_).first(differentiated_));
  if (is_holomorphic_ && (arguments < argument_forms_.size() || results < differentiated_)) {
    reject(ErrorKind::type,
           "{} of a holomorphic function needs complex arguments and results; convert them with "
           "aj::astype, or leave out aj::holomorphic(f)",
           transform);
  }
  if (is_holomorphic_ || results == 0 || (may_give_complex && arguments == 0)) return;
  reject(ErrorKind::type,
         "{} cannot differentiate a complex result{}; return a real one, such as its aj::real or "
         "aj::abs, use aj::jvp or aj::vjp, or if the function is complex differentiable say so "
         "with aj::holomorphic(f)",
         transform, may_give_complex ? " in a complex argument" : "");
}

CallInParts::CallInParts(const detail::FlatTree& whole_arguments,
                         const detail::LeafCounts& whole_counts, const detail::Bodies& whole)
    : arguments{split(whole_arguments.leaves), whole_arguments.structure},
      argument_forms_(forms_of(whole_arguments.leaves)),
      has_declared_results_(whole.result_like) {
  std::span<const Form> rest = argument_forms_;
  for (const std::size_t count : whole_counts) {
    counts.push_back(count + count_complex(rest.first(count)));
    rest = rest.subspan(count);
  }
  for (const Form& form : argument_forms_) arguments.structure += form.is_complex ? 'c' : 'r';

  bodies.body = [&](const Leaves& x) {
    if (!has_declared_results_) result_forms_.reset();
    return as_results(whole.body(join(x, argument_forms_)));
  };
  if (whole.result_like) {
    bodies.result_like = [&](const Leaves& x) {
      return as_results(whole.result_like(join(x, argument_forms_)));
    };
  }
  if (whole.jvp) {
    bodies.jvp = [&](const Leaves& x, const Leaves& dx) {
      const auto [value, tangent] = whole.jvp(join(x, argument_forms_), join(dx, argument_forms_));
      return std::pair(like_results(value), like_results(tangent));
    };
  }
  if (!whole.forward) return;
  bodies.forward = [&](const Leaves& x) {
    const auto [value, residuals] = whole.forward(join(x, argument_forms_));
    residual_forms_ = forms_of(residuals.leaves);
    return std::pair(like_results(value), detail::FlatTree{split(residuals.leaves)});
  };
  bodies.backward = [&](const Leaves& residuals, const Leaves& cotangents) {
    const detail::FlatTree given = whole.backward(
        join(residuals, residual_forms_), conjugated(join(cotangents, result_forms_.value())));
    return detail::FlatTree{split_as(conjugated(given.leaves), argument_forms_)};
  };
}

detail::ErasedTree CallInParts::joined(const detail::ErasedTree& parts) {
  const auto& [pattern, forms] = *static_cast<const PatternWithForms*>(parts.pattern.get());
  return {join(parts.leaves, forms), pattern};
}

detail::ErasedTree CallInParts::as_results(const detail::ErasedTree& whole) {
  if (!result_forms_) result_forms_ = forms_of(whole.leaves);
  return {split_as(whole.leaves, *result_forms_),
          std::make_shared<PatternWithForms>(whole.pattern, *result_forms_), whole.structure};
}

detail::FlatTree CallInParts::like_results(const detail::FlatTree& whole) const {
  return {split_as(whole.leaves, result_forms_.value()), whole.structure};
}

}  // namespace adjoin::trace
