// Follows a culprit into the dependencies that it moves. Each search here is the ordinary one, over other sides.

#include "harness/investigate/inner_commits.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "harness/base/text.hpp"
#include "harness/git/trees.hpp"
#include "harness/investigate/guilty_stretches.hpp"
#include "harness/project/bumps.hpp"
#include "harness/search/crossing.hpp"
#include "harness/search/cut_short.hpp"

namespace cubisect::investigate {
namespace {

using search::Culprit;
using search::Mix;
using Culprits = std::vector<Culprit>;

/// What every level of one descent shares.
struct DescentContext {
  Experiment& experiment;
  const flags::Target& target;
  const BisectRequest& request;
  const db::Search& record;
  bool is_cut_short = false;
};

/// A search over sides that stand in a row, whose nodes are commits made for the purpose.
struct RowSearch {
  std::map<std::string, std::size_t> places;  ///< By node.
  search::SearchResult result;
};

std::string title_of(const Bump& bump) {
  const auto shown = [](const std::string& revision) {
    return revision.size() == 40 ? short_hash(revision) : revision;
  };
  return fmt::format("{} from {} to {}", bump.name, shown(bump.old_revision), shown(bump.new_revision));
}

/// Divides the change across two commits, of the project or of a dependency, among their bumps and their own edits.
class BumpSearch {
 public:
  BumpSearch(DescentContext& context, const NestedCommits& commits, Side base, Side head)
      : context_(context),
        experiment_(context.experiment),
        project_(experiment_.project()),
        base_(std::move(base)),
        head_(std::move(head)),
        who_(commits.folder.empty() ? "The commit" : short_hash(commits.after)) {
    for (Bump& bump : find_bumps(project_, commits, base_, head_, subject(head_).build.plan)) {
      (bump.versions.empty() ? stuck_ : bumps_).push_back(std::move(bump));
    }
  }

  Culprits run(Culprit whole) {
    if (bumps_.empty()) {
      return {with_stuck_bumps(std::move(whole))};
    }
    choose_way();
    std::vector<GuiltyStretch> guilty;
    RowSearch row{{{"", 1}}};
    if (sides_.size() > 2) {
      row = search_row(sides_, whole);
      guilty = stretches_in(row.result, whole);
    } else if (!experiment_.deadline().passed()) {
      guilty = {{{""}, whole}};
    }
    if (guilty.empty() || std::ranges::any_of(guilty, [](const auto& one) { return one.nodes.size() > 1; })) {
      whole.remarks.push_back(
          fmt::format("{} moves {}, which could not be told from its other edits{}.", who_, titles(), give_up()));
      return {with_stuck_bumps(std::move(whole))};
    }
    if (holds_outdated_code(row, guilty)) {
      whole.remarks.push_back(fmt::format(
          "{} moves {}. Its parent's code feels that otherwise than its own, which does not work with the older "
          "version. So no inner commit is named.",
          who_, titles()));
      return {with_stuck_bumps(std::move(whole))};
    }
    Culprits parts;
    for (auto& [nodes, measured] : guilty) {
      // The hunks of a commit are tried between it and its parent, also where only a part of it is meant.
      measured.confirmation = whole.confirmation;
      measured.is_mixed = sides_.size() > 2;
      std::ranges::move(follow_step(row.places.at(nodes.front()), measured, guilty.size() == 1),
                        std::back_inserter(parts));
    }
    return parts;
  }

 private:
  [[nodiscard]] Subject subject(const Side& side) const { return experiment_.subject(context_.target, side); }

  [[nodiscard]] std::string titles() const {
    std::vector<std::string> all;
    std::ranges::transform(bumps_, std::back_inserter(all), title_of);
    return fmt::to_string(fmt::join(all, ", and "));
  }

  /// For a search that was not settled.
  [[nodiscard]] const char* give_up() const {
    context_.is_cut_short = experiment_.deadline().passed();
    return context_.is_cut_short ? "" : "; a higher --max-runs may settle it";
  }

  /// Whether a bump is guilty under the old code, and the commit's own edits then take some of that back.
  [[nodiscard]] bool holds_outdated_code(const RowSearch& row, const std::vector<GuiltyStretch>& guilty) const {
    const auto step_to = [&](const std::string& node) { return steps_[row.places.at(node)]; };
    const auto is_own_edit = [&](const Culprit& gain) {
      return step_to(gain.commit).first.has_new_code != step_to(gain.commit).second.has_new_code;
    };
    return std::ranges::any_of(row.result.taken_back, is_own_edit) && std::ranges::any_of(guilty, [&](const auto& one) {
             return !step_to(one.nodes.front()).second.has_new_code;
           });
  }

