// Samples from arrays, IDX files and .npy files.
#include <algorithm>
#include <cstring>

#include "api/interop.h"
#include "array/array_data.h"
#include "data/pipeline.h"
#include "files/formats.h"

namespace adjoin::data {
namespace {

/// The rows of an array, wherever they are kept.
struct Rows {
  std::string name;
  DType dtype;
  Extents shape;
  std::function<Tensor(std::int64_t)> get;
};

Extents row_shape(const Extents& shape) { return {shape.begin() + 1, shape.end()}; }

Rows in_memory(std::string name, const Tensor& tensor) {
  return {std::move(name), tensor.dtype(), tensor.shape(), [tensor](std::int64_t row) {
            return tensor.part(row * (tensor.size() / tensor.shape()[0]),
                               row_shape(tensor.shape()));
          }};
}

Pipeline side_by_side(std::vector<Rows> arrays) {
  if (arrays.empty())
    reject(ErrorKind::value, "a data set needs an array or a file; give at least one");
  std::vector<Field> fields;
  for (const Rows& array : arrays) {
    if (array.shape.empty()) {
      reject(ErrorKind::shape, "{} is a scalar; give an array with a row for each sample",
             array.name);
    }
    if (array.shape[0] != arrays[0].shape[0]) {
      reject(ErrorKind::shape, "{} has {} rows and {} has {}; give each a row for each sample",
             arrays[0].name, arrays[0].shape[0], array.name, array.shape[0]);
    }
    fields.push_back({array.dtype, row_shape(array.shape)});
  }
  const std::int64_t size = arrays[0].shape[0];
  return source(std::move(fields), size, [arrays = std::move(arrays)](const Request& request) {
    Item item;
    for (const Rows& array : arrays) item.arrays.push_back(array.get(request.index));
    return item;
  });
}

/// Two zero bytes, the type, the rank, each size in four bytes, and the elements: all big-endian.
Tensor read_idx(const files::Path& path) {
  static const std::map<char, DType> types = {{0x08, DType::u8},  {0x09, DType::i8},
                                              {0x0b, DType::i16}, {0x0c, DType::i32},
                                              {0x0d, DType::f32}, {0x0e, DType::f64}};
  const files::InputFile file(path, trace::here());
  files::Stream stream(file);
  const std::string magic = stream.text(4);
  if (magic[0] != 0 || magic[1] != 0 || !types.contains(magic[2])) {
    file.reject("this is not an IDX file, plain or gzipped; check the path");
  }
  files::Layout layout{.dtype = types.at(magic[2]), .is_big_endian = true};
  for (int axis = 0; axis < static_cast<unsigned char>(magic[3]); ++axis) {
    std::string size = stream.text(4);
    std::ranges::reverse(size);
    layout.shape.push_back(static_cast<std::int64_t>(files::little_endian(size, 0, 4)));
  }
  Tensor tensor = layout.read(stream);
  stream.expect_end();
  return tensor;
}

Rows open_npy(const files::Path& path) {
  const auto file = std::make_shared<const files::InputFile>(path, trace::here());
  files::Stream stream(*file, 0, file->size(), files::Compression::none);
  const files::Layout layout = files::read_npy_header(stream);
  const std::int64_t start = stream.offset();
  if (layout.is_column_major || layout.bytes(*file) != file->size() - start) {
    // Read the whole file, which also reports a wrong length precisely.
    const Tensor whole = layout.read(stream);
    stream.expect_end();
    return in_memory(path, whole);
  }
  return {path, layout.dtype, layout.shape, [file, layout, start](std::int64_t index) {
            const Tensor row(layout.dtype, row_shape(layout.shape), file->where());
            file->read(start + (index * row.bytes()), files::bytes_of(row));
            layout.make_native(row);
            return row;
          }};
}

}  // namespace

Pipeline source(std::vector<Field> fields, std::int64_t size, decltype(Pipeline::get) get) {
  return {.fields = std::move(fields),
          .size = size,
          .get = std::move(get),
          .source_size = size,
          .fingerprint = mix(0, size)};
}

Pipeline rows_of(const Tensors& tensors) {
  std::vector<Rows> arrays;
  for (const Tensor& tensor : tensors)
    arrays.push_back(in_memory(fmt::format("array {}", arrays.size()), tensor));
  return side_by_side(std::move(arrays));
}

Dataset from_arrays(const Sample& arrays, Location where) {
  detail::note(where);
  Tensors tensors;
  for (const Array& array : arrays) {
    tensors.push_back(trace::owned(trace::tensor_of(array, "a data set")));
    if (!trace::is_traced(array) || !interop::carries_derivative(array)) continue;
    reject(ErrorKind::trace,
           "a data set would lose the derivative of this array; index the array itself, or pass "
           "it through aj::stop_gradient");
  }
  return Dataset(rows_of(tensors));
}

Dataset from_idx(const Paths& files, Location where) {
  detail::note(where);
  std::vector<Rows> arrays;
  for (const files::Path& path : files) arrays.push_back(in_memory(path, read_idx(path)));
  return Dataset(side_by_side(std::move(arrays)));
}

Dataset from_npy(const Paths& files, Location where) {
  detail::note(where);
  std::vector<Rows> arrays;
  for (const files::Path& path : files) arrays.push_back(open_npy(path));
  return Dataset(side_by_side(std::move(arrays)));
}

}  // namespace adjoin::data
