#include "harness/investigate/cleared.hpp"

#include "db/measurements.hpp"

namespace cubisect::investigate {
namespace {

/// Each costs a build.
constexpr std::size_t most_origins = 8;

}  // namespace

Origins origins_of(Experiment& experiment, const flags::Target& target, const db::ClearedTip& cleared,
                   const std::string& tip) {
  const git::Repository& repository = experiment.project().repository();
  const bool is_there = repository.try_resolve(cleared.commit).has_value();
  const std::string& known = is_there ? cleared.commit : cleared.shared;
  if (known.empty() || !repository.try_resolve(known)) {
    return {};
  }
  const auto can_run = [&](const std::string& commit) {
    const Subject subject = experiment.subject(target, {commit});
    return !subject.build.plan.skip && !db::find_stored(experiment.stored(), subject.measurement).failure;
  };
  const git::CommitGraph& graph = repository.graph({known, tip});
  const auto first_parent = [&](const std::string& commit) {
    const auto parents = graph.parents(commit);
    return parents.empty() ? "" : parents.front();
  };
  // A foxtrot merge keeps the cleared tip as an ancestor, but not as a first parent.
  const std::vector<std::string> gained = graph.first_parent_line(known, tip);
  std::string commit = gained.empty() ? tip : first_parent(gained.front());
  Origins origins;
  if (is_there && commit != known && can_run(known)) {
    origins.off_line = known;
  }
  for (; !commit.empty() && origins.on_line.size() < most_origins; commit = first_parent(commit)) {
    if (can_run(commit)) {
      origins.on_line.push_back(commit);
    }
  }
  return origins;
}

}  // namespace cubisect::investigate
