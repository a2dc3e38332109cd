#include "standalone/c_header.h"

#include <dlfcn.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "array/location.h"
#include "files/file_io.h"

namespace adjoin::standalone {
namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t longest_name = 100;

/// The keywords of C and C++, and the macros and types that the header itself uses.
constexpr std::string_view reserved_words =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " decltype default delete do double dynamic_cast else enum explicit export extern false float "
    "for"
    " friend goto if inline int linux long main mutable namespace new noexcept not not_eq NULL"
    " nullptr offsetof operator or or_eq private protected public register reinterpret_cast "
    "requires"
    " restrict return short signed sizeof static static_assert static_cast std struct switch "
    "template"
    " this thread_local throw true try typedef typeid typename typeof union unix unsigned using"
    " virtual void volatile while xor xor_eq ";

constexpr std::string_view shared_declarations = R"(#ifndef ADJOIN_C_INTERFACE_1
#define ADJOIN_C_INTERFACE_1

/* What a call returns. After a failure its outputs have no meaning. */
enum {
  ADJOIN_OK = 0,
  ADJOIN_BAD_ARGUMENT = 1, /* Sizes that do not fit, or buffers that are null or overlap. */
  ADJOIN_BAD_INDEX = 2,
  ADJOIN_BAD_VALUE = 3, /* Such as an integer divisor of zero. */
  ADJOIN_WORKSPACE_EXHAUSTED = 4,
  ADJOIN_STACK_EXHAUSTED = 5,
  ADJOIN_CANCELLED = 6
};

/* For a caller that wants more than a status. Start from all zeros. */
typedef struct adjoin_call {
  /* If set, it is asked at the start and during long loops, and cancels by returning nonzero. */
  int (*should_stop)(void* user);
  void* user;
  /* How much of the stack recursion may use. Zero means 1 MiB. */
  size_t stack_bytes;
  /* Set on failure, to static text in which each "{}" stands for the next of the details, and
     each "{:g}" for the double that has its bits. */
  const char* message;
  int64_t details[4];
} adjoin_call;

#endif
)";

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

bool is_in_c_library(const std::string& name) {
  return std::ranges::any_of(std::array{"libc.so.6", "libm.so.6"}, [&](const char* file) {
    const std::unique_ptr<void, int (*)(void*)> library(dlopen(file, RTLD_LAZY), dlclose);
    return library && dlsym(library.get(), name.c_str());
  });
}

std::string_view c_type(DType dtype) {
  constexpr std::array<std::string_view, all_dtypes.size()> names = {
      "uint8_t",  "int8_t",   "int16_t",  "int32_t",  "int64_t", "uint8_t", "uint16_t",
      "uint32_t", "uint64_t", "uint16_t", "uint16_t", "float",   "double"};
  return names.at(static_cast<std::size_t>(dtype));
}

class Header {
 public:
  Header(const Built& built, const ExportOptions& options) : code_(built.code), options_(options) {
    for (const std::string& name : built.size_names) {
      sizes_.push_back(add("n", name, sizes_.size(), "int64_t", "a size"));
    }
    size_parameters_ = parameters_;
    for (std::size_t k = 0; k < code_.inputs.size(); ++k) {
      const cpu::BufferLayout& layout = code_.inputs[k];
      const std::string_view type = c_type(layout.dtype);
      add("in", name_at(options.input_names, k), k,
          layout.shape.empty() ? std::string(type) : fmt::format("const {}*", type),
          described(layout));
    }
    output_axes_ = 0;
    for (std::size_t k = 0; k < code_.outputs.size(); ++k) {
      add("out", name_at(options.output_names, k), k,
          fmt::format("{}*", c_type(code_.outputs[k].dtype)), described(code_.outputs[k]));
    }
  }

