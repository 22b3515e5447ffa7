#include "harness/cli/measuring_options.hpp"

#include <fmt/format.h>

#include <sstream>

#include "harness/base/error.hpp"
#include "harness/project/dates.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::cli {

Option ThresholdFlag::option() {
  return {"--threshold", "PERCENT",
          fmt::format("The smallest change that counts (default: {:g})", ThresholdFlag().percent), &percent};
}

double ThresholdFlag::fraction() const {
  if (percent <= 0) {
    throw Error("--threshold 0 would leave every comparison undecided", "give a percentage above 0");
  }
  return percent / 100;
}

void require_at_least(int least, const char* option, std::optional<int> value) {
  if (value && *value < least) {
    throw Error(fmt::format("{} {} is too few", option, *value), fmt::format("give {} or more", least));
  }
}

void ExperimentFlags::add_for_builds(Usage& usage) {
  usage.options.insert(
      usage.options.end(),
      {{"--max-time", "TIME", "Start nothing new after this long: 90s, 1h30m, 06:00:00. The same command goes on",
        &max_time},
       {"-j,--jobs", "N", "The value of {jobs} (default: one for each core)", &given.executor.jobs},
       {"--executor", "NAME", "Where to build and measure (default: local)", &executor, false, {"local", "slurm"}}});
}

void ExperimentFlags::add_to(Usage& usage) {
  add_for_builds(usage);
  usage.options.insert(
      usage.options.end(),
      {{"--counters", "", "Also measure achieved occupancy, in a run of its own", &given.counters},
       {"--slots", "N", "How many builds to keep at hand (default: 6, or 4 more than can be in flight)",
        &given.executor.slots},
       {"--gpus", "LIST", "Measure on these cards of one model, side by side: 0,1", &gpus},
       {"--build-while-measuring", "", "Let builds on this machine run beside measurements, which they may disturb",
        &given.executor.build_while_measuring}});
}

ExperimentOptions ExperimentFlags::checked() const {
  require_at_least(1, "--slots", given.executor.slots);
  ExperimentOptions options = given;
  options.executor.slurm = executor == "slurm";
  std::istringstream cards(gpus);
  for (std::string card; std::getline(cards, card, ',');) {
    options.executor.gpus.push_back(card);
  }
  if (!max_time.empty()) {
    options.max_seconds = parse_duration(max_time);
  }
  return options;
}

void CriteriaFlags::add_to(Usage& usage) {
  usage.options.insert(
      usage.options.end(),
      {{"--metric", "GLOB", "Judge by these metrics in place of the watched ones; may repeat", &given.watch},
       {"--kernel", "NAME", "Short for --metric kernel/NAME/time", &kernels},
       threshold.option(),
       {"--max-runs", "N", fmt::format("The most runs for one comparison (default: {})", Criteria().max_runs),
        &given.max_runs}});
}

Criteria CriteriaFlags::checked() const {
  require_at_least(2, "--max-runs", given.max_runs);
  Criteria criteria{given.watch, threshold.fraction(), given.max_runs};
  for (const std::string& kernel : kernels) {
    criteria.watch.push_back(probes::kernel_metric(kernel, "time"));
  }
  return criteria;
}

}  // namespace cubisect::cli
