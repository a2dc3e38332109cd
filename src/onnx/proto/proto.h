// What the files that see protobuf share.
#pragma once

#include <onnx/onnx_pb.h>

#include "onnx/graph.h"

namespace adjoin::onnx {

namespace pb = ::onnx;

/// The model as it was read, without the elements of its weights.
struct Source {
  pb::ModelProto model;
};

/// Where a model came from.
struct Origin {
  /// For messages.
  std::string file;
  /// Empty if it was given as bytes.
  std::filesystem::path path;
  LoadOptions options;
  /// Whether its ops must be supported and well typed.
  bool is_to_run = true;
};

/// Throws unless the data have the declared size. External data must lie within the model's folder.
Array read_tensor(const pb::TensorProto& tensor, const Origin& origin);
/// Frees the elements, and forgets where they were.
void drop_elements(pb::TensorProto& tensor);
/// The array's bytes, in the tensor's element type.
std::string bytes_for(const pb::TensorProto& tensor, const Array& array);

/// Checks a model and turns it into plain structs.
Model read_model(std::shared_ptr<Source> source, const Origin& origin);

}  // namespace adjoin::onnx
