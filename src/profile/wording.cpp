#include "profile/wording.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace adjoin::profiling {
namespace {

constexpr std::size_t most_listed_stages = 6;
/// With fewer samples than this takes, the shares are mostly chance.
constexpr double least_trusted_seconds = 0.02;

/// Three digits, in the largest unit that leaves one before the point.
std::string in_units(double amount, std::span<const std::string_view> units) {
  std::size_t unit = 0;
  for (; amount >= 999.5 && unit + 1 < units.size(); ++unit) amount /= 1000;
  const int decimals = (amount < 99.95 ? 1 : 0) + (amount < 9.995 ? 1 : 0);
  return fmt::format("{:.{}f} {}", amount, decimals, units[unit]);
}

double time_in_lines(const Profile& profile) {
  double total = 0;
  for (const Profile::Line& line : profile.lines) total += line.seconds();
  return total;
}

}  // namespace

std::string duration_text(double seconds) {
  constexpr std::array<std::string_view, 4> units = {"ns", "us", "ms", "s"};
  return seconds > 0 ? in_units(1e9 * seconds, units) : "";
}

std::string bytes_text(std::int64_t bytes) {
  constexpr std::array<std::string_view, 3> units = {"kB", "MB", "GB"};
  return in_units(1e-3 * static_cast<double>(bytes), units);
}

double share_of(const Profile& profile, double seconds) { return seconds / time_in_lines(profile); }

std::string share_text(const Profile& profile, double seconds) {
  return fmt::format("{:.1f}%", 100 * share_of(profile, seconds));
}

std::string short_name(const Profile::Place& place) {
  if (place.file.empty()) return "an unknown line";
  // A library's file needs its package's name.
  constexpr std::string_view packages = "/site-packages/";
  if (const std::size_t at = place.file.rfind(packages); at != std::string::npos)
    return fmt::format("{}:{}", place.file.substr(at + packages.size()), place.line);
  // An ONNX node's place names the caller's line first, and the node's own name may have slashes.
  const std::size_t slash =
      place.file.rfind('/', std::min(place.file.find(':'), place.file.find('\'')));
  return fmt::format("{}:{}", place.file.substr(slash + 1), place.line);
}

std::vector<std::string_view> source_lines(const Profile& profile, const std::string& file) {
  const auto found = profile.sources.find(file);
  std::vector<std::string_view> lines;
  if (found == profile.sources.end()) return lines;
  for (std::string_view rest = found->second; !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.push_back(line);
  }
  return lines;
}

std::string excerpt(const Profile& profile, const Profile::Place& place) {
  const std::vector<std::string_view> lines = source_lines(profile, place.file);
  if (place.line < 1 || place.line > std::ssize(lines)) return "";
  std::string_view line = lines[place.line - 1];
  line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t")));
  const std::string start = fmt::format("{:.72}", line);
  return start.size() < line.size() ? start + "..." : start;
}

std::string headline(const Profile& profile) {
  const double ours = time_in_lines(profile);
  const std::string runs =
      profile.runs == 1 ? "It took" : fmt::format("Each of {} runs took", profile.runs);
  const double share = profile.seconds > 0 ? std::min(1.0, ours / profile.seconds) : 0;
  std::string text = fmt::format("{} {}, and {:.0f}% of that was in Adjoin's code.", runs,
                                 duration_text(profile.seconds), 100 * share);
  const auto count = static_cast<double>(profile.runs);
  if (ours == 0 && profile.seconds * count >= least_trusted_seconds) {
    text += " For a JAX program, use adjoin.jax.jit or `adjoin profile --jax`.";
  } else if (ours * count < least_trusted_seconds) {
    text += " That is too short to sample well, so run it for longer.";
  }
  return text;
}

std::string memory_headline(const Profile& profile) {
  return fmt::format("At the peak, arrays held {}.", bytes_text(profile.peak_bytes));
}

std::string compile_summary(const Profile& profile) {
  double total = 0;
  std::vector<std::string> parts;
  for (const auto& [stage, seconds] : profile.compile_stages) {
    total += seconds;
    if (parts.size() < most_listed_stages) parts.push_back(stage + " " + duration_text(seconds));
  }
  if (parts.empty()) return "";
  return fmt::format("Compiling took {} more. Its longest stages: {}.", duration_text(total),
                     fmt::join(parts, ", "));
}

}  // namespace adjoin::profiling
