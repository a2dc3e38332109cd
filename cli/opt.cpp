#include "opt.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <iostream>
#include <system_error>

#include "ir/analysis/verifier.h"
#include "ir/text/parser.h"
#include "ir/text/printer.h"
#include "module_passes.h"
#include "program.h"

namespace adjoin::cli {
namespace {

/// Stops once past the parser's limit, so that an endless stream is refused too.
std::string read_all(std::istream& stream, const std::string& name) {
  std::string text;
  std::array<char, 1 << 16> chunk{};
  while (stream && text.size() <= ir::max_text_bytes) {
    stream.read(chunk.data(), chunk.size());
    text.append(chunk.data(), stream.gcount());
  }
  if (!stream && !stream.eof()) {
    fail(ErrorKind::value, {}, "cannot read {}: {}", name, std::generic_category().message(errno));
  }
  return text;
}

std::unique_ptr<ir::Module> parse_file(const std::string& file) {
  if (is_model(file)) return ir::parse(model_as_ir(file), file);
  if (file == "-") return ir::parse(read_all(std::cin, "standard input"), "<stdin>");
  std::ifstream stream(file, std::ios::binary);
  return ir::parse(read_all(stream, file), file);
}

void verify_all(const ir::Module& module) {
  for (const ir::Function& function : module.functions()) ir::verify(function);
}

}  // namespace

std::unique_ptr<ir::Module> read_module(const std::string& file) {
  std::unique_ptr<ir::Module> module = parse_file(file);
  verify_all(*module);
  return module;
}

std::vector<std::string> pass_names() {
  std::vector<std::string> names;
  for (const ModulePass& pass : module_passes()) names.emplace_back(pass.name);
  return names;
}

std::string describe_passes() {
  std::string text;
  for (const ModulePass& pass : module_passes()) {
    text += fmt::format("{:<22} {}\n", pass.name, pass.summary);
  }
  return text;
}

std::string opt(const OptRequest& request) {
  // Keep every module alive, since each may call functions of the earlier ones.
  std::vector<std::unique_ptr<ir::Module>> modules;
  modules.push_back(read_module(request.file));
  const std::vector<ModulePass> passes = module_passes();
  for (const std::string& name : request.passes) {
    const auto pass = std::ranges::find(passes, name, &ModulePass::name);
    invariant(pass != passes.end(), "a pass's name was not checked");
    modules.push_back(pass->run(*modules.back()));
    try {
      verify_all(*modules.back());
    } catch (const Error& error) {
      internal_error(fmt::format("the pass '{}' broke the IR: {}", name, error.what()));
    }
  }
  return ir::print(*modules.back(), {.locations = request.locations});
}

}  // namespace adjoin::cli
