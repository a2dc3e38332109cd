#include <gmock/gmock.h>

#include <cstring>
#include <fstream>
#include <random>
#include <sstream>

#include "ir/analysis/verifier.h"
#include "ir/builder.h"
#include "ir/op_info.h"
#include "ir/text/attribute_text.h"
#include "ir/text/parser.h"
#include "ir/text/printer.h"

namespace adjoin::ir {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

std::string stored_sample(int version = 2) {
  std::ostringstream text;
  text << std::ifstream(fmt::format(ADJOIN_TESTS_DIR "/ir/stored/version_{}.ir", version)).rdbuf();
  return text.str();
}

/// The body starts on line 3.
std::string in_function(std::string_view body) {
  return fmt::format("adjoin-ir 2\nfunc @main(%x: f64) {{\n{}\n}}\n", body);
}

void expect_error(const std::string& text, const std::string& message) {
  EXPECT_THAT([&] { parse(text, "in.ir"); }, ThrowsMessage<ValueError>(HasSubstr(message))) << text;
}

TEST(Text, TheStoredSampleOfEachVersionPrintsAsTheLatest) {
  for (const int version : {1, 2}) {
    const auto module = parse(stored_sample(version));
    ASSERT_EQ(module->functions().size(), 9);
    for (const Function& function : module->functions()) verify(function);
    EXPECT_EQ(print(*module), stored_sample());
  }
}

/// An op with no operands, as it is printed.
std::string reprinted(int version, std::string_view op) {
  const auto module = parse(fmt::format("adjoin-ir {}\nfunc @main() {{\n{}\n}}", version, op));
  const Op& parsed = *module->functions()[0].body()->ops.at(0);
  return std::string(info(parsed).name) + print_attributes(parsed.attributes);
}

TEST(Text, EachAttributeOfVersionOneIsMigrated) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"guarded_mul <ints=[0, 1]>", "guarded_mul <guards=[false, true]>"},
      {"div <ints=[1]>", "div <divisor_is_positive>"},
      {"hypot <ints=[1]>", "hypot <is_expanded>"},
      {"lt <ints=[1]>", "lt <at_a_kink>"},
      {"eq <ints=[2]>", "eq <at_a_kink, nearly_always>"},
      {"singular <ints=[2]>", "singular <kind=second_order>"},
      {"counts <ints=[1]>", "counts <for_higher_orders>"},
      {R"(require <text="no", error=shape>)", R"(require <message="no", error=shape>)"},
      {"require <ints=[1]>", "require <error=value, always_holds>"},
      {"view <ints=[-1, 0, 1, -2]>", "view <axes=[-1, 1], steps=[0, -2]>"},
      {"reduce <ints=[0, 2], outputs=[min]>", "reduce <axes=[0, 2], combine=min>"},
      {"dot_into <ints=[1, 0], guards_second, reproducible>",
       "dot_into <transposed=[true, false], guards=[false, true], reproducible>"},
      {"convolve <ints=[1, 4, 2, 3, 5, 1, 1, 0], guards_first>",
       "convolve <part=weight, groups=4, axes=[<stride=2, dilation=3, padding=5>, <>], "
       "guards=[true, false]>"},
      {"normalise <ints=[1, 0, 2]>", "normalise <axes=[0, 2], centred>"},
      {R"(routine <ints=[5], text="lu_solve">)",
       R"(routine <name="lu_solve", transposed, guarded>)"},
      {R"(routine_into <ints=[2], text="a">)", R"(routine_into <name="a", upper>)"},
      {"acc_open <reproducible>", "acc_open <reproducible>"},
      {"acc_add <ints=[1]>", "acc_add <atomic>"},
      {"acc_add <ints=[2]>", "acc_add <atomic, keeps_max>"},
      {"for <outputs=[stack, max], independent, lanes=8, threaded>",
       "for <outputs=[stack, max], independent, lanes=8, threaded>"},
      {"call <types=[f32], derivative_only>", "call <types=[f32], derivative_only>"},
      {"call_into <ints=[0, 3]>", "call_into <preserved=[0, 3]>"},
      {R"(callback <ints=[-1], text="f">)", R"(callback <name="f", pure>)"},
      {R"(callback_into <ints=[2, -1], text="f">)",
       R"(callback_into <name="f", pure, result_count=2>)"},
      {R"(collective <ints=[4, 3, 2, -7], text="broadcast">)",
       "collective <kind=broadcast, ranks=4, option=3, lineage=2, naming=-7>"},
      {"result <ints=[2]>", "result <position=2>"},
      {R"(neg <ints=[1], text="unused", threaded>)", "neg"},
  };
  for (const auto& [old, current] : cases) {
    EXPECT_EQ(reprinted(1, old), current);
    EXPECT_EQ(reprinted(2, current), current);
  }
}

