#include "loops/linalg/dot_kernel.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "loops/buffers/buffer_ops.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// What a size that comes at run time is taken to be.
constexpr std::int64_t assumed_side = 480;
constexpr int most_vectors_in_a_tile = 5;
constexpr int most_rows_in_a_tile = 12;
/// Unless the sizes are constants, each row takes a register for its address.
constexpr int most_rows_with_addresses = 6;
/// A tile's rows of the left factor stay in the L1 cache while the panels pass, and in f32 its sums
/// stay short.
constexpr std::int64_t most_terms_in_a_part = 512;
/// In a transposed left factor each term has a cache line of its own.
constexpr std::int64_t most_transposed_terms = 256;
/// It is packed if both sides of the product are at least so many cache lines long.
constexpr std::int64_t fewest_packed_lines = 8;
/// The processor can prefetch so many rows at once.
constexpr std::int64_t rows_packed_together = 8;
/// With fewer rows, threads take columns.
constexpr std::int64_t fewest_rows_for_threads = 48;
/// If the product is at most so large, threads take terms and add to their own copies of it.
constexpr std::int64_t most_elements_to_copy = 64 * 64;

std::int64_t or_assumed(Dim dim) {
  return dim.is_constant() ? std::max<std::int64_t>(dim.constant(), 1) : assumed_side;
}

std::int64_t parts_of(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

/// The length of the fewest nearly equal parts that are at most `longest`.
std::int64_t even_length(Dim count, std::int64_t longest) {
  return count.is_constant() ? parts_of(or_assumed(count), parts_of(or_assumed(count), longest))
                             : longest;
}

/// Calls `body(first, count)` for each part of so long a range.
void for_each_part(Expr count, std::int64_t length, bool is_independent,
                   const std::function<void(Expr, Expr)>& body) {
  Builder& b = count.builder();
  const Expr parts = (count + (length - 1)) / length;
  const auto part = [&](const Values& k) {
    const Expr first = count.wrap(k[0]) * length;
    const bool are_equal = (parts * length).value() == count.value();
    body(first,
         are_equal ? count.wrap(b.integer(length)) : (count - first).apply(OpCode::min, length));
  };
  if (parts.value() == b.integer(1)) {
    part({b.integer(0)});
  } else if (is_independent) {
    for_each_independent(b, {parts.value()}, part);
  } else {
    b.for_each({parts.value()}, part);
  }
}

}  // namespace

DotKernel::DotKernel(Builder& builder, const DotAttributes& dot, Values operands,
                     const Machine& machine)
    : b_(builder),
      dot_(dot),
      operands_(std::move(operands)),
      machine_(machine),
      rows_(operands_[0]->type.dims[0]),
      columns_(operands_[0]->type.dims[1]),
      depth_(operands_[1]->type.dims[dot.transposed[0] ? 0 : 1]),
      dtype_(operands_[0]->dtype()),
      tile_(choose_tile()) {}

/// Takes the tile with the fewest cycles, those for the rows and columns past the edge included.
DotKernel::Tile DotKernel::choose_tile() const {
  const std::int64_t rows = or_assumed(rows_);
  const std::int64_t columns = or_assumed(columns_);
  const auto terms = static_cast<double>(std::min(or_assumed(depth_), most_terms_in_a_part));
  const auto lanes = static_cast<int>(std::clamp<std::int64_t>(
      std::bit_ceil<std::uint64_t>(columns), 2, machine_.vector_bytes / byte_size(dtype_)));
  const bool is_in_l1 = terms * static_cast<double>(columns * byte_size(dtype_)) <=
                        static_cast<double>(machine_.caches.l1_bytes);
  const int most_rows =
      rows_.is_constant() && depth_.is_constant()
          ? static_cast<int>(std::min<std::int64_t>(rows, most_rows_in_a_tile))
          : static_cast<int>(std::min<std::int64_t>(rows, most_rows_with_addresses));
  const Machine::Costs& costs = machine_.costs;
  Tile best;
  double fewest_cycles = HUGE_VAL;
  for (int vectors = 1; vectors <= most_vectors_in_a_tile; ++vectors) {
    // The other registers hold a row of the panel and one element of the left factor.
    const int fitting_rows = (machine_.vector_registers - vectors - 1) / vectors;
    for (int height = 1; height <= std::min(most_rows, fitting_rows); ++height) {
      if (packs_left_factor() && line_length() % height != 0) continue;
      const double products = height * vectors * costs.multiply_add;
      const double streaming =
          is_in_l1 ? 0 : vectors * machine_.vector_bytes / costs.l2_bytes_per_cycle;
      const double term = std::max({products, streaming, costs.multiply_add_latency}) +
                          (height * costs.broadcast) + (vectors * costs.load);
      const double cycles = static_cast<double>(parts_of(rows, height) *
                                                parts_of(columns, std::int64_t{vectors} * lanes)) *
                            ((terms * term) + (height * vectors) + costs.loop_exit);
      if (cycles < fewest_cycles) best = {height, vectors, lanes};
      fewest_cycles = std::min(fewest_cycles, cycles);
    }
  }
  return best;
}

