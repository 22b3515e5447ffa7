#include "flags/rule.hpp"

#include <algorithm>

namespace cubisect::flags {
namespace {

bool contains(const CommitFacts& facts, const FileText& wanted) {
  const auto text = facts.file_text(wanted.path);
  return text && text->find(wanted.text) != std::string::npos;
}

}  // namespace

bool hold(const Conditions& conditions, const CommitFacts& facts) {
  const auto is = [&](const std::string& revision) { return facts.is(revision); };
  // Ancestry comes first, as it reads no file.
  return (!conditions.since || facts.descends_from(*conditions.since)) &&
         (!conditions.until || !facts.descends_from(*conditions.until)) &&
         (!conditions.at || std::ranges::any_of(*conditions.at, is)) &&
         (!conditions.file_exists || facts.file_exists(*conditions.file_exists)) &&
         (!conditions.file_contains || contains(facts, *conditions.file_contains));
}

std::optional<std::size_t> holding_case(const Rule& rule, const CommitFacts& facts) {
  if (!hold(rule.own.when, facts)) {
    return std::nullopt;
  }
  if (rule.cases.empty()) {
    return 0;
  }
  for (std::size_t index = 0; index < rule.cases.size(); ++index) {
    if (hold(rule.cases[index].when, facts)) {
      return index;
    }
  }
  return std::nullopt;
}

HoldingCases holding_cases(const std::vector<Rule>& rules, const CommitFacts& facts) {
  HoldingCases cases;
  cases.reserve(rules.size());
  for (const Rule& rule : rules) {
    cases.push_back(holding_case(rule, facts));
  }
  return cases;
}

}  // namespace cubisect::flags
