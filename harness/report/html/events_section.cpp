#include <fmt/format.h>

#include "harness/report/html/parts.hpp"
#include "harness/report/html/sections.hpp"
#include "harness/report/markup.hpp"

namespace cubisect::report::html {
namespace {

/// A compiler's version runs over several lines, of which few change.
std::string first_difference(const std::string& text, const std::string& other) {
  const auto offset = static_cast<std::size_t>(std::ranges::mismatch(text, other).in1 - text.begin());
  const std::size_t start = offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1;
  return text.empty() ? "none" : text.substr(start, text.find('\n', start) - start);
}

std::string environment_changes(const SeriesOverview& series, std::size_t point) {
  Environment before = series.environments.at(series.history.points[point - 1].environment);
  Environment after = series.environments.at(series.history.points[point].environment);
  for (const auto& [name, value] : before) {
    after.try_emplace(name);
  }
  std::string text;
  for (const auto& [name, value] : after) {
    if (const std::string& old = before[name]; old != value) {
      text += fmt::format(R"(<p class="note">{}: {} → {}</p>)", words(name), words(first_difference(old, value)),
                          words(first_difference(value, old)));
    }
  }
  return text;
}

std::string failure_entry(const Overview& overview, const Stop& stop, bool open) {
  const Failure& failure = *stop.failure;
  const std::string message = fmt::format("{}: {}", words(failure.stage), words(failure.message));
  // A parser drops one line break after <pre>.
  return fmt::format("<p>{}</p>", commit_line(overview, *stop.commit)) +
         (failure.log_tail.empty()
              ? fmt::format(R"(<p class="note">{}</p>)", message)
              : fmt::format("<details{}><summary>{}</summary><pre>\n{}</pre></details>", open ? " open" : "", message,
                            markup_text(clipped_log(failure.log_tail))));
}

template <typename Wanted, typename Entry>
std::string newest_entries(Stops stops, std::size_t most, const char* heading, const char* noun, const Wanted& wanted,
                           const Entry& entry) {
  std::string entries;
  std::size_t count = 0;
  for (std::size_t index = stops.size(); index-- > 0;) {
    if (wanted(stops[index]) && ++count <= most) {
      entries += fmt::format("<li>{}</li>\n", entry(stops[index]));
    }
  }
  return count == 0
             ? ""
             : fmt::format("<h3>{}</h3>\n<ul class=\"card list\">\n{}</ul>\n{}", heading, entries,
                           left_out(count - std::min(count, most), noun, "<code>cubisect history</code> lists all."));
}

}  // namespace

std::string events_section(const Overview& overview, const SeriesOverview& series, Stops stops, std::size_t most) {
  return newest_entries(
             stops, most, "Failed commits", "older failure", [](const Stop& stop) { return stop.failure != nullptr; },
             [&](const Stop& stop) { return failure_entry(overview, stop, &stop == &stops.back()); }) +
         newest_entries(
             stops, most, "Flags and environment", "older one",
             [](const Stop& stop) { return !boundary_words(stop).empty(); },
             [&](const Stop& stop) {
               return fmt::format(R"(<p><span class="state">{}</span> {}</p>{})", boundary_words(stop),
                                  commit_line(overview, *stop.commit),
                                  stop.new_environment ? environment_changes(series, *stop.point) : "");
             });
}

}  // namespace cubisect::report::html
