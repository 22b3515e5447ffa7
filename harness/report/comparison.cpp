#include "harness/report/comparison.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "harness/base/text.hpp"
#include "harness/report/json.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/reasons.hpp"
#include "harness/report/text.hpp"
#include "harness/report/work.hpp"

namespace cubisect::report {
namespace {

constexpr std::size_t unwatched_rows = 12;

bool is_wrong(const Comparison& series, const MetricResult& result) {
  return std::ranges::count(series.wrong, result.metric, &WrongResult::metric) > 0;
}

std::string verdict_of(const Comparison& series, const MetricResult& result) {
  return is_wrong(series, result) ? "wrong" : name_of(result.verdict);
}

bool decides(const Comparison& series, const MetricResult& result) {
  return result.watched || is_wrong(series, result);
}

bool moved(const MetricResult& result) { return result.verdict != Change::same && result.verdict != Change::undecided; }

/// The series' own, after the one that unpaired runs call for.
std::vector<std::string> caveats(const Comparison& series) {
  std::vector<std::string> lines = series.remarks;
  std::ranges::move(work_remarks(series), std::back_inserter(lines));
  for (const MetricResult& result : series.metrics) {
    if (const SlowRuns& slow = result.slow;
        result.watched && slow.base != slow.head && (slow.decide || !result.only_if_clear)) {
      lines.push_back(fmt::format("{} had slow runs: {} of the head's {}, and {} of the base's. {}",
                                  metric_name(result.metric), slow.head, result.changes.size(), slow.base,
                                  slow.decide ? "Its figures are means." : "That may be chance."));
    }
  }
  if (!series.renamed.empty()) {
    const auto& [old_name, new_name] = *series.renamed.begin();
    lines.push_back(fmt::format(
        "{} is taken to be the former {}{}.", shortened(new_name, name_width), shortened(old_name, name_width),
        series.renamed.size() > 1 ? fmt::format(", and {} more likewise", series.renamed.size() - 1) : ""));
  }
  if (!series.origin.empty()) {
    lines.insert(lines.begin(),
                 fmt::format("The data is unpaired: {} against {} ({}), so a drift of the machine can pass "
                             "for a change.",
                             counted(series.base.runs, "imported run"), series.head.runs, series.origin));
  }
  return lines;
}

std::string workload_change(const Comparison& series) {
  if (!series.workload_change) {
    return "";
  }
  const auto& [rules, before, after] = *series.workload_change;
  return rules.empty() ? fmt::format(R"(The workload changed from "{}" to "{}")", before, after)
                       : fmt::format("Rule \"{}\" changes the workload between them", fmt::join(rules, "\" and \""));
}

std::string json(const ComparisonReport& report, bool all) {
  Json document{{"schema", 1},
                {"verdict", name_of(report.verdict)},
                {"base", report.base},
                {"head", report.head},
                {"paired", report.is_paired()}};
  for (const char* list : {"metrics", "moved", "reasons", "benchmarks"}) {
    document[list] = Json::array();
  }
  for (const Comparison& series : report.series) {
    for (const MetricResult& result : series.metrics) {
      Json entry = json_result(result);
      entry.update({{"verdict", verdict_of(series, result)},
                    {"watched", result.watched},
                    {"slow_runs", {{"base", result.slow.base}, {"head", result.slow.head}}}});
      if (all || decides(series, result)) {
        document["metrics"].push_back(in_series(series.series, entry));
      } else if (moved(result)) {
        document["moved"].push_back(in_series(series.series, entry));
      }
    }
    const auto add_reasons = [&](const std::vector<Reason>& reasons) {
      for (const Json& reason : reasons_json(reasons, "")) {
        document["reasons"].push_back(in_series(series.series, reason));
      }
    };
    add_reasons(series.reasons);
    std::ranges::for_each(series.further_reasons, add_reasons);
    Json wrong = Json::array();
    for (const WrongResult& check : series.wrong) {
      wrong.push_back(check.what);
      if (check.metric == text_check) {
        Json entry = json_result({.metric = text_check});
        entry.update({{"verdict", "wrong"}, {"watched", true}});
        document["metrics"].push_back(in_series(series.series, entry));
      }
    }
    Json launches = Json::array();
    for (const MetricResult* count : launch_changes(series)) {
      launches.push_back(
          {{"metric", count->metric}, {"base", count->base.value_or(0)}, {"head", count->head.value_or(0)}});
    }
    document["benchmarks"].push_back(in_series(series.series, {{"verdict", name_of(series.verdict)},
                                                               {"runs", series.runs},
                                                               {"disturbed_runs", series.disturbed_runs},
                                                               {"wrong", wrong},
                                                               {"reasons", reasons_json(series.reasons)},
                                                               {"remarks", caveats(series)},
                                                               {"launch_changes", launches},
                                                               {"fixed_time", series.fixed_time},
                                                               {"workload_change", or_null(workload_change(series))},
                                                               {"failure", or_null(series.why_failed())}}));
    if (!series.origin.empty()) {
      document["benchmarks"].back().update({{"base_runs", series.base.runs}, {"head_runs", series.head.runs}});
    }
  }
  document.update({{"builds", report.effort.builds}, {"runs", report.effort.runs}});
  return json_text(document);
}

std::string csv(const ComparisonReport& report, bool all) {
  Table table{{"benchmark", "variant", "machine", "metric", "unit", "base", "head", "ratio", "low", "high", "verdict"}};
  for (const Comparison& series : report.series) {
    const auto add = [&](const MetricResult& result, const std::string& verdict) {
      const auto& interval = result.interval;
      table.rows.push_back({series.series.benchmark, series.series.variant, series.series.machine, result.metric,
                            result.unit, optional_cell(result.base, ""), optional_cell(result.head, ""),
                            optional_cell(result.ratio, ""), interval ? Cell("", interval->low) : Cell(),
                            interval ? Cell("", interval->high) : Cell(), verdict});
    };
    for (const MetricResult& result : series.metrics) {
      if (all || decides(series, result)) {
        add(result, verdict_of(series, result));
      }
    }
    if (std::ranges::count(series.wrong, text_check, &WrongResult::metric) > 0) {
      add({.metric = text_check}, "wrong");
    }
  }
  return render(table, Format::csv);
}

std::vector<Cell> row(const Comparison& series, const MetricResult& result) {
  return {result.metric,
          optional_cell(result.base, result.unit),
          optional_cell(result.head, result.unit),
          result.ratio ? Cell(change(*result.ratio), *result.ratio) : Cell(),
          result.interval ? change(result.interval->low) + " to " + change(result.interval->high) : "",
          is_wrong(series, result) ? "wrong"
          : result.watched         ? verdict_word(result)
                                   : "not watched"};
}

std::string headline(const ComparisonReport& report, const Comparison& series) {
  std::map<Verdict, std::string> phrases{{Verdict::wrong, "{0} gives a wrong result, against {1}"},
                                         {Verdict::failed, "{0} could not be compared with {1}"},
                                         {Verdict::workload, "{0} does other work than {1}"},
                                         {Verdict::slower, "{0} is slower than {1}"},
                                         {Verdict::faster, "{0} is faster than {1}"},
                                         {Verdict::same, "{0} is as fast as {1}"},
                                         {Verdict::undecided, "undecided whether {0} is slower than {1}"}};
  if (series.series.is_exact()) {
    phrases[Verdict::slower] = "machine code grew from {1} to {0}";
    phrases[Verdict::faster] = "machine code shrank from {1} to {0}";
    phrases[Verdict::same] = "nothing that is watched grew from {1} to {0}";
    phrases[Verdict::undecided] = "undecided whether machine code grew from {1} to {0}";
  }
  return series.series.label() + ": " +
         fmt::format(fmt::runtime(phrases.at(series.verdict)), report.head_label, report.base_label) +
         doubt_about_gain(series);
}

std::vector<std::string> remarks(const Comparison& series) {
  std::vector<std::string> lines = caveats(series);
  for (const WrongResult& check : series.wrong) {
    lines.push_back("Wrong: " + check.what + ".");
  }
  if (series.failure) {
    lines.push_back(series.why_failed() + ".");
  }
  if (series.workload_change) {
    lines.push_back(workload_change(series) +
                    ", so a change is no regression. `cubisect bisect` checks both sides of it.");
  }
  for (const std::string& glob : series.unmatched) {
    lines.push_back(fmt::format("No metric fits {}; --all lists them.", glob));
  }
  if (!series.origin.empty() && series.verdict == Verdict::undecided) {
    lines.emplace_back(
        std::min(series.base.runs, series.head.runs) < 2
            ? "One run of a side shows nothing of the noise, so there is no verdict. Import more of each."
            : "More imported runs or a wider --threshold may settle it.");
  } else if (series.verdict == Verdict::undecided && series.series.is_exact() && series.runs > 0) {
    lines.emplace_back("The two sides do not both have the watched kernels and architectures.");
  } else if (series.verdict == Verdict::undecided && series.unmatched.empty() && !series.pace_is_unclear) {
    lines.push_back(
        fmt::format("It stopped after {}; a verdict usually takes {} or more. A higher --max-runs or --max-time, a "
                    "wider --threshold or a quieter machine may settle it.",
                    counted(series.runs / 2, "pair"), series.request.min_pairs));
  }
  if (series.disturbed_runs > 0) {
    lines.push_back(fmt::format("{} of {} were disturbed.", series.disturbed_runs, counted(series.runs, "run")));
  }
  return lines;
}

std::string section(const ComparisonReport& report, const Comparison& series, Format format, bool all,
                    std::size_t width) {
  Table table{{"metric", report.base_label, report.head_label, "change", "interval", "verdict"}};
  std::vector<const MetricResult*> deciding;
  std::vector<const MetricResult*> others;
  std::size_t unchanged = 0;
  for (const MetricResult& result : series.metrics) {
    if (all || is_wrong(series, result) || (result.watched && result.verdict != Change::same)) {
      deciding.push_back(&result);
    } else if (result.watched) {
      ++unchanged;
    } else if (moved(result)) {
      others.push_back(&result);
    }
  }
  // The metric that the reasons are about comes first.
  std::ranges::stable_partition(deciding, [&](const MetricResult* result) {
    return !all && !series.reasons.empty() && result->metric == series.reasons.front().metric;
  });
  others = worth_listing(std::move(others), series.regridded);
  others.resize(std::min(others.size(), unwatched_rows));
  for (const auto* results : {&deciding, &others}) {
    for (const MetricResult* result : *results) {
      table.rows.push_back(row(series, *result));
    }
  }
  std::string text;
  for (const std::string& line : work_preamble(series)) {
    text += paragraph(line, format);
  }
  text += paragraph(headline(report, series), format);
  if (series.series.is_exact()) {
    table = without_empty_columns(std::move(table));
  }
  if (!table.rows.empty()) {
    text +=
        (format == Format::table ? "\n" : "") + render(all ? table : fitted(table, width, {"interval"}), format) + "\n";
  }
  const auto add_why = [&](const std::vector<Reason>& reasons) {
    if (const auto rows = reason_rows(reasons); !rows.empty()) {
      const std::string title = "why " + metric_name(reasons.front().metric);
      Table why = fitted({{title, report.base_label, report.head_label, ""}, rows}, width, {""});
      // Two titles that are cut may read alike.
      if (why.headings.front() != title) {
        text += paragraph(shortened(title, std::max(width, name_width)), format);
        why.headings.front().clear();
      }
      text += render(why, format) + "\n";
    }
  };
  add_why(series.reasons);
  std::ranges::for_each(series.further_reasons, add_why);
  for (const std::string& remark : remarks(series)) {
    text += paragraph(remark, format);
  }
  if (unchanged > 0) {
    text += paragraph(
        fmt::format("{} stayed the same; --all shows every metric.", counted(unchanged, "watched metric")), format);
  }
  return text;
}

}  // namespace

std::string render(const ComparisonReport& report, Format format, bool all, std::size_t width) {
  if (format == Format::json) {
    return json(report, all);
  }
  if (format == Format::csv) {
    return csv(report, all);
  }
  std::string text;
  for (const Comparison& series : report.series) {
    text += (text.empty() || format == Format::markdown ? "" : "\n") + section(report, series, format, all, width);
  }
  if (constexpr std::size_t room = comment_limit - 200; format == Format::markdown && text.size() > room) {
    text.resize(text.rfind('\n', room));
    text += fmt::format("\n\nThe rest is left out to fit in a comment. The verdict over all is: {}.\n\n",
                        name_of(report.verdict));
  }
  if (!report.is_paired()) {
    return text + paragraph("Nothing was built or run; --measure does that.", format);
  }
  return text + paragraph(effort_text(report.effort) + ".", format);
}

}  // namespace cubisect::report
