#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/search/bisection.hpp"

namespace cubisect::search::fake {

/// A history in memory. A commit's name is its index, and its parents come before it.
class Graph : public History {
 public:
  struct Node {
    std::vector<int> parents;
    CommitFacts facts;
    std::vector<Commit> reverts;
    double hint = 0;
  };

  /// A straight line from 0 to `last`.
  explicit Graph(int last);

  /// Returns the new commit.
  int add(std::vector<int> parents);
  /// Adds `count` commits in a row, and returns the last.
  int extend(int from, int count);
  /// Whether `commit` is `ancestor` or descends from it.
  [[nodiscard]] bool has(int commit, int ancestor) const { return ancestors(commit)[ancestor]; }

  [[nodiscard]] std::vector<Commit> parents(const Commit& commit) const override;
  [[nodiscard]] std::vector<Commit> first_parent_line(const Commit& base, const Commit& tip) const override;
  [[nodiscard]] std::optional<Commit> merge_base(const Commit& one, const Commit& other) const override;
  [[nodiscard]] CommitFacts facts(const Commit& commit) const override;
  [[nodiscard]] std::vector<Commit> reverts(const Commit& commit) const override;
  [[nodiscard]] std::vector<double> hints(const std::string& metric, const std::vector<Commit>& commits) const override;

  std::vector<Node> nodes;

 private:
  [[nodiscard]] std::vector<bool> ancestors(int commit) const;
};

/// Builds and runs on paper.
struct Machine {
  /// One run of a commit, with a commit's Plan.
  std::function<probes::Metrics(int commit, int plan)> run;
  std::function<bool(int commit, int plan)> fails = [](int, int) { return false; };
  std::function<int(int commit)> workload_text = [](int) { return 0; };
  int most_comparisons = 1000;  ///< Stands for a time limit.
};

struct Ending {
  Verdict verdict;
  int builds = 0;  ///< Failed ones too, and each rebuild that a least-recently-used pool of 6 slots needs.
  int runs = 0;
  std::vector<std::string> keys;  ///< Of the requests, in order.
};

[[nodiscard]] stats::Comparison compare(const stats::Request& request, const Machine& machine);
[[nodiscard]] Ending bisect(const Graph& graph, int good, int bad, const Machine& machine, const Options& options = {});

[[nodiscard]] std::vector<int> numbers(const std::vector<Commit>& commits);
[[nodiscard]] std::vector<int> culprits_of(const Verdict& verdict);
[[nodiscard]] probes::Metric time_of(double nanoseconds);

}  // namespace cubisect::search::fake
