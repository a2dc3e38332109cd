// Edmonds and Karp's maximum flow, with each vertex split into two that an edge of its weight
// joins.
#include "passes/optimise/minimum_cut.h"

#include <algorithm>
#include <limits>

namespace adjoin::passes {
namespace {

class FlowNetwork {
 public:
  static constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max() / 2;
  static constexpr std::size_t source = 0;
  static constexpr std::size_t sink = 1;

  explicit FlowNetwork(std::size_t nodes) : leaving_(nodes) {}

  void connect(std::size_t from, std::size_t to, std::int64_t capacity) {
    leaving_[from].push_back(edges_.size());
    edges_.push_back({to, capacity});
    leaving_[to].push_back(edges_.size());
    edges_.push_back({from, 0});
  }

  void saturate() {
    for (search(); is_reached(sink); search()) {
      std::int64_t flow = unbounded;
      for (std::size_t node = sink; node != source; node = edges_[arrival_[node] ^ 1U].to)
        flow = std::min(flow, edges_[arrival_[node]].room);
      for (std::size_t node = sink; node != source; node = edges_[arrival_[node] ^ 1U].to) {
        edges_[arrival_[node]].room -= flow;
        edges_[arrival_[node] ^ 1U].room += flow;
      }
    }
  }

  /// Whether the last search found room for more flow to this node.
  bool is_reached(std::size_t node) const { return node == source || arrival_[node] != nowhere; }

 private:
  static constexpr std::size_t nowhere = std::numeric_limits<std::size_t>::max();

  /// Edges 2k and 2k + 1 are each other's reverse.
  struct Edge {
    std::size_t to;
    std::int64_t room;
  };

  void search() {
    arrival_.assign(leaving_.size(), nowhere);
    std::vector<std::size_t> queue = {source};
    for (std::size_t next = 0; next < queue.size(); ++next) {
      for (const std::size_t edge : leaving_[queue[next]]) {
        if (edges_[edge].room == 0 || is_reached(edges_[edge].to)) continue;
        arrival_[edges_[edge].to] = edge;
        queue.push_back(edges_[edge].to);
      }
    }
  }

  std::vector<Edge> edges_;
  std::vector<std::vector<std::size_t>> leaving_;
  std::vector<std::size_t> arrival_;
};

}  // namespace

std::vector<bool> minimum_cut(const std::vector<WeightedVertex>& vertices) {
  const auto entry = [](std::size_t vertex) { return (2 * vertex) + 2; };
  const auto exit = [](std::size_t vertex) { return (2 * vertex) + 3; };
  FlowNetwork network(entry(vertices.size()));
  for (std::size_t k = 0; k < vertices.size(); ++k) {
    network.connect(entry(k), exit(k), vertices[k].weight);
    if (vertices[k].inputs.empty())
      network.connect(FlowNetwork::source, entry(k), FlowNetwork::unbounded);
    for (const std::size_t input : vertices[k].inputs)
      network.connect(exit(input), entry(k), FlowNetwork::unbounded);
    if (vertices[k].is_sink) network.connect(exit(k), FlowNetwork::sink, FlowNetwork::unbounded);
  }
  network.saturate();
  std::vector<bool> is_cut(vertices.size());
  for (std::size_t k = 0; k < vertices.size(); ++k)
    is_cut[k] = network.is_reached(entry(k)) && !network.is_reached(exit(k));
  return is_cut;
}

}  // namespace adjoin::passes
