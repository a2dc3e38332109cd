#include "loops/schedule/generate_dots.h"

#include <algorithm>

#include "ir/cloner.h"
#include "ir/expr.h"
#include "loops/buffers/buffer_ops.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// Two independent vectors for each row hide the latency of a multiply-add.
constexpr int vectors_in_a_tile = 2;

/// Twelve running sums already hide the latency of a multiply-add, and taller tiles leave more odd
/// rows.
constexpr int most_rows_in_a_tile = 6;

class DotLoops {
 public:
  DotLoops(Builder& builder, const Values& operands, std::array<bool, 2> transposed)
      : b_(builder),
        operands_(operands),
        transposed_(transposed),
        depth_(operands[1]->type.dims[transposed[0] ? 0 : 1]) {}

  void emit(const Machine& machine) const {
    const Type& product = operands_[0]->type;
    const auto lanes = static_cast<int>(machine.vector_bytes / byte_size(product.dtype));
    // A tile's running sums fill the registers, but for a row of the panel and one left factor.
    const int tile_rows =
        std::min((machine.vector_registers - vectors_in_a_tile - 1) / vectors_in_a_tile,
                 most_rows_in_a_tile);
    const Expr rows = Expr(b_, b_.size(product.dims[0])).apply(OpCode::max, 0);
    const Expr tiles = rows / tile_rows;
    const Expr tiled_rows = tiles * tile_rows;
    const auto column = [&](const Values& j) {
      Value* panel = b_.emit(OpCode::alloc, {}, {}, {{product.dtype, {depth_}, Kind::buffer}});
      b_.for_each({depth_}, [&](const Values& k) {
        b_.write(OpCode::store, panel, entry(1, k[0], j[0]), k);
      });
      b_.for_each({tiles.value()}, [&](const Values& tile) {
        emit_tile(Expr(b_, tile[0]) * tile_rows, tile_rows, j[0], panel);
      });
      const Expr rest = rows - tiled_rows;
      if (!rest.value()->is_constant()) {
        b_.for_each({rest.value()},
                    [&](const Values& i) { emit_tile(tiled_rows + i[0], 1, j[0], panel); });
      } else if (const std::int64_t count = rest.value()->scalar.as_int(); count > 0) {
        emit_tile(tiled_rows, count, j[0], panel);
      }
      b_.create(OpCode::release, {panel});
    };
    for_each_independent(b_, {product.dims[1]}, column, vectors_in_a_tile * lanes);
  }

 private:
  Expr entry(std::size_t side, Value* row, Value* column) const {
    return {b_, b_.index(operands_[side + 1],
                         transposed_[side] ? Values{column, row} : Values{row, column})};
  }

  void emit_tile(Expr first_row, std::int64_t rows, Value* column, Value* panel) const {
    const auto products = [&](Value* k, const Values& /*state*/) {
      Value* factor = b_.index(panel, {k});
      Values terms;
      for (std::int64_t i = 0; i < rows; ++i) terms.push_back(entry(0, first_row + i, k) * factor);
      return terms;
    };
    const Values sums = b_.for_loop(b_.size(depth_), {}, std::vector(rows, Combine::sum), products);
    for (std::int64_t i = 0; i < rows; ++i) {
      Expr sum(b_, sums[i]);
      if (operands_.size() > 3) sum = sum + b_.index(operands_[3], {column});
      b_.write(OpCode::store, operands_[0], sum, {first_row + i, column});
    }
  }

  Builder& b_;
  const Values& operands_;
  std::array<bool, 2> transposed_;
  Dim depth_;
};

class DotGenerator : public Cloner {
 public:
  DotGenerator(Builder& builder, const Machine& machine) : Cloner(builder), machine_(machine) {}

 protected:
  Values rewrite(const Op& op) override {
    if (op.code != OpCode::dot_into) return copy(op);
    DotLoops(builder(), (*this)(op.operands), op.as<DotAttributes>().transposed).emit(machine_);
    return {};
  }

 private:
  const Machine& machine_;
};

}  // namespace

Function generate_dots(const Function& function, const Machine& machine) {
  return rewrite_with<DotGenerator>(function, machine);
}

}  // namespace adjoin::loops
