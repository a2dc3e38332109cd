// Every op, with its operands. Its attributes and its rules stand together under ops/.
#pragma once

#include <cstdint>

namespace adjoin::ir {

enum class OpCode : std::uint8_t {
  // Element-wise. Operands have one element type, and each has the result's shape or rank 0.
  add,  // Integers wrap. On bool, add is `or` and mul is `and`.
  sub,
  mul,
  div,  // On integers it rounds down, and fails on zero.
  rem,  // Has the divisor's sign.
  neg,
  abs,
  sign,
  min,  // NaN wins, here and in max.
  max,
  fma,
  /// a * b, but exactly zero if a guarded factor is zero.
  guarded_mul,
  guarded_div,  // a / b, but exactly zero if a is zero.
  pow,          // From here to `trunc`: floats only.
  sqrt,
  cbrt,
  exp,
  expm1,
  log,
  log1p,
  log2,
  log10,
  tanh,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  atan2,
  sinh,
  cosh,
  asinh,
  acosh,
  atanh,
  hypot,
  erf,
  copysign,
  floor,
  ceil,
  round,  // To even.
  trunc,
  eq,
  ne,
  lt,
  le,
  bit_and,  // Integers and bool.
  bit_or,
  bit_xor,
  bit_not,
  shl,  // A count that is negative, or the width or more, shifts everything out.
  shr,  // Arithmetic on signed types.
  select,
  cast,     // The result type is declared.
  bitcast,  // The result type is declared, and has the operand's width.

  // Element-wise hints: they say how to differentiate, and are plain ops by the time code is made.
  stop_gradient,
  with_value,  // (x, value): `value`, with the derivative of x, which must be about equal to it.
  /// (x, scale): scale * x * x for a constant scale. Where x is zero so is its slope, whatever
  /// that is multiplied by.
  scaled_square,
  /// (squares, unit, root): root * unit, with the derivative of sqrt(squares * unit). The last two
  /// are constants, so a norm is differentiated in units that keep its squares in range.
  scaled_root,
  /// (x, condition): x, whose slope is unknown where the condition holds. A derivative that passes
  /// there is NaN unless it is masked.
  singular,
  /// (derivative): false if it is a zero that stands for what is masked or never read, and true in
  /// any doubt (autodiff/masks.h).
  counts,

  // Checks. Each passes a scalar on, so that what relies on it cannot move above it.
  /// (i, n): i, or i + n if i is negative. Fails unless -n <= i < n.
  check_index,
  /// (x, holds, details...): x. Fails unless `holds`. Up to four i64 details go into the message.
  require,

  // Whole arrays.
  /// (x, start for each axis of x): a slice, transpose or broadcast; the result type is declared.
  /// Not checked.
  view,
  /// (x): the sum, max or min along some axes.
  reduce,
  /// (x): the same elements under the declared shape. Not checked.
  reshape,
  /// (a, b): the product of two matrices.
  dot,
  /// (two of input, weight and output): the third, whose type is declared. See ops/convolve.h.
  convolve,
  /// (x, epsilon): (x - mean) / sqrt(variance + epsilon), the mean and the variance.
  normalise,
  /// (arrays...): one of kernels/routines.h, such as an LU factorisation. The result types are
  /// declared. It has no derivative.
  routine,

  // Elements and rows. Indices are i64, cover the leading axes, and are not checked.
  index,   // (x, indices...)
  update,  // (x, part, indices...): x with that part replaced.
  stack,   // (parts...): one or more equal types along a new first axis.

  // Accumulators and tapes are opened and closed once, in one block, and written in between at
  // any depth. Nothing can be read from one while it is open.
  acc_open,    // (initial array)
  acc_add,     // (accumulator, part, indices...)
  acc_close,   // (accumulator): the sums.
  tape_open,   // (): grows as needed. The declared type's shape is that of one entry.
  tape_write,  // (tape, entry, position): each position below the final count is written once.
  tape_close,  // (tape, count): the entries along a new first axis.

  // Control. `Loop` in loop.h names the parts of the two loops.
  /// (n, initial state...) { (i, state...) -> (next state..., outputs...) }: the final state, then
  /// each output combined over the iterations as `outputs` says. Without state it is `tabulate`.
  for_loop,
  /// (initial state...) { (i, state...) -> (next state...) }: runs while state 0, a bool, is true.
  while_loop,
  /// (condition) { then } { else }
  branch,
  /// (arguments...): calls `callee` at `types`. An open accumulator or tape can be an argument.
  call,
  /// (arguments...) with a `callee`, or (closure, arguments...): a closure with these as its first
  /// arguments. They include every parameter that is a size of the others.
  partial_apply,
  /// (closure, the remaining arguments...)
  apply,
  /// (arguments...): calls a host function. The result types are declared.
  callback,
  /// (arrays...): a result for each, made with the other ranks.
  collective,

  // Only inside differentiation.
  recall,  // (original, saved): the value of `saved`, with the derivative of `original`.
  ghost,   // (): stands for an array that is never read. The result type is declared.

  // Only after buffer assignment. `index` and `reshape` then also apply to buffers, and `acc_add`
  // adds a scalar to an element of one.
  alloc,            // (): uninitialised scratch of the declared type.
  release,          // (buffer or tape): in the block that made it, latest first.
  result,           // (): the buffer of one of the function's results.
  store,            // (buffer, scalar, indices...)
  tape_reserve,     // (tape, count): a buffer over its first `count` entries.
  dot_into,         // (buffer, a, b), and perhaps a bias to add to each row.
  convolve_into,    // The same.
  routine_into,     // (buffers for the results..., arrays...)
  collective_into,  // The same.
  /// (buffers for the array results..., arguments...): gives the scalar results. The callee writes
  /// over the arguments that its `overwrites` name, except for those that are `preserved`.
  call_into,
  callback_into,  // (buffers for the results..., arguments...)
};

inline constexpr int op_code_count = static_cast<int>(OpCode::callback_into) + 1;

}  // namespace adjoin::ir
