#include <fmt/format.h>

#include <functional>
#include <utility>

#include "harness/base/text.hpp"
#include "harness/report/html/charts.hpp"
#include "harness/report/html/plot.hpp"
#include "harness/report/markup.hpp"

namespace cubisect::report::html {
namespace {

/// As many as the style sheet has colours for; the other kernels share a grey layer.
constexpr std::size_t most_layers = 10;

/// A bar of one commit, or a gap.
struct Bar {
  int left = 0;
  std::optional<std::size_t> point;
};

std::vector<Bar> bars_of(Stops stops, const std::vector<double>& totals) {
  std::vector<Bar> bars;
  for (const Column& column : columns(stops)) {
    const auto kept = extremes(stops, column, [&](std::size_t point) { return std::optional(totals[point]); });
    const int left = x_of(stops, column.first, 0);
    bars.push_back({left, kept.empty() ? std::nullopt : stops[kept.front()].point});
    if (kept.size() > 1) {
      bars.push_back({(left + x_of(stops, column.end, 0)) / 2, stops[kept.back()].point});
    }
  }
  return bars;
}

/// Everything from the axis up to `tops`; the layers below are painted over it.
std::string area(const std::vector<Bar>& bars, const Scale& scale, const std::vector<double>& tops) {
  std::string data = fmt::format("M0 {}", extent);
  int y = extent;
  for (const Bar& bar : bars) {
    if (const int before = std::exchange(y, scale.y(bar.point ? tops[*bar.point] : 0)); before != y) {
      data += fmt::format("H{}V{}", bar.left, y);
    }
  }
  return data + fmt::format("H{0}V{0}Z", extent);
}

void add(std::vector<double>& sums, const MetricRow& kernel) {
  for (std::size_t point = 0; point < sums.size(); ++point) {
    sums[point] += kernel.history->values[point].median;
  }
}

/// A kernel that once took much of the time keeps its colour, even if it is gone.
void put_largest_first(std::vector<MetricRow>& kernels) {
  std::map<const MetricHistory*, double> peaks;
  for (const MetricRow& kernel : kernels) {
    peaks[kernel.history] = std::ranges::max(kernel.history->values, {}, &RunSummary::median).median;
  }
  std::ranges::stable_sort(kernels, std::greater{}, [&](const MetricRow& kernel) { return peaks.at(kernel.history); });
}

}  // namespace

std::string stacked_chart(const Axis& axis, std::vector<MetricRow> kernels) {
  put_largest_first(kernels);
  const std::string& unit = kernels.front().history->metric.unit;
  std::vector<double> totals(kernels.front().history->values.size());
  for (const MetricRow& kernel : kernels) {
    add(totals, kernel);
  }
  const double highest = std::ranges::max(totals);
  Plot plot{"stacked time per kernel", Scale(0, highest > 0 ? highest * 1.05L : 1), unit};
  const std::vector<Bar> bars = bars_of(axis.stops, totals);

  std::string legend;
  const auto add_layer = [&](const std::string& style, const std::string& name, const std::vector<double>& tops) {
    plot.shapes.insert(0, path("layer " + style, area(bars, plot.scale, tops)));
    legend += fmt::format(R"(<li><i class="{}"></i><bdi>{}</bdi></li>)", style, markup_text(name));
  };
  std::vector<double> tops(totals.size());
  for (std::size_t layer = 0; layer < std::min(kernels.size(), most_layers); ++layer) {
    add(tops, kernels[layer]);
    add_layer(fmt::format("k{}", layer), clipped(kernels[layer].name, 80), tops);
  }
  if (kernels.size() > most_layers) {
    add_layer("rest", counted(kernels.size() - most_layers, "more kernel"), totals);
  }
  plot.shapes += fmt::format(R"(<g class="halo">{0}</g>{0})", marks(axis.stops));
  if (axis.has_pointers) {
    plot.shapes +=
        pointers(axis.stops, axis.overview.web_url, [&](std::size_t point) { return quantity(totals[point], unit); });
  }
  return fmt::format(R"({}<ul class="legend">{}</ul>)", framed(plot, axis.stops), legend);
}

}  // namespace cubisect::report::html
