// What a large tree and a long history cost, beyond the build. The repositories are made with real git.

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <unistd.h>

#include <stdexcept>

#include "harness/process/files.hpp"
#include "harness/workspace/workspace.hpp"

namespace cubisect {
namespace {

namespace fs = std::filesystem;

/// Its first commit has all the files, 100 to a folder; each later one changes three of them.
class Sample {
 public:
  Sample(int files, int commits)
      : folder(fs::temp_directory_path() / fmt::format("cubisect-benchmark-{}-{}", ::getpid(), commits)) {
    std::string stream;
    for (int commit = 0; commit < commits; ++commit) {
      stream += fmt::format("commit refs/heads/main\ncommitter cubisect tests <> {} +0000\ndata 0\n", 1 + commit);
      for (int i = 0; i < (commit == 0 ? files : 3); ++i) {
        const int file = commit == 0 ? i : (commit * 997 + i) % files;
        const std::string text = fmt::format("// {} {}\n{:x<2000}\n", file, commit, "");
        stream += fmt::format("M 644 inline part{}/file{}.hpp\ndata {}\n{}", file / 100, file, text.size(), text);
      }
    }
    fs::create_directories(folder);
    process::write_file(folder / "stream", stream);
    const auto made =
        process::run({.command = {"sh", "-c", "git init -q -b main && git fast-import --quiet <stream && rm stream"},
                      .cwd = folder});
    if (!made.succeeded()) {
      throw std::runtime_error("git " + made.description);
    }
  }
  Sample(const Sample&) = delete;
  Sample& operator=(const Sample&) = delete;
  ~Sample() { process::remove_tree(folder); }

  fs::path folder;
};

/// A clean build with no steps, in one slot, which the last iteration left at the commit's parent.
void move_slot_in_20000_files(benchmark::State& state) {
  const Sample sample(20'000, 11);
  const git::Repository repository(sample.folder);
  workspace::Workspace slots(repository, {.work_dir = sample.folder / "work", .recipe_dir = sample.folder, .slots = 1});
  const std::vector<std::string> commits = repository.range("main~10..main").commits;
  const auto move_to = [&](const std::string& commit) {
    bool moved = false;
    std::ignore = slots.build({commit, repository.content_key(commit, {})}, {},
                              [&](const auto& built) { moved = !built.failure; });
    if (!moved) {
      state.SkipWithError("the slot did not move");
    }
  };
  move_to(repository.resolve("main~10"));
  std::size_t next = 0;
  for ([[maybe_unused]] auto iteration : state) {
    move_to(commits[next++]);
  }
}
BENCHMARK(move_slot_in_20000_files)->Iterations(10)->UseRealTime()->Unit(benchmark::kMillisecond);

/// Opens the repository, lists a range, and asks for each commit's ancestry; with `paths:1`, for its content key too.
void read_100000_commits(benchmark::State& state) {
  static const Sample sample(600, 100'001);
  for ([[maybe_unused]] auto iteration : state) {
    const git::Repository repository(sample.folder);
    const std::vector<std::string> commits = repository.range("main~100000..main").commits;
    for (const std::string& commit : commits) {
      benchmark::DoNotOptimize(repository.is_ancestor(commits[commits.size() / 2], commit));
      if (state.range() == 1) {
        benchmark::DoNotOptimize(repository.content_key(commit, {"part1/"}));
      }
    }
  }
}
BENCHMARK(read_100000_commits)
    ->ArgName("paths")
    ->Arg(0)
    ->Arg(1)
    ->Iterations(3)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace cubisect
