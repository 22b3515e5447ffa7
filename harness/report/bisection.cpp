#include "harness/report/bisection.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <set>
#include "harness/base/text.hpp"
#include "harness/report/commands.hpp"
#include "harness/report/fit.hpp"
#include "harness/report/good_search.hpp"
#include "harness/report/origin.hpp"
#include "harness/report/reasons.hpp"
#include "harness/report/text.hpp"
#include "harness/report/work.hpp"
#include "probes/metric_path.hpp"
#include "probes/timer_path.hpp"

namespace cubisect::report {
namespace {

using search::BisectVerdict;

constexpr std::size_t listed = 8;

std::string in_words(const std::string& metric) {
  const auto timer = probes::timer_of(metric);
  if (timer && metric.ends_with("/time")) {
    return "the timer " + *timer;
  }
  const auto parts = probes::segments(metric);
  const auto kernel = probes::kernel_of(metric);
  if (const auto instance = probes::instance_of(metric); instance && parts.back() == "time_per_launch") {
    return "each launch of " + shortened(without_namespace(*instance), name_width);
  }
  if (kernel && parts.back() == "weighted_time_per_launch") {
    return fmt::format("the launches of {}, weighted by time,", shortened(*kernel, name_width));
  }
  if (kernel && parts.back().ends_with("time_per_launch") && (parts.size() == 3 || parts[2] == "shape")) {
    return fmt::format("each launch of {}{}", shortened(*kernel, name_width),
                       parts.size() == 3 ? "" : fmt::format(" ({})", parts[3]));
  }
  if (const auto stage = probes::stage_of(metric); kernel && stage && parts.back() == "time") {
    return fmt::format("the stage {} of {}", *stage, shortened(*kernel, name_width));
  }
  if (parts.front() == "range" && parts.back().starts_with("span")) {
    return (probes::is_range_span(metric) ? "the range " : "each opening of the range ") +
           shortened(probes::decode_segment(parts[1]), name_width);
  }
  if (kernel && parts.back() == "period") {
    return "the loop around " + shortened(*kernel, name_width);
  }
  return metric == "untraced/span" ? "the elapsed time" : shortened(metric_name(metric), name_width);
}

std::string changes_of(const std::vector<MetricResult>& results) {
  std::vector<std::string> texts;
  texts.reserve(results.size());
  for (const MetricResult& result : results) {
    texts.push_back(shortened(metric_name(result.metric), name_width) + " " +
                    (result.ratio ? change(*result.ratio) : verdict_word(result)));
  }
  return some_of(texts, listed / 2 + 1);
}

/// Writes one series' verdict for people.
class Prose {
 public:
  Prose(const search::BisectionReport& report, const search::SeriesBisection& series, Format format)
      : report_(report), series_(series), result_(series.result), format_(format) {}

  std::string text() && {
    if (report_.series.size() > 1) {
      say(fmt::format("{}: {}", series_.series.label(), search::name_of(result_.verdict)));
    }
    for (const std::string& line : result_.ends ? work_preamble(*result_.ends) : std::vector<std::string>()) {
      say(line);
    }
    accounts();
    std::ranges::for_each(result_.culprits, [this](const auto& found) { culprit(found); });
    std::ranges::for_each(result_.ranges, [this](const auto& found) { range(found); });
    obstacles();
    asides();
    return std::move(text_);
  }

 private:
  void say(const std::string& sentence) { text_ += paragraph(sentence, format_); }
  [[nodiscard]] bool is_exact() const { return series_.series.is_exact(); }
  [[nodiscard]] const char* sought_word() const {
    if (is_exact()) {
      return report_.improvements ? "smaller" : "larger";
    }
    return report_.improvements ? "faster" : "slower";
  }
  void gap() { text_ += text_.empty() || text_.ends_with("\n\n") ? "" : "\n"; }

  [[nodiscard]] const char* noun() const { return report_.over ? "value" : "commit"; }
  [[nodiscard]] std::string brief(const std::string& commit) const {
    return report_.over ? report_.over->name + "=" + commit : short_hash(commit);
  }
  [[nodiscard]] std::string named(const std::string& commit) const {
    return report_.over ? brief(commit) : fmt::format("{} \"{}\"", brief(commit), report_.subjects.at(commit));
  }

  [[nodiscard]] std::string step_of(const std::string& who, const MetricResult& step) const {
    const char* with = who == "it" ? "with" : "With";
    return is_exact() ? fmt::format("{} {}, {} {}", with, who, in_words(step.metric), size_of_change(step))
                      : fmt::format("{} made {} {}", who, in_words(step.metric), size_of_change(step));
  }

