// Scores change point detectors on series with planted steps, and times ours.
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>

#include "harness/stats/change_points.hpp"
#include "tests/benchmarks/change_points/planted.hpp"

namespace {

using cubisect::planted::distance;
using cubisect::planted::mutually_nearest;
using cubisect::planted::plant;
using cubisect::planted::Series;
using cubisect::planted::Shape;
using cubisect::planted::Step;
using cubisect::planted::Tails;
using cubisect::stats::ChangePoint;
using cubisect::stats::find_change_points;

constexpr double threshold = 0.01;
constexpr auto usage = R"(usage: change_points_benchmark COMMAND
  series SEED        print the planted series, one a line
  score SEED         score cubisect on them
  score SEED FILE    score another detector: FILE has a line of indices, from 0, for each series
  speed              time cubisect on long series)";

struct Case {
  Shape shape;
  Series series;
};

std::vector<Case> mix(std::uint64_t seed) {
  constexpr int repeats = 25;
  std::mt19937_64 random(seed);
  std::vector<Case> cases;
  for (const double noise : {0.0005, 0.003, 0.01, 0.03}) {
    for (const Tails tails : {Tails::normal, Tails::heavy, Tails::outliers}) {
      for (const double step : {0.0, 0.015, 0.03, 0.1}) {
        const Shape shape{.noise = noise, .tails = tails, .step = step, .steps = step > 0 ? 3U : 0U};
        std::generate_n(std::back_inserter(cases), repeats, [&] { return Case{shape, plant(shape, random)}; });
      }
    }
  }
  return cases;
}

/// The rows of the table that a series counts in.
std::vector<std::string> rows_of(const Shape& shape) {
  return {"all", fmt::format("noise {:.2f}%", 100 * shape.noise), fmt::format("step {:4.1f}%", 100 * shape.step),
          fmt::format("with {}", cubisect::planted::tail_names.at(static_cast<std::size_t>(shape.tails)))};
}

/// An answer is true if a planted step lies within two points of it. Each step makes one answer true at most.
void score(const std::vector<Case>& cases, const std::vector<std::vector<std::size_t>>& answers) {
  struct Tally {
    std::size_t planted = 0;
    std::size_t right = 0;
    std::size_t wrong = 0;
  };
  std::map<std::string, Tally> table;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const std::size_t right = std::ranges::count_if(cases[i].series.steps, [&](const Step& step) {
      return std::ranges::any_of(answers[i], [&](std::size_t index) { return distance(index, step.index) <= 2; });
    });
    for (const std::string& row : rows_of(cases[i].shape)) {
      table[row].planted += cases[i].series.steps.size();
      table[row].right += right;
      table[row].wrong += answers[i].size() - right;
    }
  }
  fmt::print("{:18}{:>8}{:>8}{:>8}\n", "", "planted", "true", "false");
  for (const auto& [row, tally] : table) {
    fmt::print("{:18}{:8}{:8}{:8}\n", row, tally.planted, tally.right, tally.wrong);
  }
}

/// Also counts how often the range and the interval of an answer hold the truth.
void score_cubisect(const std::vector<Case>& cases) {
  std::vector<std::vector<std::size_t>> answers;
  int count = 0;
  int in_range = 0;
  int in_interval = 0;
  for (const Case& one : cases) {
    const std::vector<ChangePoint> found = find_change_points(one.series.values, threshold);
    std::ranges::transform(found, std::back_inserter(answers.emplace_back()), &ChangePoint::index);
    for (const auto& [truth, answer] : mutually_nearest(one.series.steps, found)) {
      ++count;
      in_range += answer.earliest <= truth.index && truth.index <= answer.latest ? 1 : 0;
      in_interval += answer.interval.low <= truth.ratio && truth.ratio <= answer.interval.high ? 1 : 0;
    }
  }
  score(cases, answers);
  fmt::print("of {} answers paired with a step, {:.1f}% hold its index and {:.1f}% its ratio\n", count,
             100.0 * in_range / count, 100.0 * in_interval / count);
}

std::vector<std::vector<std::size_t>> read_answers(const std::string& path, std::size_t count) {
  std::ifstream file(path);
  std::vector<std::vector<std::size_t>> answers;
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    answers.emplace_back(std::istream_iterator<std::size_t>(words), std::istream_iterator<std::size_t>());
    if (!words.eof()) {
      throw std::runtime_error(fmt::format("line {} of {} is not a list of indices", answers.size(), path));
    }
  }
  if (answers.size() != count) {
    throw std::runtime_error(fmt::format("read {} lines from {}, for {} series", answers.size(), path, count));
  }
  return answers;
}

void print_series(const std::vector<Case>& cases) {
  for (const Case& one : cases) {
    for (const double value : one.series.values) {
      fmt::print("{} ", value);
    }
    fmt::print("\n");
  }
}

void time_long_series(std::uint64_t seed) {
  constexpr int count = 105;
  std::mt19937_64 random(seed);
  for (const std::size_t steps : {0, 20}) {
    for (const std::size_t length : {1'000, 10'000, 100'000}) {
      std::clock_t spent = 0;
      std::size_t found = 0;
      for (int i = 0; i < count; ++i) {
        const Series series = plant({.length = length, .noise = 0.001, .step = 0.03, .steps = steps}, random);
        const std::clock_t start = std::clock();
        found += find_change_points(series.values, threshold).size();
        spent += std::clock() - start;
      }
      fmt::print("{} series of {:6} values, {:4} steps: found {:4} in {:.3f} s of CPU\n", count, length, count * steps,
                 found, static_cast<double>(spent) / CLOCKS_PER_SEC);
    }
  }
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() == 1 && arguments[0] == "speed") {
    time_long_series(1);
  } else if (arguments.size() == 2 && arguments[0] == "series") {
    print_series(mix(std::stoull(arguments[1])));
  } else if (arguments.size() == 2 && arguments[0] == "score") {
    score_cubisect(mix(std::stoull(arguments[1])));
  } else if (arguments.size() == 3 && arguments[0] == "score") {
    const std::vector<Case> cases = mix(std::stoull(arguments[1]));
    score(cases, read_answers(arguments[2], cases.size()));
  } else {
    throw std::runtime_error(usage);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::fputs("\n", stderr);
    return 2;
  }
}
