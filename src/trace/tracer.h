// Turns calls on `Array`s into IR.
//
// A thread has at most one trace, which holds one function. Whatever is traced within it (a loop
// body, `grad` inside `jit`) is a block that may use the values around it. Outside any transform,
// each array function opens a trace of its own and runs it at once.
#pragma once

#include <unordered_map>

#include "ir/builder.h"
#include "trace/array_queries.h"
#include "trace/complex_parts.h"
#include "trace/debugging.h"
#include "trace/definitions.h"
#include "trace/device.h"
#include "trace/known_values.h"

namespace adjoin::record {
class Recorder;
}

namespace adjoin::trace {

class Trace {
 public:
  enum class Purpose : bool { run_now, compile };

  /// Becomes this thread's current trace for as long as it lives.
  explicit Trace(Purpose purpose);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  Trace(Trace&&) = delete;
  Trace& operator=(Trace&&) = delete;
  ~Trace();

  /// Hides the current trace from host code that a running program calls.
  class Suspension {
   public:
    Suspension();
    Suspension(const Suspension&) = delete;
    Suspension& operator=(const Suspension&) = delete;
    Suspension(Suspension&&) = delete;
    Suspension& operator=(Suspension&&) = delete;
    ~Suspension();

   private:
    Trace* suspended_;
    LocationGuard location_;
  };

  /// A block for code that is run only to see what it does. It is the current one while this lives.
  class Scratch {
   public:
    explicit Scratch(Trace& trace);
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    Scratch(Scratch&&) = delete;
    Scratch& operator=(Scratch&&) = delete;
    ~Scratch();

   private:
    Trace& trace_;
    ir::Builder::Scope scope_;
    bool was_conditional_;
  };

  /// Null if there is none.
  static Trace* current();
  /// A traced array's value. Throws TraceError unless the current block may use it.
  static ir::Value* live_value(const detail::ArrayData& data);

  std::uint64_t id() const { return id_; }
  DeviceChoice& device_choice() { return device_choice_; }
  ir::Function& function() { return function_; }
  Definitions& definitions();
  /// The modules that this trace's IR may call into: its own, and those given to `keep`.
  const Modules& modules() const { return modules_; }
  void keep(const Modules& modules);
  /// The builder, with its location set to the user's current line.
  ir::Builder& builder();

  ir::Block* block() const { return builder_.block(); }

  /// What `Scalar`s have done. The second is null if they have done nothing.
  record::Recorder& recorder();
  record::Recorder* used_recorder() const { return recorder_.get(); }
  /// Emits the checks of the branches that `Scalar`s have taken in the current block. Other ops may
  /// be valid only on that path, so each array function begins with this.
  void settle();

  /// A concrete array is captured as a constant. Throws TypeError for a complex array.
  ir::Value* value(const Array& array);
  /// The same, but an array of `Scalar`s gives a placeholder, which must not enter the IR.
  ir::Value* deferred_value(const Array& array);
  ir::Value* resolved(ir::Value* deferred);
  /// Also converts the value to `dtype`. Throws ValueError for an integer literal that does not
  /// fit.
  ir::Value* value(const Array& array, DType dtype);
  /// The same, but it also checks that weak integers which are not literals fit.
  ir::Value* exact_value(const Array& array, DType dtype);
  ir::Values values(const Leaves& arrays);
  /// One value for each real array, and two for each complex one.
  ir::Values parts(const Leaves& arrays);
  /// The same for one array, converted to `dtype`. Throws TypeError if that would drop a part.
  ir::Values parts(const Array& array, DType dtype);

  /// Wraps a value as an array, which is concrete if the value is a constant.
  Array wrap(ir::Value* value, bool weak = false) const;
  /// The inverse of `parts`. Each array has the form of its counterpart in `like`.
  Leaves wrap(const ir::Values& values, const Leaves& like) const;
  Leaves wrap(std::span<ir::Value* const> values, const Forms& forms) const;
  /// The same from one value for each array, as at the edge of a program.
  Leaves wrap_interleaved(const ir::Values& values, const Forms& forms) const;

  /// Throws ShapeError if the size is negative, now or at run time.
  ir::Dim dim(const Size& size);
  ir::Dims dims(const Shape& shape);
  /// The size of an axis. Passing it to `dim` gives the same value back, with no check.
  Size size(ir::Dim dim);

  // These four trace the user's code into a block that is not part of the function yet.
  using Body = detail::FunctionRef<ir::Values(const ir::Values&)>;
  /// A loop body or a branch.
  ir::Block* conditional_region(const ir::Types& arguments, Body body);
  /// A block that is sure to run, and whose arguments have no known values.
  ir::Block* abstract_region(const ir::Types& arguments, Body body);
  /// A block that will run once, on `arguments`, but whose values only `Scalar`s may branch on.
  ir::Block* hidden_region(const ir::Values& arguments, Body body);
  /// A block that will run once, on `arguments`, which may be deferred, and be differentiated. Its
  /// values are known if the enclosing block's are. It is not settled.
  ir::Block* differentiated_region(const ir::Values& arguments, Body body);
  bool is_being_differentiated() const { return open_derivatives_ > 0; }

