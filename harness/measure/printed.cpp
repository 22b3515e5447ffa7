#include "harness/measure/printed.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <deque>
#include <fstream>
#include <optional>
#include <set>

#include "harness/base/error.hpp"
#include "harness/base/terminal.hpp"
#include "harness/measure/printed_number.hpp"
#include "probes/metric_path.hpp"
#include "probes/readers/lines.hpp"
#include "probes/units.hpp"

namespace cubisect::measure {
namespace {

/// Keeps a regex's first group, or without one its whole text, at its last match.
class LastMatch {
 public:
  explicit LastMatch(const std::string& regex) : pattern_(regex) {}

  void search(std::string_view printed) {
    if (is_plain_text(printed)) {
      search_line(printed);
      return;
    }
    const std::string lines = text_for_regex(printed, pattern_.pattern());
    for (std::size_t start = 0; start < lines.size();) {
      const std::size_t end = std::min(lines.find('\n', start), lines.size());
      search_line(std::string_view(lines).substr(start, end - start));
      start = end + 1;
    }
  }

  [[nodiscard]] const std::optional<Caught>& caught() const { return caught_; }

 private:
  void search_line(std::string_view line) {
    constexpr std::size_t reach = 60;
    const re2::StringPiece text(line.data(), line.size());
    std::array<re2::StringPiece, 2> parts;
    const int count = std::min(pattern_.NumberOfCapturingGroups(), 1) + 1;
    for (std::size_t from = 0;
         from < line.size() && pattern_.Match(text, from, line.size(), RE2::UNANCHORED, parts.data(), count);) {
      if (const re2::StringPiece group = parts[count - 1]; !parts[0].empty()) {
        const std::size_t start = (group.empty() ? parts[0] : group).data() - line.data();
        const std::size_t lead = std::min(start, reach);
        caught_ = {.before = std::string(line.substr(start - lead, lead)),
                   .text = std::string(group.begin(), group.end()),
                   .after = std::string(line.substr(start + group.size(), reach)),
                   .matches_before = group.data() != parts[0].data(),
                   .matches_after = group.end() != parts[0].end()};
      }
      from = parts[0].data() - line.data() + std::max<std::size_t>(parts[0].size(), 1);
    }
  }

  RE2 pattern_;
  std::optional<Caught> caught_;
};

}  // namespace

void read_printed(const flags::Benchmark& benchmark, const std::filesystem::path& log, Run& run) {
  std::deque<LastMatch> matches;
  for (const flags::OutputMetric& metric : benchmark.metrics) {
    matches.emplace_back(metric.regex);
  }
  if (!benchmark.workload.empty()) {
    matches.emplace_back(benchmark.workload);
  }
  const flags::Checks& checks = benchmark.checks;
  std::set<std::string_view> unseen(checks.must_appear.begin(), checks.must_appear.end());
  unseen.insert(checks.must_not_appear.begin(), checks.must_not_appear.end());
  if (matches.empty() && unseen.empty()) {
    return;
  }

  std::ifstream file(log, std::ios::binary);
  probes::LineReader lines(file, log, "check the disk");
  while (const auto line = lines.next()) {
    for (LastMatch& match : matches) {
      match.search(*line);
    }
    const std::string plain = is_plain_text(*line) ? "" : text_for_regex(*line, "");
    std::erase_if(unseen, [&](std::string_view text) {
      return line->find(text) != std::string_view::npos || plain.find(text) != std::string::npos;
    });
  }

  for (std::size_t n = 0; n < benchmark.metrics.size(); ++n) {
    const flags::OutputMetric& metric = benchmark.metrics[n];
    if (!matches[n].caught()) {
      throw Error(fmt::format("printed nothing that matches the regex of metric \"{}\"", metric.name),
                  "compare the regex with the end of the log; it is matched against one line at a time");
    }
    run.profile.metrics["output/" + probes::encode_segment(metric.name)] = printed_number(metric, *matches[n].caught());
  }
  run.workload = benchmark.workload.empty() ? "" : matches.back().caught().value_or(Caught{}).text;
  if (!benchmark.workload.empty() && !matches.back().caught()) {
    run.profile.warnings.push_back(
        fmt::format("the workload regex \"{}\" matches nothing that the program printed", benchmark.workload));
  }
  for (const std::string& text : checks.must_appear) {
    if (unseen.contains(text)) {
      run.failed_checks.push_back(fmt::format("did not print \"{}\"", text));
    }
  }
  for (const std::string& text : checks.must_not_appear) {
    if (!unseen.contains(text)) {
      run.failed_checks.push_back(fmt::format("printed \"{}\"", text));
    }
  }
}

std::optional<Failure> PrintedUnits::conform(const flags::Benchmark& benchmark, Run& run) {
  for (const flags::OutputMetric& wanted : benchmark.metrics) {
    const auto found = run.profile.metrics.find("output/" + probes::encode_segment(wanted.name));
    if (found == run.profile.metrics.end() || found->second.unit.empty()) {
      continue;
    }
    probes::Metric& metric = found->second;
    // Variants have series of their own, and may print other words.
    auto& units = first_[{benchmark.step.command, benchmark.step.env}];
    const std::string& first =
        units.try_emplace({benchmark.step.name, wanted.name, wanted.regex, wanted.unit}, metric.unit).first->second;
    const auto value = probes::value_in(metric, first);
    // A word that does not convert to the recipe's unit stands for it, as long as it stays the same.
    if (!value || (!wanted.unit.empty() && *value != metric.value)) {
      return Failure{
          .stage = "run",
          .message = fmt::format("printed metric \"{}\" in {}, which cannot be converted to the {} of other runs",
                                 wanted.name, metric.unit, first),
          .remedy = "let the metric's regex spell out one of the two"};
    }
    metric = {*value, wanted.unit.empty() ? first : wanted.unit, metric.better};
  }
  return std::nullopt;
}

}  // namespace cubisect::measure
