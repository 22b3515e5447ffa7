#include "harness/inspect/scratch_slot.hpp"

#include <fmt/format.h>
#include <wordexp.h>

#include <algorithm>
#include <mutex>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

#include "harness/base/text.hpp"
#include "harness/process/file_log.hpp"
#include "harness/process/file_log/protocol.h"
#include "harness/process/files.hpp"
#include "harness/workspace/slot_build.hpp"

namespace cubisect::inspect {
namespace {

namespace fs = std::filesystem;

workspace::Options for_scratch(workspace::Options options) {
  options.incremental = options.one_at_a_time = false;
  return options;
}

flags::Arguments shell_words(const std::string& command) {
  static std::mutex wordexp_is_not_reentrant;
  const std::scoped_lock lock(wordexp_is_not_reentrant);
  wordexp_t split{};
  if (wordexp(command.c_str(), &split, WRDE_NOCMD) != 0) {
    return {};
  }
  flags::Arguments words(split.we_wordv, split.we_wordv + split.we_wordc);
  wordfree(&split);
  return words;
}

/// CMake's builds stop at the first compile that fails, but it lists all commands while it configures.
std::vector<NvccCommand> listed_by_cmake(const NvccCommand& like, const fs::path& slot) {
  std::vector<NvccCommand> commands;
  for (fs::path folder = like.folder; process::lies_in(folder.native(), slot.native()); folder = folder.parent_path()) {
    const auto list = nlohmann::json::parse(process::read_file(folder / "compile_commands.json"), nullptr, false);
    for (const nlohmann::json& entry : list.is_array() ? list : nlohmann::json::array()) {
      if (entry.is_object() && fs::path(entry.value("file", "")).filename() == like.source_path().filename()) {
        std::ranges::move(parse_nvcc(entry.value("directory", ""), shell_words(entry.value("command", ""))),
                          std::back_inserter(commands));
      }
    }
  }
  return commands;
}

}  // namespace

ScratchSlot::ScratchSlot(const fs::path& repository, workspace::Options options, std::size_t number)
    : repository_(repository),
      builder_(repository_, for_scratch(std::move(options))),
      slot_{.folder = builder_.options().work_dir / "guide" / fmt::format("{:04}", number)},
      held_(workspace::hold_slot(slot_.folder)) {
  fs::create_directories(outputs());
}

ScratchSlot::~ScratchSlot() {
  std::error_code left_for_gc;
  fs::remove_all(slot_.folder, left_for_gc);
  fs::remove(slot_.folder.parent_path(), left_for_gc);
}

std::optional<Failure> ScratchSlot::run_steps(workspace::BuildRequest commit, std::size_t count) {
  // What half a build reads must not decide which commits share one.
  commit.content_key = commit.commit;
  return builder_.build(slot_, commit, {.key = "guide"}, {.end = count}).failure;
}

void ScratchSlot::fill_in(const KernelSource& source, const GeneratedFiles& generated) const {
  for (const auto& [path, text] : generated) {
    const fs::path file = fs::weakly_canonical(slot_.folder / path);
    // A commit's link may lead out of the slot.
    if (process::lies_in(file.native(), slot_.folder.native()) && !fs::exists(file)) {
      fs::create_directories(file.parent_path());
      process::write_file(file, replaced(text, any_slot, slot_.folder));
    }
  }
  for (const NvccCommand& file : source.files) {
    if (process::lies_in(fs::weakly_canonical(file.folder).native(), slot_.folder.native())) {
      fs::create_directories(file.folder);
    }
  }
}

std::optional<KernelSource> ScratchSlot::borrow(const workspace::BuildRequest& commit, const KernelSource& like,
                                                const GeneratedFiles& generated) {
  if (run_steps(commit, 0)) {
    return std::nullopt;
  }
  KernelSource source = like.moved_to(slot_.folder);
  fill_in(source, generated);
  return source;
}

std::optional<KernelSource> ScratchSlot::configure(workspace::BuildRequest commit, const KernelSource& like,
                                                   const GeneratedFiles& generated) {
  const auto step = std::ranges::find(commit.plan.build, like.step.name, &flags::Step::name);
  if (step == commit.plan.build.end()) {
    return std::nullopt;
  }
  for (flags::Step& any : commit.plan.build) {
    // A build whose compiles fail must leave no trace that a real one could find, as in {cache}.
    any.env.insert(
        {{CUBISECT_CONFINE, slot_.folder}, {"CMAKE_EXPORT_COMPILE_COMMANDS", "ON"}, {"CCACHE_DISABLE", "1"}});
    any.env["TMPDIR"] = "{scratch}";
    any.retries = 0;
  }
  step->env.insert({{CUBISECT_REFUSE_COMPILES, "1"}, {"GNUMAKEFLAGS", "--keep-going"}});
  std::ignore = run_steps(commit, step - commit.plan.build.begin() + 1);

  KernelSource source = like.moved_to(slot_.folder);
  const auto logged = parse_command_log(process::read_file(workspace::command_log(slot_.folder, *step)));
  for (NvccCommand& file : source.files) {
    std::vector<NvccCommand> own = listed_by_cmake(file, slot_.folder);
    own.insert(own.end(), logged.begin(), logged.end());
    // The file may have moved, and it may be compiled in several ways.
    std::erase_if(
        own, [&](const NvccCommand& one) { return one.source_path().filename() != file.source_path().filename(); });
    if (own.empty()) {
      return std::nullopt;
    }
    file = std::ranges::max(own, {}, [&](const NvccCommand& one) {
      return std::pair(one.source_path() == file.source_path(), one.output_path() == file.output_path());
    });
  }
  // What a program of the build would have made.
  fill_in(source, generated);
  return source;
}

}  // namespace cubisect::inspect
