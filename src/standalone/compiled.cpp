// Real-time calls: the object file that would be exported, loaded into this process.
#include "adjoin/compiled.h"

#include <alloca.h>

#include "array/location.h"
#include "runtime/memory.h"
#include "standalone/build.h"

namespace adjoin {
namespace {

/// A buffer's number of elements, saturating on overflow. `computed` has its shape, if that depends
/// on the sizes.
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

/// What a buffer must hold.
struct Need {
  DType dtype;
  std::int64_t length;
};

Need need_of(const cpu::BufferLayout& layout, const std::int64_t* sizes,
             const std::int64_t* computed) {
  const std::int64_t length = length_of(layout, sizes, computed);
  return layout.is_complex ? Need{complex_type(layout.dtype), length / 2}
                           : Need{layout.dtype, length};
}

BufferType type_of_buffer(const cpu::BufferLayout& layout, std::vector<std::int64_t> shape) {
  if (layout.is_complex) shape.pop_back();
  return {layout.is_complex ? complex_type(layout.dtype) : layout.dtype, std::move(shape)};
}

/// Writes the `Need` of each input and then of each output. The outputs' shapes are end to end in
/// `shapes`.
void find_needs(const cpu::Standalone& layouts, const std::int64_t* sizes,
                const std::int64_t* shapes, Need* needs) {
  for (const cpu::BufferLayout& layout : layouts.inputs) *needs++ = need_of(layout, sizes, shapes);
  for (const cpu::BufferLayout& layout : layouts.outputs) {
    *needs++ = need_of(layout, sizes, shapes);
    shapes += layout.shape.size();
  }
}

}  // namespace

struct Compiled::Code {
  explicit Code(cpu::Standalone built)
      : layouts(std::move(built)),
        loaded(cpu::load_objects(
            {std::exchange(layouts.object, {})},
            {cpu::table_function_names.begin(), cpu::table_function_names.end()})) {
    for (const cpu::BufferLayout& output : layouts.outputs) output_axes += output.shape.size();
    if (layouts.size_count > 0) return;
    fixed_needs.resize(layouts.inputs.size() + layouts.outputs.size());
    const std::vector<std::int64_t> unused(output_axes);
    find_needs(layouts, unused.data(), unused.data(), fixed_needs.data());
  }

  template <class Function>
  Function function(std::size_t position) const {
    return reinterpret_cast<Function>(loaded.functions[position]);
  }

  cpu::Standalone layouts;
  cpu::LoadedCode loaded;
  std::size_t output_axes = 0;
  /// Computed once, if there are no dynamic sizes.
  std::vector<Need> fixed_needs;
};

namespace {

/// Any integer will do, since a size is often an `int` or a `size_t`.
std::optional<std::int64_t> as_size(const InputBuffer& buffer) {
  if (!is_integer(buffer.dtype) || buffer.size != 1 || !buffer.data) return std::nullopt;
  const std::int64_t size =
      runtime::Scalar::load(buffer.dtype, static_cast<const std::byte*>(buffer.data)).as_int();
  return size >= 0 && size <= runtime::max_allocation_bytes ? std::optional(size) : std::nullopt;
}

/// A message for each element type. They are made at load time, since a real-time call may not
/// allocate.
const auto needed_types = [] {
  std::array<std::string, array_dtypes.size()> messages;
  for (const DType dtype : array_dtypes) {
    messages[static_cast<int>(dtype)] = fmt::format(
        "buffer {{}} must hold {}, counting the inputs and then the outputs from 0", dtype);
  }
  return messages;
}();

/// Marked cold, or the compiler would guess that the path past all the early returns is the rare
/// one.
template <class... Details>
[[gnu::cold]] Status refusal(const char* message, Details... details) {
  return {Status::bad_argument, message, {static_cast<std::int64_t>(details)...}};
}

template <class Memory>
bool fits(const Buffer<Memory>& buffer, Need need) {
  return buffer.dtype == need.dtype && buffer.size == static_cast<std::size_t>(need.length);
}

template <class Memory>
[[gnu::cold]] Status misfit(const Buffer<Memory>& buffer, std::size_t position, Need need) {
  if (buffer.dtype != need.dtype)
    return refusal(needed_types[static_cast<int>(need.dtype)].c_str(), position);
  return refusal(
      "buffer {} must have {} elements, not {}, counting the inputs and then the outputs from 0",
      position, need.length, buffer.size);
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
  const Need* needs = code_->fixed_needs.data();
  if (size_count > 0) {
    auto* sizes = static_cast<std::int64_t*>(
        alloca(sizeof(std::int64_t) * (size_count + code_->output_axes)));
    for (std::size_t k = 0; k < size_count; ++k) {
      const std::optional<std::int64_t> size = as_size(inputs[k]);
      if (!size) return refusal("input {} is a size, and must be one integer, not negative", k);
      sizes[k] = *size;
      table[k] = &sizes[k];
    }
    code_->function<cpu::TableShapes>(2)(table, sizes + size_count);
    auto* found = static_cast<Need*>(alloca(sizeof(Need) * (inputs.size() + outputs.size())));
    find_needs(layouts, sizes, sizes + size_count, found);
    needs = found;
  }
  std::size_t next = size_count;
  for (const InputBuffer& input : inputs.subspan(size_count)) {
    if (!fits(input, *needs)) return misfit(input, next, *needs);
    table[next++] = input.data;
    ++needs;
  }
  for (const OutputBuffer& output : outputs) {
    if (!fits(output, *needs)) return misfit(output, next, *needs);
    table[next++] = output.data;
    ++needs;
  }
  // NOLINTNEXTLINE(*-const-cast): C's interface has no const here, and it is only read.
  cpu::CallRecord record{.user = const_cast<std::stop_token*>(&stop)};
  if (stop.stop_possible()) record.should_stop = is_stop_requested;
  const int code =
      code_->function<cpu::TableCall>(0)(table, workspace.data(), workspace.size(), &record);
  if (code == Status::ok) [[likely]]
    return {};
  return {static_cast<Status::Code>(code), record.message, record.details};
}

std::size_t Compiled::workspace_bytes(const std::vector<std::int64_t>& sizes,
                                      Location where) const {
  return code_->function<cpu::TableWorkspace>(1)(
      size_table(sizes, code_->layouts.size_count, where).data());
}

bool Compiled::is_workspace_bounded() const { return code_->layouts.is_workspace_bounded; }

std::size_t Compiled::size_count() const { return code_->layouts.size_count; }

std::vector<BufferType> Compiled::input_types(const std::vector<std::int64_t>& sizes,
                                              Location where) const {
  size_table(sizes, code_->layouts.size_count, where);
  std::vector<BufferType> types;
  for (const cpu::BufferLayout& layout : code_->layouts.inputs) {
    std::vector<std::int64_t> shape;
    for (const auto& [constant, size] : layout.shape)
      shape.push_back(constant ? *constant : sizes[size.value()]);
    types.push_back(type_of_buffer(layout, std::move(shape)));
  }
  return types;
}

std::vector<BufferType> Compiled::output_types(const std::vector<std::int64_t>& sizes,
                                               Location where) const {
  std::vector<std::int64_t> shapes(code_->output_axes);
  code_->function<cpu::TableShapes>(2)(size_table(sizes, code_->layouts.size_count, where).data(),
                                       shapes.data());
  std::vector<BufferType> types;
  auto first = shapes.begin();
  for (const cpu::BufferLayout& layout : code_->layouts.outputs) {
    types.push_back(type_of_buffer(layout, {first, first + std::ssize(layout.shape)}));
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
