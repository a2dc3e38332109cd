// Every op, its gradient and every element type, as kernels against the interpreter.
#include "library/every_op.h"

#include "cuda/run_on_gpu.h"
#include "interpreter/interpreter.h"
#include "support/dtype.h"
#include "trace/to_ir.h"

namespace adjoin::test {
namespace {

using detail::Leaves;
using testing::tunings;

/// All the cases of a test make one program, since each program has to be assembled.
void expect_as_interpreted(const std::vector<Case>& cases,
                           const std::function<Array(const Case&, const Array&)>& apply,
                           const Array& x, const gpu::Tuning& tuning, double tolerance,
                           bool has_dynamic_size = false) {
  const auto all = [&](const Leaves& arguments) {
    Leaves results;
    for (const Case& each : cases) results.push_back(apply(each, arguments[0]));
    return results;
  };
  ir::Tensors arguments = {trace::tensor_of(x)};
  trace::SizeSlots slots;
  if (has_dynamic_size) {
    slots = trace::find_size_slots({{0, 0}}, {1}, {trace::type_of(x)});
    arguments.insert(arguments.begin(), trace::tensor_of(x.size().value()));
  }
  const trace::Traced traced = trace::trace_function(all, {x}, slots);
  const ir::Tensors expected = interpreter::interpret(traced.function, arguments);
  const ir::Tensors results = testing::run_on_gpu(traced.function, arguments, tuning);
  for (std::size_t k = 0; k < cases.size(); ++k) {
    EXPECT_CLOSE(trace::concrete(results[k]), trace::concrete(expected[k]), tolerance)
        << "in " << cases[k].name;
  }
}

Array value(const Case& each, const Array& x) { return each.f(x); }

Array value_and_gradient(const Case& each, const Array& x) {
  const Array gradient = grad([&](const Array& y) { return sum(sin(each.f(y))); })(x);
  return concat({reshape(each.f(x), {-1}), gradient});
}

/// ADJOIN_TEST_SCALE=100 gives each tuning every case; otherwise a case has two of them.
std::vector<Case> cases_for(std::size_t tuning) {
  std::vector<Case> cases;
  for (std::size_t k = 0; k < float_cases.size(); ++k) {
    const std::size_t turn = (k + tuning) % tunings().size();
    if (turn == 0 || turn == 3 || std::getenv("ADJOIN_TEST_SCALE")) cases.push_back(float_cases[k]);
  }
  return cases;
}

class EveryFloatOpOnGpu : public ::testing::TestWithParam<std::size_t> {};

TEST_P(EveryFloatOpOnGpu, AndItsGradientEqualTheInterpreters) {
  // A little more than one warp, or than two.
  const bool is_dynamic = GetParam() % 3 == 2;
  expect_as_interpreted(cases_for(GetParam()), value_and_gradient, sample({is_dynamic ? 37 : 67}),
                        tunings()[GetParam()], 1e-10, is_dynamic);
}

TEST_P(EveryFloatOpOnGpu, AndInVectors) {
  expect_as_interpreted(cases_for(GetParam()), value_and_gradient, sample({76}),
                        tunings()[GetParam()], 1e-10);
}

INSTANTIATE_TEST_SUITE_P(, EveryFloatOpOnGpu, ::testing::Range<std::size_t>(0, tunings().size()));

TEST(EveryFloatOpOnGpuWithLess, Precision) {
  expect_as_interpreted(float_cases, value, astype(sample({17}), DType::f32), tunings()[3], 1e-4);
}

TEST(EveryFloatOpOnGpuWithLess, ThanOneElement) {
  std::vector<Case> cases = cases_for(0);
  std::erase_if(cases, [](const Case& each) { return each.least_size > 0; });
  expect_as_interpreted(cases, value_and_gradient, sample({0}), {}, 0, true);
}

class EveryElementTypeOnGpu : public ::testing::TestWithParam<DType> {};

TEST_P(EveryElementTypeOnGpu, EqualsTheInterpreter) {
  const DType dtype = GetParam();
  std::vector<Case> cases = generic_cases;
  if (is_integer(dtype)) cases.insert(cases.end(), integer_cases.begin(), integer_cases.end());
  // Small integers, so that float arithmetic is exact in any order. One of them is zero.
  const Array x = astype((arange(33) * 7 % 23) - 7, dtype);
  // Each narrow type has atomics of its own.
  const std::size_t tuning = byte_size(dtype) < 4 ? 5 : static_cast<std::size_t>(dtype) % 4;
  expect_as_interpreted(cases, value, x, tunings()[tuning], 0);
}

INSTANTIATE_TEST_SUITE_P(, EveryElementTypeOnGpu, ::testing::ValuesIn(all_dtypes),
                         [](const auto& info) { return std::string(name(info.param)); });

}  // namespace
}  // namespace adjoin::test
