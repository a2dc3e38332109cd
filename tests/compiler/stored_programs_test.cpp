// Release 0.1.0 printed these programs, and gave these results for them.
#include <fstream>
#include <sstream>

#include "compiler/text_programs.h"
#include "interpreter/interpreter.h"
#include "ir/analysis/queries.h"
#include "ir/analysis/verifier.h"
#include "ir/text/parser.h"

namespace adjoin::testing {
namespace {

std::unique_ptr<ir::Module> stored_program(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(ADJOIN_TESTS_DIR "/ir/stored/" + name + ".ir").rdbuf();
  auto module = ir::parse(text.str(), name);
  for (const ir::Function& function : module->functions()) ir::verify(function);
  return module;
}

/// Both as it was traced, and with its buffers and schedule.
void expect_stored_results(const std::string& name, const Numbers& want) {
  const ir::Tensors arguments = {vector({1.5, -2.0, 0.7, 2.2})};
  expect_results(stored_program(name)->functions()[0], arguments, want);
  const auto plan = stored_program(name + "_plan");
  EXPECT_TRUE(close(numbers(interpreter::interpret(plan->functions()[0], arguments)), want, 1e-12));
}

TEST(StoredPrograms, AGradientWithTapesOfVersionOne) {
  EXPECT_TRUE(ir::contains(*stored_program("version_1_tape")->functions()[0].body(),
                           ir::OpCode::tape_write));
  expect_stored_results("version_1_tape",
                        {0.7087671346166687, 0.47251142307777916, 0, 0, -0.6384035959130252});
}

TEST(StoredPrograms, ViewsProductsNormsAndSortingOfVersionOne) {
  expect_stored_results("version_1_layers", {182.51205512211465});
}

}  // namespace
}  // namespace adjoin::testing
