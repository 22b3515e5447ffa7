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
#include "probes/metric_path.hpp"
#include "probes/readers/lines.hpp"

namespace cubisect::measure {
namespace {

/// Keeps a regex's first group, or without one its whole text, at its last match.
class LastMatch {
 public:
  explicit LastMatch(const std::string& regex) : pattern_(regex) {}

  void search(std::string_view line) {
    const re2::StringPiece text(line.data(), line.size());
    std::array<re2::StringPiece, 2> parts;
    const int count = std::min(pattern_.NumberOfCapturingGroups(), 1) + 1;
    for (std::size_t from = 0;
         from < line.size() && pattern_.Match(text, from, line.size(), RE2::UNANCHORED, parts.data(), count);) {
      if (!parts[0].empty()) {
        caught_.emplace(parts[count - 1].begin(), parts[count - 1].end());
      }
      from = parts[0].data() - line.data() + std::max<std::size_t>(parts[0].size(), 1);
    }
  }

  [[nodiscard]] const std::optional<std::string>& caught() const { return caught_; }

 private:
  RE2 pattern_;
  std::optional<std::string> caught_;
};

probes::Metric to_metric(const flags::OutputMetric& wanted, const std::optional<std::string>& text) {
  if (!text) {
    throw Error(fmt::format("printed nothing that matches the regex of metric \"{}\"", wanted.name),
                "compare the regex with the end of the log; it is matched against one line at a time");
  }
  const auto value = probes::parse_number(*text);
  if (!value) {
    throw Error(fmt::format("printed \"{:.40}\" for metric \"{}\", which is no finite number", *text, wanted.name),
                "mend the program, or make the regex's first group catch only the number");
  }
  return {*value, wanted.unit, wanted.better};
}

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
    std::erase_if(unseen, [&](std::string_view text) { return line->find(text) != std::string_view::npos; });
  }

  for (std::size_t n = 0; n < benchmark.metrics.size(); ++n) {
    const flags::OutputMetric& metric = benchmark.metrics[n];
    run.profile.metrics["output/" + probes::encode_segment(metric.name)] = to_metric(metric, matches[n].caught());
  }
  run.workload = benchmark.workload.empty() ? "" : matches.back().caught().value_or("");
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

}  // namespace cubisect::measure
