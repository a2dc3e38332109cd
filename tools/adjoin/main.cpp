// The `adjoin` program.
#include <CLI/CLI.hpp>
#include <iostream>

#include "opt.h"

namespace {

constexpr int bad_input = 1;
constexpr int bad_usage = 2;

int run(int argc, char** argv) {
  namespace cli = adjoin::cli;

  CLI::App app("A compiler for differentiable array programs.", "adjoin");
  app.set_version_flag("--version", "adjoin " ADJOIN_VERSION);
  app.require_subcommand(1);
  app.footer("The exit status is 0 for success, 1 for bad input and 2 for bad usage.");

  cli::OptRequest request;
  bool list_passes = false;
  CLI::App* opt = app.add_subcommand("opt", "Verify IR text, run passes on it and print it.");
  CLI::Option* file = opt->add_option("FILE", request.file, "The IR, or - for standard input");
  opt->add_option("--passes", request.passes, "The passes to run, in order")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(cli::pass_names()))
      ->option_text("A,B,...");
  opt->add_flag("--locations", request.locations, "Print each op's source location");
  opt->add_flag("--list-passes", list_passes, "List the passes")->excludes(file);

  try {
    app.parse(argc, argv);
    if (!list_passes && file->empty()) throw CLI::RequiredError("FILE");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : bad_usage;
  }

  std::cout << (list_passes ? cli::describe_passes() : cli::opt(request)) << std::flush;
  if (!std::cout) throw std::runtime_error("cannot write to standard output");
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "adjoin: " << error.what() << '\n';
    return bad_input;
  }
}
