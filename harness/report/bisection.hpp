#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "harness/report/findings.hpp"
#include "harness/search/verdict.hpp"

namespace cubisect::report {

/// Something that differs between a culprit and its parent, or that tellingly does not.
struct Reason {
  using Value = std::variant<double, std::string>;

  std::string kind;
  Value before;
  Value after;
  std::string unit;    ///< Of numbers.
  std::string remark;  ///< For people only.
};

struct Explanation {
  std::vector<Reason> reasons;
  std::vector<std::string> files;  ///< That the commit touched.
};

struct SeriesBisection {
  SeriesName series;
  search::Verdict verdict;
  std::map<std::string, Explanation> explanations;        ///< By culprit.
  std::map<std::string, std::vector<WrongResult>> wrong;  ///< By commit.
  std::map<std::string, std::string> failures;            ///< By commit: why it could not be measured.
  std::vector<std::string> selection;                     ///< Arguments that make `compare` measure this series.
};

struct BisectionReport {
  std::string good;
  std::string bad;
  bool improvements = false;
  std::vector<SeriesBisection> series;
  std::map<std::string, std::string> subjects;  ///< Of the commits that the verdicts name.
  std::vector<std::string> culprits;            ///< Of all series, oldest first.
  Effort effort;

  /// The weakest of the series' outcomes.
  [[nodiscard]] search::Outcome outcome() const;
};

[[nodiscard]] std::string render(const BisectionReport& report, Format format);

/// The formats that `render` chooses from.
[[nodiscard]] std::string bisection_json(const BisectionReport& report);
[[nodiscard]] std::string bisection_csv(const BisectionReport& report);

}  // namespace cubisect::report
