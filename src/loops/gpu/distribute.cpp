#include "loops/gpu/distribute.h"

#include <algorithm>
#include <ranges>

#include "ir/analysis/liveness.h"
#include "ir/analysis/queries.h"
#include "ir/op_info.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/gpu/kernel_writer.h"

namespace adjoin::gpu {
namespace {

using namespace ir;

/// With a shorter side, cuBLAS's tiles are mostly empty, and a generated loop is as fast.
constexpr std::int64_t shortest_batched_side = 16;
constexpr double least_batched_products = 1 << 15;
/// A shorter loop shares a kernel with its neighbours.
constexpr double least_work_of_a_kernel = 4096;
constexpr double most_scratch_bytes = 2e9;

bool is_batched_dot(const Op& op) {
  if (op.code != OpCode::dot_into) return false;
  const Type& product = op.operands[0]->type;
  const Dim depth = op.operands[1]->type.dims[op.as<DotAttributes>().transposed[0] ? 0 : 1];
  const auto is_long = [](Dim dim) {
    return !dim.is_constant() || dim.constant() >= shortest_batched_side;
  };
  return std::ranges::all_of(product.dims, is_long) &&
         estimate_size(product) * estimate_size(Type{product.dtype, {depth}}) >=
             least_batched_products;
}

/// How many times the loops within `root`, and its own, run `op`.
double instances_of(const Op& op, const Block& root) {
  double count = 1;
  for (const Op* inner = &op; inner != root.owner; inner = inner->block->owner)
    count *= Mapping::expected_count(Loop(*inner->block->owner));
  return count;
}

/// Whether `op` can be split within `root`, which is the outermost loop's body, and gains from it.
bool can_split(const Op& op, const Block& root, Mapping& mapping) {
  if (!is_independent_loop(op) || root.contains(Loop(op).count()->block)) return false;
  bool gains = mapping.is_too_short(op, instances_of(op, root));
  bool is_regular = true;
  for (const Op* inner : op.regions[0]->ops) {
    gains |= is_batched_dot(*inner) || can_split(*inner, root, mapping);
    for (const Value* result : inner->results) {
      is_regular &= result->type.is_scalar() || is_view(*inner) ||
                    (inner->code == OpCode::alloc && result->type.rank() > 0);
      for_each_size(result->type,
                    [&](const Value* size) { is_regular &= !root.contains(size->block); });
    }
  }
  return gains && is_regular;
}

/// Splits one outermost loop, or a strip of it.
class Splitter {
 public:
  Splitter(Builder& builder, const Cloner& outside, const Op& loop, Mapping& mapping)
      : b_(builder), mapping_(mapping), outside_(outside), loop_(loop), root_(*loop.regions[0]) {}

  /// For one iteration of the outermost loop.
  double scratch_bytes() const { return scratch_bytes(root_); }

  /// Runs `count` iterations from `first` on.
  Values run(Value* first, Value* count) {
    first_ = first;
    levels_ = {{Loop(loop_), count}};
    allocate(root_, {count});
    split(root_);
    Values totals =
        loop_.results.empty() ? Values() : nest(0, 0, [&] { return provided(root_.yields); });
    for (Value* buffer : std::views::reverse(scratch_)) b_.create(OpCode::release, {buffer});
    return totals;
  }

 private:
  struct Level {
    Loop loop;
    Value* count;
  };

  /// Such an op is run again in each part that needs it. Any other's results are kept in scratch.
  bool is_repeatable(const Op& op) const {
    if (is_load(op)) {
      const Value* array = loops::root_of(op.operands[0]);
      return !array->type.is_writable() || (array->op && !loops::may_write(root_, array));
    }
    return is_view(op) || (info(op).evaluate_scalar && is_pure(op));
  }

  double scratch_bytes(const Block& block) const {
    double bytes = 0;
    for (const Op* op : block.ops) {
      if (can_split(*op, root_, mapping_))
        bytes += Mapping::expected_count(Loop(*op)) * scratch_bytes(*op->regions[0]);
      if (op->code == OpCode::alloc)
        bytes += estimate_size(op->result()->type) *
                 static_cast<double>(byte_size(op->result()->dtype()));
    }
    return bytes;
  }

  void allocate(const Block& block, const Values& counts) {
    for (const Op* op : block.ops) {
      if (can_split(*op, root_, mapping_))
        allocate(*op->regions[0], concat(counts, {outside_(Loop(*op).count())}));
      if (is_repeatable(*op)) continue;
      for (const Value* result : op->results) {
        Type type{result->dtype(), outside_(result->type).dims};
        for (Value* count : std::views::reverse(counts)) type = type.outer(length_of(b_, count));
        kept_[result] = scratch_.emplace_back(b_.emit(OpCode::alloc, {}, {}, {type}));
      }
    }
  }

