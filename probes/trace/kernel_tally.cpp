#include "probes/trace/kernel_tally.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "harness/base/error.hpp"
#include "probes/trace/kernel_name.hpp"
#include "probes/trace/kernel_totals.hpp"
#include "probes/trace/shape_classes.hpp"
#include "probes/trace/warm_up.hpp"

namespace cubisect::probes {
namespace {

/// Half of what is watched, so that both sides of a comparison have it.
constexpr double least_share = 0.005;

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
  double launches = 0;
  double time_ns = 0;
  double waiting_ns = 0;
  double weighted_log = 0;  ///< The sum of each launch's time, times its logarithm.
  std::uint64_t first_start = 0;
  std::uint64_t last_start = 0;
};

/// traccc's model: a launch of k waves of threads takes the card for k out of ceil(k) waves.
std::optional<double> busy_share(const LaunchShape& shape) {
  const double threads = thread_count(shape.grid, shape.block);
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
  void forget_launches();
  void write_by_shape(Metrics& metrics) const;
  void write_steady_state(Metrics& metrics) const;
  void write_weighted_times(Metrics& metrics) const;

  KernelOptions options;
  std::deque<RE2> group_patterns;
  std::map<std::string, KernelTotals> kernels;
  std::map<std::string, Instance> instances;  ///< By full name.
  std::map<std::string, Instance*> symbols;
  std::deque<TalliedShape> shapes;
  std::vector<std::uint64_t> events;  ///< Begun so far, by process.
  bool has_marker = false;
  Overlap overlap;
  WarmUp warm_up;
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
  const auto weight = [&](std::size_t shape) { return std::pair(shapes[shape].time_ns, shapes[shape].launches); };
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

void KernelTally::Tallies::forget_launches() {
  for (TalliedShape& shape : shapes) {
    shape.launches = shape.time_ns = shape.waiting_ns = shape.weighted_log = 0;
    shape.instance->totals = *shape.instance->kernel = {};
  }
  overlap = {};
  warm_up.forget_launches();
}

/// Adds the figures of each kernel that come from its shapes.
void KernelTally::Tallies::write_by_shape(Metrics& metrics) const {
  const auto add = [&](std::size_t shape, const char* leaf, double amount, const char* unit) {
    if (amount > 0) {
      metrics.try_emplace(kernel_metric(shapes[shape].instance->name, leaf), Metric{0, unit}).first->second.value +=
          amount;
    }
  };
  std::map<std::string, std::vector<ShapeTotals>> by_kernel;
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> starts;  // The first and the last.
  double total_ns = 0;
  for (std::size_t index = 0; index < shapes.size(); ++index) {
    const TalliedShape& tallied = shapes[index];
    const double threads = thread_count(tallied.shape.grid, tallied.shape.block);
    add(index, "threads", threads * tallied.launches, unit::count);
    add(index, "waiting", tallied.waiting_ns, unit::nanoseconds);
    total_ns += tallied.time_ns;
    if (tallied.launches > 0) {
      auto& [first, last] = starts.try_emplace(tallied.instance->name, tallied.first_start, 0).first->second;
      first = std::min(first, tallied.first_start);
      last = std::max(last, tallied.last_start);
    }
    if (tallied.time_ns > 0 && threads > 0) {
      by_kernel[tallied.instance->name].push_back(
          {tallied.shape.grid, tallied.shape.block, tallied.launches, tallied.time_ns});
    }
    if (tallied.shape.spills && tallied.launches > 0) {
      Metric& most =
          metrics.try_emplace(kernel_metric(tallied.instance->name, "spills"), Metric{0, unit::count}).first->second;
      most.value = std::max<double>(most.value, *tallied.shape.spills);
    }
  }
  for (const auto& [shape, time_ns] : overlap.by_shape()) {
    add(shape, "overlap", time_ns, unit::nanoseconds);
  }
  for (const auto& [name, totals] : kernels) {
    write_shapes(name, by_kernel[name], least_share * total_ns, metrics);
    if (const auto [first, last] = starts[name]; last > first) {
      metrics[kernel_metric(name, "period")] = {
          static_cast<double>(last - first) / static_cast<double>(totals.launches() - 1), unit::nanoseconds,
          Better::lower};
    }
    // Crumbs would come and go from run to run.
    for (const char* leaf : {"waiting", "overlap"}) {
      const auto part = metrics.find(kernel_metric(name, leaf));
      if (part != metrics.end() && part->second.value < least_share * totals.time_ns()) {
        metrics.erase(part);
      }
    }
  }
}

/// Adds the warm-up of each kernel that has one, and its figures without that.
void KernelTally::Tallies::write_steady_state(Metrics& metrics) const {
  struct Early {
    double time_ns = 0, launches = 0, threads = 0;
  };
  std::map<std::string, Early> by_kernel;
  for (const auto& [index, spent] : warm_up.by_shape()) {
    const TalliedShape& tallied = shapes[index];
    Early& early = by_kernel[tallied.instance->name];
    early = {early.time_ns + spent.time_ns, early.launches + spent.launches,
             early.threads + spent.launches * thread_count(tallied.shape.grid, tallied.shape.block)};
  }
  for (const auto& [name, early] : by_kernel) {
    const KernelTotals& totals = kernels.at(name);
    if (early.time_ns <= 0 || early.time_ns < least_share * totals.time_ns()) {
      continue;
    }
    // The log of launches is in single precision, so a kernel that only served the tuning leaves a crumb.
    const double launches = static_cast<double>(totals.launches()) - early.launches;
    const double time_ns = launches > 0 ? totals.time_ns() - early.time_ns : 0;
    metrics[kernel_metric(name, "warm_up")] = {early.time_ns, unit::nanoseconds};
    metrics[kernel_metric(name, "steady_time")] = {time_ns, unit::nanoseconds, Better::lower};
    metrics[kernel_metric(name, "steady_time_per_launch")] = {time_ns / std::max(launches, 1.0), unit::nanoseconds,
                                                              Better::lower};
    metrics[kernel_metric(name, "steady_launches")] = {launches, unit::count};
    if (const auto threads = metrics.find(kernel_metric(name, "threads")); threads != metrics.end()) {
      metrics[kernel_metric(name, "steady_threads")] = {threads->second.value - early.threads, unit::count};
    }
  }
}

/// Adds the geometric mean of a launch's time, weighted by time, where short launches pull the plain mean far below it.
void KernelTally::Tallies::write_weighted_times(Metrics& metrics) const {
  constexpr double least_factor = 1.2;
  std::map<std::string, double> weighted_logs;
  for (const TalliedShape& shape : shapes) {
    weighted_logs[shape.instance->name] += shape.weighted_log;
  }
  for (const auto& [name, totals] : kernels) {
    const double mean = totals.time_ns() > 0 ? std::exp(weighted_logs[name] / totals.time_ns()) : 0;
    if (mean * static_cast<double>(totals.launches()) > least_factor * totals.time_ns()) {
      metrics[kernel_metric(name, "weighted_time_per_launch")] = {mean, unit::nanoseconds, Better::lower};
    }
  }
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
  // Until a marker turns up all counts, in case none ever does.
  if (instance.starts_event && !std::exchange(state_->has_marker, true)) {
    state_->forget_launches();
  }
  instance.shapes.push_back(state_->shapes.size());
  state_->warm_up.add_shape({instance.shapes.front(), shape.is_recompiled, shape.grid, shape.block});
  std::string().swap(state_->shapes.emplace_back(TalliedShape{shape, &instance, busy_share(shape)}).shape.symbol);
  return instance.shapes.back();
}

const std::string& KernelTally::name(std::size_t shape) const { return state_->shapes[shape].instance->name; }

std::optional<double> KernelTally::add(const TalliedLaunch& launch) {
  TalliedShape& shape = state_->shapes[launch.shape];
  state_->events.resize(std::max(state_->events.size(), launch.process + 1));
  state_->events[launch.process] += shape.instance->starts_event ? 1 : 0;
  if (!counts(launch.process)) {
    return std::nullopt;
  }
  const double whole_ns = launch.duration_ns.value_or(0);
  const auto waiting_ns =
      static_cast<double>(launch.place ? state_->overlap.add(launch.shape, launch.process, *launch.place,
                                                             static_cast<std::uint64_t>(whole_ns))
                                       : 0);
  const double own_ns = whole_ns - waiting_ns;
  if (launch.duration_ns && launch.count == 1) {
    state_->warm_up.add(launch.shape, own_ns);
  }
  const auto count = static_cast<double>(launch.count);
  const CountedLaunch counted{.count = launch.count,
                              .time_ns = launch.duration_ns ? std::optional(own_ns * count) : std::nullopt,
                              .registers = shape.shape.registers,
                              .occupancy = shape.shape.occupancy,
                              .achieved_occupancy = launch.achieved_occupancy,
                              .busy_share = shape.busy_share,
                              .process = launch.process,
                              .event = state_->events[launch.process]};
  if (launch.place) {
    shape.first_start = shape.launches == 0 ? launch.place->start_ns : shape.first_start;
    shape.last_start = launch.place->start_ns;
  }
  shape.launches += count;
  shape.time_ns += own_ns * count;
  shape.waiting_ns += waiting_ns;
  shape.weighted_log += own_ns > 0 ? own_ns * count * std::log(own_ns) : 0;
  shape.instance->totals.add(counted);
  shape.instance->kernel->add(counted);
  return own_ns * count;
}

bool KernelTally::counts(std::size_t process) const {
  const auto skipped = static_cast<std::uint64_t>(state_->options.skip_events);
  return (skipped == 0 && !state_->has_marker) ||
         (process < state_->events.size() && state_->events[process] > skipped);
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
  state_->write_by_shape(profile.metrics);
  state_->write_steady_state(profile.metrics);
  state_->write_weighted_times(profile.metrics);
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
