#include "harness/base/error.hpp"
#include "harness/cli/command.hpp"
#include "harness/cli/status_line.hpp"
#include "harness/cluster/jobs_left.hpp"
#include "harness/measure/local_executor.hpp"
#include "harness/process/files.hpp"
#include "harness/process/lock.hpp"
#include "harness/project/project.hpp"
#include "harness/report/json.hpp"
#include "harness/report/text.hpp"
#include "harness/workspace/work_folder.hpp"
#include "probes/profile.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

namespace cubisect::cli {
namespace {

using namespace report;

/// One of our folders in the work folder.
struct WorkPart {
  std::string name;
  std::uintmax_t bytes = 0;  ///< On disk.
  std::string why_kept;      ///< Empty for one that is emptied.
};

struct WorkFolderUse {
  std::string work_dir;
  std::vector<WorkPart> parts;
  bool dry_run = false;
};

struct GcRequest {
  bool cache = false;  ///< Also empty {cache}.
  bool dry_run = false;
};

std::string render(const WorkFolderUse& use, Format format) {
  Table table{{"folder", format == Format::csv ? "bytes" : "size", "action", "reason"}};
  nlohmann::ordered_json folders = nlohmann::ordered_json::array();
  std::uintmax_t to_free = 0;
  for (const auto& [name, bytes, why_kept] : use.parts) {
    const char* action = why_kept.empty() ? "free" : "keep";
    to_free += why_kept.empty() ? bytes : 0;
    table.rows.push_back({name, quantity_cell(static_cast<double>(bytes), probes::unit::bytes), action, why_kept});
    folders.push_back({{"folder", name}, {"bytes", bytes}, {"action", action}, {"reason", why_kept}});
  }
  if (format == Format::json) {
    return json_text({{"schema", 1},
                      {"work_dir", use.work_dir},
                      {"dry_run", use.dry_run},
                      {"folders", folders},
                      {"bytes_to_free", to_free}});
  }
  if (format == Format::csv) {
    return render(table, format);
  }
  if (use.parts.empty()) {
    return paragraph("There is nothing to free in " + use.work_dir, format);
  }
  return render(table, format) + "\n" +
         paragraph(fmt::format("{} {} in {}", use.dry_run ? "Without --dry-run, this frees" : "Freeing",
                               quantity(static_cast<double>(to_free), probes::unit::bytes), use.work_dir),
                   format);
}

namespace fs = std::filesystem;

constexpr std::array part_names{"slots", "logs", "run", "guide", "jobs", "cache"};

struct Contents {
  std::uintmax_t bytes = 0;
  bool has_mount = false;
};

/// Follows no link, and passes over what goes away meanwhile.
void add_contents(const fs::path& folder, dev_t device, Contents& contents) {
  std::error_code unreadable;
  for (fs::directory_iterator entry(folder, unreadable); entry != fs::end(entry); entry.increment(unreadable)) {
    struct stat status{};
    if (lstat(entry->path().c_str(), &status) != 0) {
      continue;
    }
    contents.bytes += status.st_blocks * 512;
    if (S_ISDIR(status.st_mode) && status.st_dev != device) {
      contents.has_mount = true;
    } else if (S_ISDIR(status.st_mode)) {
      add_contents(entry->path(), device, contents);
    }
  }
}

/// The user's own files, by what to call them. `gc` needs none of them, so it passes over any that it cannot find.
std::map<std::string, fs::path> users_files(const Project& project) {
  std::map<std::string, fs::path> files;
  const auto add = [&](const char* name, const auto& find) {
    try {
      files[name] = fs::weakly_canonical(find());
    } catch (const std::runtime_error&) {
      files.erase(name);
    }
  };
  add("database", [&] { return project.database_path(); });
  add("recipe", [&] { return project.recipe_path(); });
  add("repository", [&] { return project.repository().root(); });
  return files;
}

std::vector<WorkPart> survey_parts(const Project& project, const fs::path& work_dir, bool cache) {
  const auto not_ours = users_files(project);
  std::vector<WorkPart> parts;
  for (const std::string name : part_names) {
    const fs::path folder = work_dir / name;
    struct stat status{};
    if (lstat(folder.c_str(), &status) != 0) {
      continue;
    }
    if (!S_ISDIR(status.st_mode)) {
      parts.push_back({name, 0, "it is a link or a file, which cubisect did not make"});
      continue;
    }
    Contents contents;
    add_contents(folder, status.st_dev, contents);
    const auto inside = std::ranges::find_if(
        not_ours, [&](const auto& file) { return (file.second / "").native().starts_with((folder / "").native()); });
    parts.push_back({name, contents.bytes,
                     inside != not_ours.end()    ? "it holds the " + inside->first
                     : contents.has_mount        ? "another file system is mounted in it"
                     : name == "cache" && !cache ? "downloads may be hard to get again; --cache frees it"
                                                 : ""});
  }
  return parts;
}

/// The folder itself stays, since a cubisect that waits for the lock has made it already.
void empty_folder(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    // If we are killed halfway, what is left of a slot must not pass for a build.
    if (fs::is_directory(entry.symlink_status())) {
      process::remove_tree(entry.path() / "stamp");
    }
    process::remove_tree(entry.path());
  }
}

void collect_garbage(const Project& project, const GcRequest& request, measure::Progress& progress,
                     const std::function<void(const WorkFolderUse&)>& show) {
  const fs::path work_dir = fs::weakly_canonical(project.work_dir());
  WorkFolderUse use{.work_dir = work_dir, .dry_run = request.dry_run};
  if (!fs::exists(work_dir / workspace::marker)) {
    if (std::ranges::any_of(part_names, [&](const char* name) { return fs::exists(work_dir / name); })) {
      throw Error(fmt::format("{} is not a work folder that cubisect made, so nothing was removed", use.work_dir),
                  "give the --work-dir that your sweeps use");
    }
    show(use);
    return;
  }
  try {
    process::Descriptor held;
    if (!request.dry_run) {
      held = process::lock(work_dir / "lock", measure::announce_wait(work_dir, progress));
      cluster::cancel_jobs_left(work_dir, progress);
    }
    use.parts = survey_parts(project, work_dir, request.cache);
    show(use);
    for (const WorkPart& part : use.parts) {
      if (!request.dry_run && part.why_kept.empty()) {
        empty_folder(work_dir / part.name);
      }
    }
  } catch (const std::system_error& error) {
    throw site_error(fmt::format("cannot free the work folder {}: {}", use.work_dir, error.what()),
                     "check who owns its files; a container may have made some as root");
  }
}

class Gc : public Command {
 public:
  Usage usage() override {
    return {"gc",
            "Show what the work folder holds, and free its builds and logs; results stay",
            {"cubisect gc --dry-run", "cubisect gc", "cubisect gc --cache"},
            {{"--dry-run", "", "Show the sizes, and remove nothing", &request_.dry_run},
             {"--cache", "", "Also empty {cache}, where builds keep their downloads", &request_.cache}},
            series_options};
  }

  ExitStatus run(const CommonOptions& common) override {
    StatusLine status;
    collect_garbage(Project(common.project), request_, status, [&](const WorkFolderUse& use) {
      status.clear();
      print(render(use, common.format));
    });
    return ExitStatus::ok;
  }

 private:
  GcRequest request_;
};

const Registered<Gc> gc_command;

}  // namespace
}  // namespace cubisect::cli
