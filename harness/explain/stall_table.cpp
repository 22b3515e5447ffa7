#include "harness/explain/stall_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "harness/base/error.hpp"
#include "harness/explain/line_match.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::explain {
namespace {

constexpr std::size_t max_slower_lines = 5;
constexpr std::size_t max_hottest_lines = 12;
constexpr double least_slower_share = 0.05;
constexpr double least_hottest_share = 0.01;
/// A line's growth must be this many standard deviations of its counts.
constexpr double least_significance = 4;

using CauseAmounts = std::map<StallCause, double>;

double sum_of(const CauseAmounts& causes) {
  double sum = 0;
  for (const auto& [cause, amount] : causes) {
    sum += amount;
  }
  return sum;
}

double sum_of(const Charges& charges) {
  double sum = 0;
  for (const auto& [line, causes] : charges) {
    sum += sum_of(causes);
  }
  return sum;
}

void add_scaled(CauseAmounts& sum, const CauseAmounts& causes, double factor) {
  for (const auto& [cause, amount] : causes) {
    sum[cause] += factor * amount;
  }
}

Charges charge_instances(const SampledCode& side) {
  Charges all;
  for (const ListedKernel& instance : side.listing.kernels) {
    for (const auto& [line, causes] : charge_samples(instance, side.samples)) {
      add_scaled(all[line], causes, 1);
    }
  }
  return all;
}

LineCounts code_by_line(const Listing& listing) {
  LineCounts all;
  for (const ListedKernel& instance : listing.kernels) {
    all.merge(count_by_line(instance));
  }
  return all;
}

/// A statement that is split or rewritten takes its work to new lines. So these have grown only by what they take of
/// a resource beyond what the commit's other lines have lost of it.
void set_losses_against_new_lines(Charges& growth, const LineMatch& match, const std::vector<Hunk>& hunks) {
  std::map<Resource, double> lost;
  std::map<Resource, double> gained;
  for (const auto& [line, causes] : growth) {
    const bool is_edited = (line.line == 0 && !line.file.empty()) || hunk_that_added(hunks, line) != nullptr;
    for (const auto& [cause, share] : causes) {
      lost[cause.resource] += is_edited ? std::max(-share, 0.0) : 0;
      gained[cause.resource] += match.is_new(line) ? std::max(share, 0.0) : 0;
    }
  }
  for (auto& [line, causes] : growth) {
    for (auto& [cause, share] : causes) {
      if (match.is_new(line)) {
        share = share > 0 ? share * std::max(0.0, 1 - lost[cause.resource] / gained[cause.resource]) : 0;
      }
    }
  }
}

struct LineShare {
  SourceLine line;
  double share = 0;
  CauseAmounts causes;
  std::string kernel;

  /// The cells of `line_columns`: the resource that has most, and the stall that has most of that.
  [[nodiscard]] std::vector<ReasonValue> cells() const {
    std::map<Resource, double> resources;
    for (const auto& [cause, amount] : causes) {
      resources[cause.resource] += amount;
    }
    const Resource resource =
        std::ranges::max_element(resources, {}, [](const auto& one) { return one.second; })->first;
    const auto top = std::ranges::max_element(
        causes, {}, [&](const auto& one) { return std::pair(one.first.resource == resource, one.second); });
    return {line.file, static_cast<double>(line.line), 100 * share, std::string(plain_words(resource)),
            top->first.stall};
  }
};

std::vector<ReasonTable::Heading> line_columns() {
  return {{"file", ""}, {"line", ""}, {"share", probes::unit::percent}, {"cause", ""}, {"stall", ""}};
}

void keep_largest(std::vector<LineShare>& lines, double least_share, std::size_t count) {
  std::erase_if(lines, [&](const LineShare& one) { return one.line.file.empty() || one.share < least_share; });
  std::ranges::stable_sort(lines, std::greater{}, &LineShare::share);
  lines.resize(std::min(lines.size(), count));
}

std::string share_without_lines(double share, const char* of_what) {
  return share < least_slower_share
             ? ""
             : fmt::format(" Code that has no line in your files has {:.0f}% of {}.", 100 * share, of_what);
}

}  // namespace

