#include "harness/search/cause.hpp"

namespace cubisect::search {

Cause cause_of(Lab& lab, const Candidate& before, const Candidate& after, const Target& target) {
  if (before.facts.plan == after.facts.plan) {
    return Cause::code;
  }
  if (before.facts.content == after.facts.content) {
    return Cause::flags;
  }
  const stats::Side old_side = stats::side_of(before.commit);
  const stats::Side borrowed{after.commit, before.commit};
  const stats::Side new_side = stats::side_of(after.commit);
  const auto has_step = [&](const stats::Side& base, const stats::Side& head) -> std::optional<bool> {
    lab.expect({.keep = {old_side, borrowed, new_side}});
    const stats::Change verdict = verdict_on(lab.confirm(base, head, target), target.metric);
    if (verdict == stats::Change::slower || verdict == stats::Change::faster || verdict == stats::Change::same) {
      return verdict == lab.sought();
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
