#include "harness/workflows/init.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "harness/error.hpp"
#include "harness/git/snapshot.hpp"
#include "harness/process/installation.hpp"

namespace cubisect::workflows {
namespace {

void write_new_file(const std::filesystem::path& path, const std::string& text) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "wx"));
  if (!file && errno == EEXIST) {
    throw UsageError(fmt::format("{} exists already, and init never replaces a recipe", path.string()),
                     "edit it, delete it, or name another file with --recipe");
  }
  if (!file || std::fputs(text.c_str(), file.get()) == EOF || std::fflush(file.get()) != 0) {
    const std::string cause = std::strerror(errno);
    if (file) {
      std::filesystem::remove(path);
    }
    throw UsageError(fmt::format("cannot write {}: {}", path.string(), cause), "name another file with --recipe");
  }
}

}  // namespace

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
                                                        .run_shell = project.options().run_shell});
  write_new_file(project.recipe_path(), starter.text);
  return starter;
}

}  // namespace cubisect::workflows
