#include "trace/record/sweep.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "array/location.h"

namespace adjoin::record {
namespace {

using detail::entries_per_chunk;

/// The derivatives of several rows or columns of a Jacobian, which share a sweep.
struct Lanes {
  static constexpr std::size_t count = 8;

  friend Lanes operator+(Lanes a, const Lanes& b) {
    for (std::size_t k = 0; k < count; ++k) a.lanes[k] += b.lanes[k];
    return a;
  }
  friend Lanes operator*(Lanes a, double factor) {
    for (double& lane : a.lanes) lane *= factor;
    return a;
  }
  friend Lanes operator/(Lanes a, double divisor) {
    for (double& lane : a.lanes) lane /= divisor;
    return a;
  }
  Lanes operator-() const { return *this * -1; }

  std::array<double, count> lanes{};
};

/// Longer records take one sweep for each row or column, to save memory.
constexpr Place most_entries_for_lanes = 1U << 22U;

/// `a / b`. The reciprocal does not wait for `a`, which the sweep has only just computed.
template <class T>
T quotient(const T& a, double b) {
  return std::abs(b) > 0x1p-1000 && std::abs(b) < 0x1p1000 ? a * (1 / b) : a / b;
}

class Slopes {
 public:
  /// False if no derivative passes through that operand.
  bool find(const Entry& entry, int operand, double& value) const {
    const Slope& slope = all_[(3 * static_cast<std::size_t>(op_of(entry))) + operand];
    if (slope.is_zero()) return false;
    value = slope.at(entry.x, entry.y);
    return value != 0 || !slope.selects();
  }

 private:
  const Slope* all_ = &Slope::of({}, 0);
};

enum class Entries : std::uint8_t { reached, all };

template <class T>
class Sweep {
 public:
  explicit Sweep(const Record& record)
      : record_(record),
        memory_(DType::u8, {std::int64_t{record.size()} * std::int64_t{sizeof(T) + 1}},
                trace::here()),
        derivatives_(reinterpret_cast<T*>(memory_.data())),
        is_reached_(reinterpret_cast<bool*>(derivatives_ + record.size())) {}

  void clear() { std::memset(memory_.data(), 0, memory_.bytes()); }

  T& seed(Place place) {
    is_reached_[place] = place != 0;
    return derivatives_[place];
  }
  T at(Place place) const { return place == 0 ? T() : derivatives_[place]; }

  template <Entries Swept>
  void run_backwards() {
    for (Place end = record_.size(); end > 1;) {
      const Place first = std::max<Place>(1, (end - 1) / entries_per_chunk * entries_per_chunk);
      end = reverse_arithmetic<Swept>(first, end);
      if (end == first) continue;
      const Entry& e = record_[--end];
      for (const int operand : {0, 1}) {
        const Place to = operand == 0 ? e.a : e.b;
        double slope = 0;
        if (to == 0 || !slopes_.find(e, operand, slope)) continue;
        derivatives_[to] = derivatives_[to] + derivatives_[end] * slope;
        is_reached_[to] = true;
      }
    }
  }

  /// Goes back within one chunk until it meets another kind of op, and gives the new end. These ops
  /// are most of any record, and a test holds them to the op table. With no call in the loop, its
  /// values stay in registers.
  template <Entries Swept>
  [[gnu::noinline]] Place reverse_arithmetic(Place first, Place end) {
    T* const d = derivatives_;
    bool* const is_reached = is_reached_;
    const Entry* next = &record_[end - 1] + 1;
    // Most entries use the one before, whose derivative then need not come back through memory.
    T next_g = d[end - 1];
    for (std::size_t place = end - 1; place >= first; --place) {
      const Entry& e = *--next;
      const T g = std::exchange(next_g, d[place - 1]);
      if (Swept == Entries::reached && !is_reached[place]) continue;
      const auto add = [&](std::size_t to, const T& term) {
        if (to == 0) return;
        if (to == place - 1) {
          d[to] = next_g = next_g + term;
        } else {
          d[to] = d[to] + term;
        }
        if (Swept == Entries::reached) is_reached[to] = true;
      };
      const ScalarOp op = op_of(e);
      const Place a = e.a;
      const Place b = e.b;
      if (op == ScalarOp::multiply) [[likely]] {
        const double x = e.x;
        add(a, g * e.y);
        add(b, g * x);
      } else if (op <= ScalarOp::subtract) {
        add(a, g);
        add(b, op == ScalarOp::add ? g : -g);
      } else if (op == ScalarOp::divide) {
        const T divided = quotient(g, e.y);
        add(a, divided);
        if (b != 0) add(b, divided * -(e.x / e.y));
      } else if (op == ScalarOp::negate || op == ScalarOp::exp) {
        add(a, op == ScalarOp::exp ? g * e.y : -g);
      } else if (op == ScalarOp::sqrt || op == ScalarOp::log) {
        add(a, quotient(g, op == ScalarOp::log ? e.x : 2 * e.y));
      } else if (op != ScalarOp::element) {
        return place + 1;
      }
    }
    return first;
  }

