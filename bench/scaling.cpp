// Gradient time over function time, from n to 100n, for the programs that make other
// differentiators quadratic. The ratio should stay flat.
#include <adjoin/adjoin.h>

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>

namespace {

using aj::Array;
using Program = Array (*)(const Array&);

Array indexed_loop(const Array& x) {
  const aj::Size n = x.shape(0);
  return aj::fori_loop(
      0, n, [&](const Array& i, const Array& y) { return aj::sin(y + x(i) * x(7 * i % n)); }, 0.0);
}

Array updates_in_place(const Array& x) {
  const auto relax = [](const Array& i, const Array& y) {
    return y.at(i).set(aj::sin(y(i - 1)) * y(i));
  };
  return aj::sum(aj::fori_loop(1, x.shape(0), relax, x));
}

Array while_loop(const Array& x) {
  using State = std::pair<Array, Array>;
  const auto goes_on = [&](const State& s) {
    return aj::logical_and(s.first < x.shape(0), s.second < 2);
  };
  const auto step = [&](const State& s) {
    return State(s.first + 1, aj::sin(s.second + x(s.first)));
  };
  return aj::while_loop(goes_on, step, std::pair(0, 0.0)).second;
}

Array linear_recursion(const Array& x) {
  const auto from = [&](const auto& rest, const Array& i) {
    return aj::cond(
        i < x.shape(0), [&] { return aj::sin(rest(i + 1) + x(i)); }, [] { return 0.0; });
  };
  return aj::function("from", from, 0.0)(0);
}

Array tree_recursion(const Array& x) {
  const auto between = [&](const auto& part, const Array& first, const Array& end) {
    const Array middle = aj::floor_divide(first + end, 2);
    const auto join = [&] { return aj::sin(part(first, middle) + part(middle, end)); };
    return aj::cond(end - first > 1, join, [&] { return x(first); });
  };
  return aj::function("between", between, 0.0)(0, x.shape(0));
}

/// The fastest of each, in microseconds, from runs that take turns.
std::pair<double, double> measure(Program program, std::int64_t n) {
  using Clock = std::chrono::steady_clock;
  const Array x = aj::linspace(0.1, 0.9, n);
  const auto function = aj::jit(program, {.threads = 1});
  const auto gradient = aj::jit(aj::grad(program), {.threads = 1});
  const auto time = [&](const auto& f) {
    const auto start = Clock::now();
    f(x);
    return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
  };
  std::pair best(time(function), time(gradient));
  for (int run = 0; run < 100; ++run)
    best = {std::min(best.first, time(function)), std::min(best.second, time(gradient))};
  return best;
}

void report(const char* name, Program program, std::int64_t smallest) {
  for (const std::int64_t n : {smallest, 10 * smallest, 100 * smallest}) {
    const auto [function, gradient] = measure(program, n);
    std::cout << std::left << std::setw(18) << (n == smallest ? name : "") << std::right
              << std::setw(8) << n << std::setw(14) << function << std::setw(14) << gradient
              << std::setw(8) << gradient / function << '\n';
  }
}

}  // namespace

int main() try {
  std::cout << std::fixed << std::setprecision(1)
            << "program                  n   function us   gradient us   ratio\n";
  report("indexed loop", indexed_loop, 1000);
  report("updates in place", updates_in_place, 1000);
  report("while", while_loop, 1000);
  report("linear recursion", linear_recursion, 300);
  report("tree recursion", tree_recursion, 1000);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
