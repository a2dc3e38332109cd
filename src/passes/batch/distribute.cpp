#include "passes/batch/distribute.h"

#include "ir/analysis/queries.h"
#include "ir/loop.h"

namespace adjoin::passes {
namespace {

using namespace ir;

/// For a value that varies, an array that has it for each instance along the first axis.
using Stacked = std::unordered_map<const Value*, Value*>;

/// Copies ops for one instance.
class InstanceCloner : public Cloner {
 public:
  InstanceCloner(Builder& builder, const Stacked& stacked, Value* instance)
      : Cloner(builder), stacked_(stacked), instance_(instance) {}

 protected:
  Values rewrite(const Op& op) override {
    if (op.code != OpCode::acc_add || !stacked_.contains(op.operands[0])) return copy(op);
    builder().write(op.code, stacked_.at(op.operands[0]), (*this)(op.operands[1]),
                    concat({instance_}, (*this)(op.operands_from(2))));
    return {};
  }

 private:
  const Stacked& stacked_;
  Value* instance_;
};

class Distributor {
 public:
  Distributor(Builder& builder, Cloner& shared, const Op& batch, const DistributionPlan& plan)
      : b_(builder), shared_(shared), batch_(batch), plan_(plan), count_(shared(batch_.count())) {}

  Values run() {
    emit_stages(*batch_.body());
    Values results;
    for (std::size_t k = 0; k < batch_.output_count(); ++k) {
      Value* all = for_all(batch_.output(k));
      const auto term = [&](const Values& i) { return b_.index(all, i); };
      results.push_back(batch_.combine(k) == Combine::stack
                            ? all
                            : b_.tabulate({count_}, term, batch_.combine(k)));
    }
    return results;
  }

 private:
  /// The value for each instance, whether it varies or not.
  Value* for_all(Value* value) {
    if (const auto found = stacked_.find(value); found != stacked_.end()) return found->second;
    if (value == batch_.index()) return b_.tabulate({count_}, [](const Values& i) { return i[0]; });
    Value* same = shared_(value);
    return b_.tabulate(same->type.outer(count_).dims, [&](const Values& at) {
      return b_.index(same, {at.begin() + 1, at.end()});
    });
  }

  void emit_stages(const Block& block) {
    const Location outer = b_.where();
    for (const Stage& stage : plan_.stages(block)) {
      const Op& op = *stage.ops.front();
      if (op.where.file) b_.locate(op.where);
      switch (stage.kind) {
        case Stage::Kind::shared: shared_.copy_op(op); break;
        case Stage::Kind::instances: emit_instances(stage); break;
        case Stage::Kind::row: stacked_[op.result()] = shared_(op.operands[0]); break;
        case Stage::Kind::product: emit_product(op); break;
        case Stage::Kind::loop: emit_loop(op); break;
        case Stage::Kind::accumulator:
          stacked_[op.result()] = b_.emit(op.code, {for_all(op.operands[0])}, op.attributes);
          break;
      }
    }
    b_.locate(outer);
  }

  void emit_instances(const Stage& stage) {
    const auto body = [&](Value* i, const Values& /*state*/) {
      InstanceCloner instance(b_, stacked_, i);
      ValueSet known;
      for (const Op* op : stage.ops) {
        for (Value* value : free_values(*op)) {
          if (known.insert(value).second) instance.bind(value, for_instance(value, i));
        }
        instance.copy_op(*op);
        known.insert(op->results.begin(), op->results.end());
      }
      return instance(stage.kept);
    };
    const Values results =
        b_.for_loop(count_, {}, std::vector(stage.kept.size(), Combine::stack), body);
    for (std::size_t k = 0; k < results.size(); ++k) stacked_[stage.kept[k]] = results[k];
  }

  Value* for_instance(Value* value, Value* i) {
    if (value == batch_.index()) return i;
    if (!plan_.varies(value)) return shared_(value);
    Value* all = stacked_.at(value);
    return value->type.is_reference() ? all : b_.index(all, {i});
  }

  void emit_product(const Op& op) {
    Values operands;
    for (Value* operand : op.operands)
      operands.push_back(plan_.varies(operand) ? for_all(operand) : shared_(operand));
    stacked_[op.result()] = emit_batched(b_, op, plan_.batch_operand(op).value(), operands);
  }

  void emit_loop(const Op& op) {
    const Loop loop(op);
    // Each of these has the form of the op's result at the same position.
    const auto as_result = [&](std::size_t k, Value* value) {
      return plan_.varies(op.results[k]) ? for_all(value) : shared_(value);
    };
    const auto bind = [&](const Value* value, Value* copy) {
      if (plan_.varies(value)) {
        stacked_[value] = copy;
      } else {
        shared_.bind(value, copy);
      }
    };
    Values initial;
    for (std::size_t k = 0; k < loop.state_count(); ++k)
      initial.push_back(as_result(k, loop.initial(k)));
    std::vector<Combine> outputs;
    for (std::size_t k = 0; k < loop.output_count(); ++k)
      outputs.push_back(plan_.varies(loop.combined(k)) ? Combine::stack : loop.combine(k));

    const Values results =
        b_.for_loop(shared_(loop.count()), initial, outputs, [&](Value* step, const Values& state) {
          shared_.bind(loop.index(), step);
          for (std::size_t k = 0; k < state.size(); ++k) bind(loop.state(k), state[k]);
          emit_stages(*loop.body());
          Values yields;
          for (Value* value : loop.body()->yields)
            yields.push_back(as_result(yields.size(), value));
          return yields;
        });
    for (std::size_t k = 0; k < results.size(); ++k) {
      const bool is_by_step = k >= loop.state_count() && plan_.varies(op.results[k]);
      bind(op.results[k],
           is_by_step ? by_instance(results[k], loop.combine(k - loop.state_count())) : results[k]);
    }
  }

  /// An inner loop's output for each instance, from the array that has it for each step and
  /// instance.
  Value* by_instance(Value* by_step, Combine combine) {
    Dims dims = by_step->type.dims;
    std::swap(dims[0], dims[1]);
    return b_.tabulate({dims[0]}, [&](const Values& i) {
      const auto element = [&](const Values& at) {
        return b_.index(by_step, concat({at[0], i[0]}, {at.begin() + 1, at.end()}));
      };
      return b_.tabulate({dims.begin() + 1, dims.end()}, element, combine);
    });
  }

  Builder& b_;
  /// Has the copies of the values that do not vary.
  Cloner& shared_;
  Loop batch_;
  const DistributionPlan& plan_;
  Value* count_;
  Stacked stacked_;
};

}  // namespace

Values distribute(Builder& builder, Cloner& copies, const Op& batch, const DistributionPlan& plan) {
  return Distributor(builder, copies, batch, plan).run();
}

}  // namespace adjoin::passes
