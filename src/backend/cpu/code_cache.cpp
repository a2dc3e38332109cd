#include "backend/cpu/code_cache.h"

#include <algorithm>
#include <cstring>

#include "backend/cpu/cache_files.h"
#include "backend/cpu/machine_code.h"
#include "ir/analysis/queries.h"
#include "ir/text/attribute_text.h"
#include "ir/text/printer.h"

namespace adjoin::cpu {
namespace {

using runtime::Tensor;

/// In place of a position in a table.
constexpr std::int64_t absent = -1;

std::string_view bytes_of(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.data()), static_cast<std::size_t>(tensor.bytes())};
}

class Writer {
 public:
  explicit Writer(const CacheEntry::Tables& tables) : tables_(tables) {}

  template <class T>
  void number(T value) {
    const auto wide = static_cast<std::int64_t>(value);
    bytes.append(reinterpret_cast<const char*>(&wide), sizeof wide);
  }
  void text(std::string_view value) {
    number(value.size());
    bytes += value;
  }
  void numbers(const std::vector<std::int64_t>& values) {
    number(values.size());
    for (const std::int64_t value : values) number(value);
  }

  void line(Location where) {
    const auto found = tables_.line_numbers.find({where.file, where.line});
    number(found == tables_.line_numbers.end() ? absent : static_cast<std::int64_t>(found->second));
  }

  void site(const Site& site) {
    number(site.code);
    line(site.where);
    text(ir::print_attributes(site.attributes));
    const ir::HostFunction function = ir::host_function_of(site.attributes);
    const auto callback = std::ranges::find(tables_.callbacks, function);
    number(function ? callback - tables_.callbacks.begin() : absent);
    number(site.buffers.size());
    for (const auto& [dtype, rank] : site.buffers) {
      number(dtype);
      number(rank);
    }
  }

  /// A constant that the optimiser computed is written out. Any other is part of a traced constant,
  /// and is written as its position there.
  void constant(const Tensor& tensor) {
    number(tensor.dtype());
    numbers(tensor.shape());
    const auto whole = std::ranges::find_if(tables_.constants, [&](const Tensor& traced) {
      return traced.dtype() == tensor.dtype() && std::less_equal()(traced.data(), tensor.data()) &&
             std::less_equal()(tensor.data() + tensor.bytes(), traced.data() + traced.bytes());
    });
    if (whole == tables_.constants.end()) {
      number(absent);
      text(bytes_of(tensor));
    } else {
      number(whole - tables_.constants.begin());
      number((tensor.data() - whole->data()) / byte_size(tensor.dtype()));
    }
  }

  void result(const ResultType& type) {
    number(type.dtype);
    numbers(type.shape);
    number(type.is_constant);
    line(type.where);
    number(type.parameter);
  }

  std::string bytes;

 private:
  const CacheEntry::Tables& tables_;
};

/// Trusts its bytes, whose hash shows that this very build wrote them for this key.
class Reader {
 public:
  Reader(const CacheEntry::Tables& tables, std::string_view bytes)
      : tables_(tables), bytes_(bytes) {}

  template <class T = std::int64_t>
  T number() {
    std::int64_t wide = 0;
    std::memcpy(&wide, take(sizeof wide).data(), sizeof wide);
    return static_cast<T>(wide);
  }
  std::string_view text() { return take(number<std::size_t>()); }
  std::vector<std::int64_t> numbers() {
    std::vector<std::int64_t> values(number());
    for (std::int64_t& value : values) value = number();
    return values;
  }

  Location line() { return look_up(tables_.lines); }

  Site site() {
    Site site{number<ir::OpCode>(), line()};
    ir::Lexer attributes(text(), nullptr);
    site.attributes = ir::parse_attributes(attributes, site.code);
    if (const ir::HostFunction function = look_up(tables_.callbacks))
      site.attributes = ir::with_host_function(site.attributes, function);
    site.buffers.resize(number());
    for (auto& buffer : site.buffers) buffer = {number<DType>(), number<std::size_t>()};
    return site;
  }

