#include "harness/search/replay.hpp"

#include <algorithm>

#include "harness/search/judge.hpp"
#include "harness/search/renames.hpp"
#include "harness/stats/estimate.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::search {
namespace {

SideFault fault_in(const Comparison& comparison) {
  const Failure& failure = *comparison.failure;
  std::string way = failure.stage + " " + failure.message;
  std::erase_if(way, [](char letter) { return letter >= '0' && letter <= '9'; });
  const bool is_the_recipes =
      failure.stage.empty() || failure.stage == "checkout" || failure.stage == "patch" || failure.stage == "activate";
  return {is_the_recipes ? "" : way, failure.message, failure.kind == FailureKind::build,
          (failure.side == Turn::base ? comparison.base : comparison.head).runs > 0};
}

/// Whether a pair has taken two kernels for one, and a commit between its sides has neither.
bool shows_false_rename(const Evidence& evidence, Lines& lines) {
  for (const auto& entry : evidence.results) {
    const Comparison& across = entry.second;
    for (const auto& names : across.renamed) {
      if (std::ranges::any_of(evidence.results, [&](const auto& other) {
            const Comparison& part = other.second;
            return !part.failure && part.request.base == across.request.base &&
                   went_without_heir(names.first, part.base, part.head) &&
                   lines.descends(across.request.head.commit, part.request.head.commit);
          })) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

Answer Replay::ask(Request request) {
  if (wanted_) {
    return {};
  }
  request.criteria.max_runs = options_.criteria.max_runs;
  request.seed = options_.seed;
  request.min_pairs = request.goal == Goal::place ? request.min_pairs : std::max(request.min_pairs, least_pairs_);
  // Whoever names a kernel is told when it goes.
  request.follows_renames = std::ranges::none_of(options_.criteria.watch, [](const std::string& glob) {
    return glob.starts_with("kernel/") && glob.find('*') == std::string::npos;
  });
  // All that was built on a false rename is void, so the search starts afresh, under other keys.
  if (shows_false_rename(evidence_, lines_)) {
    request.follows_renames = false;
    ++request.seed;
  }
  request.aliases = aliases_;
  request.excuses_kernels = false;
  request.round = rounds_[{request.base, request.head}]++;
  if (failed_.contains(request.base) || failed_.contains(request.head)) {
    return {Answer::Status::failed};
  }
  if (const auto found = evidence_.results.find(request.key()); found != evidence_.results.end()) {
    return take(found->second);
  }
  outlook_.request = std::move(request);
  wanted_ = std::move(outlook_);
  return {};
}

Answer Replay::retry(Request request) {
  request.is_retry = true;
  const Side head = request.head;
  auto fault = failed_.extract(head);
  const Answer answer = ask(std::move(request));
  if (answer.kind == Answer::Status::measured || answer.kind == Answer::Status::workload_differs) {
    failures_.erase(head.commit);
    wrong_.erase(head.commit);
  } else {
    failed_.insert(std::move(fault));
  }
  return answer;
}

const Inspection* Replay::inspect(const Stretch& stretch, const std::string& kernel, const std::string& architecture) {
  Inspect work{
      .commits = stretch.line.suspects(stretch.low, stretch.high), .kernel = {kernel}, .architecture = architecture};
  work.commits.insert(work.commits.begin(), stretch.line.candidates[stretch.low].commit);
  for (const auto& [alias, name] : aliases_) {
    if (name == kernel) {
      work.kernel.push_back(alias);
    }
  }
  const auto found = evidence_.inspections.find(work.key());
  if (!wanted_ && found == evidence_.inspections.end()) {
    wanted_ = std::move(work);
  }
  return wanted_ ? nullptr : &found->second;
}

Answer Replay::take(const Comparison& comparison) {
  const Request& request = comparison.request;
  if (comparison.failure) {
    const Side& side = comparison.side(comparison.failure->side);
    failed_[side] = fault_in(comparison);
    if (side.is_plain()) {
      failures_[side.commit] = comparison.failure->message;
    }
    return {Answer::Status::failed};
  }
  // A base is the older side, so the first of each workload says what that workload's results should be.
  if (!comparison.base.checks.empty() && reference_for(request.base, comparison.base) == nullptr) {
    require_checked_metrics(comparison.base, comparison.head);
    references_.emplace_back(request.base.commit, &comparison.base);
  }
  check(comparison);
  for (const auto& [old_name, new_name] : comparison.renamed) {
    // All of a kernel's names stand for the one that it had when it was first seen renamed.
    const std::string name = aliases_.contains(old_name)   ? aliases_[old_name]
                             : aliases_.contains(new_name) ? aliases_[new_name]
                                                           : new_name;
    for (const std::string& alias : {old_name, new_name}) {
      if (alias != name) {
        aliases_[alias] = name;
      }
    }
  }
  if (failed_.contains(request.base) || failed_.contains(request.head)) {
    return {Answer::Status::failed};
  }
  if (comparison.workload_change && comparison.workload_change->rules.empty()) {
    return {Answer::Status::workload_differs};
  }
  answered_.push_back(&comparison);
  return {Answer::Status::measured, &comparison};
}

const Observed* Replay::reference_for(const Side& side, const Observed& observed) {
  for (const auto& [commit, reference] : references_) {
    if (same_workload(*reference, observed) && lines_.descends(side.commit, commit)) {
      return reference;
    }
  }
  return nullptr;
}

/// A commit that is wrong may be fast by doing less, so the search steps around it. But it cannot step around its own
/// start; and where BAD is wrong too, that would hide everything.
void Replay::check(const Comparison& comparison) {
  const Hash& start = line_.candidates.front().commit;
  for (const Turn turn : {Turn::base, Turn::head}) {
    const Side& side = comparison.side(turn);
    const Observed& observed = turn == Turn::base ? comparison.base : comparison.head;
    const auto wrong = wrong_results(observed, reference_for(side, observed));
    if (wrong.empty()) {
      continue;
    }
    if (side.is_plain()) {
      wrong_[side.commit] = wrong;
    }
    if (side != Side{start} && !(wrong_.contains(start) && wrong_.contains(line_.candidates.back().commit))) {
      failed_[side] = {wrong.front().metric, "it gives a wrong result: " + wrong.front().what};
    }
  }
}

Answer Replay::confirm(const Side& base, const Side& head, const FollowedMetric& target,
                       const std::optional<Estimate>& suspected) {
  for (const auto* earlier : answered_) {
    if (earlier->request.goal == Goal::confirm && earlier->request.scale == target.scale &&
        earlier->request.base == base && earlier->request.head == head) {
      const auto* result = earlier->find(target.metric);
      if (result != nullptr && result->threshold == target.threshold && result->verdict != Change::undecided) {
        return {Answer::Status::measured, earlier};
      }
    }
  }
  auto fresh = request(base, head, target, Goal::confirm);
  fresh.suspected = suspected;
  return ask(std::move(fresh));
}

Request Replay::request(const Side& base, const Side& head, const FollowedMetric& target, Goal goal) const {
  return {.base = base,
          .head = head,
          .criteria = {{target.metric}, target.threshold},
          .min_pairs = pairs_for_verdict,
          .goal = goal,
          .noise = noise(target.metric),
          .scale = target.scale};
}

const Summary& Replay::summary_of(const std::vector<const Comparison*>& comparisons, const std::string& metric) const {
  const auto [entry, is_new] = evidence_.summaries.try_emplace({comparisons.back(), metric});
  if (is_new) {
    std::vector<double> changes;
    for (const auto* comparison : comparisons) {
      std::ranges::copy(comparison->find(metric)->changes, std::back_inserter(changes));
    }
    entry->second = stats::summarise(changes);
  }
  return entry->second;
}

std::map<Side, Summary> Replay::changes_from(const Side& base, const std::string& metric) const {
  std::map<Side, std::vector<const Comparison*>> by_head;
  for (const auto* comparison : answered_) {
    const auto* result = comparison->find(metric);
    if (comparison->request.goal != Goal::confirm && comparison->request.base == base && result != nullptr &&
        !result->changes.empty()) {
      by_head[comparison->request.head].push_back(comparison);
    }
  }
  std::map<Side, Summary> summaries;
  for (const auto& [head, comparisons] : by_head) {
    summaries.emplace(head, summary_of(comparisons, metric));
  }
  return summaries;
}

Noise Replay::noise(const std::string& metric) const {
  Noise noise;
  for (const auto* comparison : answered_) {
    if (const auto* result = comparison->find(metric)) {
      noise = stats::pooled(noise, result->summary.noise);
    }
  }
  return noise;
}

bool Replay::measurable(const Line& line, Position position) const {
  return !line.candidates[position].facts.skipped && (failed_.empty() || !failed_.contains(line.side(position)));
}

const SideFault* Replay::fault_of(const Side& side) const {
  const auto found = failed_.find(side);
  return found == failed_.end() ? nullptr : &found->second;
}

double Replay::scatter(const std::string& metric) const {
  const auto learnt = scatters_.find(metric);
  return learnt != scatters_.end() ? learnt->second : options_.scatter ? options_.scatter(metric) : 0;
}

std::string Replay::path_in(const Comparison& comparison, const std::string& metric) const {
  const auto kernel = probes::kernel_of(metric);
  for (const auto& [alias, name] : aliases_) {
    if (name == kernel && comparison.head.kernels.contains(alias) && !comparison.head.kernels.contains(name)) {
      return probes::kernel_metric(alias, metric.substr(probes::kernel_metric(name, "").size()));
    }
  }
  return metric;
}

std::string Replay::filed_path(const std::string& metric) const {
  const auto alias = aliases_.find(probes::kernel_of(metric).value_or(""));
  return alias == aliases_.end()
             ? metric
             : probes::kernel_metric(alias->second, metric.substr(probes::kernel_metric(alias->first, "").size()));
}

Change Replay::sought() const { return options_.improvements ? Change::faster : Change::slower; }

Change verdict_on(const Answer& answer, const std::string& metric) {
  if (answer.result == nullptr || answer.result->runs == 0) {
    return Change::undecided;
  }
  const auto* result = answer.result->find(metric);
  return result != nullptr ? result->verdict : Change::removed;
}

}  // namespace cubisect::search
