// The C++ surface. These hold for any number of ranks, and test_distributed.py runs them on three.
#include <unistd.h>

#include "support/arrays.h"

namespace adjoin::test {
namespace {

namespace ranks = distributed;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

struct Layer {
  Array weight;
  std::optional<Array> bias;
  std::string name;
};

/// 1 + 2 + ... over the ranks.
double triangle() { return ranks::size() * (ranks::size() + 1) / 2.0; }

TEST(Collectives, KeepTheFormOfATree) {
  const double own = ranks::rank() + 1;
  const Layer layer{own * ones({2, 3}), asarray(own), "first"};
  const Layer sum = ranks::all_sum(layer);
  EXPECT_CLOSE(sum.weight, triangle() * ones({2, 3}));
  EXPECT_EQ(sum.name, "first");
  EXPECT_CLOSE(*ranks::all_mean(layer).bias, triangle() / ranks::size());
  const Layer stacked = ranks::all_gather(layer);
  EXPECT_CLOSE(*stacked.bias, astype(arange(ranks::size()), DType::f64) + 1.0);
  EXPECT_CLOSE(ranks::reduce_scatter(stacked).weight, own * ranks::size() * ones({2, 3}));
  EXPECT_CLOSE(ranks::broadcast(own, ranks::size() - 1), 1.0 * ranks::size());
}

TEST(Collectives, ExchangeWithNeighbours) {
  const int rank = ranks::rank();
  const int size = ranks::size();
  const auto [before, after] = ranks::exchange(rank + 10.0, rank + 20.0);
  EXPECT_CLOSE(before, rank == 0 ? 0.0 : rank + 19.0);
  EXPECT_CLOSE(after, rank == size - 1 ? 0.0 : rank + 11.0);
  EXPECT_CLOSE(ranks::exchange(rank + 10.0, rank + 20.0, {.periodic = true}).first,
               ((rank + size - 1) % size) + 20.0);
}

TEST(Collectives, GiveTheGradientOfTheSumOfAllResults) {
  const double own = ranks::rank() + 1;
  const auto f = [&](const Array& x) { return own * square(ranks::all_sum(x)); };
  EXPECT_CLOSE(grad(f)(own), 2 * triangle() * triangle());
  EXPECT_CLOSE(jit(grad(f))(own), 2 * triangle() * triangle());
}

TEST(Collectives, RefuseWhatDoesNotFit) {
  EXPECT_THAT([] { ranks::broadcast(1.0, ranks::size()); },
              ThrowsMessage<ValueError>(HasSubstr("distributed_test.cpp:")));
  EXPECT_THROW(ranks::reduce_scatter(ones({ranks::size() + 1})), ShapeError);
  EXPECT_THROW(ranks::exchange(std::vector{ones({2})}, std::vector<Array>()), TypeError);
}

TEST(Training, ShardsAndSaves) {
  const auto share = ranks::shard(data::from_arrays({arange(10)}));
  EXPECT_EQ(share.size(), 10 / ranks::size());
  const data::Loader loader(share.batch(2));
  const Array batch = loader.next().data[0];
  EXPECT_CLOSE(batch, arange(2) * ranks::size() + ranks::rank());

  const auto number = ranks::broadcast(getpid()).item<std::int64_t>();
  const auto path = std::filesystem::temp_directory_path() /
                    ("adjoin-test-" + std::to_string(number) + ".safetensors");
  ranks::save(path, std::pair(batch, loader.position()));
  const auto [first, position] = load(path, std::pair(batch, loader.position()));
  EXPECT_CLOSE(first, arange(2) * ranks::size());
  EXPECT_CLOSE(position, loader.position());
  ranks::all_sum(std::tuple());
  if (ranks::rank() == 0) remove(path);
}

/// test_distributed.py runs this one by name, and looks at how the job ends.
TEST(Job, DISABLED_HasARankThatThrows) {
  if (ranks::rank() == 1) throw std::runtime_error("the disk is on fire");
  ranks::all_sum(1.0);
}

}  // namespace
}  // namespace adjoin::test
