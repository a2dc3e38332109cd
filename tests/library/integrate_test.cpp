// The C++ side of `integrate`. tests/python/integrate has the methods and the transforms.
#include <numbers>

#include "support/arrays.h"

namespace adjoin::test {
namespace {

using integrate::solve_ivp;

integrate::Control tight_control() { return {.rtol = 1e-10, .atol = 1e-12}; }

struct Particle {
  Array position;
  Array velocity;
};

TEST(Integrate, EachMethodHasSlopesInWhatTheModelCaptures) {
  using enum integrate::Method;
  const Array times = linspace(0, 2, 5);
  for (const integrate::Method method : {rk23, rk45, dop853, tsit5, radau, rodas5p}) {
    const auto solve = [&](const Array& rate) {
      const auto decay = [&](const Array& /*t*/, const Array& y) { return -rate * y; };
      return solve_ivp(decay, {0, 2}, 1.0,
                       {.method = method, .t_eval = times, .control = tight_control()})
          .y;
    };
    EXPECT_CLOSE(jit(solve)(0.5), exp(-0.5 * times), 1e-8);
    EXPECT_CLOSE(jit(jacrev(solve))(0.5), -times * exp(-0.5 * times), 1e-8);
  }
}

TEST(Integrate, AStructIsAStateForEventsAndJumps) {
  const auto landing = [](const Array& kick) {
    const auto fall = [](const Array& /*t*/, const Particle& y) {
      return Particle{y.velocity, -2.0};
    };
    const auto height = [](const Array& /*t*/, const Particle& y) { return y.position; };
    const auto push = [&](const Array& /*index*/, const Array& /*t*/, const Particle& y) {
      return Particle{y.position, y.velocity + kick};
    };
    return solve_ivp(fall, {0, inf}, Particle{5.0, 0.0},
                     {.events = {{.function = height, .terminal = 1, .direction = -1}},
                      .jump_times = array({1.0}),
                      .jump = push});
  };
  // The kick stops it at a height of 4, from which it falls for 2 more.
  const integrate::Solution<Particle> solution = jit(landing)(2.0);
  EXPECT_EQ(solution.status.item<int>(), static_cast<int>(integrate::Status::terminated));
  EXPECT_CLOSE(solution.t_events[0], array({3.0}));
  EXPECT_CLOSE(solution.y_events[0].velocity, array({-4.0}));
  EXPECT_CLOSE(solution.y.position, array({5.0, 0.0}));
  EXPECT_CLOSE(grad([&](const Array& kick) { return landing(kick).t(-1); })(2.0), 0.5);
}

TEST(Integrate, AComplexStateRunsBackwardsWithAMass) {
  const auto turn = [](const Array& /*t*/, const Array& y) { return std::complex(0.0, 1.0) * y; };
  const Array y =
      solve_ivp(
          turn, {0, -std::numbers::pi}, std::complex(1.0, 0.0),
          {.method = integrate::Method::radau, .mass = array({2.0}), .control = tight_control()})
          .y(-1);
  EXPECT_CLOSE(stack({real(y), imag(y)}), array({0.0, -1.0}), 1e-8);
}

TEST(Integrate, AStructHasEveryStepAndDenseOutput) {
  const auto swing = [](const Array& /*t*/, const Particle& y) {
    return Particle{y.velocity, -y.position};
  };
  integrate::Control control = tight_control();
  control.dense_output = true;
  const auto solution = solve_ivp(swing, {0, 2}, Particle{0.0, 1.0}, {.control = control});
  EXPECT_CLOSE(solution.y.position, sin(solution.t), 1e-8);
  const Array times = linspace(0, 2, 7);
  EXPECT_CLOSE(solution.sol.value()(times).velocity, cos(times), 1e-8);
}

Array squaring(const Array& /*t*/, const Array& y) { return y * y; }

TEST(Integrate, AFailureSaysWhereWhenAndWhy) {
  EXPECT_ERROR(ValueError, "t = 0.2[45].*too small", solve_ivp(squaring, {0, 1}, 4.0));
  EXPECT_ERROR(ValueError, "no function", solve_ivp(squaring, {0, 1}, 0.5, {.events = {{}}}));
  const auto shorter = [](const Array& t, const std::vector<Array>& /*y*/) {
    return std::vector{t};
  };
  EXPECT_ERROR(TypeError, "result of fun",
               solve_ivp(shorter, {0, 1}, std::vector<Array>{1.0, 2.0}));
}

TEST(Integrate, AFailureIsAStatusOnRequest) {
  const auto solve = [](const Array& y0) {
    return solve_ivp(squaring, {0, 1}, y0, {.control = {.throws = false}});
  };
  const integrate::Solution<> batch = jit(vmap(solve))(array({0.5, 4.0}));
  EXPECT_CLOSE(batch.y, array({{0.5, 1.0}, {4.0, not_a_number}}), 1e-3);
  EXPECT_THAT(std::string(message(static_cast<integrate::Status>(batch.status(1).item<int>()))),
              ::testing::HasSubstr("too small"));
}

TEST(Integrate, AFailureIsAStatusInARealTimeCall) {
  const Compiled solve =
      jit([](const Array& y0) { return solve_ivp(squaring, {0, 1}, y0).y(-1); }).compile(0.0);
  Workspace workspace(solve.workspace_bytes());
  std::array<double, 1> y{};
  EXPECT_TRUE(solve.run({0.5}, {y}, workspace));
  EXPECT_NEAR(y[0], 1, 1e-3);
  const Status status = solve.run({4.0}, {y}, workspace);
  EXPECT_EQ(status.code, Status::bad_value);
  EXPECT_THAT(Compiled::explain(status), ::testing::ContainsRegex("failed at t = 0.2[45]"));
}

}  // namespace
}  // namespace adjoin::test
