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
Profiles under_new_names(Profiles base, const Profiles& head) {
  for (std::size_t n = 0; n < std::min(base.size(), head.size()); ++n) {
    std::map<std::string, std::string> renamed;
    probes::Metrics later = head[n].metrics;
    stats::follow_renames({}, base[n].metrics, later, renamed);
    for (probes::KernelInstance& instance : base[n].kernels) {
      instance.name = renamed.contains(instance.name) ? renamed.at(instance.name) : instance.name;
    }
  }
  return base;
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
  const Profiles renamed = under_new_names(profiles[Turn::base], profiles[Turn::head]);
  std::vector<std::vector<Reason>> all;
  for (const std::string& metric : metrics) {
    // The reasons of a total list the kernels that went and came, so they need the old names.
    const Profiles& before = probes::kernel_of(metric) ? renamed : profiles[Turn::base];
    std::vector<Reason> reasons = measured_reasons(metric, before, profiles[Turn::head]);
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
