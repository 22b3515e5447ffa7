#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "flags/placeholders.hpp"
#include "harness/base/secrets.hpp"
#include "harness/explain/reasons.hpp"

namespace cubisect::explain {
namespace {

using flags::Arguments;

/// Words that one side has in the place of the other's.
using Replacement = std::pair<Arguments, Arguments>;

bool is_option(const std::string& word) { return word.starts_with('-'); }

std::map<std::string, Arguments> words_by_step(const flags::Plan& plan) {
  std::map<std::string, Arguments> words;
  const auto add = [&](const char* kind, const flags::Step& step) {
    const flags::Step shown = flags::fill(step, {});
    Arguments& own = words[kind + step.name];
    for (const auto& [name, value] : shown.env) {
      own.push_back(fmt::format("{}={}", name, value));
    }
    own.insert(own.end(), shown.wrapper.begin(), shown.wrapper.end());
    own.insert(own.end(), shown.command.begin(), shown.command.end());
  };
  std::ranges::for_each(plan.build, [&](const flags::Step& step) { add("build ", step); });
  add("run ", plan.benchmark.step);
  std::ranges::transform(plan.patches, std::back_inserter(words["patches"]), &flags::Patch::path);
  return words;
}

/// What lies between the words of the longest common subsequence. Options weigh more than values, so that two values
/// that swap places are seen as that, each after its option.
std::vector<Replacement> replacements(const Arguments& before, const Arguments& after) {
  std::vector common(before.size() + 1, std::vector<int>(after.size() + 1));
  for (std::size_t i = before.size(); i-- > 0;) {
    for (std::size_t j = after.size(); j-- > 0;) {
      const int kept = before[i] == after[j] ? common[i + 1][j + 1] + (is_option(before[i]) ? 3 : 1) : 0;
      common[i][j] = std::max({kept, common[i + 1][j], common[i][j + 1]});
    }
  }
  std::vector<Replacement> found;
  for (std::size_t i = 0, j = 0; i < before.size() || j < after.size(); ++i, ++j) {
    const std::string last = i == 0 ? "" : before[i - 1];
    Arguments gone;
    Arguments come;
    while ((i < before.size() || j < after.size()) &&
           (i == before.size() || j == after.size() || before[i] != after[j])) {
      if (j == after.size() || (i < before.size() && common[i + 1][j] >= common[i][j + 1])) {
        gone.push_back(before[i++]);
      } else {
        come.push_back(after[j++]);
      }
    }
    const auto is_value = [](const Arguments& words) { return !words.empty() && !is_option(words.front()); };
    if (is_option(last) && last.find('=') == std::string::npos && is_value(gone) && is_value(come)) {
      gone.insert(gone.begin(), last);
      come.insert(come.begin(), last);
    }
    if (gone != come) {
      found.emplace_back(std::move(gone), std::move(come));
    }
  }
  return found;
}

}  // namespace

std::vector<Reason> flag_reasons(const flags::Plan& before, const flags::Plan& after) {
  std::map<std::string, Replacement> steps;
  for (auto& [step, words] : words_by_step(before)) {
    steps[step].first = std::move(words);
  }
  for (auto& [step, words] : words_by_step(after)) {
    steps[step].second = std::move(words);
  }
  std::vector<Replacement> seen;
  Replacement whole;
  for (const auto& [step, words] : steps) {
    for (const Replacement& one : replacements(words.first, words.second)) {
      if (std::ranges::count(seen, one) == 0) {
        seen.push_back(one);
        std::ranges::copy(one.first, std::back_inserter(whole.first));
        std::ranges::copy(one.second, std::back_inserter(whole.second));
      }
    }
  }
  if (seen.empty()) {
    return {};
  }
  const auto text = [](const Arguments& words) { return without_secrets(fmt::to_string(fmt::join(words, " "))); };
  return {{ReasonKind::flags, text(whole.first), text(whole.second), "",
           whole.first == whole.second ? "in another place" : ""}};
}

}  // namespace cubisect::explain
