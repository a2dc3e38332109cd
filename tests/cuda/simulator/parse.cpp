#include <algorithm>
#include <cctype>
#include <utility>

#include "cuda/simulator/ptx.h"

namespace simulator {
namespace {

/// What a register holds before it is written.
constexpr Word garbage = 0xfff8dead'ffc0beefULL;

// clang-format off
const std::map<std::string_view, Op> ops = {
    {"add", Op::add}, {"sub", Op::sub}, {"mul", Op::mul}, {"mad", Op::mad}, {"fma", Op::fma},
    {"div", Op::div}, {"rem", Op::rem}, {"rcp", Op::rcp}, {"sqrt", Op::sqrt}, {"neg", Op::neg},
    {"abs", Op::abs}, {"min", Op::min}, {"max", Op::max}, {"copysign", Op::copysign},
    {"and", Op::bit_and}, {"or", Op::bit_or}, {"xor", Op::bit_xor}, {"not", Op::bit_not},
    {"shl", Op::shl}, {"shr", Op::shr}, {"shf", Op::shf}, {"bfe", Op::bfe}, {"bfi", Op::bfi},
    {"prmt", Op::prmt}, {"setp", Op::setp}, {"testp", Op::testp}, {"selp", Op::selp},
    {"mov", Op::mov}, {"cvta", Op::mov}, {"cvt", Op::cvt}, {"ld", Op::ld}, {"st", Op::st},
    {"atom", Op::atom}, {"bra", Op::bra}, {"call", Op::call}, {"ret", Op::ret}, {"shfl", Op::shfl},
    {"bar", Op::warp_barrier}, {"barrier", Op::block_barrier}, {"fence", Op::fence},
    {"popc", Op::popc}, {"clz", Op::clz}};

const std::map<std::string_view, Mode> modes = {
    {"lo", Mode::lo}, {"hi", Mode::hi}, {"wide", Mode::wide}, {"rn", Mode::rn}, {"rni", Mode::rni},
    {"rzi", Mode::rzi}, {"rmi", Mode::rmi}, {"rpi", Mode::rpi}, {"l", Mode::left},
    {"r", Mode::right}, {"bfly", Mode::bfly}, {"idx", Mode::idx}, {"add", Mode::add},
    {"cas", Mode::cas}, {"volatile", Mode::is_volatile}, {"eq", Mode::eq}, {"ne", Mode::ne},
    {"lt", Mode::lt}, {"le", Mode::le}, {"gt", Mode::gt}, {"ge", Mode::ge}, {"equ", Mode::equ},
    {"neu", Mode::neu}, {"ltu", Mode::ltu}, {"leu", Mode::leu}, {"gtu", Mode::gtu},
    {"geu", Mode::geu}, {"num", Mode::num}, {"nan", Mode::nan}, {"infinite", Mode::infinite},
    {"finite", Mode::finite}, {"max", Mode::max}};
// clang-format on

const std::map<std::string_view, Space> spaces = {{"global", Space::global},
                                                  {"shared", Space::shared},
                                                  {"local", Space::local},
                                                  {"param", Space::param}};

const std::vector<std::string_view> idle_suffixes = {"uni",  "to",   "nc",      "v2",  "v4", "sync",
                                                     "warp", "wrap", "relaxed", "sys", "gpu"};

std::vector<std::string_view> split_words(std::string_view text) {
  const auto is_in_word = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) ||
           std::string_view("%._$-").find(c) != std::string_view::npos;
  };
  std::vector<std::string_view> words;
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.starts_with("//")) {
      length = std::min(text.find('\n'), text.size());
    } else if (!std::isspace(static_cast<unsigned char>(text[0]))) {
      while (is_in_word(text[0]) && length < text.size() && is_in_word(text[length])) ++length;
      words.push_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return words;
}

Word number(std::string_view word) {
  const std::string text(word);
  if (word.starts_with("0f") || word.starts_with("0d"))
    return std::stoull(text.substr(2), nullptr, 16);
  return std::stoull(text, nullptr, 0);
}

void read_suffixes(Instruction& instruction, std::string_view word) {
  bool has_type = false;
  while (word.find('.') != std::string_view::npos) {
    word.remove_prefix(word.find('.') + 1);
    const std::string_view suffix = word.substr(0, word.find('.'));
    const bool is_sized = suffix.size() > 1 && std::isdigit(suffix[1]) && suffix[0] != 'v' &&
                          suffix.find('x') == std::string_view::npos;
    if (is_sized || suffix == "pred") {
      const Type type =
          is_sized ? Type{suffix[0], static_cast<int>(number(suffix.substr(1)))} : Type{'b', 1};
      (std::exchange(has_type, true) ? instruction.from : instruction.type) = type;
    } else if (suffix == "f16x2" && instruction.op == Op::cvt && !std::exchange(has_type, true)) {
      instruction.type = {'f', 16};
    } else if (modes.contains(suffix)) {
      instruction.mode = modes.at(suffix);
    } else if (spaces.contains(suffix)) {
      instruction.space = spaces.at(suffix);
    } else if (std::ranges::count(idle_suffixes, suffix) == 0) {
      throw Fault("unknown suffix in " + instruction.text);
    }
  }
  if (instruction.type.kind == 'f' && instruction.op <= Op::sqrt && instruction.mode != Mode::rn)
    throw Fault("not rounded to nearest: " + instruction.text);
}

