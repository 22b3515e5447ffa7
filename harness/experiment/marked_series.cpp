// Stage marks change a kernel, so runs that have them get a series of their own. Only a run shows whether a build has
// them. Until then a subject is taken to be like the last one, and if that was wrong its job is asked for anew.

#include <fmt/format.h>

#include "db/measurements.hpp"
#include "db/stages.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/experiment/experiment.hpp"
#include "probes/trace/stage_tally.hpp"

namespace cubisect {
namespace {

Series with_marks(Series series, bool marked) {
  series.profiler = series.profiler.substr(0, series.profiler.find(marked_suffix)) + (marked ? marked_suffix : "");
  return series;
}

std::string build_identity(const Measurement& measurement) {
  return joined_key({with_marks(measurement.series, false).key(), measurement.key,
                     measurement.content_key.empty() ? measurement.commit.hash : measurement.content_key});
}

}  // namespace

Series Experiment::series(const flags::Target& target, const flags::Settings& settings) {
  const Series plain = plain_series(target, settings);
  const std::optional<bool> guess = last_had_marks(plain);
  return guess && tip_ ? subject(target, {.commit = tip_->commit, .settings = settings}).measurement.series
                       : with_marks(plain, guess.value_or(false));
}

std::optional<bool> Experiment::last_had_marks(const Series& plain) {
  const auto [known, is_new] = last_had_marks_.try_emplace(plain);
  if (is_new) {
    if (const auto marked = db::last_run_time(store_, with_marks(plain, true))) {
      known->second = marked >= db::last_run_time(store_, plain);
    }
  }
  return known->second;
}

Series Experiment::series_by_marks(Measurement measurement) {
  const std::optional<bool> guess = last_had_marks(measurement.series);
  if (!guess) {
    return measurement.series;
  }
  if (const auto seen = has_marks_.find(build_identity(measurement)); seen != has_marks_.end()) {
    return with_marks(measurement.series, seen->second);
  }
  measurement.series = with_marks(measurement.series, !*guess);
  return db::find_stored(store_, measurement).runs > 0 ? measurement.series : with_marks(measurement.series, *guess);
}

void Experiment::check_marks(const Subject& subject, const Run& run) {
  const Measurement& measurement = subject.measurement;
  const bool marked = run.profile.environment.contains(probes::stage_marks);
  if (run.pass != Pass::timed || marked == measurement.series.is_marked()) {
    return;
  }
  if (!has_marks_.try_emplace(build_identity(measurement), marked).second) {
    throw Error(fmt::format("only some runs of {} have stage marks", short_hash(subject.side.commit)),
                "let every run of the benchmark load the same programs and libraries");
  }
  last_had_marks_[with_marks(measurement.series, false)] = marked;
  if (marked) {
    note_once(fmt::format("note: stage marks change kernels, so runs with them are stored under the profiler {}",
                          with_marks(measurement.series, true).profiler));
  }
  ++lessons_;
  throw Overtaken();
}

}  // namespace cubisect
