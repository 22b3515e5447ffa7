#include "harness/report/good_search.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "harness/base/text.hpp"
#include "harness/report/results.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {
namespace {

using search::GoodCandidate;
using search::GoodOutcome;
using search::GoodSource;

const GoodCandidate* taken(const search::BisectionReport& report) {
  const auto& tried = report.good_search->tried;
  const auto found = std::ranges::find(tried, report.good, &GoodCandidate::commit);
  return found == tried.end() ? nullptr : &*found;
}

std::string how_found(const GoodCandidate& good) {
  if (good.source == GoodSource::tag) {
    return "the tag " + good.tag;
  }
  if (good.source == GoodSource::halving) {
    return "by halving the way to a commit that fails";
  }
  return good.source == GoodSource::stored ? "from the stored results" : "by doubling steps";
}

std::string why_taken(const search::BisectionReport& report, const GoodCandidate& good) {
  const std::string bad = short_hash(report.bad);
  if (good.outcome == GoodOutcome::bad_fails || good.outcome == GoodOutcome::bad_is_wrong) {
    return fmt::format("it passes, while {} {}", bad,
                       good.outcome == GoodOutcome::bad_fails ? "fails" : "gives a wrong result");
  }
  if (good.outcome == GoodOutcome::differs) {
    return fmt::format("since then, {} is {}", metric_name(good.change.metric), size_of_change(good.change));
  }
  return "it is the oldest that was tried, and no pair can span the change of workload after it";
}

std::string passed_over(const search::BisectionReport& report) {
  const std::map<GoodOutcome, const char*> words{{GoodOutcome::alike, report.improvements ? "No worse" : "No better"},
                                                 {GoodOutcome::other_work, "With another workload"},
                                                 {GoodOutcome::failed, "Could not be measured"},
                                                 {GoodOutcome::undecided, "Undecided"}};
  std::string text;
  for (const auto& [outcome, word] : words) {
    std::vector<std::string> places;
    for (const GoodCandidate& one : report.good_search->tried) {
      if (one.outcome == outcome && one.commit != report.good) {
        places.push_back(std::to_string(one.back) + (one.tag.empty() ? "" : " (" + one.tag + ")"));
      }
    }
    text += places.empty() ? "" : fmt::format(" {}: {} back.", word, fmt::join(places, ", "));
  }
  return text;
}

std::string reason(const search::BisectionReport& report) {
  if (const GoodCandidate* good = taken(report)) {
    return fmt::format("Took {} as GOOD, {}, {} back (the limit is {}): {}.{}", short_hash(good->commit),
                       how_found(*good), counted(good->back, "commit"), report.good_search->limit,
                       why_taken(report, *good), passed_over(report));
  }
  const auto& [limit, tried, out_of_time] = *report.good_search;
  const bool is_limited = std::ranges::count(tried, limit, &GoodCandidate::back) > 0;
  return fmt::format("Undecided: found no GOOD for {} {}.{} {}", short_hash(report.bad),
                     out_of_time  ? "before the time ran out"
                     : is_limited ? "within " + counted(limit, "commit")
                                  : "as far back as its history goes",
                     passed_over(report),
                     out_of_time  ? "The same command goes on from here."
                     : is_limited ? "Name a GOOD, or raise --max-back."
                                  : "Name a GOOD if one lies between those, or lower --threshold.");
}

}  // namespace

std::string good_search_prose(const search::BisectionReport& report, Format format) {
  return report.good_search ? paragraph(reason(report), format) + (format == Format::table ? "\n" : "") : "";
}

Json good_search_json(const search::BisectionReport& report) {
  Json tried = Json::array();
  for (const GoodCandidate& one : report.good_search->tried) {
    tried.push_back({{"commit", one.commit},
                     {"back", one.back},
                     {"source", search::name_of(one.source)},
                     {"tag", or_null(one.tag)},
                     {"outcome", search::name_of(one.outcome)}});
  }
  const GoodCandidate* good = taken(report);
  return {{"source", good != nullptr ? Json(search::name_of(good->source)) : Json()},
          {"reason", reason(report)},
          {"limit", report.good_search->limit},
          {"tried", tried}};
}

}  // namespace cubisect::report
