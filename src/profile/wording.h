// What a profile's table and its page both say.
#pragma once

#include <fmt/format.h>

#include "adjoin/profile.h"

namespace adjoin::profiling {

inline constexpr std::size_t most_listed_holders = 8;

/// Such as "1.25 ms", and nothing for zero.
std::string duration_text(double seconds);
std::string bytes_text(std::int64_t bytes);
/// Of the time in Adjoin's code.
double share_of(const Profile& profile, double seconds);
std::string share_text(const Profile& profile, double seconds);

/// Such as "model.py:12".
std::string short_name(const Profile::Place& place);
/// Nothing if the file could not be read.
std::vector<std::string_view> source_lines(const Profile& profile, const std::string& file);
/// The line without its indentation, and cut short if it is long.
std::string excerpt(const Profile& profile, const Profile::Place& place);

/// How long a run takes, and how much of that is in Adjoin's code.
std::string headline(const Profile& profile);
std::string memory_headline(const Profile& profile);
/// Empty if nothing was compiled.
std::string compile_summary(const Profile& profile);

}  // namespace adjoin::profiling