Expr DotKernel::size(Dim dim) const { return Expr(b_, b_.size(dim)).apply(OpCode::max, 0); }

/// `line` is a row of the left factor, or a column of the right one.
Expr DotKernel::entry(Side side, Value* term, Value* line) const {
  const bool terms_come_first = dot_.transposed.at(side) == (side == left);
  return {b_, b_.index(operands_[side + 1],
                       terms_come_first ? Values{term, line} : Values{line, term})};
}

Expr DotKernel::panel_count(Side side) const {
  const int width = side == left ? line_length() : panel_width();
  return (size(side == left ? rows_ : columns_) + (width - 1)) / width;
}

bool DotKernel::can_read_in_place(std::int64_t terms) const {
  if (dot_.transposed[1] || !columns_.is_constant() || columns_.constant() % panel_width() != 0)
    return false;
  return columns_.constant() == panel_width() ||
         or_assumed(rows_) <= 2 * std::int64_t{tile_.rows} ||
         terms * columns_.constant() * byte_size(dtype_) <= machine_.caches.l1_bytes;
}

/// Across a long row of a transposed factor, a tile's terms would evict each other from the cache.
bool DotKernel::packs_left_factor() const {
  return dot_.transposed[0] && or_assumed(rows_) >= fewest_packed_lines * line_length() &&
         or_assumed(columns_) >= fewest_packed_lines * line_length();
}

int DotKernel::line_length() const {
  return static_cast<int>(machine_.caches.line_bytes / byte_size(dtype_));
}

void DotKernel::emit(Value* panels) const {
  const std::int64_t terms =
      even_length(depth_, dot_.transposed[0] ? most_transposed_terms : most_terms_in_a_part);
  const std::int64_t fitting_panels =
      machine_.caches.l2_bytes / 2 / (terms * panel_width() * byte_size(dtype_));
  const std::int64_t panels_in_a_part = even_length(panel_count(right).value(), fitting_panels);
  Write write = Write::set;
  if (depth_ != Dim(terms)) {
    const bool is_small = operands_[0]->type.constant_size().value_or(most_elements_to_copy + 1) <=
                          most_elements_to_copy;
    write = is_small && !dot_.reproducible ? Write::add_in_any_order : Write::add_in_turn;
    fill();
  }
  const bool shares_columns =
      or_assumed(rows_) < fewest_rows_for_threads && write != Write::add_in_any_order;
  for_each_part(
      size(depth_), terms, write == Write::add_in_any_order, [&](Expr first_term, Expr count) {
        Value* strips = nullptr;
        if (packs_left_factor())
          strips = packed(left, {first_term, count, count.like(0), panel_count(left)},
                          panel_count(left).value(), terms);
        for_each_part(panel_count(right), panels_in_a_part, shares_columns,
                      [&](Expr first_panel, Expr length) {
                        const Part part{first_term, count, first_panel, length};
                        const bool packs = !panels && !can_read_in_place(terms);
                        Value* own = packs ? packed(right, part, panels_in_a_part, terms) : nullptr;
                        emit_part(part, {strips, own, panels}, write);
                        if (own) b_.create(OpCode::release, {own});
                      });
        if (strips) b_.create(OpCode::release, {strips});
      });
}