  [[nodiscard]] Culprit with_stuck_bumps(Culprit part) const {
    for (const Bump& bump : stuck_) {
      part.remarks.push_back(
          fmt::format("{} moves {}, which was not searched: {}.", who_, title_of(bump), bump.obstacle));
    }
    return part;
  }

  [[nodiscard]] Side made_of(const Mix& mix) const {
    Side side = mix.has_new_code ? head_ : base_;
    for (std::size_t n = 0; n < bumps_.size(); ++n) {
      if (mix.versions[n] != (mix.has_new_code ? bumps_[n].versions.size() - 1 : 0)) {
        side = with_version(project_, side, bumps_[n], bumps_[n].versions[mix.versions[n]]);
      }
    }
    return side;
  }

  /// An end stands for a mix with its files and flags, which saves a build.
  [[nodiscard]] Side side_of(const Mix& mix) const {
    const Side side = made_of(mix);
    const Side& other = mix.has_new_code ? base_ : head_;
    const git::Repository& repository = project_.repository();
    const bool is_other = repository.content_key(side.commit, {}) == repository.content_key(other.commit, {}) &&
                          subject(side).measurement.key == subject(other).measurement.key;
    return is_other ? other : side;
  }

  void choose_way() {
    std::vector<std::size_t> lengths;
    std::ranges::transform(bumps_, std::back_inserter(lengths),
                           [](const Bump& one) { return one.versions.size() - 1; });
    experiment_.executor().keep({subject(base_).build.content_key, subject(head_).build.content_key});
    const auto works = [&](const Mix& mix) {
      const Side side = side_of(mix);
      if (side == base_ || side == head_) {
        return true;
      }
      if (experiment_.deadline().passed() || subject(side).build.plan.skip) {
        return false;
      }
      experiment_.progress().stage(
          fmt::format("trying {} with other versions of its dependencies", short_hash(side.plan_commit)));
      const Sampled tried = experiment_.sample(subject(side), 1, experiment_.deadline());
      return !tried.failure && tried.runs > 0;
    };
    Mix last;
    for (const Mix& mix : search::cross_bumps(lengths, works)) {
      Side side = side_of(mix);
      if (sides_.empty() || side != sides_.back()) {
        sides_.push_back(std::move(side));
        steps_.emplace_back(last, mix);
      }
      last = mix;
    }
  }

  [[nodiscard]] search::SearchResult run_search(const git::Repository& graph, const std::string& good,
                                                const std::string& bad, const SideOf& side_of,
                                                const Culprit& whole) const {
    BisectRequest request = context_.request;
    request.good = good;
    request.bad = bad;
    request.criteria.watch = {whole.change.metric};
    std::ranges::transform(whole.also, std::back_inserter(request.criteria.watch), &MetricResult::metric);
    request.unguided = request.unguided || graph.graph({good, bad}).all_commits(good, bad).size() < 3;
    return search_sides(experiment_, context_.target, request, graph, side_of, context_.record);
  }

  [[nodiscard]] RowSearch search_row(const std::vector<Side>& sides, const Culprit& whole) const {
    git::Objects& objects = project_.repository().objects();
    std::string node = sides.front().commit;
    RowSearch row{{{node, 0}}};
    for (std::size_t n = 1; n < sides.size(); ++n) {
      node = git::commit_on(objects, node, objects.tree_of(sides[n].commit), "A step");
      row.places[node] = n;
    }
    row.result = run_search(
        project_.repository(), sides.front().commit, node,
        [&](const std::string& one) { return sides[row.places.at(one)]; }, whole);
    return row;
  }

