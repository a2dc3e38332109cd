#include "loops/gpu/rows.h"

#include <algorithm>
#include <ranges>

#include "ir/analysis/queries.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/gpu/kernel_writer.h"
#include "loops/gpu/offload.h"

namespace adjoin::gpu {
namespace {

using namespace ir;

/// Of each thread. The rest of its registers are for totals, and for arithmetic.
constexpr std::int64_t most_row_bytes = 384;

bool is_shared_loop(const Op& op) { return lanes_of(op) >= warp_size && !is_kernel(op); }

bool is_product_of(const Value* value, const Value* factor, int constant) {
  const Op* product = value->defined_by(OpCode::mul);
  return product && product->operands[0] == factor && product->operands[1]->is_constant() &&
         product->operands[1]->scalar.as_int() == constant;
}

/// Nothing unless a load or a store is at the index of a shared loop along the whole row.
std::optional<Dealing> dealing_of(const Op& access) {
  const Dims& dims = access.operands[0]->type.dims;
  if (dims.empty() || !dims.back().is_constant()) return std::nullopt;
  const Op* vector = nullptr;
  const Op* around = access.block->owner;
  for (; around && !is_shared_loop(*around); around = around->block->owner) {
    if (is_vector_loop(*around)) vector = around;
  }
  if (!around) return std::nullopt;
  const Loop shared(*around);
  const Dealing dealing{dims.back().constant(), vector ? lanes_of(*vector) : 1};
  if (shared.constant_count().value_or(-1) * dealing.width != dealing.length) return std::nullopt;
  const Value* last = access.operands.back();
  if (!vector) return last == shared.index() ? std::optional(dealing) : std::nullopt;
  const Op* sum = last->defined_by(OpCode::add);
  if (!sum) return std::nullopt;
  const bool is_lane_first = sum->operands[0] == Loop(*vector).index();
  const bool is_own =
      sum->operands[is_lane_first ? 0 : 1] == Loop(*vector).index() &&
      is_product_of(sum->operands[is_lane_first ? 1 : 0], shared.index(), dealing.width);
  return is_own ? std::optional(dealing) : std::nullopt;
}

/// The loads and stores of one row, by a block's shared loops.
struct Row {
  /// The array, and the indices of the row in it.
  Values place;
  Dealing dealing;
  std::vector<Op*> accesses;
  std::vector<const Op*> loops;

  bool is_written() const {
    return std::ranges::any_of(accesses, [](const Op* op) { return is_store(*op); });
  }
};

class RowKeeper {
 public:
  RowKeeper(Function& function, const Op& kernel)
      : b_(function, kernel.where), body_(*kernel.regions[0]), team_(lanes_of(kernel)) {
    walk(body_, [&](const Op& op) {
      if (is_load(op) || is_store(op)) ++access_counts_[loops::root_of(op.operands[0])];
      if (is_store(op)) written_.insert(loops::root_of(op.operands[0]));
    });
  }

  void run(Block& block) {
    std::vector<const Op*> loops;
    std::vector<Row> rows;
    for (const Op* op : block.ops) {
      if (is_shared_loop(*op)) {
        loops.push_back(op);
        note_accesses(*op, rows);
      } else if (is_loop(*op)) {
        run(*op->regions[0]);
      }
    }
    std::ranges::stable_sort(rows, std::greater(), [](const Row& row) { return row.loops.size(); });
    std::int64_t bytes = 0;
    Values scratch;
    for (const Row& row : rows) {
      const Op* earliest = *std::ranges::find_if(
          loops, [&](const Op* loop) { return is_known_before(row.place, *loop); });
      const bool is_of_iteration =
          std::ranges::any_of(row.place, [&](const Value* x) { return block.contains(x->block); });
      const bool can_come_sooner = earliest != row.loops[0] && is_of_iteration && !row.is_written();
      if (!can_keep(row) || (row.loops.size() == 1 && !can_come_sooner)) continue;
      bytes += row.dealing.steps(team_) * row.dealing.width * byte_size(row.place[0]->dtype());
      if (bytes > most_row_bytes) break;
      scratch.push_back(keep(row, block, earliest));
    }
    const Builder::Scope end(b_, &block);
    for (Value* buffer : scratch) b_.create(OpCode::release, {buffer});
  }

 private:
  /// Whether nothing else in the kernel changes the row, or would see it change.
  bool can_keep(const Row& row) const {
    const Value* root = loops::root_of(row.place[0]);
    if (!root->type.is_writable()) return true;
    // Two parameters may be the same accumulator.
    return root->op && !body_.contains(root->block) &&
           (!written_.contains(root) || access_counts_.at(root) == row.accesses.size());
  }

