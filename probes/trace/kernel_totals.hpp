#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "probes/profile.hpp"

namespace cubisect::probes {

/// One launch, or several equal ones, as the totals need it.
struct CountedLaunch {
  std::uint64_t count;
  std::optional<double> time_ns;  ///< Of them all.
  std::uint32_t registers;
  std::optional<double> occupancy;
  std::optional<double> achieved_occupancy;
  std::optional<double> busy_share;  ///< How much of the card the launch takes from other events, up to 1.
  std::size_t process;
  std::uint64_t event;  ///< From 1; 0 before the first.
};

/// The figures of one kernel, or of one of its instances.
class KernelTotals {
 public:
  void add(const CountedLaunch& launch);
  /// Adds a metric for each figure that is known, its path beginning with `prefix`.
  void write(const std::string& prefix, Metrics& metrics) const;

  [[nodiscard]] std::uint64_t launches() const { return launches_; }
  [[nodiscard]] double time_ns() const { return time_ns_.value_or(0); }
  [[nodiscard]] std::uint32_t registers() const { return registers_; }
  [[nodiscard]] std::optional<double> occupancy() const { return occupancy_.mean(); }

 private:
  /// A running weighted mean and variance, which is exact where all values are equal.
  class Moments {
   public:
    void add(double value, double weight = 1);
    [[nodiscard]] std::optional<double> mean() const;
    /// Of a sample with weights of 1.
    [[nodiscard]] std::optional<double> standard_deviation() const;

   private:
    double weight_ = 0, mean_ = 0, squares_ = 0;
  };

  struct OpenEvent {
    std::uint64_t number = 0;
    double time_ns = 0;
    double reciprocal_throughput_ns = 0;
  };

  /// Over the events in which the kernel ran.
  struct PerEvent {
    void add(const OpenEvent& event);
    Moments time, reciprocal_throughput, throughput;
  };

  std::uint64_t launches_ = 0;
  std::optional<double> time_ns_;
  std::uint32_t registers_ = 0;
  Moments occupancy_;
  Moments achieved_occupancy_;
  std::vector<OpenEvent> open_events_;  ///< By process.
  PerEvent closed_events_;
};

}  // namespace cubisect::probes