TEST(Text, VersionOneAttributesThatCannotBeMigratedAreRefused) {
  for (const char* op : {"dot <ints=[1]>", "view <ints=[0]>", "singular <ints=[4]>",
                         "reduce <ints=[0]>", "convolve <ints=[3, 1]>", "normalise", "routine",
                         "result <ints=[-1]>", "callback_into", "collective <ints=[1, 0, 1, 0]>"}) {
    EXPECT_THAT([&] { reprinted(1, op); }, ThrowsMessage<ValueError>(HasSubstr(": needs "))) << op;
  }
}

TEST(Text, BuiltFunctionRoundTrips) {
  Function function;
  Value* n = function.add_argument(function.body(), {DType::i64});
  Builder builder(function, {});
  function.body()->yields = {builder.tabulate({n, 3}, [&](const Values& indices) {
    builder.locate({"a.cpp", 7});
    return builder.emit(OpCode::mul, indices);
  })};
  const std::string text = print(function);
  EXPECT_THAT(text, HasSubstr("i64[%0, 3]"));
  EXPECT_EQ(print(*parse(text)), text);
}

TEST(Text, AFunctionIsPrintedWithAllThatItLeadsTo) {
  const auto module = parse(stored_sample());
  const Function& run = *module->find("run");
  const std::string text = print(run);
  EXPECT_EQ(parse(text)->functions().size(), 5);
  EXPECT_EQ(print(*parse(text)), text);
  EXPECT_THAT(print(run, {.callees = false}), Not(HasSubstr("func @same")));
}

TEST(Text, FunctionsWithEqualNamesStayApart) {
  const auto one = parse(in_function("return %x"));
  const auto other = parse(in_function("return 2.0"));
  Function function;
  Builder builder(function, {});
  const Values x = builder.call(one->functions()[0], {builder.constant(DType::f64, 1)});
  builder.call(other->functions()[0], x);
  const auto parsed = parse(print(function));
  const std::vector<Op*>& calls = parsed->find("main")->body()->ops;
  EXPECT_FALSE(calls.at(0)->callee()->results().at(0)->is_constant());
  EXPECT_TRUE(calls.at(1)->callee()->results().at(0)->is_constant());
}

TEST(Text, ACalleeWithoutABodyIsNoted) {
  Module module;
  Function function;
  Builder(function, {})
      .create(OpCode::call, {}, CallAttributes{.callee = &module.declare("later")});
  EXPECT_THAT(print(function), HasSubstr("// @later has no body yet."));
}

TEST(Text, EveryOpIsFoundByItsName) {
  for (int code = 0; code < op_code_count; ++code) {
    const OpInfo& row = info(static_cast<OpCode>(code));
    EXPECT_EQ(parse(in_function(row.name))->functions()[0].body()->ops.at(0)->code, row.code);
  }
}

