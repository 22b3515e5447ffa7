#include "harness/search/scatter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "harness/stats/estimate.hpp"

namespace cubisect::search {
namespace {

/// Commits that each differ by more than the last of these are taken to have steps of their own.
constexpr std::array deviations{0.0001, 0.0003, 0.001, 0.002,  0.0033, 0.0045, 0.006,
                                0.008,  0.0105, 0.014, 0.0185, 0.024,  0.03};

constexpr std::size_t fewest_levels = 8;
/// In chi-square: most projects' builds are quiet.
constexpr double doubt_of_scatter = 3;
constexpr double benefit_of_doubt = 10;
constexpr double surprise_of_a_step = 4.2;
/// An earlier estimate counts for so many levels.
constexpr double weight_of_known = 10;

/// A slope only rises, so it takes a small fall to suggest scatter.
bool has_small_fall(const std::vector<Estimate>& levels) {
  for (std::size_t later = 1; later < levels.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      const double fall = levels[earlier].value - levels[later].value;
      if (fall > deviations[3] && fall < 3 * deviations.back() &&
          fall * fall > 4 * (levels[earlier].variance + levels[later].variance)) {
        return true;
      }
    }
  }
  return false;
}

/// Minus twice the logarithm of the likelihood of the best staircase, whose heights could each have been anywhere.
double misfit_at(const std::vector<Estimate>& levels, double deviation, double run_variance) {
  std::vector<LevelPoint> points;
  points.reserve(levels.size());
  double cost = 0;
  for (const Estimate& level : levels) {
    points.push_back({{level.value, level.variance + deviation * deviation}});
    cost += std::log(points.back().level.variance);
  }
  const double penalty = -std::log(deviation * deviation + run_variance);
  const Staircase fit = fit_staircase(points, penalty);
  cost += fit.cost - std::log(fit.levels.front().variance);
  for (const std::size_t step : fit.steps) {
    cost -= penalty + std::log(fit.levels[step].variance);
  }
  // The penalty takes steps to be rare. Where they are many, each is less of a surprise.
  const auto gaps = static_cast<double>(levels.size() - 1);
  const auto steps = static_cast<double>(fit.steps.size());
  return cost + 2 * (std::lgamma(gaps + 1) - std::lgamma(steps + 1) - std::lgamma(gaps - steps + 1)) -
         surprise_of_a_step * steps;
}

double likeliest_deviation(const std::vector<Estimate>& levels, double floor, double known, double doubt) {
  const bool is_known = known > floor;
  std::vector<double> variances;
  std::ranges::transform(levels, std::back_inserter(variances), &Estimate::variance);
  const double run_variance = stats::median(variances);
  double best = 0;
  double least = std::numeric_limits<double>::infinity();
  for (const double deviation : deviations) {
    const bool is_quiet = deviation <= floor;
    // What hides in the noise of the runs cannot be told from it.
    if (!is_quiet && !is_known && deviation * deviation < run_variance) {
      continue;
    }
    const double ratio = known * known / (deviation * deviation);
    const double prior = is_known ? weight_of_known * (ratio - std::log(ratio)) : is_quiet ? 0 : doubt;
    if (const double cost = misfit_at(levels, deviation, run_variance) + prior; cost < least) {
      least = cost;
      best = is_quiet ? 0 : deviation;
    }
  }
  return best;
}

}  // namespace

double scatter_of(const std::vector<Estimate>& levels, double floor, double known) {
  const bool may_scatter = known > floor || (levels.size() >= fewest_levels && has_small_fall(levels));
  return may_scatter ? likeliest_deviation(levels, floor, known, doubt_of_scatter) : 0;
}

double roughness_of(const std::vector<Estimate>& levels, double floor) {
  const bool are_precise =
      std::ranges::all_of(levels, [&](const Estimate& level) { return level.variance < 4 * floor * floor; });
  return are_precise ? likeliest_deviation(levels, floor, 0, -benefit_of_doubt) : 0;
}

}  // namespace cubisect::search
