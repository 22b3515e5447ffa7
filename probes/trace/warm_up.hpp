#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "probes/profile.hpp"

namespace cubisect::probes {

/// Finds the launches that come before a program's steady state: the trials of an autotuner, and cold first launches.
class WarmUp {
 public:
  /// What tells an autotuner's trials from a program that goes through several sizes.
  struct Configuration {
    std::size_t kernel = 0;      ///< Equal for the shapes of one symbol.
    bool is_recompiled = false;  ///< The process has loaded several codes for that symbol, as a JIT does.
    Dimensions grid{};
    Dimensions block{};
  };

  /// Shapes are numbered from 0, in this order.
  void add_shape(const Configuration& configuration) { shapes_.push_back({configuration}); }
  /// Takes launches in the order in which they started.
  void add(std::size_t shape, double duration_ns);
  void forget_launches();

  struct Spent {
    double time_ns = 0;
    double launches = 0;  ///< Those that served only the tuning. A cold one still does its work.
  };
  [[nodiscard]] std::map<std::size_t, Spent> by_shape() const;

 private:
  struct KnownShape {
    Configuration configuration;
    std::size_t last = 0;  ///< The index of its last launch, which may lie beyond the log.
  };
  struct LoggedLaunch {
    std::uint32_t shape;
    float duration_ns;
  };
  /// Launches of one kernel in a row that have one shape. Those of other kernels may lie among them.
  struct Burst {
    std::size_t shape, first, last, launches;
    bool is_new;  ///< The shape has not been launched before.
  };

  [[nodiscard]] std::map<std::size_t, std::vector<Burst>> bursts_by_kernel() const;
  [[nodiscard]] bool are_trials(const std::vector<Burst>& bursts) const;
  [[nodiscard]] std::size_t end_of_tuning(const std::vector<Burst>& trials, const Burst* next) const;
  [[nodiscard]] std::vector<bool> tuning_launches() const;

  std::vector<KnownShape> shapes_;
  std::vector<LoggedLaunch> log_;  ///< Only the first launches, so that memory stays bounded.
  std::size_t launches_ = 0;
};

}  // namespace cubisect::probes
