#include "tests/unit/narrow/fake_commit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace cubisect::narrow {
namespace {

constexpr std::size_t hunk_count = 40;
constexpr std::size_t hunks_in_a_file = 5;
constexpr int ends = 2;

HunkSet file_of(std::size_t hunk) { return first_hunks(hunks_in_a_file) << (hunk - hunk % hunks_in_a_file); }

}  // namespace

FakeCommit::FakeCommit(const Scenario& scenario, std::uint64_t seed)
    : question{.hunks = hunk_count, .compiles_at_once = 4},
      built{{}, first_hunks(hunk_count)},
      max_builds(scenario.max_builds),
      scenario_(scenario),
      seed_(seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> fraction;
  std::vector<std::size_t> order(hunk_count);
  std::iota(order.begin(), order.end(), 0);

  std::vector<Hunk> hunks;
  std::string before;
  for (const std::size_t n : order) {
    hunks.push_back({.file = fmt::format("part{}.cu", n / hunks_in_a_file),
                     .removed = fmt::format("  total{} += 1;\n", n),
                     .added = fmt::format("  total{} += 2;\n", n)});
    before += hunks.back().removed;
  }
  // Any hunk may need any other.
  std::ranges::shuffle(order, random);
  for (std::size_t n = 0; n < hunk_count / 5; ++n) {
    auto& [user, needed] = needs.emplace_back(order[n], order[n + 1 + random() % (hunk_count - n - 1)]);
    if (fraction(random) >= scenario.hidden_needs) {
      hunks[needed].added += fmt::format("float helper{}(float x);\n", n);
      hunks[user].added += fmt::format("  total{} += helper{}(1);\n", user, n);
    }
  }
  std::string after;
  std::ranges::for_each(hunks, [&](const Hunk& hunk) { after += hunk.added; });
  question.needs = likely_needs(hunks, before, after);

  std::ranges::shuffle(order, random);
  first_guilty_ = order[0];
  first_share_ = 0.3 + 0.4 * fraction(random);
  guilty.set(order[0]).set(order[scenario.guilt == Guilt::one ? 0 : 1]);
  in_the_code = scenario.guilt_is_in_the_code ? guilty : HunkSet();
  for (int n = 0; n < scenario.innocents_in_the_code; ++n) {
    in_the_code.set(order[2 + n]);
  }
  for (std::size_t n = 0; n < hunk_count && in_the_code.any(); ++n) {
    question.compiled |= in_the_code[n] || n == order.back() || n == order[hunk_count - 2] ? file_of(n) : HunkSet();
  }
  // What a compiled hunk needs, its file includes.
  for (std::size_t round = 0; round < needs.size(); ++round) {
    for (const auto& [user, needed] : needs) {
      question.compiled |= question.compiled[user] ? file_of(needed) : HunkSet();
    }
  }
}

bool FakeCommit::builds(const HunkSet& kept, const HunkSet& seen) const {
  return std::ranges::none_of(
      needs, [&](const auto& need) { return seen[need.first] && kept[need.first] && !kept[need.second]; });
}

HunkTrial FakeCommit::measure(const HunkSet& kept, int limit) {
  if (!built.contains(kept) && std::ssize(built) - ends >= limit) {
    return {};
  }
  built.insert(kept);
  for (const auto& [user, needed] : needs) {
    if (kept[user] && !kept[needed]) {
      return {.status = HunkTrial::TrialEnd::unusable, .named = file_of(user)};
    }
  }
  const std::size_t count = (kept & guilty).count();
  double level = count > 0 ? 1 : 0;
  if (count == 1 && scenario_.guilt == Guilt::only_together) {
    level = 0;
  } else if (count == 1 && scenario_.guilt == Guilt::added_up) {
    level = kept[first_guilty_] ? first_share_ : 1 - first_share_;
  }
  level += scenario_.floor * (1 - level);
  // A build has its own luck, which it keeps however often it is run.
  std::mt19937_64 luck(seed_ ^ std::hash<HunkSet>()(kept));
  return {HunkTrial::TrialEnd::measured,
          {level + scenario_.noise * std::normal_distribution()(luck), scenario_.noise * scenario_.noise}};
}

HunkTrial FakeCommit::place(const HunkSet& kept, const Alternatives& /*levels*/) {
  HunkTrial trial = measure(kept, max_builds - 2);
  if (trial.status == HunkTrial::TrialEnd::measured && placements_++ == scenario_.misplaced) {
    trial.level.value = 1 - trial.level.value;
  }
  return trial;
}

HunkTrial FakeCommit::prove(const HunkSet& kept) {
  const HunkTrial trial = measure(kept, max_builds);
  if (trial.status == HunkTrial::TrialEnd::measured) {
    proved_[kept] = trial.level.value;
  }
  return trial;
}

std::vector<std::string> FakeCommit::compile(const std::vector<HunkSet>& sets) {
  compiles += static_cast<int>(sets.size());
  std::vector<std::string> codes;
  codes.reserve(sets.size());
  for (const HunkSet& kept : sets) {
    codes.push_back(builds(kept, question.compiled) ? (kept & in_the_code).to_string() : "");
  }
  return codes;
}

bool FakeCommit::has_proved(const Narrowed& result) const {
  const auto proved = proved_.find(first_hunks(hunk_count) & ~result.undone);
  return result.level && proved != proved_.end() && proved->second == result.level->value;
}

}  // namespace cubisect::narrow
