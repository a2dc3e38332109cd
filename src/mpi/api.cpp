#include "mpi/api.h"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <link.h>

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <vector>

#include "support/errors.h"

namespace adjoin::mpi {
namespace {

namespace fs = std::filesystem;

constexpr const char* library_variable = "ADJOIN_MPI_LIBRARY";
constexpr std::size_t longest_version = 8192;

constexpr Constants mpich_constants{.world = 0x44000000,
                                    .self = 0x44000001,
                                    .sum = 0x58000003,
                                    .byte = 0x4c00010d,
                                    .u32 = 0x4c00043d,
                                    .u64 = 0x4c00083e,
                                    .f32 = 0x4c00040a,
                                    .f64 = 0x4c00080b,
                                    .in_place = -1,
                                    .status_ignore = 1,
                                    .thread_serialized = 2};

constexpr Constants standard_constants{.world = 0x101,
                                       .self = 0x102,
                                       .sum = 0x21,
                                       .byte = 0x247,
                                       .u32 = 0x251,
                                       .u64 = 0x259,
                                       .f32 = 0x210,
                                       .f64 = 0x214,
                                       .in_place = 1,
                                       .status_ignore = 0,
                                       .thread_serialized = 2048};

/// The loaded program or shared library that contains an address, or null.
const link_map* file_holding(const void* address) {
  Dl_info unused{};
  void* file = nullptr;
  return address && dladdr1(address, &unused, &file, RTLD_DL_LINKMAP) != 0
             ? static_cast<const link_map*>(file)
             : nullptr;
}

/// An open shared library. Symbols are looked up in it alone, since the process may also hold MPI
/// stubs, such as those of sequential MUMPS, which report rank 0 and do nothing.
class Opened {
 public:
  explicit Opened(void* handle) : handle_(handle) {}

  void* find(const char* symbol) const { return dlsym(handle_, symbol); }

  /// If the main program refers to a variable of the shared library, the linker gives the program a
  /// copy (a copy relocation), and the shared library then uses that copy too.
  void* find_variable(const char* symbol) const {
    void* global = dlsym(RTLD_DEFAULT, symbol);
    const link_map* file = file_holding(global);
    return file && *file->l_name == '\0' && find(symbol) ? global : find(symbol);
  }

  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(find(symbol));
    if (function) return;
    fail(ErrorKind::value, {}, "the MPI library has no {}; set {} to one for MPI 3.0 or later",
         symbol, library_variable);
  }

  /// Stub libraries lack the non-blocking collectives and the PMPI profiling interface.
  bool is_complete_mpi() const {
    void* own = nullptr;
    return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&own)) == 0 &&
           file_holding(find("MPI_Iallreduce")) == own && find("PMPI_Iallreduce") &&
           find("MPI_Initialized");
  }

  bool is_initialised() const {
    int is_started = 0;
    reinterpret_cast<int (*)(int*)>(find("MPI_Initialized"))(&is_started);
    return is_started != 0;
  }

 private:
  void* handle_;
};

Constants open_mpi_constants(const Opened& library) {
  const auto address = [&](const char* name) {
    return reinterpret_cast<Handle>(library.find_variable(name));
  };
  return {.world = address("ompi_mpi_comm_world"),
          .self = address("ompi_mpi_comm_self"),
          .sum = address("ompi_mpi_op_sum"),
          .byte = address("ompi_mpi_byte"),
          .u32 = address("ompi_mpi_uint32_t"),
          .u64 = address("ompi_mpi_uint64_t"),
          .f32 = address("ompi_mpi_float"),
          .f64 = address("ompi_mpi_double"),
          .in_place = 1,
          .status_ignore = 0,
          .thread_serialized = 2};
}

