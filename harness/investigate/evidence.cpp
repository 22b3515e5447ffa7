#include "harness/investigate/evidence.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/explain/moved_kernel.hpp"
#include "harness/explain/reasons.hpp"
#include "harness/stats/renames.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::investigate {
namespace {

using Profiles = std::vector<probes::Profile>;

std::vector<Reason> measured_reasons(const std::string& metric, const Profiles& base, const Profiles& head) {
  std::vector<Reason> reasons = explain::run_reasons(metric, base, head);
  if (metric.starts_with("output/")) {
    for (Reason& reason : explain::moved_kernel_reasons(metric, base, head)) {
      if (std::ranges::count(reasons, reason.kind, &Reason::kind) == 0) {
        reasons.push_back(std::move(reason));
      }
    }
  }
  return reasons;
}

/// A renamed kernel is judged under its new name, so its reasons need the base's runs under that too.
void follow_rename(probes::Profile& base, probes::Metrics head) {
  std::map<std::string, std::string> renamed;
  stats::follow_renames({}, base.metrics, head, renamed);
  for (probes::KernelInstance& instance : base.kernels) {
    instance.name = renamed.contains(instance.name) ? renamed.at(instance.name) : instance.name;
  }
}

std::vector<Reason> build_reasons(Experiment& experiment, const Subject& base, const Subject& head) {
  std::vector<Reason> reasons = explain::flag_reasons(base.build.plan, head.build.plan);
  for (const git::SubmoduleBump& bump :
       experiment.project().repository().submodule_bumps(base.side.commit, head.side.commit)) {
    reasons.push_back(
        {ReasonKind::submodule, bump.before, bump.after, "",
         fmt::format("{}git -C {} log {}..{}", bump.commits ? counted(*bump.commits, "commit") + ": " : "",
                     shell_word(bump.path), short_hash(bump.before), short_hash(bump.after))});
  }
  return reasons;
}

}  // namespace

CounterReadings read_counters(Experiment& experiment, const Subject& base, const Subject& head) {
  return {experiment.read_counters(base), experiment.read_counters(head)};
}

std::vector<std::vector<Reason>> gather_reasons(Experiment& experiment, const Subject& base, const Subject& head,
                                                const std::string& comparison, const std::vector<std::string>& metrics,
                                                const CounterReadings& counters) {
  std::map<Turn, Profiles> profiles;
  for (Run& run : db::comparison_runs(experiment.stored(), comparison)) {
    const probes::Metrics& more = run.pairing->side == Turn::base ? counters.base : counters.head;
    run.profile.metrics.insert(more.begin(), more.end());
    if (run.pass == Pass::timed) {
      profiles[run.pairing->side].push_back(std::move(run.profile));
    }
  }
  std::vector<std::vector<Reason>> all;
  for (const std::string& metric : metrics) {
    Profiles before = profiles[Turn::base];
    const Profiles& after = profiles[Turn::head];
    for (std::size_t n = 0; probes::kernel_of(metric) && n < std::min(before.size(), after.size()); ++n) {
      follow_rename(before[n], after[n].metrics);
    }
    std::vector<Reason> reasons = measured_reasons(metric, before, after);
    if (all.empty()) {
      std::ranges::move(build_reasons(experiment, base, head), std::back_inserter(reasons));
    } else {
      std::erase_if(reasons, [](const Reason& reason) { return reason.kind == ReasonKind::memory_peak; });
    }
    for (Reason& reason : reasons) {
      reason.metric = metric;
      reason.commit = head.side.commit;
    }
    all.push_back(std::move(reasons));
  }
  return all;
}

}  // namespace cubisect::investigate
