// The loader's `next`, and users' own ops.
#include <thread>

#include "support/arrays.h"

namespace adjoin::test {
namespace {

using X = const Array&;
using Arrays = std::vector<Array>;
using Outputs = std::vector<Output>;
using Types = std::vector<ArrayType>;
using Read = std::function<Array()>;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// Yields 1, 2, 3, ...
Read next_of_a_loader() {
  const data::Loader loader(data::from_arrays({arange(1.0, 100.0)}));
  return [loader] { return loader.next().data[0]; };
}

/// The same op as `next` is, around the same loader, with or without the effect trait.
Read as_an_op(Purity purity) {
  const CustomOp op({.name = "read",
                     .purity = purity,
                     .result_types = [](const Types&) { return Types{{DType::f64, {}}}; },
                     .kernel =
                         [read = next_of_a_loader()](const Arrays&, const Outputs& results) {
                           results[0].data<double>()[0] = read().item();
                         }});
  return [op] { return op({})[0]; };
}

/// What the compiler does to the reads of a new source, which it must not do to an effect.
std::vector<std::string> liberties_taken(const std::function<Read()>& make_source) {
  std::vector<std::string> taken;
  Read read;
  const auto check = [&](const char* liberty, const std::function<bool()>& behaves) {
    read = make_source();
    if (!behaves()) taken.emplace_back(liberty);
  };
  check("folded", [&] {
    const Array weights = array({1.0, 2.0});
    const auto total = jit(
        [&] { return fori_loop(0, 2, [&](X i, X y) { return y + (weights(i) * read()); }, 0.0); });
    const double first = total().item();
    return total().item() != first;
  });
  check("merged", [&] { return jit([&] { return read() - read(); })().item() != 0; });
  check("hoisted", [&] {
    const auto total =
        jit([&](X x) { return fori_loop(0, 40, [&](X, X y) { return y + read(); }, x); });
    return total(0.0).item() == 820;
  });
  check("dropped", [&] {
    jit([&] { read(); })();
    return read().item() == 2;
  });
  check("replayed", [&] {
    const auto loss = checkpoint([&](X w) { return square(w * read()); });
    const auto [value, pullback] = vjp(loss, 3.0);
    return value.item() == 9 && std::get<0>(pullback(1.0)).item() == 6 && read().item() == 2;
  });
  return taken;
}

TEST(Next, IsAnEffect) {
  EXPECT_THAT(liberties_taken(next_of_a_loader), IsEmpty());
  EXPECT_THAT(liberties_taken([] { return as_an_op(Purity::stateful); }), IsEmpty());
}

/// It is still not folded: no host function is ever run while compiling.
TEST(Next, FailsTheChecksWithoutItsEffectTrait) {
  EXPECT_THAT(liberties_taken([] { return as_an_op(Purity::pure); }),
              ElementsAre("merged", "hoisted", "dropped", "replayed"));
}

OpDefinition elementwise(std::string name, double (*f)(double)) {
  return {.name = std::move(name),
          .purity = Purity::pure,
          .result_types = [](const Types& arguments) { return arguments; },
          .kernel =
              [f, caller = std::this_thread::get_id()](const Arrays& x, const Outputs& y) {
                EXPECT_EQ(std::this_thread::get_id(), caller);
                std::ranges::transform(x[0].data<double>(), y[0].data<double>().begin(), f);
              }};
}

const CustomOp& cube_root() {
  static const CustomOp op = register_op(elementwise("cube_root", std::cbrt));
  return op;
}

Array root_with_rule(X x) {
  static const auto root = custom_jvp(
      [](X a) { return cube_root()({a})[0]; },
      [](X a, X da) { return std::pair(root_with_rule(a), da / (3 * square(root_with_rule(a)))); });
  return root(x);
}

TEST(PureOps, LeaveNoResultsInCodeThatMayBeCached) {
  static double offset = 0;
  const CustomOp shifted(elementwise("shifted", [](double x) { return x + offset; }));
  const auto total =
      jit([&] { return fori_loop(0, 20, [&](X, X y) { return shifted({y})[0]; }, 0.0); });
  EXPECT_CLOSE(total(), 0.0);
  offset = 1;
  EXPECT_CLOSE(total(), 20.0);
}

ADJOIN_TEST_IN_BOTH_MODES(CustomOps);

TEST_P(CustomOps, RunInLoopsAndCalls) {
  const auto root = [](X x) { return cube_root()({x})[0]; };
  const Array x = arange(50000.0);
  EXPECT_CLOSE(run(vmap(root), x * x * x), x);
  EXPECT_CLOSE(run(vmap(checkpoint(root)), x * x * x), x);
  const auto scaled = [&](X w) {
    const auto add = [&](X i, X y) { return y + (w * root(i * 8.0)); };
    const Array total = fori_loop(0, 2, add, 0.0);
    return total * total;
  };
  EXPECT_CLOSE(run(grad(scaled), 3.0), 24.0);
  EXPECT_CLOSE(find_op("cube_root")({8.0})[0], 2.0);
}

TEST_P(CustomOps, TakeTheirDerivativesFromARule) {
  EXPECT_CLOSE(run(grad(root_with_rule), 8.0), 1.0 / 12);
  EXPECT_CLOSE(run(grad(grad(root_with_rule)), 8.0), -1.0 / 144);
  const CustomOp twice(elementwise("twice", [](double x) { return 2 * x; }));
  const auto value = [&](X x) { return twice({x})[0]; };
  const auto doubled = custom_vjp(
      value, [&](X x) { return std::pair(value(x), std::tuple()); },
      [&](std::tuple<>, X cotangent) { return value(cotangent); });
  EXPECT_CLOSE(run(grad([&](X x) { return sum(x * doubled(x)); }), array({1.0, 2.0})),
               array({4.0, 8.0}));
  EXPECT_THAT(
      [&] { run(grad(value), 1.0); },
      ::testing::ThrowsMessage<TraceError>(::testing::ContainsRegex("through twice.*custom_jvp")));
}

TEST_P(CustomOps, ReportMistakes) {
  EXPECT_THROW(run([](X n) { return cube_root()({n}); }, 1), TypeError);
  EXPECT_ERROR(ShapeError, "fixed sizes", jit([](X n) { return cube_root()({ones({n})}); })(2));
  EXPECT_ERROR(ValueError, "already registered", register_op(elementwise("cube_root", std::cbrt)));
  EXPECT_ERROR(ValueError, "no op is named 'root'", find_op("root"));
  EXPECT_ERROR(ValueError, "needs a name", CustomOp({.name = "empty"}));
}

}  // namespace
}  // namespace adjoin::test
