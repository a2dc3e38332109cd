// Branches, loops, and the sequences and optionals that they pass around.
#include "adjoin/control.h"

#include <algorithm>
#include <limits>

#include "api/interop.h"
#include "onnx/evaluate.h"
#include "onnx/ops/table.h"
#include "trace/tracer.h"

namespace adjoin::onnx {
namespace {

Arrays tensors_in(std::span<const Value> values) {
  Arrays tensors;
  for (const Value& value : values) {
    if (!value.tensor) {
      reject(ErrorKind::trace,
             "a sequence cannot pass through a branch or loop that is decided at run time; call "
             "`run`, or `apply` outside jit");
    }
    tensors.push_back(*value.tensor);
  }
  return tensors;
}

template <class A, class B>
Values joined(const A& first, const B& second) {
  Values values(first.begin(), first.end());
  values.insert(values.end(), second.begin(), second.end());
  return values;
}

Values branch(const Call& call) {
  const auto run = [&](bool is_true) {
    return evaluate_subgraph(call, call.graph(is_true ? "then_branch" : "else_branch"), {});
  };
  const Array condition = call.scalar(0);
  if (interop::has_value(condition)) return run(condition.item<bool>());
  const Arrays results = cond(
      condition, [&] { return tensors_in(run(true)); }, [&] { return tensors_in(run(false)); });
  return {results.begin(), results.end()};
}

/// A size, split into the terms of a sum.
struct SizeTerms {
  explicit SizeTerms(const Size& size) {
    add(trace::Trace::current()->value(size));
    std::ranges::sort(others);
  }

  void add(const ir::Value* term) {
    if (term->is_constant()) {
      constant += term->scalar.as_int();
    } else if (const ir::Op* sum = term->defined_by(ir::OpCode::add)) {
      for (const ir::Value* operand : sum->operands) add(operand);
    } else {
      others.push_back(term);
    }
  }

  std::int64_t constant = 0;
  std::vector<const ir::Value*> others;
};

/// Refuses loop state that visibly grows, as from n to n + 1. Tracing would compare those dynamic
/// sizes only at run time, which is too late for exported code.
Arrays without_growth(const Arrays& state, Arrays next) {
  for (std::size_t k = 0; interop::is_tracing() && k < state.size(); ++k) {
    for (int axis = 0; axis < std::min(state[k].ndim(), next[k].ndim()); ++axis) {
      const SizeTerms before(state[k].shape(axis));
      const SizeTerms after(next[k].shape(axis));
      const bool differs = after.others == before.others
                               ? after.constant != before.constant
                               : after.constant >= before.constant &&
                                     std::ranges::includes(after.others, before.others);
      if (!differs) continue;
      reject(
          ErrorKind::shape,
          "the loop's state number {} changes its size along axis {}, which compiled code cannot "
          "follow; call `run`, or export the model with a scan output in its place",
          k, axis);
    }
  }
  return next;
}

class Loop {
 public:
  explicit Loop(const Call& call)
      : call_(call),
        body_(call.graph("body")),
        limit_(call.has(0) ? call.scalar(0) : Array(std::numeric_limits<std::int64_t>::max())),
        starts_(call.has(1) ? call.scalar(1) : Array(true)),
        initial_(call.values().begin() + std::min<std::ptrdiff_t>(2, std::ssize(call.values())),
                 call.values().end()) {
    require_count(body_.outputs.size(), 1 + std::max(initial_.size(), call.node().outputs.size()),
                  "the body's output list");
  }

  Values run() const {
    const bool has_sequences = std::ranges::any_of(
        initial_, [](const Value& value) { return value.sequence.has_value(); });
    if (!interop::is_tracing() || has_sequences) return unrolled();
    try {
      return traced();
    } catch (const ShapeError&) {
      // The state may be growing. Under a derivative outside `jit` the values are known, so unroll
      // the loop.
      if (!has_values()) throw;
      return unrolled();
    }
  }

 private:
  struct MayEndEarly : std::exception {};
  struct Step {
    Array goes_on;
    Values state;
    Arrays outputs;
  };

