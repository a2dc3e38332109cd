#include "ir/text/parser.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "ir/op_info.h"
#include "ir/text/attribute_text.h"
#include "ir/text/lexer.h"
#include "ir/text/phrases.h"
#include "ir/text/spelling.h"
#include "ir/text/version_1.h"
#include "support/fork_gate.h"

namespace adjoin::ir {
namespace {

/// A location only points to its file's name, and exceptions carry locations anywhere, so the
/// names stay for as long as the process does.
const char* lasting_file_name(std::string_view name) {
  static Mutex mutex;
  static std::set<std::string> names;
  const std::scoped_lock lock(mutex);
  return names.emplace(name).first->c_str();
}

void skip_empty_lines(Lexer& lexer) {
  while (lexer.at(Token::Kind::line_end)) lexer.take();
}

void end_line(Lexer& lexer) {
  if (!lexer.at(Token::Kind::text_end)) lexer.expect(Token::Kind::line_end, "the end of the line");
  skip_empty_lines(lexer);
}

/// The names of functions, which may be used before they are defined.
class Symbols {
 public:
  void parse_use(Lexer& lexer, const Function*& place) {
    const Location where = lexer.where();
    add_use(lexer.expect(Token::Kind::symbol, "a name such as @f"), where, place);
  }

  void add_use(std::string name, Location where, const Function*& place) {
    uses_.push_back({std::move(name), where, &place});
  }

  void resolve(const Module& module) const {
    for (const auto& [name, where, place] : uses_) {
      *place = module.find(name);
      if (!*place) fail(ErrorKind::value, where, "the module has no function named '{}'", name);
    }
  }

 private:
  struct Use {
    std::string name;
    Location where;
    const Function** place;
  };

  std::vector<Use> uses_;
};

bool parse_property(Lexer& lexer, const std::string& name, Properties& properties,
                    Symbols& symbols) {
  CustomRule& rule = properties.rule;
  const std::map<std::string_view, const Function**> rule_parts = {
      {"jvp", &rule.jvp}, {"forward", &rule.forward}, {"backward", &rule.backward}};
  if (name == "pure") {
    properties.is_pure = true;
  } else if (name == "checkpoint") {
    properties.is_checkpoint = true;
  } else if (name == "type_parameters") {
    lexer.expect("=");
    properties.type_parameters = parse_count(lexer);
  } else if (name == "first_covered") {
    lexer.expect("=");
    rule.first_covered = parse_count(lexer);
  } else if (rule_parts.contains(name)) {
    lexer.expect("=");
    symbols.parse_use(lexer, *rule_parts.at(name));
  } else {
    return false;
  }
  return true;
}

Location parse_location(Lexer& lexer) {
  if (lexer.accept("unknown")) return {};
  const std::string file = lexer.expect(Token::Kind::string, "a file's name in quotes");
  lexer.expect(":");
  return {lasting_file_name(file), parse_i32(lexer)};
}

/// The one part of the syntax that differs between versions.
using AttributeParser = Attributes (*)(Lexer&, OpCode);

class FunctionParser {
 public:
  FunctionParser(Lexer& lexer, AttributeParser parse_attributes, Symbols& symbols,
                 Function& function)
      : lexer_(lexer),
        parse_attributes_(parse_attributes),
        symbols_(symbols),
        function_(function) {}

  void parse() {
    parse_arguments(function_.body());
    parse_named_items(lexer_, [&](const std::string& name) {
      return parse_property(lexer_, name, function_.properties(), symbols_);
    });
    parse_block(function_.body(), "return", 0);
  }

 private:
  struct Definition {
    std::string name;
    Type type;
    Location where;
  };

  Definition parse_definition() {
    const Location where = lexer_.where();
    std::string name = lexer_.expect(Token::Kind::value, "a name such as %x");
    lexer_.expect(":");
    return {std::move(name), parse_type(), where};
  }

  /// A name is free again once its region has ended. Until it is reused it still finds its old
  /// value, since dominance is the verifier's business.
  void bind(const Definition& definition, Value* value) {
    Value*& known = names_[definition.name];
    if (known && !ended_.contains(known->block)) {
      fail(ErrorKind::value, definition.where, "%{} is already defined", definition.name);
    }
    known = value;
  }