  Culprits follow_step(std::size_t place, Culprit part, bool is_alone) const {
    const auto& [from, to] = steps_[place];
    std::vector<std::size_t> moved;
    for (std::size_t n = 0; n < bumps_.size(); ++n) {
      moved.insert(moved.end(), from.versions[n] != to.versions[n] ? 1 : 0, n);
    }
    if (from.has_new_code == to.has_new_code) {
      part.cause = search::Cause::code;
      return go_into(moved.front(), place, std::move(part));
    }
    if (moved.empty()) {
      part.remarks.push_back(fmt::format("{} also moves {}, but {} its other edits.", who_, titles(),
                                         is_alone ? "the cause is among" : "this part comes from"));
    }
    for (const std::size_t n : moved) {
      const InnerCommit stretch = stretch_of(bumps_[n], from.versions[n], to.versions[n]);
      part.remarks.push_back(fmt::format(
          "{} works with {} only from {} on, and its parent only up to {}. So what lies between cannot be told from "
          "its other edits.",
          who_, bumps_[n].name, short_hash(bumps_[n].versions[to.versions[n]]),
          short_hash(bumps_[n].versions[from.versions[n]])));
      if (const auto* pin = bumps_[n].pin; pin != nullptr && !flags::uses(subject(head_).build.plan, *pin)) {
        part.remarks.push_back(fmt::format("If the build cannot download other versions, give it {{{}}}.", pin->name));
      }
      if (moved.size() == 1 && bumps_[n].clone) {
        part.inner.push_back(stretch);
      }
    }
    return {with_stuck_bumps(std::move(part))};
  }

  /// All that comes or goes between two places among the versions, as a range.
  [[nodiscard]] static InnerCommit stretch_of(const Bump& bump, std::size_t from, std::size_t to) {
    InnerCommit inner{.name = bump.name, .commit = bump.versions[to], .parent = bump.versions[from]};
    if (!bump.clone) {
      return inner;
    }
    const git::CommitGraph& graph = bump.clone->graph({inner.parent, inner.commit});
    inner.is_dropped = graph.is_ancestor(inner.commit, inner.parent);
    inner.range = graph.all_commits(inner.commit, inner.parent);
    std::ranges::move(graph.all_commits(inner.parent, inner.commit), std::back_inserter(inner.range));
    if (inner.is_dropped) {
      std::swap(inner.commit, inner.parent);
    }
    inner.subject = bump.clone->info(inner.commit).subject;
    return inner;
  }

  /// Searches the versions that one step of the way moves a dependency by.
  Culprits go_into(std::size_t which, std::size_t place, Culprit whole) const {
    const Bump& bump = bumps_[which];
    if (!bump.clone) {
      whole.remarks.push_back(
          fmt::format("It comes from moving {}, which was not searched: {}.", title_of(bump), bump.obstacle));
      return {whole};
    }
    const std::size_t first = steps_[place].first.versions[which];
    const std::size_t last = steps_[place].second.versions[which];
    std::map<std::string, Side> sides{{bump.versions[first], sides_[place - 1]}, {bump.versions[last], sides_[place]}};
    Mix unmoved = steps_[place].first;
    unmoved.versions[which] = unmoved.has_new_code ? bump.versions.size() - 1 : 0;
    const Side held = made_of(unmoved);
    const SideOf side_at = [&](const std::string& version) {
      const auto known = sides.find(version);
      return known != sides.end() ? known->second : sides[version] = with_version(project_, held, bump, version);
    };
    const bool is_forward = bump.clone->graph({}).is_ancestor(bump.versions[first], bump.versions[last]);
    Culprits parts =
        is_forward ? search_forward(bump, first, last, side_at, whole) : search_back(bump, first, last, side_at, whole);
    if (parts.empty()) {
      whole.inner.push_back(stretch_of(bump, first, last));
      whole.files = bump.clone->changed_files(bump.versions[first], bump.versions[last]);
      whole.remarks.push_back(fmt::format("The search among those was not settled{}.", give_up()));
      return {whole};
    }
    return parts;
  }

  /// Over the dependency's own graph, so that it goes into merges.
  Culprits search_forward(const Bump& bump, std::size_t first, std::size_t last, const SideOf& side_at,
                          const Culprit& whole) const {
    const git::Repository& clone = *bump.clone;
    const search::SearchResult result = run_search(clone, bump.versions[first], bump.versions[last], side_at, whole);
    Culprits parts;
    for (auto& [nodes, part] : stretches_in(result, whole)) {
      InnerCommit inner{bump.name, nodes.back(), clone.info(nodes.front()).parents.front(),
                        clone.info(nodes.back()).subject};
      const auto found = std::ranges::find(result.culprits, nodes.back(), &Culprit::commit);
      const bool is_single = nodes.size() == 1 && found != result.culprits.end();
      if (!is_single) {
        inner.range = nodes;
        part.remarks.push_back(why_a_range(result, nodes));
      } else if (found->merge_is_guilty) {
        part.remarks.push_back(fmt::format("That merge of {} is guilty itself, and nothing in its branch.", bump.name));
      } else if (found->merge) {
        part.remarks.push_back(fmt::format("It came into {} with the merge {} \"{}\".", bump.name,
                                           short_hash(*found->merge), clone.info(*found->merge).subject));
      }
      std::ranges::move(name_inner(bump, inner, std::move(part), side_at, is_single && !found->merge_is_guilty),
                        std::back_inserter(parts));
    }
    return parts;
  }