  static bool is_known_before(const Values& values, const Op& op) {
    const std::vector<Op*>& ops = op.block->ops;
    return std::ranges::all_of(values, [&](const Value* x) {
      if (x->block != op.block) return x->is_constant() || x->block->contains(op.block);
      return !x->op || std::ranges::find(ops, x->op) < std::ranges::find(ops, &op);
    });
  }

  void note_accesses(const Op& loop, std::vector<Row>& rows) const {
    const Block* body = loop.regions[0];
    if (!body->ops.empty() && is_vector_loop(*body->ops.back()))
      body = body->ops.back()->regions[0];
    for (Op* op : body->ops) {
      const bool is_atomic = op->code == OpCode::acc_add && op->as<AccAddAttributes>().atomic;
      const auto dealing =
          (is_load(*op) || is_store(*op)) && !is_atomic ? dealing_of(*op) : std::nullopt;
      if (!dealing || dealing->steps(team_) > most_unrolled_steps) continue;
      Values place(op->operands.begin(), op->operands.end() - 1);
      if (is_store(*op)) place.erase(place.begin() + 1);
      if (!is_known_before(place, loop)) continue;
      auto row = std::ranges::find_if(
          rows, [&](const Row& known) { return known.place == place && known.dealing == dealing; });
      if (row == rows.end()) row = rows.insert(row, {place, *dealing});
      row->accesses.push_back(op);
      if (std::ranges::count(row->loops, &loop) == 0) row->loops.push_back(&loop);
    }
  }

  void along(const Row& row, Block& block, const Op* before,
             const std::function<void(Value*)>& body) {
    const Builder::Scope scope(b_, &block, before);
    share(b_, b_.integer(row.dealing.length / row.dealing.width), team_, {}, [&](Value* k) {
      return for_each_lane(b_, k, row.dealing.width, {}, [&](Value* j) {
        body(j);
        return Values{};
      });
    });
  }

  /// The scratch is allocated before all else in the block, so that it can be released last.
  Value* keep(const Row& row, Block& block, const Op* earliest) {
    Value* scratch = nullptr;
    {
      const Builder::Scope start(b_, &block, block.ops.front());
      scratch = b_.emit(OpCode::alloc, {}, {}, {Type{row.place[0]->dtype(), {row.dealing.length}}});
    }
    const Values indices(row.place.begin() + 1, row.place.end());
    if (row.accesses[0]->code != OpCode::store) {
      along(row, block, earliest, [&](Value* j) {
        b_.write(OpCode::store, scratch, b_.index(row.place[0], concat(indices, {j})), {j});
      });
    }
    if (row.is_written()) {
      const auto next = std::ranges::find(block.ops, row.loops.back()) + 1;
      along(row, block, next == block.ops.end() ? nullptr : *next, [&](Value* j) {
        b_.write(OpCode::store, row.place[0], b_.index(scratch, {j}), concat(indices, {j}));
      });
    }
    for (Op* op : row.accesses) {
      op->operands.erase(op->operands.begin() + (is_load(*op) ? 1 : 2), op->operands.end() - 1);
      op->operands[0] = scratch;
    }
    return scratch;
  }

  Builder b_;
  const Block& body_;
  int team_;
  ValueSet written_;
  std::map<const Value*, std::size_t> access_counts_;
};

}  // namespace

std::map<const Value*, Dealing> owned_buffers(const Op& kernel) {
  std::map<const Value*, Dealing> owned;
  ValueSet others;
  const Block& body = *kernel.regions[0];
  walk(body, [&](const Op& op) {
    if (!is_load(op) && !is_store(op)) return;
    const Value* array = op.operands[0];
    const Value* root = loops::root_of(array);
    const std::optional<Dealing> dealing = dealing_of(op);
    bool is_own = dealing && root->op && root->type.kind != Kind::tape &&
                  owned.try_emplace(root, *dealing).first->second == *dealing;
    // A window may start within a row.
    for (; is_own && array != root; array = array->op->operands[0])
      is_own = array->op->code != OpCode::view;
    if (is_own && body.contains(root->block)) {
      is_own = root->op->code == OpCode::alloc && root->type.constant_size() == dealing->length &&
               dealing->steps(lanes_of(kernel)) <= most_unrolled_steps;
    }
    if (!is_own) others.insert(root);
  });
  std::erase_if(owned, [&](const auto& entry) { return others.contains(entry.first); });
  return owned;
}

void keep_rows_in_registers(Function& function) {
  std::vector<const Op*> kernels;
  walk(*function.body(), [&](const Op& op) {
    if (is_kernel(op) && lanes_of(op) > 1) kernels.push_back(&op);
  });
  for (const Op* kernel : kernels) RowKeeper(function, *kernel).run(*kernel->regions[0]);
}

}  // namespace adjoin::gpu
