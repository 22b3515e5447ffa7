#include "harness/search/code_search.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

namespace cubisect::search {
namespace {

/// Among more changes than this, a build narrows the search more than compiles would.
constexpr std::size_t most_changes = 8;

double in_turns(std::size_t compiles, std::size_t width) {
  return std::ceil(static_cast<double>(compiles) / static_cast<double>(width));
}

}  // namespace

CodeSearch::CodeSearch(std::vector<std::string> inputs) : inputs_(std::move(inputs)) {
  for (std::size_t commit = 1; commit < inputs_.size(); ++commit) {
    if (inputs_[commit] != inputs_[commit - 1]) {
      edits_.push_back(commit);
    }
  }
}

void CodeSearch::record(std::size_t commit, const std::optional<std::string>& code) {
  codes_.try_emplace(inputs_[commit], code);
}

std::vector<CodeSearch::Suspects> CodeSearch::changes() const {
  std::vector<Suspects> changes;
  Suspects open;
  const std::optional<std::string>* last = &codes_.at(inputs_.front());
  for (const std::size_t commit : edits_) {
    open.push_back(commit);
    if (const auto known = codes_.find(inputs_[commit]); known != codes_.end() && known->second) {
      if (*std::exchange(last, &known->second) != known->second) {
        changes.push_back(open);
      }
      open.clear();
    }
  }
  return changes;
}

std::size_t CodeSearch::failures() const {
  return std::ranges::count_if(codes_, [](const auto& entry) { return !entry.second; });
}

std::vector<std::size_t> CodeSearch::next(const CompileCosts& costs) {
  std::vector<Suspects> untried = changes();
  if (untried.size() > most_changes || 2 * failures() > codes_.size()) {
    return {};
  }
  std::size_t widest = 0;
  for (Suspects& suspects : untried) {
    std::erase_if(suspects, [&](std::size_t commit) { return codes_.contains(inputs_[commit]); });
    widest = std::max(widest, suspects.size());
  }
  std::erase_if(untried, [](const Suspects& suspects) { return suspects.empty(); });
  const std::size_t share = std::max<std::size_t>(1, costs.width / std::max<std::size_t>(1, untried.size()));
  std::vector<std::size_t> round;
  for (const Suspects& suspects : untried) {
    const std::size_t count = std::min(share, suspects.size());
    for (std::size_t n = 1; n <= count; ++n) {
      round.push_back(suspects[n * (suspects.size() + 1) / (count + 1) - 1]);
    }
  }
  // A build halves the suspects, and a round cuts them into one part more than it has compiles for them.
  const double builds_of_round = in_turns(round.size(), costs.width) * costs.share_of_build;
  const double halvings_of_round = std::log2(static_cast<double>(std::min(share, widest) + 1));
  builds_spent_ += builds_of_round;
  const bool pays = builds_of_round <= halvings_of_round && builds_spent_ <= std::log2(inputs_.size());
  return pays ? round : std::vector<std::size_t>();
}

Inspection CodeSearch::result() const {
  std::vector<Suspects> suspects = changes();
  Inspection found{.chances = std::vector<double>(inputs_.size()), .is_crowded = suspects.size() > most_changes};
  const auto count = [](std::size_t commits) { return commits == 0 ? "none" : std::to_string(commits); };
  const std::string places = (found.is_crowded ? "at least " : "") + count(suspects.size());
  found.remark = "of " + std::to_string(inputs_.size() - 1) + " commits, its inputs change in " + count(edits_.size()) +
                 ", and its machine code in " + places;
  if (const std::size_t failed = failures(); failed > 0) {
    found.remark += "; it did not compile alone at " + count(failed);
  }
  if (suspects.empty()) {
    suspects = {edits_};
  }
  for (const Suspects& commits : suspects) {
    for (const std::size_t commit : commits) {
      found.chances[commit] = 1 / static_cast<double>(commits.size());
    }
  }
  return found;
}

}  // namespace cubisect::search
