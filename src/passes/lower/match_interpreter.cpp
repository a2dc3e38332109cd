#include "passes/lower/match_interpreter.h"

#include "ir/cloner.h"
#include "ir/loop.h"
#include "ir/op_info.h"

namespace adjoin::passes {
namespace {

using namespace ir;

DType widest_like(DType dtype) { return is_float(dtype) ? DType::f64 : dtype; }

class InterpreterMatcher : public Cloner {
 public:
  using Cloner::Cloner;

 protected:
  Values rewrite(const Op& op) override {
    if (op.code == OpCode::reduce) return {reduce(op)};
    if (op.code == OpCode::dot) return {multiply(op)};
    if (op.code == OpCode::for_loop) return with_totals_as_state(Loop(op));
    if (!info(op).has(curved)) return copy(op);
    Values x = (*this)(op.operands);
    for (Value*& operand : x) operand = builder().cast(operand, DType::f64);
    return {builder().cast(builder().emit(op.code, x, op.attributes), op.result()->dtype())};
  }

 private:
  Value* combined(Combine how, Value* total, Value* term) {
    return builder().emit(combining_op(how), {total, builder().cast(term, total->dtype())});
  }

  /// Combines `total` with the term at each position of `dims`, in row-major order.
  Value* running_total(const Dims& dims, Combine how, Value* total, const Builder::Element& term,
                       const Values& outer = {}) {
    if (outer.size() == dims.size()) return combined(how, total, term(outer));
    const auto step = [&](Value* i, const Values& state) {
      return Values{running_total(dims, how, state[0], term, concat(outer, {i}))};
    };
    return builder().for_loop(builder().size(dims[outer.size()]), {total}, {}, step)[0];
  }

  Value* wide_total(const Dims& dims, Combine how, DType dtype, const Builder::Element& term) {
    Value* start = builder().constant(identity(how, widest_like(dtype)));
    return builder().cast(running_total(dims, how, start, term), dtype);
  }

  Value* reduce(const Op& op) {
    Value* array = (*this)(op.operands[0]);
    const ReduceAttributes& attributes = op.as<ReduceAttributes>();
    Dims reduced;
    for (const std::int64_t axis : attributes.axes) reduced.push_back(array->type.dims[axis]);
    return builder().tabulate(result_types(op)[0].dims, [&](const Values& kept) {
      return wide_total(reduced, attributes.combine, array->dtype(), [&](const Values& inner) {
        Values indices = kept;
        for (std::size_t k = 0; k < inner.size(); ++k)
          indices.insert(indices.begin() + attributes.axes[k], inner[k]);
        return builder().index(array, indices);
      });
    });
  }

  Value* multiply(const Op& op) {
    const Values x = (*this)(op.operands);
    const DotAttributes& dot = op.as<DotAttributes>();
    const auto element = [&](std::size_t side, Value* row, Value* column) {
      const Values at = dot.transposed.at(side) ? Values{column, row} : Values{row, column};
      return builder().cast(builder().index(x[side], at), widest_like(x[side]->dtype()));
    };
    const Dim depth = x[0]->type.dims[dot.transposed[0] ? 0 : 1];
    return builder().tabulate(result_types(op)[0].dims, [&](const Values& at) {
      return wide_total({depth}, Combine::sum, x[0]->dtype(), [&](const Values& k) {
        Value* left = element(0, at[0], k[0]);
        return builder().product(left, element(1, k[0], at[1]), dot.guards);
      });
    });
  }

  Values with_totals_as_state(const Loop& loop) {
    Values initial;
    for (std::size_t k = 0; k < loop.state_count(); ++k)
      initial.push_back((*this)(loop.initial(k)));
    std::vector<Combine> stacks;
    for (std::size_t k = 0; k < loop.output_count(); ++k) {
      const DType dtype = loop.output(k)->dtype();
      if (loop.combine(k) == Combine::stack) {
        stacks.push_back(Combine::stack);
      } else {
        initial.push_back(builder().constant(
            identity(loop.combine(k), dtype == DType::f32 ? DType::f64 : dtype)));
      }
    }
    const auto own = static_cast<std::ptrdiff_t>(loop.state_count());
    const auto step = [&](Value* i, const Values& state) {
      const Values yields = splice(*loop.body(), concat({i}, {state.begin(), state.begin() + own}));
      Values next(yields.begin(), yields.begin() + own);
      Values rows;
      for (std::size_t k = 0; k < loop.output_count(); ++k) {
        Value* output = yields[loop.state_count() + k];
        if (loop.combine(k) == Combine::stack) {
          rows.push_back(output);
        } else {
          next.push_back(combined(loop.combine(k), state[next.size()], output));
        }
      }
      return concat(next, rows);
    };
    const Values all = builder().for_loop((*this)(loop.count()), initial, stacks, step);
    Values results(all.begin(), all.begin() + own);
    auto total = all.begin() + own;
    auto stacked = all.begin() + std::ssize(initial);
    for (std::size_t k = 0; k < loop.output_count(); ++k) {
      results.push_back(loop.combine(k) == Combine::stack
                            ? *stacked++
                            : builder().cast(*total++, loop.output(k)->dtype()));
    }
    return results;
  }
};

}  // namespace

Function match_interpreter(const Function& function) {
  return rewrite_with<InterpreterMatcher>(function);
}

}  // namespace adjoin::passes
