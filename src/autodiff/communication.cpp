#include "autodiff/communication.h"

#include "ir/analysis/collectives.h"
#include "ir/analysis/queries.h"
#include "ir/builder.h"

namespace adjoin::autodiff {

using namespace ir;

Communication::Communication(const Block& body) {
  std::vector<const Op*> ops;
  walk(body, [&](const Op& op) {
    if (!is_communication(op)) return;
    ops.push_back(&op);
    is_logged_ |= is_derivative_only(op.attributes);
  });
  exists_ = !ops.empty();
  for (const Op* op : ops) {
    if (!is_followed(*op)) continue;
    for (Value* value : concat(op->operands, op->results)) {
      if (!is_float(value->dtype())) continue;
      (value->op == op || value->type.is_writable() ? received_ : sent_).push_back(value);
    }
  }
}

bool Communication::is_followed(const Op& op) const {
  return is_communication(op) && (is_derivative_only(op.attributes) || !is_logged_);
}

bool Communication::is_within(Op& op) const {
  bool found = false;
  if (exists_) walk(op, [&](const Op& inner) { found |= is_followed(inner); });
  return found;
}

}  // namespace adjoin::autodiff