/// With the bias, or with zeros.
void DotKernel::fill() const {
  for_each_independent(b_, {rows_, columns_}, [&](const Values& at) {
    Value* start = operands_.size() > 3 ? b_.index(operands_[3], {at[1]}) : b_.constant(dtype_, 0);
    b_.write(OpCode::store, operands_[0], start, at);
  });
}

Value* DotKernel::pack() const {
  const Expr zero(b_, b_.integer(0));
  return packed(right, {zero, size(depth_), zero, panel_count(right)}, panel_count(right).value(),
                depth_);
}

/// Allocates a buffer with room for so many panels and terms, and copies the part into it.
Value* DotKernel::packed(Side side, const Part& part, Dim room_for_panels,
                         Dim room_for_terms) const {
  const int width = side == left ? line_length() : panel_width();
  Value* panels = b_.emit(OpCode::alloc, {}, {},
                          {{dtype_, {room_for_panels, room_for_terms, width}, Kind::buffer}});
  const auto pack_terms = [&](Expr first, Expr count) {
    for_each_independent(b_, {part.panels.value()}, [&](const Values& p) {
      pack_panel(side, b_.index(panels, p), part.first_term, (part.first_panel + p[0]) * width,
                 {first, count});
    });
  };
  if (side == right && dot_.transposed[1]) {
    pack_terms(part.terms.like(0), part.terms);
  } else {
    for_each_part(part.terms, rows_packed_together, true, pack_terms);
  }
  return panels;
}

/// `terms` are the first of the panel's terms to fill, and their number.
void DotKernel::pack_panel(Side side, Value* panel, Expr first_term, Expr first_line,
                           std::pair<Expr, Expr> terms) const {
  const std::int64_t width = panel->type.dims[1].constant();
  const Expr lines = size(side == left ? rows_ : columns_);
  const Expr rest = lines.apply(OpCode::rem, width);
  const auto fill_with = [&](Value* count,
                             const std::function<Value*(Expr k, Value * j)>& element) {
    // The inner loop reads along memory.
    const bool terms_inside = side == right && dot_.transposed[1];
    const Dims dims =
        terms_inside ? Dims{count, terms.second.value()} : Dims{terms.second.value(), count};
    for_each_independent(b_, dims, [&](const Values& at) {
      const Expr k = terms.first + at[terms_inside ? 1 : 0];
      Value* j = at[terms_inside ? 0 : 1];
      b_.write(OpCode::store, panel, element(k, j), {k, j});
    });
    return Values{};
  };
  const auto given = [&](Expr k, Value* j) -> Value* {
    Value* term = first_term + k;
    return entry(side, term, first_line + j);
  };
  const auto whole = [&] { return fill_with(b_.integer(width), given); };
  const auto padded = [&] {
    fill_with(b_.integer(width), [&](Expr /*k*/, Value* /*j*/) { return b_.constant(dtype_, 0); });
    return fill_with(rest, given);
  };
  if (rest.value() == b_.integer(0)) {
    whole();
  } else if (rest.value() == lines.value()) {
    padded();
  } else {
    b_.branch(first_line + width <= lines, whole, padded);
  }
}

void DotKernel::emit_part(const Part& part, const Packed& copies, Write write) const {
  const auto tile = [&](Value* number, Value* p) {
    const Expr panel = part.first_panel + p;
    const auto in_lanes = [&](const Values& lane) {
      const Expr first_column = panel * panel_width() + lane[0];
      const auto of_right = [&](Expr k, int vector) -> Value* {
        const Expr j = k.wrap(lane[0]) + (vector * tile_.lanes);
        if (copies.all_panels) return b_.index(copies.all_panels, {panel, part.first_term + k, j});
        if (copies.panels) return b_.index(copies.panels, {p, k, j});
        return entry(right, part.first_term + k, first_column + (vector * tile_.lanes));
      };
      emit_tile(Expr(b_, number), first_column, part, copies.strips, of_right, write);
    };
    for_each_independent(b_, {tile_.lanes}, in_lanes, tile_.lanes);
  };
  const Dims tiles = {((size(rows_) + (tile_.rows - 1)) / tile_.rows).value(), part.panels.value()};
  const auto each = [&](const Values& at) { tile(at[0], at[1]); };
  if (write == Write::add_in_any_order) {
    b_.for_each(tiles, each);
  } else {
    for_each_independent(b_, tiles, each);
  }
}

