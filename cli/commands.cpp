// `adjoin run`, `grad`, `check`, `bench` and `profile`.
#include "commands.h"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "adjoin/data_types.h"
#include "adjoin/derivatives.h"
#include "adjoin/elementwise.h"
#include "adjoin/files.h"
#include "adjoin/profile.h"
#include "adjoin/reductions.h"
#include "api/interop.h"
#include "arrays.h"
#include "onnx/graph.h"

namespace adjoin::cli {
namespace {

/// The program as a function of the chosen inputs and weights.
class Differentiable {
 public:
  Differentiable(const Job& job, const Request& request) : job_(job), outputs_(request.tensors) {
    Tensors floats = job.program->parameters();
    if (!request.with_respect_to.empty()) floats.merge(job.program->state());
    floats.insert(job.inputs.begin(), job.inputs.end());
    std::erase_if(floats, [](const auto& entry) { return !is_float(entry.second.dtype()); });
    if (floats.empty())
      fail(ErrorKind::type, {}, "no input or parameter is a float, so there is no derivative");
    variables = request.with_respect_to.empty()
                    ? floats
                    : onnx::split(floats, request.with_respect_to).first;
    for (const TensorInfo& output : job.program->description().outputs) {
      if (request.tensors.empty() && is_float(output.dtype)) outputs_.push_back(output.name);
    }
    if (outputs_.empty())
      fail(ErrorKind::type, {}, "no output is a float; choose a tensor with --of");
  }

  Tensors operator()(Tensors arguments) const {
    arguments.insert(job_.inputs.begin(), job_.inputs.end());
    Tensors results = job_.program->apply(arguments, outputs_);
    for (const auto& [name, result] : results) {
      if (!is_float(result.dtype()))
        fail(ErrorKind::type, {}, "'{}' is of type {}, so it has no derivative; choose a float",
             name, result.dtype());
    }
    return results;
  }

  const Names& outputs() const { return outputs_; }

  Tensors variables;

 private:
  const Job& job_;
  Names outputs_;
};

/// The sum of all the elements, each times its cotangent if there are any.
Array weighted_sum(const Tensors& results, const Tensors& cotangents) {
  Array total = 0.0;
  for (const auto& [name, result] : results) {
    if (cotangents.empty()) {
      total += sum(result);
      continue;
    }
    const Array& cotangent = cotangents.at(name);
    const std::vector<std::int64_t> sizes = cotangent.shape().values();
    const auto fits = [](const Size& size, std::int64_t other) {
      return !size.is_constant() || size.value() == other;
    };
    if (!std::ranges::equal(result.shape(), sizes, fits)) {
      fail(ErrorKind::shape, {}, "the cotangent of '{}' must be {}, not {}; reshape it", name,
           interop::type_text(result), interop::type_text(cotangent));
    }
    total += sum(result * astype(cotangent, result.dtype()));
  }
  return total;
}

/// Gives a function of the variables and the cotangents.
std::function<Tensors(const Tensors&, const Tensors&)> compiled_gradient(const Differentiable& f) {
  return jit(adjoin::grad([&f](const Tensors& variables, const Tensors& cotangents) {
    return weighted_sum(f(variables), cotangents);
  }));
}

Tensors read_cotangents(const std::string& path, Names outputs) {
  if (path.empty()) return {};
  Tensors arrays = load(path);
  if (arrays.size() == 1 && outputs.size() == 1) return {{outputs.front(), arrays.begin()->second}};
  std::ranges::sort(outputs);
  if (onnx::names_of(arrays) != outputs) {
    fail(ErrorKind::value, {}, "{} must hold a cotangent for each of {}; choose others with --of",
         path, onnx::quoted(outputs));
  }
  return arrays;
}

/// Compares derivatives of a random sum of the outputs, along random directions.
class Checker {
 public:
  struct Finding {
    double derivative = 0;
    double difference = 0;
    double error = std::numeric_limits<double>::infinity();
  };

  Checker(const Differentiable& f, std::optional<double> given_tolerance) : f_(f) {
    const Tensors results = compiled_(f.variables);
    for (const auto& [name, result] : results) cotangents_[name] = direction_like(result);
    for (const auto& [name, variable] : f.variables) directions_[name] = direction_like(variable);
    tolerance = given_tolerance.value_or(10 * std::cbrt(precision_));
    const double value = weighted(results);
    if (!std::isfinite(value))
      fail(ErrorKind::value, {},
           "the outputs are not finite at these inputs; give others with --input");
    if (value != weighted(compiled_(f.variables))) {
      fail(ErrorKind::value, {},
           "two runs give different outputs, so finite differences mean nothing; export the model "
           "without random ops");
    }
    for (const auto& [name, result] : results)
      rounding_ += precision_ * norm(astype(result, DType::f64) * cotangents_[name]).item();
  }

