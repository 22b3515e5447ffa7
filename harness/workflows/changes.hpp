#pragma once

#include <string>
#include <vector>

#include "harness/report/changes.hpp"
#include "harness/workflows/stored.hpp"

namespace cubisect::workflows {

struct ChangeOptions {
  double threshold = 0.02;  ///< A fraction.
  std::string baseline;     ///< The revision that slow creep is judged against; empty for the last tag.
};

/// The steps in the selected series, with what checks and users have said of them: by series, then oldest first.
[[nodiscard]] std::vector<report::ListedChange> list_changes(const Project& project, const db::Store& store,
                                                             const Selection& selection, const ChangeOptions& options);

}  // namespace cubisect::workflows
