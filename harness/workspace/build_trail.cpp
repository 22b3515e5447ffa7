#include "harness/workspace/build_trail.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <set>
#include <sstream>
#include <system_error>
#include <utility>

#include "harness/base/digest.hpp"
#include "harness/process/files.hpp"
#include "harness/process/installation.hpp"
#include "harness/workspace/compiler_cache.hpp"
#include "harness/workspace/file_state.hpp"
#include "harness/workspace/work_folder.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;
using process::FileUse;
using process::lies_in;

constexpr const char* reports_folder = "site/reads";

process::FileUses after_first_line(const std::string& text) {
  return process::parse_uses(std::string_view(text).substr(text.find('\n') + 1));
}

/// These differ from node to node or from run to run, and are no part of a program.
bool is_volatile(const std::string& path) {
  return lies_in(path, "/etc") || lies_in(path, "/run") || lies_in(path, "/var/lib/sss") ||
         path.find("/__pycache__") != std::string::npos || path.find("/.git/") != std::string::npos;
}

std::string without_end_slash(const fs::path& path) {
  return path.has_filename() || path == "/" ? path : path.parent_path();
}

}  // namespace

std::string written_state(const std::string& path) { return file_state(path, 256U << 20U); }

process::FileUses resolved(const process::FileUses& logged, const fs::path& slot) {
  const std::string alias = alias_of(slot);
  std::map<fs::path, fs::path> folders;
  std::set<FileUse> uses;
  for (const FileUse& use : logged) {
    const fs::path path = lies_in(use.path, alias) ? slot.native() + use.path.substr(alias.size()) : use.path;
    std::error_code unreadable;
    const auto [folder, is_new] = folders.try_emplace(path.parent_path());
    if (is_new) {
      folder->second = fs::weakly_canonical(path.parent_path(), unreadable);
    }
    fs::path real = folder->second / path.filename();
    if (use.how != FileUse::How::missed && fs::is_symlink(real, unreadable)) {
      if (use.how == FileUse::How::written) {
        uses.insert({use.how, real});
        continue;
      }
      uses.insert({FileUse::How::found, real});
      real = fs::weakly_canonical(real, unreadable);
    }
    if (real.is_absolute()) {
      uses.insert({use.how, without_end_slash(real.lexically_normal())});
    }
    if (std::string spelt = without_end_slash(path.lexically_normal()); lies_in(spelt, slot.native())) {
      uses.insert({use.how, std::move(spelt)});
    }
  }
  return {uses.begin(), uses.end()};
}

bool is_partial(const process::FileUses& uses, const fs::path& slot, bool wrapped) {
  constexpr std::array gateways{"docker", "podman", "apptainer", "singularity", "enroot", "ssh", "srun"};
  bool saw_slot = false;
  bool may_have_left = wrapped;
  for (const FileUse& use : uses) {
    const bool is_inside = use.how == FileUse::How::read || use.how == FileUse::How::loaded;
    saw_slot = saw_slot || (is_inside && lies_in(use.path, slot.native()));
    if (std::error_code gone; use.how != FileUse::How::started || !fs::is_regular_file(use.path, gone)) {
      continue;
    }
    const bool stayed_dark = !std::ranges::binary_search(uses, FileUse{FileUse::How::loaded, use.path}) &&
                             !std::ranges::binary_search(uses, FileUse{FileUse::How::read, use.path});
    if (stayed_dark && !process::is_system_file(use.path)) {
      return true;
    }
    may_have_left =
        may_have_left || stayed_dark || std::ranges::count(gateways, fs::path(use.path).filename().native()) > 0;
  }
  return may_have_left && !saw_slot;
}

process::FileUses source_uses(const process::FileUses& uses, const fs::path& slot) {
  const std::string source = slot / "source";
  process::FileUses own;
  for (const FileUse& use : uses) {
    if (use.how != FileUse::How::written && use.how != FileUse::How::appended && lies_in(use.path, source)) {
      own.push_back({use.how, use.path.substr(std::min(source.size() + 1, use.path.size()))});
    }
  }
  return own;
}

