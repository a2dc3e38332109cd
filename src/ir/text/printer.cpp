#include "ir/text/printer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "ir/op_info.h"
#include "ir/text/attribute_text.h"
#include "ir/text/spelling.h"

namespace adjoin::ir {
namespace {

constexpr std::int64_t largest_dumped_constant = 16;

std::string literal(Scalar value) {
  std::int64_t storage = 0;
  value.store(&storage);
  std::string text = spelling::write_element(value.dtype(), &storage);
  if (spelling::default_dtype(text) == value.dtype()) return text;
  return fmt::format("{}:{}", text, value.dtype());
}

std::string location(Location where) {
  if (!where.file) return " at unknown";
  return fmt::format(" at {}:{}", spelling::quote(where.file), where.line);
}

/// Gives each function a name of its own, since those of different modules may be equal.
class SymbolNames {
 public:
  /// In the order they were first named.
  const std::vector<const Function*>& functions() const { return functions_; }

  const std::string& operator()(const Function& function) {
    const auto [entry, is_new] = symbols_.try_emplace(&function);
    if (!is_new) return entry->second;
    functions_.push_back(&function);
    std::string name = function.name();
    while (!taken_.insert(name).second)
      name = fmt::format("{}.{}", function.name(), ++last_number_[function.name()]);
    const bool is_plain = !name.empty() && std::ranges::all_of(name, spelling::is_word_character);
    return entry->second = "@" + (is_plain ? name : spelling::quote(name));
  }

 private:
  std::vector<const Function*> functions_;
  std::unordered_map<const Function*, std::string> symbols_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> last_number_;
};

std::string property_list(const Properties& properties, SymbolNames& symbols) {
  std::vector<std::string> parts;
  if (properties.type_parameters != 0)
    parts.push_back(fmt::format("type_parameters={}", properties.type_parameters));
  if (properties.is_pure) parts.emplace_back("pure");
  if (properties.is_checkpoint) parts.emplace_back("checkpoint");
  const CustomRule& rule = properties.rule;
  if (rule.jvp) parts.push_back("jvp=" + symbols(*rule.jvp));
  if (rule.forward) parts.push_back("forward=" + symbols(*rule.forward));
  if (rule.backward) parts.push_back("backward=" + symbols(*rule.backward));
  if (rule.first_covered != 0) parts.push_back(fmt::format("first_covered={}", rule.first_covered));
  return parts.empty() ? "" : fmt::format(" <{}>", fmt::join(parts, ", "));
}

/// Numbers values as it meets them, so that it can also print IR that the verifier would refuse.
class FunctionPrinter {
 public:
  FunctionPrinter(PrintOptions options, SymbolNames& symbols)
      : options_(options), symbols_(symbols) {}

  std::string print(const Function& function) {
    if (!function.is_defined()) return fmt::format("// {} has no body yet.\n", symbols_(function));
    const std::string parameters = definitions(function.parameters());
    const std::string properties = property_list(function.properties(), symbols_);
    write_ops(*function.body(), 1);
    body_ += fmt::format("  return{}\n", uses(function.results()));
    return fmt::format("func {}({}){} {{\n{}{}}}\n", symbols_(function), parameters, properties,
                       constants_, body_);
  }

 private:
  std::string name(const Value* value) {
    if (!value) return "%null";
    if (value->is_scalar_constant()) return literal(value->scalar);
    auto& numbers = value->is_constant() ? constant_numbers_ : numbers_;
    const auto [entry, is_new] = numbers.try_emplace(value, numbers.size());
    if (!value->is_constant()) return fmt::format("%{}", entry->second);
    std::string text = fmt::format("%c{}", entry->second);
    if (is_new) {
      constants_ +=
          fmt::format("  const {}: {} = [{}]\n", text, type(value->type), elements(*value->tensor));
    }
    return text;
  }

  std::string elements(const Tensor& tensor) const {
    if (options_.elide_large_constants && tensor.size() > largest_dumped_constant) return "...";
    std::string text;
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      if (i > 0) text += ", ";
      text +=
          spelling::write_element(tensor.dtype(), tensor.data() + (i * byte_size(tensor.dtype())));
    }
    return text;
  }

  std::string types(const Types& list) {
    std::vector<std::string> parts;
    parts.reserve(list.size());
    for (const Type& part : list) parts.push_back(type(part));
    return fmt::format("({})", fmt::join(parts, ", "));
  }

  std::string type(const Type& type) {
    if (type.is_closure()) {
      const std::string parameters = types(type.signature->parameters);
      return fmt::format("closure {} -> {}", parameters, types(type.signature->results));
    }
    std::string text;
    if (type.is_reference()) {
      text = fmt::format("{} ", spelling::kinds.at(static_cast<std::size_t>(type.kind)));
    }
    text += adjoin::name(type.dtype);
    if (type.dims.empty()) return text;
    std::vector<std::string> sizes;
    sizes.reserve(type.rank());
    for (const Dim& dim : type.dims) {
      sizes.push_back(dim.is_constant() ? std::to_string(dim.constant()) : name(dim.value()));
    }
    return fmt::format("{}[{}]", text, fmt::join(sizes, ", "));
  }

  std::string definitions(const Values& values) {
    std::string text;
    for (const Value* value : values) {
      if (!text.empty()) text += ", ";
      text += name(value);
      text += ": " + type(value->type);
    }
    return text;
  }

  std::string uses(const Values& values) {
    std::string text;
    for (const Value* value : values) {
      text += text.empty() ? " " : ", ";
      text += name(value);
    }
    return text;
  }

  void write_ops(const Block& block, std::size_t depth) {
    for (const Op* op : block.ops) {
      indent(depth);
      if (!op->results.empty()) body_ += definitions(op->results) + " = ";
      body_ += info(*op).name;
      if (op->callee()) body_ += " " + symbols_(*op->callee());
      body_ += uses(op->operands) + print_attributes(op->attributes);
      for (const Block* region : op->regions) write_region(*region, depth);
      if (options_.locations) body_ += location(op->where);
      body_ += '\n';
    }
  }

  void write_region(const Block& region, std::size_t depth) {
    if (!region.arguments.empty()) body_ += fmt::format(" ({})", definitions(region.arguments));
    body_ += " {\n";
    write_ops(region, depth + 1);
    if (!region.yields.empty()) {
      indent(depth + 1);
      body_ += fmt::format("yield{}\n", uses(region.yields));
    }
    indent(depth);
    body_ += '}';
  }

  void indent(std::size_t depth) { body_.append(2 * depth, ' '); }

  PrintOptions options_;
  SymbolNames& symbols_;
  std::unordered_map<const Value*, std::size_t> numbers_;
  std::unordered_map<const Value*, std::size_t> constant_numbers_;
  std::string constants_;
  std::string body_;
};

}  // namespace

std::string print(std::span<const Function* const> functions, PrintOptions options) {
  SymbolNames symbols;
  for (const Function* function : functions) symbols(*function);
  const std::size_t given = symbols.functions().size();
  std::string text = fmt::format("{} {}\n", spelling::format_name, spelling::format_version);
  for (std::size_t k = 0; k < (options.callees ? symbols.functions().size() : given); ++k) {
    text += "\n" + FunctionPrinter(options, symbols).print(*symbols.functions()[k]);
  }
  return text;
}

std::string print(const Function& function, PrintOptions options) {
  return print(std::array{&function}, options);
}

std::string print(const Module& module, PrintOptions options) {
  std::vector<const Function*> functions;
  for (const Function& function : module.functions()) functions.push_back(&function);
  return print(functions, options);
}

}  // namespace adjoin::ir
