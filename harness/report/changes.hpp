#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "db/changes.hpp"
#include "harness/report/table.hpp"

namespace cubisect::report {

struct ListedChange {
  db::Change change;   ///< Its metrics are never none; the one that says most comes first.
  bool worse = false;  ///< In at least one metric.

  /// A slowdown that is neither explained, accepted nor fixed.
  [[nodiscard]] bool is_regression() const {
    return worse && (change.state == "suspected" || change.state == "confirmed");
  }
};

[[nodiscard]] std::string render(const std::vector<ListedChange>& changes, Format format);

/// For results that hold changes among other things.
[[nodiscard]] Table changes_table(const std::vector<ListedChange>& changes);
[[nodiscard]] nlohmann::ordered_json changes_json(const std::vector<ListedChange>& changes);

}  // namespace cubisect::report
