#include "harness/base/text.hpp"
#include "harness/report/explanation.hpp"
#include "harness/report/json.hpp"
#include "harness/report/reasons.hpp"

namespace cubisect::report {
namespace {

Json hunks_json(const std::vector<Hunk>& hunks) {
  Json list = Json::array();
  for (const Hunk& hunk : hunks) {
    list.push_back({{"file", hunk.file},
                    {"start", hunk.start},
                    {"lines", hunk.lines},
                    {"kind", name_of(hunk.kind)},
                    {"old_file", hunk.old_file},
                    {"old_start", hunk.old_start},
                    {"old_lines", hunk.old_lines}});
  }
  return list;
}

Json ends_json(const std::optional<Interval>& interval) {
  return interval ? Json{interval->low, interval->high} : Json();
}

}  // namespace

Json explanation_json(const Explanation& explanation) {
  const std::optional<Recovery>& recovery = explanation.recovery;
  const bool is_checked = recovery && (recovery->has_checks || !recovery->failed_checks.empty());
  return {{"schema", 1},
          {"verdict", name_of(explanation.verdict)},
          {"benchmark", explanation.series.benchmark},
          {"variant", explanation.series.variant},
          {"base", explanation.base},
          {"commit", explanation.commit},
          {"metric", or_null(explanation.metric)},
          {"ratio", or_null(explanation.ratio)},
          {"interval", ends_json(explanation.interval)},
          {"reasons", reasons_json(explanation.reasons)},
          {"all_hunks", explanation.all_hunks},
          {"hunks", hunks_json(explanation.hunks)},
          {"dependents", hunks_json(explanation.dependents)},
          {"patch", or_null(valid_utf8(explanation.patch) == explanation.patch ? explanation.patch : "")},
          {"patch_file", or_null(explanation.patch_file)},
          {"commands", explanation.commands},
          {"recovers", recovery ? Json(recovery->share) : Json()},
          {"recovers_interval", recovery ? ends_json(recovery->interval) : Json()},
          {"checks_hold", is_checked ? Json(recovery->failed_checks.empty()) : Json()},
          {"tip", or_null(explanation.tip)},
          {"applies_at_tip", explanation.tip.empty() ? Json() : Json(explanation.applies_at_tip)},
          {"code", reasons_json(explanation.code)},
          {"lines", reasons_json(explanation.lines)},
          {"host", reasons_json(explanation.host)},
          {"summaries",
           {{"code", or_null(explanation.code.summary)},
            {"lines", or_null(explanation.lines.summary)},
            {"host", or_null(explanation.host.summary)}}},
          {"remarks", explanation.remarks},
          {"builds", explanation.effort.builds},
          {"compiles", explanation.effort.compiles},
          {"runs", explanation.effort.runs}};
}

}  // namespace cubisect::report
