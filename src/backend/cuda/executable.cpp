// The host's part of a plan is interpreted, since a launch takes far longer than a few ops do.
#include "backend/cuda/executable.h"

#include <algorithm>
#include <map>

#include "cuda/blas.h"
#include "cuda/prefetch.h"
#include "cuda/solver.h"
#include "ir/analysis/queries.h"
#include "ir/loop.h"
#include "ir/ops/callback.h"
#include "ir/ops/collective.h"
#include "ir/ops/rules.h"
#include "loops/gpu/offload.h"
#include "runtime/faults.h"
#include "runtime/host.h"
#include "runtime/interrupt.h"
#include "runtime/stack.h"

namespace adjoin::cuda {
namespace {

using namespace ir;

/// Scalars share allocations, each of which is a call of the driver's.
constexpr std::int64_t cells_in_a_slab = 512;
/// A tape doubles when it is full, and this saves it the first few copies.
constexpr std::int64_t first_tape_bytes = 4096;

/// A scalar, a buffer or a tape.
struct Datum {
  Scalar scalar;
  DevicePointer address = 0;
  /// Owns the memory of a tape, or of a buffer that is not a view.
  std::shared_ptr<DeviceTensor> memory;
};
using Data = std::vector<Datum>;

Datum owning(DeviceTensor tensor) {
  const DevicePointer address = tensor.address();
  return {.address = address, .memory = std::make_shared<DeviceTensor>(std::move(tensor))};
}

/// The values of one run of a function.
struct Frame {
  std::unordered_map<const Value*, Datum> values;
  /// For each array result of a callee, its caller's buffer. Empty for the entry.
  Data results;
};

}  // namespace

/// One call in progress.
class Call {
 public:
  Call(const Executable& executable, Location where)
      : executable_(executable), session_(where), launcher_(session_, *executable.program_) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  Call(Call&&) = delete;
  Call& operator=(Call&&) = delete;
  ~Call() {
    if (has_borrowed_) session_.driver().synchronise(session_.stream());
  }

  DeviceTensors run(const std::vector<Argument>& arguments) {
    const Function& entry = executable_.program_->functions.front();
    invariant(arguments.size() == entry.parameters().size(), "wrong number of arguments");
    Data data;
    for (const Value* parameter : entry.parameters())
      data.push_back(take(parameter->type, arguments[data.size()]));
    Frame frame;
    frame_ = &frame;
    DeviceTensors results;
    for (const Datum& result : run(*entry.body(), data)) results.push_back(*result.memory);
    launcher_.check();
    return results;
  }

 private:
  Datum take(const Type& type, const Argument& argument) {
    if (const auto* tensor = std::get_if<Tensor>(&argument))
      return type.is_scalar() ? Datum{tensor->get(0)} : owning(upload(session_, *tensor));
    const auto& tensor = std::get<DeviceTensor>(argument);
    invariant(!type.is_scalar(), "a scalar is on the GPU, and was planned to be on the host");
    has_borrowed_ |= tensor.is_borrowed();
    const bool is_written = type.is_writable() && type.rank() > 0;
    const bool is_misaligned = tensor.address() % gpu::vector_bytes != 0;
    return owning(is_misaligned || (is_written && !tensor.is_unique()) ? tensor.copy(session_)
                                                                       : tensor);
  }

  Datum get(const Value* value) const {
    if (!value->is_constant()) return frame_->values.at(value);
    return value->tensor ? Datum{.address = executable_.constants_.at(value).address()}
                         : Datum{value->scalar};
  }

  Data get(const Values& values) const {
    Data data;
    data.reserve(values.size());
    for (const Value* value : values) data.push_back(get(value));
    return data;
  }

  void bind(const Values& values, Data data) {
    for (std::size_t k = 0; k < values.size(); ++k) frame_->values[values[k]] = std::move(data[k]);
  }

