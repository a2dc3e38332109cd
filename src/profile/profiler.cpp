#include <algorithm>
#include <set>

#include "files/file_io.h"
#include "profile/summary.h"

namespace adjoin {
namespace {

constexpr std::uintmax_t largest_shown_source = std::uintmax_t{4} << 20;

std::optional<std::string> read_from_disk(const std::string& file) {
  std::error_code error;
  if (std::filesystem::file_size(file, error) > largest_shown_source) return std::nullopt;
  try {
    const files::InputFile input(file, {});
    return input.text(0, input.size());
  } catch (const Error&) {
    return std::nullopt;
  }
}

void add_files(const std::vector<Profile::Frame>& frames, std::set<std::string>& files) {
  for (const Profile::Frame& frame : frames) {
    files.insert(frame.place.file);
    add_files(frame.children, files);
  }
}

std::vector<Profile::Holder> holders_of(const runtime::MemoryUse::Peak& peak) {
  // One file's name may be at several addresses.
  std::map<std::pair<Profile::Place, bool>, std::int64_t> merged;
  for (const auto& [holder, bytes] : peak.holders)
    merged[{profiling::place_of({holder.file, holder.line}), holder.is_tape}] += bytes;
  std::vector<Profile::Holder> holders;
  for (const auto& [key, bytes] : merged) {
    if (bytes > 0) holders.push_back({key.first, bytes, key.second});
  }
  std::ranges::stable_sort(holders, std::greater(), &Profile::Holder::bytes);
  return holders;
}

}  // namespace

Profiler::Profiler(Location where) : start_(std::chrono::steady_clock::now()), is_running_(true) {
  runtime::start_sampling(where);
}

Profiler::~Profiler() {
  if (is_running_) runtime::stop_sampling();
}

double Profiler::seconds() const {
  if (!is_running_) return 0;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  return std::max(0.0, elapsed.count() - runtime::compile_time_so_far());
}

Profile Profiler::finish(std::int64_t runs, const ReadSource& read, Location where) {
  if (!is_running_) fail(ErrorKind::value, where, "this profile is finished; start another");
  if (runs < 1) fail(ErrorKind::value, where, "a profile has at least one run, not {}", runs);
  Profile profile{.runs = runs, .seconds = seconds() / static_cast<double>(runs)};
  is_running_ = false;
  const runtime::Samples samples = runtime::stop_sampling();
  std::vector<profiling::Timed> programs;
  for (const auto& tally : samples.tallies) {
    auto& program =
        programs.emplace_back(profiling::Timed{tally->map.get(), {}, tally->entry != nullptr});
    for (const std::int64_t nanoseconds : tally->nanoseconds)
      program.seconds.push_back(1e-9 * static_cast<double>(nanoseconds) /
                                static_cast<double>(runs));
    program.share_out_waits();
  }
  profile.lines = profiling::lines_of(programs);
  profile.findings = profiling::findings_of(programs, profile.lines);
  profile.frames = profiling::frames_of(programs);
  profile.peak_bytes = samples.memory.bytes;
  profile.holders = holders_of(samples.memory);
  profile.compile_stages.assign(samples.stages.begin(), samples.stages.end());
  std::ranges::stable_sort(profile.compile_stages, std::greater(),
                           &std::pair<std::string, double>::second);
  std::set<std::string> files;
  add_files(profile.frames, files);
  for (const Profile::Holder& holder : profile.holders) files.insert(holder.place.file);
  for (const std::string& file : files) {
    if (std::optional<std::string> text = read ? read(file) : read_from_disk(file))
      profile.sources[file] = *std::move(text);
  }
  return profile;
}

void Profile::save(const std::filesystem::path& path, Location where) const {
  files::AtomicFile file(path, where);
  file.write(html());
  file.commit();
}

}  // namespace adjoin
