#include "harness/search/levels.hpp"

#include <algorithm>
#include <cmath>

namespace cubisect::search {
namespace {

using stats::Estimate;

// In chi-square. A riser must save the penalty to appear, and lead its best rival by the margin to be worth a build.
constexpr double clear_penalty = 10;
constexpr double faint_penalty = 4;
constexpr double sure_margin = 7;
constexpr double worst_fit = 9;

/// A step near the threshold is followed too, and left to its own comparison to judge.
constexpr double least_riser = 0.8;
constexpr double thresholds_per_build_error = 6;
/// Stands for a level that was never measured.
constexpr Estimate unknown_level{0, 1e6};

double square(double value) { return value * value; }

/// The changes of each candidate against the first. Direct comparisons are left out, as they count as links.
std::map<Position, std::vector<double>> changes_by_position(const Lab& lab, const Stretch& stretch,
                                                            const std::string& metric) {
  std::map<Position, std::vector<double>> changes;
  const stats::Side first = stretch.line.side(stretch.low);
  for (const auto* comparison : lab.answered()) {
    const auto& request = comparison->request;
    const auto head = stretch.line.positions.find(request.head.commit);
    const auto* result = comparison->find(metric);
    if (request.goal != stats::Goal::confirm && request.base == first && head != stretch.line.positions.end() &&
        head->second > stretch.low && head->second <= stretch.high && result != nullptr && !result->changes.empty() &&
        (head->second == stretch.high || lab.measurable(stretch.line, head->second))) {
      std::ranges::copy(result->changes, std::back_inserter(changes[head->second]));
    }
  }
  return changes;
}

}  // namespace

Levels::Levels(const Lab& lab, const Stretch& stretch, const Target& target, const Links& links)
    : threshold_(std::log1p(target.threshold)),
      build_variance_(square(std::max(threshold_ / thresholds_per_build_error, 1e-6))),
      noise_(lab.noise(target.metric)) {
  const auto estimate_of = [&](const std::vector<double>& changes) {
    const Estimate estimate = stats::summarise(changes, noise_).estimate();
    return Estimate{lab.direction() * estimate.value, estimate.variance};
  };
  auto changes = changes_by_position(lab, stretch, target.metric);
  changes.try_emplace(stretch.low);
  for (const auto& [high, link] : links) {
    changes.try_emplace(link.low);
    changes.try_emplace(high);
  }
  for (const auto& [position, own] : changes) {
    const bool first = position == stretch.low;
    const Estimate level = first ? Estimate{} : own.empty() ? unknown_level : estimate_of(own);
    const bool can_run_again =
        !first && lab.measurable(stretch.line, position) && static_cast<int>(own.size()) < lab.options().max_runs / 2;
    measured_.push_back({position, own.size(), level.variance, can_run_again});
    points_.push_back({{level.value, level.variance + build_variance_}});
    if (const auto link = links.find(position); link != links.end()) {
      const auto& direct = *link->second.comparison->find(target.metric);
      points_.back().link = estimate_of(direct.changes);
      measured_.back().ends_step = link->second.explained || direct.verdict != stats::Change::same;
    }
  }
}

std::vector<Riser> Levels::risers() const {
  auto risers = risers_at(clear_penalty);
  if (risers.empty()) {
    risers = risers_at(faint_penalty);
  }
  // A step grows steeper as its gap is halved, so this finishes one while its builds are still in the pool.
  std::ranges::stable_sort(risers, std::greater{}, [](const Riser& riser) {
    return (riser.above.value - riser.below.value) / static_cast<double>(riser.high - riser.low);
  });
  return risers;
}

std::vector<Riser> Levels::risers_at(double penalty) const {
  const Staircase fit = fit_staircase(points_, penalty);
  std::vector<Riser> risers;
  for (const std::size_t point : fit.risers) {
    const Measured& low = measured_[point - 1];
    const Measured& high = measured_[point];
    // On a slope the treads lie further apart than the two points that meet at the riser.
    const double at_most = points_[point].level.value - points_[point - 1].level.value +
                           2 * std::sqrt(low.run_variance + high.run_variance);
    if (std::min(fit.levels[point].value - fit.levels[point - 1].value, at_most) > least_riser * threshold_) {
      risers.push_back({low.position, high.position, fit.levels[point - 1], fit.levels[point], point, penalty});
    }
  }
  return risers;
}

/// A point that stands alone or fits badly may be one wild run, which only enough pairs to trim it can show.
std::optional<Doubt> Levels::odd_point(const Staircase& fit, std::size_t index) const {
  const Estimate& level = points_[index].level;
  const bool alone = fit.levels[index].variance > 0.99 * level.variance;
  const bool misfit = square(level.value - fit.levels[index].value) > worst_fit * level.variance;
  const int missing = (misfit ? 8 : alone ? 3 : 0) - static_cast<int>(measured_[index].pairs);
  if (missing > 0 && measured_[index].can_run_again) {
    return Doubt{measured_[index].position, missing};
  }
  return std::nullopt;
}

std::optional<Doubt> Levels::doubt_about(const Riser& riser) const {
  const Staircase fit = fit_staircase(points_, riser.penalty);
  const Staircase rival = fit_staircase(points_, riser.penalty, riser.point);
  const double lacking = sure_margin + (clear_penalty - riser.penalty) - (rival.cost - fit.cost);
  std::optional<Doubt> doubt;
  double widest = 0;
  for (const std::size_t index : {riser.point - 1, riser.point}) {
    if (const auto odd = odd_point(fit, index)) {
      return odd;
    }
    // Runs tell the two fits apart fastest where they disagree most.
    const Measured& point = measured_[index];
    const double disagreement = square(rival.levels[index].value - fit.levels[index].value);
    if (lacking > 0 && disagreement > widest && point.can_run_again && point.run_variance > build_variance_) {
      widest = disagreement;
      const double most = std::max(static_cast<double>(point.pairs), 4.0);
      const double pairs = std::clamp(lacking * noise_.variance / disagreement, most / 4, most);
      doubt = {point.position, static_cast<int>(std::ceil(pairs))};
    }
  }
  return doubt;
}

Climb Levels::bracket(const Riser& riser) const {
  std::size_t low = riser.point - 1;
  std::size_t high = riser.point;
  while (low > 0 && !measured_[low].ends_step && chi_square(points_[low].level, riser.above) < worst_fit) {
    --low;
  }
  while (high + 1 < points_.size() && !measured_[high + 1].ends_step &&
         chi_square(points_[high].level, riser.below) < worst_fit) {
    ++high;
  }
  return {measured_[low].position, measured_[high].position, riser.above.value - riser.below.value};
}

bool Levels::level_with(std::size_t one, std::size_t other) const {
  return std::abs(points_[one].level.value - points_[other].level.value) < threshold_ / 10 &&
         measured_[one].run_variance + measured_[other].run_variance < square(threshold_ / 4);
}

std::vector<Climb> Levels::slopes() const {
  const Staircase fit = fit_staircase(points_, clear_penalty);
  std::vector<Climb> slopes;
  for (std::size_t first = 0, last = 0; first < points_.size(); first = ++last) {
    while (last + 1 < points_.size() && !measured_[last + 1].ends_step) {
      ++last;
    }
    // A tread's mean lies part of the way up a slope, so the points themselves are better where they are precise.
    const bool precise = measured_[first].run_variance + measured_[last].run_variance < square(threshold_ / 4);
    const Estimate& foot = precise ? points_[first].level : fit.levels[first];
    const Estimate& top = precise ? points_[last].level : fit.levels[last];
    if (top.value - foot.value < threshold_ || chi_square(foot, top) < clear_penalty) {
      continue;
    }
    std::size_t low = first;
    std::size_t high = last;
    while (low + 1 < high && level_with(first, low + 1)) {
      ++low;
    }
    while (low + 1 < high && level_with(last, high - 1)) {
      --high;
    }
    slopes.push_back({measured_[low].position, measured_[high].position, top.value - foot.value});
  }
  return slopes;
}

}  // namespace cubisect::search
