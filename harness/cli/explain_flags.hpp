#pragma once

#include <fmt/format.h>

#include <string>

#include "harness/cli/terminal.hpp"
#include "harness/investigate/explain.hpp"
#include "harness/report/explanation.hpp"

namespace cubisect::cli {

/// `--explain`, for the commands that find slowdowns.
struct ExplainFlags {
  bool wanted = false;
  investigate::ExplainRequest request;
  std::vector<Explanation> explanations;

  [[nodiscard]] Option max_builds() {
    return {"--max-builds", "N",
            fmt::format("The most builds for narrowing a commit to its hunks (default: {})",
                        investigate::ExplainRequest().max_builds),
            &request.max_builds};
  }

  void add_to(Usage& usage, const char* help) {
    usage.options.insert(usage.options.end(), {{"--explain", "", help, &wanted}, max_builds()});
  }

  template <typename Report>
  void explain(Experiment& experiment, const Report& found, const Criteria& criteria) {
    request.criteria = criteria;
    explanations = wanted ? investigate::explain_all(experiment, found, request) : explanations;
  }

  [[nodiscard]] std::string added_to(const std::string& result, report::Format format) const {
    return wanted ? report::with_explanations(result, explanations, format, terminal_width()) : result;
  }
};

}  // namespace cubisect::cli
