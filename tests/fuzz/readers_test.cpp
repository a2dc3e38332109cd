// The quick form of `./dev fuzz`: seeded damage, with no guidance by coverage.
#include "fuzz/readers.h"

#include <gtest/gtest.h>

#include <random>

namespace adjoin::testing {
namespace {

constexpr int damaged_files = 600;

std::string damaged(std::string contents, std::mt19937_64& random) {
  constexpr std::array<std::string_view, 8> pieces = {
      "-1", "99999999999999999999", "\xff\xff\xff\x7f", "\"", "\n", "{", ",", "\x80"};
  for (auto edits = 1 + (random() % 3); edits > 0 && !contents.empty(); --edits) {
    const std::size_t at = random() % contents.size();
    const std::string_view piece = pieces[random() % pieces.size()];
    switch (random() % 8) {
      case 0: contents.resize(at); break;
      case 1: contents.erase(at, 1 + (random() % 8)); break;
      case 2: contents.insert(at, piece); break;
      case 3: contents.replace(at, piece.size(), piece); break;
      case 4: contents[at] = contents[random() % contents.size()]; break;
      case 5: contents[at] = static_cast<char>(contents[at] + 1); break;
      default: contents[at] = static_cast<char>(contents[at] ^ (1 << (random() % 8)));
    }
  }
  return contents;
}

class EachReader : public ::testing::TestWithParam<Reader> {};

TEST_P(EachReader, ReadsGoodFilesAndRefusesOrReadsDamagedOnes) {
  const Feeder feeder(GetParam());
  const std::vector<std::string> samples = feeder.samples();
  for (const std::string& sample : samples) ASSERT_EQ(feeder.feed(sample), "");
  int refused = 0;
  for (int seed = 0; seed < damaged_files; ++seed) {
    std::mt19937_64 random(seed);
    const std::string contents = damaged(samples[seed % samples.size()], random);
    ASSERT_NO_THROW(refused += feeder.feed(contents).empty() ? 0 : 1) << "seed " << seed;
  }
  EXPECT_GT(refused, damaged_files / 4);
}

INSTANTIATE_TEST_SUITE_P(, EachReader, ::testing::ValuesIn(readers().begin(), readers().end()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace adjoin::testing
