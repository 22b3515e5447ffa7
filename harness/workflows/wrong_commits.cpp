#include "harness/workflows/wrong_commits.hpp"

#include <algorithm>

#include "harness/changes/ledger.hpp"
#include "harness/workflows/correctness.hpp"

namespace cubisect::workflows {
namespace {

/// What the commit at the head fails, and that at the base did not.
std::vector<report::WrongResult> new_faults(const db::Store& store, const flags::Checks& checks,
                                            const changes::Timeline& timeline, const changes::Stretch& ends) {
  const auto runs = db::point_runs(store, timeline.point(ends.head));
  if (ends.base == ends.head) {
    return wrong_results(checks, {}, runs);
  }
  const auto before = db::point_runs(store, timeline.point(ends.base));
  const bool same_workload = before.back().workload == runs.back().workload && !timeline.workload_boundary(ends);
  auto faults = wrong_results(checks, same_workload ? before : std::vector<db::Run>(), runs);
  const auto known = wrong_results({}, {}, before);
  std::erase_if(
      faults, [&](const auto& fault) { return std::ranges::count(known, fault.what, &report::WrongResult::what) > 0; });
  return faults;
}

}  // namespace

std::vector<db::Change> wrong_commits(const db::Store& store, const db::Series& series) {
  std::vector<db::Change> stored = db::read_changes(store);
  std::erase_if(stored, [&](const db::Change& change) {
    return change.series != series || change.state != changes::state::wrong;
  });
  return stored;
}

std::vector<db::Change> record_wrong_commits(Lab& lab, const changes::Timeline& timeline,
                                             const changes::Stretch& swept) {
  const db::Series& series = timeline.history().series;
  const flags::Checks& checks = flags::find_benchmark(lab.project().recipe(), series.benchmark).benchmark.checks;
  std::vector<db::Change> mends;
  if (checks == flags::Checks{} || timeline.size() == 0) {
    return mends;
  }
  const std::vector<db::Change> judged = db::read_changes(lab.stored());
  for (std::size_t head = swept.base == 0 ? 0 : swept.base + 1; head <= swept.head; ++head) {
    const std::size_t mended_before = mends.size();
    for (db::Change& open : wrong_commits(lab.stored(), series)) {
      const auto right = timeline.index_of(open.base);
      const bool follows = timeline.index_of(open.commit.hash).value_or(head) < head;
      if (right && follows && wrong_results({}, {}, db::point_runs(lab.stored(), timeline.point(head))).empty() &&
          new_faults(lab.stored(), checks, timeline, {*right, head}).empty()) {
        mends.push_back(changes::new_entry(timeline, {*right, head}, changes::state::suspected, {}).change);
        open.state = changes::state::fixed;
        db::save_change(lab.store(), open);
      }
    }
    // A commit that a comparison has already judged may be such a mend.
    const bool known = std::ranges::any_of(judged, [&](const db::Change& change) {
      return change.series == series && change.commit.hash == timeline.point(head).commit.hash &&
             change.state != changes::state::suspected;
    });
    const changes::Stretch ends{std::max<std::size_t>(head, 1) - 1, head};
    if (const auto faults = new_faults(lab.stored(), checks, timeline, ends);
        !known && mends.size() == mended_before && !faults.empty()) {
      const std::string metric = faults.front().metric.empty() ? report::text_check : faults.front().metric;
      db::Change change = changes::new_entry(timeline, ends, changes::state::wrong, {{metric}}).change;
      change.note = faults.front().what;
      db::save_change(lab.store(), change);
    }
  }
  return mends;
}

}  // namespace cubisect::workflows
