#include "ir/collective.h"

#include <algorithm>

#include "ir/analysis/queries.h"

namespace adjoin::ir {

std::optional<Collective> collective_of(const Attributes& attributes) {
  const auto* const name = std::ranges::find(Collective::names, attributes.text);
  const std::vector<std::int64_t>& ints = attributes.ints;
  if (name == Collective::names.end() || ints.size() != 4) return std::nullopt;
  const auto kind = static_cast<Collective::Kind>(name - Collective::names.begin());
  const std::int64_t options = kind == Collective::Kind::exchange ? 2 : ints[0];
  if (ints[0] < 1 || ints[1] < 0 || ints[1] >= options) return std::nullopt;
  return Collective{
      .kind = kind, .ranks = ints[0], .option = ints[1], .lineage = ints[2], .naming = ints[3]};
}

Attributes attributes_for(const Collective& collective) {
  return {.ints = {collective.ranks, collective.option, collective.lineage, collective.naming},
          .text = std::string(collective.name())};
}

const Op* find_collective(const Function& function) {
  const Op* found = nullptr;
  for (const Function* part : reachable_functions(function)) {
    walk(*part->body(), [&](const Op& op) {
      if (!found && (op.code == OpCode::collective || op.code == OpCode::collective_into))
        found = &op;
    });
  }
  return found;
}

}  // namespace adjoin::ir
