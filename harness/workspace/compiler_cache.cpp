#include "harness/workspace/compiler_cache.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <unordered_map>

#include "harness/process/files.hpp"
#include "harness/workspace/site.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

/// ccache checks only the headers that were read last time, and misses a new one that hides one of them.
/// Only a header that shares its name with another can do that.
std::string headers_with_shared_names(const git::Snapshot& snapshot) {
  constexpr std::array endings{".h"sv, ".hh"sv, ".hpp"sv, ".hxx"sv, ".cuh"sv, ".inc"sv, ".inl"sv, ".ipp"sv, ".tpp"sv};
  const auto name_of = [](std::string_view path) { return path.substr(path.rfind('/') + 1); };
  std::vector<std::string_view> headers;
  std::unordered_map<std::string_view, int> uses;
  for (const auto& entry : snapshot.files()) {
    const std::string_view path = entry.first;
    if (std::ranges::none_of(endings, [&](std::string_view ending) { return path.ends_with(ending); })) {
      continue;
    }
    headers.push_back(path);
    ++uses[name_of(path)];
  }
  std::string list;
  for (const std::string_view path : headers) {
    if (uses[name_of(path)] > 1) {
      list.append(path).append(1, '\n');
    }
  }
  return list;
}

std::string find_ccache(const flags::Variables& environment) {
  std::istringstream folders(environment.contains("PATH") ? environment.at("PATH") : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (folder.starts_with('/') && ::access((folder + "/ccache").c_str(), X_OK) == 0) {
      return folder + "/ccache";
    }
  }
  return {};
}

}  // namespace

CompilerCache::CompilerCache(fs::path slot, const git::Snapshot& snapshot, const std::string& site, bool recache)
    : slot_(std::move(slot)), unseen_(site + headers_with_shared_names(snapshot)), recache_(recache) {}

void CompilerCache::configure(flags::Variables& environment, bool offer) const {
  // Outside depend mode ccache hashes one preprocessor pass, and misses edits under __CUDA_ARCH__. A compile without
  // -MD falls back to that, so we make its preprocessor fail: ccache then runs the compiler and caches nothing.
  environment["CCACHE_DEPEND"] = "1";
  environment["CCACHE_DIRECT"] = "1";
  environment["CCACHE_PREFIX_CPP"] = "false";
  environment["CCACHE_BASEDIR"] = slot_;
  environment["CCACHE_NOHASHDIR"] = "1";
  // Files that were checked out a moment ago are not still changing. This also overrides any other sloppiness.
  environment["CCACHE_SLOPPINESS"] = "include_file_ctime,include_file_mtime";
  if (recache_) {
    environment["CCACHE_RECACHE"] = "1";
  }

  const fs::path key = slot_ / "ccache-key";
  process::write_file(key, unseen_ + compiler_variables(environment));
  std::string& extra_files = environment["CCACHE_EXTRAFILES"];
  extra_files += (extra_files.empty() ? "" : ":") + key.string();

  const std::string ccache = find_ccache(environment);
  if (!offer || ccache.empty()) {
    return;
  }
  for (const char* language : {"C", "CXX", "CUDA"}) {
    environment.try_emplace(fmt::format("CMAKE_{}_COMPILER_LAUNCHER", language), ccache);
  }
}

}  // namespace cubisect::workspace
