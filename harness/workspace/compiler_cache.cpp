#include "harness/workspace/compiler_cache.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <sstream>
#include <system_error>
#include <utility>
#include <vector>

#include "harness/base/digest.hpp"
#include "harness/process/file_log.hpp"
#include "harness/process/files.hpp"
#include "harness/process/installation.hpp"
#include "harness/process/process.hpp"
#include "harness/workspace/launcher/protocol.hpp"
#include "harness/workspace/work_folder.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;

constexpr const char* alias_mark = "aliased";

std::string find_ccache(const flags::Variables& environment) {
  std::istringstream folders(environment.contains("PATH") ? environment.at("PATH") : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (folder.starts_with('/') && ::access((folder + "/ccache").c_str(), X_OK) == 0) {
      return folder + "/ccache";
    }
  }
  return {};
}

/// Empty unless we may write there.
std::string cache_folder(const std::string& ccache, const flags::Variables& environment) {
  const auto [outcome, output] = process::capture({.command = {ccache, "-k", "cache_dir"}, .environment = environment});
  const fs::path folder = output.substr(0, output.find('\n'));
  std::error_code no_rights;
  if (outcome.succeeded() && folder.is_absolute()) {
    fs::create_directories(folder / "cubisect", no_rights);
  }
  return ::access((folder / "cubisect").c_str(), W_OK) == 0 ? fs::weakly_canonical(folder) : "";
}

/// ccache's limit does not cover them. Each build looks through one of their 256 folders.
void drop_old_lists(const fs::path& cache) {
  const auto month_ago = fs::file_time_type::clock::now() - std::chrono::days(30);
  const fs::path folder = cache / "cubisect" / fmt::format("{:02x}", std::random_device()() % 256);
  std::error_code gone;
  for (const fs::path& command :
       std::vector<fs::path>(fs::directory_iterator(cache.empty() ? cache : folder, gone), {})) {
    const auto is_old = [&](const fs::directory_entry& list) { return list.last_write_time(gone) < month_ago; };
    if (fs::last_write_time(command, gone) < month_ago &&
        std::all_of(fs::directory_iterator(command, gone), {}, is_old)) {
      fs::remove_all(command, gone);
    }
  }
}

}  // namespace

// No longer than a slot's path, or gcc would resolve it for system headers.
fs::path alias_of(const fs::path& slot) { return work_dir_of(slot) / "site/_slot"; }

bool needs_alias(const fs::path& slot) { return fs::exists(slot / alias_mark) && fs::exists(slot / launcher::folder); }

void point_alias_at(const fs::path& slot) {
  const fs::path alias = alias_of(slot);
  if (std::error_code none; fs::exists(slot / alias_mark) && fs::read_symlink(alias, none) != slot) {
    fs::remove(alias);
    fs::create_directory_symlink(slot, alias);
  }
}

CompilerCache::CompilerCache(fs::path slot, bool through_alias, const std::string& site, bool recache)
    : slot_(std::move(slot)), through_alias_(through_alias), site_(digest(site)), recache_(recache) {
  fs::remove(slot_ / alias_mark);
  if (through_alias_) {
    process::write_file(slot_ / alias_mark, "");
    point_alias_at(slot_);
  }
}

void CompilerCache::configure(flags::Variables& environment, bool offer) {
  const std::string ccache = offer && !environment.contains("CCACHE_DISABLE") ? find_ccache(environment) : "";
  for (const char* name : {"CCACHE_NODISABLE", "CCACHE_NODEPEND", "CCACHE_NODIRECT", "CCACHE_HASHDIR"}) {
    environment.erase(name);
  }
  environment["CCACHE_DISABLE"] = "1";
  if (!ccache.empty() && folder_.empty()) {
    folder_ = cache_folder(ccache, environment);
    drop_old_lists(folder_);
  }
  if (ccache.empty() || folder_.empty()) {
    return;
  }
  // A ccache that is turned off still puts its prefix before the compiler. So a build's own calls come to us too.
  const fs::path program = process::library_dir() / launcher::program;
  static const std::string prefix = process::name_for_list(program);
  environment["CCACHE_PREFIX"] = prefix;
  for (const char* language : {"C", "CXX", "CUDA"}) {
    environment.try_emplace(fmt::format("CMAKE_{}_COMPILER_LAUNCHER", language), program);
  }
  environment[launcher::ccache_variable] = ccache;
  environment[launcher::lists_variable] = folder_ + "/cubisect";
  environment[launcher::site_variable] = site_;
  environment[launcher::slot_variable] = slot_;
  environment[launcher::alias_variable] = through_alias_ ? alias_of(slot_) : slot_;

  // Only depend mode heeds our witnesses. Where ccache would fall back on its preprocessor, we make that fail: it then
  // runs the compiler and caches nothing.
  environment["CCACHE_DEPEND"] = "1";
  environment["CCACHE_DIRECT"] = "1";
  environment["CCACHE_PREFIX_CPP"] = "false";
  environment["CCACHE_BASEDIR"] = "";  // It would make __FILE__ relative.
  environment["CCACHE_NOHASHDIR"] = "1";
  // Files that were checked out a moment ago are not still changing. This also overrides any other sloppiness.
  environment["CCACHE_SLOPPINESS"] = "include_file_ctime,include_file_mtime";
  if (recache_) {
    environment["CCACHE_RECACHE"] = "1";
  }
}

}  // namespace cubisect::workspace
