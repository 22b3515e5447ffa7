#include "probes/trace/warm_up.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>

#include "probes/trace/shape_classes.hpp"

namespace cubisect::probes {
namespace {

constexpr std::size_t logged_launches = 1 << 19;
constexpr std::size_t fewest_launches_of_a_trial = 3;

/// What the first few launches of a shape took beyond the others, if they stand out from a steady rest.
double cold_excess(std::span<const float> durations) {
  constexpr std::size_t fewest_launches = 16;
  constexpr std::size_t most_cold = 3;
  constexpr double deviations = 3;
  constexpr double steady_spread = 0.25;
  if (durations.size() < fewest_launches) {
    return 0;
  }
  const auto rest = durations.subspan(most_cold);
  const double mean = std::accumulate(rest.begin(), rest.end(), 0.0) / static_cast<double>(rest.size());
  const double square =
      std::inner_product(rest.begin(), rest.end(), rest.begin(), 0.0, std::plus<double>{}, std::multiplies<double>{}) /
      static_cast<double>(rest.size());
  const double spread = std::sqrt(std::max(0.0, square - mean * mean));
  double excess = 0;
  for (std::size_t n = 0; n < most_cold && durations[n] > mean + deviations * spread; ++n) {
    excess += durations[n] - mean;
  }
  return spread <= steady_spread * mean ? excess : 0;
}

}  // namespace

void WarmUp::add(std::size_t shape, double duration_ns) {
  shapes_[shape].last = launches_++;
  if (log_.size() < logged_launches) {
    log_.push_back({static_cast<std::uint32_t>(shape), static_cast<float>(duration_ns)});
  }
}

void WarmUp::forget_launches() {
  log_.clear();
  launches_ = 0;
}

std::map<std::size_t, std::vector<WarmUp::Burst>> WarmUp::bursts_by_kernel() const {
  std::map<std::size_t, std::vector<Burst>> all;
  std::vector<bool> seen(shapes_.size());
  for (std::size_t n = 0; n < log_.size(); ++n) {
    const std::size_t shape = log_[n].shape;
    std::vector<Burst>& bursts = all[shapes_[shape].configuration.kernel];
    if (!bursts.empty() && bursts.back().shape == shape) {
      bursts.back().last = n;
      ++bursts.back().launches;
    } else if (!seen[shape] || bursts.back().is_new) {
      bursts.push_back({shape, n, n, 1, !seen[shape]});
    }
    seen[shape] = true;
  }
  return all;
}

/// An autotuner tries other code, or other blocks on one grid or for as many threads.
bool WarmUp::are_trials(const std::vector<Burst>& bursts) const {
  const Configuration& first = shapes_[bursts.front().shape].configuration;
  const auto is_another_block = [&](const Burst& burst) {
    const Configuration& other = shapes_[burst.shape].configuration;
    return other.block != first.block &&
           (other.grid == first.grid ||
            std::abs(thread_count(other.grid, other.block) / thread_count(first.grid, first.block) - 1) < 0.1);
  };
  return bursts.size() > 1 && (first.is_recompiled ||
                               (bursts.size() > 2 && std::all_of(bursts.begin() + 1, bursts.end(), is_another_block)));
}

/// The index of the first launch after the trials, or 0 if no winner shows. One does where the kernel goes back to a
/// shape that it has tried, or goes on alone once the launches that came with its trials, such as a flush of the cache,
/// have stopped.
std::size_t WarmUp::end_of_tuning(const std::vector<Burst>& trials, const Burst* next) const {
  const bool goes_back = next != nullptr && std::ranges::count(trials, next->shape, &Burst::shape) > 0;
  const std::size_t winner = goes_back ? next->shape : trials.back().shape;
  if (std::ranges::any_of(
          trials, [&](const Burst& one) { return one.shape != winner && shapes_[one.shape].last > one.last; })) {
    return 0;
  }
  if (goes_back) {
    return trials.back().last + 1;
  }
  std::map<std::size_t, std::size_t> companions;
  std::size_t tried = 0;
  for (std::size_t n = trials.front().first; n < trials.back().first; ++n) {
    const bool is_trial = shapes_[log_[n].shape].configuration.kernel == shapes_[winner].configuration.kernel;
    ++(is_trial ? tried : companions[log_[n].shape]);
  }
  for (const auto& [companion, launches] : companions) {
    const std::size_t end = std::min(shapes_[companion].last + 1, log_.size());
    const auto alone = std::ranges::count(std::span(log_).subspan(end), winner, &LoggedLaunch::shape);
    if (4 * launches >= tried && end > trials.back().first && static_cast<std::size_t>(alone) * launches > 2 * tried) {
      const auto last_trial =
          std::ranges::find(log_.begin() + static_cast<std::ptrdiff_t>(end), log_.end(), winner, &LoggedLaunch::shape);
      return last_trial - log_.begin() + 1;
    }
  }
  return 0;
}

std::vector<bool> WarmUp::tuning_launches() const {
  std::vector<bool> tuning(log_.size());
  const auto may_be_trial = [](const Burst& burst) {
    return burst.is_new && burst.launches >= fewest_launches_of_a_trial;
  };
  for (const auto& [kernel, bursts] : bursts_by_kernel()) {
    for (auto first = bursts.begin(); (first = std::find_if(first, bursts.end(), may_be_trial)) != bursts.end();) {
      const auto next = std::find_if_not(first, bursts.end(), may_be_trial);
      const std::vector<Burst> trials(first, next);
      const std::size_t end = are_trials(trials) ? end_of_tuning(trials, next == bursts.end() ? nullptr : &*next) : 0;
      std::size_t begin = first->first;
      // The flush before the first trial belongs to it.
      while (begin > 0 && shapes_[log_[begin - 1].shape].last > first->first &&
             shapes_[log_[begin - 1].shape].last < end) {
        --begin;
      }
      for (std::size_t n = begin; n < end; ++n) {
        tuning[n] = true;
      }
      first = next;
    }
  }
  return tuning;
}

std::map<std::size_t, WarmUp::Spent> WarmUp::by_shape() const {
  const std::vector<bool> tuning = tuning_launches();
  std::map<std::size_t, Spent> warm_up;
  std::vector<std::vector<float>> others(shapes_.size());
  for (std::size_t n = 0; n < log_.size(); ++n) {
    if (tuning[n]) {
      warm_up[log_[n].shape].time_ns += log_[n].duration_ns;
      ++warm_up[log_[n].shape].launches;
    } else {
      others[log_[n].shape].push_back(log_[n].duration_ns);
    }
  }
  for (std::size_t shape = 0; shape < others.size(); ++shape) {
    if (const double excess = cold_excess(others[shape]); excess > 0) {
      warm_up[shape].time_ns += excess;
    }
  }
  return warm_up;
}

}  // namespace cubisect::probes
