#include "trace/io_callback.h"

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
    for (const Array& argument : arguments) is_weak_.push_back(trace::is_weak(argument));
    for (const Array& like : result_like.leaves) {
      if (result_types_.emplace_back(trace::type_of(like)).constant_size()) continue;
      trace::reject(ErrorKind::shape,
                    "the result_like of io_callback, {}, has a size computed at run time; return "
                    "an array of a fixed size, and slice it",
                    result_types_.back());
    }
  }

  const ir::Types& result_types() const { return result_types_; }

  bool does_the_same_as(const CheckedCallback& other) const {
    return identity_ && identity_ == other.identity_ && is_weak_ == other.is_weak_ &&
           where_.file == other.where_.file && where_.line == other.where_.line;
  }

  Tensors operator()(const Tensors& operands) const {
    const Trace::Suspension suspension;
    Leaves arguments;
    for (std::size_t k = 0; k < operands.size(); ++k) {
      arguments.push_back(trace::concrete(trace::owned(operands[k]), is_weak_[k]));
    }
    const FlatTree returned = callback_(arguments);
    detail::require_same_structure(result_form_, returned,
                                   "result_like and the result of the callback", where_);
    Tensors results;
    for (const ir::Type& expected : result_types_) {
      results.push_back(checked(returned.leaves[results.size()], expected));
    }
    return results;
  }

 private:
  static Tensor checked(const Array& result, const ir::Type& expected) {
    const bool has_shape = trace::type_of(result).dims == expected.dims;
    if (!has_shape || !trace::adapts_to(trace::element_type(result), expected.dtype)) {
      trace::reject(has_shape ? ErrorKind::type : ErrorKind::shape,
                    "the callback returned {} where its result_like has {}; make the two agree",
                    trace::type_of(result), expected);
    }
    return trace::tensor_of(
        trace::apply(false, [&](Trace& trace) { return trace.value(result, expected.dtype); }));
  }

  std::function<FlatTree(const Leaves&)> callback_;
  std::optional<std::string> identity_;
  FlatTree result_form_;
  ir::Types result_types_;
  std::vector<bool> is_weak_;
  Location where_ = trace::here();
};

}  // namespace

bool trace::are_interchangeable(const runtime::Callback& a, const runtime::Callback& b) {
  const auto* first = a.target<CheckedCallback>();
  const auto* second = b.target<CheckedCallback>();
  return first && second && first->does_the_same_as(*second);
}

Leaves detail::io_callback(std::function<FlatTree(const Leaves&)> callback,
                           const FlatTree& result_like, const Leaves& arguments, Location where,
                           const char* name, std::optional<std::string> identity) {
  note(where);
  const CheckedCallback checked(std::move(callback), result_like, arguments, std::move(identity));
  return Trace::apply([&](Trace& trace) {
    const ir::Values operands = trace.values(arguments);
    trace.expect_effects();
    const ir::CallbackAttributes attributes{
        .name = name, .host_function = std::make_shared<const runtime::Callback>(checked)};
    Leaves results;
    for (ir::Value* result : trace.builder().create(ir::OpCode::callback, operands, attributes,
                                                    checked.result_types())) {
      results.push_back(trace.wrap(result));
    }
    return results;
  });
}

}  // namespace adjoin
