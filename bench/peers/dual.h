// Dual numbers, which nest to give forward derivatives of any order.
#pragma once

#include <cmath>
#include <concepts>

namespace by_hand {

template <class T>
struct Dual {
  Dual() = default;
  template <std::convertible_to<T> Constant>
  Dual(const Constant& constant) : value(constant) {}
  Dual(T at, T change) : value(at), slope(change) {}

  friend Dual operator+(const Dual& a, const Dual& b) {
    return {a.value + b.value, a.slope + b.slope};
  }
  friend Dual operator-(const Dual& a, const Dual& b) {
    return {a.value - b.value, a.slope - b.slope};
  }
  friend Dual operator*(double a, const Dual& b) { return {a * b.value, a * b.slope}; }
  friend Dual operator*(const Dual& a, const Dual& b) {
    return {a.value * b.value, (a.slope * b.value) + (a.value * b.slope)};
  }
  friend Dual operator/(const Dual& a, const Dual& b) {
    const T quotient = a.value / b.value;
    return {quotient, (a.slope - (quotient * b.slope)) / b.value};
  }
  friend Dual sqrt(const Dual& a) {
    using std::sqrt;
    const T root = sqrt(a.value);
    return {root, a.slope / (2.0 * root)};
  }

  T value{};
  T slope{};
};

inline double plain(double x) { return x; }
template <class T>
double plain(const Dual<T>& x) {
  return plain(x.value);
}

}  // namespace by_hand
