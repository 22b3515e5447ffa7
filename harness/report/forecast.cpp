#include "harness/report/forecast.hpp"

#include <fmt/format.h>

#include <optional>

#include "harness/report/json.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {
namespace {

std::optional<double> seconds_for(const search::SeriesForecast& forecast, int builds, int runs) {
  const bool is_known = forecast.build_seconds > 0 || forecast.run_seconds > 0;
  return is_known ? std::optional(builds * forecast.build_seconds + runs * forecast.run_seconds) : std::nullopt;
}

Json forecast_json(const search::SeriesForecast& forecast) {
  const search::Forecast& work = forecast.work;
  return {{"benchmark", forecast.series.benchmark},
          {"variant", forecast.series.variant},
          {"commits", work.commits},
          {"candidates", work.candidates},
          {"builds", work.builds},
          {"runs", work.runs},
          {"seconds", or_null(seconds_for(forecast, work.builds, work.runs))},
          {"guided_builds", work.guided_builds},
          {"guided_runs", work.guided_runs},
          {"guided_seconds", or_null(seconds_for(forecast, work.guided_builds, work.guided_runs))}};
}

std::string forecast_prose(const search::SeriesForecast& forecast, const char* noun) {
  const search::Forecast& work = forecast.work;
  const auto cost = [&](int builds, int runs) {
    const auto seconds = seconds_for(forecast, builds, runs);
    return fmt::format("{} and {}{}", counted(builds, "build"), counted(runs, "run"),
                       seconds ? ", about " + rough_duration(*seconds) : "");
  };
  std::string text = fmt::format("{}: {}, of which {} can matter. One culprit takes {}.", forecast.series.label(),
                                 counted(work.commits, noun), work.candidates, cost(work.builds, work.runs));
  if (work.guided_builds < work.builds) {
    text += fmt::format(" If the compiler points to it, {}.", cost(work.guided_builds, work.guided_runs));
  }
  if (!seconds_for(forecast, 0, 0)) {
    return text + " No times are known yet; a sweep of one commit takes them.";
  }
  return text + fmt::format(" A build has taken {}, and a run {}.",
                            forecast.build_seconds > 0 ? rough_duration(forecast.build_seconds) : "no known time",
                            forecast.run_seconds > 0 ? rough_duration(forecast.run_seconds) : "no known time");
}

}  // namespace

std::string render(const std::vector<search::SeriesForecast>& forecasts, Format format, const char* noun) {
  Json all = Json::array();
  Table table;
  std::string text;
  for (const search::SeriesForecast& forecast : forecasts) {
    all.push_back(forecast_json(forecast));
    table.headings.clear();
    auto& row = table.rows.emplace_back();
    for (const auto& [heading, value] : all.back().items()) {
      table.headings.push_back(heading);
      row.push_back(value.is_number() ? Cell(value.dump(), value)
                                      : Cell(value.is_null() ? "" : value.get<std::string>()));
    }
    text += paragraph(forecast_prose(forecast, noun), format);
  }
  if (format == Format::json) {
    return json_text({{"schema", 1}, {"benchmarks", all}});
  }
  return format == Format::csv
             ? render(table, format)
             : text + paragraph("Noisy runs, further culprits, merges and commits that fail take more.", format);
}

}  // namespace cubisect::report
