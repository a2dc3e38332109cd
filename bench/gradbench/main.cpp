// adjoin-gradbench: answers GradBench's messages, one JSON object to a line.
#include <iostream>
#include <stdexcept>

#include "problem.h"

namespace gradbench {
namespace {

template <class T>
const T& look_up(const std::map<std::string, T>& table, const Input& name) {
  const auto found = table.find(name.text());
  if (found != table.end()) return found->second;
  std::string known;
  for (const auto& entry : table) known += entry.first + ", ";
  name.reject("be one of " + known + "not '" + name.text() + "'");
}

const Problem& problem_of(const Input& message) {
  static const std::map<std::string, Problem> problems = {
      {"ba", ba()},     {"det", det()},       {"gmm", gmm()},           {"hello", hello()},
      {"ht", ht()},     {"kmeans", kmeans()}, {"llsq", llsq()},         {"lse", lse()},
      {"lstm", lstm()}, {"ode", ode()},       {"particle", particle()}, {"saddle", saddle()}};
  return look_up(problems, message["module"]);
}

Json answer(const Input& message, const Json& id) {
  const std::string kind = message["kind"].text();
  if (kind == "start") return Json::object({{"id", id}, {"tool", "adjoin"}});
  if (kind == "define") {
    problem_of(message);
    return Json::object({{"id", id}, {"success", true}});
  }
  if (kind != "evaluate") return Json::object({{"id", id}});

  const auto function = look_up(problem_of(message), message["function"]);
  const Input input = message["input"];
  Timer timer(input);
  const Json output = function(input, timer);
  return Json::object(
      {{"id", id}, {"success", true}, {"output", output}, {"timings", timer.timings()}});
}

Json reply_to(const std::string& line) {
  Json id;
  try {
    const Input message = Input::parse(line);
    id = message["id"].integer(INT64_MIN, INT64_MAX);
    return answer(message, id);
  } catch (const std::exception& error) {
    return Json::object({{"id", id}, {"success", false}, {"error", error.what()}});
  }
}

}  // namespace
}  // namespace gradbench

int main(int argc, char** argv) {
  if (argc > 1) {
    const bool asked = std::string_view(argv[1]) == "--help";
    (asked ? std::cout : std::cerr)
        << "usage: adjoin-gradbench\n\nReads GradBench's messages from standard input, one to a "
           "line, and replies on standard output.\n";
    return asked ? 0 : 2;
  }
  std::ios::sync_with_stdio(false);
  for (std::string line; std::getline(std::cin, line);) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    std::cout << gradbench::reply_to(line).text() << '\n' << std::flush;
    if (!std::cout) return 1;
  }
  return 0;
}
