#pragma once

#include <array>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "harness/measure/executor.hpp"

namespace cubisect::nightly_simulation {

inline constexpr std::size_t kernels = 50;
using Times = std::array<double, kernels>;

/// A GPU node, and what each commit truly costs on it.
struct Site {
  explicit Site(unsigned seed);

  [[nodiscard]] double between(double low, double high) { return std::uniform_real_distribution(low, high)(random); }
  /// Moves every kernel by up to 5% either way.
  void change_driver();
  [[nodiscard]] Run run(const std::string& commit);

  std::mt19937 random;
  std::map<std::string, Times> times;
  gpu::Machine machine{.cpu_model = "CPU", .gpu_model = "GPU", .driver_version = "1"};
  bool shared = false;   ///< With another process: more noise, and all is slower by `slowdown`.
  bool noticed = false;  ///< Whether NVML tells of that process.
  double slowdown = 1;

 private:
  Times by_driver_{};
  /// For each recorded kernel, its runs' times over their median on the idle card.
  std::vector<std::vector<double>> quiet_noise_;
  std::vector<std::vector<double>> shared_noise_;
};

/// Takes its runs from a Site.
class SiteExecutor : public measure::Executor {
 public:
  explicit SiteExecutor(Site& site) : site_(site) {}

  const gpu::Machine& machine() override { return site_.machine; }
  workspace::Toolchain toolchain(const flags::Plan& /*plan*/) override { return {}; }
  std::optional<Failure> run(const measure::SampleJob& job, measure::Listener& listener) override;
  std::optional<Failure> run(measure::PairJob job, measure::Listener& listener) override;
  void keep(std::set<std::string> /*content_keys*/) override {}

 private:
  Site& site_;
};

}  // namespace cubisect::nightly_simulation
