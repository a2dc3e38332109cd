// The `adjoin` program.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "commands.h"
#include "opt.h"

namespace adjoin::cli {
namespace {

constexpr int bad_input = 1;
constexpr int bad_usage = 2;

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "adjoin " ADJOIN_VERSION);
    app_.require_subcommand(0, 1);
    app_.get_formatter()->enable_footer_formatting(false);
    add_common(app_);
    app_.footer(
        R"(FILE is an ONNX model (.onnx or .onnxtxt), or else IR text. Arrays are read and written as
.npy, .npz or .safetensors. `adjoin COMMAND --help` has each command's options.

Examples:
  adjoin inspect model.onnx
  adjoin run model.onnx -i x=batch.npy -o outputs.npz
  adjoin grad model.onnx -i inputs.npz --of energy --wrt positions -o slopes.npy
  adjoin compile model.onnx --grad positions --name forces -o generated

The exit status is 0 for success, 1 for bad input and 2 for bad usage.)");
    add_inspect();
    add_run();
    add_grad();
    add_check();
    add_opt();
    add_bench();
    add_profile();
    add_compile();
  }

  int execute(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
      // Checked here and not by CLI11, so that an unknown command is reported first.
      if (!action_) throw CLI::RequiredError::Subcommand(1);
      if (request_.program.file.empty() && !lists_passes_) throw CLI::RequiredError("FILE");
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : bad_usage;
    }
    Report report;
    try {
      Progress progress(is_quiet_);
      report = action_(request_, progress);
    } catch (const std::exception& error) {
      report = {"", Json::object({{"error", std::string(error.what())}}), error.what()};
    }
    std::cout << (request_.as_json ? report.json.text() + "\n" : report.text) << std::flush;
    if (!std::cout) report.failure = "cannot write to standard output";
    if (report.failure.empty()) return 0;
    std::cerr << "adjoin: " << report.failure << '\n';
    return bad_input;
  }

 private:
  using Action = std::function<Report(const Request&, Progress&)>;

  void add_common(CLI::App& app) {
    app.add_flag("--json", request_.as_json, "Print one JSON object in place of text");
    app.add_flag("-q,--quiet", is_quiet_, "Show no progress on standard error");
  }

  CLI::App& add_command(const std::string& name, const std::string& summary,
                        const std::string& examples, const Action& action) {
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.footer("Examples:\n" + examples);
    command.callback([this, action] { action_ = action; });
    command.add_option("FILE", request_.program.file,
                       "A model, IR text, or - for IR on standard input");
    add_common(command);
    if (name != "opt") {
      command
          .add_option("--function", request_.program.function,
                      "Which function of the IR; by default, main")
          ->option_text("NAME");
    }
    return command;
  }

  static CLI::Option* add_list(CLI::App& command, const std::string& name, auto& list,
                               const std::string& form, const std::string& help) {
    return command.add_option(name, list, help)->allow_extra_args(false)->option_text(form);
  }

  void add_inputs(CLI::App& command, bool always_made_up) {
    add_list(
        command, "-i,--input", request_.inputs, "[NAME=]FILE",
        "NAME=FILE or NAME=NUMBER for one input, or a file of inputs by name; can be repeated");
    add_weights_and_sizes(command, "A named size of the inputs that are made up; by default, 1");
    if (always_made_up) {
      command.parse_complete_callback([this] { request_.makes_inputs = true; });
    } else {
      command.add_flag("--random", request_.makes_inputs,
                       "Make up the inputs that are not given: normal floats, and ones");
    }
  }

  void add_weights_and_sizes(CLI::App& command, const std::string& help_for_sizes) {
    command.add_option("--weights", request_.weights, "Replace the weights that this file names")
        ->option_text("FILE");
    const auto record_size = [this](const Names& settings) {
      for (const std::string& setting : settings) {
        const std::size_t sign = setting.rfind('=');
        std::int64_t size = -1;
        if (sign == std::string::npos ||
            !CLI::detail::lexical_cast(setting.substr(sign + 1), size) || size < 0)
          throw CLI::ValidationError("--dim", "write NAME=SIZE, not " + setting);
        request_.dimensions.emplace_back(setting.substr(0, sign), size);
      }
    };
    command.add_option_function<Names>("--dim", record_size, help_for_sizes)
        ->allow_extra_args(false)
        ->option_text("NAME=SIZE");
  }

  void add_output(CLI::App& command) {
    const auto is_known_format = [](const std::string& path) -> std::string {
      const std::string extension = CLI::detail::to_lower(std::filesystem::path(path).extension());
      if (extension == ".npy" || extension == ".npz" || extension == ".safetensors") return "";
      return "the name must end in .npy, .npz or .safetensors";
    };
    command.add_option("-o,--output", request_.output, "Write the arrays to this file")
        ->check(is_known_format)
        ->option_text("FILE");
  }

  void add_derivative(CLI::App& command) {
    add_list(command, "--of", request_.tensors, "NAME",
             "An output or intermediate tensor; by default, all float outputs");
    add_list(command, "--wrt", request_.with_respect_to, "PATTERN",
             "Inputs or weights, with * for any text; by default, float inputs and parameters");
  }

  void add_inspect() {
    add_command("inspect", "List the inputs, outputs, weights and ops.",
                "  adjoin inspect model.onnx --json\n"
                "  adjoin inspect model.onnx --dot | dot -Tsvg > model.svg",
                inspect)
        .add_flag("--dot", request_.as_dot, "Print the graph for Graphviz instead");
  }

  void add_run() {
    CLI::App& command = add_command("run", "Compile it and compute its outputs.",
                                    "  adjoin run model.onnx -i x=batch.npy -o outputs.npz\n"
                                    "  adjoin run program.ir -i arg0=0.7 -i arg1=0.02",
                                    run);
    add_inputs(command, false);
    add_list(command, "--tensor", request_.tensors, "NAME",
             "An output or intermediate tensor to compute; by default, all outputs");
    add_output(command);
  }

  void add_grad() {
    CLI::App& command = add_command(
        "grad", "Compute the gradient of the sum of its outputs.",
        "  adjoin grad model.onnx -i inputs.npz --of energy --wrt positions -o slopes.npy\n"
        "  adjoin grad model.onnx -i x.npy --wrt 'fc.*' -o gradients.safetensors",
        grad);
    add_inputs(command, false);
    add_derivative(command);
    command
        .add_option("--cotangent", request_.cotangent,
                    "Weigh the outputs' elements by these arrays")
        ->option_text("FILE");
    add_output(command);
  }

  void add_check() {
    const auto in_double_precision = [](Request request, Progress& progress) {
      request.program.double_precision = true;
      return check(request, progress);
    };
    CLI::App& command =
        add_command("check", "Compare both modes of derivative with finite differences.",
                    "  adjoin check model.onnx --dim batch=2\n"
                    "  adjoin check program.ir -i arg0=0.7 --tolerance 1e-7",
                    in_double_precision);
    add_inputs(command, true);
    add_derivative(command);
    command.add_option("--tolerance", request_.tolerance, "Relative; by default, 6e-5 in f64")
        ->check(CLI::PositiveNumber)
        ->option_text("X");
  }

  void add_opt() {
    const auto optimise = [this](const Request& request, Progress& progress) -> Report {
      if (lists_passes_) {
        const Names names = pass_names();
        return {describe_passes(),
                Json::object({{"passes", Json::list({names.begin(), names.end()})}})};
      }
      progress.stage("running the passes");
      opt_.file = request.program.file;
      const std::string text = opt(opt_);
      return {text, request.as_json ? Json::object({{"ir", text}}) : Json()};
    };
    CLI::App& command = add_command("opt", "Verify its IR, run passes on it and print it.",
                                    "  adjoin opt program.ir --passes simplify,expand-math\n"
                                    "  adjoin opt model.onnx --passes vjp",
                                    optimise);
    add_list(command, "--passes", opt_.passes, "A,B,...", "The passes to run, in order")
        ->delimiter(',')
        ->check(CLI::IsMember(pass_names()));
    command.add_flag("--locations", opt_.locations, "Print each op's source location");
    command.add_flag("--list-passes", lists_passes_, "List the passes")->excludes("FILE");
  }

  void add_bench() {
    CLI::App& command = add_command("bench", "Time loading, compiling and running it.",
                                    "  adjoin bench model.onnx --dim batch=8 --dim tokens=128\n"
                                    "  OMP_NUM_THREADS=1 adjoin bench model.onnx --grad --json",
                                    bench);
    add_inputs(command, true);
    command.add_flag("--grad", request_.with_gradient, "Time the gradient, as `grad` computes it");
    add_derivative(command);
    command.add_option("--runs", request_.runs, "How many to time; by default, 10")
        ->check(CLI::Range(1, 1'000'000'000))
        ->option_text("N");
  }

  void add_profile() {
    CLI::App& command =
        add_command("profile", "Find the nodes or lines that take its time and memory.",
                    "  adjoin profile model.onnx --dim batch=8 --grad -o profile.html\n"
                    "  adjoin profile -o profile.html script.py ARGUMENTS...\n"
                    "  adjoin profile --jax script.py",
                    profile);
    command.get_option("FILE")->description(
        "A model, IR text, or a Python script. Put --jax before a script that uses jax.jit.");
    add_inputs(command, true);
    command.add_flag("--grad", request_.with_gradient,
                     "Profile the gradient, as `grad` computes it");
    add_derivative(command);
    command.add_option("--seconds", request_.seconds, "For how long to repeat it; by default, 1")
        ->check(CLI::Range(0.0, 1e6))
        ->option_text("X");
    command.add_option("-o,--output", request_.output, "Also write the report as an HTML page")
        ->option_text("FILE");
  }

  void add_compile() {
    CLI::App& command = add_command(
        "compile", "Write an object file that needs no runtime, and its C header.",
        "  adjoin compile model.onnx --grad positions --name forces -o generated\n"
        "  adjoin compile model.onnx --name f --dim batch=1 --target aarch64 --cpu cortex-a72",
        compile);
    ExportOptions& exported = request_.exported;
    command.add_option("--name", exported.name, "Of the C function and its files")
        ->required()
        ->option_text("NAME");
    command.add_option("-o,--output", request_.output, "The folder; by default, this one")
        ->option_text("DIR");
    add_list(command, "--grad", request_.with_respect_to, "A,B,...",
             "Also give the gradient of the sum of the outputs in these inputs or weights, with * "
             "for any text")
        ->delimiter(',');
    add_list(command, "--of", request_.tensors, "NAME",
             "An output or intermediate tensor; by default, all outputs");
    add_weights_and_sizes(command, "Fix a named size; by default, each is given at run time");
    command
        .add_option(
            "--target", exported.target,
            "x86_64, aarch64, a triple, or a GPU such as cuda:sm_90; by default, this machine")
        ->option_text("NAME");
    command
        .add_option(
            "--cpu", exported.cpu,
            "Such as x86-64-v3; by default the target's oldest, or without one, this processor")
        ->option_text("NAME");
    command.add_option("--threads", exported.threads, "With more than 1, link with -fopenmp")
        ->check(CLI::PositiveNumber)
        ->option_text("N");
    command.add_flag("--blas", exported.blas, "Large dots call CBLAS");
    command.add_flag("--shared", exported.shared,
                     "Write libNAME.so, linked by $CC, in place of NAME.o");
    command
        .add_option("--convention", exported.convention,
                    "How it is called: adjoin (the default), casadi or acados")
        ->option_text("NAME");
    command
        .add_option("--derivatives", exported.derivatives,
                    "For casadi and acados, the highest order that comes with it; by default, 2")
        ->option_text("N");
  }

  CLI::App app_{"A compiler for differentiable array programs.", "adjoin"};
  Request request_;
  OptRequest opt_;
  bool lists_passes_ = false;
  bool is_quiet_ = false;
  Action action_;
};

/// A Python script is profiled by the package, in the interpreter that is on the path.
bool is_for_python(std::span<char*> arguments) {
  return arguments.size() > 2 && std::string_view(arguments[1]) == "profile" &&
         std::ranges::any_of(arguments,
                             [](std::string_view word) { return word.ends_with(".py"); });
}

int run_python(std::span<char*> arguments) {
  std::vector<const char*> command = {"python3", "-m", "adjoin"};
  command.insert(command.end(), arguments.begin() + 1, arguments.end());
  command.push_back(nullptr);
  execvp(command[0], const_cast<char* const*>(command.data()));
  std::cerr << "adjoin: a script needs python3 on the PATH, with Adjoin's package installed\n";
  return bad_input;
}

}  // namespace
}  // namespace adjoin::cli

int main(int argc, char** argv) {
  try {
    const std::span arguments(argv, argc);
    if (adjoin::cli::is_for_python(arguments)) return adjoin::cli::run_python(arguments);
    // The program shows its own progress.
    setenv("ADJOIN_PROGRESS", "0", 1);
    return adjoin::cli::CommandLine().execute(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "adjoin: " << error.what() << '\n';
    return adjoin::cli::bad_input;
  }
}
