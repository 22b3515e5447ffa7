#include <fmt/format.h>

#include "harness/base/text.hpp"
#include "harness/report/explanation.hpp"
#include "harness/report/html/charts.hpp"
#include "harness/report/html/parts.hpp"
#include "harness/report/html/sections.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/origin.hpp"
#include "harness/report/reasons.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::report::html {
namespace {

constexpr std::size_t most_changes = 300;
constexpr std::size_t most_cards = 4;
constexpr std::size_t most_unfolded = 12;
constexpr std::size_t most_metrics = 4;
/// How many commits on each side of a regression its own chart shows.
constexpr std::size_t reach = 30;

/// A change where it lies in its series.
struct Place {
  const SeriesOverview* series = nullptr;
  Stops stops;
  std::size_t index = 0;
};

std::optional<Place> place_of(const Overview& overview, const std::vector<std::vector<Stop>>& timelines,
                              const Finding& listed) {
  const SeriesOverview* series = overview.series_of(listed);
  const Stops stops = series == nullptr ? Stops() : timelines[series - overview.series.data()];
  const auto found = std::ranges::find(stops, &listed, &Stop::change);
  return found == stops.end() ? std::nullopt
                              : std::optional(Place{series, stops, static_cast<std::size_t>(found - stops.begin())});
}

/// The first metric on both sides of the change, and with it a kernel's registers and occupancy where they differ.
std::string before_and_after(const Finding& change, const Place& place) {
  const auto& points = place.series->history.points;
  const auto base = std::ranges::find_if(points, [&](const Point& one) { return one.commit.hash == change.base; });
  const std::string& first = change.metrics.front().metric;
  std::vector<std::string> paths{first};
  if (const auto kernel = probes::kernel_of(first)) {
    for (const char* leaf : {"registers", "occupancy", "achieved_occupancy"}) {
      paths.push_back(probes::kernel_metric(*kernel, leaf));
    }
  }
  std::string text;
  for (const std::string& path : paths) {
    const MetricHistory* metric = place.series->find(path);
    if (metric == nullptr || base == points.end()) {
      continue;
    }
    const RunSummary& before = metric->values[base - points.begin()];
    const RunSummary& after = metric->values[*place.stops[place.index].point];
    if (before.runs > 0 && after.runs > 0 && before.median != after.median) {
      text += fmt::format("<div><dt>{}</dt><dd>{} → {}</dd></div>", words(probes::segments(path).back()),
                          words(quantity(before.median, metric->metric.unit)),
                          words(quantity(after.median, metric->metric.unit)));
    }
  }
  return text.empty() ? "" : fmt::format("<dl>{}</dl>", text);
}

std::string explained(const Explanation& explanation) {
  constexpr std::size_t longest_patch = 20'000;
  std::string text;
  for (const Passage& passage : passages_of(explanation)) {
    text += !passage.sentence.empty()     ? fmt::format("<p>{}</p>", markup_text(passage.sentence))
            : !passage.table.rows.empty() ? table(passage.table)
                                          : fmt::format("<pre>{}</pre>", markup_text(passage.diff));
  }
  if (!explanation.patch.empty() && explanation.patch.size() <= longest_patch) {
    text += fmt::format("<details><summary>The patch</summary><pre>{}</pre></details>", markup_text(explanation.patch));
  }
  return fmt::format(R"(<div class="explanation">{}</div>)", text);
}

std::string account(const Overview& overview, const Finding& change) {
  const std::string size = describe(overview, change, change.metrics.front());
  const std::size_t interval = size.rfind(" (");
  const std::string range =
      change.spans_commits() ? fmt::format("In the commits after {} up to ", hash_link(overview, change.base)) : "";
  std::string text = fmt::format(
      R"(<h3><span class="{}">{}</span> <small>{}</small> <span class="state">{}</span></h3><p>{}</p>)",
      tone_of(overview, change, change.metrics.front()), markup_text(size.substr(0, interval)),
      markup_text(size.substr(interval + 1)), markup_text(name_of(change.state)),
      change.over
          ? words(describe(*change.over)) + (change.base.empty() ? "" : ", at " + commit_line(overview, change.commit))
          : range + commit_line(overview, change.commit));
  if (!change.inner.empty()) {
    text += fmt::format("<p>It comes {}.</p>", markup_text(describe_inner(change)));
  }
  std::string note = "in " + words(change.series.label());
  for (std::size_t index = 1; index < std::min(change.metrics.size(), most_metrics); ++index) {
    note += (index == 1 ? "; also " : ", ") + words(describe(overview, change, change.metrics[index]));
  }
  if (change.metrics.size() > most_metrics) {
    note += " and " + counted(change.metrics.size() - most_metrics, "more metric");
  }
  text += fmt::format(R"(<p class="note">{} · change <code>{}</code></p>)", note, markup_text(change.id));
  if (const std::string reasons = reasons_in_a_line(change); !reasons.empty()) {
    text += fmt::format("<p>Why: {}</p>", markup_text(clipped(reasons, 300)));
  }
  return change.note.empty() ? text : text + fmt::format("<blockquote>{}</blockquote>", words(change.note));
}

std::string card(const Overview& overview, const Finding& change, const std::optional<Place>& place) {
  std::string commands = clipped(accept_command(overview, change), 1000);
  if (const auto check = check_command(overview, change)) {
    commands.insert(0, clipped(*check, 1000) + "\n");
  }
  std::string chart;
  if (const MetricHistory* metric = place ? place->series->find(change.metrics.front().metric) : nullptr) {
    const std::size_t first = place->index - std::min(place->index, reach);
    const std::size_t end = std::min(place->index + reach + 1, place->stops.size());
    chart = line_chart({overview, place->stops.subspan(first, end - first), true}, *metric);
  }
  return fmt::format(
      "<article class=\"card regression\" id=\"{}\"><div>{}{}</div>{}{}<pre class=\"commands\">{}</pre></article>\n",
      anchor_of(overview, change), account(overview, change), place ? before_and_after(change, *place) : "", chart,
      stages_figure(overview, change) + (change.explanation ? explained(*change.explanation) : ""),
      markup_text(commands));
}

}  // namespace

std::string changes_section(const Overview& overview, const std::vector<std::vector<Stop>>& timelines) {
  if (overview.changes.empty()) {
    return "";
  }
  const std::size_t count = std::min(overview.changes.size(), most_changes);
  std::string cards;
  std::string entries;
  std::string folded;
  for (std::size_t index = 0; index < count; ++index) {
    const Finding& listed = overview.changes[index];
    if (listed.is_regression() && index < most_cards) {
      cards += card(overview, listed, place_of(overview, timelines, listed));
    } else {
      (index < most_unfolded ? entries : folded) += fmt::format(
          "<li id=\"{}\">{}{}</li>\n", anchor_of(overview, listed), account(overview, listed),
          stages_figure(overview, listed) + (listed.explanation ? "<details><summary>Inside the commit</summary>" +
                                                                      explained(*listed.explanation) + "</details>"
                                                                : ""));
    }
  }
  std::string text = "<section id=\"changes\"><h2>What changed</h2>\n" + cards;
  if (!entries.empty()) {
    text += fmt::format("<ul class=\"card list\">\n{}</ul>\n", entries);
  }
  if (!folded.empty()) {
    text += fmt::format("<details><summary>{}</summary><ul class=\"card list\">\n{}</ul></details>\n",
                        counted(count - most_unfolded, "more change"), folded);
  }
  return text + left_out(overview.changes.size() - count, "change", "<code>cubisect changes</code> lists all.") +
         "</section>\n";
}

}  // namespace cubisect::report::html
