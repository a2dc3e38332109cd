#include "array/location.h"

#include "adjoin/array.h"
#include "support/user_line.h"

namespace adjoin {
namespace {

thread_local Location last_user_location;

}  // namespace

void detail::note(Location where) {
  if (!where.file) return;
  last_user_location = where;
  note_unless_in_a_header(where);
}

Location trace::here() { return last_user_location; }

trace::LocationGuard::~LocationGuard() { last_user_location = saved_; }

}  // namespace adjoin
