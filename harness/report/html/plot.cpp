#include "harness/report/html/plot.hpp"

#include <fmt/format.h>

#include <cmath>

#include "harness/report/markup.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report::html {
namespace {

/// One stroke where a column has any marked stop, at the first of them.
template <typename Marked>
std::string strokes(Stops stops, double part, int top, const Marked& marked) {
  std::string data;
  for (const Column& column : columns(stops)) {
    const auto inside = stops.subspan(column.first, column.end - column.first);
    if (const auto found = std::ranges::find_if(inside, marked); found != inside.end()) {
      data += fmt::format("M{} {}V{}", x_of(stops, column.first + (found - inside.begin()), part), top, extent);
    }
  }
  return data;
}

/// "2.5 ms" for "2.500 ms". A program's own unit can be of any length, and stands in the chart's heading alone.
std::string tick_text(double value, std::string_view unit) {
  const bool scaled = value != 0 && (unit == probes::unit::nanoseconds || unit == probes::unit::bytes);
  std::string text = scaled ? quantity(value, unit) : fmt::format("{:.7g}", value);
  if (const std::size_t space = text.find(' '); scaled && text.find('.') < space && text.find('e') > space) {
    const std::size_t last = text.find_last_not_of('0', space - 1);
    const std::size_t end = text[last] == '.' ? last : last + 1;
    text.erase(end, space - end);
  }
  return unit == probes::unit::percent ? text + "%" : text;
}

std::string axis_label(const Stop& stop) {
  return fmt::format("<span><code>{}</code> {}</span>", markup_text(short_hash(stop.commit->hash)),
                     utc_day(stop.commit->date));
}

}  // namespace

int Scale::y(long double value) const {
  return static_cast<int>(std::lround(extent * std::clamp((high_ - value) / (high_ - low_), 0.0L, 1.0L)));
}

std::vector<double> Scale::ticks() const {
  const long double least_step = (high_ - low_) / 6.5L;
  const long double power = std::pow(10.0L, std::floor(std::log10(least_step)));
  long double step = power;
  for (const long double factor : {2, 5, 10}) {
    step = step < least_step ? power * factor : step;
  }
  std::vector<double> values;
  for (auto count = std::llround(std::ceil(low_ / step)); static_cast<long double>(count) * step <= high_; ++count) {
    values.push_back(static_cast<double>(static_cast<long double>(count) * step));
  }
  return values;
}

int x_of(Stops stops, std::size_t index, double part) {
  return static_cast<int>(
      std::lround(extent * (static_cast<double>(index) + part) / static_cast<double>(stops.size())));
}

std::string path(std::string_view style, std::string_view data) {
  return data.empty() ? "" : fmt::format(R"(<path class="{}" d="{}"/>)", style, data);
}

std::string marks(Stops stops) {
  const auto flags_alone = [](const Stop& stop) { return stop.new_flags && !stop.new_workload; };
  return path("flags", strokes(stops, 0, 0, flags_alone)) +
         path("workload", strokes(stops, 0, 0, &Stop::new_workload)) +
         path("environment", strokes(stops, 0, 0, &Stop::new_environment)) +
         path("failed", strokes(stops, 0.5, extent * 9 / 10, [](const Stop& stop) { return stop.failure != nullptr; }));
}

std::string pointers(Stops stops, const std::string& web_url, const std::function<std::string(std::size_t)>& note) {
  std::string text = R"(<g class="pointers">)";
  for (std::size_t index = 0; index < stops.size(); ++index) {
    const Stop& stop = stops[index];
    std::string title = fmt::format("{} {}", short_hash(stop.commit->hash), clipped(stop.commit->subject, 72));
    for (const std::string& line : {stop.point ? note(*stop.point) : "", boundary_words(stop),
                                    stop.failure == nullptr ? "" : "failed at " + clipped(stop.failure->stage, 40)}) {
      title += line.empty() ? "" : "\n" + line;
    }
    const int left = x_of(stops, index, 0);
    const std::string strip = fmt::format(R"(<rect x="{}" width="{}" height="{}"><title>{}</title></rect>)", left,
                                          x_of(stops, index, 1) - left, extent, markup_text(title));
    const std::string url = commit_url(web_url, stop.commit->hash);
    text += url.empty() ? strip : fmt::format(R"(<a href="{}" tabindex="-1">{}</a>)", url, strip);
  }
  return text + "</g>";
}

std::string picture(std::string_view name, std::string_view shapes) {
  return fmt::format(R"(<svg viewBox="0 0 {0} {0}" preserveAspectRatio="none" role="img" aria-label="{1}">{2}</svg>)",
                     extent, markup_text(clipped(name)), shapes);
}

std::string framed(const Plot& plot, Stops stops) {
  std::string grid;
  std::string labels;
  for (const double tick : plot.scale.ticks()) {
    const int y = plot.scale.y(tick);
    grid += fmt::format("M0 {}H{}", y, extent);
    labels += fmt::format(R"(<span style="top:{}%">{}</span>)", 100.0 * y / extent, tick_text(tick, plot.unit));
  }
  return fmt::format(
      R"(<div class="plot"><div class="steps">{}</div><div class="y">{}</div>{}<div class="x">{}{}</div></div>)",
      plot.labels, labels, picture(plot.name + " over commits", path("grid", grid) + plot.shapes),
      axis_label(stops.front()), stops.size() > 1 ? axis_label(stops.back()) : "");
}

}  // namespace cubisect::report::html
