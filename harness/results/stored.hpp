#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/results.hpp"
#include "db/store.hpp"
#include "harness/project/project.hpp"

namespace cubisect::results {

/// Which stored figures are meant, beside the project's --benchmark, --variant, --machine and --set.
struct Selection {
  /// Empty for the present recipe's, with all imports; `all`; or the start of a config's hash.
  std::string config;
  std::string profiler;
  std::string branch;                ///< Empty for the one that is checked out, or else the main line.
  std::vector<std::string> metrics;  ///< Globs.
  std::vector<std::string> kernels;  ///< Each stands for the glob `kernel/NAME/time`.
  bool with_values = false;          ///< Also the series of `bisect --over`, which hold findings but no history.

  [[nodiscard]] bool names_metrics() const { return !metrics.empty() || !kernels.empty(); }
  /// True for all metrics if none is named.
  [[nodiscard]] bool wants(const std::string& path) const;
};

/// The globs that the selection names, kernels included.
[[nodiscard]] std::vector<std::string> globs_of(const Selection& selection);

/// The globs to judge a series by: those `named`, or else the recipe's; none for the usual set.
[[nodiscard]] std::vector<std::string> watched_globs(const Project& project, const db::Store& store,
                                                     const Series& series, std::vector<std::string> named);

/// Throws for a metric that is named, but that none of the series has ever had.
void require_known_metrics(const db::Store& store, const std::vector<Series>& series, const Selection& selection);

/// Opens the project's database for reading. A missing one is an Error, lest a mistyped path read as no results.
[[nodiscard]] db::Store open_results(const Project& project, const std::string& branch = "");

/// Throws for a benchmark, variant, machine, profiler or config that none of the stored series has.
[[nodiscard]] std::vector<Series> select_series(const Project& project, const db::Store& store,
                                                const Selection& selection);

/// Why the selected series hold nothing, of `commit` if one is given, and what to do about it.
[[nodiscard]] std::string explain_absence(const Project& project, const db::Store& store, const Selection& selection,
                                          const std::optional<std::string>& commit = std::nullopt);

/// Asks the repository, and then the database, which knows hashes and tags, and takes HEAD for its newest commit.
[[nodiscard]] Commit resolve_stored(const Project& project, const db::Store& store, const std::string& revision);

/// Throws for a metric that is named, but that none of the selected series has ever had.
[[nodiscard]] CommitResults read_commit(const Project& project, const db::Store& store, const Selection& selection,
                                        const std::string& revision);

/// Keeps the points with these indices, which rise, and the metrics that have a value at one of them.
void keep_points(History& history, const std::vector<std::size_t>& kept);

struct Window {
  bool off_branch = false;  ///< Otherwise such commits count only where none is on the branch.
  std::optional<int> last;  ///< Points.
};

/// Leaves out the series that have nothing to show. Throws as `read_commit` does.
[[nodiscard]] std::vector<SeriesHistory> read_histories(const Project& project, const db::Store& store,
                                                        const Selection& selection, const Window& window);

}  // namespace cubisect::results