class Parser {
 public:
  explicit Parser(std::string_view text) : words_(split_words(text)) {}

  Module run() {
    while (next_ < words_.size()) {
      const std::string_view word = take();
      if (word == ".shared") declare_shared();
      if (word == ".entry" || word == ".func") read_function(word == ".entry");
    }
    return std::move(module_);
  }

 private:
  std::string_view take() { return words_.at(next_++); }
  bool accept(std::string_view word) {
    const bool is_next = words_.at(next_) == word;
    if (is_next) ++next_;
    return is_next;
  }
  void skip_to(std::string_view word) {
    while (!accept(word)) ++next_;
  }

  /// After "NAME[BYTES];", gives the name and the size.
  std::pair<std::string_view, std::size_t> read_array() {
    skip_to(";");
    return {words_[next_ - 5], number(words_[next_ - 3])};
  }

  void declare_shared() {
    const auto [name, bytes] = read_array();
    symbols_[name] = address_in(Space::shared, module_.shared.size());
    module_.shared.push_back(bytes);
  }

  int register_named(std::string_view name) {
    const auto [place, is_new] = registers_.try_emplace(name, function_->registers.size());
    if (!is_new) return place->second;
    Word initial = garbage;
    if (std::isdigit(name[0]) || name[0] == '-') initial = number(name);
    if (symbols_.contains(name)) initial = symbols_.at(name);
    function_->registers.push_back(initial);
    return place->second;
  }

  /// After the opening parenthesis.
  std::vector<std::string_view> read_names() {
    std::vector<std::string_view> names;
    while (!accept(")")) {
      if (const std::string_view word = take(); std::isalpha(word[0])) names.push_back(word);
    }
    return names;
  }

  void read_function(bool is_kernel) {
    const auto results = accept("(") ? read_names() : std::vector<std::string_view>();
    function_ = &(module_.functions[std::string(take())] = {.is_kernel = is_kernel});
    registers_ = {{"%tid.x", tid}, {"%ntid.x", ntid}, {"%ctaid.x", ctaid}, {"%nctaid.x", nctaid}};
    if (!results.empty()) function_->result = register_named(results[0]);
    skip_to("(");
    for (const std::string_view name : read_names())
      function_->parameters.push_back(register_named(name));
    while (!accept("{")) {
      if (accept(";")) return;
      if (take() == ".maxntid") function_->most_threads = number(take());
    }
    read_body();
  }

  void read_body() {
    std::map<std::string_view, std::size_t> labels;
    jumps_.clear();
    for (int depth = 1; depth > 0;) {
      if (accept("{")) {
        ++depth;
      } else if (accept("}")) {
        --depth;
      } else if (accept(".shared")) {
        declare_shared();
      } else if (accept(".local")) {
        const auto [name, bytes] = read_array();
        symbols_[name] = address_in(Space::local, 0);
        function_->local_bytes = bytes;
      } else if (words_.at(next_)[0] == '.') {
        skip_to(";");
      } else if (words_.at(next_ + 1) == ":") {
        labels[take()] = function_->code.size();
        take();
      } else {
        function_->code.push_back(read_instruction());
      }
    }
    for (const auto& [place, label] : jumps_) function_->code[place].target = labels.at(label);
  }

  Instruction read_instruction() {
    Instruction instruction;
    for (std::size_t k = next_; words_.at(k) != ";"; ++k) instruction.text.append(words_[k]) += ' ';
    if (accept("@")) {
      instruction.is_guard_negated = accept("!");
      instruction.guard = register_named(take());
    }
    const std::string_view word = take();
    const auto op = ops.find(word.substr(0, word.find('.')));
    if (op == ops.end() || (op->second == Op::warp_barrier && word != "bar.warp.sync"))
      throw Fault("unknown instruction: " + instruction.text);
    instruction.op = op->second;
    if (instruction.op != Op::fence) read_suffixes(instruction, word);
    if (instruction.op == Op::bra) jumps_.emplace_back(function_->code.size(), take());
    while (!accept(";")) read_operand(instruction);
    return instruction;
  }

  void read_operand(Instruction& instruction) {
    std::vector<int>& operands = instruction.operands;
    const std::string_view word = take();
    if (word == "{" && operands.empty()) {
      while (!accept("}")) read_operand(instruction);
      instruction.outputs = static_cast<int>(operands.size());
    } else if (word == "[") {
      instruction.address = static_cast<int>(operands.size());
      operands.push_back(register_named(take()));
      if (accept("+")) instruction.offset = static_cast<std::int64_t>(number(take()));
      skip_to("]");
    } else if (const auto callee = module_.functions.find(word);
               callee != module_.functions.end()) {
      instruction.callee = &callee->second;
    } else if (word == "|" || word == "!") {
      throw Fault("unknown operand in " + instruction.text);
    } else if (std::string_view(",(){}").find(word) == std::string_view::npos) {
      operands.push_back(register_named(word));
    }
  }

  std::vector<std::string_view> words_;
  std::size_t next_ = 0;
  Module module_;
  std::map<std::string_view, Word> symbols_;
  Function* function_ = nullptr;
  std::map<std::string_view, int> registers_;
  std::vector<std::pair<std::size_t, std::string_view>> jumps_;
};

}  // namespace

Module parse(std::string_view text) { return Parser(text).run(); }

}  // namespace simulator
