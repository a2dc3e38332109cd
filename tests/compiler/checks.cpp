#include "compiler/checks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/cpu/standalone.h"
#include "compiler/numbers.h"
#include "driver/compile.h"
#include "driver/differentiate.h"
#include "driver/pipeline.h"
#include "interpreter/interpreter.h"
#include "ir/analysis/queries.h"
#include "ir/analysis/verifier.h"
#include "ir/cloner.h"
#include "ir/text/parser.h"
#include "ir/text/printer.h"
#include "standalone/expand_routines.h"
#include "trace/eager/lift.h"

namespace adjoin::testing {
namespace {

using namespace ir;
using interpreter::interpret;

/// A whole vector of f64 on most machines, and one more.
constexpr std::int64_t batch_size = 5;

/// Computes its value when that is first asked for.
template <class T>
class Lazy {
 public:
  explicit Lazy(std::function<T()> make) : make_(std::move(make)) {}

  const T& operator*() { return value_ ? *value_ : value_.emplace(make_()); }

 private:
  std::function<T()> make_;
  std::optional<T> value_;
};

void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what);
}

/// `function` on each row of its arguments.
Function batched(const Function& function) {
  Function whole;
  Builder builder(whole, {});
  for (const Value* parameter : function.parameters())
    whole.add_argument(whole.body(), parameter->type.outer(batch_size));
  whole.body()->yields = {builder.tabulate({batch_size}, [&](const Values& i) {
    Values rows;
    for (Value* parameter : whole.parameters()) rows.push_back(builder.index(parameter, i));
    return inline_function(builder, function, rows)[0];
  })};
  return whole;
}

/// Counts iterations and the elements that are computed.
class WorkCounter : public interpreter::Observer {
 public:
  void begin_iteration(const Op& /*loop*/, std::int64_t /*index*/,
                       std::int64_t /*count*/) override {
    ++work;
  }
  Scalar computed(const Op& /*op*/, std::span<const Scalar> /*operands*/, Scalar result) override {
    ++work;
    return result;
  }
  void computed_whole(const Op& op, const Tensors& /*operands*/, const Tensor& result) override {
    work += std::max(estimate_work(op), static_cast<double>(result.size()));
  }

  double work = 0;
};

class Checker {
 public:
  explicit Checker(const RandomProgram& program)
      : program_(program), direction_(random_like(program.arguments, 1)) {
    for (const Function* function : reachable_functions(program.function)) verify(*function);
    program.effects->clear();
    value_ = numbers(interpret(program.function, program.arguments));
    effects_ = std::exchange(*program.effects, {});
  }

  void run(Check check) {
    const Function& function = program_.function;
    switch (check) {
      case Check::text: return check_text();
      case Check::optimised:
        expect_close(interpreted(*optimised_), value_, "optimised");
        return expect_close(interpreted(driver::plan_for_cpu(*optimised_)), value_, "planned");
      case Check::forward: return check_forward();
      case Check::reverse: return check_reverse();
      case Check::subset: return check_subset();
      case Check::batch: return check_batch(false);
      case Check::second:
        return expect_close(interpreted(*second_), *hessian_product_, "reverse over reverse");
      case Check::work: check_work(function); return check_work(*gradient_);
      case Check::derived_text:
        round_trip(*gradient_);
        round_trip(driver::plan_for_cpu(*gradient_));
        return;
      case Check::compiled_value: return expect_close(compiled(function), value_, "compiled");
      case Check::compiled_forward:
        return expect_close(compiled(*forward_, direction_), *slope_, "compiled forward");
      case Check::compiled_reverse:
        return expect_close(compiled(*gradient_), *partials_, "compiled reverse");
      case Check::compiled_batch: return check_batch(true);
      case Check::compiled_second:
        return expect_close(compiled(*second_), *hessian_product_, "compiled reverse over reverse");
      case Check::eager: check_eager(*optimised_); return check_eager(driver::optimise(*gradient_));
      case Check::standalone: return check_standalone();
    }
  }

 private:
  void expect_close(const Numbers& got, const Numbers& want, const std::string& what) const {
    const auto result = close(got, want, program_.is_coarse ? 1e-3 : 1e-8);
    require(result, what + ": " + result.message());
  }

