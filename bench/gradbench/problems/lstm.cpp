// How well a stack of LSTM layers, with diagonal weights, predicts each next item of a sequence.
#include "problem.h"

namespace gradbench {
namespace {

/// Each array has one row for each layer, and then the four gates.
struct Layers {
  Array weights;
  Array biases;
};

struct Network {
  Layers layers;
  Array ends;  // Three rows: the input's weight, and the output's weight and bias.
};

struct Memory {
  Array hidden;
  Array cell;
};

std::pair<Array, Memory> run_layer(const Array& input, const std::pair<Layers, Memory>& layer) {
  const auto& [w, v] = layer.first;
  const Memory& before = layer.second;
  const Array forget = aj::sigmoid(input * w(0) + v(0));
  const Array admit = aj::sigmoid(before.hidden * w(1) + v(1));
  const Array emit = aj::sigmoid(input * w(2) + v(2));
  const Array change = aj::tanh(before.hidden * w(3) + v(3));
  const Array cell = before.cell * forget + admit * change;
  const Array hidden = emit * aj::tanh(cell);
  return {hidden, {hidden, cell}};
}

Array loss(const Network& network, const Memory& initial, const Array& sequence) {
  const auto step = [&](const Memory& memory, const Array& t) {
    const Array input = sequence(t) * network.ends(0);
    const auto [output, next] = aj::scan(run_layer, input, std::pair(network.layers, memory));
    const Array y = output * network.ends(1) + network.ends(2);
    const Array log_probabilities = y - aj::log(2 + aj::sum(aj::exp(y)));
    return std::pair(next, aj::sum(sequence(t + 1) * log_probabilities));
  };
  const Array scores = aj::scan(step, initial, aj::arange(sequence.shape(0) - 1)).second;
  return -aj::mean(scores) / sequence.shape(1);
}

template <class F>
auto measure(F function, const Input& input, Timer& timer) {
  const Array sequence = input["sequence"].reals({any, any});
  if (sequence.shape(0).value() < 2) input["sequence"].reject("have at least two rows");
  const std::int64_t width = sequence.shape(1).value();
  const std::int64_t depth = input["state"].length() / 2;
  const Array state = aj::reshape(input["state"].reals({2 * depth, width}), {depth, 2, width});
  const Array main =
      aj::reshape(input["main_params"].reals({2 * depth, 4 * width}), {depth, 2, 4, width});
  const Network network = {.layers = {main(aj::slice(), 0), main(aj::slice(), 1)},
                           .ends = input["extra_params"].reals({3, width})};
  return timer.measure(function, network, Memory{state(aj::slice(), 0), state(aj::slice(), 1)},
                       sequence);
}

Array flat_gradient(const Network& network, const Memory& initial, const Array& sequence) {
  const Network gradient = aj::grad(loss)(network, initial, sequence);
  const Array main = aj::stack({gradient.layers.weights, gradient.layers.biases}, 1);
  return aj::concat({aj::reshape(main, -1), aj::reshape(gradient.ends, -1)});
}

Json objective(const Input& input, Timer& timer) { return measure(loss, input, timer); }
Json jacobian(const Input& input, Timer& timer) { return measure(flat_gradient, input, timer); }

}  // namespace

Problem lstm() { return {{"objective", objective}, {"jacobian", jacobian}}; }

}  // namespace gradbench
