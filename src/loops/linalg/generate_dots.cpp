#include "loops/linalg/generate_dots.h"

#include <algorithm>

#include "ir/analysis/queries.h"
#include "ir/cloner.h"
#include "ir/flat_map.h"
#include "ir/loop.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/linalg/dot_kernel.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// A larger factor is not kept a second time for the length of a loop.
constexpr std::int64_t most_bytes_packed_early = 8 << 20;
/// The f32 products in which oneDNN's setting up and packing show: small ones, those with a short
/// side to the right factor, and long sums of small outer products.
constexpr double most_small_products = 128 * 128 * 128;
constexpr std::int64_t longest_short_side = 64;
constexpr double largest_long_sum = 32 * 32;

/// The outermost loop throughout which the dot's right factor stays as it is, or null.
const Op* loop_to_pack_before(const Op& dot) {
  const Value* factor = dot.operands[2];
  const auto size = factor->type.constant_size();
  if (!size || *size > most_bytes_packed_early / byte_size(factor->dtype())) return nullptr;
  const Op* outermost = nullptr;
  for (const Op* loop = dot.block->owner; loop && is_loop(*loop); loop = loop->block->owner) {
    if (loop->regions[0]->contains(factor->block) || may_write(*loop->regions[0], root_of(factor)))
      break;
    if (Loop(*loop).constant_count() != 1) outermost = loop;
  }
  return outermost;
}

/// Where oneDNN is as fast, it also saves the time to compile the loops. OpenBLAS, which has the
/// f64 products, is slower at all constant sizes.
bool is_for_a_library(const Op& dot) {
  if (std::ranges::any_of(dot.operands, [](const Value* x) { return !x->type.constant_size(); }))
    return true;
  if (dot.operands[0]->dtype() != DType::f32) return false;
  const auto& attributes = dot.as<DotAttributes>();
  // The choice for a reproducible dot must not depend on the loops around it.
  if (estimate_work(dot) <= most_small_products ||
      (!attributes.reproducible && loop_to_pack_before(dot)))
    return false;
  const Dims& factor = dot.operands[2]->type.dims;
  return std::min(factor[0].constant(), factor[1].constant()) > longest_short_side ||
         (attributes.transposed[0] && estimate_size(dot.operands[0]->type) > largest_long_sum);
}

class DotGenerator : public Cloner {
 public:
  DotGenerator(Builder& builder, const Function& source, const Machine& machine, bool has_blas)
      : Cloner(builder), machine_(machine), has_blas_(has_blas) {
    walk(*source.body(), [&](const Op& op) {
      if (const Op* loop = is_generated(op) ? loop_to_pack_before(op) : nullptr)
        dots_within_[loop].push_back(&op);
    });
  }

 protected:
  Values rewrite(const Op& op) override {
    if (const auto dots = dots_within_.find(&op); dots != dots_within_.end())
      return pack_before(op, dots->second);
    if (!is_generated(op)) return copy(op);
    kernel_for(op).emit(panels_[&op]);
    if (guards_of(op.attributes) != Guards{}) apply_guards(op);
    return {};
  }

 private:
  bool is_generated(const Op& op) const {
    return op.code == OpCode::dot_into && !(has_blas_ && is_for_a_library(op));
  }

  DotKernel kernel_for(const Op& dot) const {
    return {builder(), dot.as<DotAttributes>(), (*this)(dot.operands), machine_};
  }

  Values pack_before(const Op& loop, const std::vector<const Op*>& dots) {
    std::map<std::tuple<const Value*, bool, int>, Value*> known;
    Values buffers;
    for (const Op* dot : dots) {
      const DotKernel kernel = kernel_for(*dot);
      Value*& panels =
          known[{dot->operands[2], dot->as<DotAttributes>().transposed[1], kernel.panel_width()}];
      if (!panels) panels = buffers.emplace_back(kernel.pack());
      panels_[dot] = panels;
    }
    Values results = copy(loop);
    for (; !buffers.empty(); buffers.pop_back())
      builder().create(OpCode::release, {buffers.back()});
    return results;
  }

  /// A guard matters only where the other factor has an inf or a NaN. One in the right factor
  /// spoils a whole column of the product, and one in the left a whole row. The library then does
  /// it again.
  void apply_guards(const Op& dot) {
    Builder& b = builder();
    Value* product = (*this)(dot.operands[0]);
    Expr total(b, b.constant(product->dtype(), 0));
    for (const std::size_t side : {0, 1}) {
      if (!guards_of(dot.attributes).at(side) || product->type.constant_size() == 0) continue;
      total =
          total + sum_independent(b, b.size(product->type.dims[1 - side]), [&](Value* k) -> Value* {
            const Expr element(
                b, b.index(product, side == 0 ? Values{b.integer(0), k} : Values{k, b.integer(0)}));
            return element - element;
          });
    }
    if_nan(b, total, [&] { copy(dot); });
  }

  const Machine& machine_;
  bool has_blas_;
  FlatMap<const Op*, std::vector<const Op*>> dots_within_;
  FlatMap<const Op*, Value*> panels_;
};

}  // namespace

Function generate_dots(const Function& function, const Machine& machine, bool has_blas) {
  return rewrite_with<DotGenerator>(function, function, machine, has_blas);
}

}  // namespace adjoin::loops
