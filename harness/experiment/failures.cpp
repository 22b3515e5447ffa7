// Tells a commit's failure from the site's: failures are held back until something works, or a known commit is tried.

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <ranges>
#include <utility>

#include "db/measurements.hpp"
#include "db/results.hpp"
#include "flags/places.hpp"
#include "harness/base/error.hpp"
#include "harness/base/secrets.hpp"
#include "harness/base/text.hpp"
#include "harness/experiment/experiment.hpp"

namespace cubisect {
namespace {

constexpr std::size_t failures_before_site_check = 3;

std::size_t place_of_option(const std::string& text, const std::string& option) {
  const auto continues = [&](std::size_t at) {
    return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '-');
  };
  std::size_t at = text.find(option);
  while (at != std::string::npos && (continues(at - 1) || continues(at + option.size()))) {
    at = text.find(option, at + 1);
  }
  return at;
}

/// The one named first, as a usage text that lists them all comes after the complaint.
std::string option_named_in(const std::string& output, const flags::Arguments& command) {
  std::pair<std::size_t, std::string> first{std::string::npos, ""};
  for (const std::string& argument : command) {
    const std::string option = argument.substr(0, argument.find('='));
    if (option.size() > 2 && option.starts_with('-')) {
      first = std::min(first, {place_of_option(output, option), option});
    }
  }
  return first.second;
}

std::string indented(const std::string& text) {
  std::string result = text.empty() ? "" : "\n    ";
  for (const char character : text) {
    result += character == '\n' ? std::string("\n    ") : std::string(1, character);
  }
  return result;
}

}  // namespace

std::string describe(const std::string& commit, const Failure& failure) {
  return fmt::format("{}: {}{}{}{}", short_hash(commit), failure.message, indented(failure.log_tail),
                     failure.remedy.empty() ? "" : "\n  ", failure.remedy);
}

void Experiment::succeeded(const Subject& subject, bool built) {
  last_success_ = subject;
  for (const flags::HeldCase& held : subject.build.plan.rules) {
    if (!held.note.empty()) {
      note_once(fmt::format("note from rule \"{}\": {}", held.rule, held.note));
    }
  }
  // Runs of an old build do not show that the site can still build.
  if (built || std::ranges::none_of(held_failures_,
                                    [](const HeldFailure& held) { return held.failure.kind == FailureKind::build; })) {
    store_failures();
  }
}

void Experiment::failed(const Subject& subject, Failure& failure) {
  failure.message = without_secrets(failure.message);
  failure.log_tail = without_secrets(failure.log_tail);
  const std::string option = option_named_in(failure.log_tail, subject.build.plan.benchmark.step.command);
  if (failure.kind != FailureKind::build && !option.empty()) {
    failure.remedy = fmt::format("its output names {0}; `cubisect flags find {0}` shows which commits know that option",
                                 shell_word(option));
  }
  if (const std::string& over = project_.options().over; !over.empty()) {
    note_once(fmt::format("failed with {}={} at {}", over, without_secrets(subject.side.settings.at(over)),
                          describe(subject.side.commit, failure)));
    store_failure(subject, failure);
    return;
  }
  if (!subject.side.patch.onto.empty()) {
    // Many subsets of a commit's hunks fail, which says nothing of the site. A search that is taken up skips them.
    store_failure(subject, failure);
  }
  if (subject.measurement.trial && !project_.repository().is_worktree(subject.side.commit)) {
    return;  // Nothing says that a commit should accept another's flags.
  }
  note_once("failed " + describe(subject.side.commit, failure));
  held_failures_.push_back({subject, failure});
  std::set<std::string> contents;
  for (const HeldFailure& held : held_failures_) {
    contents.insert(held.subject.build.content_key);
  }
  if (contents.size() >= failures_before_site_check) {
    check_site();
    store_failures();
  }
}

std::optional<Subject> Experiment::known_to_work(const Subject& like) {
  if (last_success_) {
    return last_success_;
  }
  // An edit to the recipe starts a new series, and may be the very fault: so a commit from any series will do.
  std::vector<Series> candidates = db::all_series(store_);
  std::ranges::stable_partition(candidates, [&](const Series& one) { return one == like.measurement.series; });
  for (const Series& series : candidates) {
    if (series.benchmark != like.measurement.series.benchmark || series.is_imported()) {
      continue;
    }
    const auto wall = [](const MetricInfo& metric) { return metric.path == "process/wall"; };
    const History history = db::read_history(store_, series, wall);
    for (const Point& point : std::views::reverse(history.points)) {
      if (project_.repository().try_resolve(point.commit.hash)) {
        if (Subject known = subject(like.target, {.commit = point.commit.hash, .settings = like.side.settings});
            !known.build.plan.skip) {
          return known;
        }
      }
    }
  }
  return std::nullopt;
}

void Experiment::check_site() {
  auto known = known_to_work(held_failures_.back().subject);
  if (!known) {
    return;
  }
  const std::string commit = short_hash(known->side.commit);
  progress_.stage(fmt::format("three failures in a row: trying {}, which has worked before", commit));
  measure::Listener deaf;  // The check stays out of the results.
  ++effort_.builds;
  known = current(*known);
  known->build.fresh = true;
  if (const auto failure = executor_->run({.build = known->build}, deaf)) {
    throw site_error(fmt::format("three commits failed in a row, and so does one that has worked before, {}",
                                 describe(commit, *failure)),
                     "the fault is this site's or the recipe's, so none of them is stored; mend it and run this again");
  }
}

void Experiment::store_failure(const Subject& subject, const Failure& failure) {
  Measurement measurement = subject.measurement;
  measurement.environment = environment(subject);
  db::add_failure(store(), measurement, {failure.stage, failure.message, failure.log_tail, std::time(nullptr)});
}

void Experiment::store_failures() {
  for (const auto& [subject, failure] : std::exchange(held_failures_, {})) {
    store_failure(subject, failure);
  }
}

}  // namespace cubisect
