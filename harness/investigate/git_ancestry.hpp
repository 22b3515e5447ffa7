#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "harness/experiment/experiment.hpp"
#include "harness/investigate/hints.hpp"
#include "harness/search/ancestry.hpp"

namespace cubisect::investigate {

/// What to build for a node of a history that is not the project's own.
using SideOf = std::function<Side(const std::string& node)>;

/// The facts of such a node. It has no flags of its own, so its Plan counts as a part of its content.
[[nodiscard]] search::CommitKeys node_facts(const Subject& subject);

/// The hints' repository as a search sees it, for one benchmark and variant. Without `side_of`, that is the project's.
class GitAncestry : public search::Ancestry {
 public:
  GitAncestry(Experiment& experiment, flags::Target target, const Hints& hints, SideOf side_of = {})
      : experiment_(experiment), target_(std::move(target)), hints_(hints), side_of_(std::move(side_of)) {}

  [[nodiscard]] std::vector<std::string> parents(const std::string& commit) const override;
  [[nodiscard]] std::vector<std::string> first_parent_line(const std::string& base,
                                                           const std::string& tip) const override;
  [[nodiscard]] std::optional<std::string> merge_base(const std::string& one, const std::string& other) const override;
  [[nodiscard]] search::CommitKeys facts(const std::string& commit) const override;
  [[nodiscard]] std::vector<std::string> reverts(const std::string& commit) const override;
  [[nodiscard]] bool is_inverse(const std::string& later, const std::string& earlier) const override;
  [[nodiscard]] std::vector<double> hints(const std::string& metric,
                                          const std::vector<std::string>& commits) const override {
    return hints_.weights(metric, commits);
  }

 private:
  [[nodiscard]] const git::Repository& repository() const { return hints_.repository; }
  /// A hash of the paths that a commit changes.
  [[nodiscard]] std::size_t touched(const std::string& commit) const;

  Experiment& experiment_;
  flags::Target target_;
  const Hints& hints_;
  SideOf side_of_;
  mutable std::map<std::string, std::size_t> touched_;  ///< By commit.
};

/// Whether one commit undoes the edit of another, by its message or by its patch.
[[nodiscard]] bool undoes(const git::Repository& repository, const std::string& later, const std::string& earlier);

}  // namespace cubisect::investigate
