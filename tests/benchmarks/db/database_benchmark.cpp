// The half of run.py that needs the library: it fills a database through the Store, and times the Store's own calls.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "db/commits.hpp"
#include "db/lines.hpp"
#include "db/measurements.hpp"
#include "db/results.hpp"
#include "probes/metric_path.hpp"

namespace {

using namespace cubisect;

constexpr int kernels = 100;
constexpr int runs = 3;
constexpr int commits_between_steps = 250;
const Series series{"throughput", "", "cupti", "synthetic", "0123456789abcdef"};

std::string hash_of(int index) {
  std::mt19937_64 random(index);
  const auto high = random();
  return fmt::format("{:016x}{:016x}{:08x}", high, random(), index);
}

UnixTime time_of(int index) { return 1'600'000'000 + UnixTime{3600} * index; }

Measurement measurement_of(int index) {
  return {.series = series,
          .commit = {hash_of(index), {hash_of(index - 1)}, time_of(index), fmt::format("Change number {}", index)},
          .environment = {{"driver", "580.65"}},
          .key = "plan",
          .plan_json = "{}",
          .plan_key = "plan"};
}

/// Times have a noise of 0.1%. Every 250th commit makes the next kernel 5% slower, and each changes one's machine code.
probes::Profile profile_of(int index, std::mt19937_64& random) {
  std::normal_distribution<double> noise(1, 0.001);
  probes::Profile profile;
  double total = 0;
  for (int kernel = 0; kernel < kernels; ++kernel) {
    const std::string name = fmt::format("kernel_{:02}", kernel);
    const bool slowed = kernel < index / commits_between_steps;
    const double time = std::round((2e6 - 1e4 * kernel) * (slowed ? 1.05 : 1) * noise(random));
    const auto add = [&](const char* leaf, double value, const char* unit, probes::Better better) {
      profile.metrics.emplace(probes::kernel_metric(name, leaf), probes::Metric{value, unit, better});
    };
    add("time", time, probes::unit::nanoseconds, probes::Better::lower);
    add("time_per_launch", time / 30, probes::unit::nanoseconds, probes::Better::lower);
    add("reciprocal_throughput", time / 17, probes::unit::nanoseconds, probes::Better::lower);
    add("launches", 30, probes::unit::count, probes::Better::neither);
    add("occupancy", 62.5, probes::unit::percent, probes::Better::neither);
    add("registers", 48, probes::unit::count, probes::Better::neither);
    profile.kernels.push_back({.name = name,
                               .full_name = fmt::format("void tracker::{}<float>(tracker::Event const*, int)", name),
                               .launches = 30,
                               .time_ns = static_cast<std::uint64_t>(time),
                               .grid = {4096, 1, 1},
                               .block = {256, 1, 1},
                               .registers = 48,
                               .occupancy = 62.5,
                               .limiter = "registers",
                               .code_hash = fmt::format("{:016x}", (index + kernel) / kernels)});
    total += time;
  }
  profile.metrics.emplace("gpu/time", probes::Metric{total, probes::unit::nanoseconds, probes::Better::lower});
  return profile;
}

/// Through the importer, which writes the same rows as a sweep but many commits to a transaction.
void fill(db::Store& store, int commits) {
  std::mt19937_64 random(commits);
  std::vector<std::string> line;
  std::vector<db::Import> batch;
  for (int index = 0; index < commits; ++index) {
    line.push_back(hash_of(index));
    db::Import& import = batch.emplace_back(db::Import{.measurement = measurement_of(index), .time = time_of(index)});
    std::generate_n(std::back_inserter(import.runs), runs, [&] { return profile_of(index, random); });
    if (batch.size() == 64 || index + 1 == commits) {
      db::add_imports(store, batch);
      batch.clear();
    }
  }
  db::set_line(store, line);
}

double milliseconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

void print_median(const char* what, std::vector<double> times) {
  std::ranges::sort(times);
  fmt::print("{}\t{}\n", what, times[times.size() / 2]);
}

/// Adds commits to the database.
void time_calls(db::Store& store, int commits) {
  const auto all = [](const MetricInfo&) { return true; };
  print_median("read all medians", {milliseconds([&] { (void)db::read_history(store, series, all); })});

  std::mt19937_64 random(commits);
  std::vector<double> stores;
  std::vector<double> skips;
  for (int index = commits; index < commits + 32; ++index) {
    for (int count = 0; count < runs; ++count) {
      const Run run{.profile = profile_of(index, random)};
      stores.push_back(milliseconds([&] { db::add_run(store, measurement_of(index), run); }));
    }
    skips.push_back(milliseconds([&] { db::adopt_stored(store, measurement_of(index - commits)); }));
  }
  print_median("store one run", stores);
  print_median("skip one commit", skips);

  std::vector<std::string> line(std::size_t{10} * commits);
  std::ranges::generate(line, [index = 0]() mutable { return hash_of(index++); });
  print_median("grow the branch tenfold", {milliseconds([&] { db::set_line(store, line); })});
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) {
    fmt::print(stderr, "usage: database_benchmark fill|time FILE COMMITS\n");
    return 2;
  }
  db::Store store(arguments[2], db::Store::Access::write);
  (std::string_view(arguments[1]) == "fill" ? fill : time_calls)(store, std::stoi(arguments[3]));
}
