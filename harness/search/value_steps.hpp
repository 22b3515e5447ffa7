#pragma once

#include <string>
#include <vector>

#include "harness/search/result.hpp"

// Fits what `bisect --over` has found among the steps that are stored, so that one step stays one change.
namespace cubisect::search {

/// What is known of the order of a variable's values: from this list, then from earlier ones, then from their numbers.
class ValueOrder {
 public:
  ValueOrder(std::vector<std::string> list, std::vector<std::vector<std::string>> earlier)
      : list_(std::move(list)), earlier_(std::move(earlier)) {}

  [[nodiscard]] ValueStep ends() const { return {.value = list_.back(), .previous = list_.front()}; }
  /// False too where it is unknown.
  [[nodiscard]] bool before(const std::string& one, const std::string& other) const;
  [[nodiscard]] bool holds(const ValueStep& outer, const ValueStep& inner) const;
  [[nodiscard]] bool overlap(const ValueStep& one, const ValueStep& other) const;

 private:
  [[nodiscard]] bool leads(const std::string& from, const std::string& to) const;

  std::vector<std::string> list_;
  std::vector<std::vector<std::string>> earlier_;
};

/// A stored step of the same variable, benchmark and machine, at any commit.
struct KnownStep {
  Finding finding;
  bool may_revise = false;  ///< The search is at its commit or a later one.
};

struct FittedSteps {
  std::vector<std::string> dismissed;  ///< Ids. They go first.
  std::vector<Finding> saved;
};

/// A search is complete if it has named a value for all that its ends differ by.
[[nodiscard]] FittedSteps fit_steps(const ValueOrder& order, const std::vector<KnownStep>& known,
                                    const std::vector<Finding>& found, double threshold, bool is_complete);

/// Whether one of `found` may be this step.
[[nodiscard]] bool is_found_again(const ValueOrder& order, const Finding& step, const std::vector<Finding>& found);

/// Whether a pair of the step's two values shows that it is gone, in all its metrics.
[[nodiscard]] bool disproves(const Comparison& pair, const Finding& step);

}  // namespace cubisect::search
