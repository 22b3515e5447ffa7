// All of it works on logarithms: estimate the noise, set spikes aside, cut the rest into levels, describe each cut.
#include "harness/stats/change_points.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/stats/estimate.hpp"
#include "harness/stats/partition.hpp"

namespace cubisect::stats {
namespace {

using ValueSpan = std::span<const SeriesValue>;

/// Stands in for no noise at all, and absorbs rounding.
constexpr double least_deviation = 1e-9;

/// With fewer values, steps cannot be told from noise by their rarity.
constexpr std::size_t fewest_to_tell = 6;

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

/// Takes in differences from the smallest up, until one is too large for both those before it and `prior`: a step or
/// a spike.
Noise noise_below_jumps(const std::vector<double>& variances, double prior) {
  constexpr double jump = 3.5;  // In standard deviations.
  const std::size_t surely_noise = variances.size() + 1 < fewest_to_tell ? 0 : (variances.size() / 4) + 1;
  double sum = 0;
  double count = 0;
  for (std::size_t i = 0; i < variances.size(); ++i) {
    if (i >= surely_noise && variances[i] > square(jump) * prior) {
      // A few differences may be small by luck, the more likely so if that leaves many jumps.
      const double room = variances.size() - i > 2 ? 48 : 8;
      if (surely_noise == 0 || variances[i] > square(jump + (room / square(count))) * sum / count) {
        break;
      }
    }
    sum += variances[i];
    ++count;
  }
  return {sum / std::max(count, 1.0), count};
}

Noise noise_of(std::span<const double> logs, double run_noise) {
  constexpr double run_noise_freedom = 6;
  constexpr double fewest_habitual_jumps = 30;
  constexpr double habitual_share = 0.4;
  const std::vector<double> variances = neighbour_variances(logs);
  const Noise own = noise_below_jumps(variances, square(run_noise));

  // Where a series jumps all the time, as between two modes, the jumps are its noise.
  const auto count = static_cast<double>(variances.size());
  if (count - own.freedom >= std::max(fewest_habitual_jumps, habitual_share * count)) {
    return {std::reduce(variances.begin(), variances.end()) / count, count};
  }
  // Runs made together miss the drift between commits, so they never lower the estimate.
  const Noise both = pooled(own, {square(run_noise), run_noise > 0 ? run_noise_freedom : 0});
  return {std::max(own.variance, both.variance), both.freedom};
}

Noise noise_of(std::span<const double> logs, double threshold, double run_noise) {
  return noise_of(logs, std::max(run_noise, logs.size() < fewest_to_tell ? threshold / 10 : 0));
}

/// Each value with the series' noise, or with that of its surroundings where they are clearly noisier.
std::vector<SeriesValue> points_of(std::span<const double> logs, const Noise& noise) {
  constexpr std::size_t window = 32;
  constexpr double clearly_noisier = 3;  // In variance.
  std::vector<SeriesValue> points;
  points.reserve(logs.size());
  const std::size_t windows = std::max<std::size_t>(logs.size() / window, 1);
  for (std::size_t i = 0; i < windows; ++i) {
    const auto part = logs.first(logs.size() * (i + 1) / windows).subspan(points.size());
    const double local = windows > 1 ? noise_below_jumps(neighbour_variances(part), 0).variance : 0;
    const double variance = local > clearly_noisier * noise.variance ? local : noise.variance;
    for (const double value : part) {
      points.push_back({points.size(), value, std::max(std::sqrt(variance), least_deviation)});
    }
  }
  return points;
}

/// How far a point stands beyond both its neighbours, in standard deviations; 0 unless that makes it a spike.
double spike_height(double before, const SeriesValue& point, double after) {
  const double rise = (point.value - before) / point.deviation;
  const double fall = (point.value - after) / point.deviation;
  const double near = std::min(std::abs(rise), std::abs(fall));
  const double far = std::max(std::abs(rise), std::abs(fall));
  // Beside a step, it takes more: the value may just be a noisy member of the nearer level.
  return rise * fall > 0 && near > std::clamp(far / 2, 3.0, 5.0) ? near : 0;
}

struct Sifted {
  std::vector<SeriesValue> kept;
  std::vector<double> spike_heights;  ///< Lowest first.
};

Sifted without_spikes(const std::vector<SeriesValue>& points) {
  constexpr double clearly_unlike = 10;
  Sifted sifted;
  std::vector<SeriesValue>& kept = sifted.kept;
  kept.reserve(points.size());
  for (const SeriesValue& point : points) {
    // Twice at most, for two unlike spikes side by side. More would eat a staircase that comes back.
    for (int i = 0; i < 2 && kept.size() >= 2; ++i) {
      const double height = spike_height(kept[kept.size() - 2].value, kept.back(), point.value);
      if (height == 0) {
        break;
      }
      sifted.spike_heights.push_back(height);
      kept.pop_back();
      if (height < clearly_unlike) {
        break;
      }
    }
    kept.push_back(point);
  }
  std::ranges::sort(sifted.spike_heights);
  return sifted;
}

/// The misfit that a cut must remove. A longer series gives luck more places, and ill-known noise more room.
double penalty_for(std::size_t count, const Noise& noise) {
  const double penalty = std::max(2 * std::log(static_cast<double>(count)) + 2, 12.0);
  return penalty * (1 + 4 / std::max(noise.freedom, 4.0));
}

/// Whether a series has so many spikes of about this height that `length` of them may well fall in a row, and agree.
bool is_chance_run(std::size_t length, double height, const Sifted& sifted) {
  constexpr double plausible = 0.02;
  constexpr double agreement = 8;  // Standard deviations within which spikes pass for one level.
  const std::vector<double>& heights = sifted.spike_heights;
  const auto alike = static_cast<double>(heights.end() - std::ranges::lower_bound(heights, height / 2));
  if (height == 0 || alike < 2) {
    return false;
  }
  const double one_more = alike / static_cast<double>(sifted.kept.size()) * std::min(agreement / height, 1.0);
  return length <= 3 && alike * std::pow(one_more, std::max<std::size_t>(length - 1, 1)) > plausible;
}

bool reaches(double change, double threshold) { return std::abs(std::expm1(change)) >= threshold - least_deviation; }

/// The points of all stretches but those that the series' spikes explain. The last stays: it may be news.
std::vector<SeriesValue> without_strays(const std::vector<ValueSpan>& stretches, const Sifted& sifted,
                                        double threshold) {
  std::vector<double> means(stretches.size());
  std::ranges::transform(stretches, means.begin(), [](ValueSpan stretch) { return level_of(stretch).mean; });
  std::vector<SeriesValue> kept;
  kept.reserve(sifted.kept.size());
  for (std::size_t i = 0; i + 1 < stretches.size(); ++i) {
    const SeriesValue middle{.value = means[i], .deviation = stretches[i].front().deviation};
    const double height = spike_height(means[i == 0 ? 1 : i - 1], middle, means[i + 1]);
    // A spike beside a step may land between the levels, and would split the step into parts too small to report.
    const bool splits_step =
        i > 0 && stretches[i].size() == 1 && !sifted.spike_heights.empty() &&
        !(reaches(means[i] - means[i - 1], threshold) && reaches(means[i + 1] - means[i], threshold));
    if (!splits_step && !is_chance_run(stretches[i].size(), height, sifted)) {
      kept.insert(kept.end(), stretches[i].begin(), stretches[i].end());
    }
  }
  kept.insert(kept.end(), stretches.back().begin(), stretches.back().end());
  return kept;
}

/// The misfit that the best straight line leaves.
double misfit_to_slope(ValueSpan stretch) {
  const Level level = level_of(stretch);
  Level places;
  double product = 0;
  for (const SeriesValue& point : stretch) {
    const auto place = static_cast<double>(point.index - stretch.front().index);
    places.add({.value = place, .deviation = point.deviation});
    product += place * (point.value - level.mean) / square(point.deviation);
  }
  return level.misfit - square(product) / places.misfit;
}

/// Twice the negative log-likelihood under Student's t, capped so that a spike favours no level.
double surprise(const SeriesValue& point, const Level& level) {
  constexpr double freedom = 6;
  constexpr double farthest = 7;
  const double distance = std::min(std::abs(point.value - level.mean) / point.deviation, farthest);
  return (freedom + 1) * std::log1p(square(distance) / freedom);
}

/// Sets the likeliest index of a step among `points`, spikes included, and the range of those nearly as likely.
void locate(ChangePoint& step, ValueSpan points, const Level& before, const Level& after) {
  constexpr double nearly_as_likely = 8;
  std::vector<double> costs;  // Of a step just after each point.
  double cost = 0;
  for (const SeriesValue& point : points.first(points.size() - 1)) {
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
  // Well under 5%, because a step that was noticed tends to look larger than it is.
  constexpr double miss = 0.01;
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

double series_noise(std::span<const double> values, double threshold, double run_noise) {
  return std::sqrt(noise_of(logarithms(values), threshold, run_noise).variance);
}

std::vector<ChangePoint> find_change_points(std::span<const double> values, double threshold, double run_noise) {
  if (values.size() < 2) {
    return {};
  }
  const std::vector<double> logs = logarithms(values);
  const Noise noise = noise_of(logs, threshold, run_noise);
  const std::vector<SeriesValue> points = points_of(logs, noise);
  const double penalty = penalty_for(points.size(), noise);
  const Sifted sifted = without_spikes(points);
  std::vector<ValueSpan> stretches = partition(sifted.kept, penalty);
  const std::vector<SeriesValue> kept = without_strays(stretches, sifted, threshold);
  if (kept.size() < sifted.kept.size()) {
    stretches = partition(kept, penalty);
  }

  std::vector<ChangePoint> steps;
  for (std::size_t i = 1; i < stretches.size(); ++i) {
    const Level before = level_of(stretches[i - 1]);
    const Level after = level_of(stretches[i]);
    if (!reaches(after.mean - before.mean, threshold)) {
      continue;
    }
    ChangePoint step{.ratio = std::exp(after.mean - before.mean)};
    const ValueSpan both(stretches[i - 1].begin(), stretches[i].end());
    const std::size_t first = std::max(both.front().index, steps.empty() ? 0 : steps.back().index);
    locate(step, ValueSpan(points).first(both.back().index + 1).subspan(first), before, after);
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
