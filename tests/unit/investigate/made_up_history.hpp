#pragma once

#include <random>
#include <string>
#include <vector>

namespace cubisect::histories {

struct MadeUpCommit {
  std::vector<int> parents;
  double step = 1;  ///< What it does to the cost of every commit that holds it.
  int reverts = -1;
  bool is_broken = false;
  bool changes_workload = false;  ///< Its step is then that of the new work.
  std::vector<bool> holds;        ///< By number: its ancestors, and itself.
};

/// Steps up and down, reverts, merges of every shape, rewrites, and either broken commits or workload changes. A step
/// that comes with a workload change, in its merge or in a broken neighbour, can be told from it by no measurement.
class MadeUpHistory {
 public:
  explicit MadeUpHistory(unsigned seed);

  [[nodiscard]] double cost(int commit, bool with_workloads = true) const;
  [[nodiscard]] std::string workload(int commit) const;
  /// The newest of the first parents of `tip` that `other` holds.
  [[nodiscard]] int shared(int other, int tip) const;
  /// For `git fast-import`; commit N has the mark N + 1.
  [[nodiscard]] std::string stream() const;
  [[nodiscard]] std::string description() const;

  std::vector<MadeUpCommit> commits;
  std::vector<int> tips;  ///< Main's, night by night.

 private:
  [[nodiscard]] bool chance(double share) { return std::bernoulli_distribution(share)(random_); }
  [[nodiscard]] int below(int count) { return static_cast<int>(random_() % count); }
  [[nodiscard]] int back_from(int commit, int most);
  int add(const std::vector<int>& parents);
  int extend(int from, int count);
  int merge_into(int tip);

  std::mt19937 random_;
  bool has_workloads_;
};

}  // namespace cubisect::histories
