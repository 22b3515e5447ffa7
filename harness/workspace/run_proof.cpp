#include "harness/workspace/run_proof.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <system_error>

#include "harness/base/digest.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/process/files.hpp"
#include "harness/process/installation.hpp"
#include "harness/workspace/build_trail.hpp"
#include "harness/workspace/compiler_cache.hpp"
#include "harness/workspace/named_files.hpp"
#include "harness/workspace/python.hpp"
#include "harness/workspace/slot_files.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;
using process::FileUse;
using process::lies_in;

Error refusal(const Stray& stray, const BuildRequest& request) {
  // Python's extensions have a tag, as in `fit.abi3.so`.
  const bool is_plugin = is_library(stray.used) && !stray.used.stem().has_extension();
  const char* remedy =
      stray.kind == Stray::StrayKind::library || is_plugin
          ? "it is found by an RPATH, its full path or its version: have the build link its own, or move that copy away"
      : stray.kind == Stray::StrayKind::module
          ? "start Python without -I, -E and -S, and run scripts from {source}; or name that file in the recipe"
          : "have the benchmark take it from {source} or {build}; if that very file is meant, list it in `inputs`";
  return {fmt::format("benchmark \"{}\" of {} used {}, though that commit has its own, {}",
                      request.plan.benchmark.step.name, short_hash(request.commit), stray.used.string(),
                      stray.own.string()),
          remedy};
}

/// As a Plan must write it.
std::string with_doubled_braces(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    result.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  }
  return result;
}

