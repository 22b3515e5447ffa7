#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/cli/command.hpp"
#include "harness/experiment/experiment.hpp"

// The options that several commands share.
namespace cubisect::cli {

/// How to build and run.
struct ExperimentFlags {
  ExperimentOptions given;
  std::string max_time;
  std::string executor = "local";
  std::string gpus;

  void add_to(Usage& usage);
  /// Only those that bear on builds, but for --slots.
  void add_for_builds(Usage& usage);
  [[nodiscard]] ExperimentOptions checked() const;
};

struct ThresholdFlag {
  double percent = 100 * Criteria().threshold;

  [[nodiscard]] Option option();
  [[nodiscard]] double fraction() const;
};

/// What decides.
struct CriteriaFlags {
  Criteria given;
  std::vector<std::string> kernels;
  ThresholdFlag threshold;

  void add_to(Usage& usage);
  [[nodiscard]] Criteria checked() const;
};

void require_at_least(int least, const char* option, std::optional<int> value);

}  // namespace cubisect::cli
