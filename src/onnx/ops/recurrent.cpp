// RNN, GRU and LSTM: one loop over time, with a cell for each.
#include "adjoin/control.h"
#include "adjoin/products.h"
#include "onnx/ops/table.h"

namespace adjoin::onnx {
namespace {

/// The weights and activations of one direction.
class Direction {
 public:
  Direction(const Call& call, int number, const Names& usual_activations)
      : call_(call), number_(number), recurrent_(transpose(call[2](number))) {
    const Size width = recurrent_.shape(1);
    const Array biases = call.has(3) ? call[3](number) : zeros(2 * width, recurrent_.dtype());
    const Arrays halves = adjoin::split(biases, 2);
    input_bias_ = halves[0];
    recurrent_bias_ = halves[1];
    read_activations(usual_activations);
  }

  /// The input's part of all the gates, for all steps in one product.
  Array projected(const Array& x) const {
    return matmul(x, transpose(call_[1](number_))) + input_bias_;
  }

  /// The state's part of the gates from `first` up to `end`.
  Array recurrent(const Array& hidden, int first, int end) const {
    const Size size = recurrent_.shape(0);
    const Window columns = window(first * size, (end - first) * size);
    return matmul(hidden, along(recurrent_, 1, columns)) + recurrent_bias_(columns);
  }

  Array clipped(const Array& x) const {
    return call_.has("clip") ? clip(x, -call_.number("clip"), call_.number("clip")) : x;
  }

  Array activate(std::size_t which, const Array& x) const {
    const auto& [name, alpha, beta] = activations_[which];
    return activation(name, x, alpha, beta);
  }

  const Call& call() const { return call_; }
  int number() const { return number_; }

 private:
  struct Activation {
    std::string name;
    std::optional<double> alpha;
    std::optional<double> beta;
  };

  /// activation_alpha and activation_beta have entries only for the activations that take them.
  void read_activations(const Names& usual) {
    Names names = usual;
    names.insert(names.end(), usual.begin(), usual.end());
    if (call_.has("activations")) names = call_.get<Names>("activations");
    const std::size_t end = (number_ + 1) * usual.size();
    if (names.size() < end) require_count(names.size(), end, "the list of activations");
    std::array<std::size_t, 2> used = {};
    const auto next = [&](std::string_view list, std::size_t& count) -> std::optional<double> {
      if (!call_.has(list) || count >= call_.get<Floats>(list).size()) return std::nullopt;
      return call_.get<Floats>(list)[count++];
    };
    for (const std::string& name : std::span(names).first(end)) {
      Activation& entry = activations_.emplace_back(Activation{name});
      const bool takes_both = name == "Affine" || name == "ScaledTanh" || name == "HardSigmoid";
      if (takes_both || name == "LeakyRelu" || name == "ThresholdedRelu" || name == "Elu")
        entry.alpha = next("activation_alpha", used[0]);
      if (takes_both) entry.beta = next("activation_beta", used[1]);
    }
    activations_.erase(activations_.begin(), activations_.end() - std::ssize(usual));
  }

