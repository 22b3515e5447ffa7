#include "harness/narrow/moves.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <sstream>
#include <string>

namespace cubisect::narrow {
namespace {

/// By line or call, and then by hunk: how many more there are than before.
using Gains = std::map<std::string, std::map<std::size_t, int>>;

void count_signs(const std::string& text, MoveSign sign, std::size_t hunk, int gain, Gains& gains) {
  static const RE2 does_no_work(R"(\s*(//|/\*|\*\s|#).*|\W*(else|break|continue|return)?\W*)", RE2::Latin1);
  static const RE2 call(R"((\w+)\s*(?:\(|<<<))", RE2::Latin1);
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (RE2::FullMatch(line, does_no_work)) {
      continue;
    }
    re2::StringPiece rest(line);
    for (std::string name; sign == MoveSign::same_call && RE2::FindAndConsume(&rest, call, &name);) {
      gains[name + "("][hunk] += gain;
    }
    std::erase_if(line, [](char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; });
    gains[line][hunk] += gain;
  }
}

}  // namespace

HunkGroups grouped_by_moves(const std::vector<Hunk>& hunks, MoveSign sign) {
  // What comes and goes in more places is an idiom.
  constexpr std::size_t most_places = 3;
  Gains gains;
  for (std::size_t n = 0; n < hunks.size(); ++n) {
    count_signs(hunks[n].removed, sign, n, -1, gains);
    count_signs(hunks[n].added, sign, n, 1, gains);
  }
  std::vector<std::size_t> firsts(hunks.size());
  std::iota(firsts.begin(), firsts.end(), 0);
  for (auto& [text, places] : gains) {
    std::erase_if(places, [](const auto& place) { return place.second == 0; });
    const auto gaining = std::ranges::count_if(places, [](const auto& place) { return place.second > 0; });
    if (places.size() > most_places || gaining == 0 || gaining == std::ssize(places)) {
      continue;
    }
    for (const auto& [hunk, gain] : places) {
      const std::size_t one = firsts[hunk];
      const std::size_t other = firsts[places.begin()->first];
      if (one != other) {
        std::ranges::replace(firsts, std::max(one, other), std::min(one, other));
      }
    }
  }
  HunkGroups groups(hunks.size());
  for (std::size_t n = 0; n < hunks.size(); ++n) {
    groups[firsts[n]].push_back(n);
  }
  std::erase(groups, std::vector<std::size_t>());
  return groups;
}

}  // namespace cubisect::narrow
