#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "harness/model/finding.hpp"
#include "harness/report/table.hpp"

namespace cubisect::report {

[[nodiscard]] std::string render(const std::vector<Finding>& changes, Format format);

/// For results that hold changes among other things.
[[nodiscard]] Table changes_table(const std::vector<Finding>& changes);
[[nodiscard]] nlohmann::ordered_json changes_json(const std::vector<Finding>& changes);

}  // namespace cubisect::report
