#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "harness/model/moves.hpp"
#include "harness/report/html/charts.hpp"
#include "harness/report/html/parts.hpp"
#include "harness/report/html/plot.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/results.hpp"
#include "harness/report/stored.hpp"
#include "harness/stats/change_points.hpp"
#include "harness/stats/estimate.hpp"

namespace cubisect::report::html {
namespace {

/// Of the values' size, so that noise does not look like a step.
constexpr long double least_span = 0.06;
constexpr std::size_t most_dots = 80;
/// The width of a change's label on a phone, in the view box.
constexpr int label_width = 300;

/// What is drawn of one column.
struct DrawnColumn {
  std::size_t stop = 0;
  double median = 0;
  double low = 0;  ///< With `high`, the noise band.
  double high = 0;
  bool disturbed = false;
};

using Polyline = std::vector<DrawnColumn>;

/// Twice the scatter between commits, for those whose single run says nothing of the noise.
double single_run_noise(const MetricHistory& metric) {
  if (std::ranges::none_of(metric.values, [](const RunSummary& value) { return value.runs == 1; })) {
    return 0;
  }
  std::vector<double> medians;
  for (const RunSummary& value : metric.values) {
    if (value.runs > 0 && value.median > 0) {
      medians.push_back(value.median);
    }
  }
  return 2 * stats::series_noise(medians);
}

/// The line goes on over a commit that failed, but breaks where one ran without this metric.
std::vector<Polyline> lines_of(Stops stops, const MetricHistory& metric) {
  const auto median = [&](std::size_t point) {
    return metric.values[point].runs > 0 ? std::optional(metric.values[point].median) : std::nullopt;
  };
  const double noise = single_run_noise(metric);
  std::vector<Polyline> lines(1);
  for (const Column& column : columns(stops)) {
    const std::vector<std::size_t> kept = extremes(stops, column, median);
    for (const std::size_t index : kept) {
      const RunSummary& value = metric.values[*stops[index].point];
      const double margin = value.runs == 1 ? noise * std::abs(value.median) : 0;
      lines.back().push_back({index, value.median, value.min - margin, value.max + margin, value.disturbed});
    }
    const auto inside = stops.subspan(column.first, column.end - column.first);
    if (kept.empty() && std::ranges::any_of(inside, [](const Stop& stop) { return stop.point.has_value(); })) {
      lines.emplace_back();
    }
  }
  std::erase_if(lines, [](const Polyline& line) { return line.empty(); });
  return lines;
}

struct ValueRange {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  double usual_band = 0;  ///< One wild run must not flatten the chart.
};

ValueRange range_of(const std::vector<Polyline>& lines) {
  ValueRange range;
  std::vector<double> bands;
  for (const Polyline& line : lines) {
    for (const DrawnColumn& sample : line) {
      range.low = std::min(range.low, sample.median);
      range.high = std::max(range.high, sample.median);
      bands.push_back(sample.high / 2 - sample.low / 2);
    }
  }
  range.usual_band = std::min(stats::median(bands), std::max(std::abs(range.low), std::abs(range.high)));
  return range;
}

Scale scale_of(const ValueRange& range) {
  const long double low = range.low;
  const long double high = range.high;
  const long double size = std::max(std::abs(low), std::abs(high));
  const long double span = size == 0 ? 2 : std::max((high - low) * 1.35L + 3.0L * range.usual_band, size * least_span);
  const long double middle = (low + high) / 2;
  return {low >= 0 ? std::max(middle - span / 2, -span / 50) : middle - span / 2, middle + span / 2};
}

template <typename Samples>
std::string coordinates(Stops stops, const Scale& scale, const Samples& samples, double DrawnColumn::* value) {
  std::string data;
  for (const DrawnColumn& sample : samples) {
    data += fmt::format(" {} {}", x_of(stops, sample.stop), scale.y(sample.*value));
  }
  return data;
}

/// A stroke of no length, whose round cap stays round however the picture is stretched.
std::string dot(Stops stops, const Scale& scale, std::size_t stop, double value) {
  return fmt::format("M{} {}h0", x_of(stops, stop), scale.y(value));
}

std::string line_shapes(Stops stops, const Scale& scale, const std::vector<Polyline>& lines) {
  std::string band;
  std::string medians;
  std::string dots;
  std::string disturbed;
  for (const Polyline& line : lines) {
    band += fmt::format("M{}{}Z", coordinates(stops, scale, line, &DrawnColumn::high),
                        coordinates(stops, scale, Polyline(line.rbegin(), line.rend()), &DrawnColumn::low));
    medians += "M" + coordinates(stops, scale, line, &DrawnColumn::median);
    for (const DrawnColumn& sample : line) {
      if (sample.disturbed || stops.size() <= most_dots || line.size() == 1) {
        (sample.disturbed ? disturbed : dots) += dot(stops, scale, sample.stop, sample.median);
      }
    }
  }
  return path("band", band) + path("line", medians) + path("dots", dots) + path("disturbed", disturbed);
}

/// A dot for each change of the metric. Labels go to regressions first and to the newest first, while there is room.
void add_changes(const Axis& axis, const MetricHistory& metric, Plot& plot) {
  std::map<const Finding*, std::size_t> stops_by_urgency;
  for (std::size_t index = 0; index < axis.stops.size(); ++index) {
    if (axis.stops[index].change != nullptr) {
      stops_by_urgency[axis.stops[index].change] = index;
    }
  }
  std::vector<int> labelled;
  for (const auto& [listed, index] : stops_by_urgency) {
    const MovedMetric* moved = move_in(*listed, metric.metric.path);
    const RunSummary& value = metric.values[*axis.stops[index].point];
    if (moved == nullptr || value.runs == 0) {
      continue;
    }
    const std::string tone = tone_of(axis.overview, *listed, *moved);
    const int x = x_of(axis.stops, index);
    plot.shapes += path("step " + tone, fmt::format("M{} 0V{}", x, plot.scale.y(value.median))) +
                   path("change " + tone, dot(axis.stops, plot.scale, index, value.median));
    const int middle = std::clamp(x, label_width / 2, extent - label_width / 2);
    if (std::ranges::all_of(labelled, [&](int other) { return std::abs(other - middle) >= label_width; })) {
      labelled.push_back(middle);
      plot.labels += fmt::format(R"(<a class="{}" style="--x:{}%" href="#{}">{}</a>)", tone, 100.0 * x / extent,
                                 anchor_of(axis.overview, *listed), clipped(size_of_move(*moved), 10));
    }
  }
}

}  // namespace

std::string line_chart(const Axis& axis, const MetricHistory& metric) {
  const std::vector<Polyline> lines = lines_of(axis.stops, metric);
  if (lines.empty()) {
    return "";
  }
  Plot plot{metric.metric.path, scale_of(range_of(lines)), metric.metric.unit};
  plot.shapes = marks(axis.stops) + line_shapes(axis.stops, plot.scale, lines);
  add_changes(axis, metric, plot);
  if (axis.has_pointers) {
    plot.shapes += pointers(axis.stops, axis.overview.web_url, [&](std::size_t point) -> std::string {
      const RunSummary& value = metric.values[point];
      return value.runs == 0 ? ""
                             : fmt::format("{} {}{}", quantity(value.median, clipped(plot.unit, 20)),
                                           noise_cell(value).text, value.disturbed ? " disturbed" : "");
    });
  }
  return framed(plot, axis.stops);
}

std::string strip_chart(const Axis& axis, const MetricHistory& metric, const char* name) {
  const std::vector<Polyline> lines = lines_of(axis.stops, metric);
  if (lines.empty()) {
    return "";
  }
  const ValueRange range = range_of(lines);
  const std::string low = quantity(range.low, metric.metric.unit);
  const std::string high = quantity(range.high, metric.metric.unit);
  if (low == high) {
    return "";
  }
  const Scale scale = scale_of({range.low, range.high});
  std::string data;
  for (const Polyline& line : lines) {
    int y = scale.y(line.front().median);
    data += fmt::format("M{} {}", x_of(axis.stops, line.front().stop, 0), y);
    for (const DrawnColumn& sample : line) {
      if (const int before = std::exchange(y, scale.y(sample.median)); before != y) {
        data += fmt::format("H{}V{}", x_of(axis.stops, sample.stop, 0), y);
      }
    }
    data += fmt::format("H{}", x_of(axis.stops, line.back().stop, 1));
  }
  return fmt::format(R"(<div class="strip"><span>{}</span><div>{}<br>{}</div>{}</div>)", name, markup_text(high),
                     markup_text(low), picture(name, path("line", data)));
}

}  // namespace cubisect::report::html
