// Heat spreads through a plate whose rows are split among the ranks. We differentiate the whole
// simulation, in the first temperatures and in the diffusivity, and compare with the plate unsplit.
//
//   mpirun -n 3 split_stencil
#include <adjoin/adjoin.h>

#include <cstdio>

namespace aj = adjoin;
namespace distributed = aj::distributed;

namespace {

constexpr int rows = 100;
constexpr int columns = 64;
constexpr int steps = 200;

/// One step, given the rows just above and below. All around the plate it is held at zero.
aj::Array diffuse(const aj::Array& u, const aj::Array& above, const aj::Array& below,
                  const aj::Array& diffusivity) {
  const aj::Array tall = aj::concat({aj::expand_dims(above, 0), u, aj::expand_dims(below, 0)}, 0);
  const aj::Array side = aj::zeros({u.shape()[0], 1});
  const aj::Array wide = aj::concat({side, u, side}, 1);
  const aj::Array neighbours = tall(aj::slice(0, -2)) + tall(aj::slice(2, {})) +
                               wide(aj::slice(), aj::slice(0, -2)) +
                               wide(aj::slice(), aj::slice(2, {}));
  // Hot metal conducts better, which makes the problem nonlinear.
  return u + diffusivity * (1.0 + 0.2 * aj::tanh(u)) * (neighbours - 4.0 * u);
}

aj::Array whole_energy(const aj::Array& start, const aj::Array& diffusivity) {
  const auto step = [&](const aj::Array& /*i*/, const aj::Array& u) {
    return diffuse(u, aj::zeros(columns), aj::zeros(columns), diffusivity);
  };
  return aj::sum(aj::square(aj::fori_loop(0, steps, step, start)));
}

/// This rank's part of the energy. The gradient is that of the sum of all the parts.
aj::Array split_energy(const aj::Array& start, const aj::Array& diffusivity) {
  const auto step = [&](const aj::Array& /*i*/, const aj::Array& u) {
    const auto [above, below] = distributed::exchange(u(0), u(-1));
    return diffuse(u, above, below, diffusivity);
  };
  return aj::sum(aj::square(aj::fori_loop(0, steps, step, start)));
}

}  // namespace

// An exception that leaves `main` ends every rank, with its message.
int main() {  // NOLINT(bugprone-exception-escape)
  const int rank = distributed::rank();
  const int size = distributed::size();
  const auto own_rows = aj::slice(rows * rank / size, rows * (rank + 1) / size);
  const aj::Array start = aj::random::uniform(aj::random::key(0), {rows, columns});
  const double diffusivity = 0.2;

  const auto [part, slopes] =
      aj::jit(aj::value_and_grad<0, 1>(split_energy))(start(own_rows), diffusivity);
  // Each rank has a copy of the diffusivity, so its derivative is the sum of theirs.
  const auto [energy, slope] = distributed::all_sum(std::pair(part, std::get<1>(slopes)));

  const auto [whole, whole_slopes] =
      aj::jit(aj::value_and_grad<0, 1>(whole_energy))(start, diffusivity);
  const aj::Array error = aj::abs(std::get<0>(slopes) - std::get<0>(whole_slopes)(own_rows));
  const auto worst = aj::max(distributed::all_gather(aj::max(error))).item<double>();
  const bool agrees = worst < 1e-12 && aj::abs(energy / whole - 1.0).item<double>() < 1e-12 &&
                      aj::abs(slope / std::get<1>(whole_slopes) - 1.0).item<double>() < 1e-12;
  if (rank == 0) {
    std::printf("Ranks: %d\nEnergy:                 %.9f split, %.9f whole\n", size,
                energy.item<double>(), whole.item<double>());
    std::printf("Slope in diffusivity: %.9f split, %.9f whole\n", slope.item<double>(),
                std::get<1>(whole_slopes).item<double>());
    std::printf("Slopes in the %d temperatures differ by at most %.1e (%s)\n", rows * columns,
                worst, agrees ? "they agree" : "THEY DISAGREE");
  }
  return agrees ? 0 : 1;
}
