// Turns IR whose buffers are assigned into LLVM IR. Its parts are defined in this folder.
//
// A loop with `lanes` is emitted once with every non-uniform scalar widened to a vector. Where
// lanes can disagree about control, the code runs under a mask, and is skipped if no lane is left.
#pragma once

#include <llvm/IR/Module.h>

#include <unordered_map>

#include <deque>
#include "backend/cpu/emit/vectors.h"
#include "backend/cpu/program.h"
#include "ir/loop.h"
#include "loops/buffers/size_queries.h"
#include "loops/lanes/lane_analysis.h"
#include "loops/lanes/runs.h"
#include "support/machine.h"

namespace adjoin::cpu {

class LineTable;

/// What the functions of one LLVM module share.
struct Unit {
  llvm::Module& module;
  Program& program;
  const Machine& machine;
  std::unordered_map<const ir::Function*, llvm::Function*> callees;
  /// A call of such a callee needs no checks.
  std::unordered_map<const ir::Function*, bool> cannot_fail;
  /// Callees that are declared and not yet emitted.
  std::vector<const ir::Function*> waiting;
  /// Each array constant's position among the program's hidden arguments.
  std::unordered_map<const ir::Value*, std::size_t> constants;
  loops::MemoryUse memory;
  /// Code without a context cannot allocate a frame, so its long blocks stay whole.
  bool has_context = true;
  /// For guard pages: every buffer is allocated by itself, and not on the stack or in a frame.
  bool separates_buffers = false;
  /// Null unless the code is to be profiled.
  LineTable* lines = nullptr;
  /// Of the function that is being emitted, with its tasks. Empty for the entry.
  std::string_view function_name;
};

/// Whether a loop needs to poll for cancellation. An innermost loop over an array does not, since
/// the size of memory bounds its length.
bool may_run_long(const ir::Op& op);

/// Emits the entry under `name`, and every function that it leads to.
void emit_program(Unit& unit, const ir::Function& entry, const std::string& name);

/// Emits one LLVM function: the entry, a callee, or the task of a threaded loop.
class Emitter {
 public:
  explicit Emitter(Unit& unit) : unit_(unit), b_(unit.module.getContext()) {}

  void emit_entry(const ir::Function& function, const std::string& name);
  void emit_callee(const ir::Function& function);

 private:
  using Values = std::vector<llvm::Value*>;

  struct Buffer {
    llvm::Value* base = nullptr;
    /// In elements; null for none.
    Lanes offset;
    /// For a private buffer, the lanes that were active when it was made.
    llvm::Value* mask = nullptr;
    /// From one element to the next. It is more than 1 for one lane's part of a private buffer.
    std::int64_t spacing = 1;
  };

  struct Tape {
    /// Points to two words: the address of the tape's elements, and its capacity.
    llvm::Value* data;
    llvm::Value* mask;
  };

  /// Where the lanes' elements are: side by side from `pointer`, all at it, or scattered.
  struct Address {
    enum class Form : std::uint8_t { uniform, contiguous, reversed, scattered };
    Form form;
    llvm::Value* pointer;
    DType dtype;
    /// Whether masked-off lanes may be read and written back.
    bool is_private;
    /// From one scattered lane to the next, if that is a constant.
    std::int64_t stride = 0;
  };

  // function.cpp
  llvm::Function* declare(const std::string& name, llvm::Type* result,
                          std::vector<llvm::Type*> parameters);
  void begin_function(llvm::Function* function);
  void end_function(const ir::Block& body, const Values& scalar_results = {});
  void return_status(llvm::Value* status, const Values& scalar_results = {});
  void pass_on_failure(llvm::Value* status);

  Buffer buffer_of(const ir::Value* value);
  llvm::Value* argument_for(const ir::Value* value);
  void bind_parameter(const ir::Value* parameter, llvm::Value* argument);
  void emit_poll(const ir::Op& op);
  void emit_dot(const ir::Op& op);
  void emit_convolution(const ir::Op& op);
  void emit_routine(const ir::Op& op);
  void emit_callback(const ir::Op& op);
  llvm::Value* call_context(std::size_t offset, llvm::Type* result, Values arguments);
  llvm::Value* stack_slot(llvm::Type* type, std::uint64_t count = 1);
  llvm::Value* stack_array(const Values& words);
  std::int32_t add_site(const ir::Op& op);
  void report_last_site_as(ir::OpCode code);
  void fail_if(llvm::Value* failed, const ir::Op& op, const std::vector<Lanes>& details = {});

  // calls.cpp
  llvm::Function* declare_callee(const ir::Function& callee);
  void count_call(const ir::Op& op);
  void emit_call(const ir::Op& op);
  void emit_threaded(const ir::Op& op);
  llvm::Function* emit_task(const ir::Block& body, const ir::Values& captures,
                            llvm::StructType* layout);

  // segments.cpp
  void emit_block(const ir::Block& block);
  void emit_segment(std::span<ir::Op* const> ops);
  void connect_segments();
  void note_fullest_frame();
  llvm::Value* frame_in(llvm::Function* function) const;

  // scalars.cpp
  void emit_op(const ir::Op& op);
  void emit_scalar(const ir::Op& op);
  void emit_check(const ir::Op& op);
  Lanes get(const ir::Value* value);
  Lanes size_of(ir::Dim dim);
  /// As a vector if `varies`, otherwise as the scalar that it must then be.
  llvm::Value* get_as(const ir::Value* value, bool varies);
  bool varies(const ir::Value* value) const { return analysis_ && !analysis_->is_uniform(value); }
  Lanes add(Lanes x, Lanes y);
  Lanes multiply(Lanes x, Lanes y);
  llvm::Value* masked(llvm::Value* condition);

