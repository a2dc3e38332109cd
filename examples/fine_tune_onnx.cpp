// Fine-tunes an image classifier from an ONNX file, such as ResNet-18, and saves it again.
//
//   fine_tune_onnx MODEL.onnx TUNED.onnx [PATTERN...]
//
// It learns to tell which of four ways noisy stripes run, as its first four classes. Only the
// parameters that match a pattern are trained: by default ResNet's last block and its last layer.
#include <adjoin/adjoin.h>
#include <adjoin/onnx.h>

#include <iostream>
#include <numbers>

namespace {

using aj::onnx::Tensors;

constexpr int directions = 4;
constexpr int batch_size = 16;
constexpr int steps = 30;

struct Batch {
  aj::Array images;
  aj::Array labels;
};

Batch stripes(const aj::Array& seed, std::int64_t side) {
  const aj::Array keys = aj::random::split(aj::random::key(seed), 3);
  const aj::Array labels = aj::random::randint(keys(0), batch_size, 0, directions);
  const aj::Array angles = reshape(labels * (std::numbers::pi / directions), {-1, 1, 1, 1});
  const aj::Array phases = aj::random::uniform(keys(1), angles.shape()) * (2 * std::numbers::pi);
  const aj::Array pixels = aj::arange(side);
  const aj::Array waves =
      sin((pixels * cos(angles)) + (expand_dims(pixels, 1) * sin(angles)) + phases);
  const aj::Array noise = aj::random::normal(keys(2), {batch_size, 3, side, side}, aj::DType::f32);
  return {astype(waves, aj::DType::f32) + (0.5 * noise), labels};
}

void fine_tune(const char* source, const char* destination, const aj::onnx::Names& patterns) {
  const aj::onnx::Model model = aj::onnx::load(source);
  const aj::onnx::TensorInfo& input = model.inputs().at(0);
  const std::string& output = model.outputs().at(0).name;
  const std::int64_t side = input.shape.value().at(3).size.value_or(224);
  const auto batch_number = aj::jit([side](const aj::Array& seed) { return stripes(seed, side); });

  const auto report = [&](const char* when, const aj::onnx::Model& candidate) {
    double right = 0;
    for (int seed = steps; seed < steps + 4; ++seed) {
      const Batch unseen = batch_number(seed);
      const aj::Array logits = candidate.run({{input.name, unseen.images}}).at(output);
      right += mean(argmax(logits, 1) == unseen.labels).item() / 4;
    }
    std::cout << "Accuracy " << when << ": " << right << '\n';
  };

  // The parameters that `apply` is not given keep the model's own values, and so are frozen.
  Tensors trained = aj::onnx::split(model.parameters(), patterns).first;
  const auto loss = [&](const Tensors& parameters, const Batch& batch) {
    const aj::Array logits = model.apply(parameters, {{input.name, batch.images}}).at(output);
    return aj::nn::cross_entropy(logits, batch.labels);
  };
  const aj::optim::Optimiser optimiser = aj::optim::adam(aj::optim::cosine_decay(2e-3, steps));
  const auto step =
      aj::jit([&](const Tensors& parameters, const aj::optim::State& state, const Batch& batch) {
        const auto [value, gradient] = aj::value_and_grad(loss)(parameters, batch);
        return std::pair(value, optimiser.update(parameters, gradient, state));
      });

  report("before", model);
  aj::optim::State state = optimiser.init(trained);
  for (int number = 0; number < steps; ++number) {
    const auto [value, next] = step(trained, state, batch_number(number));
    std::tie(trained, state) = next;
    if (number % 10 == 0 || number == steps - 1)
      std::cout << "Step " << number << ": loss " << value.item() << '\n';
  }
  aj::onnx::save(model.with_weights(trained), destination);
  report("after", aj::onnx::load(destination));
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 3) {
      std::cerr << "usage: fine_tune_onnx MODEL.onnx TUNED.onnx [PATTERN...]\n";
      return 2;
    }
    const aj::onnx::Names given(argv + 3, argv + argc);
    fine_tune(argv[1], argv[2], given.empty() ? aj::onnx::Names{"layer4.1.*", "fc.*"} : given);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
