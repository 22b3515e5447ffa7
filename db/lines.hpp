#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "db/store.hpp"
#include "harness/model/commit.hpp"
#include "harness/model/series.hpp"

// A line is a branch's first-parent commits, which give its results their order. The main line is that of the
// repository's default branch or, until that has been swept, the first that was.

namespace cubisect::db {

struct StoredLine {
  std::string branch;  ///< Empty for a line whose branch is not known yet.
  std::string tip;
};

/// The main line comes first.
[[nodiscard]] std::vector<StoredLine> read_lines(const Store& store);

[[nodiscard]] bool line_holds(const Store& store, const std::string& branch, const std::string& commit);

[[nodiscard]] bool is_on_a_line(const Store& store, const std::string& commit);

/// Whether the store follows another line than the main one, which holds this commit too.
[[nodiscard]] bool is_shared_with_main(const Store& store, const std::string& commit);

/// Gives its branch to the line that has none.
void name_line(Store& store, const std::string& branch, bool is_trunk);

/// What is known about the last commit of a line.
enum class LineEnd {
  offered,   ///< No sweep vouches for it, so it may extend a main line that was swept, but not replace any of it.
  anywhere,  ///< It may be an old commit: if it is on the stored line, what follows it stays.
  tip,       ///< It is the branch's tip: what followed it was pushed away.
};

/// Sets the line that the store follows. `commits` holds the whole first-parent line, oldest first. Where it forks from
/// the stored line, it replaces the rest of that. Positions that both share never move.
void set_line(Store& store, std::span<const std::string> commits, LineEnd end = LineEnd::anywhere,
              bool is_trunk = false);

/// How far `sweep --new` has come in one series, on the line that the store follows.
struct LastSweep {
  std::string tip;
  UnixTime time = 0;
};

void set_last_sweep(Store& store, const Series& series, const LastSweep& sweep);
[[nodiscard]] std::optional<LastSweep> find_last_sweep(const Store& store, const Series& series);

/// The last tip whose night accounted for all before it, in one series and on the line that the store follows.
struct ClearedTip {
  std::string commit;
  std::string shared = commit;  ///< Its newest ancestor that is still on the line; empty if a rewrite has left none.
  UnixTime time = 0;
};

void set_cleared_tip(Store& store, const Series& series, const ClearedTip& tip);
/// For a series that has none, that of the benchmark's other series which was cleared last.
[[nodiscard]] std::optional<ClearedTip> find_cleared_tip(const Store& store, const Series& series);

}  // namespace cubisect::db
