#include "harness/search/crossing.hpp"

#include <algorithm>
#include <numeric>

namespace cubisect::search {
namespace {

using Works = std::function<bool(const Mix&)>;

Mix with(Mix mix, std::size_t dependency, std::size_t version) {
  mix.versions[dependency] = version;
  return mix;
}

/// Halves between a version that works and one that does not, in either order, and gives the last that does.
std::size_t furthest(const Mix& mix, std::size_t dependency, std::size_t failing, const Works& works) {
  std::size_t working = mix.versions[dependency];
  while (std::max(working, failing) - std::min(working, failing) > 1) {
    const std::size_t middle = std::midpoint(working, failing);
    (works(with(mix, dependency, middle)) ? working : failing) = middle;
  }
  return working;
}

/// How far back the new code goes. An interface mostly changes in one commit, the one after the old code's `last`.
std::size_t earliest(const Mix& mix, std::size_t dependency, std::size_t last, const Works& works) {
  if (last + 1 < mix.versions[dependency] && !works(with(mix, dependency, last + 1))) {
    return furthest(mix, dependency, last + 1, works);
  }
  return last > 0 && works(with(mix, dependency, last)) ? last : last + 1;
}

}  // namespace

std::vector<Mix> cross_bumps(const std::vector<std::size_t>& lengths, const Works& works) {
  std::vector<Mix> from_parent{{false, std::vector<std::size_t>(lengths.size())}};
  std::vector<Mix> from_commit{{true, lengths}};
  std::vector<std::size_t> left(lengths.size());
  std::iota(left.begin(), left.end(), 0);
  const auto move_whole = [&](std::vector<Mix>& way, bool forward) {
    std::vector<std::size_t> stuck;
    for (const std::size_t dependency : left) {
      if (Mix next = with(way.back(), dependency, forward ? lengths[dependency] : 0); works(next)) {
        way.push_back(std::move(next));
      } else {
        stuck.push_back(dependency);
      }
    }
    left = std::move(stuck);
  };
  // The new code first: what slows only the old one's use of a dependency is not what anyone has now.
  move_whole(from_commit, false);
  move_whole(from_parent, true);
  for (const std::size_t dependency : left) {
    const std::size_t last = furthest(from_parent.back(), dependency, lengths[dependency], works);
    const std::size_t first = earliest(from_commit.back(), dependency, last, works);
    from_parent.push_back(with(from_parent.back(), dependency, last));
    from_commit.push_back(with(from_commit.back(), dependency, first));
  }
  from_parent.insert(from_parent.end(), from_commit.rbegin(), from_commit.rend());
  from_parent.erase(std::ranges::unique(from_parent).begin(), from_parent.end());
  return from_parent;
}

}  // namespace cubisect::search
