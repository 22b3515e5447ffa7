#include "harness/project/dependencies.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "flags/placeholders.hpp"
#include "harness/base/text.hpp"
#include "harness/git/objects.hpp"
#include "harness/process/variable.hpp"

namespace cubisect {
namespace {

namespace fs = std::filesystem;
using flags::Dependency;

/// The group of each match, as a part of `text`.
std::vector<std::string_view> pins_in(std::string_view text, const std::string& pattern) {
  thread_local std::map<std::string, RE2> compiled;
  const RE2& regex = compiled.try_emplace(pattern, "(?m)" + pattern).first->second;
  std::vector<std::string_view> pins;
  std::array<re2::StringPiece, 2> match;
  for (std::size_t at = 0; at < text.size() && regex.Match({text.data(), text.size()}, at, text.size(), RE2::UNANCHORED,
                                                           match.data(), match.size());) {
    if (!match[1].empty()) {
      pins.emplace_back(match[1].data(), match[1].size());
    }
    at = std::max<std::size_t>(at + 1, match[0].data() + match[0].size() - text.data());
  }
  return pins;
}

/// The last address of a repository before the pin, which is most likely the dependency's.
std::string address_before(std::string_view text) {
  const std::vector<std::string_view> addresses = pins_in(text, R"((https?://[^/\s]+/[\w.~-]+/[\w.-]+))");
  return addresses.empty() ? "URL" : shell_word(git::to_web_url(std::string(addresses.back())).value_or("URL"));
}

/// Tags and hashes only: a branch moves, so it does not say what an old commit was built with.
std::optional<std::string> fixed_commit(const git::Repository& clone, const std::string& revision) {
  static const RE2 hash("[0-9a-fA-F]{7,40}");
  for (const char* prefix : {"refs/tags/", "refs/tags/v"}) {
    if (auto commit = clone.try_resolve(revision.starts_with("refs/tags/") ? revision : prefix + revision)) {
      return commit;
    }
  }
  return RE2::FullMatch(revision, hash) ? clone.try_resolve(revision) : std::nullopt;
}

fs::path clone_folder(const Dependency& dependency, const flags::Variables& variables, const fs::path& recipe_dir) {
  std::string folder = flags::fill(flags::expand(dependency.repository, variables, flags::UnknownNames::refuse),
                                   {.recipe_dir = recipe_dir});
  if (folder.starts_with("~/")) {
    folder.replace(0, 1, process::variable("HOME"));
  }
  std::error_code unreadable;
  const fs::path real = fs::weakly_canonical(recipe_dir / folder, unreadable);
  return unreadable ? recipe_dir / folder : real;
}

/// Null for a folder that is none, also where it lies inside some other repository.
std::shared_ptr<const git::Repository> open_clone(const Dependency& dependency, const fs::path& folder) try {
  std::error_code absent;
  if (!fs::exists(folder / ".git", absent) && !fs::exists(folder / "HEAD", absent)) {
    return nullptr;
  }
  auto clone = std::make_shared<const git::Repository>(folder);
  clone->require_all_files();
  return clone;
} catch (const Error& error) {
  throw Error(fmt::format("dependency \"{}\" in {}: {}", dependency.name, folder.string(), error.problem),
              error.remedy);
}

}  // namespace

Dependencies::Dependencies(const git::Repository& repository, const flags::Recipe& recipe,
                           const flags::Settings& settings, const fs::path& recipe_dir)
    : repository_(repository), all_(recipe.dependencies) {
  flags::Variables variables = settings;
  variables.insert(recipe.variables.begin(), recipe.variables.end());
  for (const Dependency& dependency : all_) {
    Clone& clone = clones_[dependency.name];
    if (!dependency.repository.empty()) {
      clone.folder = clone_folder(dependency, variables, recipe_dir);
      clone.repository = open_clone(dependency, clone.folder);
    }
    if (clone.repository) {
      repository.objects().add_clone(clone.folder);
    }
  }
}

const Dependency* Dependencies::find(const std::string& name) const {
  const auto found = std::ranges::find(all_, name, &Dependency::name);
  return found == all_.end() ? nullptr : &*found;
}

std::shared_ptr<const git::Repository> Dependencies::clone_of(const Dependency& dependency) const {
  return clones_.at(dependency.name).repository;
}

std::optional<std::string> Dependencies::pin_text(const Dependency& dependency, const std::string& commit) const {
  const Dependency* owner = find(dependency.pinned_by);
  if (owner == nullptr || repository_.file_exists(commit, owner->folder())) {
    return repository_.file_text(commit, dependency.pin_file());
  }
  return clone_of(*owner)->file_text(version(*owner, commit).commit, dependency.path);
}

PinnedVersion Dependencies::version_in(const Dependency& dependency, const std::string& text,
                                       const std::string& commit) const {
  const std::string thing = fmt::format("the pin of dependency \"{}\"", dependency.name);
  const std::string place = fmt::format("in {} at {}", dependency.path, short_hash(commit));
  const std::vector<std::string_view> pins = pins_in(text, dependency.regex);
  if (pins.empty()) {
    return {.fault = Error(fmt::format("{} matches nothing {}", thing, place),
                           fmt::format("correct its regex, {}; for commits that have no such pin, let a rule leave "
                                       "{{{}}} out or skip them",
                                       dependency.regex, dependency.name))};
  }
  if (const std::set<std::string_view> distinct(pins.begin(), pins.end()); distinct.size() > 1) {
    return {.fault = Error(fmt::format("{} matches several versions {}: {}", thing, place, fmt::join(distinct, ", ")),
                           "put more of the text around the right one into its regex")};
  }
  PinnedVersion version{.revision = std::string(pins.front())};
  const Clone& clone = clones_.at(dependency.name);
  const std::string folder = clone.folder.empty() ? "FOLDER" : shell_word(clone.folder.native());
  if (!clone.repository) {
    const auto before_pin = std::string_view(text).substr(0, pins.front().data() - text.data());
    version.lacks_clone = true;
    version.fault =
        Error(fmt::format("there is no clone of dependency \"{}\"{}", dependency.name,
                          clone.folder.empty() ? "" : " in " + clone.folder.string()),
              fmt::format("run `git clone {} {}`{}", address_before(before_pin), folder,
                          clone.folder.empty() ? ", and name that as its \"repository\" in the recipe" : ""));
    return version;
  }
  const auto [known, is_new] = clone.commits.try_emplace(version.revision);
  if (is_new) {
    known->second = fixed_commit(*clone.repository, version.revision);
  }
  const std::string says = fmt::format("{} is {} {}", thing, version.revision, place);
  if (known->second) {
    version.commit = *known->second;
  } else if (clone.repository->branch_named(version.revision) ||
             clone.repository->branches().contains("origin/" + version.revision)) {
    version.fault = Error(says + ", a branch, which does not say what that commit was built with",
                          "pin a tag or a hash; for older commits, let a rule skip them");
  } else {
    version.fault = Error(fmt::format("{}, which the clone in {} lacks", says, clone.folder.string()),
                          fmt::format("run `git -C {} fetch --tags{}`, or fetch that version from the fork that has it",
                                      folder, clone.repository->is_shallow() ? " --unshallow" : ""));
  }
  return version;
}

PinnedVersion Dependencies::read_version(const Dependency& dependency, const std::string& commit) const {
  if (const auto entry = repository_.objects().find(commit, dependency.folder()); entry && entry->is_submodule()) {
    return {.revision = entry->id, .commit = entry->id};
  }
  if (const Dependency* owner = find(dependency.pinned_by); owner != nullptr && version(*owner, commit).fault) {
    return {.fault = version(*owner, commit).fault, .lacks_clone = version(*owner, commit).lacks_clone};
  }
  if (const auto text = pin_text(dependency, commit)) {
    return version_in(dependency, *text, commit);
  }
  return {.fault =
              Error(fmt::format("the pin of dependency \"{}\" matches nothing at {}: {} has no file {}",
                                dependency.name, short_hash(commit),
                                dependency.pinned_by.empty() ? "it" : "its " + dependency.pinned_by, dependency.path),
                    fmt::format("correct its path; for commits that have no such pin, let a rule leave {{{}}} out "
                                "or skip them",
                                dependency.name))};
}

const PinnedVersion& Dependencies::version(const Dependency& dependency, const std::string& commit) const {
  std::pair key(dependency.name, commit);
  if (const auto known = versions_.find(key); known != versions_.end()) {
    return known->second;
  }
  return versions_.emplace(std::move(key), read_version(dependency, commit)).first->second;
}

std::string Dependencies::repinned(const Dependency& dependency, const std::string& commit,
                                   const std::string& revision) const {
  const std::string old = pin_text(dependency, commit).value_or("");
  const std::vector<std::string_view> pins = pins_in(old, dependency.regex);
  std::string text = old;
  for (const std::string_view pin : std::views::reverse(pins)) {
    text.replace(pin.data() - old.data(), pin.size(), revision);
  }
  return text;
}

std::vector<git::Mount> Dependencies::mounts(const std::string& commit, const flags::Plan& plan) const {
  std::vector<git::Mount> mounts;
  for (const Dependency& dependency : all_) {
    if (plan.skip || !flags::uses(plan, dependency)) {
      continue;
    }
    const PinnedVersion& pinned = version(dependency, commit);
    if (pinned.fault) {
      throw Error(pinned.fault->problem, pinned.fault->remedy);
    }
    mounts.push_back({dependency.folder(), clones_.at(dependency.name).folder, pinned.commit, dependency.checkout});
  }
  return mounts;
}

std::vector<std::string> Dependencies::faulty(const Dependency& dependency, const std::vector<std::string>& commits,
                                              const PlanOf& plan_of) const {
  const auto matches = [&](const std::string& commit) { return !version(dependency, commit).revision.empty(); };
  const bool ever_matches = std::ranges::any_of(commits, matches);
  std::vector<std::string> found;
  std::ranges::copy_if(commits, std::back_inserter(found), [&](const std::string& commit) {
    const PinnedVersion& pinned = version(dependency, commit);
    if (!pinned.fault) {
      return false;
    }
    const flags::Plan plan = plan_of(commit);
    const bool is_mistake = clone_of(dependency) && !pinned.lacks_clone && (matches(commit) || !ever_matches);
    return !plan.skip && (is_mistake || flags::uses(plan, dependency));
  });
  return found;
}

std::string Dependencies::versions_key(const std::string& commit) const {
  std::string key;
  for (const Dependency& dependency : all_) {
    if (clone_of(dependency) && !version(dependency, commit).fault) {
      key += dependency.name + '=' + version(dependency, commit).commit + ' ';
    }
  }
  return key;
}

}  // namespace cubisect
