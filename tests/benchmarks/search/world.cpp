#include "tests/benchmarks/search/world.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <stdexcept>

#include "probes/metric_path.hpp"
#include "tests/benchmarks/search/recorded_noise.hpp"

namespace cubisect::search::fake {
namespace {

struct Recording {
  std::string metric;
  std::vector<double> times;  ///< One for each run.
};

const std::vector<Recording>& h100_kernels() {
  static const auto kernels = [] {
    const auto times = recorded_times("h100");
    std::vector<Recording> recordings;
    recordings.reserve(times.size());
    for (const auto& [kernel, values] : times) {
      recordings.push_back({probes::kernel_metric(kernel, "time"), values});
    }
    return recordings;
  }();
  return kernels;
}

/// Those with 1% of the time, which are watched by default.
std::vector<std::string> large_kernels() {
  double total = 0;
  for (const auto& kernel : h100_kernels()) {
    total += kernel.times.front();
  }
  std::vector<std::string> large;
  for (const auto& kernel : h100_kernels()) {
    if (kernel.times.front() >= total / 100) {
      large.push_back(kernel.metric);
    }
  }
  return large;
}

}  // namespace

World::World(const Scenario& scenario, std::uint64_t seed) : scenario_(scenario), seed_(seed), random_(seed) {
  while (static_cast<int>(planted_.size()) < scenario.steps) {
    planted_.insert(draw(1, last_commit));
  }
  for (int commit = 1; commit < last_commit; ++commit) {
    if (chance(scenario.broken_share)) {
      broken_.insert(commit);
    }
  }
  if (scenario.hint != Hint::none) {
    plant_hints();
  }
  if (scenario.noise == Noise::gpu) {
    const auto large = large_kernels();
    metric_ = large[draw(0, static_cast<int>(large.size()) - 1)];
  }
  // Early enough that nearly every search meets it.
  jump_at_ = draw(1, 60);
  for (int commit = 0; commit <= last_commit && scenario.noise == Noise::builds; ++commit) {
    offsets_.push_back(std::normal_distribution(1.0, 0.01)(random_));
  }
  if (scenario.code != Code::unknown) {
    plant_code();
  }
}

void World::fill(std::set<int>& commits, std::size_t size) {
  while (commits.size() < size) {
    if (const int commit = draw(1, last_commit); !is_planted(commit)) {
      commits.insert(commit);
    }
  }
}

void World::plant_code() {
  // Only a kernel has code.
  metric_ = metric_ == "gpu/time" ? "kernel/fit/time" : metric_;
  const Code code = scenario_.code;
  if (code == Code::culprit || code == Code::few || code == Code::every_commit) {
    new_code_ = planted_;
  }
  fill(new_code_, code == Code::every_commit ? last_commit
                  : code == Code::few        ? planted_.size() + draw(1, 2)
                  : code == Code::others     ? draw(2, 3)
                                             : 0);
  new_inputs_ = code == Code::inputs_only ? planted_ : new_code_;
  fill(new_inputs_, last_commit / 8);
}

void World::plant_hints() {
  std::set<int> hinted = scenario_.hint == Hint::right ? planted_ : std::set<int>{};
  fill(hinted, last_commit / 8);
  for (const int commit : hinted) {
    graph_.nodes[commit].hint = 1;
  }
}

Machine World::machine() {
  Machine machine{.run = [this](int commit, int) { return run(commit); },
                  .fails = [this](int commit, int) { return broken_.contains(commit); }};
  if (scenario_.code != Code::unknown) {
    const auto version = [](const std::set<int>& changes, int commit) {
      return std::to_string(std::distance(changes.begin(), changes.upper_bound(commit)));
    };
    machine.inputs = [=, this](int commit) { return version(new_inputs_, commit); };
    machine.code = [=, this](int commit) { return version(new_code_, commit); };
  }
  return machine;
}

std::vector<std::string> World::watch() const {
  return scenario_.noise == Noise::gpu_kernels ? std::vector<std::string>{"kernel/*/time"} : std::vector<std::string>{};
}

Ending World::bisect() {
  return fake::bisect(graph_, 0, last_commit, machine(), {.criteria = {.watch = watch()}, .seed = seed_});
}

Comparison World::compare_ends() {
  const Side head = {std::to_string(last_commit)};
  return compare({.base = {"0"}, .head = head, .criteria = {.watch = watch()}, .seed = seed_}, machine());
}

probes::Metrics World::run(int commit) {
  const double slowdown = std::pow(scenario_.ratio, std::distance(planted_.begin(), planted_.upper_bound(commit)));
  if (scenario_.noise == Noise::gpu || scenario_.noise == Noise::gpu_kernels) {
    return run_on_gpu(slowdown);
  }
  if (scenario_.noise == Noise::builds) {
    return {{metric_, time_of(1e6 * slowdown * offsets_[commit] * std::normal_distribution(1.0, 0.002)(random_))}};
  }
  if (scenario_.noise == Noise::slow_runs) {
    return {
        {metric_, time_of((slowdown > 1 && chance(0.2) ? 2e6 : 1e6) * std::normal_distribution(1.0, 0.003)(random_))}};
  }
  const double spread = scenario_.noise == Noise::wild ? 0.003 : 0.05;
  const double noise = std::normal_distribution(1.0, spread)(random_);
  return {{metric_, time_of(1e6 * slowdown * noise * disturbance())}};
}

double World::disturbance() {
  ++runs_;
  switch (scenario_.noise) {
    case Noise::two_speeds:
      return chance(0.3) ? 1.35 : 1;
    case Noise::drifting:
      return std::pow(1.01, runs_) * (runs_ > jump_at_ ? 1.35 : 1);
    case Noise::wild:
      return chance(0.05) ? draw(2, 10) : 1;
    default:
      return 1;
  }
}

probes::Metrics World::run_on_gpu(double slowdown) {
  const auto& kernels = h100_kernels();
  const int last_run = static_cast<int>(kernels.front().times.size()) - 1;
  probes::Metrics metrics;
  if (scenario_.noise == Noise::gpu_kernels) {
    for (std::size_t index = 0; index < 200; ++index) {
      metrics.emplace(probes::kernel_metric(std::to_string(index), "time"),
                      time_of(kernels[index % kernels.size()].times[draw(0, last_run)]));
    }
    return metrics;
  }
  const int recorded_run = draw(0, last_run);
  double total = 0;
  for (const auto& kernel : kernels) {
    const double time = kernel.times[recorded_run] * (kernel.metric == metric_ ? slowdown : 1);
    metrics.emplace(kernel.metric, time_of(time));
    total += time;
  }
  metrics.emplace("gpu/time", time_of(total));
  return metrics;
}

bool World::is_right(const SearchResult& result) const {
  std::vector<int> culprits;
  std::vector<std::vector<int>> ranges;
  for (const int planted : planted_) {
    int first = planted;
    int last = planted;
    while (broken_.contains(first - 1)) {
      --first;
    }
    while (broken_.contains(last)) {
      ++last;
    }
    if (first == last) {
      culprits.push_back(planted);
    } else {
      ranges.emplace_back(last - first + 1);
      std::iota(ranges.back().begin(), ranges.back().end(), first);
    }
  }
  const BisectVerdict outcome = !ranges.empty()    ? BisectVerdict::range
                                : culprits.empty() ? BisectVerdict::no_change
                                                   : BisectVerdict::found;
  return result.verdict == outcome && culprits_of(result) == culprits &&
         std::ranges::equal(result.ranges, ranges, {}, [](const Range& range) { return numbers(range.commits); });
}

}  // namespace cubisect::search::fake