  // division.cpp
  bool is_better_by_reciprocal(const ir::Op& op);
  llvm::Value* divide_by_reciprocal(const ir::Op& op, llvm::Value* dividend);

  // memory.cpp
  void emit_index(const ir::Op& op);
  void emit_write(const ir::Op& op);
  Buffer locate(const ir::Op& op, std::size_t first_index);
  Address address_of(const ir::Op& op, std::size_t first_index);
  llvm::Value* lane_pointer(llvm::Value* pointers, unsigned lane);
  llvm::Value* load(const Address& address);
  void store(const Address& address, llvm::Value* value, bool needs_mask);
  void store_masked(llvm::Value* pointer, llvm::Value* value, llvm::Value* mask, llvm::Align align);
  void add_lane_by_lane(const Address& address, llvm::Value* value);

  // runs.cpp
  void note_runs(const ir::Op& loop);
  /// These two are false for an access that is to be made by itself.
  bool load_in_run(const ir::Op& op);
  bool write_in_run(const ir::Op& op);
  std::optional<Address> start_of(const loops::Run& run);
  Values starts_for_lanes(const loops::Run& run, const Address& start);
  void write_row(const ir::Op& op, llvm::Value* pointer, llvm::Value* row);

  // prefetch.cpp
  void prefetch_stream(const ir::Op& write, const Address& address);
  void prefetch_rows(const loops::Run& run, const Address& start, const Values& rows);

  // allocations.cpp
  void emit_alloc(const ir::Op& op);
  void emit_result(const ir::Op& op);
  void emit_release(const ir::Op& op);
  void emit_tape_open(const ir::Op& op);
  void emit_tape_reserve(const ir::Op& op);
  llvm::Value* longest(ir::Dim dim);
  std::int64_t element_bytes(const ir::Value* buffer) const;
  llvm::Value* bytes_of(const ir::Value* buffer, llvm::Value* first_size);
  llvm::Value* allocate(const ir::Op& op, llvm::Value* bytes);
  void release(llvm::Value* memory);

  // control.cpp
  using Condition = std::function<llvm::Value*(const Values& state)>;
  using Step = std::function<Values(const Values& state)>;
  Values build_loop(const Values& initial, const Condition& condition, const Step& step);
  /// For a loop whose first state is its index. A long one polls the host between runs of steps.
  Values build_interruptible_loop(const ir::Op& op, const Values& initial,
                                  const Condition& condition, const Step& step);
  Values build_if(llvm::Value* condition, const std::function<Values()>& if_true,
                  const std::function<Values()>& if_false, bool is_rare = false);
  void emit_loop(const ir::Op& op);
  Values emit_iteration(const ir::Loop& loop, const Values& state);
  void emit_branch(const ir::Op& op);

  Values emit_both_sides(const ir::Op& op, llvm::Value* condition);
  Values emit_side(const ir::Op& op, std::size_t side);
  void emit_in_lanes(const ir::Op& op);
  Values emit_tail(const ir::Op& op, llvm::Value* first, llvm::Value* end);
  Values emit_lane_range(const ir::Op& op, llvm::Value* first, llvm::Value* end, unsigned width,
                         bool is_masked);

  // lane_by_lane.cpp
  void for_each_lane(llvm::Value* mask, const std::function<void(llvm::Value* lane)>& emit);
  void emit_lane_by_lane(const ir::Block& side, llvm::Value* taken);

  Unit& unit_;
  IRBuilder b_;

  /// `function_` is `whole_`, or the segment of it that is being emitted.
  llvm::Function* whole_ = nullptr;
  llvm::Function* function_ = nullptr;
  std::vector<llvm::Function*> segments_;
  llvm::Value* context_ = nullptr;
  llvm::Value* constants_ = nullptr;
  /// The entry has a table of its results' addresses, and a callee is given each one.
  llvm::Value* results_ = nullptr;
  Values result_buffers_;
  std::unordered_map<const ir::Value*, Lanes> scalars_;
  std::unordered_map<const ir::Value*, Buffer> buffers_;
  std::unordered_map<const ir::Value*, Tape> tapes_;

  // Scratch of constant size lies on the stack or in one frame, taken when the function starts.
  llvm::Instruction* frame_ = nullptr;
  const ir::Op* first_in_frame_ = nullptr;
  std::int64_t frame_top_ = 0;
  std::int64_t frame_bytes_ = 0;
  /// For a profile: the buffers in the frame when it was fullest, and their bytes.
  std::vector<std::pair<const ir::Op*, std::int64_t>> fullest_frame_;
  std::int64_t stack_bytes_ = 0;
  bool may_recurse_ = false;
  bool may_cut_ = true;
  std::unordered_map<const ir::Value*, std::int64_t> frame_offsets_;
  ir::ValueSet on_heap_;

  // Inside a loop that runs in lanes. A null mask means every lane.
  const loops::LaneAnalysis* analysis_ = nullptr;
  unsigned width_ = 0;
  llvm::Value* mask_ = nullptr;
  std::unordered_map<const ir::Block*, bool> waits_for_divisions_;
  std::deque<loops::Run> runs_;
  std::unordered_map<const ir::Op*, const loops::Run*> run_of_;
};

}  // namespace adjoin::cpu
