#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/search/bisection.hpp"
#include "harness/search/code_search.hpp"

namespace cubisect::search::fake {

/// A history in memory. A commit's name is its index, and its parents come before it.
class Graph : public Ancestry {
 public:
  struct Node {
    std::vector<int> parents;
    CommitKeys facts;
    std::vector<Hash> reverts;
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

  [[nodiscard]] std::vector<Hash> parents(const Hash& commit) const override;
  [[nodiscard]] std::vector<Hash> first_parent_line(const Hash& base, const Hash& tip) const override;
  [[nodiscard]] std::optional<Hash> merge_base(const Hash& one, const Hash& other) const override;
  [[nodiscard]] CommitKeys facts(const Hash& commit) const override;
  [[nodiscard]] std::vector<Hash> reverts(const Hash& commit) const override;
  [[nodiscard]] bool is_inverse(const Hash& /*later*/, const Hash& /*earlier*/) const override { return false; }
  [[nodiscard]] std::vector<double> hints(const std::string& metric, const std::vector<Hash>& commits) const override;

  std::vector<Node> nodes;

 private:
  [[nodiscard]] std::vector<bool> ancestors(int commit) const;
};

/// Builds and runs on paper.
struct Machine {
  /// One run of a commit, with a commit's Plan.
  std::function<probes::Metrics(int commit, int plan)> run;
  std::function<bool(int commit, int plan)> fails = [](int, int) { return false; };
  std::function<Observed(int commit)> observed = [](int) { return Observed(); };
  std::function<std::string(int commit)> way_of_failing = [](int) { return "it crashed"; };
  /// Keys of the kernel's inputs at a commit, and of its machine code. Without them, nothing can be compiled.
  std::function<std::string(int commit)> inputs;
  std::function<std::optional<std::string>(int commit)> code;
  CompileCosts compile_costs{.share_of_build = 0.1, .width = 8};
  int most_comparisons = 1000;  ///< Stands for a time limit.
};

struct Ending {
  SearchResult result;
  int builds = 0;  ///< Failed ones too, and each rebuild that a least-recently-used pool of 6 slots needs.
  int runs = 0;
  int compiles = 0;
  std::vector<std::string> keys;  ///< Of the requests, in order.
};

[[nodiscard]] Comparison compare(const Request& request, const Machine& machine);
[[nodiscard]] Ending bisect(const Graph& graph, int good, int bad, const Machine& machine,
                            const SearchOptions& options = {});

[[nodiscard]] std::vector<int> numbers(const std::vector<Hash>& commits);
[[nodiscard]] std::vector<int> culprits_of(const SearchResult& result);
[[nodiscard]] probes::Metric time_of(double nanoseconds);

}  // namespace cubisect::search::fake
