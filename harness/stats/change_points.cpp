// All of it works on logarithms: estimate the noise, set spikes aside, cut the rest into levels, describe each cut.
#include "harness/stats/change_points.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/stats/estimate.hpp"
#include "harness/stats/partition.hpp"

namespace cubisect::stats {
namespace {

using Stretch = std::span<const Point>;

/// Stands in for no noise at all, and absorbs rounding.
constexpr double least_deviation = 1e-9;

double square(double value) { return value * value; }

std::vector<double> logarithms(std::span<const double> values) {
  std::vector<double> logs(values.size());
  std::ranges::transform(values, logs.begin(), [](double value) { return std::log(value); });
  return logs;
}

/// Half the squared difference of each two neighbours, smallest first. Within a level, their mean is the variance.
std::vector<double> neighbour_variances(std::span<const double> logs) {
  std::vector<double> variances;
  for (std::size_t i = 1; i < logs.size(); ++i) {
    variances.push_back(square(logs[i] - logs[i - 1]) / 2);
  }
  std::ranges::sort(variances);
  return variances;
}

/// Takes in differences from the smallest up, until one is too large to be like the rest: a step or a spike.
Noise noise_below_jumps(const std::vector<double>& variances, const Noise& prior) {
  constexpr std::size_t fewest_to_tell = 5;
  const std::size_t surely_noise = variances.size() < fewest_to_tell ? 0 : variances.size() / 4 + 1;
  Noise noise = prior;
  for (std::size_t i = 0; i < variances.size(); ++i) {
    // In standard deviations. A few small differences may be small by luck.
    const double limit = 3.5 + 48 / square(std::max(noise.freedom, 1.0));
    if (i >= surely_noise && variances[i] > square(limit) * noise.variance) {
      break;
    }
    noise = pooled(noise, {variances[i], 1});
  }
  return noise;
}

Noise noise_of(std::span<const double> logs, double run_noise) {
  constexpr double run_noise_freedom = 6;
  constexpr double fewest_habitual_jumps = 30;
  constexpr double habitual_share = 0.4;
  const Noise prior{square(run_noise), run_noise > 0 ? run_noise_freedom : 0};
  const std::vector<double> variances = neighbour_variances(logs);
  const Noise noise = noise_below_jumps(variances, prior);

  // Where a series jumps all the time, as between two modes, the jumps are its noise.
  const auto count = static_cast<double>(variances.size());
  const double jumps = count - (noise.freedom - prior.freedom);
  if (jumps >= std::max(fewest_habitual_jumps, habitual_share * count)) {
    return {std::reduce(variances.begin(), variances.end()) / count, count};
  }
  return noise;
}

/// Each value with the series' noise, or with that of its surroundings where they are clearly noisier.
std::vector<Point> points_of(std::span<const double> logs, const Noise& noise) {
  constexpr std::size_t window = 32;
  constexpr double clearly_noisier = 3;  // In variance.
  std::vector<Point> points;
  points.reserve(logs.size());
  const std::size_t windows = std::max<std::size_t>(logs.size() / window, 1);
  for (std::size_t i = 0; i < windows; ++i) {
    const auto part = logs.first(logs.size() * (i + 1) / windows).subspan(points.size());
    const double local = windows > 1 ? noise_below_jumps(neighbour_variances(part), {}).variance : 0;
    const double variance = local > clearly_noisier * noise.variance ? local : noise.variance;
    for (const double value : part) {
      points.push_back({points.size(), value, std::max(std::sqrt(variance), least_deviation)});
    }
  }
  return points;
}

bool is_spike(const Point& before, const Point& point, const Point& after) {
  const double rise = (point.value - before.value) / point.deviation;
  const double fall = (point.value - after.value) / point.deviation;
  const double near = std::min(std::abs(rise), std::abs(fall));
  const double far = std::max(std::abs(rise), std::abs(fall));
  // Beside a step, it takes more: the value may just be a noisy member of the nearer level.
  return rise * fall > 0 && near > std::clamp(far / 2, 3.0, 5.0);
}

std::vector<Point> without_spikes(const std::vector<Point>& points) {
  std::vector<Point> kept;
  kept.reserve(points.size());
  for (const Point& point : points) {
    // Twice at most, for two unlike spikes side by side. More would eat a staircase that comes back.
    for (int i = 0; i < 2 && kept.size() >= 2 && is_spike(kept[kept.size() - 2], kept.back(), point); ++i) {
      kept.pop_back();
    }
    kept.push_back(point);
  }
  return kept;
}

/// The misfit that a cut must remove. A longer series gives luck more places, and ill-known noise more room.
double penalty_for(std::size_t count, const Noise& noise) {
  const double penalty = std::max(2 * std::log(static_cast<double>(count)) + 4, 12.0);
  return penalty * (1 + 4 / std::max(noise.freedom, 4.0));
}

Level level_of(Stretch stretch) {
  Level level;
  for (const Point& point : stretch) {
    level.add(point);
  }
  return level;
}

/// The misfit that the best straight line leaves.
double misfit_to_slope(Stretch stretch) {
  const Level level = level_of(stretch);
  Level places;
  double product = 0;
  for (const Point& point : stretch) {
    const auto place = static_cast<double>(point.index - stretch.front().index);
    places.add({.value = place, .deviation = point.deviation});
    product += place * (point.value - level.mean) / square(point.deviation);
  }
  return level.misfit - square(product) / places.misfit;
}

/// Twice the negative log-likelihood under Student's t, capped so that a spike favours no level.
double surprise(const Point& point, const Level& level) {
  constexpr double freedom = 6;
  constexpr double farthest = 7;
  const double distance = std::min(std::abs(point.value - level.mean) / point.deviation, farthest);
  return (freedom + 1) * std::log1p(square(distance) / freedom);
}

/// Sets the likeliest index of a step among `points`, spikes included, and the range of those nearly as likely.
void locate(ChangePoint& step, Stretch points, const Level& before, const Level& after) {
  constexpr double nearly_as_likely = 8;
  std::vector<double> costs;  // Of a step just after each point.
  double cost = 0;
  for (const Point& point : points.first(points.size() - 1)) {
    cost += surprise(point, before) - surprise(point, after);
    costs.push_back(cost);
  }
  const double least = std::ranges::min(costs);
  step.earliest = points.back().index;
  for (std::size_t i = 0; i < costs.size(); ++i) {
    const std::size_t index = points[i + 1].index;
    if (costs[i] <= least + nearly_as_likely) {
      step.earliest = std::min(step.earliest, index);
      step.latest = index;
    }
    if (costs[i] == least) {
      step.index = index;
    }
  }
}

Interval ratio_interval(const Level& before, const Level& after, std::size_t count, const Noise& noise) {
  // Under 5%, because a step that was noticed tends to look larger than it is.
  constexpr double miss = 0.025;
  constexpr double usual_freedom = 8;
  const double change = after.mean - before.mean;
  const auto own_freedom = static_cast<double>(count - 2);
  const double scatter = (before.misfit + after.misfit + usual_freedom) / (own_freedom + usual_freedom);
  const double variance = std::max(scatter, 1.0) * (1 / before.weight + 1 / after.weight);
  const double half = half_width({change, {variance, std::max(noise.freedom, 1.0)}, 1}, miss);
  return {std::exp(change - half), std::exp(change + half)};
}

}  // namespace

double series_noise(std::span<const double> values) { return std::sqrt(noise_of(logarithms(values), 0).variance); }

std::vector<ChangePoint> find_change_points(std::span<const double> values, double threshold, double run_noise) {
  if (values.size() < 2) {
    return {};
  }
  const std::vector<double> logs = logarithms(values);
  const Noise noise = noise_of(logs, run_noise);
  const std::vector<Point> points = points_of(logs, noise);
  const std::vector<Point> kept = without_spikes(points);
  const std::vector<Stretch> stretches = partition(kept, penalty_for(points.size(), noise));

  std::vector<ChangePoint> steps;
  for (std::size_t i = 1; i < stretches.size(); ++i) {
    const Level before = level_of(stretches[i - 1]);
    const Level after = level_of(stretches[i]);
    ChangePoint step{.ratio = std::exp(after.mean - before.mean)};
    if (std::abs(step.ratio - 1) < threshold - least_deviation) {
      continue;
    }
    const Stretch both(stretches[i - 1].begin(), stretches[i].end());
    const std::size_t first = std::max(both.front().index, steps.empty() ? 0 : steps.back().index);
    locate(step, Stretch(points).first(both.back().index + 1).subspan(first), before, after);
    constexpr double clearly_a_step = 4;
    if (both.size() > 2 && misfit_to_slope(both) < before.misfit + after.misfit + clearly_a_step) {
      step.earliest = first + 1;
      step.latest = both.back().index;
    }
    step.interval = ratio_interval(before, after, both.size(), noise);
    steps.push_back(step);
  }
  return steps;
}

}  // namespace cubisect::stats