  Numbers with_same_effects(const Tensors& results) const {
    expect_close(std::exchange(*program_.effects, {}), effects_, "effects");
    return numbers(results);
  }

  Numbers interpreted(const Function& function, const Tensors& more = {}) const {
    return with_same_effects(interpret(function, joined(program_.arguments, more)));
  }

  Numbers compiled(const Function& function, const Tensors& more = {}) const {
    return with_same_effects((*driver::compile(function))(joined(program_.arguments, more)));
  }

  void check_eager(const Function& function) const {
    const trace::Survey survey(function);
    if (survey.has_calls || survey.has_convolutions || !survey.is_repeatable) return;
    trace::Lifted lifted =
        trace::lift(function, survey, {.largest_kept_size = 2, .lifts_from_scalar_ops = true});
    verify(lifted.function);
    const Tensors all = trace::arguments_between(lifted.sizes, program_.arguments, lifted.data);
    const Numbers expected = interpreted(function);
    expect_close(numbers((*driver::compile(lifted.function))(all)), expected, "for any size");
    driver::prepare_for_literal_plan(lifted.function);
    const Numbers bits = numbers(interpret(lifted.function, all));
    expect_close(bits, expected, "lifted");
    const auto code = driver::compile_with(lifted.function, {.is_literal = true}, {});
    require(numbers((*code)(all)) == bits, "literal code rounds differently");
  }

  /// A plan's copies and index arithmetic count, and a whole-array op's do not.
  void check_work(const Function& function) const {
    const auto work_of = [&](const Function& version) {
      WorkCounter counter;
      interpret(version, program_.arguments, &counter);
      program_.effects->clear();
      return counter.work;
    };
    const double before = work_of(function);
    const double after = work_of(driver::plan_for_cpu(function));
    require(after <= (6 * before) + 200,
            fmt::format("the work grows from {} to {}", before, after));
  }

  /// Without the addresses of callees and host functions.
  static std::vector<Attributes> attributes_in(const Function& function) {
    std::vector<Attributes> all;
    walk(*function.body(), [&](const Op& op) {
      Attributes& attributes = all.emplace_back(op.attributes);
      if (op.callee()) std::get<CallAttributes>(attributes).callee = nullptr;
      if (host_function_of(attributes)) attributes = with_host_function(attributes, nullptr);
    });
    return all;
  }

  static std::unique_ptr<Module> round_trip(const Function& function) {
    const std::string text = print(function);
    std::unique_ptr<Module> parsed = parse(text, "random.ir");
    for (const Function& each : parsed->functions()) verify(each);
    require(print(*parsed) == text, "the text changes when it is parsed and printed");
    require(attributes_in(parsed->functions()[0]) == attributes_in(function),
            "the text leaves out an attribute");
    return parsed;
  }

  void check_text() const {
    const std::unique_ptr<Module> parsed = round_trip(program_.function);
    if (!effects_.empty()) return;  // Text cannot hold a callback's code.
    require(interpreted(parsed->functions()[0]) == value_, "the parsed text gives another value");
  }

  double central_difference(double step) const {
    double difference = 0;
    for (const double side : {1.0, -1.0}) {
      const Tensors point = moved(program_.arguments, direction_, side * step);
      difference += side * numbers(interpret(program_.function, point))[0];
      program_.effects->clear();
    }
    return difference / (2 * step);
  }

  void check_forward() {
    const Numbers& slope = *slope_;
    expect_close({slope[0]}, value_, "forward mode's value");
    if (program_.is_coarse) return;  // No step is both fine enough and clear of f32's rounding.
    // A step can cross a jump, or be too coarse for a sharp bend; a wrong slope matches none.
    const auto matches = [&](double step) {
      return close({central_difference(step)}, {slope[1]}, 1e-4);
    };
    if (matches(1e-6) || matches(1e-8) || matches(1e-10)) return;
    require(false, fmt::format("forward mode gives {}, and finite differences {}", slope[1],
                               central_difference(1e-6)));
  }

  void check_reverse() {
    const Numbers along = numbers(direction_);
    const double slope = std::inner_product(along.begin(), along.end(), (*partials_).begin(), 0.0);
    expect_close({value_[0], slope}, *slope_, "reverse against forward");
  }

