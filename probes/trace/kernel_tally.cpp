#include "probes/trace/kernel_tally.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <set>

#include "harness/base/error.hpp"
#include "probes/trace/kernel_name.hpp"
#include "probes/trace/kernel_totals.hpp"

namespace cubisect::probes {
namespace {

struct Instance {
  std::string name;
  std::string full_name;
  bool is_template = false;
  bool starts_event = false;
  KernelTotals* kernel = nullptr;
  KernelTotals totals;
  std::vector<std::size_t> shapes;
};

struct TalliedShape {
  LaunchShape shape;  ///< Without its symbol, which may be long.
  Instance* instance;
  std::optional<double> busy_share;
  double weight = 0;
};

/// traccc's model: a launch of k waves of threads takes the card for k out of ceil(k) waves.
std::optional<double> busy_share(const LaunchShape& shape) {
  double threads = 1;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    threads *= 1.0 * shape.grid[axis] * shape.block[axis];
  }
  const double resident = shape.thread_slots * shape.occupancy.value_or(0) / 100;
  if (threads == 0 || resident <= 0) {
    return std::nullopt;
  }
  const double waves = threads / resident;
  return waves / std::ceil(waves);
}

void warn_of_lambdas(Profile& profile) {
  std::set<std::string> seen;
  std::set<std::string> ambiguous;
  for (const KernelInstance& instance : profile.kernels) {
    if (!seen.insert(without_lambda_numbers(instance.full_name)).second) {
      ambiguous.insert(instance.name);
    }
  }
  for (const std::string& name : ambiguous) {
    profile.warnings.push_back(
        fmt::format("{} stands for several lambdas; their instances are numbered in source order, so a commit that "
                    "adds one renumbers the rest",
                    name));
  }
}

}  // namespace

struct KernelTally::Tallies {
  [[nodiscard]] Instance& instance_of(const std::string& symbol);
  [[nodiscard]] KernelInstance describe(const Instance& instance) const;

  KernelOptions options;
  std::deque<RE2> group_patterns;
  std::map<std::string, KernelTotals> kernels;
  std::map<std::string, Instance> instances;  ///< By full name.
  std::map<std::string, Instance*> symbols;
  std::deque<TalliedShape> shapes;
  std::vector<std::uint64_t> events;  ///< Begun so far, by process.
};

Instance& KernelTally::Tallies::instance_of(const std::string& symbol) {
  Instance*& known = symbols[symbol];
  if (known != nullptr) {
    return *known;
  }
  const KernelName kernel = name_kernel(symbol);
  const auto group =
      std::ranges::find_if(group_patterns, [&](const RE2& pattern) { return RE2::PartialMatch(kernel.name, pattern); });
  known = &instances[kernel.full_name];
  known->name = group == group_patterns.end() ? kernel.name : options.groups[group - group_patterns.begin()].name;
  known->full_name = kernel.full_name;
  known->is_template = kernel.is_template;
  known->starts_event = options.event_marker == kernel.name || options.event_marker == known->name;
  known->kernel = &kernels[known->name];
  return *known;
}

KernelInstance KernelTally::Tallies::describe(const Instance& instance) const {
  const auto weight = [&](std::size_t shape) { return shapes[shape].weight; };
  const LaunchShape& main = shapes[std::ranges::max(instance.shapes, {}, weight)].shape;
  return {.name = instance.name,
          .full_name = instance.full_name,
          .launches = instance.totals.launches(),
          .time_ns = static_cast<std::uint64_t>(std::llround(instance.totals.time_ns())),
          .grid = main.grid,
          .block = main.block,
          .registers = instance.totals.registers(),
          .shared_bytes = main.shared_bytes,
          .local_bytes = main.local_bytes,
          .occupancy = instance.totals.occupancy(),
          .limiter = main.limiter,
          .code_hash = main.code_hash};
}

KernelTally::KernelTally(const KernelOptions& options) : state_(std::make_unique<Tallies>()) {
  state_->options = options;
  for (const KernelGroup& group : options.groups) {
    if (const RE2& pattern = state_->group_patterns.emplace_back(group.regex, RE2::Quiet); !pattern.ok()) {
      throw Error(fmt::format("the regex of kernel group \"{}\" is broken: {}", group.name, pattern.error()),
                  "write it in RE2's syntax");
    }
  }
}

KernelTally::KernelTally(KernelTally&&) noexcept = default;
KernelTally::~KernelTally() = default;

std::size_t KernelTally::add_shape(const LaunchShape& shape) {
  Instance& instance = state_->instance_of(shape.symbol);
  instance.shapes.push_back(state_->shapes.size());
  std::string().swap(state_->shapes.emplace_back(TalliedShape{shape, &instance, busy_share(shape)}).shape.symbol);
  return instance.shapes.back();
}

const std::string& KernelTally::name(std::size_t shape) const { return state_->shapes[shape].instance->name; }

bool KernelTally::add(const TalliedLaunch& launch) {
  TalliedShape& shape = state_->shapes[launch.shape];
  state_->events.resize(std::max(state_->events.size(), launch.process + 1));
  state_->events[launch.process] += shape.instance->starts_event ? 1 : 0;
  if (!counts(launch.process)) {
    return false;
  }
  const auto count = static_cast<double>(launch.count);
  const CountedLaunch counted{.count = launch.count,
                              .time_ns = launch.duration_ns ? std::optional(*launch.duration_ns * count) : std::nullopt,
                              .registers = shape.shape.registers,
                              .occupancy = shape.shape.occupancy,
                              .achieved_occupancy = launch.achieved_occupancy,
                              .busy_share = shape.busy_share,
                              .process = launch.process,
                              .event = state_->events[launch.process]};
  shape.weight += counted.time_ns.value_or(count);
  shape.instance->totals.add(counted);
  shape.instance->kernel->add(counted);
  return true;
}

bool KernelTally::counts(std::size_t process) const {
  const auto skipped = static_cast<std::uint64_t>(state_->options.skip_events);
  return skipped == 0 || (process < state_->events.size() && state_->events[process] > skipped);
}

Profile KernelTally::profile() const {
  Profile profile;
  for (const auto& [full_name, instance] : state_->instances) {
    if (instance.totals.launches() == 0) {
      continue;
    }
    profile.kernels.push_back(state_->describe(instance));
    if (instance.is_template || instance.totals.launches() < instance.kernel->launches()) {
      instance.totals.write(instance_metric(profile.kernels.back(), ""), profile.metrics);
    }
  }
  if (profile.kernels.empty()) {
    return profile;
  }
  double launches = 0;
  double time_ns = 0;
  for (const auto& [name, totals] : state_->kernels) {
    if (totals.launches() > 0) {
      totals.write(kernel_metric(name, ""), profile.metrics);
      launches += static_cast<double>(totals.launches());
      time_ns += totals.time_ns();
    }
  }
  profile.metrics["gpu/launches"] = {launches, unit::count};
  if (time_ns > 0) {
    profile.metrics["gpu/time"] = {time_ns, unit::nanoseconds, Better::lower};
  }
  if (!state_->options.event_marker.empty() && std::ranges::max(state_->events) == 0) {
    profile.warnings.push_back(
        fmt::format("the event marker {} was never launched, so there are no events", state_->options.event_marker));
  }
  warn_of_lambdas(profile);
  return profile;
}

}  // namespace cubisect::probes
