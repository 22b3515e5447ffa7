#include "harness/search/cause.hpp"

namespace cubisect::search {

Cause cause_of(Replay& replay, const Candidate& before, const Candidate& after, const FollowedMetric& target) {
  if (before.facts.plan == after.facts.plan) {
    return Cause::code;
  }
  if (before.facts.content == after.facts.content) {
    return Cause::flags;
  }
  const Side old_side{before.commit};
  const Side borrowed{after.commit, before.commit};
  const Side new_side{after.commit};
  const auto has_step = [&](const Side& base, const Side& head) -> std::optional<bool> {
    replay.expect({.keep = {old_side, borrowed, new_side}});
    const Change verdict = verdict_on(replay.confirm(base, head, target), target.metric);
    if (verdict == Change::slower || verdict == Change::faster || verdict == Change::same) {
      return verdict == replay.sought();
    }
    return std::nullopt;
  };
  const auto in_code = has_step(old_side, borrowed);
  const auto in_flags = in_code.has_value() ? has_step(borrowed, new_side) : std::nullopt;
  if (!in_flags.has_value()) {
    return Cause::unknown;
  }
  // Where neither reaches the threshold alone, it took both.
  if (*in_code == *in_flags) {
    return Cause::both;
  }
  return *in_code ? Cause::code : Cause::flags;
}

}  // namespace cubisect::search
