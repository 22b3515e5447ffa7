#include "harness/search/levels.hpp"

#include <algorithm>
#include <cmath>
#include "harness/search/scatter.hpp"

namespace cubisect::search {
namespace {

// In chi-square. A step must save the penalty to appear, and lead its best rival by the margin to be worth a build.
constexpr double clear_penalty = 10;
constexpr double faint_penalty = 4;
constexpr double sure_margin = 4;

/// A step near the threshold is followed too, and left to its own comparison to judge.
constexpr double least_step = 0.8;
constexpr double thresholds_per_build_error = 6;
constexpr std::size_t pairs_to_stand_alone = 3;
/// Stands for a level that was never measured.
constexpr Estimate unknown_level{0, 1e6};

double square(double value) { return value * value; }

/// The change of each measured candidate against the first.
std::map<Position, Summary> changes_by_position(const Replay& replay, const Stretch& stretch,
                                                const std::string& metric) {
  std::map<Position, Summary> changes;
  for (const auto& [side, summary] : replay.changes_from(stretch.line.side(stretch.low), metric)) {
    const auto head = stretch.line.positions.find(side.commit);
    if (head != stretch.line.positions.end() && head->second > stretch.low &&
        (head->second == stretch.high ||
         (head->second < stretch.high && replay.measurable(stretch.line, head->second)))) {
      changes.emplace(head->second, summary);
    }
  }
  return changes;
}

}  // namespace

Levels::Levels(const Replay& replay, const Stretch& stretch, const FollowedMetric& target, const Links& links)
    : threshold_(std::log1p(target.threshold)),
      build_variance_(square(std::max(threshold_ / thresholds_per_build_error, 1e-6))),
      noise_(replay.noise(target.metric)) {
  const auto estimate_of = [&](const Summary& summary) {
    const Estimate estimate = stats::given(summary, noise_).estimate();
    return Estimate{replay.direction() * estimate.value, estimate.variance};
  };
  auto changes = changes_by_position(replay, stretch, target.metric);
  changes.try_emplace(stretch.low);
  for (const auto& [high, link] : links) {
    changes.try_emplace(link.low);
    changes.try_emplace(high);
  }
  std::vector<Estimate> levels;
  levels.reserve(changes.size());
  for (const auto& [position, own] : changes) {
    levels.push_back(position == stretch.low ? Estimate{} : own.pairs == 0 ? unknown_level : estimate_of(own));
  }
  scatter_ = scatter_of(levels, std::sqrt(build_variance_), replay.scatter(target.metric));
  build_variance_ = std::max(build_variance_, square(scatter_));
  for (const auto& [position, own] : changes) {
    const bool first = position == stretch.low;
    const Estimate level = levels[points_.size()];
    const bool can_run_again = !first && replay.measurable(stretch.line, position) &&
                               static_cast<int>(own.pairs) < replay.options().criteria.max_runs / 2;
    measured_.push_back({position, own.pairs, level.variance, can_run_again});
    points_.push_back({{level.value, level.variance + build_variance_}});
    if (const auto link = links.find(position); scatter_ > 0) {
      measured_.back().ends_step = link != links.end();
    } else if (link != links.end() && link->second.acquittals > 0) {
      points_.back().toll = stats::misfit * link->second.acquittals;
    } else if (link != links.end()) {
      const auto& direct = *link->second.comparison->find(target.metric);
      const bool moves = direct.moved();
      const Estimate change = estimate_of(direct.summary);
      // Most commits change nothing. Were a cleared commit given its error bar, it would soak up a step nearby.
      points_.back().link = moves || square(change.value) > stats::misfit * change.variance ? change : Estimate{};
      measured_.back().ends_step = moves || link->second.explained;
    }
  }
}

std::vector<CandidateStep> Levels::steps() const {
  auto steps = steps_at(clear_penalty, 1);
  return steps.empty() && scatter_ == 0 ? steps_at(faint_penalty, 1) : steps;
}

std::vector<CandidateStep> Levels::falls() const { return steps_at(clear_penalty, -1); }

std::vector<CandidateStep> Levels::steps_at(double penalty, double sign) const {
  const Staircase fit = fit_staircase(points_, penalty);
  std::vector<CandidateStep> steps;
  for (const std::size_t point : fit.steps) {
    // On a slope the plateaus lie further apart than the two points that meet at the step.
    const double between_points = sign * (points_[point].level.value - points_[point - 1].level.value);
    if (sign * (fit.levels[point].value - fit.levels[point - 1].value) > least_step * threshold_ &&
        (between_points > least_step * threshold_ || scatter_ > 0 || !precise(point - 1, point) ||
         odd_point(fit, point - 1) || odd_point(fit, point))) {
      steps.push_back({measured_[point - 1].position, measured_[point].position, fit.levels[point - 1],
                       fit.levels[point], point, penalty});
    }
  }
  // A step grows steeper as its gap is halved, so this finishes one while its builds are still in the pool.
  std::ranges::stable_sort(steps, std::greater{}, [](const CandidateStep& step) {
    return std::abs(step.rise().value) / static_cast<double>(step.high - step.low);
  });
  return steps;
}

std::optional<CandidateStep> Levels::likeliest_rise() const {
  const auto mean = [&](std::size_t first, std::size_t end) {
    Estimate level = points_[first].level;
    for (std::size_t point = first + 1; point < end; ++point) {
      level = stats::combined(level, points_[point].level);
    }
    return level;
  };
  std::optional<CandidateStep> best;
  for (std::size_t point = 1; point < points_.size(); ++point) {
    const CandidateStep step{measured_[point - 1].position, measured_[point].position, mean(0, point),
                             mean(point, points_.size()), point};
    if (step.rise().value > least_step * threshold_ &&
        (!best || stats::chi_square(step.before, step.after) > stats::chi_square(best->before, best->after))) {
      best = step;
    }
  }
  return best;
}

std::vector<Position> Levels::unmeasured_beside(const CandidateStep& step) const {
  const std::vector<std::size_t> others = fit_staircase(points_, clear_penalty).steps;
  const auto is_step = [&](std::size_t point) { return std::ranges::count(others, point) > 0; };
  std::vector<Position> before;
  for (std::size_t point = step.point - 1; point > 0 && !is_step(point); --point) {
    for (Position position = measured_[point].position - 1; position > measured_[point - 1].position; --position) {
      before.push_back(position);
    }
  }
  std::vector<Position> after;
  for (std::size_t point = step.point + 1; point < points_.size() && !is_step(point); ++point) {
    for (Position position = measured_[point - 1].position + 1; position < measured_[point].position; ++position) {
      after.push_back(position);
    }
  }
  if (step.before.variance < step.after.variance) {
    std::swap(before, after);
  }
  before.insert(before.end(), after.begin(), after.end());
  return before;
}

double Levels::roughness() const {
  constexpr std::size_t enough_to_tell = 18;
  if (scatter_ > 0 || points_.size() < 3 || points_.size() >= enough_to_tell) {
    return 0;
  }
  std::vector<Estimate> levels;
  levels.reserve(points_.size());
  for (std::size_t point = 0; point < points_.size(); ++point) {
    levels.push_back({points_[point].level.value, measured_[point].run_variance});
  }
  return roughness_of(levels, std::sqrt(build_variance_));
}

std::vector<Climb> Levels::gaps() const {
  std::vector<Climb> gaps;
  for (std::size_t point = 1; point < measured_.size(); ++point) {
    gaps.push_back({measured_[point - 1].position, measured_[point].position});
  }
  std::ranges::stable_sort(gaps, std::greater{}, [](const Climb& gap) { return gap.high - gap.low; });
  return gaps;
}

Estimate Levels::ends() const {
  return {points_.back().level.value, measured_.back().run_variance + 2 * square(scatter_)};
}

std::optional<Position> Levels::rough_neighbour(const CandidateStep& step) const {
  for (const std::size_t point : {step.point - 1, step.point}) {
    if (measured_[point].can_run_again && measured_[point].pairs < stats::fewest_for_ranks - 1) {
      return measured_[point].position;
    }
  }
  return std::nullopt;
}

Climb Levels::blur(const CandidateStep& step, double nearly_as_well) const {
  const auto lead = [&](std::size_t point, const Estimate& own, const Estimate& other) {
    const Estimate& level = points_[point].level;
    return (square(level.value - other.value) - square(level.value - own.value)) / level.variance;
  };
  std::size_t low = step.point - 1;
  for (double sum = 0; low > 0 && (sum += lead(low, step.before, step.after)) < nearly_as_well;) {
    --low;
  }
  std::size_t high = step.point;
  for (double sum = 0; high + 1 < points_.size() && (sum += lead(high, step.after, step.before)) < nearly_as_well;) {
    ++high;
  }
  return {measured_[low].position, measured_[high].position};
}

/// A point that stands alone or fits badly may be one wild run, which only enough pairs to outvote it can show.
std::optional<Doubt> Levels::odd_point(const Staircase& fit, std::size_t index) const {
  const Estimate& level = points_[index].level;
  const bool alone = fit.levels[index].variance > 0.99 * level.variance;
  const bool strays = square(level.value - fit.levels[index].value) > stats::misfit * level.variance;
  const std::size_t wanted = strays ? stats::fewest_for_ranks : alone ? pairs_to_stand_alone : 0;
  if (wanted > measured_[index].pairs && measured_[index].can_run_again) {
    return Doubt{measured_[index].position, static_cast<int>(wanted - measured_[index].pairs)};
  }
  return std::nullopt;
}

std::optional<Doubt> Levels::doubt_about(const CandidateStep& step) const {
  const Staircase fit = fit_staircase(points_, step.penalty);
  const Staircase rival = fit_staircase(points_, step.penalty, step.point);
  const double lacking = sure_margin + (clear_penalty - step.penalty) - (rival.cost - fit.cost);
  std::optional<Doubt> doubt;
  double widest = 0;
  for (const std::size_t index : {step.point - 1, step.point}) {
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

Climb Levels::bracket(const CandidateStep& step) const {
  std::size_t low = step.point - 1;
  std::size_t high = step.point;
  while (low > 0 && !measured_[low].ends_step && stats::chi_square(points_[low].level, step.after) < stats::misfit) {
    --low;
  }
  while (high + 1 < points_.size() && !measured_[high + 1].ends_step &&
         stats::chi_square(points_[high].level, step.before) < stats::misfit) {
    ++high;
  }
  return {measured_[low].position, measured_[high].position};
}

bool Levels::precise(std::size_t one, std::size_t other) const {
  return measured_[one].run_variance + measured_[other].run_variance < square(threshold_ / 4);
}

bool Levels::level_with(std::size_t one, std::size_t other) const {
  return precise(one, other) && std::abs(points_[one].level.value - points_[other].level.value) < threshold_ / 10;
}

std::vector<Climb> Levels::slopes() const {
  const Staircase fit = fit_staircase(points_, clear_penalty);
  std::vector<Climb> slopes;
  for (std::size_t first = 0, last = 0; first < points_.size(); first = ++last) {
    while (last + 1 < points_.size() && !measured_[last + 1].ends_step) {
      ++last;
    }
    // A plateau's mean lies part of the way up a slope, so the points themselves are better where they are precise.
    const Estimate& foot = precise(first, last) ? points_[first].level : fit.levels[first];
    const Estimate& top = precise(first, last) ? points_[last].level : fit.levels[last];
    if (top.value - foot.value < threshold_ || stats::chi_square(foot, top) < clear_penalty) {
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
    slopes.push_back({measured_[low].position, measured_[high].position});
  }
  return slopes;
}

}  // namespace cubisect::search
