#include "profile/summary.h"

#include <algorithm>
#include <ranges>

#include "support/origin.h"

namespace adjoin::profiling {
namespace {

using Frame = Profile::Frame;

/// Adds time to the frame like `wanted` among `frames`, which gains one if need be.
Frame& add_to_frame(std::vector<Frame>& frames, const Frame& wanted, double seconds) {
  auto found = std::ranges::find_if(frames, [&](const Frame& frame) {
    return frame.label == wanted.label && frame.place == wanted.place &&
           frame.is_reverse == wanted.is_reverse;
  });
  if (found == frames.end()) found = frames.insert(found, wanted);
  found->seconds += seconds;
  return *found;
}

void sort_frames(std::vector<Frame>& frames) {
  std::ranges::stable_sort(frames, std::greater(), &Frame::seconds);
  for (Frame& frame : frames) sort_frames(frame.children);
}

Frame frame_at(std::string label, Location where) {
  return {std::move(label), place_of(where), is_in_reverse(where)};
}

/// From the program down to the mark's own line.
std::vector<Frame> stack_of(const Timed& program, std::size_t number) {
  const CodeMap::Mark& mark = program.map->marks[number];
  if (!program.is_program) return {{"outside jit"}, frame_at("", mark.where)};
  std::vector<Frame> stack = {
      frame_at("function whose first work is", program.map->marks.front().where)};
  if (!mark.function.empty()) stack.push_back({"call of " + mark.function});
  const std::vector<std::size_t> loops = program.loops_around(number);
  for (const std::size_t loop : std::views::reverse(loops)) {
    const Frame frame = frame_at("loop", program.map->loops[loop].where);
    // One op of the user's becomes a nest of loops.
    if (stack.back().label != frame.label || stack.back().place != frame.place)
      stack.push_back(frame);
  }
  stack.push_back(frame_at(number == 0 ? "the call itself" : "", mark.where));
  return stack;
}

}  // namespace

std::vector<std::size_t> Timed::loops_around(std::size_t mark) const {
  std::vector<std::size_t> loops;
  for (auto loop = map->marks[mark].loop; loop; loop = map->loops[*loop].outer)
    loops.push_back(*loop);
  return loops;
}

Profile::Place place_of(Location where) { return {where.file ? where.file : "", where.line}; }

void Timed::share_out_waits() {
  for (std::size_t wait = 0; wait < seconds.size(); ++wait) {
    const std::optional<std::size_t> loop = map->marks[wait].loop;
    if (seconds[wait] == 0 || !loop || !map->loops[*loop].is_threaded || map->marks[wait].is_kernel)
      continue;
    std::vector<std::size_t> within;
    double work = 0;
    for (std::size_t k = 0; k < seconds.size(); ++k) {
      if (seconds[k] == 0 || map->marks[k].loop == loop ||
          std::ranges::count(loops_around(k), *loop) == 0)
        continue;
      within.push_back(k);
      work += seconds[k];
    }
    if (within.empty()) continue;
    const double factor = 1 + (std::exchange(seconds[wait], 0) / work);
    for (const std::size_t k : within) seconds[k] *= factor;
  }
}

std::vector<Profile::Line> lines_of(const std::vector<Timed>& programs) {
  std::map<Profile::Place, Profile::Line> by_place;
  for (const Timed& program : programs) {
    for (std::size_t k = 0; k < program.seconds.size(); ++k) {
      if (program.seconds[k] == 0) continue;
      const Location where = program.map->marks[k].where;
      Profile::Line& line = by_place[place_of(where)];
      double& own = is_replayed(where) ? line.replayed : line.forward;
      (is_in_reverse(where) ? line.reverse : own) += program.seconds[k];
    }
  }
  std::vector<Profile::Line> lines;
  for (auto& [place, line] : by_place) {
    line.place = place;
    // If nothing needs the function's value, the replay is the only time that the line runs.
    if (line.forward == 0) std::swap(line.forward, line.replayed);
    lines.push_back(line);
  }
  std::ranges::stable_sort(lines, std::greater(), &Profile::Line::seconds);
  return lines;
}

std::vector<Frame> frames_of(const std::vector<Timed>& programs) {
  std::vector<Frame> roots;
  for (const Timed& program : programs) {
    for (std::size_t k = 0; k < program.seconds.size(); ++k) {
      if (program.seconds[k] == 0) continue;
      std::vector<Frame>* level = &roots;
      for (const Frame& frame : stack_of(program, k))
        level = &add_to_frame(*level, frame, program.seconds[k]).children;
    }
  }
  sort_frames(roots);
  return roots;
}

}  // namespace adjoin::profiling
