// What is particular to C++ in files, `data` and `optim`. The Python tests cover what they share.
#include <unistd.h>

#include <fstream>

#include "support/arrays.h"

namespace adjoin::test {
namespace {

namespace fs = std::filesystem;

class Files : public ::testing::Test {
 protected:
  void SetUp() override { create_directory(folder); }
  void TearDown() override { remove_all(folder); }

  const fs::path folder = fs::temp_directory_path() / ("adjoin-test-" + std::to_string(getpid()));
};

struct Layer {
  std::string name;
  Array weight;
  std::optional<Array> bias;
  std::vector<int> sizes;
};

TEST_F(Files, NameTheLeavesOfATree) {
  const auto model = [](double scale) {
    return std::map<std::string, std::vector<Layer>>{
        {"layers",
         {{"a", scale * ones({2}), {}, {1}}, {"b", scale * eye(2), asarray(-scale), {}}}}};
  };
  const fs::path path = folder / "model.safetensors";
  save(path, model(3), {{"epoch", "2"}});
  using ::testing::Key;
  EXPECT_THAT(load(path),
              ::testing::ElementsAre(Key("layers.0.1"), Key("layers.1.1"), Key("layers.1.2")));
  EXPECT_CLOSE(*load(path, model(0)).at("layers")[1].bias, -3.0);
  EXPECT_EQ(load_metadata(path).at("epoch"), "2");
  EXPECT_ERROR(ValueError, "holds 3 arrays", load_array(path));
  EXPECT_ERROR(FileError, "cannot read", load(folder / "missing"));
  save(folder / "x.npy", 1.5);
  EXPECT_CLOSE(load_array(folder / "x.npy"), 1.5);
}

TEST_F(Files, FeedAFitThatIsOneCall) {
  std::ofstream(folder / "line.csv") << "x,y\n0,1\n1,3\n2,5\n3,7\n";
  const data::Dataset rows = data::from_csv(
      folder / "line.csv", {.arrays = {{.names = {"x"}}, {.names = {"y"}, .is_scalar = true}}});
  const auto as_column = [](const data::Sample& row) {
    return data::Sample{row[0], expand_dims(row[1])};
  };
  const data::Loader loader(rows.map(as_column).shuffle().repeat().batch(2));
  const optim::Optimiser optimiser = optim::sgd(optim::warmup(3, 0.05), {.momentum = 0.5});

  using Line = std::pair<Array, Array>;
  const auto step = [&](const Array& /*i*/, const std::pair<Line, optim::State>& carried) {
    const data::Sample batch = loader.next().data;
    const auto loss = [&](const Line& line) {
      return nn::mse_loss(nn::linear(batch[0], line.first, line.second), batch[1]);
    };
    const Line gradient = optim::clip_by_global_norm(grad(loss)(carried.first), 10);
    return optimiser.update(carried.first, gradient, carried.second);
  };
  const auto fit = jit([&](const Line& start) {
    return fori_loop(0, 300, step, std::pair(start, optimiser.init(start))).first;
  });
  const Line line = fit(Line{zeros({1, 1}, DType::f32), zeros({1}, DType::f32)});
  EXPECT_CLOSE(line.first, full({1, 1}, 2, DType::f32), 1e-5);
  EXPECT_CLOSE(line.second, ones({1}, DType::f32), 1e-5);
  EXPECT_ERROR(ValueError, "size of a batch", rows.batch(-1));
  EXPECT_ERROR(ValueError, "beta1", optim::adam(0.1, {.beta1 = 2}));
}

}  // namespace
}  // namespace adjoin::test
