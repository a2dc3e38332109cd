// `load` and `save`.
#include <onnx/defs/parser.h>

#include <fstream>
#include <limits>

#include "files/file_io.h"
#include "onnx/proto/proto.h"
#include "onnx/unchecked.h"

namespace adjoin::onnx {
namespace {

namespace fs = std::filesystem;

/// Protobuf's limit.
constexpr std::uint64_t most_bytes = std::numeric_limits<int>::max();

/// Gives a specific error for the kinds of file that are often mistaken for a model.
void reject_other_formats(std::string_view start, const Origin& origin) {
  const auto refuse = [&](std::string_view what) {
    reject(ErrorKind::value, "{} is {}", origin.file, what);
  };
  if (start.empty()) refuse("empty; export or download the model again");
  if (start.starts_with("version https://git-lfs"))
    refuse("a Git LFS pointer, not the model itself; fetch that with `git lfs pull`");
  if (start.starts_with("<!") || start.starts_with("<html"))
    refuse("a web page, not a model; download the file that the page links to");
  if (start.starts_with("PK\x03\x04"))
    refuse("a zip archive, as PyTorch's own files are; unpack it, or export the model to ONNX");
}

[[noreturn]] void reject_damaged(const Origin& origin) {
  reject(ErrorKind::value,
         "{} is not a whole ONNX model: it is truncated, damaged or of another format; export or "
         "download it again",
         origin.file);
}

Model checked_model(std::shared_ptr<Source> source, const Origin& origin) {
  // A file that is truncated between two fields still parses. It then lacks the opsets, which come
  // last.
  if (!source->model.has_graph() || source->model.opset_import().empty()) reject_damaged(origin);
  return read_model(std::move(source), origin);
}

void parse_text(std::string text, pb::ModelProto& model, const Origin& origin) {
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::string problem;
  try {
    const auto status = pb::OnnxParser::Parse(model, text.c_str());
    if (status.IsOK()) return;
    problem = status.ErrorMessage();
  } catch (const std::exception& error) {
    problem = error.what();
  }
  reject(ErrorKind::value, "{} is not in ONNX's text format: {}", origin.file, problem);
}

void move_weights_out(pb::GraphProto& graph, const fs::path& path) {
  // Small tensors stay in the model, since shape inference reads them and cannot load external
  // data.
  constexpr std::size_t fewest_bytes = 1024;
  files::AtomicFile file(path, trace::here());
  for (pb::TensorProto& tensor : *graph.mutable_initializer()) {
    const std::size_t length = tensor.raw_data().size();
    if (length < fewest_bytes) continue;
    const std::int64_t offset = file.size();
    file.write(tensor.raw_data());
    drop_elements(tensor);
    tensor.set_data_location(pb::TensorProto::EXTERNAL);
    const auto record = [&](const char* key, const std::string& value) {
      pb::StringStringEntryProto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    };
    record("location", path.filename().string());
    record("offset", std::to_string(offset));
    record("length", std::to_string(length));
  }
  file.commit();
}

Model read_file(const fs::path& path, const LoadOptions& options, bool is_to_run) {
  const files::InputFile file(path, trace::here());
  const Origin origin{path.string(), fs::absolute(path), options, is_to_run};
  reject_other_formats(file.text(0, std::min<std::int64_t>(file.size(), 64)), origin);
  if (std::cmp_greater(file.size(), most_bytes)) reject_damaged(origin);
  auto source = std::make_shared<Source>();
  if (files::lower_case_extension(path) == ".onnxtxt") {
    parse_text(file.text(0, file.size()), source->model, origin);
  } else if (std::ifstream stream(path, std::ios::binary);
             !source->model.ParseFromIstream(&stream)) {
    reject_damaged(origin);
  }
  return checked_model(std::move(source), origin);
}

}  // namespace

Model load(const fs::path& path, const LoadOptions& options, Location where) {
  detail::note(where);
  return read_file(path, options, true);
}

Model load_unchecked(const fs::path& path) { return read_file(path, {}, false); }

Model load(std::span<const std::byte> bytes, const LoadOptions& options, Location where) {
  detail::note(where);
  const Origin origin{"the model", {}, options};
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  reject_other_formats(text, origin);
  auto source = std::make_shared<Source>();
  if (text.size() > most_bytes || !source->model.ParseFromString(text)) reject_damaged(origin);
  return checked_model(std::move(source), origin);
}

void save(const Model& model, const fs::path& path, Location where) {
  detail::note(where);
  if (files::lower_case_extension(path) == ".onnxtxt") {
    reject(ErrorKind::value, "save writes the binary format, so {} must not end in .onnxtxt",
           path.string());
  }
  Tensors weights = model.parameters();
  weights.merge(model.state());
  pb::ModelProto proto = model.contents().source->model;
  for (pb::TensorProto& tensor : *proto.mutable_graph()->mutable_initializer())
    tensor.set_raw_data(bytes_for(tensor, weights.at(tensor.name())));
  files::AtomicFile file(path, trace::here());
  if (proto.ByteSizeLong() > most_bytes)
    move_weights_out(*proto.mutable_graph(), path.string() + ".data");
  file.write(proto.SerializeAsString());
  file.commit();
}

}  // namespace adjoin::onnx
