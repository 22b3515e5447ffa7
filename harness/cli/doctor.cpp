#include <algorithm>
#include <array>
#include <functional>

#include "db/store.hpp"
#include "flags/places.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/cli/command.hpp"
#include "harness/gpu/machine.hpp"
#include "harness/measure/run.hpp"
#include "harness/measure/trace_folder.hpp"
#include "harness/model/quantity.hpp"
#include "harness/process/installation.hpp"
#include "harness/project/flag_table.hpp"
#include "harness/project/project.hpp"
#include "harness/report/json.hpp"
#include "harness/report/text.hpp"
#include "harness/workspace/fingerprint.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

namespace cubisect::cli {
namespace {

using namespace report;

enum class Health { ok, warning, fault };

/// One thing that `doctor` looked at.
struct Checked {
  std::string name;
  Health health = Health::ok;
  std::string finding;
  std::string remedy;  ///< Empty where all is well.
};

std::string render(const std::vector<Checked>& checks, Format format) {
  constexpr std::array names{"ok", "warning", "fault"};
  Table table{{"check", "status", "finding", "remedy"}};
  nlohmann::ordered_json entries = nlohmann::ordered_json::array();
  for (const auto& [name, health, finding, remedy] : checks) {
    const char* status = names.at(static_cast<std::size_t>(health));
    entries.push_back({{"check", name}, {"status", status}, {"finding", finding}, {"remedy", remedy}});
    // On a terminal a fourth column would be out of sight.
    table.rows.push_back({name, status, finding, format == Format::table ? "" : remedy});
    if (format == Format::table && !remedy.empty()) {
      table.rows.push_back({"", "", "  " + remedy, ""});
    }
  }
  if (format == Format::table) {
    table.headings.back().clear();
  }
  return format == Format::json ? json_text({{"schema", 1}, {"checks", entries}}) : render(table, format);
}

namespace fs = std::filesystem;

constexpr std::uintmax_t scarce_space = std::uintmax_t{5} << 30;

/// What would stop another command is a fault here, and the other checks go on.
Checked guarded(const std::string& name, const std::function<Checked()>& check) {
  try {
    Checked result = check();
    result.name = name;
    return result;
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    return {name, Health::fault, error.problem, error.remedy};
  } catch (const std::exception& error) {
    return {name, Health::fault, error.what()};
  }
}

void examine_kernel(std::vector<Checked>& checks, Health if_broken) try {
  const flags::Benchmark benchmark{
      .step = {.name = "our test kernel", .command = {"./cubisect-device"}, .timeout = 120}};
  const measure::RunSetting setting{.places = {.source = process::library_dir()},
                                    .environment = process::current_environment(),
                                    .trace_dir = measure::new_trace_folder(fs::temp_directory_path())};
  const auto result = measure::run_benchmark(benchmark, setting);
  if (const auto* failed = std::get_if<Failure>(&result)) {
    checks.push_back({"kernel", if_broken, benchmark.step.name + " " + failed->message, failed->remedy});
    return;
  }
  const auto& run = std::get<Run>(result);
  const std::string time = quantity(run.profile.metrics.at("gpu/time").value, probes::unit::nanoseconds);
  if (run.card.disturbance.empty()) {
    checks.push_back({"kernel", Health::ok, "ran under the probe, in " + time});
  } else {
    checks.push_back({"kernel", Health::warning, "ran under the probe, but " + run.card.disturbance,
                      "choose a quiet card with CUDA_VISIBLE_DEVICES"});
  }
  const auto refusals = std::get<Run>(measure::run_benchmark(benchmark, setting, Pass::counters)).profile.warnings;
  const std::string why = refusals.empty() ? "" : refusals.front();
  checks.push_back(why.empty() ? Checked{"counters", Health::ok, "--counters can be used"}
                               : Checked{"counters", Health::warning, why.substr(0, why.find('\n')),
                                         why.substr(why.find('\n') + 3)});
} catch (const Error& error) {
  checks.push_back({"kernel", if_broken, error.problem, error.remedy});
}

std::vector<Checked> examine_gpu(Health if_missing) {
  const gpu::Machine machine = gpu::describe_machine();
  const auto present = [&](const char* name, const std::string& found, const char* problem, const char* remedy) {
    return found.empty() ? Checked{name, if_missing, problem, remedy} : Checked{name, Health::ok, found};
  };
  std::vector<Checked> checks{
      present("driver", machine.driver_version, "no NVIDIA driver answers",
              "run this on a GPU node; in a container, pass the GPU in (docker --gpus all, apptainer --nv)"),
      present("GPU", machine.gpu_model.empty() ? "" : machine.gpu_model + ", sm_" + machine.gpu_arch,
              "no GPU is in sight", "check `nvidia-smi` and CUDA_VISIBLE_DEVICES"),
      present("CUPTI", fs::exists(process::installed_probe()) ? machine.cupti_version : "",
              "this cubisect has no probe, so it cannot time kernels",
              "build it where CUDA 12 or later is installed: ./setup build")};
  if (std::ranges::count(checks, Health::ok, &Checked::health) == std::ssize(checks)) {
    examine_kernel(checks, if_missing);
  }
  return checks;
}

Checked examine_disk(const fs::path& work_dir) {
  fs::path existing = work_dir;
  while (!fs::exists(existing)) {
    existing = existing.parent_path();
  }
  if (!fs::is_directory(existing) || access(existing.c_str(), W_OK) != 0) {
    throw Error(fmt::format("cannot write to {}", existing.string()), "choose another --work-dir");
  }
  const std::uintmax_t available = fs::space(existing).available;
  const std::string finding =
      fmt::format("{} free for {}", quantity(static_cast<double>(available), probes::unit::bytes), work_dir.string());
  if (available < scarce_space) {
    return {.health = Health::warning, .finding = finding, .remedy = "free some, or use --work-dir or fewer --slots"};
  }
  return {.finding = finding};
}

Checked examine_ccache() {
  const auto [outcome, output] = process::capture({.command = {"ccache", "--version"}});
  if (!outcome.succeeded()) {
    return {"ccache", Health::warning, "not installed, so every CMake build compiles everything", "install ccache"};
  }
  return {"ccache", Health::ok, output.substr(0, output.find('\n'))};
}

Checked examine_repository(const git::Repository& repository) {
  repository.require_all_files();
  const std::string head = repository.resolve("HEAD");
  const std::string finding =
      fmt::format("{}, {}", repository.root().string(), counted(repository.graph({head}).size(), "commit"));
  if (repository.is_shallow()) {
    return {.health = Health::warning,
            .finding = finding + " of a shallow clone",
            .remedy = "run `git fetch --unshallow` to reach older commits"};
  }
  return {.finding = finding};
}

bool is_set_after(const std::string& activate, const std::string& name, const fs::path& recipe_dir) {
  const std::string script = flags::fill_shell(activate, {.recipe_dir = recipe_dir}) + "\nprintenv \"$0\"";
  // One that needs a slot cannot be tried here.
  return activate.find("{source}") != std::string::npos ||
         process::capture({.command = {"bash", "-c", script, name}, .cwd = recipe_dir}).outcome.succeeded();
}

/// An argument that names a file of the user's checkout which the benchmark's slot will lack; else empty.
std::string uncommitted_argument(const git::Repository& repository, const std::string& head, const flags::Plan& plan) {
  const fs::path root = repository.root();
  const flags::Step step = flags::fill(plan.benchmark.step, {.source = root});
  const auto is_built = [&](const fs::path& file) {
    return std::ranges::any_of(plan.build, [&](const flags::Step& build) {
      return fmt::to_string(fmt::join(build.command, " ")).find(file.filename()) != std::string::npos;
    });
  };
  const auto is_given = [&](fs::path path) {
    for (; path.has_relative_path(); path = path.parent_path()) {
      // A submodule's files are in a commit of its own.
      if (std::ranges::count(plan.inputs, path.string(), &flags::Input::path) > 0 || fs::exists(root / path / ".git")) {
        return true;
      }
    }
    return false;
  };
  for (std::size_t place = 1; place < step.command.size(); ++place) {
    const std::string& argument = step.command[place];
    const fs::path file = (fs::path(step.cwd) / argument.substr(argument.find('=') + 1)).lexically_normal();
    const fs::path path = file.lexically_relative(root);
    // A path that the recipe spells out in full is read where it lies.
    const bool is_in_slot = !path.empty() && *path.begin() != ".." && !plan.benchmark.step.cwd.starts_with('/') &&
                            plan.benchmark.step.command[place].find(root) == std::string::npos;
    if (std::error_code too_long; is_in_slot && fs::is_regular_file(file, too_long) &&
                                  access(file.c_str(), X_OK) != 0 && !repository.file_exists(head, path) &&
                                  !is_given(path) && !is_built(path)) {
      return path;
    }
  }
  return "";
}

Checked examine_recipe(const Project& project) {
  if (!project.has_recipe()) {
    return {.health = Health::warning,
            .finding = "there is no " + project.recipe_path().string(),
            .remedy = "write one with `cubisect init`"};
  }
  const std::string head = project.repository().resolve("HEAD");
  workspace::OutsideFiles outside_files(project.recipe_dir());
  const auto targets = project.targets();
  std::string uncommitted;
  for (const flags::Target& target : targets) {
    const flags::Plan plan = project.plan(head, target, project.settings());
    // Throws for an input that is missing.
    std::ignore = outside_files.of_measurement(plan);
    uncommitted = uncommitted.empty() ? uncommitted_argument(project.repository(), head, plan) : uncommitted;
    for (const std::string& name : project.recipe().required_env) {
      if (!plan.benchmark.step.env.contains(name) && !is_set_after(plan.activate, name, project.recipe_dir())) {
        throw Error(fmt::format("benchmark \"{}\" needs {}, which is not set", target.benchmark, name),
                    "export it, or give it in the benchmark's `env`");
      }
    }
  }
  const auto faults = check_flag_table(project, commits_of(project, "")).result.faults;
  if (!faults.empty()) {
    throw Error(fmt::format("its flag table has {}", counted(faults.size(), "fault")),
                "`cubisect flags check` lists them");
  }
  if (!uncommitted.empty()) {
    return {.health = Health::warning,
            .finding = fmt::format("a benchmark names {}, which is not committed, so no run will find it", uncommitted),
            .remedy =
                fmt::format(R"(if the program reads it, add "inputs": ["{}"] at the top of the recipe)", uncommitted)};
  }
  return {.finding = fmt::format("{}: {}, {}", project.recipe().name, counted(targets.size(), "benchmark"),
                                 counted(project.recipe().rules.size(), "rule"))};
}

Checked examine_database(const fs::path& path) {
  const db::Store store(path, db::Store::Access::write);
  return {.finding = path.string() + (store.exists() ? "" : ", once there is a result")};
}

bool needs_gpu(const flags::Recipe& recipe) {
  return std::ranges::any_of(recipe.benchmarks,
                             [](const flags::BenchmarkEntry& entry) { return entry.benchmark.needs_gpu(); });
}

Checked examine_cuobjdump(const flags::Recipe& recipe) {
  if (process::capture({.command = {"cuobjdump", "--version"}}).outcome.succeeded()) {
    return {.finding = "machine code can be read"};
  }
  // `activate` may bring it.
  return {"", recipe.activate.empty() ? Health::fault : Health::warning,
          "is not on the PATH, and the profiler \"code\" needs it",
          "it comes with the CUDA toolkit, and as conda-forge's cuda-cuobjdump"};
}

std::vector<Checked> examine(const Project& project) {
  std::vector<Checked> of_project{guarded("repository", [&] { return examine_repository(project.repository()); })};
  bool gpu_needed = true;
  bool is_sound = false;
  if (of_project.back().health != Health::fault) {
    of_project.push_back(guarded("recipe", [&] { return examine_recipe(project); }));
    is_sound = project.has_recipe() && of_project.back().health != Health::fault;
    // A recipe with a fault does not tell, and that fault is the one to mend first.
    gpu_needed = !project.has_recipe() || (is_sound && needs_gpu(project.recipe()));
    const bool reads_code = is_sound && std::ranges::any_of(project.recipe().benchmarks, &flags::Benchmark::only_reads,
                                                            &flags::BenchmarkEntry::benchmark);
    if (of_project.back().health != Health::fault) {
      of_project.push_back(guarded("database", [&] { return examine_database(project.database_path()); }));
    }
    if (reads_code) {
      of_project.push_back(guarded("cuobjdump", [&] { return examine_cuobjdump(project.recipe()); }));
    }
    of_project.push_back(guarded("disk", [&] { return examine_disk(project.work_dir()); }));
  }
  std::vector<Checked> checks = examine_gpu(gpu_needed ? Health::fault : Health::warning);
  for (Checked& check : checks) {
    if (is_sound && !gpu_needed && !check.remedy.empty()) {
      check.remedy = "the recipe times no kernels, so this matters only if the program itself needs a GPU";
    }
  }
  checks.push_back(examine_ccache());
  checks.insert(checks.end(), of_project.begin(), of_project.end());
  return checks;
}

class Doctor : public Command {
 public:
  Usage usage() override {
    return {"doctor",
            "Check the GPU, CUPTI, the repository and the recipe, with a remedy for each fault",
            {"cubisect doctor", "cubisect doctor --recipe ci/nightly.json --format json"}};
  }

  ExitStatus run(const CommonOptions& common) override {
    const auto checks = examine(Project(common.project));
    print(render(checks, common.format));
    const bool faulty = std::ranges::count(checks, Health::fault, &Checked::health) > 0;
    return faulty ? ExitStatus::regression : ExitStatus::ok;
  }
};

const Registered<Doctor> doctor_command;

}  // namespace
}  // namespace cubisect::cli