  /// Lets `Scalar`s branch as they would for these values of the function's parameters.
  void follow_example(const ir::Tensors& arguments);

  TracePlace place() const { return {builder_.block(), checked_sizes_}; }
  /// Calls `action` as if nothing had been traced since `place`, which encloses the current block.
  void revisit(TracePlace place, detail::FunctionRef<void()> action);
  bool is_in_named_function() const {
    return definitions_ && definitions_->calls.is_in_named_function();
  }
  /// Whether a value is a parameter only because it stands for a concrete array on the GPU.
  bool stands_for_concrete(const ir::Value* value) const {
    return purpose_ == Purpose::run_now && !value->op && value->block == function_.body();
  }

  bool runs_at_once() const { return purpose_ == Purpose::run_now; }
  /// Whether the current block might not run.
  bool is_conditional() const { return is_conditional_; }

  /// Whether the trace will run on the GPU when it ends, so that the interpreter must not run it
  /// earlier.
  bool is_bound_for_gpu() const {
    return purpose_ == Purpose::run_now && device_choice_.current() == Device::cuda;
  }
  bool is_known(const ir::Block* block) const { return !is_bound_for_gpu() && known_.shows(block); }
  bool is_known(const ir::Value* value) const { return is_known(value->block); }
  bool knows_values() const { return is_known(block()); }
  /// Whether `evaluate` works in a block, though its values may be hidden from the user.
  bool can_evaluate(const ir::Block* block) const {
    return device_choice_.current() == Device::cpu && known_.covers(block);
  }
  ir::Tensor evaluate(const ir::Value* value) { return known_.evaluate(value); }
  const ir::Value* argument_for(const ir::Value* parameter) const {
    return known_.argument_for(parameter);
  }

  /// Must be called before an op with effects is emitted.
  void expect_effects() { has_effects_ = true; }

  using Emitter = detail::FunctionRef<Leaves(Trace&)>;
  /// Calls `emit` with the current trace. If there is none it makes one, and then runs it.
  static Leaves apply(Emitter emit);
  /// The same without `settle`, for a derivative that may stay on the record.
  static Leaves apply_unsettled(Emitter emit);

 private:
  struct Snapshot {
    std::weak_ptr<const detail::ArrayData> view;
    ir::Value* copy = nullptr;
    /// The count of calls of definitions when the snapshot was taken.
    std::uint64_t calls = 0;
  };

  ir::Block* open_region(const ir::Types& arguments, Body body);
  ir::Block* region_applied_to(const ir::Values& arguments, bool is_hidden, Body body);
  void close_record();
  static void make_current(Trace* trace);
  ir::Value* capture(const Array& array);
  ir::Value* shared_copy(const ir::Tensor& borrowed);
  ir::Value* capture_from_gpu(const Array& array);
  bool is_at_top_level() const { return builder_.block() == function_.body(); }
  Leaves run(Leaves results);
  Leaves run_on_gpu(Leaves results);

  Purpose purpose_;
  std::uint64_t id_;
  Trace* previous_;
  Modules modules_;
  std::unique_ptr<Definitions> definitions_;
  ir::Function function_;
  ir::Builder builder_;
  KnownValues known_;
  /// Owns the example's values as constants, which the traced function must not keep.
  std::unique_ptr<ir::Function> example_;
  std::unique_ptr<record::Recorder> recorder_;
  UnrollingAlarm alarm_;
  DeviceChoice device_choice_;
  /// In an eager trace, the arrays on the GPU are the function's parameters.
  std::vector<cuda::Argument> gpu_arguments_;
  int open_regions_ = 0;
  int open_derivatives_ = 0;
  bool is_conditional_ = false;
  bool has_effects_ = false;
  std::unordered_map<const detail::ArrayData*, Snapshot> snapshots_;
  /// The copies of views that definitions have captured, by the hash of their elements.
  std::unordered_multimap<std::size_t, ir::Value*> shared_copies_;
  /// For a run-time size, a value equal to it that is known not to be negative.
  std::unordered_map<const ir::Value*, ir::Value*> checked_sizes_;
};

/// `Trace::apply` for one result, which `emit` gives as a value.
Array apply(bool weak, detail::FunctionRef<ir::Value*(Trace&)> emit);

/// `array` in another type, which also says whether it is weak.
Array converted(const Array& array, ElementType type);

/// Throws TraceError within a trace. The message says that `what_would_happen` once, and not at
/// each call.
void require_no_trace(std::string_view what_would_happen, Location where);

}  // namespace adjoin::trace
