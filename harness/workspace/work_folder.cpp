#include "harness/workspace/work_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <utility>

#include "harness/base/error.hpp"
#include "harness/process/files.hpp"
#include "harness/process/process.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr std::string_view default_name = ".cubisect";
constexpr std::string_view trace_prefix = "cubisect-trace-";
constexpr std::array own_names{"slots"sv, "logs"sv, "cache"sv, "site"sv,       "run"sv,
                               "guide"sv, "jobs"sv, "lock"sv,  ".gitignore"sv, marker};

/// What is wrong with taking the folder over; empty for nothing.
std::string objection(const git::Repository& repository, const fs::path& folder) {
  if (folder == repository.root()) {
    return "is the repository itself";
  }
  if (fs::exists(folder) && !fs::is_directory(folder)) {
    return "is a file";
  }
  const auto taken = std::ranges::find_if(
      own_names, [&](std::string_view name) { return fs::exists(fs::symlink_status(folder / name)); });
  // In this order, since a cubisect that starts beside us writes the marker before all else.
  if (fs::exists(folder / marker)) {
    return {};
  }
  const auto head = repository.try_resolve("HEAD");
  if (head && repository.file_exists(*head, folder.lexically_relative(repository.root()))) {
    return "holds tracked files";
  }
  if (taken != own_names.end() && folder.filename() != default_name) {
    return fmt::format("has a \"{}\" that cubisect did not make", *taken);
  }
  return {};
}

}  // namespace

fs::path work_dir_of(const fs::path& slot) { return slot.parent_path().parent_path(); }

fs::path claim_work_folder(const git::Repository& repository, const fs::path& wanted) {
  repository.require_all_files();
  fs::path folder = (fs::weakly_canonical(fs::absolute(wanted)) / "").parent_path();
  if (const std::string fault = objection(repository, folder); !fault.empty()) {
    throw Error(fmt::format("the work folder cannot be {}, which {}", folder.string(), fault),
                "give --work-dir a folder of its own");
  }
  fs::create_directories(folder);
  if (!std::ofstream(folder / marker, std::ios::app)) {
    throw std::system_error(errno, std::generic_category(), "cannot write in it");
  }
  for (const char* name : {"cache", "site/source", "site/build", "site/trace", "site/scratch"}) {
    fs::create_directories(folder / name);
  }
  return folder;
}

void require_intact(const fs::path& slot, bool failed) {
  const auto count = [&] {
    std::size_t files = 0;
    std::error_code gone;
    for (fs::recursive_directory_iterator entry(slot, gone); entry != fs::end(entry); entry.increment(gone)) {
      ++files;
    }
    return files;
  };
  for (std::size_t before = 0, now = failed ? count() : 0; now != 0 && now != before;) {
    process::pause(std::chrono::milliseconds(30));
    before = std::exchange(now, count());
  }
  const fs::path folder = work_dir_of(slot);
  if (!fs::exists(slot / "lock") || !fs::exists(folder / marker) || !fs::exists(folder / "site/source")) {
    throw site_error(fmt::format("the work folder {} was deleted while in use", folder.string()),
                     "nothing is held against any commit; run the same command again");
  }
}

void restore_marker(const fs::path& folder) noexcept { const std::ofstream mark(folder / marker, std::ios::app); }

void hide_from_git(const fs::path& folder) {
  if (fs::exists(folder / ".gitignore")) {
    return;
  }
  const auto is_ours = [](const fs::path& entry) {
    const std::string name = entry.filename();
    return name.starts_with(trace_prefix) || std::ranges::count(own_names, name) != 0;
  };
  std::string ours = fmt::format("/{}*\n", trace_prefix);
  for (const std::string_view name : own_names) {
    ours += fmt::format("/{}\n", name);
  }
  const bool whole = folder.filename() == default_name || std::all_of(fs::directory_iterator(folder), {}, is_ours);
  process::write_file(folder / ".gitignore", whole ? "*\n" : ours);
}

}  // namespace cubisect::workspace
