// The last line outside any header that this thread has worked for. An error within a header, which
// is likely a library's, names that line too.
#pragma once

#include "adjoin/error.h"

namespace adjoin {

void note_unless_in_a_header(Location where);

/// " (after main.cpp:12)" if `where` is in a header, and otherwise nothing.
std::string user_line_behind(Location where);

}  // namespace adjoin
