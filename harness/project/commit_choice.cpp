#include "harness/project/commit_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <map>
#include <queue>
#include <set>
#include <sstream>

#include "harness/base/error.hpp"
#include "harness/git/path_filter.hpp"

namespace cubisect {
namespace {

std::optional<std::time_t> parse_time_ago(std::string text) {
  constexpr std::time_t day = std::time_t{24} * 3600;
  const std::map<std::string, std::time_t> units{
      {"hour", 3600}, {"day", day}, {"week", 7 * day}, {"month", 30 * day}, {"year", 365 * day}};
  std::ranges::replace(text, '.', ' ');
  std::istringstream words(text);
  int count = 0;
  std::string unit;
  std::string ago;
  words >> count >> unit >> ago;
  const auto found = units.find(unit.ends_with('s') ? unit.substr(0, unit.size() - 1) : unit);
  if (found == units.end() || ago != "ago" || count < 0) {
    return std::nullopt;
  }
  return std::time(nullptr) - count * found->second;
}

}  // namespace

std::time_t parse_date(const std::string& text) {
  for (const char* format : {"%F", "%FT%R", "%F %R", "%FT%T", "%F %T", "%FT%T%z", "%F %T %z"}) {
    std::tm parts{};
    if (const char* end = strptime(text.c_str(), format, &parts); end != nullptr && *end == '\0') {
      const long offset = parts.tm_gmtoff;
      return timegm(&parts) - offset;
    }
  }
  if (const auto time = parse_time_ago(text)) {
    return *time;
  }
  throw Error(fmt::format("--since \"{}\" is not a date", text),
              "write it as 2026-03-01 or 2026-03-01T12:00 (both UTC), or as \"2 weeks ago\"");
}

void apply_filters(const git::Repository& repository, const CommitChoice& choice, std::vector<std::string>& commits) {
  if (!choice.since.empty()) {
    const std::time_t since = parse_date(choice.since);
    std::erase_if(commits, [&](const std::string& commit) { return repository.info(commit).time < since; });
  }
  if (!choice.paths.empty()) {
    const git::PathFilter filter(choice.paths);
    std::erase_if(commits, [&](const std::string& commit) {
      const auto parents = repository.info(commit).parents;
      return !parents.empty() && std::ranges::none_of(repository.changed_files(parents.front(), commit),
                                                      [&](const std::string& file) { return filter.takes(file); });
    });
  }
  if (choice.tags) {
    std::set<std::string> tagged;
    for (const git::Tag& tag : repository.tags()) {
      tagged.insert(tag.commit);
    }
    std::erase_if(commits, [&](const std::string& commit) { return !tagged.contains(commit); });
  }
  std::vector<std::string> kept;
  for (std::size_t back = 0; back < commits.size() && std::ssize(kept) != choice.last.value_or(-1);
       back += choice.every.value_or(1)) {
    kept.push_back(commits[commits.size() - 1 - back]);
  }
  commits.assign(kept.rbegin(), kept.rend());
}

git::RevisionRange choose_commits(const git::Repository& repository, const CommitChoice& choice) {
  if (choice.range.empty() && !choice.filters()) {
    throw Error("no commits are named", "give a revision or a range such as v1.0..main, or --last 10");
  }
  if (choice.every == 0 || choice.last == 0) {
    throw Error("--every and --last cannot be 0", "give 1 or more");
  }
  const std::string text = choice.range.empty() ? "HEAD" : choice.range;
  git::RevisionRange range = repository.range(text);
  if (choice.filters()) {
    range.commits = repository.graph({range.tip}).first_parent_line(range.base, range.tip);
    apply_filters(repository, choice, range.commits);
  }
  if (range.commits.empty()) {
    throw Error(fmt::format("--since, --paths and --tags leave no commit of {}", text),
                "widen the range or the filters");
  }
  return range;
}

std::vector<std::size_t> coarse_to_fine(std::size_t count) {
  if (count <= 1) {
    return std::vector<std::size_t>(count);
  }
  std::vector<std::size_t> order{count - 1, 0};
  std::queue<std::pair<std::size_t, std::size_t>> gaps({{0, count - 1}});
  for (; !gaps.empty(); gaps.pop()) {
    if (const auto [low, high] = gaps.front(); high - low > 1) {
      order.push_back(low + (high - low) / 2);
      gaps.emplace(order.back(), high);
      gaps.emplace(low, order.back());
    }
  }
  return order;
}

}  // namespace cubisect