  runtime::Extents shape_of(const Type& type) const {
    runtime::Extents shape;
    for (const Dim dim : type.dims) {
      shape.push_back(std::max<std::int64_t>(
          0, dim.is_constant() ? dim.constant() : get(dim.value()).scalar.as_int()));
    }
    return shape;
  }

  std::int64_t bytes_of(const Type& type) const {
    return runtime::element_count(shape_of(type), session_.where()) * byte_size(type.dtype);
  }

  Data run(const Block& block, Data arguments) {
    bind(block.arguments, std::move(arguments));
    for (const Op* op : block.ops) {
      if (op->where.file) session_.locate(op->where);
      bind(op->results, evaluate(*op));
    }
    return get(block.yields);
  }

  Data evaluate(const Op& op) {
    switch (op.code) {
      case OpCode::for_loop:
      case OpCode::while_loop:
        if (gpu::is_kernel(op)) return launch(op);
        return is_independent(op) ? dots(op) : loop(op);
      case OpCode::branch: return run(*op.regions[get(op.operands[0]).scalar.as_int() ? 0 : 1], {});
      case OpCode::view:
      case OpCode::index: return {index(op)};
      case OpCode::reshape: return {{.address = get(op.operands[0]).address}};
      case OpCode::result:
        if (!frame_->results.empty())
          return {frame_->results[op.as<ir::ResultAttributes>().position]};
        return {allocate(op.result()->type)};
      case OpCode::alloc:
        return {op.result()->type.rank() == 0 ? new_cell() : allocate(op.result()->type)};
      case OpCode::release:
        if (!get(op.operands[0]).memory) --cells_;
        frame_->values.erase(op.operands[0]);
        return {};
      case OpCode::tape_open: return {owning({})};
      case OpCode::tape_reserve: return {reserve(op)};
      case OpCode::dot_into: return dots(op);
      case OpCode::routine_into: return routine(op);
      case OpCode::call_into: return call(op);
      case OpCode::collective_into:
      case OpCode::callback_into: return call_host(op);
      default: break;
    }
    invariant(info(op).evaluate_scalar != nullptr, "an op that the host cannot run was left to it");
    std::vector<Scalar> operands;
    for (const Value* operand : op.operands) operands.push_back(get(operand).scalar);
    return {{info(op).evaluate_scalar(op, operands)}};
  }

  Datum allocate(const Type& type) const { return owning({session_, type.dtype, shape_of(type)}); }

  /// Cells are released latest first, so they form a stack.
  Datum new_cell() {
    if (cells_ == std::ssize(slabs_) * cells_in_a_slab)
      slabs_.emplace_back(session_, DType::i64, runtime::Extents{cells_in_a_slab});
    const std::int64_t number = cells_++;
    return {.address =
                slabs_[number / cells_in_a_slab].address() + (8 * (number % cells_in_a_slab))};
  }

  Datum reserve(const Op& op) const {
    DeviceTensor& memory = *get(op.operands[0]).memory;
    if (const std::int64_t bytes = bytes_of(op.result()->type); bytes > memory.bytes()) {
      DeviceTensor grown(session_, DType::u8,
                         {std::max({bytes, 2 * memory.bytes(), first_tape_bytes})});
      copy_within(session_, grown.address(), memory.address(), memory.bytes());
      memory = std::move(grown);
    }
    return {.address = memory.address()};
  }

  Datum index(const Op& op) {
    const DType dtype = op.result()->dtype();
    const runtime::Extents shape = shape_of(op.operands[0]->type);
    std::uint64_t position = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      position *= shape[axis];
      if (axis + 1 < op.operands.size()) position += get(op.operands[axis + 1]).scalar.as_int();
    }
    const DevicePointer address = get(op.operands[0]).address + (position * byte_size(dtype));
    if (!op.result()->type.is_scalar()) return {.address = address};
    launcher_.check();
    std::int64_t element = 0;
    copy_out(session_, &element, address, byte_size(dtype));
    return {Scalar::load(dtype, &element)};
  }

