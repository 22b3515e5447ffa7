#pragma once

#include <vector>

#include "db/changes.hpp"
#include "harness/changes/timeline.hpp"

namespace cubisect::changes {

namespace state {
inline constexpr const char* suspected = "suspected";
inline constexpr const char* confirmed = "confirmed";
inline constexpr const char* accepted = "accepted";
inline constexpr const char* fixed = "fixed";
inline constexpr const char* flags = "flags";
inline constexpr const char* environment = "environment";
/// The commit fails a check that the one before it passed.
inline constexpr const char* wrong = "wrong";
/// A paired comparison found nothing there. It is kept, with what was suspected, so as not to be measured again.
inline constexpr const char* dismissed = "dismissed";
}  // namespace state

/// A change in its place on a Timeline.
struct Entry {
  db::Change change;  ///< Its id is empty unless the database has it.
  Stretch stretch;
  bool examined = false;  ///< A comparison or the user has spoken.
};

/// By how much it moves a metric; 1 for one that it does not name.
[[nodiscard]] double ratio_in(const Entry& entry, const std::string& metric);

/// An entry at the head of the stretch.
[[nodiscard]] Entry new_entry(const Timeline& timeline, const Stretch& stretch, const char* state,
                              std::vector<db::MovedMetric> metrics);

/// What the series shows, together with what has been stored of it; oldest first.
[[nodiscard]] std::vector<Entry> ledger(const Timeline& timeline, const std::vector<db::Change>& stored);

/// Stretches whose ends cannot be compared by their stored medians, and that no entry covers: across two environments,
/// across a workload boundary with unmeasured commits, and after the last undisturbed result.
[[nodiscard]] std::vector<Stretch> blind_spots(const Timeline& timeline, const std::vector<Entry>& entries);

/// Neighbours in `window` that differ by half the threshold, either way, and that no entry covers. A machine that was
/// slow the night before makes a step look smaller than it is, or like a spike; it cannot also hide its own recovery.
[[nodiscard]] std::vector<Entry> jumps(const Timeline& timeline, const std::vector<Entry>& entries,
                                       const Stretch& window);

/// Marks each slowdown that later changes have taken back.
void mark_fixed(const Timeline& timeline, std::vector<Entry>& entries);

}  // namespace cubisect::changes
