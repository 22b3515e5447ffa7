#pragma once

#include <cstdint>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "tests/unit/search/fake_project.hpp"

namespace cubisect::search::fake {

inline constexpr int last_commit = 128;

enum class Noise {
  normal,       ///< 5% on each run.
  two_speeds,   ///< The same, and 3 runs in 10 are 35% slower.
  drifting,     ///< The same, on a machine that slows by 1% a run, and once by 35%.
  wild,         ///< 0.3%, and 1 run in 20 takes two to ten times as long.
  builds,       ///< 0.2% on each run, and each commit is off by 1%, whenever it is run.
  slow_runs,    ///< 0.3%, and from the step on 1 run in 5 takes twice as long.
  gpu,          ///< 15 kernels and their sum, from whole runs recorded on an H100.
  gpu_kernels,  ///< 200 kernels, each with the recorded noise of one of those.
};

enum class Hint { none, right, wrong };

/// Which commits change the slower kernel's machine code. One in eight changes its inputs, and those are among them.
enum class Code {
  unknown,       ///< It cannot be compiled alone.
  culprit,       ///< And no other.
  few,           ///< The culprits, and one or two others.
  others,        ///< Two or three, while the culprit changes not even the inputs.
  none,          ///< Likewise, but no commit changes the code.
  inputs_only,   ///< No commit, but the culprit changes the inputs.
  every_commit,  ///< All change its inputs too.
};

struct Scenario {
  std::string name;
  Noise noise = Noise::normal;
  double ratio = 1;  ///< Of each step.
  int steps = 1;
  double broken_share = 0;
  Hint hint = Hint::none;
  Code code = Code::unknown;
};

/// One trial: a history with planted steps, and a noisy machine to run it on.
class World {
 public:
  World(const Scenario& scenario, std::uint64_t seed);

  [[nodiscard]] Ending bisect();
  /// The first commit against the last, as `cubisect compare` does it.
  [[nodiscard]] Comparison compare_ends();

  /// Exactly the planted commits, or the smallest range where broken commits hide one.
  [[nodiscard]] bool is_right(const SearchResult& result) const;
  [[nodiscard]] bool is_planted(int commit) const { return planted_.contains(commit); }
  /// What a planted commit's build truly costs over its parent's.
  [[nodiscard]] double step_at(int commit) const {
    return scenario_.ratio * (offsets_.empty() ? 1 : offsets_[commit] / offsets_[commit - 1]);
  }

  /// The one that the steps are planted in.
  [[nodiscard]] const std::string& metric() const { return metric_; }

 private:
  [[nodiscard]] int draw(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  [[nodiscard]] bool chance(double share) { return std::bernoulli_distribution(share)(random_); }
  void plant_hints();
  void plant_code();
  /// Adds commits that are not planted, up to this size.
  void fill(std::set<int>& commits, std::size_t size);
  [[nodiscard]] Machine machine();
  [[nodiscard]] std::vector<std::string> watch() const;
  [[nodiscard]] probes::Metrics run(int commit);
  [[nodiscard]] probes::Metrics run_on_gpu(double slowdown);
  [[nodiscard]] double disturbance();

  const Scenario& scenario_;
  std::uint64_t seed_;
  std::mt19937_64 random_;
  Graph graph_{last_commit};
  std::set<int> planted_;
  std::set<int> broken_;
  std::set<int> new_inputs_;
  std::set<int> new_code_;
  std::vector<double> offsets_;  ///< By commit.
  std::string metric_ = "gpu/time";
  int runs_ = 0;
  int jump_at_ = 0;
};

}  // namespace cubisect::search::fake
