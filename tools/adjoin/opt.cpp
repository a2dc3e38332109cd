#include "opt.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <iostream>
#include <system_error>

#include "ir/parser.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "trace/pipeline.h"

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

std::unique_ptr<ir::Module> read_module(const std::string& file) {
  if (file == "-") return ir::parse(read_all(std::cin, "standard input"), "<stdin>");
  std::ifstream stream(file, std::ios::binary);
  return ir::parse(read_all(stream, file), file);
}

void verify_all(const ir::Module& module) {
  for (const ir::Function& function : module.functions()) ir::verify(function);
}

std::unique_ptr<ir::Module> rewrite_all(const trace::Pass& pass, const ir::Module& module) {
  auto result = std::make_unique<ir::Module>();
  for (const ir::Function& function : module.functions()) {
    result->add(trace::run_pass(pass, function));
  }
  try {
    verify_all(*result);
  } catch (const Error& error) {
    internal_error(fmt::format("the pass '{}' broke the IR: {}", pass.name, error.what()));
  }
  return result;
}

}  // namespace

std::vector<std::string> pass_names() {
  std::vector<std::string> names;
  for (const trace::Pass& pass : trace::named_passes()) names.emplace_back(pass.name);
  return names;
}

std::string describe_passes() {
  std::string text;
  for (const trace::Pass& pass : trace::named_passes()) {
    text += fmt::format("{:<22} {}\n", pass.name, pass.summary);
  }
  return text;
}

std::string opt(const OptRequest& request) {
  std::unique_ptr<ir::Module> module = read_module(request.file);
  verify_all(*module);
  const std::span<const trace::Pass> passes = trace::named_passes();
  for (const std::string& name : request.passes) {
    const auto pass = std::ranges::find(passes, name, &trace::Pass::name);
    invariant(pass != passes.end(), "a pass's name was not checked");
    module = rewrite_all(*pass, *module);
  }
  return ir::print(*module, {.locations = request.locations});
}

}  // namespace adjoin::cli
