#pragma once

namespace cubisect::search {

/// The remark on a culprit whose dependencies are yet to be searched, and the note on a finding that a later night
/// searches again.
inline constexpr const char* cut_short_remark = "The time ran out inside; the same command goes on from there.";
inline constexpr const char* cut_short_note = "its search has not ended";

}  // namespace cubisect::search