  [[nodiscard]] std::string what_accounts(const search::Account& account) const {
    const std::string& metric = account.change.metric;
    std::set<std::string> guilty;
    for (const search::Culprit& culprit : result_.culprits) {
      if (culprit.failure.empty() &&
          (result_.accounts.size() == 1 || !result_.kernels.added.empty() || culprit.change.metric == metric ||
           std::ranges::count(culprit.also, metric, &MetricResult::metric) > 0)) {
        guilty.insert(culprit.commit);
      }
    }
    const auto commits = std::ssize(guilty);
    const auto ranges = std::ranges::count(result_.ranges, metric, &search::Range::metric);
    if (!account.adds_up && account.explained == 1.0) {
      return fmt::format("{} been found{}.", commits > 0 ? "Not all of it has" : "Nothing has",
                         result_.verdict == BisectVerdict::undecided ? " yet" : "");
    }
    if (!account.adds_up) {
      return fmt::format("What was found comes to {}, which does not account for it.", change(*account.explained));
    }
    if (result_.verdict == BisectVerdict::no_change && !result_.excused.empty()) {
      return fmt::format("No {} is to blame.", noun());
    }
    if (commits + ranges == 0) {
      return account.scatter > 0
                 ? fmt::format("No step lasts: builds of like code scatter by {:.1f}% here.", 100 * account.scatter)
             : result_.verdict == BisectVerdict::no_change ? "New runs did not bear that out."
                                                           : fmt::format("The {}s below account for it.", noun());
    }
    const std::string parts = (commits > 0 ? counted(commits, noun()) : "") +
                              (commits > 0 && ranges > 0 ? " and " : "") + (ranges > 0 ? counted(ranges, "range") : "");
    return fmt::format("{} account{} for it{}.", parts, commits + ranges == 1 ? "s" : "",
                       !result_.taken_back.empty() ? ", less what was taken back"
                       : !result_.excused.empty()  ? ", beside what does not count"
                                                   : "");
  }

  /// The first metric of each part with one workload, and any other that does not add up.
  void accounts() {
    std::set<std::string> told;
    for (const search::Account& account : result_.accounts) {
      if (account.explained && (told.insert(account.to).second || !account.adds_up)) {
        const std::string to = account.to == result_.last_built ? report_.bad : account.to;
        say(fmt::format("From {} to {}, {} {}{}. {}", brief(account.from), brief(to), in_words(account.change.metric),
                        is_exact()             ? ""
                        : account.change.ratio ? "got "
                                               : "did ",
                        size_of_change(account.change), what_accounts(account)));
      }
    }
    if (result_.verdict == BisectVerdict::no_change && told.empty()) {
      say(fmt::format("No change: {} is no {} than {} in any watched metric{}. The {}s between them were not searched.",
                      brief(report_.bad), sought_word(), brief(result_.start),
                      result_.workload_steps.empty() ? "" : ", but for its workload", noun()));
    }
    for (const Finding& step : series_.stored) {
      say(fmt::format("The database has a step between them: {}{} \"{}\", {} {} ({}).",
                      step.spans_commits() ? "from " + short_hash(step.base) + " to " : "",
                      short_hash(step.commit.hash), step.commit.subject, in_words(step.metrics.front().metric),
                      size_of_move(step.metrics.front()), name_of(step.state)));
    }
    if (!told.empty()) {
      gap();
    }
  }

  void inside(const search::Culprit& culprit) {
    if (!culprit.inner.empty()) {
      say(fmt::format("It comes from {}.", describe(culprit.inner)));
    }
  }

