#include "harness/report/changes.hpp"

#include <fmt/format.h>

#include "harness/report/explanation.hpp"
#include "harness/report/fit.hpp"
#include "harness/report/json.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/origin.hpp"
#include "harness/report/reasons.hpp"
#include "harness/report/results.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {
namespace {

/// Empty for a change between values that was found with no repository.
std::string hash_of(const Finding& change) { return change.over ? change.base : change.commit.hash; }

Table csv_table(const std::vector<Finding>& changes) {
  Table table{{"id", "commit", "base", "subject", "state", "benchmark", "variant", "machine", "metric", "ratio", "low",
               "high", "note", "reasons", "value", "previous_value", "inner"}};
  for (const Finding& change : changes) {
    for (const MovedMetric& moved : change.metrics) {
      table.rows.push_back({change.id, hash_of(change), change.base, change.commit.subject, name_of(change.state),
                            change.series.benchmark, change.series.variant, change.series.machine, moved.metric,
                            Cell("", moved.ratio), Cell("", moved.low), Cell("", moved.high), change.note,
                            reasons_in_a_line(change), change.over ? change.over->value : "",
                            change.over ? change.over->previous : "", describe_inner(change)});
    }
  }
  return table;
}

}  // namespace

Table changes_table(const std::vector<Finding>& changes) {
  constexpr std::size_t longest_metric = 64;
  Table table{
      {"id", "commit", "state", "benchmark", "metric", "change", "interval", "subject", "inner", "note", "reasons"}};
  for (const Finding& found : changes) {
    const MovedMetric& moved = found.metrics.front();
    table.rows.push_back(
        {found.id, (found.spans_commits() ? short_hash(found.base) + ".." : "") + short_hash(hash_of(found)),
         name_of(found.state), found.series.label(),
         shortened(metric_name(moved.metric), longest_metric) +
             (found.metrics.size() > 1 ? fmt::format(" and {} more", found.metrics.size() - 1) : ""),
         moved.ratio == 1 ? Cell() : Cell(size_of_move(moved), moved.ratio),
         moved.ratio == 1 || found.series.is_exact() ? "" : change(moved.low) + " to " + change(moved.high),
         found.over ? describe(*found.over) : found.commit.subject, describe_inner(found), found.note,
         clipped(reasons_in_a_line(found))});
  }
  return without_empty_columns(std::move(table));
}

Json changes_json(const std::vector<Finding>& changes) {
  Json list = Json::array();
  for (const Finding& change : changes) {
    Json metrics = Json::array();
    for (const MovedMetric& moved : change.metrics) {
      metrics.push_back({{"metric", moved.metric}, {"ratio", moved.ratio}, {"interval", {moved.low, moved.high}}});
    }
    Json inner = Json::array();
    for (const InnerPath& path : change.inner) {
      inner.push_back(inner_json(path));
    }
    list.push_back(in_series(change.series,
                             {{"id", change.id},
                              {"commit", or_null(hash_of(change))},
                              {"base", or_null(change.base)},
                              {"subject", change.commit.subject},
                              {"state", name_of(change.state)},
                              {"worse", change.worse},
                              {"note", change.note},
                              {"metrics", metrics},
                              {"reasons", reasons_json(change.reasons, change.metrics.front().metric)},
                              {"explanation", change.explanation ? explanation_json(*change.explanation) : Json()}}));
    if (!inner.empty()) {
      list.back().update({{"inner", inner.front()}, {"all_inner", inner}});
    }
    if (const auto& over = change.over) {
      list.back().update({{"variable", over->name}, {"value", over->value}, {"previous_value", over->previous}});
    }
  }
  return list;
}

std::string render(const std::vector<Finding>& changes, Format format) {
  if (format == Format::json) {
    return json_text({{"schema", 1}, {"changes", changes_json(changes)}});
  }
  if (format == Format::csv) {
    return render(csv_table(changes), format);
  }
  std::string text = changes.empty() ? paragraph("No changes.", format) : render(changes_table(changes), format);
  for (const Finding& change : changes) {
    if (change.explanation && change.is_regression()) {
      text += "\n" + paragraph(fmt::format("Inside {} (change {}):", change.explanation->label, change.id), format) +
              render(passages_of(*change.explanation), format);
    }
  }
  return text;
}

}  // namespace cubisect::report
