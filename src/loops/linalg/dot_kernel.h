// A matrix product as register-tiled loops on buffers.
//
//   for each tile of rows i: for each panel of columns j, in lanes:
//     c[i, j] = sum over k of a[i, k] * panel[k, j]
//
// A tile's sums stay in registers. The right factor is first packed, panel by panel, in blocks that
// fit the L2 cache. The order of an element's terms depends on the sizes alone.
#pragma once

#include "ir/expr.h"
#include "support/machine.h"

namespace adjoin::loops {

class DotKernel {
 public:
  /// `operands` are those of a `dot_into`. Its guards are left to the caller.
  DotKernel(ir::Builder& builder, const ir::DotAttributes& dot, ir::Values operands,
            const Machine& machine);

  /// `panels` is null, or what `pack` gave for the same factor and `panel_width`.
  void emit(ir::Value* panels) const;

  /// Allocates and fills a buffer with all of the right factor.
  ir::Value* pack() const;
  int panel_width() const { return tile_.vectors * tile_.lanes; }

 private:
  struct Tile {
    int rows = 1;
    int vectors = 1;
    int lanes = 1;
  };

  /// Some terms and some panels of a factor.
  struct Part {
    ir::Expr first_term;
    ir::Expr terms;
    ir::Expr first_panel;
    ir::Expr panels;
  };

  /// How a tile's sums get into the product.
  enum class Write : std::uint8_t { set, add_in_turn, add_in_any_order };

  /// The packed copies of the factors, each of which may be null.
  struct Packed {
    /// A part's terms of the left factor.
    ir::Value* strips;
    /// A part of the right factor, or else all of it.
    ir::Value* panels;
    ir::Value* all_panels;
  };

  enum Side : std::uint8_t { left, right };

  Tile choose_tile() const;
  ir::Expr size(ir::Dim dim) const;
  ir::Expr entry(Side side, ir::Value* term, ir::Value* line) const;
  ir::Expr panel_count(Side side) const;
  int line_length() const;
  bool packs_left_factor() const;
  bool can_read_in_place(std::int64_t terms) const;
  void fill() const;
  ir::Value* packed(Side side, const Part& part, ir::Dim room_for_panels,
                    ir::Dim room_for_terms) const;
  void pack_panel(Side side, ir::Value* panel, ir::Expr first_term, ir::Expr first_line,
                  std::pair<ir::Expr, ir::Expr> terms) const;
  void emit_part(const Part& part, const Packed& copies, Write write) const;
  void emit_tile(ir::Expr tile, ir::Expr first_column, const Part& part, ir::Value* strips,
                 const std::function<ir::Value*(ir::Expr k, int vector)>& of_right,
                 Write write) const;
  void write_sum(ir::Value* row, ir::Value* column, ir::Expr sum, Write write) const;

  ir::Builder& b_;
  ir::DotAttributes dot_;
  ir::Values operands_;
  const Machine& machine_;
  ir::Dim rows_;
  ir::Dim columns_;
  ir::Dim depth_;
  DType dtype_;
  Tile tile_;
};

}  // namespace adjoin::loops