  Tensors gradient() const { return compiled_gradient(f_)(f_.variables, cotangents_); }

  Finding reverse(const std::string& name, const Array& gradient) const {
    const Array terms = astype(gradient, DType::f64) * directions_.at(name);
    return compare({name}, sum(terms).item(), norm(terms).item());
  }

  Finding forward() const {
    const auto tangents_of = jit([this](const Tensors& variables, const Tensors& directions) {
      return jvp(std::cref(f_), variables, directions).second;
    });
    return compare(onnx::names_of(f_.variables), weighted(tangents_of(f_.variables, directions_)),
                   0);
  }

  double tolerance = 0;

 private:
  Array direction_like(const Array& x) {
    precision_ = std::max(precision_, finfo(x.dtype()).eps);
    return random_floats(next_seed_++, x.shape(), x.dtype());
  }

  double weighted(const Tensors& results) const {
    double total = 0;
    for (const auto& [name, result] : results)
      total += sum(astype(result, DType::f64) * cotangents_.at(name)).item();
    return total;
  }

  /// A long step can cross a kink, and a short one is lost in rounding, so several are tried.
  Finding compare(const Names& moved, double derivative, double scale) const {
    const auto at = [&](double distance) {
      Tensors point = f_.variables;
      for (const std::string& name : moved) point[name] += distance * directions_.at(name);
      return weighted(compiled_(point));
    };
    Finding best{derivative};
    for (const double share : {1e-1, 1e-2, 1.0, 1e-3, 1e-4}) {
      const double step = share * std::cbrt(precision_);
      const double difference = (at(step) - at(-step)) / (2 * step);
      // The least slope that the first step can measure to the tolerance.
      const double resolution = 100 * rounding_ / std::cbrt(precision_) / tolerance;
      const double gap = std::abs(derivative - difference);
      const double error = gap == 0 ? 0 : gap / std::max({std::abs(difference), scale, resolution});
      if (share == 1e-1 || error < best.error) best = {derivative, difference, error};
      if (best.error <= tolerance) break;
    }
    return best;
  }

