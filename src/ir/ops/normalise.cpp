// The composite op behind every norm. It has no derivative rule: `decompose` takes it apart first.
#include <cmath>

#include "ir/ops/rules.h"

namespace adjoin::ops {
namespace {

using namespace ir;
/// It has room for the square of any f64.
using Wide = long double;

Types normalise_type(const Op& op, const Types& /*declared*/) {
  expect_operands(op, 2);
  const Type& x = op.operands[0]->type;
  expect(op, x.is_array() && is_float(x.dtype), "takes an array of floats");
  expect_type(op, op.operands[1]->type, x.element());
  const std::vector<std::int64_t>& axes = op.as<NormaliseAttributes>().axes;
  expect(op, !axes.empty(), "needs an axis");
  const Type statistic = reduced_type(op, x, axes);
  return {x, statistic, statistic};
}

void evaluate_normalise(Evaluation& e) {
  const Tensor& x = e.operands[0].tensor;
  const DType dtype = x.dtype();
  const auto rounded = [&](Wide value) {
    return Scalar::from_double(dtype, static_cast<double>(value));
  };
  const runtime::Extents kept = e.shape_of(e.op.results[1]->type);
  const auto for_each_element =
      std::bind_front(for_each_reduced, x.shape(), e.op.as<NormaliseAttributes>().axes);
  const std::int64_t size = runtime::element_count(kept);
  const double count = static_cast<double>(x.size()) / static_cast<double>(size);
  std::vector<Wide> means(size);
  std::vector<Wide> variances(size);
  if (e.op.as<NormaliseAttributes>().centred) {
    for_each_element([&](std::int64_t k, std::int64_t at) { means[at] += x.get(k).as_double(); });
    for (Wide& mean : means) mean /= count;
  }
  const auto centred = [&](std::int64_t k, std::int64_t at) {
    return x.get(k).as_double() - means[at];
  };
  for_each_element(
      [&](std::int64_t k, std::int64_t at) { variances[at] += centred(k, at) * centred(k, at); });
  for (Wide& variance : variances) variance /= count;

  const Tensor y(dtype, x.shape(), e.op.where);
  for_each_element([&](std::int64_t k, std::int64_t at) {
    const Wide spread = std::sqrt(variances[at] + e.operands[1].scalar.as_double());
    y.set(k, rounded(centred(k, at) / spread));
  });
  e.results = {y};
  for (const std::vector<Wide>* values : {&means, &variances}) {
    const Tensor statistic(dtype, kept, e.op.where);
    for (std::int64_t k = 0; k < size; ++k) statistic.set(k, rounded((*values)[k]));
    e.results.push_back(Datum::value_of(statistic));
  }
}

constexpr std::array composite_rows = {
    OpInfo{.code = OpCode::normalise,
           .name = "normalise",
           .cost = 8,
           .attributes = attributes_like<NormaliseAttributes>,
           .infer = normalise_type,
           .evaluate = evaluate_normalise},
};

}  // namespace

std::span<const ir::OpInfo> composite_ops() { return composite_rows; }

}  // namespace adjoin::ops
