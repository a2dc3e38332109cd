// Writes an exported function's files.
#include "array/location.h"
#include "files/file_io.h"
#include "standalone/c_header.h"
#include "standalone/export_casadi.h"
#include "standalone/export_ptx.h"
#include "standalone/shared_library.h"

namespace adjoin::detail {
namespace {

constexpr int most_threads = 1024;

void make_folder(const std::filesystem::path& folder, Location where) {
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) files::fail_to("make the folder", folder, error.value(), where);
}

void require_convention(const ExportOptions& options, Location where) {
  if (options.convention == "adjoin") return;
  if (options.convention != "casadi" && options.convention != "acados") {
    fail(ErrorKind::value, where,
         "there is no calling convention named {}; choose adjoin, casadi or acados",
         files::excerpt(options.convention));
  }
  if (options.target.starts_with("cuda"))
    fail(ErrorKind::value, where, "CasADi's convention is for the CPU; choose another target");
}

standalone::ObjectAndHeader export_plainly(const Specimen& specimen, const ExportOptions& options,
                                           const cpu::StandaloneOptions& code_options) {
  const Location where = trace::here();
  standalone::Built built = standalone::build(specimen, code_options);
  note(where);
  std::string header = standalone::c_header(built, options, code_options.target);
  return {std::move(built.code.object), std::move(header)};
}

}  // namespace

void export_standalone(const Specimen& specimen, const std::filesystem::path& folder,
                       const ExportOptions& options) {
  const Location where = trace::here();
  standalone::require_c_name(options.name);
  require_convention(options, where);
  if (options.target.starts_with("cuda")) {
    const std::string ptx = standalone::export_ptx(specimen, options);
    make_folder(folder, where);
    files::AtomicFile file(folder / (options.name + ".ptx"), where);
    file.write(ptx);
    return file.commit();
  }
  if (options.threads < 1 || options.threads > most_threads) {
    fail(ErrorKind::value, where, "exported code cannot use {} threads; give from 1 to {}",
         options.threads, most_threads);
  }
  const cpu::StandaloneOptions code_options{
      .target = cpu::find_target(options.target, options.cpu, where),
      .name = options.name,
      .threads = options.threads,
      .uses_blas = options.blas};
  auto [code, header] = options.convention == "adjoin"
                            ? export_plainly(specimen, options, code_options)
                            : standalone::export_casadi(specimen, options, code_options);
  note(where);
  const std::string file_name = options.shared ? "lib" + options.name + ".so" : options.name + ".o";
  if (options.shared) code = standalone::link_shared_library(code, file_name, options.threads > 1);

  make_folder(folder, where);
  // Both files are written in full before either replaces an old one.
  files::AtomicFile code_file(folder / file_name, where);
  files::AtomicFile header_file(folder / (options.name + ".h"), where);
  code_file.write(code);
  header_file.write(header);
  code_file.commit();
  header_file.commit();
}

}  // namespace adjoin::detail
