#include "standalone/shared_library.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iterator>
#include <sstream>

#include "adjoin/files.h"
#include "array/location.h"
#include "files/file_io.h"

namespace adjoin::standalone {
namespace {

using files::Path;
using Words = std::vector<std::string>;

constexpr std::int64_t longest_complaint = 2000;

class TemporaryFolder {
 public:
  TemporaryFolder() {
    const char* setting = std::getenv("TMPDIR");
    const Path parent = setting && *setting ? setting : "/tmp";
    std::string pattern = parent / "adjoin-XXXXXX";
    if (!mkdtemp(pattern.data())) files::fail_to("make a folder in", parent, errno, trace::here());
    path = pattern;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  TemporaryFolder(TemporaryFolder&&) = delete;
  TemporaryFolder& operator=(TemporaryFolder&&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  Path path;
};

/// $CC, split at spaces, since it may hold options too. It is not passed to a shell.
Words compiler() {
  const char* setting = std::getenv("CC");
  std::istringstream text(setting ? setting : "");
  const Words words(std::istream_iterator<std::string>(text), {});
  return words.empty() ? Words{"cc"} : words;
}

/// Runs a command, with its output going to `log`, and says whether it succeeded.
bool run(Words command, const Path& log) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw FileError(
        trace::here(),
        fmt::format("cannot run '{}' to link a shared library: {}; name a C compiler in "
                    "CC, or export an object file",
                    command[0], std::generic_category().message(error)));
  }
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0;
}

}  // namespace

std::string link_shared_library(const std::string& object, const std::string& file_name,
                                bool uses_openmp) {
  const TemporaryFolder folder;
  files::AtomicFile input(folder.path / "code.o", trace::here());
  input.write(object);
  input.commit();
  Words command = compiler();
  command.insert(command.end(), {"-shared", "-Wl,-soname," + file_name, "-o",
                                 folder.path / file_name, folder.path / "code.o", "-lm"});
  if (uses_openmp) command.emplace_back("-fopenmp");
  if (!run(command, folder.path / "log")) {
    const files::InputFile log(folder.path / "log", trace::here());
    throw FileError(trace::here(),
                    fmt::format("'{}' could not link the shared library; name a C compiler for the "
                                "target in CC. It said:\n{}",
                                command[0], log.text(0, std::min(log.size(), longest_complaint))));
  }
  const files::InputFile library(folder.path / file_name, trace::here());
  return library.text(0, library.size());
}

}  // namespace adjoin::standalone
