#include "probes/trace/kernel_totals.hpp"

#include <algorithm>
#include <cmath>

namespace cubisect::probes {

void KernelTotals::Moments::add(double value, double weight) {
  weight_ += weight;
  const double distance = value - mean_;
  mean_ += distance * (weight / weight_);
  squares_ += weight * distance * (value - mean_);
}

std::optional<double> KernelTotals::Moments::mean() const { return weight_ > 0 ? std::optional(mean_) : std::nullopt; }

std::optional<double> KernelTotals::Moments::standard_deviation() const {
  return weight_ > 1 ? std::optional(std::sqrt(squares_ / (weight_ - 1))) : std::nullopt;
}

void KernelTotals::PerEvent::add(const OpenEvent& event) {
  if (event.number > 0) {
    time.add(event.time_ns);
  }
  if (event.reciprocal_throughput_ns > 0) {
    reciprocal_throughput.add(event.reciprocal_throughput_ns);
    throughput.add(1e9 / event.reciprocal_throughput_ns);
  }
}

void KernelTotals::add(const CountedLaunch& launch) {
  launches_ += launch.count;
  registers_ = std::max(registers_, launch.registers);
  const double weight = std::max(launch.time_ns.value_or(0), static_cast<double>(launch.count));
  if (launch.occupancy) {
    occupancy_.add(*launch.occupancy, weight);
  }
  if (launch.achieved_occupancy) {
    achieved_occupancy_.add(*launch.achieved_occupancy, weight);
  }
  if (!launch.time_ns) {
    return;
  }
  time_ns_ = time_ns() + *launch.time_ns;
  if (launch.event > 0) {
    open_events_.resize(std::max(open_events_.size(), launch.process + 1));
    OpenEvent& event = open_events_[launch.process];
    if (event.number != launch.event) {
      closed_events_.add(event);
      event = {.number = launch.event};
    }
    event.time_ns += *launch.time_ns;
    event.reciprocal_throughput_ns += *launch.time_ns * launch.busy_share.value_or(0);
  }
}

void KernelTotals::write(const std::string& prefix, Metrics& metrics) const {
  const auto put = [&](const std::string& leaf, std::optional<double> value, const char* unit, Better better) {
    if (value && std::isfinite(*value)) {
      metrics[prefix + leaf] = {*value, unit, better};
    }
  };
  const auto launches = static_cast<double>(launches_);
  put("launches", launches, unit::count, Better::neither);
  if (time_ns_) {
    put("time", time_ns_, unit::nanoseconds, Better::lower);
    put("time_per_launch", *time_ns_ / launches, unit::nanoseconds, Better::lower);
  }
  if (registers_ > 0) {
    put("registers", registers_, unit::count, Better::neither);
  }
  put("occupancy", occupancy_.mean(), unit::percent, Better::neither);
  put("achieved_occupancy", achieved_occupancy_.mean(), unit::percent, Better::neither);

  PerEvent events = closed_events_;
  for (const OpenEvent& event : open_events_) {
    events.add(event);
  }
  const auto put_with_spread = [&](const std::string& leaf, const Moments& moments, const char* unit, Better better) {
    put(leaf, moments.mean(), unit, better);
    put(leaf + "_stddev", moments.standard_deviation(), unit, Better::neither);
  };
  put_with_spread("time_per_event", events.time, unit::nanoseconds, Better::lower);
  put_with_spread("reciprocal_throughput", events.reciprocal_throughput, unit::nanoseconds, Better::lower);
  put_with_spread("throughput", events.throughput, unit::per_second, Better::higher);
}

}  // namespace cubisect::probes
