// Nests ops and control flow at random, to reach combinations that no one thought to write down.
// ADJOIN_RANDOM_PROGRAMS sets how many programs are tried.
#include <random>

#include "support/arrays.h"
#include "support/derivatives.h"

namespace adjoin::test {
namespace {

using X = const Array&;

/// The values in scope, and the source of choices. A body gets a copy, so that tracing it twice
/// gives the same code.
class Scope {
 public:
  Scope(unsigned seed, X x) : random_(seed), vectors_{x}, scalars_{x(0)}, size_(x.size()) {}

  Array make_vector(int depth) {
    for (unsigned steps = 1 + choose(3); steps > 0; --steps) {
      if (choose(3) == 0) scalars_.push_back(scalar_step(depth));
      vectors_.push_back(depth > 0 && choose(2) == 0 ? vector_control(depth - 1) : vector_op());
    }
    return vectors_.back();
  }

 private:
  unsigned choose(std::size_t count) { return random_() % count; }

  /// Favours the latest, so that most values are used.
  Array pick(const std::vector<Array>& values) {
    return choose(2) == 0 ? values.back() : values[choose(values.size())];
  }

  Array position() {
    const unsigned offset = choose(5);
    if (indices_.empty()) return Array(offset) % size_;
    const Array i = pick(indices_);
    return offset < 3 ? i % size_ : ((i * i) + offset) % size_;
  }

  Scope inner() {
    Scope scope = *this;
    scope.random_.seed(random_());
    return scope;
  }

  Scope with(std::vector<Array> Scope::* list, X value) const {
    Scope scope = *this;
    (scope.*list).push_back(value);
    return scope;
  }

  Array vector_op() {
    const Array a = pick(vectors_);
    const Array b = pick(vectors_);
    const Array s = pick(scalars_);
    const Array i = position();
    const Array ids = square(arange(size_) + i) % size_;
    switch (choose(10)) {
      case 0: return sin((a * b) + s);
      case 1: return tanh(a - flip(b));
      case 2: return where(a > 0.4321, a * s, cos(b));
      case 3: return a.at(i).set(s);
      case 4: return a.at(i).add(s * b(i));
      case 5: return a(ids) * cos(b);
      case 6: return sin(a.at(ids).add(b));
      case 7: return a.at(ids).set(b);
      case 8: return concat({a(slice(i, {})), b(slice({}, i))})(window(0, size_));
      default: return sin(matmul(a(slice(), newaxis) * cos(b), b) / size_);
    }
  }

  Array scalar_step(int depth) {
    const Array a = pick(vectors_);
    const Array s = pick(scalars_);
    const Array i = position();
    if (depth > 0 && choose(2) == 0) return scalar_control(depth - 1, s, i);
    switch (choose(6)) {
      case 0: return mean(a * s);
      case 1: return max(a + (0.01 * arange(size_)));
      case 2: return sin(logsumexp(a));
      case 3: return a.at(i + 2).get(0.3);
      default: return cos(a(i) + s);
    }
  }

  Array scalar_control(int depth, X s, X i) {
    const Scope body = inner();
    const auto at = [&](X k) { return body.with(&Scope::indices_, k); };
    switch (choose(3)) {
      case 0: return mean(tabulate(i + 1, [&](X k) { return at(k).scalar_step(depth); }));
      case 1:
        return fori_loop(
            0, i % 6,
            [&](X k, X y) { return sin(y + at(k).with(&Scope::scalars_, y).scalar_step(depth)); },
            s);
      default:
        return cond(s > 0.4567, [&] { return at(i).scalar_step(depth); }, [&] { return s * s; });
    }
  }

  Array vector_control(int depth) {
    const Array a = pick(vectors_);
    const Array s = pick(scalars_);
    const Scope body = inner();
    const auto at = [&](X k) { return body.with(&Scope::indices_, k); };
    const auto next = [&](X k, X y) { return at(k).with(&Scope::vectors_, y).make_vector(depth); };
    switch (choose(6)) {
      case 0: return tabulate(size_, [&](X k) { return at(k).scalar_step(depth + 1); });
      case 1: return fori_loop(0, 2 + choose(5), next, a);
      case 2: return cond(s > 0.4567, [&] { return next(1, a); }, [&] { return Array(a); });
      case 3: {
        const auto step = [&](X y, X k) {
          const Array z = at(k).with(&Scope::scalars_, y).scalar_step(depth);
          return std::pair(sin(z + y), z * a(k));
        };
        return scan(step, s, arange(size_), {.reverse = choose(2) == 0}).second;
      }
      case 4: return mean(tabulate(2 + choose(5), [&](X k) { return next(k, a); }), 0);
      default: {
        using State = std::pair<Array, Array>;
        return while_loop([&](const State& state) { return state.first < 2.5 + sin(9 * s); },
                          [&](const State& state) {
                            return State(state.first + 1, next(state.first, state.second));
                          },
                          State(0, a))
            .second;
      }
    }
  }

  std::mt19937 random_;
  std::vector<Array> vectors_;
  std::vector<Array> scalars_;
  std::vector<Array> indices_;
  Size size_;
};

unsigned program_count() {
  const char* count = std::getenv("ADJOIN_RANDOM_PROGRAMS");
  return count ? std::stoul(count) : 40;
}

class RandomProgram : public ::testing::TestWithParam<unsigned> {};

TEST_P(RandomProgram, AgreesWithItselfInEveryMode) {
  const unsigned seed = GetParam();
  const int size = std::array{3, 5, 9, 17}[seed % 4];
  const Array x = sample({size});
  const Array direction = sample({size}, 1);
  const Unary loss = [&](X at) { return sum(Scope(seed, at).make_vector(2) * sample({size}, 2)); };
  const Unary slope = [&](X at) { return sum(grad(loss)(at) * direction); };

  // Only this first value is computed without the optimiser.
  const Array value = loss(x);
  const Array tangent = jvp(loss, x, direction).second;
  const Array curvature = jvp(grad(loss), x, direction).second;
  EXPECT_CLOSE(jit(loss)(x), value, 1e-9);
  EXPECT_CLOSE(tangent, central_difference(loss, x, direction), 1e-4);
  EXPECT_CLOSE(slope(x), tangent, 1e-9);
  EXPECT_CLOSE(jit(slope)(x), tangent, 1e-9);
  EXPECT_CLOSE(grad(slope)(x), curvature, 1e-8);
  EXPECT_CLOSE(jit(grad(slope))(x), curvature, 1e-8);
}

INSTANTIATE_TEST_SUITE_P(, RandomProgram, ::testing::Range(0U, program_count()));

}  // namespace
}  // namespace adjoin::test