  const Call& call_;
  int number_;
  Array recurrent_;
  Array input_bias_;
  Array recurrent_bias_;
  std::vector<Activation> activations_;
};

/// Gives the next state from one step's projected input and the state. A state's first array is the
/// output.
using Cell = Arrays (*)(const Direction&, const Array&, const Arrays&);

Arrays simple_cell(const Direction& layer, const Array& input, const Arrays& state) {
  return {layer.activate(0, layer.clipped(input + layer.recurrent(state[0], 0, 1)))};
}

Arrays gru_cell(const Direction& layer, const Array& input, const Arrays& state) {
  const Array& hidden = state[0];
  const Arrays inputs = adjoin::split(input, 3, -1);
  const Arrays gates = adjoin::split(layer.recurrent(hidden, 0, 2), 2, -1);
  const Array update = layer.activate(0, layer.clipped(inputs[0] + gates[0]));
  const Array reset = layer.activate(0, layer.clipped(inputs[1] + gates[1]));
  const Array recalled = layer.call().flag("linear_before_reset")
                             ? reset * layer.recurrent(hidden, 2, 3)
                             : layer.recurrent(reset * hidden, 2, 3);
  const Array candidate = layer.activate(1, layer.clipped(inputs[2] + recalled));
  return {((1 - update) * candidate) + (update * hidden)};
}

Arrays lstm_cell(const Direction& layer, const Array& input, const Arrays& state) {
  enum Gate : std::uint8_t { in, out, forget, candidate };
  const Call& call = layer.call();
  const Arrays sums = adjoin::split(input + layer.recurrent(state[0], 0, 4), 4, -1);
  const auto gate = [&](Gate which, const Array& cell) {
    if (!call.has(7)) return layer.activate(0, layer.clipped(sums[which]));
    const Array peephole = adjoin::split(call[7](layer.number()), 3)[which];
    return layer.activate(0, layer.clipped(sums[which] + (peephole * cell)));
  };
  const Array written = gate(in, state[1]);
  const Array kept = call.flag("input_forget") ? 1 - written : gate(forget, state[1]);
  const Array cell =
      (kept * state[1]) + (written * layer.activate(1, layer.clipped(sums[candidate])));
  return {gate(out, cell) * layer.activate(2, cell), cell};
}

/// Gives the outputs of all steps, and then the last state.
Arrays run_direction(const Direction& layer, Cell cell, const Array& x, const Arrays& initial,
                     bool is_reversed) {
  const Call& call = layer.call();
  const auto step = [&](const Arrays& state, const std::pair<Array, Array>& timed_input) {
    Arrays next = cell(layer, timed_input.second, state);
    if (!call.has(4)) return std::pair(next, next[0]);
    const Array is_within = expand_dims(timed_input.first < call[4], 1);
    for (std::size_t k = 0; k < next.size(); ++k) next[k] = where(is_within, next[k], state[k]);
    return std::pair(next, where(is_within, next[0], 0));
  };
  auto [results, outputs] = scan(step, initial, std::pair(count_up(x.shape(0)), layer.projected(x)),
                                 {.reverse = is_reversed});
  results.insert(results.begin(), outputs);
  return results;
}

Values recur(const Call& call, Cell cell, std::size_t state_count, const Names& activations) {
  for (const std::size_t input : {0, 1, 2}) require_rank(call[input], 3, 3, "each of X, W and R");
  const bool is_batch_first = call.flag("layout");
  const auto swapped = [&](const Array& y) { return is_batch_first ? swapaxes(y, 0, 1) : y; };
  const Array x = swapped(call[0]);
  const std::size_t way = call.choice("direction", {"forward", "reverse", "bidirectional"});
  std::vector<Arrays> results(1 + state_count);
  for (int number = 0; number < (way == 2 ? 2 : 1); ++number) {
    Arrays initial;
    for (std::size_t input = 5; input < 5 + state_count; ++input) {
      initial.push_back(call.has(input) ? swapped(call[input])(number)
                                        : zeros({x.shape(1), call[2].shape(2)}, x.dtype()));
    }
    const Arrays own = run_direction(Direction(call, number, activations), cell, x, initial,
                                     way == 1 || number == 1);
    for (std::size_t k = 0; k < own.size(); ++k) results[k].push_back(own[k]);
  }
  const Array outputs = stack(results[0], 1);
  Values values = {is_batch_first ? moveaxis(outputs, 2, 0) : outputs};
  for (std::size_t k = 1; k < results.size(); ++k) values.emplace_back(swapped(stack(results[k])));
  return values;
}

}  // namespace

Ops recurrent_ops() {
  return {
      {"RNN", 7, [](const Call& call) { return recur(call, simple_cell, 1, {"Tanh"}); }},
      {"GRU", 7, [](const Call& call) { return recur(call, gru_cell, 1, {"Sigmoid", "Tanh"}); }},
      {"LSTM", 7,
       [](const Call& call) { return recur(call, lstm_cell, 2, {"Sigmoid", "Tanh", "Tanh"}); }},
  };
}

}  // namespace adjoin::onnx
