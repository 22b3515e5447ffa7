#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/search/history.hpp"
#include "harness/workflows/hints.hpp"
#include "harness/workflows/lab.hpp"

namespace cubisect::workflows {

/// The repository as a search sees it, for one benchmark and variant.
class CommitHistory : public search::History {
 public:
  CommitHistory(Lab& lab, Setup setup, const Hints& hints) : lab_(lab), setup_(std::move(setup)), hints_(hints) {}

  [[nodiscard]] std::vector<std::string> parents(const std::string& commit) const override;
  [[nodiscard]] std::vector<std::string> first_parent_line(const std::string& base,
                                                           const std::string& tip) const override;
  [[nodiscard]] std::optional<std::string> merge_base(const std::string& one, const std::string& other) const override;
  [[nodiscard]] search::CommitFacts facts(const std::string& commit) const override;
  [[nodiscard]] std::vector<std::string> reverts(const std::string& commit) const override;
  [[nodiscard]] std::vector<double> hints(const std::string& metric,
                                          const std::vector<std::string>& commits) const override {
    return hints_.weights(metric, commits);
  }

 private:
  [[nodiscard]] const git::Repository& repository() const { return lab_.project().repository(); }

  Lab& lab_;
  Setup setup_;
  const Hints& hints_;
};

}  // namespace cubisect::workflows