  Data launch(const Op& op) {
    const LoadedKernel& loaded = executable_.loaded_.kernel(op);
    std::vector<std::int64_t> inputs;
    inputs.reserve(loaded.kernel->inputs.size());
    for (const Value* input : loaded.kernel->inputs) {
      const Datum datum = get(input);
      inputs.push_back(input->type.is_scalar() ? datum.scalar.bits()
                                               : static_cast<std::int64_t>(datum.address));
    }
    std::vector<Region> written;
    if (loaded.kernel->heaps_may_overflow) {
      for (const Value* x : loaded.kernel->written)
        written.push_back({get(x).address, bytes_of(x->type)});
    }
    launcher_.launch(loaded, get(op.operands[0]).scalar.as_int(), std::move(inputs), written);
    return {};
  }

  Data loop(const Op& op) {
    const Loop loop(op);
    Data state = get(op.operands_from(loop.initial_position(0)));
    Data totals;
    for (std::size_t k = 0; k < loop.output_count(); ++k)
      totals.push_back({identity(loop.combine(k), loop.output(k)->dtype())});
    const auto goes_on = [&](std::int64_t i) {
      return loop.is_counted() ? i < get(loop.count()).scalar.as_int()
                               : state[0].scalar.as_int() != 0;
    };
    for (std::int64_t i = 0; goes_on(i); ++i) {
      runtime::poll_for_interrupt();
      state.insert(state.begin(), {Scalar::from_int(DType::i64, i)});
      state = run(*loop.body(), std::move(state));
      for (std::size_t k = 0; k < totals.size(); ++k) {
        totals[k].scalar =
            ops::combine(loop.combine(k), totals[k].scalar, state[loop.state_count() + k].scalar);
      }
      state.resize(loop.state_count());
    }
    state.insert(state.end(), totals.begin(), totals.end());
    return state;
  }

  /// The dot within a batch, in the iteration where the loop at depth `moved` has the index 1 and
  /// all others have 0.
  Dot dot_at(const Op& op, int moved) {
    if (is_loop(op)) {
      const Block& body = *op.regions[0];
      bind(body.arguments, {{Scalar::from_int(DType::i64, moved == 0 ? 1 : 0)}});
      for (const Op* view : std::span(body.ops).first(body.ops.size() - 1))
        bind(view->results, evaluate(*view));
      return dot_at(*body.ops.back(), moved - 1);
    }
    const runtime::Extents product = shape_of(op.operands[0]->type);
    const std::array<bool, 2> transposed = op.as<ir::DotAttributes>().transposed;
    const Data x = get(op.operands);
    return {{op.operands[0]->dtype(), transposed[0], transposed[1], product[0], product[1],
             shape_of(op.operands[1]->type)[transposed[0] ? 0 : 1]},
            x[1].address,
            x[2].address,
            x[0].address};
  }

  /// A dot, or a batch of them.
  Data dots(const Op& op) {
    const Dot first = dot_at(op, -1);
    const auto step = [](DevicePointer from, DevicePointer to) {
      return static_cast<std::int64_t>(to - from);
    };
    std::vector<Repetition> loops;
    for (const Op* level = &op; is_loop(*level); level = level->regions[0]->ops.back()) {
      const Dot next = dot_at(op, static_cast<int>(loops.size()));
      loops.push_back(
          {get(level->operands[0]).scalar.as_int(),
           {step(first.a, next.a), step(first.b, next.b), step(first.product, next.product)}});
    }
    multiply(session_, first, std::move(loops));
    return {};
  }

