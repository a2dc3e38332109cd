// Compilation to machine code.
#pragma once

#include <memory>

#include "adjoin/compiled.h"
#include "adjoin/detail/parameters.h"
#include "adjoin/tree.h"

namespace adjoin {

/// An axis whose size is not fixed when a function is traced. It applies to each array in the
/// argument that has such an axis. Axes with one name must have one size, which helps loops fuse.
struct DynamicAxis {
  int argument = 0;
  int axis = 0;
  std::string name = {};  // NOLINT(readability-redundant-member-init): lets callers leave it out.
};

struct JitOptions {
  /// With 0, OpenMP decides, which means OMP_NUM_THREADS if that is set.
  int threads = 0;
  /// Along these axes, one compilation serves every size.
  std::vector<DynamicAxis> dynamic_axes = {};  // NOLINT(readability-redundant-member-init)
  /// The arguments whose memory a call may take. Their arrays, and all copies of those, are invalid
  /// afterwards, even if the call throws. Views are never donated.
  std::vector<int> donate_argnums = {};  // NOLINT(readability-redundant-member-init)
  /// "cpu", or "cuda", which copies arguments to the GPU. By default, where the arguments are.
  std::string device = {};  // NOLINT(readability-redundant-member-init)
};

namespace detail {

/// A result tree's leaves, and the rest of it with its C++ type erased.
struct ErasedTree {
  Leaves leaves;
  std::shared_ptr<const void> pattern;
  std::string structure = {};  // NOLINT(readability-redundant-member-init)
};

/// How many leaves each argument has.
using LeafCounts = std::vector<std::size_t>;

template <class... Arguments>
LeafCounts leaf_counts(const std::tuple<Arguments...>& arguments,
                       Vectors vectors = Vectors::apart) {
  return std::apply(
      [&](const auto&... each) { return LeafCounts{flatten(each, vectors).leaves.size()...}; },
      arguments);
}

/// What the log of compilations needs to know of an argument.
struct ArgumentNote {
  std::string name;
  std::size_t leaves = 0;
  /// Equal for arguments that differ only in their arrays.
  std::string structure;
  /// A static value as the user would write it, if that is known.
  std::string value;
};
using DescribeArguments = FunctionRef<std::vector<ArgumentNote>()>;

template <class... Arguments>
std::vector<ArgumentNote> argument_notes(const std::tuple<Arguments...>& arguments,
                                         Vectors vectors) {
  std::vector<ArgumentNote> notes;
  [[maybe_unused]] const auto add = [&](const FlatTree& flat) {
    notes.push_back(
        {"argument " + std::to_string(notes.size()), flat.leaves.size(), flat.structure, ""});
  };
  std::apply([&](const auto&... each) { (add(flatten(each, vectors)), ...); }, arguments);
  return notes;
}

/// A function, and arguments of the types that it is to be compiled for.
struct Specimen {
  const JitOptions& options;
  const Leaves& arguments;
  const LeafCounts& counts;
  FunctionRef<ErasedTree(const Leaves&)> function;
};

Compiled compile_standalone(const Specimen& specimen);
void export_standalone(const Specimen& specimen, const std::filesystem::path& folder,
                       const ExportOptions& options);

/// The compiled forms of one function. Copies share them, and any thread may call.
class JitCache {
 public:
  JitCache(JitOptions options, Location where);

  /// `signature` tells the C++ types of the arguments apart.
  ErasedTree call(const void* signature, FlatTree arguments, FunctionRef<LeafCounts()> counts,
                  DescribeArguments notes, FunctionRef<ErasedTree(const Leaves&)> function) const;

  /// Traces `function(parameters)` into the current trace, with the captured values that it was
  /// first compiled with.
  ErasedTree trace_as_compiled(const void* signature, const FlatTree& parameters,
                               FunctionRef<ErasedTree(const Leaves&)> function) const;

