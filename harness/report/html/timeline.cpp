#include "harness/report/html/timeline.hpp"

namespace cubisect::report::html {

std::vector<Stop> timeline(const Overview& overview, const SeriesOverview& series) {
  std::map<std::string_view, const Finding*> changes;
  for (const Finding& listed : overview.changes) {
    if (listed.series == series.history.series) {
      changes.emplace(listed.commit.hash, &listed);
    }
  }
  const auto& points = series.history.points;
  std::vector<Stop> stops;
  auto failed = series.failures.begin();
  for (std::size_t index = 0; index < points.size(); ++index) {
    const Point& point = points[index];
    const Point& before = points[index > 0 ? index - 1 : 0];
    for (; failed != series.failures.end() && failed->position < point.position; ++failed) {
      stops.push_back({.commit = &failed->commit, .failure = &failed->failure});
    }
    const bool failed_too = failed != series.failures.end() && failed->position == point.position;
    const auto change = changes.extract(point.commit.hash);
    stops.push_back({.commit = &point.commit,
                     .point = index,
                     .failure = failed_too ? &failed++->failure : nullptr,
                     .change = change ? change.mapped() : nullptr,
                     .new_flags = point.plan_key != before.plan_key,
                     .new_workload = point.workload_key != before.workload_key,
                     .new_environment = point.environment != before.environment});
  }
  for (; failed != series.failures.end(); ++failed) {
    stops.push_back({.commit = &failed->commit, .failure = &failed->failure});
  }
  return stops;
}

std::vector<Column> columns(Stops stops) {
  constexpr std::size_t most = 250;
  const std::size_t count = std::min(stops.size(), most);
  std::vector<Column> all(count);
  for (std::size_t index = 0; index < count; ++index) {
    all[index] = {index * stops.size() / count, (index + 1) * stops.size() / count};
  }
  return all;
}

std::string boundary_words(const Stop& stop) {
  const std::string words = stop.new_workload ? "new workload" : (stop.new_flags ? "new flags" : "");
  return stop.new_environment ? words + (words.empty() ? "" : ", ") + "new environment" : words;
}

}  // namespace cubisect::report::html
