// Has a kernel compiled along a row of commits, to guide a search.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <map>

#include "db/measurements.hpp"
#include "db/results.hpp"
#include "harness/base/digest.hpp"
#include "harness/experiment/experiment.hpp"
#include "harness/experiment/recorder.hpp"
#include "probes/trace/kernel_name.hpp"

namespace cubisect {

KernelSought Experiment::as_launched(const Subject& base, const Subject& head, KernelSought kernel) const {
  std::map<std::string, double> moves;
  for (const Subject* side : {&base, &head}) {
    std::vector<probes::KernelInstance> launched;
    for (const StoredResult& result : db::commit_results(store_, side->side.commit)) {
      launched = result.series == side->measurement.series ? result.last_run.profile.kernels : launched;
    }
    for (const probes::KernelInstance& instance : launched) {
      if (std::ranges::count(kernel.names, instance.name) > 0) {
        moves[instance.full_name] += (side == &base ? -1 : 1) * static_cast<double>(instance.time_ns);
      }
    }
  }
  for (const auto& [full_name, move] : moves) {
    kernel.full_names.push_back(full_name);
    // A recipe's group has a name of its own.
    if (std::string own = probes::name_kernel(full_name).name; std::ranges::count(kernel.names, own) == 0) {
      kernel.names.push_back(std::move(own));
    }
  }
  std::ranges::stable_sort(kernel.full_names, std::greater{},
                           [&](const std::string& one) { return std::abs(moves[one]); });
  return kernel;
}

Inspection Experiment::run_inspection(inspect::InspectRequest request, const std::vector<Subject>& commits) {
  std::ranges::transform(commits, std::back_inserter(request.commits), &Subject::build);
  Recorder recorder(*this, commits.front(), commits.back());
  executor_->inspect({std::move(request), deadline_}, recorder);
  effort_.compiles += recorder.inspection.compiles;
  return std::move(recorder.inspection);
}

Inspection Experiment::compile(const std::vector<Subject>& sides, const KernelSought& kernel) {
  return run_inspection({.kernel = kernel, .wants_codes = true}, sides);
}

Inspection Experiment::inspect(const std::vector<Subject>& commits, const KernelSought& kernel,
                               const db::Search& search) {
  constexpr double runs_to_place_a_commit = 4;
  const Subject& base = commits.front();
  const Subject& head = commits.back();
  const std::string key =
      digest(joined_key({base.side.commit, head.side.commit, kernel.names.front(), kernel.architecture}));
  if (auto stored = db::find_chances(store_, search, key)) {
    return std::move(*stored);
  }
  Inspection found =
      run_inspection({.kernel = as_launched(base, head, kernel),
                      .build_seconds = db::typical_build(store_) + runs_to_place_a_commit * head.build.times.run},
                     commits);
  if (!found.remark.empty()) {
    note_once(fmt::format("{}{}: {}", found.chances.empty() ? "the compiler cannot guide the search for " : "",
                          kernel.names.front(), found.remark));
  }
  if (!deadline_.passed()) {
    db::keep_chances(store(), search, key, found);
  }
  return found;
}

}  // namespace cubisect
