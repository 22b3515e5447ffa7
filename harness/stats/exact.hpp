#pragma once

#include <map>
#include <string>
#include <string_view>

#include "harness/model/comparison.hpp"
#include "probes/profile.hpp"

// What is special to the metrics of machine code, which have no noise.
namespace cubisect::stats {

/// Whether a run is a reading of machine code.
[[nodiscard]] bool is_exact(const probes::Metrics& run);

/// The least change that counts in a metric. For an exact one that is any, unless it is the number of instructions.
[[nodiscard]] double threshold_for(std::string_view metric, double threshold);

/// The metric whose change makes this one matter: for registers that are watched by default the warps that fit, and
/// otherwise itself.
[[nodiscard]] std::string deciding_metric(const std::string& metric, const Criteria& criteria = {});

/// Whether an exact metric is watched by default.
[[nodiscard]] bool is_usually_watched(const Comparison& comparison, const MetricResult& result);

/// Pairs the kernels that only the base has with those that only the head has, by name, where they look like the same.
[[nodiscard]] std::map<std::string, std::string> renamed_in_code(const probes::Metrics& base,
                                                                 const probes::Metrics& head);

/// Gives a kernel another name, for each architecture where that is free.
void rename_in_code(probes::Metrics& metrics, const std::string& from, const std::string& to);

}  // namespace cubisect::stats