/// Every bit pattern of the narrow types, and edges and random patterns of the others.
Tensor bit_patterns(DType dtype) {
  const std::int64_t width = byte_size(dtype);
  const std::uint64_t top = std::uint64_t{1} << (8 * width - 1);
  std::vector<std::uint64_t> patterns = {0, 1};
  if (dtype != DType::boolean) patterns.insert(patterns.end(), {top, top - 1, ~std::uint64_t{0}});
  std::mt19937_64 random(width);
  for (std::uint64_t i = 0; dtype != DType::boolean && i < (width == 2 ? 65536 : 2000); ++i) {
    patterns.push_back(width <= 2 ? i : random());
  }
  Tensor tensor(dtype, {std::ssize(patterns)});
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    std::memcpy(tensor.data() + (i * width), &patterns[i], width);
  }
  return tensor;
}

TEST(Text, ConstantsKeepEveryBit) {
  for (const DType dtype : all_dtypes) {
    const Tensor tensor = bit_patterns(dtype);
    Function function;
    Values& results = function.body()->yields;
    results = {function.constant(tensor), function.constant(Scalar::lowest(dtype)),
               function.constant(Scalar::highest(dtype)),
               function.constant(Scalar::from_double(dtype, std::nan("")))};
    for (std::int64_t i = 0; i < std::min<std::int64_t>(tensor.size(), 300); ++i) {
      results.push_back(function.constant(tensor.get(i)));
    }
    const auto module = parse(print(function));
    const Values& parsed = module->functions()[0].results();
    ASSERT_EQ(types_of(parsed), types_of(results));
    EXPECT_EQ(std::memcmp(parsed[0]->tensor->data(), tensor.data(), tensor.bytes()), 0)
        << name(dtype);
    for (std::size_t i = 1; i < results.size(); ++i) {
      ASSERT_EQ(parsed[i]->scalar.bits(), results[i]->scalar.bits()) << name(dtype);
    }
  }
}

TEST(Text, EmptyConstantsKeepTheirShapes) {
  const auto module =
      parse(in_function("const %a: f64[0, 2] = []\nconst %b: i8[0] = []\nreturn %a, %b"));
  EXPECT_THAT(print(*module), HasSubstr("const %c0: f64[0, 2] = []\n  const %c1: i8[0] = []"));
}

TEST(Text, StringsKeepEveryByte) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  EXPECT_EQ(parse(print(Function(bytes)))->functions()[0].name(), bytes);
}

TEST(Text, DumpsLeaveOutLargeConstants) {
  Function function;
  function.body()->yields = {function.constant(bit_patterns(DType::f32))};
  const std::string dump = print(function, {.elide_large_constants = true});
  EXPECT_THAT(dump, HasSubstr("= [...]"));
  expect_error(dump, "expected an element of type f32, but found '...'");
}

TEST(Text, AcceptsCommentsWrappedListsCrlfAndByteOrderMark) {
  const auto module = parse(
      "\xef\xbb\xbf// First.\r\nadjoin-ir 2\r\n\r\nfunc @f(%x: f64,\r\n  %y: f64) { // Second.\r\n"
      "  %sum: f64 = add %x, %y\r\n  return %sum\r\n}",
      "in.ir");
  EXPECT_THAT(print(*module), HasSubstr("%2: f64 = add %0, %1 at \"in.ir\":6\n"));
}

TEST(Text, NamesAreFreeAgainAfterTheirRegion) {
  const auto module = parse(in_function(
      "%y: f64 = if true {\n%t: f64 = neg %x\nyield %t\n} {\n%t: f64 = abs %x\nyield %t\n}"));
  EXPECT_NO_THROW(verify(module->functions()[0]));
}

TEST(Text, RefusesOtherVersionsAndOtherFiles) {
  expect_error("", "in.ir:1: expected the line 'adjoin-ir 2', but found the end of the text");
  expect_error("func @main() {}", "expected the line 'adjoin-ir 2'");
  expect_error("adjoin-ir 2\nfunc @f() <fast> {}", "in.ir:2: unknown attribute 'fast'");
  expect_error("adjoin-ir 2\nfunc @f() <jvp=@g> {}", "in.ir:2: the module has no function named");
  expect_error("adjoin-ir 2\nfunc @f() <type_parameters=-1> {}", "the count -1 is negative");
  expect_error("adjoin-ir 3\n", "this is IR of version 3; this Adjoin reads versions 1 and 2");
  expect_error("adjoin-ir 2\nfunc @f() {}\nfunc @f() {}", "in.ir:3: @f is already defined");
}

TEST(Text, SyntaxErrorsNameTheirLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"%y: f64 = polish %x", "unknown op 'polish'"},
      {"%y: f64 = neg %z", "%z is not defined"},
      {"%x: f64 = neg 1.0", "%x is already defined"},
      {"%y = neg %x", "expected ':', but found '='"},
      {"%y: f65 = neg %x", "expected an element type such as f64, but found 'f65'"},
      {"%y: f64 = add %x %x", "expected the end of the line, but found '%x'"},
      {"%y: f64 = add %x,", "expected a value or a literal, but found the end of the line"},
      {"%y: f64[-1] = ghost", "the size -1 is negative"},
      {"%y: f64[99999999999999999999] = ghost", "expected an integer of at most 64 bits"},
      {"return 256:u8", "'256' is not a value of type u8"},
      {"return 0x100:u8", "'0x100' is not a value of type u8"},
      {"return 1e9:f16", "'1e9' is not a value of type f16"},
      {"return 1e999", "'1e999' is not a value of type f64"},
      {"return 1:bool", "'1' is not a value of type bool"},
      {"yield %x", "expected 'return', but found 'yield'"},
      {"neg %x <colour=1>", "unknown attribute 'colour'"},
      {"neg %x <threaded>", "unknown attribute 'threaded'"},
      {"reduce %x <axis=[0]>", "unknown attribute 'axis'; choose among axes, combine"},
      {"abs %x <is_expanded=true>", "'is_expanded' takes no value"},
      {"dot <transposed=[true]>", "expected ',', but found ']'"},
      {"convolve <axes=[2]>", "expected '<', but found '2'"},
      {"neg @main %x", "neg: cannot have a callee"},
      {"for 1 <threaded, threaded>", "the attribute 'threaded' is given twice"},
      {"for 1 <outputs=[mean]>", "expected one of stack, sum, max, min"},
      {"callback <name=\"open>", "a string does not end on its line"},
      {R"(callback <name="\q">)", "unknown escape"},
      {"neg %x at here", "expected a file's name in quotes"},
      {"call @absent %x", "the module has no function named 'absent'"},
      {"%y: T8 = neg %x", "expected an element type such as f64, but found 'T8'"},
      {"%y: closure (f64) = partial_apply @main", "expected '->', but found '='"},
      {"const %c: T0[1] = [1.0]", "a `const` cannot be generic"},
      {"neg $", "unexpected character '$'"},
      {"neg % x", "expected a name after '%' or '@'"},
      {"const %c: f64 = [1.0]", "a `const` must be an array of constant shape"},
      {"const %c: f64[1000000000000] = [1.0]", "a constant of type f64[1000000000000] is given 1"},
  };
  for (const auto& [body, message] : cases) expect_error(in_function(body), "in.ir:3: " + message);
}

std::string nested_branches(int depth) {
  std::string text;
  for (int i = 0; i < depth; ++i) text += "if true {} {\n";
  for (int i = 0; i < depth; ++i) text += "}\n";
  return in_function(text);
}

std::string of_rank(std::size_t rank) {
  std::string sizes = "1";
  for (std::size_t i = 1; i < rank; ++i) sizes += ", 1";
  return in_function("%y: f64[" + sizes + "] = reshape %x");
}

std::string nested_closures(int depth) {
  std::string type = "f64";
  for (int i = 0; i < depth; ++i) type = fmt::format("closure () -> ({})", type);
  return in_function("%y: " + type + " = ghost");
}

