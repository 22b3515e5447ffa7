#include "harness/investigate/closeups.hpp"

#include <algorithm>

#include "db/comparisons.hpp"
#include "harness/explain/code_table.hpp"
#include "harness/explain/host_growth.hpp"
#include "harness/explain/stall_table.hpp"
#include "harness/stats/elapsed.hpp"

namespace cubisect::investigate {
namespace {

struct PassRuns {
  std::vector<Run> base;
  std::vector<Run> head;
};

/// Takes passes of the two sides, and passes their warnings on.
class Observer {
 public:
  Observer(Experiment& experiment, const Slowdown& slowdown, std::vector<std::string>& remarks)
      : experiment_(experiment), slowdown_(slowdown), remarks_(remarks) {}

  /// None where the time has run out.
  std::optional<PassRuns> take(Pass pass, int runs, const char* stage) {
    experiment_.progress().stage(stage);
    PassRuns sides{take(slowdown_.base, pass, runs), take(slowdown_.head, pass, runs)};
    return sides.base.empty() || sides.head.empty() ? std::nullopt : std::optional(std::move(sides));
  }

 private:
  std::vector<Run> take(const Subject& side, Pass pass, int count) {
    if (experiment_.deadline().passed()) {
      return {};
    }
    std::vector<Run> runs = experiment_.observe(side, pass, count, slowdown_.kernel);
    for (const Run& run : runs) {
      std::ranges::copy_if(run.profile.warnings, std::back_inserter(remarks_),
                           [&](const std::string& warning) { return std::ranges::count(remarks_, warning) == 0; });
    }
    return runs;
  }

  Experiment& experiment_;
  const Slowdown& slowdown_;
  std::vector<std::string>& remarks_;
};

explain::ListedSide listed_side(const Experiment& experiment, const Slowdown& slowdown, Turn side, const Run& pass) {
  explain::ListedSide listed{pass.listing, pass.profile.kernels};
  for (Run& run : db::comparison_runs(experiment.stored(), slowdown.comparison.id)) {
    if (listed.seen.empty() && run.pairing->side == side) {
      listed.seen = std::move(run.profile.kernels);
    }
  }
  return listed;
}

/// Only the listing gives samples their lines, so without one none are taken.
ReasonTable stalling_lines(Observer& observer, const Slowdown& slowdown, const PassRuns& code) {
  const Listing& before = code.base.front().listing;
  const Listing& after = code.head.front().listing;
  const auto ratio = explain::kernel_slowdown(slowdown.comparison, slowdown.kernel.names);
  const auto runs = ratio && !before.kernels.empty() && !after.kernels.empty()
                        ? observer.take(Pass::samples, 1, "sampling where the kernel stalls")
                        : std::nullopt;
  if (!ratio || !runs || runs->base.front().samples.functions.empty() || runs->head.front().samples.functions.empty()) {
    return {};
  }
  return explain::slower_lines({before, runs->base.front().samples}, {after, runs->head.front().samples}, *ratio,
                               slowdown.hunks);
}

bool is_slower_elapsed_time(const MetricResult& result) {
  return result.watched && result.verdict == Change::slower && stats::is_elapsed(result.metric);
}

/// Whether time was lost that no kernel accounts for.
bool is_on_the_host(const Slowdown& slowdown) {
  return !slowdown.comparison.series.is_exact() &&
         (slowdown.kernel.names.empty() || std::ranges::any_of(slowdown.comparison.metrics, is_slower_elapsed_time));
}

ReasonTable look_at_the_host(Observer& observer, const Slowdown& slowdown) {
  std::vector<probes::HostTime> base;
  std::vector<probes::HostTime> head;
  const auto keep = [](const std::vector<Run>& runs, std::vector<probes::HostTime>& times) {
    std::ranges::transform(runs, std::back_inserter(times), &Run::host_time);
    std::erase(times, probes::HostTime());
  };
  // In two rounds, so that a drift of the machine shows as scatter.
  for (int round = 0; round < 2; ++round) {
    if (const auto sides = observer.take(Pass::host, 4, "looking at the host")) {
      keep(sides->base, base);
      keep(sides->head, head);
    }
    if (std::min(base.size(), head.size()) < explain::fewest_host_runs) {
      return {};
    }
  }
  // Where a kernel leads, the host's part shows in an elapsed time.
  const auto& metrics = slowdown.comparison.metrics;
  const auto elapsed = std::ranges::find_if(metrics, is_slower_elapsed_time);
  return explain::host_growth(base, head,
                              slowdown.kernel.names.empty() || elapsed == metrics.end() ? slowdown.change : *elapsed);
}

}  // namespace

void add_closeups(Experiment& experiment, const Slowdown& slowdown, Explanation& explanation) {
  Observer observer(experiment, slowdown, explanation.remarks);
  if (!slowdown.kernel.names.empty()) {
    const auto code = observer.take(Pass::code, 1, "listing the kernel's code");
    if (code) {
      explanation.code = explain::code_table(listed_side(experiment, slowdown, Turn::base, code->base.front()),
                                             listed_side(experiment, slowdown, Turn::head, code->head.front()),
                                             slowdown.hunks, slowdown.change.metric);
      explanation.lines = stalling_lines(observer, slowdown, *code);
    }
  }

  if (is_on_the_host(slowdown)) {
    explanation.host = look_at_the_host(observer, slowdown);
  }
}

}  // namespace cubisect::investigate
