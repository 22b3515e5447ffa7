#include <fmt/format.h>

#include "harness/report/html/charts.hpp"
#include "harness/report/html/parts.hpp"
#include "harness/report/html/sections.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::report::html {
namespace {

constexpr const char* narrow_down =
    "Choose with <code>--benchmark</code>, <code>--variant</code> or <code>--metric</code>.";

/// Names the marks that these charts have.
std::string key(Stops stops) {
  std::string text = R"(<ul class="legend key"><li><i class="band"></i>median and noise</li>)";
  const auto add = [&](const char* style, const char* name, const auto& present) {
    if (std::ranges::any_of(stops, present)) {
      text += fmt::format(R"(<li><i class="{}"></i>{}</li>)", style, name);
    }
  };
  add("change", "change", [](const Stop& stop) { return stop.change != nullptr; });
  add("flags", "new flags", [](const Stop& stop) { return stop.new_flags && !stop.new_workload; });
  add("workload", "new workload", &Stop::new_workload);
  add("environment", "new environment", &Stop::new_environment);
  add("failed", "failed commit", [](const Stop& stop) { return stop.failure != nullptr; });
  return text + "</ul>\n";
}

std::string metric_card(const Axis& axis, const SeriesOverview& series, const MetricRow& row) {
  const std::string since =
      row.ratio ? fmt::format("{} since <code>{}</code>", change(*row.ratio),
                              markup_text(short_hash(series.history.points[series.reference].commit.hash)))
                : "";
  std::string strips;
  for (const auto& [leaf, unit] : {std::pair("registers", probes::unit::count), {"occupancy", probes::unit::percent}}) {
    const MetricHistory* figure = row.kernel ? series.find(probes::kernel_metric(*row.kernel, leaf)) : nullptr;
    const std::string strip = figure == nullptr ? "" : strip_chart(axis, *figure, leaf);
    const std::optional<double> newest = newest_figure(series, row, leaf);
    strips += strip.empty() && newest ? fmt::format("<span>{} {}</span> ", leaf, quantity(*newest, unit)) : strip;
  }
  return fmt::format(
      "<figure class=\"card{}\"><figcaption><h4>{}</h4><b>{}</b><p class=\"note\">{}</p></figcaption>{}"
      "<div class=\"strips\">{}</div></figure>\n",
      row.regression == nullptr ? "" : " regressed", words(row.name),
      row.value ? words(quantity(*row.value, row.history->metric.unit)) : "gone", since, line_chart(axis, *row.history),
      strips);
}

/// Those in an open regression come first, so that they are never the ones left out.
std::string metric_cards(const Axis& axis, const SeriesOverview& series, std::vector<MetricRow> rows,
                         std::size_t most) {
  std::ranges::stable_partition(rows, [](const MetricRow& row) { return row.regression != nullptr; });
  const std::size_t count = std::min(rows.size(), most);
  std::string text = "<div class=\"cards\">\n";
  for (const MetricRow& row : std::span(rows).first(count)) {
    text += metric_card(axis, series, row);
  }
  return text + "</div>\n" + left_out(rows.size() - count, "chart", narrow_down);
}

std::string newest_table(const Overview& overview, const SeriesOverview& series, std::vector<MetricRow> rows,
                         std::size_t most) {
  const std::size_t count = rows.size();
  rows.resize(std::min(count, most));
  return fmt::format(
      "<h3>At {}</h3>\n<div class=\"card\">{}</div>\n{}", hash_link(overview, series.history.points.back().commit.hash),
      table(without_empty_columns(metric_rows_table(series, rows))), left_out(count - rows.size(), "row", narrow_down));
}

}  // namespace

std::string series_section(const Overview& overview, const SeriesOverview& series, Stops stops,
                           const Allowance& allowance) {
  const Series& name = series.history.series;
  std::string text =
      fmt::format("<section id=\"series-{}\"><h2>{}</h2>\n<p class=\"note\">{}<br>{} · profiler {} · config {}</p>\n",
                  &series - overview.series.data(), words(name.label()), markup_text(describe_extent(series)),
                  words(name.machine), words(name.profiler), words(name.config));
  if (const std::vector<MetricRow> rows = metric_rows(overview, series); !rows.empty()) {
    std::vector<MetricRow> kernels;
    std::ranges::copy_if(rows, std::back_inserter(kernels),
                         [](const MetricRow& row) { return row.kernel.has_value(); });
    const bool thinned = columns(stops).size() < stops.size();
    const std::size_t charts = std::min(rows.size(), allowance.charts) + 1;
    text += key(stops);
    if (kernels.size() > 1) {
      const bool is_time = kernels.front().history->metric.path.ends_with("/time");
      text += fmt::format("<figure class=\"card stack\"><figcaption><h4>{} per kernel</h4></figcaption>{}</figure>\n",
                          is_time ? "Time" : "Reciprocal throughput",
                          stacked_chart({overview, stops, !thinned && stops.size() <= allowance.pointers}, kernels));
    }
    const Axis axis{overview, stops, !thinned && charts * stops.size() <= allowance.pointers};
    text += metric_cards(axis, series, rows, allowance.charts);
    if (thinned) {
      text +=
          "<p class=\"note\">Where commits share a column, its lowest and highest are drawn. "
          "<code>--last 100</code> shows the recent ones each by itself.</p>\n";
    }
    text += newest_table(overview, series, rows, allowance.rows);
  }
  return text + events_section(overview, series, stops, allowance.events) + "</section>\n";
}

}  // namespace cubisect::report::html