  const Differentiable& f_;
  std::function<Tensors(const Tensors&)> compiled_ = jit(std::cref(f_));
  Tensors cotangents_;
  Tensors directions_;
  /// Starts far from the seeds of generated inputs, so that directions are independent of them.
  std::int64_t next_seed_ = std::int64_t{1} << 32;
  double precision_ = 0;
  /// A bound on the rounding error in the sum of the outputs.
  double rounding_ = 0;
};

/// Runs the program, or its gradient, which `f` then holds the function of.
std::function<void()> repeatable_call(const Job& job, const Request& request,
                                      std::optional<Differentiable>& f) {
  if (!request.with_gradient) return [&] { job.program->run(job.inputs, request.tensors); };
  const Differentiable& function = f.emplace(job, request);
  return [&function, gradient = compiled_gradient(function)] { gradient(function.variables, {}); };
}

Json profile_as_json(const Profile& found) {
  const auto at = [](const Profile::Place& place, Json::Fields fields) {
    fields.insert(fields.begin(), {{"file", place.file}, {"line", std::int64_t{place.line}}});
    return Json::object(fields);
  };
  std::vector<Json> lines;
  std::vector<Json> findings;
  std::vector<Json> holders;
  for (const auto& [place, forward, reverse, replayed] : found.lines)
    lines.push_back(
        at(place, {{"forward", forward}, {"reverse", reverse}, {"replayed", replayed}}));
  for (const Profile::Finding& finding : found.findings)
    findings.push_back(at(finding.place, {{"seconds", finding.seconds}, {"text", finding.text}}));
  for (const auto& [place, bytes, is_tape] : found.holders)
    holders.push_back(at(place, {{"bytes", bytes}, {"is_tape", is_tape}}));
  return Json::object({{"runs", found.runs},
                       {"seconds", found.seconds},
                       {"lines", Json::list(lines)},
                       {"findings", Json::list(findings)},
                       {"peak_bytes", found.peak_bytes},
                       {"holders", Json::list(holders)},
                       {"compile_stages",
                        Json::object({found.compile_stages.begin(), found.compile_stages.end()})}});
}

}  // namespace

Report run(const Request& request, Progress& progress) {
  const Job job = prepare(request, progress);
  progress.stage("compiling and running");
  return deliver(job.program->run(job.inputs, request.tensors), request);
}

Report grad(const Request& request, Progress& progress) {
  const Job job = prepare(request, progress);
  const Differentiable f(job, request);
  const Tensors cotangents = read_cotangents(request.cotangent, f.outputs());
  progress.stage("compiling and running the gradient");
  return deliver(compiled_gradient(f)(f.variables, cotangents), request);
}

Report check(const Request& request, Progress& progress) {
  const Job job = prepare(request, progress);
  const Differentiable f(job, request);
  progress.stage("compiling");
  const Checker checker(f, request.tolerance);
  std::vector<Names> rows = {{"mode", "in", "derivative", "difference", "error", "verdict"}};
  std::vector<Json> entries;
  int failures = 0;
  const auto record = [&](const std::string& mode, const std::string& name,
                          Checker::Finding found) {
    const bool agrees = found.error <= checker.tolerance;
    failures += agrees ? 0 : 1;
    rows.push_back({mode, name, fmt::format("{:.8g}", found.derivative),
                    fmt::format("{:.8g}", found.difference), fmt::format("{:.1e}", found.error),
                    agrees ? "agrees" : "DIFFERS"});
    entries.push_back(Json::object({{"mode", mode},
                                    {"name", name},
                                    {"derivative", found.derivative},
                                    {"difference", found.difference},
                                    {"error", found.error},
                                    {"agrees", agrees}}));
  };
  progress.stage("compiling reverse mode");
  for (const auto& [name, gradient] : checker.gradient()) {
    progress.stage(fmt::format("checking {} of {}", entries.size() + 1, f.variables.size()));
    record("reverse", name, checker.reverse(name, gradient));
  }
  progress.stage("checking forward mode");
  record("forward", "*", checker.forward());
  Report report{table(rows), Json::object({{"agrees", failures == 0},
                                           {"tolerance", checker.tolerance},
                                           {"checks", Json::list(entries)}})};
  if (failures > 0) {
    report.failure = fmt::format(
        "{} of {} derivatives differ from finite differences by more than {:.1e}; check custom "
        "rules, and that the inputs are clear of kinks and jumps",
        failures, entries.size(), checker.tolerance);
  }
  return report;
}

Report profile(const Request& request, Progress& progress) {
  const Job job = prepare(request, progress);
  std::optional<Differentiable> f;
  const std::function<void()> call = repeatable_call(job, request, f);
  progress.stage("profiling");
  const Profile found = adjoin::profile(call, request.seconds);
  if (!request.output.empty()) found.save(request.output);
  return {found.table(), profile_as_json(found)};
}

Report bench(const Request& request, Progress& progress) {
  const Stopwatch loading;
  const Job job = prepare(request, progress);
  const double load_seconds = loading.seconds();
  std::optional<Differentiable> f;
  const std::function<void()> call = repeatable_call(job, request, f);
  const auto timed = [&](std::string stage) {
    progress.stage(std::move(stage));
    const Stopwatch stopwatch;
    call();
    return stopwatch.seconds();
  };
  const double first = timed("compiling");
  std::vector<double> times;
  for (int k = 1; k <= request.runs; ++k)
    times.push_back(timed(fmt::format("run {} of {}", k, request.runs)));
  std::ranges::sort(times);
  const double median = times[times.size() / 2];
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const std::int64_t peak_bytes = usage.ru_maxrss * 1024;

  std::vector<Names> rows;
  for (const auto& [name, input] : job.inputs)
    rows.push_back({"input " + name, interop::type_text(input)});
  const auto in_ms = [](double seconds) { return fmt::format("{:.3f} ms", seconds * 1e3); };
  rows.insert(rows.end(), {{"load", in_ms(load_seconds)},
                           {"first call", in_ms(first)},
                           {fmt::format("least of {}", times.size()), in_ms(times.front())},
                           {"median", in_ms(median)},
                           {"peak memory", fmt::format("{} MB", peak_bytes / 1'000'000)}});
  return {table(rows), Json::object({{"load_seconds", load_seconds},
                                     {"first_call_seconds", first},
                                     {"least_seconds", times.front()},
                                     {"median_seconds", median},
                                     {"runs", times.size()},
                                     {"peak_bytes", peak_bytes}})};
}

}  // namespace adjoin::cli