/// The MPI that the host has initialised, or else the first that it has loaded. It searches every
/// loaded file, since a Python extension loads its MPI without exporting the symbols.
std::optional<Opened> find_loaded_api() {
  std::vector<std::string> files;
  const auto collect = [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(collect, &files);
  std::optional<Opened> first;
  for (const std::string& file : files) {
    void* handle = dlopen(file.empty() ? nullptr : file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) continue;
    const Opened library(handle);
    if (!library.is_complete_mpi()) {
      dlclose(handle);
    } else if (library.is_initialised()) {
      return library;
    } else if (!first) {
      first = library;
    }
  }
  return first;
}

/// The library folders beside the first `mpiexec` on the PATH, and then the system's search.
std::vector<fs::path> folders_to_search() {
  const char* path = std::getenv("PATH");
  for (const auto part : std::views::split(std::string_view(path ? path : ""), ':')) {
    const fs::path folder(part.begin(), part.end());
    std::error_code ignored;
    if (folder.is_absolute() && fs::exists(folder / "mpiexec", ignored))
      return {folder / "../lib", folder / "../lib64", {}};
  }
  return {{}};
}

std::vector<std::string> candidates(const std::optional<Launcher>& launcher) {
  if (is_library_named()) return {std::getenv(library_variable)};
  std::vector<std::string> names = {"libmpi.so.12", "libmpich.so.12", "libmpi.so.40"};
  if (launcher && launcher->is_open_mpi) std::ranges::reverse(names);
  names.insert(names.end(), {"libmpi_abi.so.1", "libmpi_abi.so.0"});
  std::vector<std::string> files;
  for (const fs::path& folder : folders_to_search()) {
    for (const std::string& name : names) files.push_back(folder / name);
  }
  return files;
}

Opened open_library(const std::optional<Launcher>& launcher) {
  std::vector<std::string> reasons;
  for (const std::string& file : candidates(launcher)) {
    // RTLD_LOCAL, so that these symbols do not replace the MPI stubs of a shared library loaded
    // later.
    if (void* handle = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL)) return Opened(handle);
    const std::string reason = dlerror();
    std::error_code ignored;
    if (!fs::path(file).is_absolute() || fs::exists(file, ignored) || is_library_named())
      reasons.push_back(reason);
  }
  fail(
      ErrorKind::value, {}, "{}MPI could not be loaded ({}); set {} to the launcher's libmpi",
      launcher ? fmt::format("a launcher started this program ({}), but ", launcher->evidence) : "",
      fmt::join(reasons, "; "), library_variable);
}

std::string version_text(const Opened& library) {
  int (*get_version)(char*, int*) = nullptr;
  library.bind(get_version, "MPI_Get_library_version");
  std::string text(longest_version + 1, '\0');
  int length = 0;
  get_version(text.data(), &length);
  return text.substr(0, text.find('\0'));
}

std::string describe(const Opened& library, const std::string& version) {
  Dl_info object{};
  dladdr(library.find("MPI_Get_library_version"), &object);
  std::string line = version.substr(0, version.find_first_of(",\n"));
  std::ranges::replace(line, '\t', ' ');
  return fmt::format("{} in {}", line, object.dli_fname);
}

Constants constants_for(const Opened& library, const std::string& version) {
  int major = -1;
  int minor = -1;
  if (void* get_abi = library.find("MPI_Abi_get_version"))
    reinterpret_cast<int (*)(int*, int*)>(get_abi)(&major, &minor);
  if (major == 1) return standard_constants;
  if (major < 1 && library.find("ompi_mpi_comm_world")) return open_mpi_constants(library);
  for (const char* family : {"MPICH", "MVAPICH", "Intel(R) MPI"}) {
    if (major < 1 && version.find(family) != std::string::npos) return mpich_constants;
  }
  fail(ErrorKind::value, {},
       "the ABI of this MPI is not known: {}; set {} to a library with the ABI of MPICH, of Open "
       "MPI or of the MPI 5 standard",
       describe(library, version), library_variable);
}

}  // namespace

bool is_library_named() {
  const char* name = std::getenv(library_variable);
  return name && *name;
}

bool is_started_by_host() {
  const std::optional<Opened> library = find_loaded_api();
  return library && library->is_initialised();
}

Api load_api(const std::optional<Launcher>& launcher) {
  const std::optional<Opened> loaded = find_loaded_api();
  const Opened library = loaded ? *loaded : open_library(launcher);
  const std::string version = version_text(library);
  Api mpi{constants_for(library, version), describe(library, version)};
  library.bind(mpi.initialized, "MPI_Initialized");
  library.bind(mpi.finalized, "MPI_Finalized");
  library.bind(mpi.init_thread, "MPI_Init_thread");
  library.bind(mpi.query_thread, "MPI_Query_thread");
  library.bind(mpi.is_thread_main, "MPI_Is_thread_main");
  library.bind(mpi.finalize, "MPI_Finalize");
  library.bind(mpi.abort, "MPI_Abort");
  library.bind(mpi.comm_rank, "MPI_Comm_rank");
  library.bind(mpi.comm_size, "MPI_Comm_size");
  library.bind(mpi.comm_dup, "MPI_Comm_dup");
  library.bind(mpi.comm_create_keyval, "MPI_Comm_create_keyval");
  library.bind(mpi.comm_set_attr, "MPI_Comm_set_attr");
  library.bind(mpi.test, "MPI_Test");
  library.bind(mpi.iallreduce, "MPI_Iallreduce");
  library.bind(mpi.ireduce, "MPI_Ireduce");
  library.bind(mpi.ireduce_scatter_block, "MPI_Ireduce_scatter_block");
  library.bind(mpi.iallgather, "MPI_Iallgather");
  library.bind(mpi.ibcast, "MPI_Ibcast");
  library.bind(mpi.isend, "MPI_Isend");
  library.bind(mpi.irecv, "MPI_Irecv");
  return mpi;
}

}  // namespace adjoin::mpi
