#include "loops/lanes/runs.h"

#include <algorithm>
#include <bit>
#include <set>

#include "ir/flat_map.h"
#include "ir/op_info.h"
#include "loops/buffers/access.h"
#include "loops/buffers/buffer_ops.h"
#include "loops/lanes/position.h"

namespace adjoin::loops {
namespace {

using namespace ir;

/// Accesses to one array, which may be put in any order that leaves loads before writes.
class Group {
 public:
  /// Whether that still holds with this access.
  bool admits(const Op& op, const Position& position) const {
    const auto all_are = [&](OpCode code) {
      return op.code == code && codes_.size() == codes_.count(code);
    };
    if (all_are(OpCode::index)) return true;
    const bool has_one_base = bases_.size() == bases_.count(position.base);
    const auto own = bases_.find(position.base);
    return (has_one_base || all_are(OpCode::acc_add)) &&
           (own == bases_.end() || !parts_[own->second].written.contains(position.offset));
  }

  void add(const Op& op, const Position& position, std::size_t place, bool may_join) {
    codes_.insert(op.code);
    const auto [own, is_new] = bases_.try_emplace(position.base, parts_.size());
    Part& part = is_new ? parts_.emplace_back() : parts_[own->second];
    if (op.code != OpCode::index) part.written.insert(position.offset);
    if (may_join) part.places[op.code][position.offset].push_back(place);
  }

  /// For each offset, the places in the block of the accesses there.
  using Places = std::map<std::int64_t, std::vector<std::size_t>>;

  /// Visits the accesses of each kind and base, and forgets them.
  void close(const std::function<void(const Places&)>& visit) {
    for (const Part& part : parts_) {
      for (const auto& [code, places] : part.places) visit(places);
    }
    *this = {};
  }

 private:
  struct Part {
    std::set<std::int64_t> written;
    std::map<OpCode, Places> places;
  };

  std::set<OpCode> codes_;
  std::map<Position::Base, std::size_t> bases_;
  std::vector<Part> parts_;
};

bool may_join(const Op& op, const LaneAnalysis& lanes) {
  return is_access(op) && (is_scattered(op, lanes) || is_sum_over_lanes(op, lanes));
}

class RunFinder {
 public:
  RunFinder(const Block& block, const LaneAnalysis& lanes, int longest)
      : ops_(block.ops), lanes_(lanes), longest_(longest) {}

  std::vector<Run> find() && {
    for (std::size_t place = 0; place < ops_.size(); ++place) {
      const Op& op = *ops_[place];
      if (is_access(op)) {
        Group& group = groups_[root_of(op.operands[0])];
        const Position position = position_of(op);
        if (!group.admits(op, position)) close(group);
        group.add(op, position, place, may_join(op, lanes_));
      } else if (!op.regions.empty() || op.code == OpCode::release ||
                 op.code == OpCode::tape_reserve) {
        close_all();
      }
    }
    close_all();
    return std::move(runs_);
  }

 private:
  void close_all() {
    for (auto& [root, group] : groups_) close(group);
    groups_.clear();
  }

  void close(Group& group) {
    group.close([&](const Group::Places& places) {
      for (auto first = places.begin(); first != places.end();) first = take_run(first, places);
    });
  }

  /// Takes the longest run that starts at `first`, and gives what follows it.
  Group::Places::const_iterator take_run(Group::Places::const_iterator first,
                                         const Group::Places& places) {
    int length = 1;
    for (auto next = std::next(first); next != places.end() && length < std::max(longest_, 4) &&
                                       next->first - 1 == std::prev(next)->first;
         ++next)
      ++length;
    const bool is_dense =
        length <= widest_dense_stride && lanes_.access_stride(*ops_[first->second[0]]) == length;
    if (!is_dense) length = std::min(longest_, static_cast<int>(std::bit_floor<unsigned>(length)));
    std::map<std::size_t, int> elements;
    for (int element = 0; element < length; ++element, ++first) {
      for (const std::size_t place : first->second) elements[place] = element;
    }
    if (length == 1) return first;
    Run& run = runs_.emplace_back(Run{.length = length, .is_dense = is_dense});
    for (const auto [place, element] : elements) run.accesses.push_back({ops_[place], element});
    return first;
  }

  const std::vector<Op*>& ops_;
  const LaneAnalysis& lanes_;
  int longest_;
  FlatMap<const Value*, Group> groups_;
  std::vector<Run> runs_;
};

}  // namespace

bool is_scattered(const Op& access, const LaneAnalysis& lanes) {
  const Stride stride = lanes.access_stride(access);
  const std::int64_t widest = access.code == OpCode::index ? widest_dense_stride : 1;
  return !lanes.is_private(access.operands[0]) && (!stride || *stride < -1 || *stride > widest);
}

bool is_sum_over_lanes(const Op& access, const LaneAnalysis& lanes) {
  const DType dtype = access.operands[0]->dtype();
  return access.code == OpCode::acc_add && (dtype == DType::f32 || dtype == DType::f64) &&
         !lanes.is_local(access.operands[0]) && lanes.access_stride(access) == 0;
}

std::vector<Run> find_runs(const Block& block, const LaneAnalysis& lanes, int longest) {
  if (std::ranges::count_if(block.ops, [&](const Op* op) { return may_join(*op, lanes); }) < 2)
    return {};
  return RunFinder(block, lanes, longest).find();
}

}  // namespace adjoin::loops
