#include "harness/report/night.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/report/quantity.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {
namespace {

using Json = nlohmann::ordered_json;

std::string json(const NightReport& report) {
  Json document = sweep_json(report.sweep);
  document.update({{"regressions", changes_json(report.regressions)},
                   {"other_changes", changes_json(report.others)},
                   {"bisections", Json::array()},
                   {"wrong", Json::array()},
                   {"undecided", report.undecided},
                   {"unfinished", report.unfinished}});
  for (const BisectionReport& bisection : report.bisections) {
    document["bisections"].push_back(Json::parse(bisection_json(bisection)));
  }
  for (const db::Change& change : report.wrong) {
    document["wrong"].push_back(
        in_series({change.series.benchmark, change.series.variant, change.series.machine},
                  {{"id", change.id}, {"commit", change.commit.hash}, {"message", change.note}}));
  }
  return json_text(document);
}

std::string headline(const NightReport& report) {
  if (!report.regressions.empty()) {
    return counted(report.regressions.size(), "new regression") + ".";
  }
  if (report.undecided) {
    return "A slowdown is suspected, but could not be confirmed or dismissed.";
  }
  return report.tip_has_result() ? "No new regression." : "The newest commit has no result.";
}

}  // namespace

bool NightReport::tip_has_result() const {
  const auto has_result = [](const SweptSeries& series) { return series.commits.back().has_result(); };
  return std::ranges::any_of(sweep.series, has_result) &&
         std::ranges::all_of(sweep.series, [&](const SweptSeries& series) {
           return has_result(series) || series.commits.back().status == SweepStatus::skipped;
         });
}

std::string render(const NightReport& report, Format format) {
  if (format == Format::json) {
    return json(report);
  }
  if (format == Format::csv) {
    return render(report.sweep, format);
  }
  std::string text;
  for (const db::Change& change : report.wrong) {
    text += paragraph(fmt::format("{}: {} gives a wrong result: {}.", benchmark_label(change.series),
                                  short_hash(change.commit.hash), change.note),
                      format);
  }
  text += paragraph(headline(report), format);
  if (report.unfinished) {
    text += paragraph("The time ran out; the next sweep goes on from here.", format);
  }
  std::vector<ListedChange> changes = report.regressions;
  changes.insert(changes.end(), report.others.begin(), report.others.end());
  if (!changes.empty()) {
    text += "\n" + render(changes_table(changes), format);
  }
  for (const BisectionReport& bisection : report.bisections) {
    text += "\n" + render(bisection, format);
  }
  return text + "\n" + render(report.sweep, format);
}

}  // namespace cubisect::report
