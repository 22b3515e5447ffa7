#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/store.hpp"
#include "harness/model/inspection.hpp"
#include "harness/model/run.hpp"

namespace cubisect::db {

/// One invocation of a search, such as a bisect, with those that went on from it after an interruption.
struct Search {
  std::string id;
  UnixTime started = 0;
  bool resumed = false;
};

/// Takes up an unfinished search with this key that no other Store is running, or else starts one.
[[nodiscard]] Search begin_search(Store& store, const std::string& key, UnixTime now);
void finish_search(Store& store, const std::string& id, UnixTime now);

/// What the compiler told a search, so that it retraces its steps after an interruption. They go when it is finished.
void keep_chances(Store& store, const Search& search, const std::string& key, const Inspection& found);
[[nodiscard]] std::optional<Inspection> find_chances(const Store& store, const Search& search, const std::string& key);

struct ComparedSide {
  std::string commit;
  std::string key;  ///< The measurement's.

  bool operator==(const ComparedSide&) const = default;
};

/// Interleaved runs of two sides, in one attempt on one card.
struct PairRecord {
  Series series;
  std::string key;     ///< The caller's, to find it by.
  std::string search;  ///< The id of the search that asked for it, or empty.
  ComparedSide base;
  ComparedSide head;
  Environment environment;
  std::string host;
  std::string gpu;
  UnixTime started = 0;
  bool finished = false;
  std::string id;  ///< Unique across databases, and made up where empty.

  bool operator==(const PairRecord&) const = default;
};

/// Returns the id for its runs' `Pairing`.
[[nodiscard]] std::string begin_comparison(Store& store, const PairRecord& comparison);
void finish_comparison(Store& store, const std::string& id);

/// Newest first; with `search`, only those of that search.
[[nodiscard]] std::vector<PairRecord> find_comparisons(const Store& store, const Series& series, const std::string& key,
                                                       const std::optional<std::string>& search = std::nullopt);

/// For each of the series' latest comparisons of two commits, the head's mean of a metric over the base's.
[[nodiscard]] std::vector<double> paired_ratios(const Store& store, const Series& series, const std::string& metric,
                                                UnixTime before);

/// In the order of their `Pairing`.
[[nodiscard]] std::vector<Run> comparison_runs(const Store& store, const std::string& id);

}  // namespace cubisect::db