  Value* parse_use() {
    if (!lexer_.at(Token::Kind::value)) return function_.constant(parse_literal(lexer_));
    const auto found = names_.find(lexer_.peek().text);
    if (found == names_.end()) {
      fail(ErrorKind::value, lexer_.where(), "%{} is not defined", lexer_.peek().text);
    }
    lexer_.take();
    return found->second;
  }

  Values parse_uses() {
    const bool at_literal = lexer_.at(Token::Kind::word) && !lexer_.at("at");
    if (!at_literal && !lexer_.at(Token::Kind::value)) return {};
    Values values = {parse_use()};
    while (lexer_.accept(",")) values.push_back(parse_use());
    return values;
  }

  Dim parse_dim() {
    if (lexer_.at(Token::Kind::value)) return parse_use();
    const Location where = lexer_.where();
    const std::int64_t size = parse_i64(lexer_);
    if (size < 0) fail(ErrorKind::value, where, "the size {} is negative", size);
    return size;
  }

  Type parse_signature(int depth) {
    if (depth > max_text_nesting) {
      fail(ErrorKind::value, lexer_.where(), "types nest more than {} deep", max_text_nesting);
    }
    Signature signature;
    parse_list(lexer_, "(", ")", [&] { signature.parameters.push_back(parse_type(depth)); });
    lexer_.expect("->");
    parse_list(lexer_, "(", ")", [&] { signature.results.push_back(parse_type(depth)); });
    return closure_type(std::move(signature));
  }

  Type parse_type(int depth = 0) {
    if (lexer_.accept("closure")) return parse_signature(depth + 1);
    const Location where = lexer_.where();
    Type type;
    type.kind = accept_choice<Kind>(lexer_, spelling::kinds).value_or(Kind::value);
    type.dtype = parse_dtype(lexer_);
    if (lexer_.at("[")) parse_list(lexer_, "[", "]", [&] { type.dims.push_back(parse_dim()); });
    if (type.rank() > max_text_rank) {
      fail(ErrorKind::value, where, "a type has rank {}; the limit is {}", type.rank(),
           max_text_rank);
    }
    return type;
  }

  void parse_arguments(Block* block) {
    parse_list(lexer_, "(", ")", [&] {
      const Definition definition = parse_definition();
      bind(definition, function_.add_argument(block, definition.type));
    });
  }

  void parse_constant() {
    const Definition definition = parse_definition();
    const Type& type = definition.type;
    const std::optional<std::int64_t> size = type.constant_size();
    if (!type.is_array() || !size) {
      fail(ErrorKind::value, definition.where,
           "a `const` must be an array of constant shape, not {}; write scalars in place", type);
    }
    if (is_variable(type.dtype)) {
      fail(ErrorKind::value, definition.where, "a `const` cannot be generic; `cast` one of f64");
    }
    lexer_.expect("=");
    // Storage follows the elements that are there, not the size that the type claims.
    const auto width = static_cast<std::size_t>(byte_size(type.dtype));
    const std::string description = fmt::format("an element of type {}", type.dtype);
    std::vector<std::byte> bytes;
    parse_list(lexer_, "[", "]", [&] {
      bytes.resize(bytes.size() + width);
      parse_element(lexer_, type.dtype, &bytes[bytes.size() - width], description);
    });
    if (std::cmp_not_equal(bytes.size() / width, *size)) {
      fail(ErrorKind::value, definition.where, "a constant of type {} is given {} elements", type,
           bytes.size() / width);
    }
    runtime::Extents shape;
    for (const Dim& dim : type.dims) shape.push_back(dim.constant());
    const Tensor tensor(type.dtype, std::move(shape), definition.where);
    std::ranges::copy(bytes, tensor.data());
    bind(definition, function_.constant(tensor));
  }

  void parse_results(Op* op) {
    if (!lexer_.at(Token::Kind::value)) return;
    for (bool more = true; more; more = lexer_.accept(",")) {
      const Definition definition = parse_definition();
      bind(definition, function_.new_result(op, definition.type));
    }
    lexer_.expect("=");
  }

