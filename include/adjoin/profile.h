// Which lines of a program take its time and its memory, and why.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "adjoin/error.h"

namespace adjoin {

/// What `profile` found. Each list starts with its largest entry, and each time is in seconds for
/// one run.
struct Profile {
  /// A line of source, or a node of an ONNX model. `file` is empty where that is not known.
  struct Place {
    std::string file;
    int line = 0;

    friend auto operator<=>(const Place&, const Place&) = default;
  };

  struct Line {
    Place place;
    /// The function's own work, and that of forward mode.
    double forward = 0;
    double reverse = 0;
    /// The function's work that reverse mode does again.
    double replayed = 0;

    double seconds() const { return forward + reverse + replayed; }
  };

  /// Memory that a line held at the peak.
  struct Holder {
    Place place;
    std::int64_t bytes = 0;
    /// Whether it was kept for reverse mode.
    bool is_tape = false;
  };

  /// A reason why some of the time is spent.
  struct Finding {
    enum class Kind : std::uint8_t { no_lanes, no_threads, copy, replay };

    Kind kind{};
    Place place;
    double seconds = 0;
    std::string text;
  };

  /// A box of the flame graph: a compiled function, a loop in it, or a line in that.
  struct Frame {
    std::string label;
    Place place;
    bool is_reverse = false;
    double seconds = 0;
    std::vector<Frame> children;
  };

  std::int64_t runs = 1;
  /// All of a run but compiling. What `lines` leave of it was spent outside Adjoin's code.
  double seconds = 0;
  std::vector<Line> lines;
  std::vector<Finding> findings;
  std::vector<Frame> frames;
  /// The most that was held at once, in arrays of 4 kB or more that were made during the profile.
  std::int64_t peak_bytes = 0;
  std::vector<Holder> holders;
  /// The seconds of each stage of compiling, for all runs together.
  std::vector<std::pair<std::string, double>> compile_stages;
  /// The text of each file that is named above and could be read.
  std::map<std::string, std::string> sources;

  /// The report as text, with up to so many lines of source.
  std::string table(std::size_t most_lines = 15) const;
  /// The report as a page that needs no other file, with the annotated source and a flame graph.
  std::string html() const;
  /// Writes that page.
  void save(const std::filesystem::path& path, Location where = Location::current()) const;
};

/// Writes its table.
std::ostream& operator<<(std::ostream& stream, const Profile& profile);

/// Profiles all that the process runs, from its construction until `finish`. Only one can do so at
/// a time.
class Profiler {
 public:
  /// Gives a file's text, if it has any.
  using ReadSource = std::function<std::optional<std::string>(const std::string& file)>;

  explicit Profiler(Location where = Location::current());
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  Profiler(Profiler&&) = delete;
  Profiler& operator=(Profiler&&) = delete;
  ~Profiler();

  /// The time so far, without compiling.
  double seconds() const;
  /// The times are divided among `runs`. Without `read`, sources come from the disk.
  Profile finish(std::int64_t runs = 1, const ReadSource& read = {},
                 Location where = Location::current());

 private:
  std::chrono::steady_clock::time_point start_;
  bool is_running_ = false;
};

/// Calls `f` again and again, until the calls have taken so many seconds, and profiles them. With 0
/// it makes one call.
template <class F>
Profile profile(F&& f, double seconds = 0.5, Location where = Location::current()) {
  Profiler profiler(where);
  std::int64_t runs = 0;
  for (; runs == 0 || profiler.seconds() < seconds; ++runs) f();
  return profiler.finish(runs, {}, where);
}

}  // namespace adjoin