  /// As loops/gpu/solver_calls.h has left it.
  Data routine(const Op& op) const {
    const auto& routine = op.as<RoutineAttributes>();
    const Data x = get(op.operands);
    const runtime::Extents shape = shape_of(op.operands[0]->type);
    const LinearSystem square{op.operands[0]->dtype(), shape[1], x[0].address};
    const LinearSystem system{square.dtype,       square.rows, x[1].address,
                              routine.transposed, shape[0],    x[0].address};
    if (routine.name == "cholesky") {
      factorise_cholesky(session_, square);
    } else if (routine.name == "lu") {
      factorise_lu(session_, square, x[1].address);
    } else if (routine.name == "lu_solve") {
      solve_lu(session_, system, x[2].address);
    } else {
      solve_triangular(session_, system, routine.upper);
    }
    return {};
  }

  Data call(const Op& op) {
    if (runtime::is_stack_low()) runtime::raise_stack_exhausted(op.where);
    runtime::poll_for_interrupt();
    const Function& callee = *op.callee();
    const Data operands = get(op.operands);
    auto next = operands.begin();
    Frame frame;
    for (const Value* result : callee.results())
      frame.results.push_back(result->type.is_scalar() ? Datum() : *next++);
    Frame* outer = std::exchange(frame_, &frame);
    const Data yields = run(*callee.body(), {next, operands.end()});
    frame_ = outer;
    Data scalars;
    for (std::size_t k = 0; k < yields.size(); ++k) {
      if (callee.results()[k]->type.is_scalar()) scalars.push_back(yields[k]);
    }
    return scalars;
  }

  Data call_host(const Op& op) {
    launcher_.check();  // Nothing may happen after a failure.
    const bool is_collective = op.code == OpCode::collective_into;
    const std::size_t count =
        is_collective ? op.operands.size() / 2 : op.as<ir::CallbackAttributes>().result_count;
    Tensors results;
    Tensors arguments;
    for (const Value* x : op.operands) {
      if (x->type.is_scalar()) {
        arguments.emplace_back(get(x).scalar);
        continue;
      }
      const bool is_result = results.size() < count;
      const Tensor& tensor =
          (is_result ? results : arguments).emplace_back(x->dtype(), shape_of(x->type), op.where);
      if (!is_result) copy_out(session_, tensor.data(), get(x).address, tensor.bytes());
    }
    if (is_collective) {
      arguments.insert(arguments.begin(), results.begin(), results.end());
      ops::run_collective(op.as<ir::CollectiveAttributes>(), op.where, arguments);
    } else {
      ops::run_callback(op.as<ir::CallbackAttributes>(), op.where, arguments, results);
    }
    const DeviceTensors offered = take_offered_results(ir::host_function_of(op.attributes).get());
    for (std::size_t k = 0; k < count; ++k) {
      const DevicePointer to = get(op.operands[k]).address;
      if (k < offered.size()) {
        copy_within(session_, to, offered[k].address(), results[k].bytes());
      } else {
        copy_in(session_, to, results[k].data(), results[k].bytes());
      }
    }
    return {};
  }

  const Executable& executable_;
  Session session_;
  Launcher launcher_;
  Frame* frame_ = nullptr;
  DeviceTensors slabs_;
  std::int64_t cells_ = 0;
  bool has_borrowed_ = false;
};

Executable::Executable(const Session& session, std::unique_ptr<const Program> program)
    : program_(std::move(program)), loaded_(session, *program_) {
  std::map<std::pair<const void*, std::int64_t>, DeviceTensor> uploaded;
  for (const Function& function : program_->functions) {
    for_each_use(function, [&](const Value* value) {
      if (!value->tensor) return;
      const auto [known, is_new] =
          uploaded.try_emplace({value->tensor->data(), value->tensor->bytes()});
      if (is_new) known->second = upload(session, *value->tensor);
      constants_[value] = known->second;
    });
  }
}

DeviceTensors Executable::operator()(const std::vector<Argument>& arguments, Location where) const {
  runtime::stop_if_requested();
  return Call(*this, where).run(arguments);
}

}  // namespace adjoin::cuda
