#include "harness/experiment/executors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "harness/base/error.hpp"
#include "harness/cluster/jobs_left.hpp"
#include "harness/cluster/queue_executor.hpp"
#include "harness/measure/local_executor.hpp"

namespace cubisect {
namespace {

constexpr std::size_t fewest_slots = 6;
/// A bisect keeps so many builds beside those in flight.
constexpr std::size_t kept_slots = 4;

void check_for_slurm(const Project& project, const ExecutorOptions& options) {
  if (!options.gpus.empty() || options.build_while_measuring) {
    throw Error("--gpus and --build-while-measuring are for this machine, not for --executor slurm",
                "ask for cards in the recipe's slurm.measure.options");
  }
  const flags::Recipe& recipe = project.recipe();
  for (const flags::Target& target : project.targets()) {
    const flags::Benchmark& benchmark = flags::find_benchmark(recipe, target.benchmark).benchmark;
    if (!project.machine_name() && !benchmark.only_reads()) {
      throw Error("--executor slurm needs a name for the cluster's GPU nodes, to file their results under",
                  R"(give the recipe a "machine", such as "cluster-h100", or give --machine)");
    }
    if (benchmark.needs_gpu() && recipe.slurm.gpu_model.empty()) {
      throw Error(
          fmt::format("benchmark \"{}\" needs a GPU, and the recipe does not say which kind to accept",
                      target.benchmark),
          R"(give it "slurm": {"gpu_model": "NAME"}, with the name that `srun --gres=gpu:1 nvidia-smi -L` prints)");
    }
  }
}

/// By UUID, since CUDA may number the cards otherwise than nvidia-smi does.
std::vector<std::string> identified(const std::vector<std::string>& gpus) {
  std::vector<std::string> cards;
  std::string model;
  for (const std::string& gpu : gpus) {
    const gpu::Machine machine = gpu::describe_machine(gpu);
    const std::string& card = machine.gpu_uuid;
    if (machine.gpu_uuid.empty() || std::ranges::count(cards, card) > 0) {
      throw Error(fmt::format("--gpus names \"{}\", which {}", gpu,
                              machine.gpu_uuid.empty() ? "is no card of this machine" : "it has named before"),
                  "give numbers or UUIDs that `nvidia-smi -L` lists, such as --gpus 0,1");
    }
    if (!cards.empty() && machine.gpu_model != model) {
      throw Error(fmt::format("--gpus names a {} and a {}, whose times cannot be compared", model, machine.gpu_model),
                  "give cards of one model, and measure the others with a command of their own");
    }
    model = machine.gpu_model;
    cards.push_back(card);
  }
  return cards;
}

}  // namespace

std::unique_ptr<measure::Executor> make_executor(const Project& project, const ExecutorOptions& options,
                                                 measure::Progress& progress) {
  const flags::Recipe& recipe = project.recipe();
  cluster::Capacity capacity{.build_while_measuring = options.build_while_measuring};
  if (options.slurm) {
    check_for_slurm(project, options);
    capacity.slurm = recipe.slurm;
  }
  capacity.gpus = identified(options.gpus);
  if (!capacity.gpus.empty()) {
    ::setenv("CUDA_VISIBLE_DEVICES", capacity.gpus.front().c_str(), 1);
  }
  workspace::Options workspace{
      .work_dir = project.work_dir(),
      .recipe_dir = project.recipe_dir(),
      .slots = options.slots ? *options.slots : std::max(fewest_slots, capacity.width() + kept_slots),
      .jobs = options.jobs,
      .incremental = recipe.incremental,
      .toolchain = recipe.toolchain};
  if (capacity.width() == 1 && !capacity.overlaps()) {
    workspace.one_at_a_time = true;
    return std::make_unique<measure::LocalExecutor>(
        project.repository(), std::move(workspace), progress,
        [&progress](const std::filesystem::path& work_dir) { cluster::cancel_jobs_left(work_dir, progress); });
  }
  return std::make_unique<cluster::QueueExecutor>(project.repository(), std::move(workspace), std::move(capacity),
                                                  progress);
}

}  // namespace cubisect
