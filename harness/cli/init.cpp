#include "harness/cli/command.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "flags/starter.hpp"
#include "harness/base/error.hpp"
#include "harness/git/snapshot.hpp"
#include "harness/process/installation.hpp"
#include "harness/project/project.hpp"
#include "harness/report/json.hpp"
#include "harness/report/text.hpp"
#include "harness/workspace/plan_paths.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <set>
#include <system_error>

namespace cubisect::cli {
namespace {

using namespace report;

std::string render(const flags::Starter& starter, const std::string& path, Format format) {
  const bool marked = starter.marked_line > 0;
  if (format == Format::json) {
    return json_text({{"schema", 1},
                      {"recipe", path},
                      {"build_system", starter.build_system},
                      {"programs", starter.programs},
                      {"program", starter.chosen},
                      {"uses_gpu", starter.uses_gpu},
                      {"cuda_switch", starter.cuda_switch},
                      {"preset", starter.preset},
                      {"line_to_fill_in", marked ? Json(starter.marked_line) : Json()}});
  }
  if (format == Format::csv) {
    return render(
        Table{{"recipe", "build_system", "program", "line_to_fill_in"},
              {{path, starter.build_system, starter.chosen, marked ? std::to_string(starter.marked_line) : ""}}},
        format);
  }
  std::string text =
      paragraph(fmt::format("Wrote {}{}.", path,
                            starter.build_system.empty()       ? ""
                            : starter.build_system == "Python" ? ", for a Python project"
                                                               : ", which builds with " + starter.build_system),
                format);
  if (!starter.uses_gpu) {
    text += paragraph(R"(No CUDA was found, so it times only the process. To time kernels, remove "profiler": "none".)",
                      format);
  } else if (!starter.cuda_switch.empty()) {
    text += paragraph(fmt::format("It turns the GPU code on with {}.", starter.cuda_switch), format);
  }
  if (!starter.preset.empty()) {
    text += paragraph(
        fmt::format(
            R"(The preset {0} knows how to run and read this project: put "include": ["{0}"] in place of "benchmarks" and "variables", and have the build make its program.)",
            starter.preset),
        format);
  }
  if (marked) {
    text += paragraph(
        fmt::format("Fill in the mark on line {}; add any arguments to the benchmark's command.", starter.marked_line),
        format);
  } else if (!starter.chosen.empty()) {
    const std::size_t count = starter.programs.size();
    text += paragraph(fmt::format("It measures {}{}; add any arguments to the benchmark's command.", starter.chosen,
                                  count > 1 ? fmt::format(", one of {} programs", count) : ""),
                      format);
  }
  return text + paragraph("Then try: cubisect compare HEAD~1 HEAD", format);
}

void write_new_file(const std::filesystem::path& path, const std::string& text) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "wx"));
  if (!file && errno == EEXIST) {
    throw Error(fmt::format("{} exists already, and init never replaces a recipe", path.string()),
                "edit it, delete it, or name another file with --recipe");
  }
  if (!file || std::fputs(text.c_str(), file.get()) == EOF || std::fflush(file.get()) != 0) {
    const std::string cause = std::strerror(errno);
    if (file) {
      std::filesystem::remove(path);
    }
    throw Error(fmt::format("cannot write {}: {}", path.string(), cause), "name another file with --recipe");
  }
}

/// A slot would lack these. Only scripts and sources, since any other file may be what the user's own build made. So
/// may a source that a command writes.
flags::Variables uncommitted_sources(const Project& project, const std::string& head) {
  static const RE2 source(R"(.*\.(py|sh|mk|cmake|c|cc|cpp|cxx|cu|hip|h|hh|hpp|hxx|cuh|[fF]|[fF]90|cuf))");
  static const RE2 output(R"((?:>|\s-o)\s*["']?([^\s"';&|]+))");
  const std::string commands = project.options().build_shell + '\n' + project.options().run_shell;
  std::set<std::string> names = workspace::possible_paths(commands);
  re2::StringPiece rest(commands);
  for (std::string written; RE2::FindAndConsume(&rest, output, &written);) {
    names.erase(written);
  }
  flags::Variables inputs;
  for (const std::string& name : names) {
    const std::filesystem::path path = std::filesystem::path(name).lexically_normal();
    const std::filesystem::path file = project.repository().root() / path;
    if (std::error_code too_long; RE2::FullMatch(name, source) && path.is_relative() && *path.begin() != ".." &&
                                  std::filesystem::is_regular_file(file, too_long) &&
                                  !project.repository().file_exists(head, path)) {
      inputs[path] = file.lexically_proximate(project.recipe_dir());
    }
  }
  return inputs;
}

flags::Starter write_starter_recipe(const Project& project) {
  const git::Repository& repository = project.repository();
  const std::string head = repository.resolve("HEAD");
  flags::SourceTree tree{
      .read = [&](const std::string& path) { return repository.file_text(head, path).value_or(""); }};
  const git::Snapshot snapshot(repository, head, {}, /*submodules=*/false);
  for (const auto& file : snapshot.files()) {
    tree.paths.push_back(file.first);
  }
  flags::Starter starter = flags::starter_recipe(tree, {.name = repository.name(),
                                                        .schema = process::share_dir() / "recipe.schema.json",
                                                        .build_shell = project.options().build_shell,
                                                        .run_shell = project.options().run_shell,
                                                        .inputs = uncommitted_sources(project, head)});
  write_new_file(project.recipe_path(), starter.text);
  return starter;
}

class Init : public Command {
 public:
  Usage usage() override {
    return {
        .name = "init",
        .summary = "Write a starting recipe for a CMake, Make or Python project",
        .examples = {"cubisect init", "cubisect init --recipe ../tracker.json", "cubisect init --run './nbody 65536'"},
        .without = series_options};
  }

  ExitStatus run(const CommonOptions& common) override {
    const Project project(common.project);
    print(render(write_starter_recipe(project), project.recipe_path(), common.format));
    return ExitStatus::ok;
  }
};

const Registered<Init> init_command;

}  // namespace
}  // namespace cubisect::cli
