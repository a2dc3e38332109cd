// ONNX models as ordinary functions of arrays. Link `adjoin::onnx`; adjoin.h does not include this.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "adjoin/jit.h"

namespace adjoin::onnx {

/// Arrays by the names that they have in the model.
using Tensors = std::map<std::string, Array>;
using Names = std::vector<std::string>;

/// A declared size: a number, a name such as "batch", or neither.
struct Dimension {
  std::optional<std::int64_t> size;
  std::string name;
};

/// An input or an output. It has no `shape` if even its rank is not declared.
struct TensorInfo {
  std::string name;
  DType dtype = DType::f32;
  std::optional<std::vector<Dimension>> shape;
};

struct LoadOptions {
  /// Makes every float of the model an f64, inputs and outputs included.
  bool double_precision = false;
  /// For the random ops that have no seed of their own.
  std::uint64_t seed = 0;
};

struct Contents;
class Runner;

/// A graph and its weights. It never changes, copies are cheap, and any thread may use it.
class Model {
 public:
  /// For Adjoin's own use; call `load`.
  Model(std::shared_ptr<const Contents> contents, Tensors weights);
  const Contents& contents() const { return *contents_; }

  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  /// What the graph's nodes compute, in order. Each can be asked for as an output.
  Names intermediates() const;

  /// The weights that training should change.
  Tensors parameters() const;
  /// The other weights: integers, scalars, running statistics and the settings of ops.
  Tensors state() const;
  /// The same graph with some of its parameters or state replaced.
  [[nodiscard]] Model with_weights(const Tensors& weights,
                                   Location where = Location::current()) const;

  /// The graph as a function that every transform accepts. `weights` replace the model's own
  /// weights of the same names. Gives the tensors named in `outputs`, or else the model's outputs.
  Tensors apply(const Tensors& weights, const Tensors& inputs, const Names& outputs = {},
                Location where = Location::current()) const;
  /// `apply` with the model's own weights, compiled once for all sizes.
  Tensors run(const Tensors& inputs, const Names& outputs = {},
              Location where = Location::current()) const;
  /// The input axes that have no fixed size, for `jit` of a function whose argument number
  /// `argument` is the model's inputs.
  std::vector<DynamicAxis> dynamic_axes(int argument) const;

 private:
  std::shared_ptr<const Contents> contents_;
  std::shared_ptr<const Tensors> weights_;
  std::shared_ptr<Runner> runner_;
};

/// Reads ONNX's binary format, or its text format if the name ends in ".onnxtxt".
Model load(const std::filesystem::path& path, const LoadOptions& options = {},
           Location where = Location::current());
/// From the bytes of a model that has no external data.
Model load(std::span<const std::byte> bytes, const LoadOptions& options = {},
           Location where = Location::current());

/// Writes the graph as it was read, with the model's weights. Weights of over 2 GB in all go to a
/// second file, whose name has ".data" appended.
void save(const Model& model, const std::filesystem::path& path,
          Location where = Location::current());

/// The tensors whose names match any of the patterns, and the rest. `*` matches any text. Throws
/// ValueError for a pattern that matches nothing.
std::pair<Tensors, Tensors> split(const Tensors& tensors, const Names& patterns,
                                  Location where = Location::current());

}  // namespace adjoin::onnx
