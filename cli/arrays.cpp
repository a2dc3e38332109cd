#include "arrays.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <sstream>

#include "adjoin/creation.h"
#include "adjoin/elementwise.h"
#include "adjoin/files.h"
#include "adjoin/manipulation.h"
#include "adjoin/reductions.h"
#include "api/interop.h"
#include "files/file_io.h"
#include "onnx/graph.h"

namespace adjoin::cli {
namespace {

/// Larger arrays are only summarised.
constexpr std::int64_t most_printed_elements = 16;

template <class Number>
std::optional<Array> parse_as(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return asarray(number);
}

/// From a number or a file.
Array array_from(const std::string& text) {
  if (text == "true" || text == "false") return asarray(text == "true");
  if (const auto integer = parse_as<std::int64_t>(text)) return *integer;
  if (const auto number = parse_as<double>(text)) return *number;
  return load_array(text);
}

Tensors arrays_from(const std::string& argument, const Names& input_names) {
  // Names and paths may both hold "=".
  for (const std::string& name : input_names) {
    if (argument.starts_with(name + "="))
      return {{name, array_from(argument.substr(name.size() + 1))}};
  }
  if (std::error_code ignored;
      argument.find('=') != std::string::npos && !std::filesystem::exists(argument, ignored)) {
    return {{argument.substr(0, argument.find('=')), Array()}};
  }
  if (files::lower_case_extension(argument) != ".npy") return load(argument);
  if (input_names.size() != 1) {
    fail(ErrorKind::value, {}, "{} does not name its array; write NAME={}, with one of {}",
         argument, argument, onnx::quoted(input_names));
  }
  return {{input_names.front(), load_array(argument)}};
}

using NamedSizes = std::map<std::string, std::int64_t>;

NamedSizes named_sizes(const Request& request, const std::vector<TensorInfo>& infos,
                       const Tensors& given) {
  NamedSizes sizes;
  Names names;
  for (const TensorInfo& info : infos) {
    for (int axis = 0; info.shape && axis < std::ssize(*info.shape); ++axis) {
      const std::string& name = (*info.shape)[axis].name;
      if (name.empty()) continue;
      if (std::ranges::count(names, name) == 0) names.push_back(name);
      if (given.contains(info.name) && axis < given.at(info.name).ndim())
        sizes[name] = given.at(info.name).shape(axis).value();
    }
  }
  for (const auto& [name, size] : request.dimensions) {
    if (std::ranges::count(names, name) == 0)
      fail(ErrorKind::value, {}, "no size is named '{}'; the named ones are {}", name,
           onnx::quoted(names));
    if (sizes.try_emplace(name, size).first->second != size) {
      fail(ErrorKind::value, {}, "the size '{}' is given as both {} and {}; leave this --dim out",
           name, sizes[name], size);
    }
  }
  return sizes;
}

/// An input that the user did not give. Integers are ones, which suit most masks, tokens and
/// counts.
Array made_up(const TensorInfo& info, const NamedSizes& named, std::int64_t seed) {
  std::vector<Size> sizes;
  for (const auto& [size, name] : *info.shape)
    sizes.emplace_back(size.value_or(named.contains(name) ? named.at(name) : 1));
  return is_float(info.dtype) ? random_floats(seed, sizes, info.dtype) : ones(sizes, info.dtype);
}

Tensors read_inputs(const Request& request, const std::vector<TensorInfo>& infos) {
  const Names names = onnx::names_of(infos);
  Tensors inputs;
  for (const std::string& argument : request.inputs) {
    for (const auto& [name, array] : arrays_from(argument, names)) {
      const auto info = std::ranges::find(infos, name, &TensorInfo::name);
      if (info == infos.end())
        fail(ErrorKind::value, {}, "there is no input '{}'; the inputs are {}", name,
             onnx::quoted(names));
      if (inputs.contains(name))
        fail(ErrorKind::value, {}, "the input '{}' is given twice; keep one", name);
      inputs[name] = converted(array, info->dtype, fmt::format("the input '{}'", name));
    }
  }
  const NamedSizes sizes = named_sizes(request, infos, inputs);
  for (const TensorInfo& info : infos) {
    if (inputs.contains(info.name)) continue;
    if (!request.makes_inputs || !info.shape) {
      fail(ErrorKind::value, {}, "the input '{}', {}, is missing; give it with --input {}=FILE",
           info.name, onnx::describe(info), info.name);
    }
    const auto seed = std::ssize(inputs);
    inputs[info.name] = made_up(info, sizes, seed);
  }
  return inputs;
}

Tensors read_weights(const std::string& path, const Program& program) {
  Tensors own = program.parameters();
  own.merge(program.state());
  Tensors weights = load(path);
  for (auto& [name, weight] : weights) {
    if (own.contains(name))
      weight = converted(weight, own.at(name).dtype(), fmt::format("the weight '{}'", name));
  }
  return weights;
}

std::string summary_of(const Array& array) {
  if (array.size().value() <= most_printed_elements) {
    std::ostringstream stream;
    stream << array;
    std::string text = stream.str();
    std::erase(text, '\n');
    return text;
  }
  const std::vector<double> numbers = array.to_vector();
  const auto [least, greatest] = std::ranges::minmax(numbers);
  const auto nans = std::ranges::count_if(numbers, [](double x) { return std::isnan(x); });
  if (nans > 0) return fmt::format("{} NaN", nans);
  return fmt::format(
      "min {:.6g}, mean {:.6g}, max {:.6g}", least,
      std::reduce(numbers.begin(), numbers.end()) / static_cast<double>(numbers.size()), greatest);
}

}  // namespace

Job prepare(const Request& request, Progress& progress) {
  progress.stage("loading " + request.program.file);
  Job job{open_program(request.program)};
  if (!request.weights.empty())
    job.program->replace_weights(read_weights(request.weights, *job.program));
  job.inputs = read_inputs(request, job.program->description().inputs);
  return job;
}

Array converted(const Array& array, DType dtype, std::string_view what) {
  Array result = astype(array, dtype);
  if (array.dtype() == dtype) return result;
  const Array is_kept = is_float(dtype) ? isinf(result) == isinf(array)
                                        : astype(result, DType::f64) == astype(array, DType::f64);
  if (!all(is_kept)) {
    fail(ErrorKind::type, {},
         "{} must be of type {}, which cannot hold these {} values; check the file", what, dtype,
         array.dtype());
  }
  return result;
}

Array random_floats(std::int64_t seed, const Shape& shape, DType dtype) {
  return random::normal(random::key(seed), shape, dtype);
}

Report deliver(const Tensors& arrays, const Request& request) {
  const std::string& path = request.output;
  if (files::lower_case_extension(path) == ".npy") {
    if (arrays.size() != 1) {
      fail(ErrorKind::value, {},
           "a .npy file holds one array, not {}; write a .npz or .safetensors file",
           onnx::quoted(onnx::names_of(arrays)));
    }
    save(path, arrays.begin()->second);
  } else if (!path.empty()) {
    save(path, arrays);
  }
  std::vector<Names> rows;
  std::vector<Json> entries;
  for (const auto& [name, array] : arrays) {
    rows.push_back({name, interop::type_text(array), summary_of(array)});
    std::vector<Json> shape;
    for (const std::int64_t size : array.shape().values()) shape.emplace_back(size);
    Json::Fields fields = {
        {"name", name}, {"dtype", adjoin::name(array.dtype())}, {"shape", Json::list(shape)}};
    if (path.empty() && request.as_json) fields.emplace_back("elements", ravel(array));
    entries.push_back(Json::object(fields));
  }
  return {table(rows), Json::object({{"arrays", Json::list(entries)}})};
}

}  // namespace adjoin::cli
