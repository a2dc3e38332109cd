// Says why the hot parts of a profile are slow.
#include <algorithm>

#include "profile/summary.h"
#include "profile/wording.h"
#include "runtime/threads.h"

namespace adjoin::profiling {
namespace {

using Finding = Profile::Finding;
using Kind = Finding::Kind;
using Loop = CodeMap::Loop;

/// Of the time in Adjoin's code.
constexpr double least_reported_share = 0.05;

class Findings {
 public:
  void add(Kind kind, Profile::Place place, const std::string& text, double seconds) {
    seconds_[{kind, std::move(place), text}] += seconds;
  }

  /// `around` has the loops around some work, from the innermost out.
  void explain(const std::vector<const Loop*>& around, Location work, double seconds) {
    // Such time is the wait for other threads.
    if (around.front()->is_threaded) return;
    const auto is_in_order = [](const Loop* loop) { return !loop->is_independent; };
    if (around.front()->is_copy && std::ranges::any_of(around, is_in_order)) {
      const Loop* repeating = *std::ranges::find_if(around, is_in_order);
      add(Kind::copy, place_of(work),
          fmt::format("An array is copied in each step of the loop at {}.",
                      short_name(place_of(repeating->where))),
          seconds);
      return;
    }
    // The outermost loop that could have had lanes or threads tells the most.
    const auto free = std::find_if_not(around.rbegin(), around.rend(), is_in_order);
    if (std::ranges::none_of(around, &Loop::has_lanes)) {
      const Loop* loop = free == around.rend() ? around.front() : *free;
      add(Kind::no_lanes, place_of(loop->where),
          fmt::format("This loop has no SIMD lanes, because {}.", loop->obstacle_to_lanes),
          seconds);
    }
    if (has_threads_ && std::ranges::none_of(around, &Loop::is_threaded)) {
      add(Kind::no_threads, place_of(around.back()->where),
          fmt::format("This loop runs on one thread, because {}.",
                      around.back()->obstacle_to_threads),
          seconds);
    }
  }

  std::vector<Finding> at_least(double seconds) const {
    std::vector<Finding> all;
    for (const auto& [key, spent] : seconds_) {
      if (spent >= seconds)
        all.push_back({std::get<0>(key), std::get<1>(key), spent, std::get<2>(key)});
    }
    std::ranges::stable_sort(all, std::greater(), &Finding::seconds);
    return all;
  }

 private:
  std::map<std::tuple<Kind, Profile::Place, std::string>, double> seconds_;
  bool has_threads_ = runtime::allowed_threads(0) > 1;
};

}  // namespace

std::vector<Finding> findings_of(const std::vector<Timed>& programs,
                                 const std::vector<Profile::Line>& lines) {
  Findings findings;
  for (const Timed& program : programs) {
    for (std::size_t k = 0; k < program.seconds.size(); ++k) {
      const CodeMap::Mark& mark = program.map->marks[k];
      if (program.seconds[k] == 0 || mark.is_kernel || !mark.loop) continue;
      std::vector<const Loop*> around;
      for (const std::size_t loop : program.loops_around(k))
        around.push_back(&program.map->loops[loop]);
      findings.explain(around, mark.where, program.seconds[k]);
    }
  }
  double total = 0;
  for (const Profile::Line& line : lines) {
    total += line.seconds();
    if (line.replayed == 0) continue;
    findings.add(Kind::replay, line.place,
                 "Reverse mode computes this line again, in place of saving its results.",
                 line.replayed);
  }
  return findings.at_least(least_reported_share * total);
}

}  // namespace adjoin::profiling
