#include "trace/io_callback.h"

#include <algorithm>
#include "adjoin/control.h"
#include "trace/tracer.h"

namespace adjoin {
namespace {

using detail::FlatTree;
using detail::Leaves;
using runtime::Tensor;
using runtime::Tensors;
using trace::Trace;

/// Calls the user's function for a `callback` op, and checks what it returns.
class CheckedCallback {
 public:
  CheckedCallback(std::function<FlatTree(const Leaves&)> callback, const FlatTree& result_like,
                  const Leaves& arguments, std::optional<std::string> identity)
      : callback_(std::move(callback)),
        identity_(std::move(identity)),
        result_form_{Leaves(result_like.leaves.size()), result_like.structure} {
    forms_ = trace::forms_of(arguments);
    result_types_ = trace::types_of(result_like.leaves);
    // A size that is known only at run time is checked when the result is copied.
    for (ir::Type& type : result_types_)
      std::ranges::replace_if(type.dims, std::not_fn(&ir::Dim::is_constant), any_size);
  }

  bool does_the_same_as(const CheckedCallback& other) const {
    return identity_ && identity_ == other.identity_ && forms_ == other.forms_ &&
           where_.file == other.where_.file && where_.line == other.where_.line;
  }

  Tensors operator()(const Tensors& operands) const {
    const Trace::Suspension suspension;
    Leaves arguments;
    for (std::size_t k = 0; k < operands.size(); ++k) {
      arguments.push_back(trace::concrete(trace::owned(operands[k]), forms_[k].weak));
    }
    const FlatTree returned = callback_(trace::from_interleaved(arguments, forms_));
    detail::require_same_structure(result_form_, returned,
                                   "result_like and the result of the callback", where_);
    Tensors results;
    for (const ir::Type& expected : result_types_) {
      results.push_back(checked(returned.leaves[results.size()], expected));
    }
    return results;
  }

 private:
  static constexpr std::int64_t any_size = -1;

  static Tensor checked(const Array& result, const ir::Type& expected) {
    const auto fits = [](ir::Dim size, ir::Dim wanted) {
      return wanted == size || wanted == ir::Dim(any_size);
    };
    const bool has_shape = std::ranges::equal(trace::type_of(result).dims, expected.dims, fits);
    if (!has_shape || !trace::adapts_to(trace::element_type(result), expected.dtype)) {
      trace::reject(has_shape ? ErrorKind::type : ErrorKind::shape,
                    "the callback returned {} where its result_like has {}; make the two agree",
                    trace::type_of(result), expected);
    }
    const bool has_dtype = result.dtype({}) == expected.dtype;
    return trace::owned(trace::tensor_of(
        trace::interleaved(has_dtype ? result : trace::converted(result, {expected.dtype}))));
  }

  std::function<FlatTree(const Leaves&)> callback_;
  std::optional<std::string> identity_;
  FlatTree result_form_;
  ir::Types result_types_;
  trace::Forms forms_;
  Location where_ = trace::here();
};

Leaves call_back(const CheckedCallback& checked, const Leaves& result_like, const Leaves& arguments,
                 const char* name, bool is_pure) {
  return Trace::apply([&](Trace& trace) {
    const ir::Values operands = trace.values(trace::interleaved(arguments));
    if (!is_pure) trace.expect_effects();
    ir::Types types;
    trace::Forms forms;
    for (const Array& like : result_like) {
      types.push_back(trace::interleaved(trace::type_of(like)));
      forms.push_back({.is_complex = trace::is_complex(like)});
    }
    const ir::CallbackAttributes attributes{
        .name = name,
        .host_function = std::make_shared<const runtime::Callback>(checked),
        .pure = is_pure};
    return trace.wrap_interleaved(
        trace.builder().create(ir::OpCode::callback, operands, attributes, types), forms);
  });
}

}  // namespace

bool trace::are_interchangeable(const runtime::Callback& a, const runtime::Callback& b) {
  const auto* first = a.target<CheckedCallback>();
  const auto* second = b.target<CheckedCallback>();
  return first && second && first->does_the_same_as(*second);
}

Leaves trace::named_pure_callback(const char* name, std::function<FlatTree(const Leaves&)> callback,
                                  const Leaves& result_like, const Leaves& arguments) {
  return call_back({std::move(callback), {result_like}, arguments, {}}, result_like, arguments,
                   name, true);
}

Leaves detail::io_callback(std::function<FlatTree(const Leaves&)> callback,
                           const FlatTree& result_like, const Leaves& arguments, Location where,
                           const char* name, std::optional<std::string> identity) {
  note(where);
  return call_back({std::move(callback), result_like, arguments, std::move(identity)},
                   result_like.leaves, arguments, name, false);
}

Leaves detail::pure_callback(std::function<FlatTree(const Leaves&)> callback,
                             const FlatTree& result_like, const Leaves& arguments, Location where) {
  note(where);
  return call_back({std::move(callback), result_like, arguments, {}}, result_like.leaves, arguments,
                   "pure_callback", true);
}

}  // namespace adjoin