  Tensor constant() {
    const auto dtype = number<DType>();
    const runtime::Extents shape = numbers();
    const std::int64_t whole = number();
    if (whole != absent) return tables_.constants.at(whole).part(number(), shape);
    return Tensor::borrow(dtype, shape, text().data()).copy();
  }

  ResultType result() { return {number<DType>(), numbers(), number<bool>(), line(), number()}; }

 private:
  std::string_view take(std::size_t count) {
    invariant(count <= bytes_.size(), "a cache entry is shorter than it was written");
    return std::exchange(bytes_, bytes_.substr(count)).substr(0, count);
  }

  template <class T>
  T look_up(const std::vector<T>& table) {
    const std::int64_t position = number();
    return position == absent ? T() : table.at(position);
  }

  const CacheEntry::Tables& tables_;
  std::string_view bytes_;
};

}  // namespace

CacheEntry::CacheEntry(FileCache cache, const ir::Function& traced,
                       const std::vector<std::size_t>& donated, bool is_literal)
    : cache_(std::move(cache)) {
  Hash hash;
  hash.add(build_notes()).add(describe_processor());
  hash.add(ir::print(traced, {.locations = false, .elide_large_constants = true}));
  // Which ops share a line, a callback or a constant is part of the key too.
  Writer sharing(tables_);
  std::map<std::pair<const void*, std::int64_t>, std::size_t> constant_numbers;
  const auto add_constant = [&](const ir::Value* value) {
    if (!value->tensor) return;
    const auto [known, is_new] = constant_numbers.try_emplace(
        {value->tensor->data(), value->tensor->bytes()}, tables_.constants.size());
    if (is_new) hash.add(bytes_of(tables_.constants.emplace_back(*value->tensor)));
    sharing.number(known->second);
  };
  for (const ir::Function* function : ir::reachable_functions(traced)) {
    ir::for_each_use(*function, add_constant);
    ir::walk(*function->body(), [&](const ir::Op& op) {
      if (tables_.line_numbers.try_emplace({op.where.file, op.where.line}, tables_.lines.size())
              .second)
        tables_.lines.push_back(op.where);
      sharing.line(op.where);
      const ir::HostFunction callback = ir::host_function_of(op.attributes);
      if (!callback) return;
      sharing.number(std::ranges::find(tables_.callbacks, callback) - tables_.callbacks.begin());
      tables_.callbacks.push_back(callback);
    });
  }
  sharing.numbers({donated.begin(), donated.end()});
  sharing.number(is_literal);
  key_ = hash.add(sharing.bytes).digits();
}

std::optional<Program> CacheEntry::load() const {
  const std::optional<std::string> contents = read_intact(cache_, key_);
  if (!contents) return std::nullopt;
  Reader reader(tables_, *contents);
  Program program;
  std::generate_n(std::back_inserter(program.objects), reader.number(),
                  [&] { return std::string(reader.text()); });
  program.parameter_count = reader.number();
  std::generate_n(std::back_inserter(program.sites), reader.number(),
                  [&] { return reader.site(); });
  std::generate_n(std::back_inserter(program.hidden_arguments), reader.number(),
                  [&] { return reader.constant(); });
  std::generate_n(std::back_inserter(program.results), reader.number(),
                  [&] { return reader.result(); });
  return program;
}

void CacheEntry::store(const Program& program) const {
  Writer writer(tables_);
  writer.number(program.objects.size());
  for (const std::string& object : program.objects) writer.text(object);
  writer.number(program.parameter_count);
  writer.number(program.sites.size());
  for (const Site& site : program.sites) writer.site(site);
  writer.number(program.hidden_arguments.size());
  for (const Tensor& tensor : program.hidden_arguments) writer.constant(tensor);
  writer.number(program.results.size());
  for (const ResultType& type : program.results) writer.result(type);
  write_checked(cache_, key_, writer.bytes);
}

}  // namespace adjoin::cpu
