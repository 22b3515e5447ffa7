#include "harness/report/html/page.hpp"

#include <fmt/format.h>

#include "harness/report/html/parts.hpp"
#include "harness/report/html/sections.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/stored.hpp"

namespace cubisect::report::html {
namespace {

constexpr std::string_view style =
#include "style.inc"
    ;

// Should an escape ever be missed, the policy still lets nothing run or load.
constexpr const char* document = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{name}: {headline}</title>
<style>
{style}</style>
</head>
<body>
<header class="verdict {verdict}">
<p class="note"><bdi>{name}</bdi> · performance report by cubisect</p>
<h1>{headline}</h1>
{details}</header>
<main>
{sections}</main>
</body>
</html>
)";

/// These keep a page to a few megabytes; the series share them.
constexpr Allowance whole_page{.charts = 200, .pointers = 6000, .rows = 2000, .events = 80};
constexpr std::size_t most_series = 40;

std::string navigation(const Overview& overview, std::size_t count) {
  std::string links;
  for (std::size_t index = 0; index < count; ++index) {
    const Series& series = overview.series[index].history.series;
    links += fmt::format(R"(<a href="#series-{}" title="{}">{}</a> )", index,
                         markup_text(clipped(series.description())), words(series.label()));
  }
  return count > 1 ? fmt::format("<nav>{}</nav>\n", links) : "";
}

}  // namespace

std::string page(const Overview& overview) {
  const Conclusion conclusion = conclude(overview);
  const std::size_t count = std::min(overview.series.size(), most_series);
  std::string details;
  for (const std::string& detail : conclusion.details) {
    details += fmt::format("<p>{}</p>\n", markup_text(detail));
  }
  std::vector<std::vector<Stop>> timelines;
  timelines.reserve(overview.series.size());
  for (const SeriesOverview& series : overview.series) {
    timelines.push_back(timeline(overview, series));
  }
  std::string sections = changes_section(overview, timelines);
  for (std::size_t index = 0; index < count; ++index) {
    sections += series_section(
        overview, overview.series[index], timelines[index],
        {whole_page.charts / count, whole_page.pointers / count, whole_page.rows / count, whole_page.events / count});
  }
  sections += left_out(overview.series.size() - count, "more benchmark",
                       "Choose with <code>--benchmark</code>, <code>--variant</code> or <code>--machine</code>.");
  return fmt::format(document, fmt::arg("name", markup_text(clipped(overview.name))),
                     fmt::arg("headline", conclusion.headline), fmt::arg("style", style),
                     fmt::arg("verdict", name_of(overview.condition)),
                     fmt::arg("details", details + navigation(overview, count)), fmt::arg("sections", sections));
}

}  // namespace cubisect::report::html