  void run_forwards() {
    T* const d = derivatives_;
    bool* const is_reached = is_reached_;
    d[0] = T();
    for (Place place = 1; place < record_.size(); ++place) {
      const Entry& e = record_[place];
      const ScalarOp op = op_of(e);
      if (op == ScalarOp::element) continue;
      const bool has_a = is_reached[e.a];
      const bool has_b = is_reached[e.b];
      if (!has_a && !has_b) continue;
      is_reached[place] = true;
      if (op == ScalarOp::multiply) {
        d[place] = (has_a ? d[e.a] * e.y : T()) + (has_b ? d[e.b] * e.x : T());
      } else if (op == ScalarOp::add) {
        d[place] = d[e.a] + d[e.b];
      } else if (op == ScalarOp::subtract) {
        d[place] = d[e.a] + -d[e.b];
      } else if (op == ScalarOp::divide) {
        d[place] = quotient(has_b ? d[e.a] + d[e.b] * -(e.x / e.y) : d[e.a], e.y);
      } else if (op == ScalarOp::negate) {
        d[place] = -d[e.a];
      } else {
        std::array<double, 2> slopes{};
        const bool in_a = has_a && slopes_.find(e, 0, slopes[0]);
        const bool in_b = has_b && slopes_.find(e, 1, slopes[1]);
        is_reached[place] = in_a || in_b;
        d[place] = (in_a ? d[e.a] * slopes[0] : T()) + (in_b ? d[e.b] * slopes[1] : T());
      }
    }
  }

  void run(bool is_forward) { is_forward ? run_forwards() : run_backwards<Entries::reached>(); }

 private:
  const Record& record_;
  Slopes slopes_;
  ir::Tensor memory_;
  T* derivatives_;
  bool* is_reached_;
};

std::vector<double> swept(const Record& record, bool is_forward, std::span<const Place> from,
                          std::span<const double> seeds, std::span<const Place> to,
                          Entries entries = Entries::reached) {
  Sweep<double> sweep(record);
  sweep.clear();
  for (std::size_t k = 0; k < from.size(); ++k) {
    if (seeds[k] != 0) sweep.seed(from[k]) += seeds[k];
  }
  entries == Entries::all ? sweep.run_backwards<Entries::all>() : sweep.run(is_forward);
  std::vector<double> results;
  results.reserve(to.size());
  for (const Place place : to) results.push_back(sweep.at(place));
  return results;
}

}  // namespace

std::vector<double> Linearisation::push(std::span<const double> tangents) const {
  return swept(*record, true, inputs, tangents, outputs);
}

std::vector<double> Linearisation::pull(std::span<const double> cotangents) const {
  // Which entries are reached matters only if a slope is not finite, and that shows in the result.
  std::vector<double> slopes = swept(*record, false, outputs, cotangents, inputs, Entries::all);
  if (std::ranges::all_of(slopes, [](double x) { return std::isfinite(x); })) return slopes;
  return swept(*record, false, outputs, cotangents, inputs);
}

std::vector<double> Linearisation::jacobian() const {
  const bool is_forward = inputs.size() <= outputs.size();
  const std::span<const Place> from = is_forward ? inputs : outputs;
  const std::span<const Place> to = is_forward ? outputs : inputs;
  std::vector<double> matrix(inputs.size() * outputs.size());
  const auto element = [&](std::size_t seed, std::size_t k) -> double& {
    return matrix[is_forward ? (k * inputs.size()) + seed : (seed * inputs.size()) + k];
  };
  std::vector<bool> is_done(from.size());
  if (from.size() > 2 && record->size() <= most_entries_for_lanes) {
    Sweep<Lanes> sweep(*record);
    for (std::size_t first = 0; first < from.size(); first += Lanes::count) {
      const std::size_t count = std::min(Lanes::count, from.size() - first);
      sweep.clear();
      for (std::size_t lane = 0; lane < count; ++lane)
        sweep.seed(from[first + lane]).lanes[lane] = 1;
      sweep.run(is_forward);
      for (std::size_t lane = 0; lane < count; ++lane) {
        // A lane is reached when its neighbours are, which matters only if a slope is not finite.
        bool is_finite = true;
        for (std::size_t k = 0; k < to.size(); ++k)
          is_finite &= std::isfinite(element(first + lane, k) = sweep.at(to[k]).lanes[lane]);
        is_done[first + lane] = is_finite;
      }
    }
  }
  for (std::size_t seed = 0; seed < from.size(); ++seed) {
    if (is_done[seed]) continue;
    const std::vector<double> line =
        swept(*record, is_forward, from.subspan(seed, 1), std::array{1.0}, to);
    for (std::size_t k = 0; k < to.size(); ++k) element(seed, k) = line[k];
  }
  return matrix;
}

}  // namespace adjoin::record