  /// The text form of what `call` would compile, as traced or as planned for the back end.
  std::string ir(const Leaves& arguments, const LeafCounts& counts,
                 FunctionRef<ErasedTree(const Leaves&)> function, bool optimised,
                 bool has_lines = false) const;

  /// Also records the line of the `jit` call as the one that errors report.
  const JitOptions& options() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Has a different address for each type.
template <class T>
inline char type_tag = 0;

}  // namespace detail

/// What `jit` returns.
template <class F>
class Jitted {
 public:
  using Wrapped = F;

  Jitted(F f, JitOptions options, Location where)
      : f_(std::move(f)),
        // A vector's length cannot be a dynamic axis.
        vectors_(options.dynamic_axes.empty() ? detail::Vectors::whole : detail::Vectors::apart),
        cache_(std::move(options), where) {}

  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    auto inputs = detail::lift_arguments<F>(arguments...);
    using Inputs = decltype(inputs);
    using Result = detail::AppliedResult<F, Inputs>;
    const auto function = [&](const detail::Leaves& leaves) {
      auto result = std::make_shared<Result>(
          detail::apply_lifted(f_, detail::with_leaves(inputs, leaves, vectors_)));
      return detail::ErasedTree{detail::take_leaves(*result, vectors_).leaves, result};
    };
    const detail::ErasedTree result = cache_.call(
        &detail::type_tag<Inputs>, detail::take_leaves(inputs, vectors_),
        [&] { return detail::leaf_counts(inputs, vectors_); },
        [&] { return detail::argument_notes(inputs, vectors_); }, function);
    return detail::with_leaves(*static_cast<const Result*>(result.pattern.get()), result.leaves,
                               vectors_);
  }

  /// Compiles it now, for real-time calls. Of the examples, only types, shapes and static values
  /// count.
  template <class... Arguments>
  Compiled compile(const Arguments&... examples) const {
    return with_specimen(detail::compile_standalone, examples...);
  }

  /// Writes NAME.o, which needs no runtime, and the C header NAME.h; or for a GPU, NAME.ptx.
  template <class... Arguments>
  void export_to(const std::filesystem::path& folder, const ExportOptions& options,
                 const Arguments&... examples) const {
    const auto write = [&](const detail::Specimen& specimen) {
      detail::export_standalone(specimen, folder, options);
    };
    with_specimen(write, examples...);
  }

 private:
  template <class Action, class... Arguments>
  auto with_specimen(const Action& action, const Arguments&... examples) const {
    const auto inputs = detail::lift_arguments<F>(examples...);
    using Inputs = std::remove_const_t<decltype(inputs)>;
    // Vectors are buffers if an example is a `std::vector<double>` that stands for `Scalar`s.
    constexpr bool has_buffers = !std::same_as<Inputs, std::tuple<detail::Lifted<Arguments>...>>;
    constexpr auto vectors = has_buffers ? detail::Vectors::whole : detail::Vectors::apart;
    const detail::FlatTree flat = detail::flatten(inputs, vectors);
    const auto plain = [&](const detail::Leaves& leaves) {
      auto result = detail::apply_lifted(f_, detail::with_leaves(inputs, leaves, vectors));
      return detail::ErasedTree{detail::take_leaves(result, vectors).leaves, {}};
    };
    const auto function = [&](const detail::Leaves& leaves) {
      return cache_.trace_as_compiled(&detail::type_tag<Inputs>, {leaves, flat.structure}, plain);
    };
    return action({cache_.options(), flat.leaves, detail::leaf_counts(inputs, vectors), function});
  }

  mutable F f_;
  detail::Vectors vectors_;
  detail::JitCache cache_;
};

/// `f` as machine code. It is traced and compiled when first called with each combination of tree
/// structure, static values, element types and shapes. What it captures is fixed at that time,
/// for later calls and for transforms of it alike. If it branches on `Scalar`s, it runs again
/// whenever a call takes a path that has not been compiled.
template <class F>
Jitted<F> jit(F f, JitOptions options = {}, Location where = Location::current()) {
  return {std::move(f), std::move(options), where};
}

}  // namespace adjoin
