#include "harness/search/halving.hpp"

#include <bit>
#include <cmath>

namespace cubisect::search {
namespace {

/// The share of the chance that goes by the hints. The rest is spread evenly, so a wrong hint costs a build or two.
constexpr double trust_in_hints = 0.9;

}  // namespace

std::optional<Position> halfway(Position low, Position high, const std::vector<double>& hints,
                                const std::function<bool(Position)>& usable) {
  const auto hint = [&](Position position) { return hints.empty() ? 0 : hints[position]; };
  const auto width = static_cast<double>(high - low);
  double hinted = 0;
  for (Position position = low + 1; position <= high; ++position) {
    hinted += hint(position);
  }
  const double trust = hinted > 0 ? trust_in_hints : 0;

  std::optional<Position> best;
  double least_cost = 0;
  double chance_so_far = 0;
  for (Position position = low + 1; position < high; ++position) {
    chance_so_far += (1 - trust) / width + (hinted > 0 ? trust * hint(position) / hinted : 0);
    // A likely commit goes before any other, since it must be built anyway if it is guilty.
    const bool likely = hint(position) * width > hinted / 2;
    const double cost = std::abs(chance_so_far - 0.5) + (likely ? 0 : 1);
    if ((!best || cost < least_cost) && usable(position)) {
      best = position;
      least_cost = cost;
    }
  }
  return best;
}

int halvings(Position low, Position high) { return high > low ? static_cast<int>(std::bit_width(high - low - 1)) : 0; }

Crossing find_boundary(Replay& replay, const Stretch& stretch, const std::function<bool(const Answer&)>& differs,
                       Request request) {
  const Line& line = stretch.line;
  Crossing boundary{stretch.low, stretch.high};
  const auto measurable = [&](Position position) { return replay.measurable(line, position); };
  while (const auto middle = halfway(boundary.before, boundary.after, {}, measurable)) {
    replay.expect({.keep = {line.side(stretch.low), line.side(boundary.before), line.side(boundary.after)},
                   .builds_left = halvings(boundary.before, boundary.after) - 1});
    request.base = line.side(stretch.low);
    request.head = line.side(*middle);
    const Answer answer = replay.ask(request);
    if (answer.kind == Answer::Status::pending || !measurable(stretch.low) ||
        (answer.result != nullptr && answer.result->runs == 0)) {
      boundary.finished = false;
      break;
    }
    if (answer.kind != Answer::Status::failed) {
      (differs(answer) ? boundary.after : boundary.before) = *middle;
    }
  }
  return boundary;
}

}  // namespace cubisect::search