TEST(Text, KeepsToItsLimits) {
  EXPECT_NO_THROW(parse(nested_closures(max_text_nesting)));
  expect_error(nested_closures(max_text_nesting + 1), "types nest more than 200 deep");
  EXPECT_NO_THROW(verify(parse(nested_branches(max_text_nesting))->functions()[0]));
  expect_error(nested_branches(max_text_nesting + 1), "regions nest more than 200 deep");
  EXPECT_NO_THROW(parse(of_rank(max_text_rank)));
  expect_error(of_rank(max_text_rank + 1), "a type has rank 65; the limit is 64");
  EXPECT_THAT([] { parse(std::string(max_text_bytes + 1, ' ')); },
              ThrowsMessage<ValueError>(HasSubstr("longer than the limit")));
}

/// Whether the text is accepted. Anything but a user's error escapes and fails the test.
bool is_accepted(const std::string& text) {
  try {
    const auto module = parse(text);
    for (const Function& function : module->functions()) verify(function);
    return true;
  } catch (const InternalError& error) {
    ADD_FAILURE() << error.what() << "\n" << text;
  } catch (const Error&) {
    return false;
  }
  return false;
}

TEST(Text, DamagedTextIsRefusedOrValid) {
  std::mt19937 random(1);
  int accepted = 0;
  const std::array samples = {stored_sample(1), stored_sample(2)};
  constexpr int trials = 5000;
  for (int trial = 0; trial < trials; ++trial) {
    const std::string& sample = samples.at(trial % 2);
    std::string text = sample;
    const std::string piece = sample.substr(random() % sample.size(), random() % 4);
    text.replace(random() % text.size(), random() % 4, piece);
    accepted += is_accepted(text) ? 1 : 0;
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, trials / 2);
}

TEST(Text, AnyOpWithAnyOperandsIsRefusedOrValid) {
  const std::vector<std::string> operands = {"%x", "%n", "%v", "%m",   "%b",
                                             "%a", "%t", "%f", "true", "1"};
  const std::vector<std::string> callees = {"", "", "", "@main", "@generic"};
  const std::vector<std::string> results = {"",
                                            "%r: f64 =", "%r: f64[%n] =", "%r: buffer f64[2] ="};
  const std::vector<std::string> attributes = {"",
                                               "<axes=[0]>",
                                               "<axes=[7], steps=[-3]>",
                                               "<axes=[<stride=0>]>",
                                               "<result_count=9>",
                                               "<ints=[0]>",
                                               "<ints=[7, -3]>",
                                               "<outputs=[sum]>",
                                               "<ints=[1], outputs=[stack]>",
                                               "<types=[f64]>"};
  const std::vector<std::string> regions = {"", "", "", "{}", "{} {}", "(%i: i64) { yield %x }"};
  std::mt19937 random(1);
  const auto pick = [&](const std::vector<std::string>& from) {
    return from[random() % from.size()];
  };
  int accepted = 0;
  for (int trial = 0; trial < 1000 * op_code_count; ++trial) {
    std::string uses;
    for (auto left = random() % 4; left > 0; --left)
      uses += pick(operands) + (left > 1 ? ", " : "");
    const std::string text = fmt::format(
        "adjoin-ir {}\nfunc @main(%x: f64, %n: i64, %v: f64[%n], %m: f64[2, 2], %b: buffer f64[2], "
        "%a: accumulator f64[2], %t: tape f64, %f: closure (f64) -> (f64)) {{\n{} {} {} {} {} "
        "{}\n}}\n"
        "func @generic(%x: T0) <type_parameters=1> {{ return %x }}",
        1 + (random() % 2), pick(results), info(static_cast<OpCode>(trial % op_code_count)).name,
        pick(callees), uses, pick(attributes), pick(regions));
    accepted += is_accepted(text) ? 1 : 0;
  }
  EXPECT_GT(accepted, 0);
}

}  // namespace
}  // namespace adjoin::ir
