#include "harness/report/profile.hpp"
#include "harness/cli/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <sstream>

#include "harness/base/error.hpp"
#include "harness/cli/command.hpp"
#include "harness/cli/hot_lines.hpp"
#include "harness/cli/kernel_arguments.hpp"
#include "harness/cli/stage_file.hpp"
#include "harness/gpu/card_lock.hpp"
#include "harness/measure/run.hpp"
#include "harness/measure/trace_folder.hpp"
#include "harness/process/variable.hpp"

namespace cubisect::cli {
namespace {

namespace fs = std::filesystem;

const std::map<std::string, flags::Profiler> profilers{{"cupti", flags::Profiler::cupti},
                                                       {"ncu", flags::Profiler::ncu},
                                                       {"none", flags::Profiler::none},
                                                       {"code", flags::Profiler::code}};

const std::map<std::string, bool flags::Collect::*> collect_kinds{
    {"copies", &flags::Collect::copies}, {"memory", &flags::Collect::memory}, {"nvtx", &flags::Collect::nvtx}};

/// The user's words have no placeholders, so their braces are doubled, as a Plan's literal ones are.
flags::Arguments literal(const std::vector<std::string>& words) {
  flags::Arguments escaped;
  for (const std::string& word : words) {
    std::string& text = escaped.emplace_back();
    for (const char character : word) {
      text.append(character == '{' || character == '}' ? 2 : 1, character);
    }
  }
  return escaped;
}

fs::path new_trace_dir(const std::string& work_dir) {
  const fs::path parent = work_dir.empty() ? process::variable("CUBISECT_WORK_DIR") : work_dir;
  return measure::new_trace_folder(parent.empty() ? fs::temp_directory_path() : parent);
}

/// Adds the counters of those kernels that the profile has, or why there are none.
void add_counters(probes::Profile& profile, const probes::Profile& counters) {
  for (const auto& [path, metric] : counters.metrics) {
    if (profile.metrics.contains(path.substr(0, path.rfind('/')) + "/launches")) {
      profile.metrics[path] = metric;
    }
  }
  profile.warnings.insert(profile.warnings.end(), counters.warnings.begin(), counters.warnings.end());
}

class ProfileCommand : public Command {
 public:
  Usage usage() override {
    Usage usage{.name = "profile",
                .summary = "Run a program once and show its kernels",
                .examples = {"cubisect profile -- ./tracker --events=10",
                             "cubisect profile --collect copies,nvtx --timeline run.json -- python train.py",
                             "cubisect profile --counters --event-marker ccl_kernel --skip-events 1 -- ./tracker"},
                .options = {{"COMMAND", "", "The program and its arguments, after --", &command_, true},
                            {"--profiler",
                             "NAME",
                             "What measures the kernels (default: cupti)",
                             &profiler_,
                             false,
                             {"cupti", "ncu", "none", "code"}},
                            {"--collect", "KINDS", "Also list copies or nvtx ranges; commas part them", &collect_},
                            {"--counters", "", "Run once more, for achieved occupancy", &counters_},
                            {"--timeline", "FILE", "Write a trace that Perfetto opens", &timeline_},
                            {"--nvtx-range", "NAME", "Leave out all that is launched outside this range", &nvtx_range_},
                            {"--ncu-wrapper", "WORD", "Goes in front of ncu, such as sudo; may repeat", &ncu_wrapper_},
                            {"--ncu-arg", "WORD", "One more word for ncu, as in --ncu-arg=--launch-count=9; may repeat",
                             &ncu_arguments_},
                            {"--timeout", "SECONDS", "End the program after this time", &timeout_}},
                .without = target_options};
    stages_.add_to(usage);
    lines_.add_to(usage);
    kernels_.add_to(usage);
    return usage;
  }

  ExitStatus run(const CommonOptions& common) override {
    const flags::Benchmark benchmark = described_benchmark();
    lines_.check(benchmark, common.format);
    const measure::RunSetting setting{.places = {.source = fs::current_path()},
                                      .environment = process::current_environment(),
                                      .trace_dir = new_trace_dir(common.project.work_dir),
                                      .timeline = timeline_,
                                      .inherit_input = true};
    // A card's counters serve one process at a time.
    const process::Descriptor held = benchmark.only_reads()            ? process::Descriptor()
                                     : counters_ || lines_.is_wanted() ? gpu::hold_card(gpu::describe_machine(), tell)
                                                                       : gpu::wait_for_card(tell);
    auto result = measure::run_benchmark(benchmark, setting);
    if (const auto* failed = std::get_if<Failure>(&result)) {
      throw failed->kind == FailureKind::launch
          ? Error(failed->message, failed->remedy)
          : site_error(benchmark.step.name + " " + failed->message, failed->remedy);
    }
    probes::Profile& profile = std::get<Run>(result).profile;
    const CardState& card = std::get<Run>(result).card;
    if (counters_ && benchmark.profiler == flags::Profiler::cupti) {
      add_counters(profile, std::get<Run>(measure::run_benchmark(benchmark, setting, Pass::counters)).profile);
    }
    const ReasonTable lines = lines_.take(benchmark, setting, profile);
    if (!card.disturbance.empty()) {
      profile.warnings.push_back(card.disturbance + ", so the times may be too long");
    }
    for (const std::string& warning : profile.warnings) {
      tell("warning: " + warning);
    }
    stages_.write(profile);
    const std::string machine = !common.project.machine.empty() ? common.project.machine
                                : benchmark.only_reads()        ? gpu::any_machine
                                                                : gpu::describe_machine().name();
    print(report::render(report::ProfiledRun{benchmark.step.name, machine, std::move(profile), card.disturbance,
                                             card.sm_clock_mhz, card.memory_clock_mhz, lines},
                         common.format, table_width()));
    return ExitStatus::ok;
  }

 private:
  [[nodiscard]] flags::Benchmark described_benchmark() const {
    flags::Benchmark benchmark{.step = {.name = command_.front(), .command = literal(command_), .timeout = timeout_},
                               .profiler = profilers.at(profiler_),
                               .nvtx_range = nvtx_range_,
                               .ncu = {.wrapper = literal(ncu_wrapper_), .args = literal(ncu_arguments_)}};
    kernels_.apply_to(benchmark);
    stages_.check(benchmark);
    for (const std::string& kinds : collect_) {
      std::istringstream list(kinds);
      for (std::string kind; std::getline(list, kind, ',');) {
        if (!collect_kinds.contains(kind)) {
          throw Error("--collect does not know \"" + kind + "\"", "choose from copies, memory and nvtx");
        }
        benchmark.collect.*collect_kinds.at(kind) = true;
      }
    }
    if (benchmark.profiler != flags::Profiler::cupti && (!timeline_.empty() || !collect_.empty())) {
      throw Error("--timeline and --collect need the profiler cupti", "leave out --profiler");
    }
    if (!timeline_.empty() && access(fs::absolute(timeline_).parent_path().c_str(), W_OK) != 0) {
      throw Error("cannot write the timeline " + timeline_, "choose a folder that exists and that you may write");
    }
    return benchmark;
  }

  std::vector<std::string> command_;
  std::string profiler_ = "cupti";
  std::vector<std::string> collect_;
  bool counters_ = false;
  HotLines lines_;
  std::string timeline_;
  std::string nvtx_range_;
  std::vector<std::string> ncu_wrapper_;
  std::vector<std::string> ncu_arguments_;
  std::optional<double> timeout_;
  KernelArguments kernels_;
  StageFile stages_;
};

const Registered<ProfileCommand> profile_command;

}  // namespace
}  // namespace cubisect::cli
