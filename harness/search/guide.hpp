#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "harness/search/replay.hpp"

namespace cubisect::search {

/// The kernel whose code may tell where a metric moved: its own, or for a printed figure the one that moved most with
/// it. Empty for none.
[[nodiscard]] std::string kernel_behind(const Comparison& ends, const MetricResult& moved, Change way);

/// Such as `80`, for a metric of machine code. Empty for any other, which stands for that of the card.
[[nodiscard]] std::string architecture_of(const std::string& metric);

/// Says where a search for one metric's steps should build first, from hints and from the compiler. It decides nothing.
class Guide {
 public:
  Guide(Replay& replay, Lines& lines, const Line& line, std::string metric, std::string kernel)
      : replay_(replay), lines_(lines), line_(line), metric_(std::move(metric)), kernel_(std::move(kernel)) {}

  /// Has the kernel compiled between two measured candidates, unless that could tell nothing new.
  void look_between(Position low, Position high);

  /// For `halfway`.
  [[nodiscard]] std::vector<double> weights(Position low, Position high) const;

  /// Whether the compiler named this very candidate, before it was measured.
  [[nodiscard]] bool points_at(Position position) const { return !chances_.empty() && chances_[position] == 1; }

  /// The only candidate that the compiler has named at all, if it lies in this gap.
  [[nodiscard]] std::optional<Position> sole_suspect(Position low, Position high) const;

  /// An estimate of the builds that it takes to get down to neighbours.
  [[nodiscard]] int builds_between(Position low, Position high) const;

 private:
  [[nodiscard]] const std::vector<double>& hints() const { return lines_.hints(line_, metric_); }

  Replay& replay_;
  Lines& lines_;
  const Line& line_;
  std::string metric_;
  std::string kernel_;
  std::vector<double> chances_;  ///< By position; empty until the compiler has said something.
  /// By position: a gap around it is inspected only if it has fewer candidates than this.
  std::vector<std::size_t> limits_;
};

}  // namespace cubisect::search