BuildTrail BuildTrail::read(const fs::path& slot) {
  const std::string text = process::read_file(slot / "trail");
  BuildTrail trail{.uses = after_first_line(text)};
  std::istringstream(text.substr(0, text.find('\n'))) >> trail.commit >> trail.partial;
  return trail;
}

void BuildTrail::write(const fs::path& slot) const {
  process::write_file(slot / "trail", fmt::format("{} {:d}\n{}", commit, partial, process::to_text(uses)));
}

void BuildTrail::add(const process::FileUses& logged, const fs::path& slot, const std::string& ignored) {
  const fs::path work_dir = work_dir_of(slot);
  const std::string cache = work_dir / "cache";
  const std::string ours = process::library_dir();
  std::set<FileUse> all;
  for (const FileUse& use : uses) {
    all.insert({use.how, use.path});
  }
  std::ranges::copy(source_uses(logged, slot), std::inserter(all, all.end()));
  for (const FileUse& use : logged) {
    const bool is_ours = (lies_in(use.path, work_dir.native()) && !lies_in(use.path, cache)) ||
                         lies_in(use.path, ours) || (!ignored.empty() && lies_in(use.path, ignored));
    if (!is_ours && !is_volatile(use.path) &&
        !std::ranges::binary_search(logged, FileUse{FileUse::How::appended, use.path})) {
      const bool is_kept = use.how == FileUse::How::written || use.takes_content();
      all.insert({is_kept ? use.how : FileUse::How::found, use.path});
    }
  }
  uses.clear();
  for (FileUse use : all) {
    if (use.how == FileUse::How::written) {
      use.state = written_state(use.path);
    } else if (use.path.starts_with('/')) {
      use.state = file_state(use.path, 0);
    }
    const bool is_output = all.contains({FileUse::How::written, use.path});
    if (use.how == FileUse::How::written ? use.state != absent_state : !is_output) {
      uses.push_back(std::move(use));
    }
  }
}

bool BuildTrail::inputs_stand() const {
  return std::ranges::all_of(uses, [](const FileUse& use) {
    return use.how == FileUse::How::written || !use.path.starts_with('/') || file_state(use.path, 0) == use.state;
  });
}

void report_reads(const fs::path& slot, const BuildRequest& request, const std::string& plan_key,
                  const BuildTrail& trail) {
  if (request.content_key == request.commit) {
    return;
  }
  process::FileUses uses = trail.uses;
  std::erase_if(uses, [](const FileUse& use) { return use.path.starts_with('/'); });
  const std::string text = fmt::format("{} {} {} {} {:d}\n{}", request.content_key, flags::build_key(request.plan, ""),
                                       plan_key, trail.commit, trail.partial, process::to_text(uses));
  const fs::path folder = work_dir_of(slot) / reports_folder;
  fs::create_directory(folder);
  process::write_file(slot / "report", text);
  fs::rename(slot / "report", folder / digest(text));
}

std::vector<ReadReport> collect_reads(const fs::path& work_dir) {
  std::multimap<fs::file_time_type, fs::path> files;
  std::error_code none;
  for (const fs::directory_entry& entry : fs::directory_iterator(work_dir / reports_folder, none)) {
    files.emplace(entry.last_write_time(none), entry.path());
  }
  std::vector<ReadReport> reports;
  for (const auto& [time, file] : files) {
    const std::string text = process::read_file(file);
    ReadReport report{.uses = after_first_line(text)};
    if (std::istringstream(text.substr(0, text.find('\n'))) >> report.content_key >> report.build_key >>
        report.plan_key >> report.commit >> report.partial) {
      reports.push_back(std::move(report));
    }
    fs::remove(file, none);
  }
  return reports;
}

}  // namespace cubisect::workspace
