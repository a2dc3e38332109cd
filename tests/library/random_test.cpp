#include <numbers>

#include "support/arrays.h"

namespace adjoin::test {
namespace {

using X = const Array&;

Array words(std::uint32_t high, std::uint32_t low) { return array(std::array{high, low}); }

ADJOIN_TEST_IN_BOTH_MODES(Random);

// The known answers that are published with Random123.
TEST_P(Random, IsThreefry) {
  const auto block = [](X key, X counter) { return random::fold_in(key, counter); };
  EXPECT_CLOSE(run(block, words(0, 0), 0), words(0x6b200159, 0x99ba4efe), 0);
  EXPECT_CLOSE(run(block, words(0xffffffff, 0xffffffff), -1), words(0x1cb996fc, 0xbb002be7), 0);
  EXPECT_CLOSE(run(block, words(0x13198a2e, 0x03707344), 0x243f6a8885a308d3),
               words(0xc4923a9c, 0x483df7a0), 0);
}

// These numbers must never change. JAX 0.10 gives the same ones.
TEST_P(Random, TheStreamIsFixed) {
  using namespace random;
  const auto expect = [](Array (*f)(X), X expected, double tolerance = 0) {
    EXPECT_CLOSE(run([f](X seed) { return f(key(seed)); }, 42), expected, tolerance);
  };
  expect([](X k) { return random::split(k); },
         stack({words(1832780943, 270669613), words(64467757, 2916123636)}));
  expect([](X k) { return fold_in(k, 7); }, words(2547012911, 1371500959));
  expect([](X k) { return bits(k, 2) - array({7871734211187709741UL, 276886910877598708UL}); },
         zeros(2, DType::u64));
  expect([](X k) { return bits(k, {2, 2}, DType::u32); },
         stack({words(2098992034, 2919706841), words(2646866425, 2409546199)}));
  expect([](X k) { return uniform(k, 3); },
         array({0.4267275666499091, 0.015010069515314584, 0.5741444178995352}));
  expect([](X k) { return uniform(k, 3, DType::f32); },
         array({0.48870956897735596, 0.6797971725463867, 0.6162714958190918}, DType::f32));
  expect([](X k) { return uniform(k, 3, DType::f16); },
         array({0.076171875, 0.1904296875, 0.9755859375}, DType::f16));
  expect([](X k) { return uniform(k, 3, DType::bf16); },
         array({0.6328125, 0.84375, 0.96875}, DType::bf16));
  expect([](X k) { return normal(k, 3); },
         array({-0.18471174528191162, -2.169824560397754, 0.18693555179382582}), 1e-15);
  expect([](X k) { return normal(k, 3, DType::f32); },
         array({-0.02830461598932743, 0.4671318531036377, 0.2957029640674591}, DType::f32), 3e-7);
  expect([](X k) { return bernoulli(k, 0.5, 4); }, array({true, true, false, false}));
  expect([](X k) { return randint(k, 4, -5, 1000); }, array({580, 563, 433, 596}));
  expect([](X k) { return randint(k, 4, 0, 1000, DType::i32); },
         array({644, 914, 71, 369}, DType::i32));
  expect([](X k) { return randint(k, 4, 0, 256, DType::u8); },
         array({196, 18, 183, 193}, DType::u8));
  expect([](X k) { return permutation(k, 8); }, array({7, 4, 2, 5, 3, 6, 0, 1}));
  expect([](X k) { return permutation(k, 2000)(slice(0, 4)); }, array({1474, 815, 539, 874}));
}

TEST(RandomNumbers, AWideRangeOfNarrowIntegersHasNoBias) {
  const Array key = random::key(42);
  const auto word = [&](int k) {
    return astype(random::bits(random::split(key)(k), 100, DType::u32), DType::u64);
  };
  const std::int64_t span = 3'000'000'000;
  EXPECT_CLOSE(random::randint(key, 100, 0, span, DType::u32),
               astype(((word(0) << 32) | word(1)) % span, DType::u32), 0);
}

TEST(RandomNumbers, HaveTheirMoments) {
  const auto moments = jit([](X key) {
    const Array z = random::normal(key, 1'000'000);
    const Array u = random::uniform(key, 1'000'000, DType::f64, -1, 3);
    return stack({mean(z), var(z), mean(pow(z, 4)) / 3, mean(z > 3.5) * 100, mean(u), var(u)});
  });
  const double beyond = 50 * std::erfc(3.5 / std::numbers::sqrt2);
  EXPECT_CLOSE(moments(random::key(0)), array({0.0, 1.0, 1.0, beyond, 1.0, 4.0 / 3}), 0.01);
}

TEST_P(Random, ABatchOfKeysGivesWhatEachKeyDoes) {
  const auto draws = [](X key) {
    return concat({random::normal(key, 3), random::permutation(key, array({1.0, 2.0, 3.0}))});
  };
  const Array keys = random::split(random::key(3), 19);
  const Array all = run(vmap(draws), keys);
  for (const int k : {0, 7, 18}) EXPECT_CLOSE(all(k), draws(keys(k)), 1e-15);
}

TEST(RandomNumbers, TakeSizesAtRunTime) {
  const auto draws = [](X key, X n) {
    return random::uniform(key, {n, 2}) + random::permutation(key, n)(slice(), newaxis);
  };
  const auto compiled = jit(draws);
  for (const int n : {0, 5}) EXPECT_CLOSE(compiled(random::key(1), n), draws(random::key(1), n), 0);
}

TEST(RandomNumbers, Errors) {
  const Array key = random::key(0);
  EXPECT_ERROR(TypeError, "key is u32.2., not i64", random::normal(42));
  EXPECT_ERROR(ShapeError, "with aj::vmap", random::uniform(random::split(key)));
  EXPECT_ERROR(TypeError, "integer type, not f64", random::key(1.5));
  EXPECT_ERROR(TypeError, "normal gives floats", random::normal(key, 2, DType::i32));
  EXPECT_ERROR(ShapeError, "negative", random::uniform(key, {0, -1}));
  EXPECT_ERROR(ShapeError, "broadcast", random::bernoulli(key, ones(3), 2));
  EXPECT_ERROR(ValueError, "minval < maxval", random::randint(key, 2, 5, 5));
  EXPECT_ERROR(ValueError, "a type that holds", random::randint(key, 2, 0, 257, DType::u8));
  EXPECT_ERROR(ValueError, "a type that holds", random::randint(key, 2, -1, 2, DType::u64));
}

TEST(Generator, ResumesFromItsCountOfDraws) {
  const random::Generator generator(5);
  generator.normal();
  const random::Generator resumed(5, generator.draws());
  EXPECT_CLOSE(resumed.uniform(3, DType::f64, 1, 3), 1 + (2 * generator.uniform(3)));
}

TEST(Generator, DrawsAreNotFolded) {
  const random::Generator generator(5);
  const auto difference = jit([&] {
    const Array u = generator.uniform();
    return u - generator.uniform();
  });
  const auto draw = [](int i) { return random::uniform(random::fold_in(random::key(5), i)); };
  EXPECT_CLOSE(difference(), draw(0) - draw(1), 0);
  EXPECT_CLOSE(difference(), draw(2) - draw(3), 0);
  EXPECT_CLOSE(generator.uniform(), draw(4), 0);
  const auto batch = jit(vmap([&](X x) { return x * generator.uniform(); }));
  EXPECT_CLOSE(batch(ones(2)), stack({draw(5), draw(6)}), 0);
}

TEST_P(Random, DropoutInACheckpointKeepsItsMask) {
  const random::Generator generator(11);
  const auto dropout =
      checkpoint([&](X x) { return where(generator.bernoulli(0.5, x.shape()), 2 * x, 0); });
  const auto total = [&](X x) {
    const Array y = dropout(x);
    return std::pair(sum(y), y);
  };
  const auto [gradient, output] = run(grad(total, has_aux), ones(64));
  EXPECT_CLOSE(gradient, output, 0);
  EXPECT_CLOSE(unique_values(output), array({0.0, 2.0}));
  EXPECT_CLOSE(generator.key(), random::fold_in(random::key(11), 1), 0);
}

}  // namespace
}  // namespace adjoin::test
