// `save` and `load`.
#include "adjoin/files.h"

#include <set>

#include "files/formats.h"
#include "trace/tracer.h"

namespace adjoin {
namespace {

using files::InputFile;
using files::NamedTensors;
using files::Path;
using trace::reject;

enum class Format : std::uint8_t { safetensors, npz, npy };

Format format_named_by(const Path& path) {
  const std::string extension = files::lower_case_extension(path);
  if (extension == ".safetensors") return Format::safetensors;
  if (extension == ".npz") return Format::npz;
  if (extension == ".npy") return Format::npy;
  reject(ErrorKind::value, "{} does not name a format; end it in .safetensors, .npz or .npy",
         path.string());
}

Format format_of(const InputFile& file) {
  if (file.has_at(0, files::npy_magic)) return Format::npy;
  if (file.has_at(0, "PK\3\4") || file.has_at(0, "PK\5\6")) return Format::npz;
  if (file.has_at(8, "{")) return Format::safetensors;
  if (file.has_at(0, "version https://git-lfs")) {
    file.reject("this is a Git LFS pointer, not the data; run `git lfs pull`");
  }
  file.reject("this is not a safetensors, .npz or .npy file{}; check the path, or convert it",
              file.size() == 0 ? ", but an empty one" : "");
}

NamedTensors read_tensors(const InputFile& file) {
  const Format format = format_of(file);
  if (format == Format::safetensors) return files::read_safetensors(file);
  if (format == Format::npz) return files::read_npz(file);
  files::Stream stream(file);
  return {{"array", files::read_npy(stream)}};
}

NamedTensors tensors_to_save(const detail::NamedLeaves& leaves) {
  NamedTensors tensors;
  std::set<std::string_view> names;
  for (const auto& [name, leaf] : leaves) {
    if (!files::is_utf8(name) || !names.insert(name).second) {
      reject(ErrorKind::value, "the name {} is not UTF-8, or two leaves have it; change a key",
             files::excerpt(name));
    }
    tensors.emplace_back(name, trace::tensor_of(leaf, "data to save"));
    if (tensors.back().second.rank() > files::most_axes) {
      reject(ErrorKind::shape, "{} has more than {} axes; reshape it", files::excerpt(name),
             files::most_axes);
    }
  }
  return tensors;
}

}  // namespace

void detail::save(const Path& path, const NamedLeaves& leaves, const Metadata& metadata,
                  Location where) {
  trace::require_no_trace("aj::save would take the data to save", where);
  const Format format = format_named_by(path);
  if (format != Format::safetensors && !metadata.empty()) {
    reject(ErrorKind::value, "NumPy's formats have no metadata; save to .safetensors");
  }
  if (format == Format::npy && (leaves.size() != 1 || leaves[0].first != "array")) {
    reject(ErrorKind::value,
           "a .npy file holds one array, and not a tree; pass an array, or save to .npz");
  }
  const NamedTensors tensors = tensors_to_save(leaves);
  files::AtomicFile file(path, trace::here());
  if (format == Format::safetensors) {
    files::write_safetensors(file, tensors, metadata, trace::here());
  } else if (format == Format::npz) {
    files::write_npz(file, tensors, trace::here());
  } else {
    file.write(files::npy_header(tensors[0].second, trace::here()));
    file.write(files::bytes_of(tensors[0].second));
  }
  file.commit();
}

bool detail::is_npy(const Path& path) {
  return format_of(InputFile(path, trace::here())) == Format::npy;
}

NamedArrays load(const Path& path, Location where) {
  detail::note(where);
  const InputFile file(path, trace::here());
  NamedArrays arrays;
  for (const auto& [name, tensor] : read_tensors(file)) {
    if (arrays.emplace(name, trace::concrete(tensor)).second) continue;
    file.reject("two arrays are named {}; save it again with distinct names", files::excerpt(name));
  }
  return arrays;
}

detail::Leaves detail::load_like(const Path& path, const NamedLeaves& like, Location where) {
  NamedArrays arrays = load(path, where);
  Leaves leaves;
  for (const auto& [name, leaf] : like) {
    const auto found = arrays.extract(name);
    if (!found) {
      reject(ErrorKind::value, "{} has no array named {}; pass a tree like the one that was saved",
             path.string(), files::excerpt(name));
    }
    const ir::Type saved = trace::type_of(found.mapped());
    const ir::Type expected = trace::type_of(leaf);
    // A weakly typed leaf, such as a plain 0.0, accepts any saved type that it could be promoted
    // to.
    const bool has_type = trace::adapts_to(trace::element_type(leaf), saved.dtype) &&
                          (trace::is_weak(leaf) || saved.dtype == expected.dtype);
    if (saved.dims != expected.dims || !has_type) {
      reject(saved.dims == expected.dims ? ErrorKind::type : ErrorKind::shape,
             "{} has {} as {}, and the tree has it as {}; pass a tree like the one that was saved",
             path.string(), files::excerpt(name), saved, expected);
    }
    const bool is_weak = trace::is_weak(leaf) && saved.dtype == expected.dtype;
    leaves.push_back(trace::concrete(trace::tensor_of(found.mapped()), is_weak));
  }
  if (!arrays.empty()) {
    reject(ErrorKind::value,
           "{} has an array named {} that the tree lacks; add it, or load the file without a tree",
           path.string(), files::excerpt(arrays.begin()->first));
  }
  return leaves;
}

Array load_array(const Path& path, Location where) {
  const NamedArrays arrays = load(path, where);
  if (arrays.size() != 1) {
    reject(ErrorKind::value, "{} holds {} arrays, not one; use aj::load, and choose by name",
           path.string(), arrays.size());
  }
  return arrays.begin()->second;
}

Metadata load_metadata(const Path& path, Location where) {
  detail::note(where);
  const InputFile file(path, trace::here());
  if (format_of(file) != Format::safetensors) return {};
  return files::read_safetensors_metadata(file);
}

}  // namespace adjoin