  Step step(const Array& index, const Values& state) const {
    const Values results =
        evaluate_subgraph(call_, body_, joined(Values{asarray(index), Array(true)}, state));
    const std::span<const Value> rest = std::span(results).subspan(1);
    const Array said = Call(call_.node(), call_.scope(), {results.front()}).scalar(0);
    // If the loop has no condition among its inputs, ONNX ignores the condition that the body
    // gives.
    return {call_.has(1) ? said : Array(true),
            {rest.begin(), rest.begin() + std::ssize(state)},
            tensors_in(rest.subspan(state.size()))};
  }

  bool has_values() const {
    const auto has_value = [](const Value& x) {
      return !x.tensor || interop::has_value(*x.tensor);
    };
    const auto names_a_value = [&](const std::string& name) {
      return has_value(call_.scope()[name]);
    };
    return std::ranges::all_of(call_.values(), has_value) &&
           std::ranges::all_of(call_.node().captures, names_a_value);
  }

  Values traced() const {
    if (!call_.has(0) || interop::is_traced(starts_) || !starts_.item<bool>()) return conditional();
    try {
      return counted(maximum(limit_, 0), true);
    } catch (const MayEndEarly&) {
      return conditional();
    }
  }

  bool has_outputs() const { return body_.outputs.size() > 1 + initial_.size(); }

  /// One step at a time, so that the state may change its shape.
  Values unrolled() const {
    const auto holds = [&](const Array& condition) {
      if (interop::has_value(condition)) return condition.item<bool>();
      throw NotKnown(call_.values().at(0).sources,
                     "a loop over a sequence needs a known length; compile without dynamic_axes, "
                     "or call `run`");
    };
    Step last{starts_, initial_};
    std::vector<Arrays> rows(body_.outputs.size() - 1 - initial_.size());
    for (std::int64_t index = 0; holds(last.goes_on & (index < limit_)); ++index) {
      last = step(index, last.state);
      for (std::size_t k = 0; k < rows.size(); ++k) rows[k].push_back(last.outputs[k]);
    }
    // Only tracing the body tells the types of outputs that have no rows.
    if (has_outputs() && rows.front().empty()) return counted(0, false);
    for (const Arrays& output : rows) last.state.emplace_back(stack(output));
    return last.state;
  }

  Values counted(const Size& count, bool must_not_end) const {
    const auto body = [&](const Arrays& state, const Array& index) {
      const Step next = step(index, {state.begin(), state.end()});
      if (must_not_end && (interop::is_traced(next.goes_on) || !next.goes_on.item<bool>()))
        throw MayEndEarly();
      return std::pair(without_growth(state, tensors_in(next.state)), next.outputs);
    };
    const auto [state, outputs] = scan(body, tensors_in(initial_), count_up(count));
    return joined(state, outputs);
  }

  Values conditional() const {
    struct State {
      Array index;
      Array goes_on;
      Arrays carried;
    };
    const auto body = [&](const State& state) {
      const Step next = step(state.index, {state.carried.begin(), state.carried.end()});
      return State{state.index + 1, next.goes_on,
                   without_growth(state.carried, tensors_in(next.state))};
    };
    const auto goes_on = [&](const State& state) { return state.goes_on & (state.index < limit_); };
    const State last = while_loop(goes_on, body, State{0, starts_, tensors_in(initial_)});
    if (!has_outputs()) return {last.carried.begin(), last.carried.end()};
    // The first run only counted the iterations. A second, of known length, collects the scan
    // outputs.
    if (draws_numbers(body_)) {
      reject(
          ErrorKind::trace,
          "a loop with random ops, a condition and scan outputs cannot be traced; call `run`, or "
          "`apply` outside any transform");
    }
    return counted(last.index, false);
  }

  static bool draws_numbers(const Graph& graph) {
    return std::ranges::any_of(graph.nodes, [](const Node& node) {
      if (node.function) return draws_numbers(node.function->body);
      for (const auto& [name, attribute] : node.attributes) {
        const auto* inner = std::get_if<std::shared_ptr<const Graph>>(&attribute);
        if (inner && draws_numbers(**inner)) return true;
      }
      return node.op && node.op->has(draws);
    });
  }