  void culprit(const search::Culprit& culprit) {
    if (!culprit.failure.empty()) {
      say(fmt::format("{} is the first that fails: {}. It does so again, while {} passes.", named(culprit.commit),
                      culprit.failure, report_.over ? brief(culprit.parent) : "its parent"));
      inside(culprit);
      if (culprit.merge) {
        say(fmt::format("It came in with the merge {}.", named(*culprit.merge)));
      }
      gap();
      return;
    }
    const MetricResult& step = culprit.change;
    say(step_of(named(culprit.commit), step));
    inside(culprit);
    const InnerCommit* inner = culprit.inner.empty() ? nullptr : &culprit.inner.back();
    Table table{{"", brief(inner != nullptr ? inner->parent : culprit.parent),
                 brief(inner != nullptr ? inner->commit : culprit.commit), ""}};
    if (culprit.is_mixed) {
      table.headings = {"", "without that part", "with it", ""};
    } else if (inner != nullptr && inner->is_dropped) {
      std::swap(table.headings[1], table.headings[2]);
    }
    table.rows.push_back({probes::decode_segment(probes::segments(step.metric).back()),
                          optional_cell(step.base, step.unit), optional_cell(step.head, step.unit), ""});
    std::ranges::move(reason_rows(culprit.reasons), std::back_inserter(table.rows));
    // Among the reasons for a change in machine code is its own figure.
    if (is_exact() && std::ranges::count(table.rows, table.rows.front().front().text,
                                         [](const auto& row) { return row.front().text; }) > 1) {
      table.rows.erase(table.rows.begin());
    }
    for (auto& row : table.rows) {
      row.front().text.insert(0, format_ == Format::table ? "  " : "");
    }
    gap();
    text_ += render(table, format_) + "\n";
    if (culprit.merge_is_guilty) {
      say("The merge itself is the culprit: nothing in its branch accounts for that.");
    }
    if (culprit.merge && *culprit.merge != culprit.commit) {
      say(fmt::format("It came in with the merge {}.", named(*culprit.merge)));
    }
    if (culprit.cause != search::Cause::code) {
      const std::map<search::Cause, const char*> causes{
          {search::Cause::flags, "the new flags are the cause, not the code"},
          {search::Cause::both, "the new flags and the code each cause a part"},
          {search::Cause::unknown, "running it with its parent's flags did not show which is the cause"}};
      say(fmt::format("The flag table changes at this commit: {}.", causes.at(culprit.cause)));
    }
    if (!culprit.also.empty()) {
      say(fmt::format("With it: {}.", changes_of(culprit.also)));
    }
    if (!culprit.files.empty()) {
      say(fmt::format("It touched {}.", some_of(culprit.files)));
    }
    std::ranges::for_each(culprit.remarks, [this](const std::string& remark) { say(remark); });
    gap();
  }

  void range(const search::Range& range) {
    const std::string count = counted(range.commits.size(), noun());
    const std::string metric = range.metric.empty() ? "the watched metrics" : metric_name(range.metric);
    const std::string size = range.ratio ? " by " + change(*range.ratio) : "";
    if (range.why == search::Why::unexplained) {
      say(fmt::format("{} of the change in {} stays unexplained, {}.", change(*range.ratio), metric,
                      range.commits.size() == 1 ? "at " + named(range.commits.front()) : "among " + count));
      gap();
      return;
    }
    if (!range.failure.empty()) {
      say(fmt::format("{}ne of {} is the first that fails: {}.",
                      range.why == search::Why::hidden ? "O" : "Undecided: o", count, range.failure));
    } else if (range.why == search::Why::scatter) {
      say(fmt::format("One of {} changed {}{}. Builds scatter too much to tell which:", count, metric, size));
    } else if (range.why == search::Why::hidden) {
      say(fmt::format("One of {} changed {}{}. They cannot be told apart, as only the last can be measured:", count,
                      metric, size));
    } else if (range.why == search::Why::slope) {
      say(fmt::format("{} changed{} over {}, in steps that are each too small to name:", metric, size, count));
    } else if (result_.ends && result_.ends->pace_is_unclear) {
      say(fmt::format("Undecided on {}, among {}:", metric, count));
    } else {
      say(fmt::format("Undecided on {}. With more --max-runs or --max-time, the search would go on among {}:", metric,
                      count));
    }
    for (std::size_t n = 0; n < range.commits.size(); ++n) {
      if (n < listed / 2 || n + listed / 2 >= range.commits.size()) {
        say("  " + named(range.commits[n]));
      } else if (n == listed / 2) {
        say("  ...");
      }
    }
    if (range.merge) {
      say(fmt::format("They came in with the merge {}.", named(*range.merge)));
    }
    gap();
  }

  void obstacles() {
    if (result_.failed_end) {
      say(
          fmt::format("Undecided: {} is an end of the range, and cannot be measured. Choose a {} near it that can "
                      "or, if it fails only now and then, give the step `retries`.",
                      named(*result_.failed_end), noun()));
    }
    for (const search::Vanished& vanished : result_.vanished) {
      const std::size_t count = vanished.commits.size();
      say(fmt::format("Undecided: {} {} {} {}. Leave out --kernel and --metric to judge it through the total.",
                      vanished.metric, vanished.appeared ? "first appears" : "vanishes",
                      count == 1 ? "at" : fmt::format("in one of {} up to", counted(count, noun())),
                      named(count == 0 ? report_.bad : vanished.commits.back())));
    }
    for (const std::string& glob : result_.unmatched) {
      say(fmt::format("Undecided: no metric fits {}. `cubisect {}` lists them.", glob,
                      report_.over ? "query 'SELECT DISTINCT metric FROM samples'" : "show " + brief(report_.bad)));
    }
    for (const auto& [commit, checks] : series_.result.wrong) {
      say(fmt::format("{} gives a wrong result: {}.", named(commit), checks.front().what));
    }
    for (const auto& [commit, message] : series_.result.failures) {
      if (std::ranges::none_of(result_.culprits,
                               [&, message = message](const auto& culprit) { return culprit.failure == message; })) {
        say(fmt::format("{} could not be measured: {}.", named(commit), message));
      }
    }
  }

