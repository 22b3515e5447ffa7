#include "harness/report/changes.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/report/findings.hpp"
#include "harness/report/quantity.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {
namespace {

using Json = nlohmann::ordered_json;

Table csv_table(const std::vector<ListedChange>& changes) {
  Table table{{"id", "commit", "base", "subject", "state", "benchmark", "variant", "machine", "metric", "ratio", "low",
               "high", "note"}};
  for (const auto& [change, worse] : changes) {
    for (const db::MovedMetric& moved : change.metrics) {
      table.rows.push_back({change.id, change.commit.hash, change.base, change.commit.subject, change.state,
                            change.series.benchmark, change.series.variant, change.series.machine, moved.metric,
                            Cell("", moved.ratio), Cell("", moved.low), Cell("", moved.high), change.note});
    }
  }
  return table;
}

}  // namespace

Table changes_table(const std::vector<ListedChange>& changes) {
  Table table{{"id", "commit", "state", "benchmark", "metric", "change", "interval", "subject", "note"}};
  for (const ListedChange& listed : changes) {
    const db::Change& found = listed.change;
    const db::MovedMetric& moved = found.metrics.front();
    const bool exact = found.commit.parents.empty() || found.commit.parents.front() == found.base;
    table.rows.push_back({found.id, (exact ? "" : short_hash(found.base) + "..") + short_hash(found.commit.hash),
                          found.state, benchmark_label(found.series),
                          metric_name(moved.metric) +
                              (found.metrics.size() > 1 ? fmt::format(" and {} more", found.metrics.size() - 1) : ""),
                          moved.ratio == 1 ? Cell() : Cell(change(moved.ratio), moved.ratio),
                          moved.ratio == 1 ? "" : change(moved.low) + " to " + change(moved.high), found.commit.subject,
                          found.note});
  }
  return without_empty_columns(std::move(table));
}

Json changes_json(const std::vector<ListedChange>& changes) {
  Json list = Json::array();
  for (const auto& [change, worse] : changes) {
    Json metrics = Json::array();
    for (const db::MovedMetric& moved : change.metrics) {
      metrics.push_back({{"metric", moved.metric}, {"ratio", moved.ratio}, {"interval", {moved.low, moved.high}}});
    }
    list.push_back(in_series({change.series.benchmark, change.series.variant, change.series.machine},
                             {{"id", change.id},
                              {"commit", change.commit.hash},
                              {"base", change.base},
                              {"subject", change.commit.subject},
                              {"state", change.state},
                              {"worse", worse},
                              {"note", change.note},
                              {"metrics", metrics}}));
  }
  return list;
}

std::string render(const std::vector<ListedChange>& changes, Format format) {
  if (format == Format::json) {
    return json_text({{"schema", 1}, {"changes", changes_json(changes)}});
  }
  if (format == Format::csv) {
    return render(csv_table(changes), format);
  }
  return changes.empty() ? paragraph("No changes.", format) : render(changes_table(changes), format);
}

}  // namespace cubisect::report
