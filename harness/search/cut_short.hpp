#pragma once

namespace cubisect::search {

/// The remark on a culprit whose dependencies are yet to be searched, and the note on its finding.
inline constexpr const char* cut_short_remark = "The time ran out inside; the same command goes on from there.";
inline constexpr const char* cut_short_note = "the time ran out in its dependencies";

}  // namespace cubisect::search
