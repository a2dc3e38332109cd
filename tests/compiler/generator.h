// Writes one function of a random program. Braced lists and separate statements fix the order of
// the draws, so that a seed means one program.
#pragma once

#include <deque>
#include <random>

#include "compiler/random_programs.h"
#include "ir/analysis/flow.h"
#include "ir/expr.h"
#include "ir/lifting.h"

namespace adjoin::testing {

class Generator {
 public:
  /// A type, apart from its `Setting`. The last two are closures from a shape to itself.
  enum class Shape : std::uint8_t { scalar, row, column, matrix, scalar_map, row_map };
  using Shapes = std::vector<Shape>;

  struct Setting {
    DType dtype = DType::f64;
    ir::Dim rows = 1;
    ir::Dim columns = 1;

    friend bool operator==(const Setting&, const Setting&) = default;
  };

  /// Takes the sizes if it is generic in them, a depth if it is recursive, and then `parameters`.
  struct Callee {
    Shapes parameters;
    Shapes results;
    /// Where it was first called. What it is not generic in is fixed by this.
    Setting setting;
    bool is_generic_in_type = false;
    bool is_generic_in_size = false;
    bool is_recursive = false;
    ir::Function* function = nullptr;
    /// About how many steps a call takes.
    double steps = 0;
  };

  struct Shared {
    Shared(RandomProgram& made, std::uint64_t seed)
        : program(made), random(seed), lifter(*made.module) {}

    RandomProgram& program;
    std::mt19937_64 random;
    ir::Lifter lifter;
    std::deque<ir::Function> drafts;
    std::deque<Callee> callees;
    bool has_effects = false;
    bool has_calls = false;
    bool may_be_coarse = false;
    /// Once these are spent, no more regions or functions are begun.
    int steps_left = 0;
  };

  Generator(Shared& shared, ir::Function& function)
      : shared_(shared), b_(function, {"random", 1}) {}

  void write_main();

 private:
  std::size_t draw(std::size_t bound) { return shared_.random() % bound; }
  bool one_in(std::size_t count) { return draw(count) == 0; }
  ir::Expr wrap(ir::Value* value) { return {b_, value}; }

  // generate_values.cpp: what is in scope, and single ops.
  ir::Type type_of(Shape shape) const;
  ir::Types types_of(const Shapes& shapes) const;
  Shape data_shape();
  ir::Value* pick(const ir::Type& type);
  ir::Value* pick(Shape shape) { return pick(type_of(shape)); }
  ir::Values pick(const Shapes& shapes);
  ir::Expr scalar() { return wrap(pick(Shape::scalar)); }
  ir::Value* convert(ir::Value* source, const ir::Type& type);
  ir::Value* weighted_sum(ir::Value* value);
  ir::Value* index_into(ir::Dim size);
  ir::Values place_in(const ir::Type& type);
  ir::Value* array();
  ir::Value* plain();
  ir::Value* arithmetic(const ir::Type& type);
  ir::Value* reduce();
  ir::Value* rearrange();
  ir::Value* scatter();
  ir::Value* effect();

  // generate_math.cpp: the rarer ops.
  ir::Value* special_function(ir::Expr x, ir::Expr y);
  ir::Expr scramble(ir::Expr i);
  ir::Value* normalised();
  ir::Value* convolved();

  // generate_control.cpp: blocks, loops and branches.
  void keep(const ir::Values& values);
  void grow(std::size_t steps);
  ir::Values finish_block(std::size_t first, const Shapes& shapes);
  ir::Values nested(const ir::Values& given, const Shapes& yields);
  ir::Values iteration(double count, ir::Value* index, const ir::Values& state,
                       const Shapes& yields);
  ir::Value* condition();
  ir::Value* trip_count();
  ir::Values control();
  ir::Values scan(const ir::Values& state, Shapes shapes);
  ir::Values while_loop(const ir::Values& state, const Shapes& shapes);

  // generate_calls.cpp: functions, closures and recursion.
  Shape map_shape() { return one_in(2) ? Shape::scalar_map : Shape::row_map; }
  ir::Values use_function();
  bool can_call(const Callee& callee) const;
  const Callee* find_callee(const std::function<bool(const Callee&)>& suits);
  const Callee& any_callee();
  const Callee& callee_for(Shape map);
  const Callee& define(Shapes parameters, Shapes results, bool is_recursive);
  ir::Block* write_body(Callee& callee, const ir::Function& next, std::size_t steps);
  ir::Values recurse(const Callee& callee, const ir::Function& next, ir::Value* depth);
  ir::Values size_arguments(const Callee& callee) const;
  ir::Values arguments_for(const Callee& callee, std::size_t unbound);
  ir::CallAttributes naming(const Callee& callee) const;
  ir::Values call(const Callee& callee);
  ir::Values call_in_other_setting(const Callee& callee);
  ir::Value* make_closure(const Callee& callee);
  ir::Value* apply(ir::Value* closure);
  ir::Values loop_over_closure();

  Shared& shared_;
  ir::Builder b_;
  Setting setting_;
  /// Of regions and calls.
  std::size_t depth_ = 0;
  /// About how often the insertion point is reached in one call, and how often there is a call.
  double repeats_ = 1;
  double calls_ = 1;
  double steps_ = 0;
  ir::Values pool_;
  ir::ValueSet used_;
  ir::Values indices_;
};

}  // namespace adjoin::testing