  void asides() {
    if (result_.start != report_.good) {
      say(fmt::format("{} is no ancestor of {}, so the search started from their merge base, {}.", brief(report_.good),
                      brief(report_.bad), brief(result_.start)));
    }
    for (const search::WorkloadStep& step : result_.workload_steps) {
      say(fmt::format("{} changes the workload{}, so it is not blamed{}.", named(step.commit),
                      step.declared ? "" : " by the program's own output",
                      step.moved.empty() ? "" : " for " + changes_of(step.moved)));
    }
    for (const search::Culprit& gain : result_.taken_back) {
      say(fmt::format("{} took some back: {}.", named(gain.commit), step_of("it", gain.change)));
    }
    for (const search::Culprit& step : result_.excused) {
      say(fmt::format("{}. {}", step_of(named(step.commit), step.change), step.remarks.front()));
    }
    for (const auto& [first, second, is_revert] : result_.cancelled) {
      say(fmt::format("{}, but {} {}, so neither is blamed.", step_of(named(first.commit), first.change),
                      named(second.commit), is_revert ? "reverts it" : "cancels that"));
    }
    kernel_changes(result_.kernels);
    for (const std::string& line : result_.ends ? work_remarks(*result_.ends) : std::vector<std::string>()) {
      say(line);
    }
    std::vector<const MetricResult*> all;
    std::ranges::transform(result_.moved, std::back_inserter(all), [](const MetricResult& one) { return &one; });
    std::vector<MetricResult> moved;
    std::ranges::transform(worth_listing(all, result_.ends ? result_.ends->regridded : std::set<std::string>()),
                           std::back_inserter(moved), [](const MetricResult* one) { return *one; });
    if (!moved.empty() && result_.culprits.empty()) {
      say(fmt::format("Between the ends, these moved: {}.", changes_of(moved)));
    }
  }

  void kernel_changes(const search::KernelChanges& kernels) {
    std::vector<std::string> parts;
    if (kernels.renamed() || kernels.split()) {
      parts.push_back(fmt::format("{} seems to have been {} {}", kernels.removed.front(),
                                  kernels.renamed() ? "renamed to" : "split into", some_of(kernels.added)));
    } else {
      for (const auto& [verb, names] : {std::pair{"removed", &kernels.removed}, {"added", &kernels.added}}) {
        if (!names->empty()) {
          parts.push_back(fmt::format("{} {}", verb, some_of(*names)));
        }
      }
    }
    if (!parts.empty()) {
      say(
          fmt::format("Kernels that only one end has: {}. One that was renamed is followed, and others are judged "
                      "through the total.",
                      fmt::join(parts, "; ")));
    }
  }

  const search::BisectionReport& report_;
  const search::SeriesBisection& series_;
  const search::SearchResult& result_;
  Format format_;
  std::string text_;
};

}  // namespace

std::string render(const search::BisectionReport& report, Format format) {
  if (format == Format::json) {
    return bisection_json(report);
  }
  if (format == Format::csv) {
    return bisection_csv(report);
  }
  std::string text = good_search_prose(report, format);
  std::vector<std::string> checks;
  for (const search::SeriesBisection& series : report.series) {
    text += Prose(report, series, format).text();
    text += text.ends_with("\n\n") ? "" : "\n";
    for (const search::Culprit& culprit : series.result.culprits) {
      const auto& over = report.over;
      std::string check =
          over ? values_command({over->name, culprit.commit, culprit.parent}, over->commit, culprit.change.metric,
                                series.selection)
               : compare_command(culprit.parent, culprit.commit, culprit.change.metric, series.selection);
      if (std::ranges::count(checks, check) == 0) {
        checks.push_back(std::move(check));
      }
    }
  }
  if (!report.series.empty()) {
    text += report.over ? counted(report.over->values.size(), "value")
                        : counted(report.series.front().result.commits, "commit");
    text +=
        report.over && !report.over->commit.empty() ? fmt::format(" at {}, ", short_hash(report.over->commit)) : ", ";
  }
  text += effort_text(report.effort) + ".";
  if (checks.empty()) {
    return text + "\n";
  }
  if (format == Format::markdown) {
    return text + " Check it:\n\n" + markdown_block(fmt::format("{}", fmt::join(checks, "\n")));
  }
  return text +
         terminal_text(fmt::format(" Check it:{}{}\n", checks.size() == 1 ? " " : "\n  ", fmt::join(checks, "\n  ")));
}

}  // namespace cubisect::report
