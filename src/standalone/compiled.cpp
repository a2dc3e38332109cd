// Real-time calls: the object file that would be exported, loaded into this process.
#include "adjoin/compiled.h"

#include <alloca.h>

#include "runtime/memory.h"
#include "standalone/build.h"
#include "trace/location.h"

namespace adjoin {

struct Compiled::Code {
  explicit Code(cpu::Standalone built)
      : layouts(std::move(built)),
        loaded(cpu::load_object(
            std::exchange(layouts.object, {}),
            {cpu::table_function_names.begin(), cpu::table_function_names.end()})) {
    for (const cpu::BufferLayout& output : layouts.outputs) output_axes += output.shape.size();
  }

  template <class Function>
  Function function(std::size_t position) const {
    return reinterpret_cast<Function>(loaded.functions[position]);
  }

  cpu::Standalone layouts;
  cpu::LoadedCode loaded;
  std::size_t output_axes = 0;
};

namespace {

/// Any integer will do, since a size is often an `int` or a `size_t`.
std::optional<std::int64_t> as_size(const InputBuffer& buffer) {
  if (!is_integer(buffer.dtype) || buffer.size != 1 || !buffer.data) return std::nullopt;
  const std::int64_t size =
      runtime::Scalar::load(buffer.dtype, static_cast<const std::byte*>(buffer.data)).as_int();
  return size >= 0 && size <= runtime::max_allocation_bytes ? std::optional(size) : std::nullopt;
}

/// `computed` has this buffer's shape, if that depends on the sizes. Saturates.
std::int64_t length_of(const cpu::BufferLayout& layout, const std::int64_t* sizes,
                       const std::int64_t* computed) {
  std::int64_t length = 1;
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const auto& [constant, size] = layout.shape[axis];
    const std::int64_t factor = constant ? *constant : (size ? sizes[*size] : computed[axis]);
    if (__builtin_mul_overflow(length, factor, &length)) length = INT64_MAX;
  }
  return length;
}

/// A message for each element type. They are made when the library is loaded, since a call cannot.
const auto needed_types = [] {
  std::array<std::string, all_dtypes.size()> messages;
  for (const DType dtype : all_dtypes) {
    messages[static_cast<int>(dtype)] = fmt::format(
        "buffer {{}} must hold {}, counting the inputs and then the outputs from 0", dtype);
  }
  return messages;
}();

template <class... Details>
Status refusal(const char* message, Details... details) {
  return {Status::bad_argument, message, {static_cast<std::int64_t>(details)...}};
}

template <class Memory>
Status check(const Buffer<Memory>& buffer, std::size_t position, DType dtype, std::int64_t length) {
  if (buffer.dtype != dtype)
    return refusal(needed_types[static_cast<int>(dtype)].c_str(), position);
  if (std::cmp_equal(buffer.size, length)) return {};
  return refusal(
      "buffer {} must have {} elements, not {}, counting the inputs and then the outputs from 0",
      position, length, buffer.size);
}

int is_stop_requested(void* token) {
  return static_cast<const std::stop_token*>(token)->stop_requested() ? 1 : 0;
}

std::vector<const void*> size_table(const std::vector<std::int64_t>& sizes, std::size_t count,
                                    Location where) {
  if (sizes.size() != count) {
    fail(ErrorKind::value, where, "this function has {} dynamic sizes, but {} were given", count,
         sizes.size());
  }
  std::vector<const void*> table;
  for (const std::int64_t& size : sizes) {
    if (!as_size(size)) fail(ErrorKind::shape, where, "no axis can have the size {}", size);
    table.push_back(&size);
  }
  return table;
}

}  // namespace

Status Compiled::run(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                     std::span<std::byte> workspace, const std::stop_token& stop) const noexcept {
  if (!code_) return refusal("this function has been moved from");
  const cpu::Standalone& layouts = code_->layouts;
  const std::size_t size_count = layouts.size_count;
  if (inputs.size() != size_count + layouts.inputs.size()) {
    return refusal("the inputs must be {} sizes and then {} arrays, but {} were given", size_count,
                   layouts.inputs.size(), inputs.size());
  }
  if (outputs.size() != layouts.outputs.size())
    return refusal("there must be {} outputs, not {}", layouts.outputs.size(), outputs.size());

  auto* table =
      static_cast<const void**>(alloca(sizeof(void*) * (inputs.size() + outputs.size() + 1)));
  auto* sizes = static_cast<std::int64_t*>(
      alloca(sizeof(std::int64_t) * (size_count + code_->output_axes + 1)));
  std::size_t next = 0;
  for (; next < size_count; ++next) {
    const std::optional<std::int64_t> size = as_size(inputs[next]);
    if (!size) return refusal("input {} is a size, and must be one integer, not negative", next);
    sizes[next] = *size;
    table[next] = &sizes[next];
  }
  std::int64_t* shape = sizes + size_count;
  if (size_count > 0) code_->function<cpu::TableShapes>(2)(table, shape);
  for (const cpu::BufferLayout& layout : layouts.inputs) {
    if (Status s = check(inputs[next], next, layout.dtype, length_of(layout, sizes, shape)); !s)
      return s;
    table[next] = inputs[next].data;
    ++next;
  }
  for (const cpu::BufferLayout& layout : layouts.outputs) {
    const OutputBuffer& output = outputs[next - inputs.size()];
    if (Status s = check(output, next, layout.dtype, length_of(layout, sizes, shape)); !s) return s;
    table[next++] = output.data;
    shape += layout.shape.size();
  }
  // NOLINTNEXTLINE(*-const-cast): C's interface has no const here, and it is only read.
  cpu::CallRecord record{.user = const_cast<std::stop_token*>(&stop)};
  if (stop.stop_possible()) record.should_stop = is_stop_requested;
  const int code =
      code_->function<cpu::TableCall>(0)(table, workspace.data(), workspace.size(), &record);
  if (code == Status::ok) return {};
  return {static_cast<Status::Code>(code), record.message, record.details};
}

std::size_t Compiled::workspace_bytes(const std::vector<std::int64_t>& sizes,
                                      Location where) const {
  return code_->function<cpu::TableWorkspace>(1)(
      size_table(sizes, code_->layouts.size_count, where).data());
}

bool Compiled::is_workspace_bounded() const { return code_->layouts.is_workspace_bounded; }

std::vector<BufferType> Compiled::output_types(const std::vector<std::int64_t>& sizes,
                                               Location where) const {
  std::vector<std::int64_t> shapes(code_->output_axes);
  code_->function<cpu::TableShapes>(2)(size_table(sizes, code_->layouts.size_count, where).data(),
                                       shapes.data());
  std::vector<BufferType> types;
  auto first = shapes.begin();
  for (const cpu::BufferLayout& layout : code_->layouts.outputs) {
    types.push_back({layout.dtype, {first, first + std::ssize(layout.shape)}});
    first += std::ssize(layout.shape);
  }
  return types;
}

std::string Compiled::explain(const Status& status) {
  return runtime::with_details(status.message, status.details);
}

Compiled detail::compile_standalone(const Specimen& specimen) {
  return Compiled(std::make_shared<const Compiled::Code>(
      standalone::build(specimen, {.target = cpu::host_target()}).code));
}

}  // namespace adjoin
