#include "fuzz/readers.h"

#include <algorithm>
#include <cstring>

#include "adjoin/adjoin.h"
#include "adjoin/onnx.h"
#include "ir/analysis/verifier.h"
#include "ir/text/parser.h"
#include "ir/text/printer.h"

namespace adjoin::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using Samples = std::vector<std::string>;

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

void read_ir(const fs::path& file) {
  const auto module = ir::parse(contents_of(file));
  for (const ir::Function& function : module->functions()) ir::verify(function);
  const std::string text = ir::print(*module);
  try {
    require(ir::print(*ir::parse(text)) == text, "the text changes when it is read again");
  } catch (const Error& error) {
    throw std::logic_error("what was printed cannot be read: "s + error.what());
  }
}

Samples ir_samples(const fs::path& /*file*/) {
  Samples samples;
  for (const auto& entry : fs::recursive_directory_iterator(ADJOIN_TESTS_DIR)) {
    if (entry.path().extension() == ".ir") samples.push_back(contents_of(entry.path()));
  }
  std::ranges::sort(samples);
  return samples;
}

/// Small numbers, which serve as sizes and indices too.
Array example_of(const onnx::TensorInfo& info) {
  std::vector<std::int64_t> sizes;
  for (const onnx::Dimension& each : info.shape.value_or(std::vector<onnx::Dimension>(1)))
    sizes.push_back(each.size.value_or(2));
  return ones(sizes, info.dtype);
}

void read_onnx(const fs::path& file) {
  const onnx::Model model = onnx::load(file);
  onnx::Tensors inputs;
  for (const onnx::TensorInfo& info : model.inputs()) inputs[info.name] = example_of(info);
  model.apply({}, inputs);
}

Samples onnx_samples(const fs::path& file) {
  Samples samples;
  for (const char* name : {"layers", "shapes", "control"}) {
    const fs::path text = fs::path(ADJOIN_TESTS_DIR) / "fuzz" / "models" / (name + ".onnxtxt"s);
    onnx::save(onnx::load(text), file);
    samples.push_back(contents_of(file));
  }
  return samples;
}

void drain(const data::Dataset& dataset) {
  const data::Loader loader(dataset.shuffle().batch(3), {.threads = 0});
  for (int k = 0; k < 3; ++k) loader.next();
}

void read_arrays(const fs::path& file) {
  load_metadata(file);
  for (const auto& [name, array] : load(file)) {
    if (array.size().value() < 100) array.to_vector();
  }
}

void read_npy(const fs::path& file) {
  read_arrays(file);
  if (load_array(file).ndim() > 0) drain(data::from_npy({file}));
}

NamedArrays some_arrays() {
  return {{"weights", reshape(arange(6.0), {2, 3})}, {"layer.0/ids", astype(arange(5), DType::u8)},
          {"half", astype(arange(3), DType::f16)},   {"flags", arange(4) > 1},
          {"none", zeros({0, 2}, DType::i32)},       {"rate", Array(0.5)}};
}

Samples npy_samples(const fs::path& file) {
  Samples samples = {
      "\x93NUMPY\x02\x00\x3b\x00\x00\x00"
      "{'descr': '>i2', 'fortran_order': True, 'shape': (2L, 2L)}\n12345678"s};
  for (const auto& [name, array] : some_arrays()) {
    if (array.size().value() == 0) continue;
    save(file, array);
    samples.push_back(contents_of(file));
  }
  return samples;
}

Samples archive_samples(const fs::path& file) {
  save(file, some_arrays());
  Samples samples = {contents_of(file)};
  save(file, arange(3), file.extension() == ".npz" ? Metadata{} : Metadata{{"note", "\"é\"\n"}});
  samples.push_back(contents_of(file));
  return samples;
}

void read_idx(const fs::path& file) { drain(data::from_idx({file})); }

Samples idx_samples(const fs::path& /*file*/) {
  return {
      "\0\0\x08\x03\0\0\0\x02\0\0\0\x02\0\0\0\x01pqrs"s, "\0\0\x0d\x01\0\0\0\x02pqrstuvw"s,
      // Three bytes, gzipped.
      "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x63\x60\xe0\x60\x64\x60\x60\x60\x4e\x4c\x4a\x06\x00\x54\x24\x25\xc4\x0b\x00\x00\x00"s};
}

void read_csv(const fs::path& file) {
  const std::uintmax_t choice = fs::file_size(file);
  data::CsvOptions options{.skip_damaged = choice % 5 == 0};
  if (choice % 3 == 0) options.missing = 0;
  if (choice % 11 == 10) options.header = false;
  if (choice % 13 == 5) options.encoding = "utf-16";
  if (choice % 7 == 0) options.arrays = {{.dtype = DType::i16}};
  drain(data::from_csv(file, options));
}

Samples csv_samples(const fs::path& /*file*/) {
  return {"a,b\n1,2\n3,4\n",
          "\xef\xbb\xbf\"x; y\";z\r\n1;\"2\"\r\n-3;4\r\n\r\n",
          "a;b\n1,5;2,25\n3e2;-inf\n",
          "p\tq\n4\t5",
          "sep=|\nu|v\n1|2\n",
          "# A title\n# a,b\n1,2\n# The end\n",
          ",a\n0,1\n"};
}

data::Loader example_loader() {
  static const data::Dataset rows = data::from_arrays({arange(10)}).shuffle().repeat().batch(4);
  return data::Loader(rows, {.seed = 3, .threads = 0});
}

void read_position(const fs::path& file) {
  const std::string bytes = contents_of(file);
  std::vector<std::int64_t> words((bytes.size() / sizeof(std::int64_t)) + 1);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  words.pop_back();
  const data::Loader loader = example_loader();
  loader.restore(array(words));
  require(loader.position().to_vector<std::int64_t>() == words, "the position has changed");
  for (const double row : loader.next().data[0].to_vector())
    require(row >= 0 && row < 10, "a row is not from the data");
}

Samples position_samples(const fs::path& /*file*/) {
  const data::Loader loader = example_loader();
  loader.next();
  const auto words = loader.position().to_vector<std::int64_t>();
  return {{reinterpret_cast<const char*>(words.data()), words.size() * sizeof words[0]}};
}

constexpr std::array<Reader, 8> all_readers = {{
    {"ir", ".ir", read_ir, ir_samples},
    {"onnx", ".onnx", read_onnx, onnx_samples, true},
    {"npy", ".npy", read_npy, npy_samples},
    {"npz", ".npz", read_arrays, archive_samples},
    {"safetensors", ".safetensors", read_arrays, archive_samples},
    {"idx", ".idx", read_idx, idx_samples},
    {"csv", ".csv", read_csv, csv_samples},
    {"position", ".bin", read_position, position_samples},
}};

}  // namespace

std::span<const Reader> readers() { return all_readers; }

}  // namespace adjoin::testing
