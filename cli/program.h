// What the commands work on: an ONNX model, or a function of IR text.
#pragma once

#include <memory>

#include "adjoin/onnx.h"

namespace adjoin::cli {

using onnx::Names;
using onnx::TensorInfo;
using onnx::Tensors;

/// An op, with the values that it reads and defines.
struct Vertex {
  std::string op;
  Names inputs;
  Names outputs;
};

struct Description {
  std::string format;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  /// Includes the ops in subgraphs and functions.
  std::map<std::string, std::int64_t> op_counts;
  /// The outermost graph.
  std::vector<Vertex> vertices;
  /// Why the program cannot run, if it was opened only to be described.
  std::string fault;
};

class Program {
 public:
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  Program(Program&&) = delete;
  Program& operator=(Program&&) = delete;
  virtual ~Program() = default;

  const Description& description() const { return description_; }
  virtual Tensors parameters() const = 0;
  virtual Tensors state() const = 0;
  virtual void replace_weights(const Tensors& weights) = 0;

  /// Traces the program, so that transforms can apply. `arguments` may also replace weights.
  virtual Tensors apply(const Tensors& arguments, const Names& outputs) const = 0;
  /// Compiles the program and runs it.
  virtual Tensors run(const Tensors& inputs, const Names& outputs) const = 0;

 protected:
  Description description_;
};

struct ProgramRequest {
  /// For IR, "-" is standard input.
  std::string file;
  /// Which function of the IR. By default the one named main, or else the first.
  std::string function;
  bool double_precision = false;
  /// Whether to accept a model that cannot run.
  bool is_only_described = false;
};

/// Whether the file is to be read as ONNX, and not as IR.
bool is_model(const std::string& file);
std::unique_ptr<Program> open_model(const ProgramRequest& request);
std::unique_ptr<Program> open_ir(const ProgramRequest& request);

inline std::unique_ptr<Program> open_program(const ProgramRequest& request) {
  return is_model(request.file) ? open_model(request) : open_ir(request);
}

/// A model's IR, as text. It takes the dynamic sizes, the inputs, and the parameters by name.
std::string model_as_ir(const std::string& file);

}  // namespace adjoin::cli