void DotKernel::emit_tile(Expr tile, Expr first_column, const Part& part, Value* strips,
                          const std::function<Value*(Expr, int)>& of_right, Write write) const {
  const auto is_multiple = [](Dim dim, int of) {
    return dim.is_constant() && dim.constant() % of == 0;
  };
  const Expr rows = size(rows_);
  const Expr own_row = tile * tile_.rows;
  // Unless its rows are padded, the last tile is moved back or repeats the last row.
  const bool is_moved = !strips && rows_.is_constant() && !is_multiple(rows_, tile_.rows);
  const Expr first_row = is_moved ? own_row.apply(OpCode::min, rows - tile_.rows) : own_row;
  Value* strip = strips ? b_.index(strips, {own_row / line_length()}) : nullptr;
  const Expr start = strip ? own_row.apply(OpCode::rem, line_length()) : first_row;
  Values read_rows;
  for (int r = 0; r < tile_.rows; ++r)
    read_rows.push_back(strip || rows_.is_constant() ? start + r
                                                     : (start + r).apply(OpCode::min, rows - 1));

  const Values zeros(std::size_t(tile_.rows) * tile_.vectors, b_.constant(dtype_, 0));
  const Values sums = b_.for_loop(part.terms, zeros, {}, [&](Value* k, Values totals) {
    Values factors;
    for (int v = 0; v < tile_.vectors; ++v) factors.push_back(of_right(tile.wrap(k), v));
    auto total = totals.begin();
    for (Value* row : read_rows) {
      const Expr element =
          strip ? tile.wrap(b_.index(strip, {k, row})) : entry(left, part.first_term + k, row);
      for (Value* factor : factors) {
        *total = fma(element, factor, *total);
        ++total;
      }
    }
    return totals;
  });

  const auto column = [&](int vector) { return first_column + (vector * tile_.lanes); };
  if (is_multiple(rows_, tile_.rows) && is_multiple(columns_, panel_width())) {
    for (int k = 0; k < std::ssize(sums); ++k)
      write_sum(own_row + (k / tile_.vectors), column(k % tile_.vectors), tile.wrap(sums[k]),
                write);
    return;
  }
  // The sums pass through memory, so that one short loop serves whole tiles and those at an edge.
  Value* spilled =
      b_.emit(OpCode::alloc, {}, {}, {{dtype_, {tile_.rows, tile_.vectors}, Kind::buffer}});
  for (int k = 0; k < std::ssize(sums); ++k)
    b_.write(OpCode::store, spilled, sums[k],
             {b_.integer(k / tile_.vectors), b_.integer(k % tile_.vectors)});
  const int whole_vectors =
      columns_.is_constant()
          ? static_cast<int>((((columns_.constant() - 1) % panel_width()) + 1) / tile_.lanes)
          : 0;
  b_.for_each({(rows - own_row).apply(OpCode::min, tile_.rows).value()}, [&](const Values& r) {
    const Expr row = own_row + r[0];
    for (int v = 0; v < tile_.vectors; ++v) {
      const auto put = [&] {
        write_sum(row, column(v), tile.wrap(b_.index(spilled, {row - first_row, b_.integer(v)})),
                  write);
        return Values{};
      };
      if (v < whole_vectors) {
        put();
      } else {
        b_.branch(column(v) < size(columns_), put, [] { return Values{}; });
      }
    }
  });
  b_.create(OpCode::release, {spilled});
}

void DotKernel::write_sum(Value* row, Value* column, Expr sum, Write write) const {
  if (write == Write::add_in_turn) sum = sum + b_.index(operands_[0], {row, column});
  if (write == Write::set && operands_.size() > 3) sum = sum + b_.index(operands_[3], {column});
  b_.write(write == Write::add_in_any_order ? OpCode::acc_add : OpCode::store, operands_[0], sum,
           {row, column});
}

}  // namespace adjoin::loops