  /// For a bump that goes back, or over to another branch.
  Culprits search_back(const Bump& bump, std::size_t first, std::size_t last, const SideOf& side_at,
                       const Culprit& whole) const {
    std::vector<Side> sides;
    for (std::size_t n = first; n <= last; ++n) {
      sides.push_back(side_at(bump.versions[n]));
    }
    const RowSearch row = search_row(sides, whole);
    Culprits parts;
    for (auto& [nodes, part] : stretches_in(row.result, whole)) {
      InnerCommit inner =
          stretch_of(bump, first + row.places.at(nodes.front()) - 1, first + row.places.at(nodes.back()));
      const bool is_single = inner.range.size() == 1;
      inner.range.resize(is_single ? 0 : inner.range.size());
      std::ranges::move(name_inner(bump, inner, std::move(part), side_at, is_single), std::back_inserter(parts));
    }
    return parts;
  }

  /// With `goes_on`, into what that commit moves in its turn.
  Culprits name_inner(const Bump& bump, const InnerCommit& inner, Culprit part, const SideOf& side_at,
                      bool goes_on) const {
    part.inner.push_back(inner);
    part.is_mixed = false;
    part.files = bump.clone->changed_files(inner.parent, inner.commit);
    if (!goes_on) {
      return {part};
    }
    const std::string& before = inner.is_dropped ? inner.commit : inner.parent;
    const std::string& after = inner.is_dropped ? inner.parent : inner.commit;
    return BumpSearch(context_, {*bump.clone, before, after, bump.folder + '/'}, side_at(before), side_at(after))
        .run(std::move(part));
  }

  DescentContext& context_;
  Experiment& experiment_;
  const Project& project_;
  Side base_;
  Side head_;
  std::string who_;
  std::vector<Bump> bumps_;
  std::vector<Bump> stuck_;                 ///< That cannot be moved, and so go with the commit's own edits.
  std::vector<Side> sides_;                 ///< The way from the base to the head.
  std::vector<std::pair<Mix, Mix>> steps_;  ///< That leads to each of those.
};

}  // namespace

Culprits guilty_parts(Experiment& experiment, const flags::Target& target, const BisectRequest& request,
                      const Culprit& culprit, const db::Search& record) {
  const git::Repository& repository = experiment.project().repository();
  if (!culprit.failure.empty() || culprit.merge_is_guilty || culprit.cause == search::Cause::flags ||
      repository.is_worktree(culprit.commit) || repository.is_worktree(culprit.parent)) {
    return {culprit};
  }
  DescentContext context{experiment, target, request, record};
  Culprits parts = BumpSearch(context, {repository, culprit.parent, culprit.commit}, {culprit.parent}, {culprit.commit})
                       .run(culprit);
  for (Culprit& part : parts) {
    // Those of the inner pairs speak of commits that we made. The bump's own range still says what came with it.
    std::erase_if(part.reasons, [](const Reason& reason) { return reason.kind == ReasonKind::submodule; });
    std::ranges::copy_if(culprit.reasons, std::back_inserter(part.reasons), [&](const Reason& reason) {
      const auto is_guilty = [&](const git::SubmoduleBump& bump) {
        return bump.path == part.inner.front().name && reason.after == ReasonValue(bump.after);
      };
      return reason.kind == ReasonKind::submodule &&
             (part.inner.empty()
                  ? part.comparison == culprit.comparison
                  : std::ranges::any_of(repository.submodule_bumps(culprit.parent, culprit.commit), is_guilty));
    });
    std::ranges::for_each(part.reasons, [&](Reason& reason) { reason.commit = culprit.commit; });
    if (context.is_cut_short) {
      part.remarks.emplace_back(search::cut_short_remark);
    }
  }
  return parts;
}

}  // namespace cubisect::investigate
