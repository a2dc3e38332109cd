// Trains a small convolutional network on Fashion-MNIST.
//
// Stop it at any time and run it again: it goes on from its checkpoint, and ends with the same
// bits.
#include <adjoin/adjoin.h>

#include <cstdio>
#include <string>

namespace {

namespace fs = std::filesystem;
namespace nn = aj::nn;
using aj::Array;
using Statistics = std::vector<nn::RunningStatistics>;

constexpr int batch_size = 128;
constexpr int steps_per_call = 25;
constexpr std::array channels = {1, 16, 32};
constexpr int classes = 10;
constexpr aj::DType f32 = aj::DType::f32;

constexpr const char* usage =
    "usage: fashion_mnist [FOLDER [CHECKPOINT [EPOCHS]]]\n"
    "FOLDER has the four IDX files. By default it is that of Debian's dataset-fashion-mnist.\n";

struct Block {
  Array kernel, scale, bias;
};

struct Weights {
  std::vector<Block> blocks;
  Array dense, bias;
};

struct Training {
  Weights weights;
  Statistics statistics;
  aj::optim::State optimiser;
};

Training start(const aj::optim::Optimiser& optimiser) {
  const Array keys = aj::random::split(aj::random::key(0), channels.size());
  Training state;
  for (std::size_t k = 0; k + 1 < channels.size(); ++k) {
    const int width = channels[k + 1];
    state.weights.blocks.push_back({nn::he_normal(keys(k), {width, channels[k], 3, 3}),
                                    aj::ones(width, f32), aj::zeros(width, f32)});
    state.statistics.push_back({aj::zeros(width, f32), aj::ones(width, f32)});
  }
  state.weights.dense = nn::glorot_uniform(keys(-1), {classes, channels.back() * 7 * 7});
  state.weights.bias = aj::zeros(classes, f32);
  state.optimiser = optimiser.init(state.weights);
  return state;
}

std::pair<Array, Statistics> predict(const Weights& weights, Statistics statistics,
                                     const Array& images, bool training) {
  Array x = expand_dims(images, 1);
  for (std::size_t k = 0; k < weights.blocks.size(); ++k) {
    const Block& block = weights.blocks[k];
    x = nn::conv(x, block.kernel, {.padding = 1});
    std::tie(x, statistics[k]) = nn::batch_norm(
        x, statistics[k], {.scale = block.scale, .bias = block.bias, .training = training});
    x = nn::max_pool(nn::relu(x), 2);
  }
  return {nn::linear(reshape(x, {x.shape(0), -1}), weights.dense, weights.bias), statistics};
}

std::pair<Training, Array> step(const aj::optim::Optimiser& optimiser, const Training& state,
                                const Array& images, const Array& labels) {
  const auto loss = [&](const Weights& weights) {
    const auto [logits, moved] = predict(weights, state.statistics, images, true);
    return std::pair(nn::cross_entropy(logits, labels), moved);
  };
  const auto [result, gradients] = aj::value_and_grad(loss, aj::has_aux)(state.weights);
  const auto [weights, optimiser_state] =
      optimiser.update(state.weights, gradients, state.optimiser);
  return {{weights, result.second, optimiser_state}, result.first};
}

aj::data::Dataset read(const fs::path& folder, const std::string& part) {
  aj::data::Paths paths = {folder / (part + "-images-idx3-ubyte"),
                           folder / (part + "-labels-idx1-ubyte")};
  for (fs::path& path : paths) {
    if (!exists(path)) path += ".gz";
  }
  return aj::data::from_idx(paths).normalise({0.286}, {0.353});
}

void show_progress(long done, long total, double loss) {
  const std::string bar(30 * done / total, '#');
  std::fprintf(stderr, "\r[%-30s] %ld/%ld  loss %.3f%s", bar.c_str(), done, total, loss,
               done == total ? "\n" : "");
}

Training train(const aj::data::Dataset& samples, int epochs, const fs::path& checkpoint) {
  const auto batches =
      samples.shuffle().batch(batch_size, aj::data::Remainder::drop).repeat(epochs);
  const long total = batches.size().value();
  const aj::data::Loader loader(batches, {.threads = 1});
  const auto optimiser = aj::optim::adamw(aj::optim::cosine_decay(0.005, total));
  Training state = start(optimiser);
  if (exists(checkpoint)) {
    const auto [saved, position] = aj::load(checkpoint, std::pair(state, loader.position()));
    state = saved;
    loader.restore(position);
    std::printf("Resuming at step %ld\n", state.optimiser.step.item<long>());
  }

  const auto advance = [&](const Array& /*i*/, const std::pair<Training, Array>& carried) {
    const aj::data::Batch batch = loader.next();
    return aj::cond(
        batch.found, [&] { return step(optimiser, carried.first, batch.data[0], batch.data[1]); },
        [&] { return carried; });
  };
  const auto run_steps = aj::jit(
      [&](const Training& before) {
        return aj::fori_loop(0, steps_per_call, advance, std::pair(before, aj::zeros({}, f32)));
      },
      {.donate_argnums = {0}});
  while (state.optimiser.step < total) {
    Array loss;
    std::tie(state, loss) = run_steps(state);
    aj::save(checkpoint, std::pair(state, loader.position()));
    show_progress(state.optimiser.step.item<long>(), total, loss.item());
  }
  return state;
}

double accuracy(const Training& state, const aj::data::Dataset& samples) {
  constexpr int rows = 250;
  const aj::data::Loader loader(samples.batch(rows));
  const auto add_batch = [&](const Array& /*i*/, const Array& right) {
    const aj::data::Batch batch = loader.next();
    const Array logits = predict(state.weights, state.statistics, batch.data[0], false).first;
    return right + sum((argmax(logits, 1) == batch.data[1]) & (aj::arange(rows) < batch.rows));
  };
  const long count = samples.size().value();
  const auto count_right =
      aj::jit([&] { return aj::fori_loop(0, (count + rows - 1) / rows, add_batch, 0); });
  return (count_right() / count).item();
}

}  // namespace

int main(int argc, char** argv) try {
  const fs::path folder = argc > 1 ? argv[1] : "/usr/share/datasets/fashion-mnist";
  const fs::path checkpoint = argc > 2 ? argv[2] : "fashion_mnist_cpp.safetensors";
  const int epochs = argc > 3 ? std::stoi(argv[3]) : 4;
  const aj::data::Dataset test_samples = read(folder, "t10k");
  const Training state = train(read(folder, "train"), epochs, checkpoint);
  std::printf("Test accuracy: %.2f%%\n", 100 * accuracy(state, test_samples));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n%s", error.what(), usage);
  return 1;
}
