// Code that needs no runtime: for real-time calls in this process, or exported as an object file.
#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <ranges>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "adjoin/array.h"

namespace adjoin {

/// How a real-time call ended. It is true on success.
struct [[nodiscard]] Status {
  enum Code : std::uint8_t {
    ok,
    /// Buffers or sizes that do not fit the function.
    bad_argument,
    bad_index,
    /// Such as an integer divisor of zero.
    bad_value,
    workspace_exhausted,
    stack_exhausted,
    cancelled,
  };

  explicit operator bool() const { return code == ok; }

  Code code = ok;
  /// Valid for as long as the `Compiled` lives. Each "{}" in it stands for the next of `details`,
  /// and each "{:g}" for the double that has its bits.
  const char* message = "";
  std::array<std::int64_t, 4> details{};
};

namespace detail {

/// An Eigen matrix or array that owns its elements, and is not itself a range of them.
template <class M>
concept EigenOwner = std::same_as<std::remove_const_t<M>, typename M::PlainObject> &&
                     Element<typename M::Scalar> && !std::ranges::contiguous_range<M>;

template <EigenOwner M>
constexpr bool lies_in_rows = M::IsRowMajor != 0 || M::IsVectorAtCompileTime != 0;

}  // namespace detail

/// The caller's elements, dense and row-major. `Memory` is `const void` or `void`.
template <class Memory>
struct Buffer {
  Buffer(DType type, Memory* elements, std::size_t count)
      : dtype(type), data(elements), size(count) {}

  template <std::ranges::contiguous_range Range>
    requires Element<std::ranges::range_value_t<Range>>
  Buffer(Range&& range)  // NOLINT(*-missing-std-forward): a span may be a temporary.
      : Buffer(dtype_of<std::ranges::range_value_t<Range>>(), std::ranges::data(range),
               std::ranges::size(range)) {}

  template <detail::EigenOwner M>
    requires detail::lies_in_rows<M> && (std::is_const_v<Memory> || !std::is_const_v<M>)
  Buffer(M& matrix) : Buffer(dtype_of<typename M::Scalar>(), matrix.data(), matrix.size()) {}
  template <detail::EigenOwner M>
    requires(!detail::lies_in_rows<M>)
  Buffer(const M& matrix) = delete;  // It would be read transposed. Declare it Eigen::RowMajor.

  template <Element T>
  Buffer(T& number) : Buffer(dtype_of<T>(), &number, 1) {}
  template <Element T>
    requires std::is_const_v<Memory>
  Buffer(const T& number) : Buffer(dtype_of<T>(), &number, 1) {}

  DType dtype;
  Memory* data;
  std::size_t size;
};

using InputBuffer = Buffer<const void>;
using OutputBuffer = Buffer<void>;

/// Scratch for one call at a time. Any other span of bytes will do.
using Workspace = std::vector<std::byte>;

struct BufferType {
  DType dtype = DType::f64;
  std::vector<std::int64_t> shape;
};

/// What `Jitted::compile` returns. Copies share the code, and any number of threads may run it.
class Compiled {
 public:
  /// For Adjoin's own use.
  struct Code;
  explicit Compiled(std::shared_ptr<const Code> code) : code_(std::move(code)) {}

  /// Takes the sizes of the dynamic axes and the arguments' leaves, and writes the result's leaves.
  /// It uses no allocation, lock or thread. An output may not overlap another buffer, and has no
  /// meaning after a failure.
  Status run(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
             std::span<std::byte> workspace, const std::stop_token& stop = {}) const noexcept;
  Status run(std::initializer_list<InputBuffer> inputs, std::initializer_list<OutputBuffer> outputs,
             std::span<std::byte> workspace, const std::stop_token& stop = {}) const noexcept {
    return run(std::span(inputs), std::span(outputs), workspace, stop);
  }

  /// Enough for any call with these sizes, if `is_workspace_bounded`.
  std::size_t workspace_bytes(const std::vector<std::int64_t>& sizes = {},
                              Location where = Location::current()) const;
  /// False if the workspace needed depends on values, as for the gradient of a `while_loop`. Then
  /// `workspace_bytes` includes a guess of 1 MiB for that part.
  bool is_workspace_bounded() const;
  /// How many sizes of dynamic axes come before the other inputs.
  std::size_t size_count() const;
  /// The types of the arguments' leaves.
  std::vector<BufferType> input_types(const std::vector<std::int64_t>& sizes = {},
                                      Location where = Location::current()) const;
  std::vector<BufferType> output_types(const std::vector<std::int64_t>& sizes = {},
                                       Location where = Location::current()) const;

  /// The status's message with its details filled in.
  static std::string explain(const Status& status);

 private:
  std::shared_ptr<const Code> code_;
};

// NOLINTBEGIN(readability-redundant-member-init): lets callers leave fields out.
struct ExportOptions {
  /// The name of the C function and of the files.
  std::string name = {};
  /// For the header: a name for each leaf, or none.
  std::vector<std::string> input_names = {};
  std::vector<std::string> output_names = {};
  /// "x86_64", "aarch64", a triple, or a GPU such as "cuda:sm_90". By default, this machine's.
  std::string target = {};
  /// Such as "x86-64-v3" or "cortex-a72". By default the oldest processor of `target`, or this
  /// machine's own if no target is given.
  std::string cpu = {};
  /// With more than one, the object needs OpenMP.
  int threads = 1;
  /// Large dots call CBLAS.
  bool blas = false;
  /// Writes libNAME.so in place of NAME.o, with the C compiler in $CC as the linker.
  bool shared = false;
  /// "adjoin", or CasADi's calling convention: "casadi", or "acados", whose integers are `int`s.
  std::string convention = "adjoin";
  /// With CasADi's convention, the highest order of the derivatives that come with the function.
  int derivatives = 2;
};
// NOLINTEND(readability-redundant-member-init)

}  // namespace adjoin
