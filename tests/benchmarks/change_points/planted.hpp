#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <random>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/stats/change_points.hpp"

namespace cubisect::planted {

enum class Tails { normal, heavy, outliers };

inline constexpr std::array<std::string_view, 3> tail_names{"normal", "heavy tails", "outliers"};

struct Step {
  std::size_t index = 0;
  double ratio = 1;
};

struct Series {
  std::vector<double> values;
  std::vector<Step> steps;
};

/// How to make a series. Sizes are fractions.
struct Shape {
  std::size_t length = 200;
  double noise = 0;
  Tails tails = Tails::normal;
  double step = 0;
  std::size_t steps = 0;
};

/// Heavy tails are Student's t with 3 degrees of freedom. Outliers hit one value in 20, by 5 to 30 deviations upwards.
inline double draw_noise(Tails tails, std::mt19937_64& random) {
  if (tails == Tails::heavy) {
    return std::student_t_distribution<>(3)(random);
  }
  const bool outlier = tails == Tails::outliers && std::bernoulli_distribution(0.05)(random);
  const double offset = outlier ? std::uniform_real_distribution<>(5, 30)(random) : 0;
  return offset + std::normal_distribution<>()(random);
}

/// The series is cut into equal parts, and each gets one step, up or down, at least 3 values from its ends.
inline Series plant(const Shape& shape, std::mt19937_64& random) {
  Series series;
  for (std::size_t i = 0; i < shape.steps; ++i) {
    const std::size_t part = shape.length / shape.steps;
    const std::size_t index = (i * part) + std::uniform_int_distribution<std::size_t>(3, part - 3)(random);
    series.steps.push_back({index, std::bernoulli_distribution()(random) ? 1 + shape.step : 1 - shape.step});
  }
  double level = 1000;
  auto next = series.steps.begin();
  for (std::size_t i = 0; i < shape.length; ++i) {
    if (next != series.steps.end() && next->index == i) {
      level *= (next++)->ratio;
    }
    series.values.push_back(level * std::exp(shape.noise * draw_noise(shape.tails, random)));
  }
  return series;
}

inline std::size_t distance(std::size_t one, std::size_t other) { return std::max(one, other) - std::min(one, other); }

/// The steps and answers that are each other's nearest, however far apart.
inline std::vector<std::pair<Step, stats::ChangePoint>> mutually_nearest(
    const std::vector<Step>& steps, const std::vector<stats::ChangePoint>& answers) {
  const auto nearest = [](const auto& items, std::size_t index) {
    return std::ranges::min_element(items, {}, [&](const auto& item) { return distance(item.index, index); });
  };
  std::vector<std::pair<Step, stats::ChangePoint>> pairs;
  for (const Step& step : steps) {
    const auto answer = nearest(answers, step.index);
    if (answer != answers.end() && nearest(steps, answer->index)->index == step.index) {
      pairs.emplace_back(step, *answer);
    }
  }
  return pairs;
}

}  // namespace cubisect::planted