std::pair<std::int64_t, std::int64_t> change_time(const fs::path& path) {
  struct stat status{};
  ::stat(path.c_str(), &status);
  return {status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

std::map<std::string, std::string> outputs_of(const BuildTrail& trail) {
  std::map<std::string, std::string> outputs;
  for (const FileUse& use : trail.uses) {
    if (use.how == FileUse::How::written) {
      outputs[use.path] = use.state;
    }
  }
  return outputs;
}

}  // namespace

flags::Benchmark RunProof::arrange(const BuildRequest& request, const BuiltSlot& slot) {
  point_alias_at(slot.folder());
  flags::Benchmark benchmark = request.plan.benchmark;
  flags::Variables& own = benchmark.step.env;
  const auto inherit = [&](const std::string& name) -> std::string& {
    const auto inherited = slot.environment.find(name);
    return own.try_emplace(name, inherited == slot.environment.end() ? "" : with_doubled_braces(inherited->second))
        .first->second;
  };
  for (const auto& [name, folders] : search_first_) {
    std::string& list = inherit(name);
    list.insert(0, with_doubled_braces(fmt::format("{}{}", fmt::join(folders, ":"), list.empty() ? "" : ":")));
  }
  // A container that lacks our library complains of that, and here the run's output counts.
  if (!settled_ && benchmark.warmup == 0 && !benchmark.step.wrapper.empty()) {
    settled_ = partial_ = true;
  }
  if (!settled_) {
    flags::Variables added;
    log_.emplace(slot.folder() / "run-log").enlist(added);
    for (const auto& [name, value] : added) {
      std::string& list = name.starts_with("CUBISECT_") ? own[name] : inherit(name);
      list += (list.empty() ? "" : ":") + with_doubled_braces(value);
    }
  }
  return benchmark;
}

bool RunProof::redirect(const Stray& stray, const fs::path& slot) {
  const auto search_first = [&](const char* variable, const std::string& folder) {
    std::vector<std::string>& folders = search_first_[variable];
    const bool is_new = std::ranges::count(folders, folder) == 0;
    if (is_new) {
      folders.push_back(folder);
    }
    return is_new;
  };
  if (stray.kind != Stray::StrayKind::module) {
    return stray.kind != Stray::StrayKind::file &&
           search_first(stray.kind == Stray::StrayKind::library ? "LD_LIBRARY_PATH" : "PATH", stray.own.parent_path());
  }
  const std::string lines =
      fmt::format("{}\n{}\n{}\n", stray.package, stray.used_root.string(), stray.own_root.string());
  if (!packages_.insert(lines).second) {
    return false;
  }
  std::string modules;
  for (const std::string& package : packages_) {
    modules += package;
  }
  const fs::path hook = jit_folder(slot) / ("imports-" + digest(modules));
  fs::create_directories(hook);
  process::write_file(hook / "modules", modules);
  process::write_file(hook / "sitecustomize.py", process::read_file(process::share_dir() / "sitecustomize.py"));
  search_first_["PYTHONPATH"] = {hook};
  return true;
}

bool RunProof::accepts(const BuildRequest& request, const BuiltSlot& slot, BuildProof& across_commits) {
  if (!log_) {
    return true;
  }
  const fs::path folder = slot.folder();
  const process::FileUses uses = resolved(log_->uses(), folder);
  log_.reset();
  outside_.clear();
  for (const FileUse& use : uses) {
    if (use.how != FileUse::How::listed && !lies_in(use.path, folder.native()) &&
        !std::ranges::binary_search(uses, FileUse{FileUse::How::written, use.path})) {
      outside_.insert(use.path);
    }
  }

  std::vector<Stray> strays = find_strays(uses, folder, *slot.repository);
  if (!strays.empty()) {
    const NamedFiles named({request.plan.benchmark.step}, request.plan.inputs, slot.places, slot.repository->root());
    std::erase_if(strays, [&](const Stray& stray) { return named.is_meant(stray); });
  }
  bool is_bent = false;
  for (const Stray& stray : strays) {
    if (redirect(stray, folder)) {
      is_bent = true;
      redirected_ = redirected_.value_or(stray);
    }
  }
  if (is_bent) {
    return false;
  }
  for (const Stray& stray : strays) {
    if (!have_same_content(stray.used, stray.own)) {
      throw refusal(stray, request);
    }
  }
  require_own_outputs(request, slot);
  across_commits.require_own_code(request, slot, uses);

  settled_ = true;
  partial_ = workspace::is_partial(uses, folder, !request.plan.benchmark.step.wrapper.empty());
  environment_ = python_versions(uses, folder, slot.environment);
  // With the build's own, which may have been reported to another database.
  BuildTrail trail = BuildTrail::read(folder);
  std::ranges::copy(source_uses(uses, folder), std::back_inserter(trail.uses));
  report_reads(folder, request, flags::measurement_key(request.plan), trail);
  return true;
}

void RunProof::require_own_outputs(const BuildRequest& request, const BuiltSlot& slot) const {
  const fs::path folder = slot.folder();
  const auto own = outputs_of(BuildTrail::read(folder));
  for (const fs::path& other : fs::directory_iterator(folder.parent_path())) {
    const BuildTrail trail = other == folder ? BuildTrail() : BuildTrail::read(other);
    const auto theirs = outputs_of(trail);
    if (theirs.empty() && !trail.partial) {
      continue;
    }
    // A build begins with its manifest, and ends with its trail.
    const auto began = change_time(other / "manifest");
    const auto ended = change_time(other / "trail");
    const bool is_later = ended > change_time(folder / "manifest");
    for (const std::string& path : outside_) {
      const auto changed_meanwhile = [&] {
        std::error_code gone;
        return change_time(path) > began && change_time(path) <= ended && fs::is_regular_file(path, gone);
      };
      if (!theirs.contains(path) && !(trail.partial && is_later && changed_meanwhile())) {
        continue;
      }
      // Our own build may have left a file alone that seemed up to date.
      const auto has_other_version = [&] {
        const std::vector<fs::path> copies = namesakes(folder, fs::path(path).filename());
        return !copies.empty() &&
               std::ranges::none_of(copies, [&](const fs::path& copy) { return have_same_content(copy, path); });
      };
      if (own.contains(path) ? own.at(path) != written_state(path) && change_time(path) <= ended
                             : is_later || has_other_version()) {
        throw Error(
            fmt::format("benchmark \"{}\" of {} uses {}, which the build of {} has overwritten",
                        request.plan.benchmark.step.name, short_hash(request.commit), path, short_hash(trail.commit)),
            "have each build install into {build}, and run the program from there");
      }
    }
  }
}

}  // namespace cubisect::workspace