  std::string declarations() const {
    return fmt::format(
        R"({shared}
/* Computes the outputs from the inputs, and returns ADJOIN_OK or the reason why it could not.
 * Any number of threads may call it at once, each with a workspace of its own.
 * Arrays are dense and row-major. An output may not overlap another buffer.
 *
{documentation}
 *   workspace: scratch of any alignment and contents, or NULL if none is needed
 *   call: may be NULL
 */
int {name}(
    {parameters}void* workspace,
    size_t workspace_bytes,
    adjoin_call* call);

/* {enough} */
size_t {name}_workspace_bytes({sizes});
{constant}
/* Writes the size of each axis of each output, in order: {axes} in all. */
void {name}_output_shapes({leading_sizes}int64_t* shapes);

)",
        fmt::arg("name", options_.name), fmt::arg("shared", shared_declarations),
        fmt::arg("documentation", fmt::join(documentation_, "\n")),
        fmt::arg("parameters", each_followed_by(parameters_, ",\n    ")),
        fmt::arg("enough", promise_of_workspace()),
        fmt::arg("sizes",
                 sizes_.empty() ? "void" : fmt::to_string(fmt::join(size_parameters_, ", "))),
        fmt::arg("leading_sizes", each_followed_by(size_parameters_, ", ")),
        fmt::arg("constant", workspace_constant()), fmt::arg("axes", output_axes_));
  }

 private:
  static std::string name_at(const Lines& names, std::size_t k) {
    return names.empty() ? "" : names[k];
  }

  static std::string each_followed_by(const Lines& parts, std::string_view separator) {
    std::string text;
    for (const std::string& part : parts) text.append(part).append(separator);
    return text;
  }

  /// Declares and documents a parameter. The prefix keeps it clear of keywords and macros.
  std::string add(std::string_view prefix, const std::string& name, std::size_t position,
                  std::string_view type, std::string_view description) {
    std::string stem = fmt::format("{}_", prefix);
    for (const char c : name.empty() ? std::to_string(position) : name.substr(0, longest_name)) {
      if (is_word_character(c) && c != '_') {
        stem += c;
      } else if (stem.back() != '_') {
        stem += '_';
      }
    }
    std::string identifier = stem;
    for (int k = 2; !identifiers_.insert(identifier).second; ++k)
      identifier = fmt::format("{}{}{}", stem, stem.back() == '_' ? "" : "_", k);
    parameters_.push_back(fmt::format("{} {}", type, identifier));
    const bool is_renamed = !name.empty() && identifier.substr(prefix.size() + 1) != name;
    documentation_.push_back(fmt::format(" *   {}: {}{}", identifier, description,
                                         is_renamed ? ", named " + quoted_for_comment(name) : ""));
    return identifier;
  }

  std::string described(const cpu::BufferLayout& layout) {
    std::string text(name(layout.dtype));
    for (const auto& [constant, size] : layout.shape) {
      if (constant || size) {
        text += fmt::format("[{}]", size ? sizes_[*size] : std::to_string(constant.value_or(0)));
      } else {
        text += fmt::format("[shapes[{}]]", output_axes_);
      }
      ++output_axes_;
    }
    if (layout.is_complex) return text + ", complex numbers as (real, imaginary)";
    return text + (is_half(layout.dtype) ? ", as bits" : "");
  }

  std::string_view promise_of_workspace() const {
    if (code_.is_workspace_bounded) return "Enough for any call with these sizes.";
    return "What the sizes call for, and a guess of 1 MiB for the part that depends on values.\n"
           " * A call that needs more returns ADJOIN_WORKSPACE_EXHAUSTED.";
  }

  std::string workspace_constant() const {
    if (!code_.workspace_bytes) return "";
    std::string macro = options_.name;
    for (char& c : macro) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    // C has no empty arrays.
    return fmt::format(
        "/* The same as a constant, and at least 1. */\n#define {}_WORKSPACE_BYTES {}\n", macro,
        std::max<std::int64_t>(*code_.workspace_bytes, 1));
  }

  const cpu::Standalone& code_;
  const ExportOptions& options_;
  std::set<std::string> identifiers_;
  Lines sizes_;
  Lines size_parameters_;
  Lines parameters_;
  Lines documentation_;
  std::size_t output_axes_ = 0;
};

}  // namespace

void require_c_name(const std::string& name) {
  if (name.empty() || name.size() > longest_name || !std::ranges::all_of(name, is_word_character) ||
      name[0] == '_' || (name[0] >= '0' && name[0] <= '9')) {
    trace::reject(ErrorKind::value,
                  "'{}' cannot name a C function; start with a letter, and use up to {} letters, "
                  "digits and underscores",
                  files::excerpt(name), longest_name);
  }
  const auto starts_it = [&](std::string_view prefix) { return name.starts_with(prefix); };
  const std::array prefixes = {"adjoin_", "ADJOIN_", "cblas_", "GOMP_", "omp_"};
  if (reserved_words.find(" " + name + " ") != std::string_view::npos || name.ends_with("_t") ||
      std::ranges::any_of(prefixes, starts_it) || is_in_c_library(name)) {
    trace::reject(ErrorKind::value,
                  "the name '{}' is taken by C, C++ or their libraries; choose another", name);
  }
}

void require_count(const Lines& names, std::size_t count, std::string_view what) {
  if (names.empty() || names.size() == count) return;
  trace::reject(ErrorKind::value,
                "the function has {} {}s, but {} {} names; name each leaf, or none", count, what,
                names.size(), what);
}

std::string quoted_for_comment(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text.substr(0, longest_name)) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '*' && c != '?' && c != '\\' && c != '"';
    quoted += is_plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<std::uint8_t>(c));
  }
  return quoted + (text.size() > longest_name ? "...\"" : "\"");
}

std::string framed_header(std::string_view declarations, const ExportOptions& options,
                          const cpu::Target& target) {
  return fmt::format(
      R"(/* {name}: generated by Adjoin for {triple}, processor {cpu}.
 * Link {file} with -lm{openmp}{blas}. */
#ifndef ADJOIN_HEADER_{name}
#define ADJOIN_HEADER_{name}

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

{declarations}#ifdef __cplusplus
}}
#endif

#endif
)",
      fmt::arg("name", options.name), fmt::arg("triple", quoted_for_comment(target.triple)),
      fmt::arg("cpu", target.cpu),
      fmt::arg("file", options.shared ? "lib" + options.name + ".so" : options.name + ".o"),
      fmt::arg("openmp", options.threads > 1 ? ", -fopenmp" : ""),
      fmt::arg("blas", options.blas ? ", and a CBLAS with 32-bit sizes" : ""),
      fmt::arg("declarations", declarations));
}

std::string c_header(const Built& built, const ExportOptions& options, const cpu::Target& target) {
  require_count(options.input_names, built.code.inputs.size(), "input");
  require_count(options.output_names, built.code.outputs.size(), "output");
  return framed_header(Header(built, options).declarations(), options, target);
}

}  // namespace adjoin::standalone