  OpCode parse_op_code() {
    const Location where = lexer_.where();
    const std::string name = lexer_.expect(Token::Kind::word, "an op");
    const std::optional<OpCode> code = op_code_named(name);
    if (!code) fail(ErrorKind::value, where, "unknown op '{}'", name);
    return *code;
  }

  void parse_op(Block* block, int depth) {
    Op* op = function_.new_op({}, lexer_.where());
    op->block = block;
    block->ops.push_back(op);
    parse_results(op);
    op->code = parse_op_code();
    std::optional<std::string> callee;
    if (lexer_.at(Token::Kind::symbol)) callee = lexer_.take().text;
    op->operands = parse_uses();
    op->attributes = parse_attributes_(lexer_, op->code);
    if (callee) {
      if (!op->find<CallAttributes>())
        fail(ErrorKind::value, op->where, "{}: cannot have a callee", info(*op).name);
      symbols_.add_use(*callee, op->where, op->as<CallAttributes>().callee);
    }
    while (lexer_.at("(") || lexer_.at("{")) {
      Block* region = op->regions.emplace_back(function_.new_block(block));
      region->owner = op;
      if (lexer_.at("(")) parse_arguments(region);
      parse_block(region, "yield", depth + 1);
    }
    if (lexer_.accept("at")) op->where = parse_location(lexer_);
  }

  void parse_block(Block* block, std::string_view terminator, int depth) {
    if (depth > max_text_nesting) {
      fail(ErrorKind::value, lexer_.where(), "regions nest more than {} deep", max_text_nesting);
    }
    lexer_.expect("{");
    skip_empty_lines(lexer_);
    while (!lexer_.at("}") && !lexer_.at(terminator)) {
      if (lexer_.at("yield") || lexer_.at("return")) {
        lexer_.reject_next(fmt::format("'{}'", terminator));
      }
      if (lexer_.accept("const")) {
        parse_constant();
      } else {
        parse_op(block, depth);
      }
      end_line(lexer_);
    }
    if (lexer_.accept(terminator)) block->yields = parse_uses();
    skip_empty_lines(lexer_);
    lexer_.expect("}");
    ended_.insert(block);
  }

  Lexer& lexer_;
  AttributeParser parse_attributes_;
  Symbols& symbols_;
  Function& function_;
  std::unordered_map<std::string, Value*> names_;
  std::unordered_set<const Block*> ended_;
};

AttributeParser parse_version(Lexer& lexer) {
  skip_empty_lines(lexer);
  if (!lexer.accept(spelling::format_name)) {
    lexer.reject_next(
        fmt::format("the line '{} {}'", spelling::format_name, spelling::format_version));
  }
  const Location where = lexer.where();
  const std::string version = lexer.expect(Token::Kind::word, "a version");
  if (version != "1" && version != spelling::format_version) {
    fail(ErrorKind::value, where, "this is IR of version {}; this Adjoin reads versions 1 and {}",
         version, spelling::format_version);
  }
  end_line(lexer);
  return version == "1" ? parse_version_1_attributes : parse_attributes;
}

}  // namespace

std::unique_ptr<Module> parse(std::string_view text, std::string_view file) {
  const char* file_name = lasting_file_name(file);
  if (text.size() > max_text_bytes) {
    fail(ErrorKind::value, {file_name, 1}, "the text is longer than the limit of {} bytes",
         max_text_bytes);
  }
  Lexer lexer(text, file_name);
  const AttributeParser attribute_parser = parse_version(lexer);
  auto module = std::make_unique<Module>();
  Symbols symbols;
  while (!lexer.at(Token::Kind::text_end)) {
    const Location where = lexer.where();
    lexer.expect("func");
    const std::string name = lexer.expect(Token::Kind::symbol, "a name such as @main");
    if (module->find(name)) fail(ErrorKind::value, where, "@{} is already defined", name);
    FunctionParser(lexer, attribute_parser, symbols, module->add(Function(name))).parse();
    end_line(lexer);
  }
  symbols.resolve(*module);
  return module;
}

}  // namespace adjoin::ir
