#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "flags/dependency.hpp"
#include "flags/rule.hpp"
#include "flags/step.hpp"
#include "harness/base/error.hpp"

namespace cubisect::flags {

inline constexpr std::size_t max_recipe_bytes = 1 << 20;
inline constexpr std::size_t max_variants = 256;

/// Starts a text that the user has yet to write. A recipe that has one does not load.
inline constexpr std::string_view fill_in_mark = "<FILL IN";

/// From `--set NAME=VALUE`.
using Settings = Variables;

/// One cell of a matrix.
struct Variant {
  Variables values;

  /// `grid=8,threads=1`, keys sorted; empty without a matrix.
  [[nodiscard]] std::string label() const;
  bool operator==(const Variant&) const = default;
};

struct BenchmarkEntry {
  Benchmark benchmark;
  std::optional<std::vector<std::string>> needs;  ///< Build steps; all of them if absent.
  std::vector<Variant> variants{Variant{}};       ///< Its own matrix times the recipe's; never empty.

  [[nodiscard]] const std::string& name() const { return benchmark.step.name; }
  [[nodiscard]] bool requires_step(std::string_view step) const;
};

/// How `--executor slurm` asks for its jobs. It is part of no key, so an edit keeps all results.
struct Slurm {
  struct Jobs {
    std::string partition;  ///< Empty for the cluster's default.
    Arguments options;      ///< For sbatch.
  };

  Arguments options;  ///< For all jobs.
  Jobs build;
  Jobs measure;
  std::string gpu_model;  ///< As nvidia-smi names it. A job that gets another card is tried elsewhere.
  int max_jobs = 16;      ///< Queued or running at once.
};

/// A recipe with its includes merged in, checked, and with no rule applied yet.
struct Recipe {
  std::string name;  ///< Safe as a file name.
  std::optional<std::string> machine;
  std::vector<std::string> paths;     ///< Commits that are equal under these share results; empty for the whole tree.
  std::vector<std::string> checkout;  ///< Globs of the files that a slot gets; empty for all.
  bool submodules = true;
  bool incremental = false;
  /// Commands whose output identifies the compilers. They have no placeholders.
  std::vector<Arguments> toolchain{{"nvcc", "--version"}, {"c++", "--version"}};
  Slurm slurm;
  std::vector<std::string> required_env;  ///< Variables that the benchmarks need, for `doctor`.

  std::vector<Dependency> dependencies;
  Variables variables;
  std::string activate;
  Variables inputs;  ///< Origins, by the path of the link.
  std::vector<Step> build;
  std::vector<BenchmarkEntry> benchmarks;
  std::vector<Rule> rules;
};

/// How a recipe reaches the files that it names.
struct Files {
  /// Gives nothing where there is no such file.
  std::function<std::optional<std::string>(const std::filesystem::path&)> read;
  std::filesystem::path preset_dir;  ///< Holds NAME.json for each preset.
  std::vector<std::string> presets;  ///< Their names, for suggestions.
  std::vector<std::string> formats;  ///< That a benchmark's `readers` may name.
};

/// `path` is where the text came from: errors name it, and includes and patches lie beside it.
/// A recipe without a `name` is called after the folder that holds it.
[[nodiscard]] Recipe load_recipe(std::string_view text, const std::filesystem::path& path, const Files& files);

/// Stands in for a recipe with `--build` and `--run`: a step `build` and a benchmark `run`, each only if given.
/// The name is made safe as a file name.
[[nodiscard]] Recipe shell_recipe(std::string_view name, const std::optional<std::string>& build,
                                  const std::optional<std::string>& run);

/// Replaces what a recipe's name may not hold.
[[nodiscard]] std::string safe_name(std::string_view name);

/// Reads `NAME=VALUE` texts; the last of a name wins.
[[nodiscard]] Settings parse_settings(const std::vector<std::string>& assignments);

/// Throws for a setting that the recipe neither declares nor uses, and for a placeholder that nothing gives a value.
/// Call it once, before any work.
void check_settings(const Recipe& recipe, const Settings& settings);

/// Throws, with the nearest name, if there is none.
[[nodiscard]] const BenchmarkEntry& find_benchmark(const Recipe& recipe, std::string_view name);

/// What one series measures.
struct Target {
  std::string benchmark;
  Variant variant;

  bool operator==(const Target&) const = default;
};

/// The variants of the named benchmarks (of all, if none is named), in the recipe's order; throws if that leaves none.
/// Each of `variants` is a label or part of one (`grid=8`), and one of them must fit.
/// A setting of a matrix variable takes the place of its values, so that labels stay true.
[[nodiscard]] std::vector<Target> select_targets(const Recipe& recipe, const std::vector<std::string>& benchmarks = {},
                                                 const std::vector<std::string>& variants = {},
                                                 const Settings& settings = {});

struct NamedRevision {
  std::string rule;
  std::string revision;

  bool operator==(const NamedRevision&) const = default;
};

/// Every revision that CommitFacts may be asked about, once for each rule that names it.
[[nodiscard]] std::vector<NamedRevision> named_revisions(const Recipe& recipe);

/// What to say of one that the repository lacks.
[[nodiscard]] Error missing_revision(const NamedRevision& named, bool shallow_clone);

}  // namespace cubisect::flags
