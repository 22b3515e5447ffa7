#include "harness/narrow/subsets.hpp"

#include <algorithm>
#include <cmath>

#include "harness/stats/estimate.hpp"

namespace cubisect::narrow {
namespace {

// The least chance that is worth a try. Parting the last suspects is worth more than a smaller patch.
constexpr double chance_to_part = 0.05;
constexpr double chance_to_trim = 0.3;
constexpr double chance_to_compile = 0.01;

/// What is learnt by splitting the suspects so.
double bits(double share) { return share >= 1 ? 0 : -share * std::log2(share) - (1 - share) * std::log2(1 - share); }

double progress(double share) { return share; }

/// The nearer of two known levels, unless the new one clearly differs from it. That makes it no surer than its runs do.
Slowness snapped(const Slowness& level, const Slowness& low, const Slowness& high) {
  const Slowness& nearer = std::abs(level.value - low.value) < std::abs(level.value - high.value) ? low : high;
  return std::pow(level.value - nearer.value, 2) <= stats::misfit * level.variance
             ? Slowness{nearer.value, std::max(nearer.variance, level.variance)}
             : level;
}

}  // namespace

Subsets::Subsets(const Question& question, Trials& trials)
    : question_(question),
      trials_(trials),
      all_(first_hunks(question.hunks)),
      needs_(question.hunks, question.needs),
      is_guided_(question.compiled.any() && question.hunks > 1),
      measured_{{{}, question.floor}, {all_, {1, 0}}} {
  if (is_guided_) {
    compile({{}, all_});
    is_guided_ = is_guided_ && !code_of({}).empty() && !code_of(all_).empty();
  }
}

Slowness Subsets::floor() const {
  const Slowness& last = std::ranges::find(measured_, HunkSet(), &Subset::kept)->level;
  return last.value > question_.floor.value ? last : question_.floor;
}

std::string Subsets::code_of(const HunkSet& kept) const {
  return is_compiled(kept) ? codes_.at(kept & question_.compiled) : "";
}

bool Subsets::have_equal_code(const HunkSet& one, const HunkSet& other) const {
  return !code_of(one).empty() && code_of(one) == code_of(other);
}

void Subsets::compile(const std::vector<HunkSet>& sets) {
  const std::vector<std::string> codes = trials_.compile(sets);
  is_guided_ = codes.size() == sets.size();
  for (std::size_t n = 0; n < sets.size() && is_guided_; ++n) {
    codes_[sets[n] & question_.compiled] = codes[n];
    codes[n].empty() ? needs_.failed(sets[n], question_.compiled) : needs_.passed(sets[n], question_.compiled, false);
  }
}

std::vector<Proposal> Subsets::ranked(std::vector<Proposal> proposals, Worth worth, double least_chance) const {
  std::erase_if(proposals, [&](const Proposal& one) {
    return one.chance < least_chance || worth(one.share) <= 0 || unusable_.contains(one.kept) ||
           (is_guided_ && is_compiled(one.kept) && code_of(one.kept).empty());
  });
  std::ranges::stable_sort(proposals, std::greater{},
                           [&](const Proposal& one) { return one.chance * worth(one.share); });
  return proposals;
}

std::optional<HunkSet> Subsets::choose(const std::function<std::vector<Proposal>()>& propose, Worth worth,
                                       double least_chance) {
  constexpr double safe_bet = 0.7;
  constexpr std::size_t most_failed_compiles = 160;
  for (std::size_t compiles = 0; compiles < most_failed_compiles;) {
    const std::vector<Proposal> proposals = ranked(propose(), worth, least_chance);
    if (proposals.empty()) {
      break;
    }
    if (!is_guided_ || is_compiled(proposals.front().kept)) {
      return proposals.front().kept;
    }
    const std::size_t width = proposals.front().chance >= safe_bet ? 1 : question_.compiles_at_once;
    std::vector<HunkSet> batch;
    std::unordered_set<HunkSet> taken;
    for (const Proposal& one : proposals) {
      if (batch.size() < width && !is_compiled(one.kept) && taken.insert(one.kept & question_.compiled).second) {
        batch.push_back(one.kept);
      }
    }
    compile(batch);
    compiles += batch.size();
    if (const auto good = std::ranges::find_if(batch, [&](const HunkSet& kept) { return !code_of(kept).empty(); });
        good != batch.end()) {
      return *good;
    }
  }
  return std::nullopt;
}

std::optional<Slowness> Subsets::take(const HunkSet& kept, const HunkTrial& trial) {
  if (trial.status == HunkTrial::TrialEnd::stopped) {
    throw Stopped{};
  }
  if (trial.status == HunkTrial::TrialEnd::unusable) {
    needs_.failed(kept, all_, trial.named);
    unusable_.insert(kept);
    return std::nullopt;
  }
  needs_.passed(kept, all_, true);
  std::erase_if(measured_, [&](const Subset& known) { return known.kept == kept; });
  return measured_.emplace_back(Subset{kept, trial.level}).level;
}

std::optional<Slowness> Subsets::level_of(const HunkSet& kept, const Slowness& low, const Slowness& high) {
  const auto known = std::ranges::find_if(measured_, [&](const Subset& one) {
    return one.kept == kept || (is_guided_ && have_equal_code(one.kept, kept));
  });
  return known != measured_.end() ? known->level : place(kept, low, high);
}

std::optional<Slowness> Subsets::place(const HunkSet& kept, const Slowness& low, const Slowness& high) {
  HunkTrial trial = trials_.place(kept, {low, high});
  trial.level = snapped(trial.level, low, high);
  return take(kept, trial);
}

std::optional<Subset> Subsets::between(const Subset& low, const Subset& high) {
  const auto propose = [&] {
    const HunkSet way = high.kept & ~low.kept & suspects();
    std::vector<Proposal> proposals = needs_.propose(low.kept, way, ~suspects());
    std::ranges::move(needs_.propose(high.kept, way, ~suspects()), std::back_inserter(proposals));
    return proposals;
  };
  while (const auto kept = choose(propose, bits, is_guided_ ? chance_to_compile : chance_to_part)) {
    if (const auto level = level_of(*kept, low.level, high.level)) {
      return Subset{*kept, *level};
    }
  }
  return std::nullopt;
}

std::optional<HunkSet> Subsets::step_towards(const HunkSet& from, const HunkSet& wanted, double least_chance) {
  const HunkSet way = lies_in(from, wanted) ? wanted & ~from : from & ~wanted;
  return choose([&] { return needs_.propose(from, way, {}); }, progress, least_chance);
}

HunkSet Subsets::compiled_towards(HunkSet from, const HunkSet& wanted) {
  for (std::optional<HunkSet> next; is_guided_ && (next = step_towards(from, wanted, chance_to_compile));) {
    from = *next;
  }
  return from;
}

Subset Subsets::shrunk(Subset from, const HunkSet& wanted, const Slowness& fast, const Slowness& slow) {
  constexpr int most_tries = 5;
  // Compiles show what the wanted hunks need, so that the first build can go all the way.
  std::ignore = compiled_towards(from.kept, wanted);
  for (int tries = 0; tries < most_tries && 2 * from.level.value > fast.value + slow.value; ++tries) {
    const auto kept = step_towards(from.kept, wanted, chance_to_trim);
    if (!kept) {
      break;
    }
    if (const auto level = level_of(*kept, fast, slow)) {
      from = {*kept, *level};
    }
  }
  return from;
}

Subset Subsets::confirmed(const Subset& subset) {
  const bool was_placed = subset.kept.any() && subset.kept != all_ && !proved_.contains(subset.kept) &&
                          std::ranges::count(measured_, subset.kept, &Subset::kept) > 0;
  return was_placed ? grown(subset.kept, [](const Subset&) {}) : subset;
}

Subset Subsets::grown(const HunkSet& wanted, const std::function<void(const Subset&)>& on_the_way) {
  HunkSet from;
  for (const Subset& known : measured_) {
    from = lies_in(known.kept, wanted) && known.kept.count() > from.count() ? known.kept : from;
  }
  const auto prove = [&](const HunkSet& kept) {
    if (const auto level = proved_.contains(kept) ? proved_[kept] : take(kept, trials_.prove(kept))) {
      on_the_way({from = kept, proved_[kept] = *level});
    }
  };
  std::ignore = compiled_towards(from, wanted);
  while (const auto kept = step_towards(from, wanted, chance_to_trim)) {
    prove(*kept);
  }
  prove(from);
  if (!proved_.contains(from)) {
    throw Stopped{};  // It ran before, so nothing more can be trusted.
  }
  return {from, proved_[from]};
}

}  // namespace cubisect::narrow