  const Call& call_;
  const Graph& body_;
  Array limit_;
  Array starts_;
  Values initial_;
};

Values scan_along(const Call& call) {
  const Graph& body = call.graph("body");
  const Arrays given = call.tensors();
  const std::int64_t scanned = call.integer("num_scan_inputs");
  const std::int64_t carried = std::ssize(given) - scanned;
  if (scanned < 1 || carried < 0 || carried > std::ssize(body.outputs)) {
    reject(ErrorKind::value, "num_scan_inputs is {}, which does not fit {} inputs; check the model",
           scanned, given.size());
  }
  Arrays inputs(given.begin() + carried, given.end());
  const Integers input_axes = call.integers("scan_input_axes", scanned, 0);
  const Integers is_backward = call.integers("scan_input_directions", scanned, 0);
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    inputs[k] = moveaxis(inputs[k], resolve_axis(input_axes[k], inputs[k].ndim()), 0);
    if (is_backward[k] != 0) inputs[k] = flip(inputs[k], 0);
  }
  const auto step = [&](const Arrays& state, const Arrays& rows) {
    const Arrays results = tensors_in(evaluate_subgraph(call, body, joined(state, rows)));
    return std::pair(Arrays(results.begin(), results.begin() + carried),
                     Arrays(results.begin() + carried, results.end()));
  };
  auto [state, outputs] = scan(step, Arrays(given.begin(), given.begin() + carried), inputs);
  const Integers output_axes = call.integers("scan_output_axes", outputs.size(), 0);
  const Integers is_prepended = call.integers("scan_output_directions", outputs.size(), 0);
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    if (is_prepended[k] != 0) outputs[k] = flip(outputs[k], 0);
    outputs[k] = moveaxis(outputs[k], 0, resolve_axis(output_axes[k], outputs[k].ndim()));
  }
  return joined(state, outputs);
}

Values as_sequence(Arrays tensors) {
  Value value;
  value.sequence = std::move(tensors);
  return {value};
}

/// The position in the sequence (input 0) that `input` gives. By default, the last valid position.
std::int64_t place_in_sequence(const Call& call, std::size_t input, bool may_be_end) {
  const auto length = std::ssize(call.sequence(0));
  const std::int64_t last = may_be_end ? length : length - 1;
  const Integers given = call.has(input) ? call.known(input) : Integers{last};
  require_count(given.size(), 1, "the position");
  if (given[0] < -length || given[0] > last || last < 0) {
    reject(ErrorKind::index, "position {} is out of range for a sequence of {}; check the inputs",
           given[0], length);
  }
  return given[0] < 0 ? given[0] + length : given[0];
}

Values inserted(const Call& call) {
  Arrays tensors = call.sequence(0);
  tensors.insert(tensors.begin() + place_in_sequence(call, 2, true), call[1]);
  return as_sequence(tensors);
}

Values erased(const Call& call) {
  Arrays tensors = call.sequence(0);
  tensors.erase(tensors.begin() + place_in_sequence(call, 1, false));
  return as_sequence(tensors);
}

Array concatenated(const Call& call) {
  const Arrays& tensors = call.sequence(0);
  const int rank = tensors.empty() ? 1 : tensors.front().ndim();
  return call.flag("new_axis") ? stack(tensors, call.axis(rank + 1))
                               : concat(tensors, call.axis(rank));
}

Values content(const Call& call) {
  if (!call.has(0))
    reject(ErrorKind::value, "the optional is empty; test it with OptionalHasElement");
  return call.values();
}

}  // namespace

Ops control_ops() {
  return {
      {"If", 1, branch, has_subgraphs},
      {"Loop", 1, [](const Call& call) { return Loop(call).run(); }, has_subgraphs},
      {"Scan", 9, scan_along, has_subgraphs},
      {"SequenceEmpty", 11, [](const Call&) { return as_sequence({}); }, discrete},
      {"SequenceConstruct", 11, [](const Call& call) { return as_sequence(call.tensors()); }},
      {"SequenceInsert", 11, inserted},
      {"SequenceErase", 11, erased},
      {"SequenceAt", 11,
       [](const Call& call) { return call.sequence(0)[place_in_sequence(call, 1, false)]; }},
      {"SequenceLength", 11, [](const Call& call) { return Array(std::ssize(call.sequence(0))); },
       discrete | reads_only_shape},
      {"ConcatFromSequence", 11, concatenated},
      {"OptionalHasElement", 15, [](const Call& call) { return Array(call.has(0)); },
       discrete | reads_only_shape},
      {"OptionalGetElement", 15, content},
  };
}

}  // namespace adjoin::onnx