  void split(const Block& block) {
    std::vector<const Op*> part;
    const auto end_part = [&] {
      if (!part.empty()) emit_part(std::exchange(part, {}));
    };
    for (const Op* op : block.ops) {
      if (is_repeatable(*op) || op->code == OpCode::alloc || op->code == OpCode::release) continue;
      const bool is_split = can_split(*op, root_, mapping_);
      const bool stands_alone =
          is_split || is_batched_dot(*op) ||
          (is_independent_loop(*op) && estimate_work(*op) >= least_work_of_a_kernel);
      if (stands_alone) end_part();
      if (is_split) {
        split_inner(*op);
      } else {
        part.push_back(op);
      }
      if (stands_alone) end_part();
    }
    end_part();
  }

  void split_inner(const Op& op) {
    const Block& body = *op.regions[0];
    const std::size_t depth = levels_.size();
    levels_.push_back({Loop(op), outside_(Loop(op).count())});
    split(body);
    if (!op.results.empty()) nest(0, depth, [&] { return provided(body.yields); });
    levels_.pop_back();
  }

  void emit_part(const std::vector<const Op*>& ops) {
    nest(0, levels_.size(), [&] {
      for (const Op* op : ops) {
        provided(free_values(*op));
        part_->copy_op(*op);
        present_.insert(op->results.begin(), op->results.end());
        keep(op->results, (*part_)(op->results));
      }
      return Values{};
    });
  }

  /// Emits the levels from `level` on around `body`. The one at `combining`, if any, has outputs.
  Values nest(std::size_t level, std::size_t combining, const std::function<Values()>& body) {
    if (level == levels_.size()) {
      part_.emplace(b_);
      present_.clear();
      return body();
    }
    const Op& source = *levels_[level].loop.body()->owner;
    Block* region = b_.region({{DType::i64}}, [&](const Values& i) {
      indices_.push_back(i[0]);
      const Values yields = nest(level + 1, combining, body);
      indices_.pop_back();
      return yields;
    });
    LoopAttributes attributes{.independent = true};
    if (level == combining) attributes.outputs = source.as<LoopAttributes>().outputs;
    Values totals = b_.create(OpCode::for_loop, {levels_[level].count}, attributes, {}, {region});
    if (level == 0) return totals;
    if (level == combining) keep(source.results, totals);
    return {};
  }

  void keep(const Values& sources, const Values& values) {
    for (std::size_t k = 0; k < values.size(); ++k)
      b_.write(OpCode::store, kept_.at(sources[k]), values[k], indices_);
  }

  /// Makes values of the source available in the current part.
  Values provided(const Values& values) {
    for (Value* value : values) {
      if (!value->is_constant() && present_.insert(value).second) provide(value);
    }
    return (*part_)(values);
  }

  void provide(Value* value) {
    if (!root_.contains(value->block)) return part_->bind(value, outside_(value));
    const auto level = std::ranges::find(levels_, value->block,
                                         [](const Level& each) { return each.loop.body(); }) -
                       levels_.begin();
    if (!value->op)
      return part_->bind(value, level == 0 ? Expr(b_, indices_[0]) + first_ : indices_[level]);
    if (kept_.contains(value))
      return part_->bind(
          value, b_.index(kept_.at(value), {indices_.begin(), indices_.begin() + level + 1}));
    provided(free_values(*value->op));
    part_->copy_op(*value->op);
  }

  Builder& b_;
  Mapping& mapping_;
  const Cloner& outside_;
  const Op& loop_;
  const Block& root_;
  Value* first_ = nullptr;
  std::vector<Level> levels_;
  FlatMap<const Value*, Value*> kept_;
  Values scratch_;
  // Of the part that is being emitted.
  Values indices_;
  std::optional<Cloner> part_;
  ValueSet present_;
};

class Distributor : public Cloner {
 public:
  Distributor(Builder& builder, const Tuning& tuning) : Cloner(builder), mapping_(tuning, true) {}

 protected:
  Values rewrite(const Op& op) override {
    if (!is_independent_loop(op) || is_batch_of_dots(op) ||
        !can_split(op, *op.regions[0], mapping_))
      return copy(op);
    Builder& b = builder();
    Splitter splitter(b, *this, op, mapping_);
    Value* count = (*this)(Loop(op).count());
    const double fitting =
        std::max(1.0, most_scratch_bytes / std::max(1.0, splitter.scratch_bytes()));
    const std::optional<std::int64_t> known = Loop(op).constant_count();
    if (known && static_cast<double>(*known) <= fitting) return splitter.run(b.integer(0), count);
    auto strip = static_cast<std::int64_t>(fitting);
    while (known && *known % strip != 0 && static_cast<double>(strip) > fitting / 4) --strip;
    const bool is_even = known && *known % strip == 0;
    const Expr length(b, length_of(b, count));
    return share(
        b, divide_up(length, b.integer(strip)), 1, op.as<LoopAttributes>().outputs, [&](Value* k) {
          const Expr first = Expr(b, k) * strip;
          return splitter.run(
              first, is_even ? b.integer(strip) : (length - first).apply(OpCode::min, strip));
        });
  }

 private:
  Mapping mapping_;
};

}  // namespace

Function distribute_batches(const Function& function, const Tuning& tuning) {
  return rewrite_with<Distributor>(function, tuning);
}

}  // namespace adjoin::gpu
