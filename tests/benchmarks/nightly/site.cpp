#include "tests/benchmarks/nightly/site.hpp"

#include <fmt/format.h>

#include "harness/stats/estimate.hpp"
#include "tests/benchmarks/search/recorded_noise.hpp"

namespace cubisect::nightly_simulation {
namespace {

std::vector<double> over(std::vector<double> values, double level) {
  for (double& value : values) {
    value /= level;
  }
  return values;
}

}  // namespace

Site::Site(unsigned seed) : random(seed) {
  by_driver_.fill(1);
  const auto idle = recorded_times("h200");
  const auto busy = recorded_times("h200_shared");
  for (const auto& [kernel, quiet] : recorded_times("h100")) {
    quiet_noise_.push_back(over(quiet, stats::median(quiet)));
    shared_noise_.push_back(over(busy.at(kernel), stats::median(idle.at(kernel))));
  }
}

void Site::change_driver() {
  machine.driver_version += ".1";
  for (double& factor : by_driver_) {
    factor *= between(0.95, 1.05);
  }
}

Run Site::run(const std::string& commit) {
  Run run{.started = std::time(nullptr)};
  probes::Metrics& metrics = run.profile.metrics;
  double total = 0;
  for (std::size_t kernel = 0; kernel < kernels; ++kernel) {
    const auto& noise = (shared ? shared_noise_ : quiet_noise_)[kernel % quiet_noise_.size()];
    const double time = times.at(commit)[kernel] * by_driver_[kernel] * slowdown * noise[random() % noise.size()];
    metrics[fmt::format("kernel/k{}/time", kernel)] = {time, probes::unit::nanoseconds, probes::Better::lower};
    total += time;
  }
  metrics["gpu/time"] = {total, probes::unit::nanoseconds, probes::Better::lower};
  metrics["process/wall"] = {4e8 * between(0.9, 1.1) + total, probes::unit::nanoseconds, probes::Better::lower};
  run.card.disturbance = noticed ? "1 other process used the GPU" : "";
  return run;
}

std::optional<Failure> SiteExecutor::run(const measure::SampleJob& job, measure::Listener& listener) {
  for (int n = 0; n < job.runs; ++n) {
    listener.ran(Turn::head, site_.run(job.build.commit));
  }
  return std::nullopt;
}

std::optional<Failure> SiteExecutor::run(measure::PairJob job, measure::Listener& listener) {
  while (const auto turn = job.test.next()) {
    const Run run = site_.run((*turn == Turn::base ? job.base : job.head).commit);
    job.test.record(run.profile.metrics, site_.noticed);
    listener.ran(*turn, run);
  }
  return std::nullopt;
}

}  // namespace cubisect::nightly_simulation
