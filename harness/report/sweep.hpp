#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/sweep.hpp"
#include "harness/report/results.hpp"

namespace cubisect::report {

[[nodiscard]] std::string render(const SweepReport& report, Format format);

/// The JSON document, for results that add to it.
[[nodiscard]] nlohmann::ordered_json sweep_json(const SweepReport& report);

}  // namespace cubisect::report
