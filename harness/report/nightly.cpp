#include "harness/report/nightly.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/report/json.hpp"
#include "harness/report/results.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"
#include "harness/report/work.hpp"
#include "harness/search/condition.hpp"

namespace cubisect::report {
namespace {

std::string json(const search::NightlyReport& report) {
  Json document = sweep_json(report.sweep);
  document.update({{"regressions", changes_json(report.regressions)},
                   {"other_changes", changes_json(report.others)},
                   {"bisections", Json::array()},
                   {"wrong", Json::array()},
                   {"tips", Json::array()},
                   {"undecided", report.undecided},
                   {"unfinished", report.unfinished}});
  for (const search::BisectionReport& bisection : report.bisections) {
    document["bisections"].push_back(Json::parse(bisection_json(bisection)));
  }
  for (const Finding& change : report.wrong) {
    document["wrong"].push_back(
        in_series(change.series, {{"id", change.id}, {"commit", change.commit.hash}, {"message", change.note}}));
  }
  for (const search::Clearance& tip : report.clearances) {
    document["tips"].push_back(
        in_series(tip.series, {{"against", or_null(tip.against)},
                               {"cleared", report.clears(tip)},
                               {"remark", or_null(tip.remark)},
                               {"memory_peak", tip.memory_peak ? json_result(*tip.memory_peak) : Json()}}));
  }
  return json_text(document);
}

std::string headline(const search::NightlyReport& report) {
  if (!report.regressions.empty()) {
    return counted(count_commits(report.regressions, &Finding::is_regression), "new regression") + ".";
  }
  if (report.undecided) {
    return "A slowdown is suspected, but could not be confirmed or dismissed.";
  }
  if (!report.tip_has_result()) {
    return "The newest commit has no result.";
  }
  return report.verdict() == search::NightlyVerdict::unproven ? "The newest commit is not cleared."
                                                              : "No new regression.";
}

}  // namespace

std::string render(const search::NightlyReport& report, Format format) {
  if (format == Format::json) {
    return json(report);
  }
  if (format == Format::csv) {
    return render(report.sweep, format);
  }
  std::string text;
  for (const Finding& change : report.wrong) {
    text += paragraph(fmt::format("{}: {} gives a wrong result: {}.", change.series.label(),
                                  short_hash(change.commit.hash), change.note),
                      format);
  }
  text += paragraph(headline(report), format);
  for (const search::Clearance& tip : report.clearances) {
    text += tip.remark.empty() ? "" : paragraph(tip.series.label() + ": " + tip.remark, format);
    if (const auto remark = tip.memory_peak ? memory_remark(&*tip.memory_peak) : std::nullopt) {
      text += paragraph(tip.series.label() + ": " + *remark, format);
    }
  }
  if (report.unfinished) {
    text += paragraph("The time ran out; the next sweep goes on from here.", format);
  }
  std::vector<Finding> changes = report.regressions;
  search::put_urgent_first(changes);
  changes.insert(changes.end(), report.others.begin(), report.others.end());
  if (!changes.empty()) {
    text += "\n" + render(changes_table(changes), format);
  }
  for (const search::BisectionReport& bisection : report.bisections) {
    text += "\n" + render(bisection, format);
  }
  return text + "\n" + render(report.sweep, format);
}

}  // namespace cubisect::report
