#include "harness/search/guide.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>

#include "harness/search/halving.hpp"
#include "harness/stats/watch.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::search {
namespace {

/// A culprit and its parent must be built anyway, so among fewer candidates there is nothing to save.
constexpr std::size_t fewest_candidates = 5;
/// Reading the inputs of more takes longer than the few builds that halve them.
constexpr std::size_t most_candidates = 4096;

/// Those of the candidates after `low`, up to `high`. None where there are no weights.
std::span<const double> part_of(const std::vector<double>& weights, Position low, Position high) {
  return weights.empty() ? std::span<const double>() : std::span(weights).subspan(low + 1, high - low);
}

bool is_swept(double hint) { return hint > 1; }

bool is_pinned(double hint) { return hint > weight_of_stored_step; }

}  // namespace

std::string kernel_behind(const Comparison& ends, const MetricResult& moved, Change way) {
  if (const auto own = probes::kernel_of(moved.metric)) {
    return *own;
  }
  if (const auto parts = probes::segments(moved.metric); probes::is_exact(moved.metric) && parts.size() == 4) {
    const std::string instance = probes::decode_segment(parts[2]);
    return instance.substr(0, instance.find_first_of("<( "));
  }
  // A kernel that is watched has been followed for its own sake.
  std::pair<double, std::string> most;
  for (const MetricResult& result : ends.metrics) {
    const auto kernel = probes::kernel_of(result.metric);
    if (kernel && result.metric == probes::kernel_metric(*kernel, "time") && !result.watched && result.verdict == way &&
        !stats::is_total(moved.metric)) {
      most = std::max(most, {std::abs(*result.head - *result.base), *kernel});
    }
  }
  return most.second;
}

std::string architecture_of(const std::string& metric) {
  return std::string(probes::is_exact(metric) ? probes::segments(metric)[1].substr(std::string_view("sm_").size())
                                              : "");
}

void Guide::look_between(Position low, Position high) {
  const std::size_t count = high - low;
  if (kernel_.empty() || !replay_.options().asks_compiler || count < fewest_candidates ||
      std::ranges::any_of(part_of(hints(), low, high), is_pinned)) {
    return;
  }
  limits_.resize(line_.candidates.size(), most_candidates + 1);
  if (std::ranges::max(std::span(limits_).subspan(low + 1, count)) <= count) {
    return;
  }
  const Inspection* found = replay_.inspect({line_, low, high}, kernel_, architecture_of(metric_));
  if (found == nullptr) {
    return;
  }
  if (found->chances.size() != count + 1) {
    kernel_.clear();
    return;
  }
  chances_.resize(line_.candidates.size());
  for (Position position = low + 1; position <= high; ++position) {
    chances_[position] = found->chances[position - low];
    limits_[position] = found->is_crowded ? count / 4 : 0;
  }
}

std::vector<double> Guide::weights(Position low, Position high) const {
  if (std::ranges::any_of(part_of(hints(), low, high), is_pinned)) {
    std::vector<double> pinned(hints().size());
    std::ranges::transform(hints(), pinned.begin(), is_pinned);
    return pinned;
  }
  // Sweeps have measured, so they choose the part, and the compiler chooses within it.
  const bool has_swept_step = std::ranges::any_of(part_of(hints(), low, high), is_swept);
  std::vector<double> weights(chances_.size());
  for (Position position = low + 1; position <= high && !weights.empty(); ++position) {
    const double hint = hints().empty() ? 0 : hints()[position];
    weights[position] = has_swept_step && !is_swept(hint) ? 0 : chances_[position] * (1 + hint);
  }
  return std::ranges::any_of(weights, [](double weight) { return weight > 0; }) ? weights : hints();
}

std::optional<Position> Guide::sole_suspect(Position low, Position high) const {
  const auto is_suspect = [](double chance) { return chance > 0; };
  const auto position = static_cast<Position>(std::ranges::find_if(chances_, is_suspect) - chances_.begin());
  const bool is_alone = std::ranges::count_if(chances_, is_suspect) == 1 && position > low && position <= high &&
                        std::ranges::none_of(part_of(hints(), low, high), is_swept);
  return is_alone ? std::optional(position) : std::nullopt;
}

int Guide::builds_between(Position low, Position high) const {
  const auto suspects = std::ranges::count_if(part_of(chances_, low, high), [](double chance) { return chance > 0; });
  return suspects == 0 ? halvings(low, high) : std::min(halvings(low, high), 1 + halvings(0, suspects + 1));
}

}  // namespace cubisect::search