  void check_subset() {
    const auto first = (*partials_).begin() + 1;
    expect_close(interpreted(gradient_of(program_.function, {1})),
                 {first, first + program_.arguments[1].size()}, "the gradient in one parameter");
  }

  void check_batch(bool compiles) {
    Tensors batch;
    for (const Tensor& argument : program_.arguments) {
      runtime::Extents shape = argument.shape();
      shape.insert(shape.begin(), batch_size);
      batch.emplace_back(DType::f64, shape);
    }
    batch = random_like(batch, 2);
    Numbers looped;
    for (std::int64_t i = 0; i < batch_size; ++i) {
      Tensors rows;
      for (std::size_t k = 0; k < batch.size(); ++k) {
        const Tensor& like = program_.arguments[k];
        rows.push_back(batch[k].part(i * like.size(), like.shape()).copy());
      }
      looped.push_back(numbers(interpret(program_.function, rows))[0]);
    }
    const Numbers effects = std::exchange(*program_.effects, {});
    // The program is known to be tame only at its own arguments.
    if (!std::ranges::all_of(looped, [](double value) { return std::isfinite(value); })) return;
    const Function whole = batched(program_.function);
    const Tensors results =
        compiles ? (*driver::compile(whole))(batch) : interpret(driver::optimise(whole), batch);
    expect_close(std::exchange(*program_.effects, {}), effects, "the effects of a batch");
    expect_close(numbers(results), looped, "a batch against a loop");
  }

  void check_standalone() {
    const cpu::Target& target = cpu::host_target();
    const Function planned = driver::plan_standalone(*gradient_, target, false);
    for (const Function* function : reachable_functions(planned)) {
      if (contains(*function->body(), OpCode::callback_into)) return;
    }
    const cpu::Standalone code = cpu::generate_standalone(planned, {.target = target});
    Tensors results;
    for (const Tensor& argument : program_.arguments)
      results.emplace_back(DType::f64, argument.shape());
    std::vector<const void*> table;
    for (const Tensor& tensor : joined(program_.arguments, results)) table.push_back(tensor.data());
    const std::int64_t room_for_tapes = code.is_workspace_bounded ? 0 : 16 << 20;
    const Tensor workspace(DType::u8, {code.workspace_bytes.value() + room_for_tapes + 1});
    const cpu::LoadedCode loaded = cpu::load_objects({code.object}, {cpu::table_function_names[0]});
    cpu::CallRecord record;
    const int status = reinterpret_cast<cpu::TableCall>(loaded.functions[0])(
        table.data(), workspace.data() + 1, workspace.bytes() - 1, &record);
    require(status == 0, record.message);
    expect_close(numbers(results), *partials_, "standalone");
  }

  Numbers forward_over_reverse() {
    const Function product = driver::differentiate_forward(*gradient_, {{0, 1, 2}, {0, 1, 2}});
    const Numbers both = interpreted(product, direction_);
    return {both.begin() + (std::ssize(both) / 2), both.end()};
  }

  const RandomProgram& program_;
  Tensors direction_;
  Numbers value_;
  Numbers effects_;
  Lazy<Function> optimised_{[this] { return driver::optimise(program_.function); }};
  Lazy<Function> forward_{
      [this] { return driver::differentiate_forward(program_.function, {{0, 1, 2}, {0}}); }};
  Lazy<Function> gradient_{[this] { return gradient_of(program_.function, {0, 1, 2}); }};
  Lazy<Function> second_{[this] { return pullback_of(*gradient_, {0, 1, 2}, direction_); }};
  Lazy<Numbers> slope_{[this] { return interpreted(*forward_, direction_); }};
  Lazy<Numbers> partials_{[this] { return interpreted(*gradient_); }};
  Lazy<Numbers> hessian_product_{[this] { return forward_over_reverse(); }};
};

}  // namespace

std::optional<Failure> first_failure(const RandomProgram& program,
                                     const std::vector<Check>& checks) {
  Checker checker(program);
  for (const Check check : checks) {
    try {
      checker.run(check);
    } catch (const std::exception& error) {
      return Failure{check, error.what()};
    }
  }
  return std::nullopt;
}

}  // namespace adjoin::testing