std::optional<double> kernel_slowdown(const Comparison& comparison, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const MetricResult* total = comparison.find(probes::kernel_metric(name, "time"));
    const MetricResult* each = comparison.find(probes::kernel_metric(name, "time_per_launch"));
    if (total != nullptr && total->ratio && each != nullptr && each->ratio) {
      // More launches are no fault of a line. Fewer do the same work, unless a clock ended them.
      const double ratio = comparison.fixed_time ? *each->ratio : std::min(*each->ratio, *total->ratio);
      return ratio > 1.01 ? std::optional(ratio) : std::nullopt;
    }
  }
  return std::nullopt;
}

ReasonTable slower_lines(const SampledCode& base, const SampledCode& head, double ratio,
                         const std::vector<Hunk>& hunks) try {
  const Charges before = charge_instances(base);
  const Charges after = charge_instances(head);
  const double base_samples = sum_of(before);
  const double head_samples = sum_of(after);
  if (base_samples == 0 || head_samples == 0) {
    throw Error("the kernel ran too briefly to be sampled", "launch it more often");
  }
  const LineMatch match(code_by_line(base.listing), code_by_line(head.listing), hunks);
  Charges growth;  // In shares of the slowdown.
  std::map<SourceLine, double> variances;
  const auto add = [&](const SourceLine& line, const CauseAmounts& causes, double share_per_sample) {
    add_scaled(growth[line], causes, share_per_sample);
    variances[line] += sum_of(causes) * share_per_sample * share_per_sample;
  };
  for (const auto& [line, causes] : before) {
    add(match.after(line), causes, -1 / base_samples / (ratio - 1));
  }
  for (const auto& [line, causes] : after) {
    add(line, causes, ratio / head_samples / (ratio - 1));
  }
  set_losses_against_new_lines(growth, match, hunks);
  std::vector<LineShare> lines;
  double without_lines = 0;
  double grown = 0;
  for (const auto& [line, causes] : growth) {
    const double share = sum_of(causes);
    if (share > least_significance * std::sqrt(variances[line])) {
      without_lines += line.file.empty() ? share : 0;
      grown += share;
      lines.push_back({line, share, causes, ""});
    }
  }
  // Warps that have more to do wait less on other lines, so the lines that grew can add up to more than the slowdown.
  grown = std::max(grown, 1.0);
  without_lines /= grown;
  for (LineShare& one : lines) {
    one.share /= grown;
  }
  keep_largest(lines, least_slower_share, max_slower_lines);
  ReasonTable table{.summary = fmt::format("{}, in {:.0f} samples of the kernel before and {:.0f} after.",
                                           lines.empty() ? "No line stands out" : "These lines take longer",
                                           base_samples, head_samples) +
                               share_without_lines(without_lines, "the slowdown"),
                    .columns = line_columns()};
  std::ranges::transform(lines, std::back_inserter(table.rows), &LineShare::cells);
  return table;
} catch (const Error& error) {
  return {.summary = fmt::format("Stalls are not shown: {}; {}.", error.problem, error.remedy)};
}

ReasonTable hottest_lines(const SampledCode& run) {
  const auto all = static_cast<double>(run.samples.taken - run.samples.lost);
  std::vector<LineShare> lines;
  double without_lines = 1;
  for (const ListedKernel& instance : run.listing.kernels) {
    for (const auto& [line, causes] : charge_samples(instance, run.samples)) {
      if (!line.file.empty()) {
        lines.push_back({line, sum_of(causes) / all, causes, instance.instance});
        without_lines -= lines.back().share;
      }
    }
  }
  keep_largest(lines, least_hottest_share, max_hottest_lines);
  ReasonTable table{.summary = fmt::format("These lines take the kernels longest, in {:.0f} samples.", all) +
                               share_without_lines(without_lines, "them"),
                    .columns = line_columns()};
  table.columns.insert(table.columns.begin(), {"kernel", ""});
  for (const LineShare& line : lines) {
    auto& row = table.rows.emplace_back(line.cells());
    row.insert(row.begin(), line.kernel);
  }
  return table;
}

}  // namespace cubisect::explain
