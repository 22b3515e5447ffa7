#include "harness/measure/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "harness/base/error.hpp"
#include "harness/base/secrets.hpp"
#include "harness/gpu/card_watch.hpp"
#include "harness/measure/host_pass.hpp"
#include "harness/measure/machine_code.hpp"
#include "harness/measure/printed.hpp"
#include "harness/measure/profilers.hpp"
#include "harness/measure/reports.hpp"
#include "harness/measure/samples_pass.hpp"
#include "harness/process/installation.hpp"
#include "harness/process/step_spec.hpp"
#include "probes/timers/format.hpp"
#include "probes/timers/metrics.hpp"
#include "probes/trace/elapsed.hpp"
#include "probes/trace/interpret.hpp"
#include "probes/trace/stage_tally.hpp"

namespace cubisect::measure {
namespace {

namespace fs = std::filesystem;

/// Empty at first and afterwards: the trace of a long run is large. One that had to be made is removed again.
class TraceFolder {
 public:
  explicit TraceFolder(fs::path path) : path_(std::move(path)) {
    std::error_code error;
    made_ = fs::create_directories(path_, error);
    if (!error) {
      make_empty(error);
    }
    if (error) {
      throw site_error(fmt::format("cannot make the folder {}: {}", path_.string(), error.message()),
                       "free some space there, or choose another --work-dir");
    }
  }
  TraceFolder(const TraceFolder&) = delete;
  TraceFolder& operator=(const TraceFolder&) = delete;
  ~TraceFolder() {
    std::error_code ignored;
    if (made_) {
      fs::remove_all(path_, ignored);
    } else {
      make_empty(ignored);
    }
  }

 private:
  void make_empty(std::error_code& error) const {
    for (fs::directory_iterator entry(path_, error); !error && entry != fs::directory_iterator();) {
      if (fs::remove_all(entry->path(), error); !error) {
        entry.increment(error);
      }
    }
  }

  fs::path path_;
  bool made_ = false;
};

RunSetting completed(RunSetting setting) {
  setting.trace_dir = fs::absolute(setting.trace_dir);
  setting.places.trace_dir = setting.trace_dir;
  setting.places.probe = setting.probe;
  return setting;
}

process::LogNeeds log_needs(const flags::Benchmark& benchmark) {
  process::LogNeeds needs{.texts = benchmark.checks.must_appear};
  std::ranges::copy(benchmark.checks.must_not_appear, std::back_inserter(needs.texts));
  std::ranges::transform(benchmark.metrics, std::back_inserter(needs.regexes), &flags::OutputMetric::regex);
  if (!benchmark.workload.empty()) {
    needs.regexes.push_back(benchmark.workload);
  }
  needs.whole = std::ranges::any_of(benchmark.readers, [](const flags::Report& one) { return one.file.empty(); });
  return needs;
}

/// One run from start to end. Its functions throw Error where the run is invalid.
class Execution {
 public:
  Execution(const flags::Benchmark& benchmark, const RunSetting& setting)
      : setting_(completed(setting)), benchmark_(flags::fill(benchmark, setting_.places)), folder_(setting_.trace_dir) {
    if (!setting_.log.empty()) {
      std::error_code left_to_the_run;
      fs::create_directories(setting_.log.parent_path(), left_to_the_run);
      fs::remove(setting_.log, left_to_the_run);
    }
  }

  Run measure() {
    if (benchmark_.only_reads()) {
      return with_marks_noted({.profile = read_machine_code(benchmark_, setting_), .started = std::time(nullptr)});
    }
    const Reports reports(benchmark_, setting_.places);
    Run run{.started = std::time(nullptr)};
    if (benchmark_.profiler == flags::Profiler::cupti) {
      const auto traces = run_probed(collect_words(benchmark_));
      run.profile = interpret(traces);
      run.card = watch_->judge(gpu::CardWatch::Use{probes::cards_used(traces), traces.size()});
    } else {
      run.profile = benchmark_.profiler == flags::Profiler::ncu ? run_under_ncu() : run_bare();
      run.card = watch_->judge(std::nullopt);
    }
    const auto record = [&](const char* path, long amount, const char* unit) {
      run.profile.metrics[path] = {static_cast<double>(amount), unit, probes::Better::lower};
    };
    record("process/wall", outcome_->wall.count(), probes::unit::nanoseconds);
    record("process/cpu", outcome_->cpu.count(), probes::unit::nanoseconds);
    record("process/max_rss", outcome_->max_rss_bytes, probes::unit::bytes);
    read_printed(benchmark_, setting_.log, run);
    const auto timers = probes::read_timer_records(setting_.trace_dir);
    probes::add_timers(timers, run.profile);
    run.workload += probes::timer_workload(timers);
    reports.read(setting_.log, run);
    run.workload = without_secrets(run.workload);
    if (outcome_->log_shortened) {
      run.profile.warnings.emplace_back(
          "the program prints so much that its log keeps only its start, its end and the lines that metrics and "
          "checks need; host times include the printing");
    }
    return with_marks_noted(std::move(run));
  }

  void time_untraced(Run& run) {
    const Reports unread(benchmark_, setting_.places);
    process::ProcessSpec timed = request();
    inject_stopwatch(setting_, timed.environment);
    execute(timed);
    require_success();
    run.profile.metrics = probes::read_elapsed(setting_.trace_dir, setting_.traced);
    run.profile.metrics["untraced/wall"] = {static_cast<double>(outcome_->wall.count()), probes::unit::nanoseconds,
                                            probes::Better::lower};
    run.card = watch_->judge(std::nullopt);
  }

  probes::Metrics count() {
    const Reports unread(benchmark_, setting_.places);
    probes::Metrics metrics = probes::interpret_counters(run_probed("counters"), kernel_options(benchmark_).groups);
    if (metrics.empty()) {
      throw Error("launched no kernel that the counters could see", "launch the kernels outside CUDA graphs");
    }
    return metrics;
  }

  /// False if samples came faster than CUPTI gave them out. Sparse ones get no such second chance.
  bool sample(Run& run, bool is_sparse) {
    const Reports unread(benchmark_, setting_.places);
    const auto traces =
        run_probed(fmt::format("samples{}{}", setting_.lists_samples ? ",cubins" : "", is_sparse ? ",sparse" : ""));
    if (!is_sparse && has_overflowed(traces)) {
      return false;
    }
    read_samples_pass(traces, benchmark_, setting_, run);
    return true;
  }

  void observe_host(Run& run, bool with_stacks) {
    const Reports unread(benchmark_, setting_.places);
    samples_stacks_ = with_stacks;
    std::vector<probes::TraceFile> traces;
    if (benchmark_.profiler == flags::Profiler::none) {
      run_bare();
    } else {
      traces = run_probed(benchmark_.nvtx_range.empty() ? "host,copies" : "host,copies,nvtx");
    }
    read_host_pass(traces, {.kernels = kernel_options(benchmark_), .nvtx_range = benchmark_.nvtx_range}, setting_, run);
  }

  [[nodiscard]] Failure failure(const Error& error) const {
    const bool started = !outcome_ || outcome_->ending != process::Ending::not_started;
    return {.stage = "run",
            .message = error.problem,
            .log_tail = process::log_tail(setting_.log),
            .remedy = error.remedy,
            .kind = started ? FailureKind::run : FailureKind::launch};
  }

 private:
  /// As another workload, a marked side is never judged against a plain one.
  [[nodiscard]] Run with_marks_noted(Run run) const {
    if (run.profile.environment.contains(probes::stage_marks) ||
        fs::exists(setting_.trace_dir / probes::wire::marked_program_file)) {
      run.profile.environment[probes::stage_marks] = "on";
      run.workload += "(stage marks)";
    }
    return run;
  }

  [[nodiscard]] process::ProcessSpec request(const flags::Arguments& prefix = {}) const {
    const flags::Step& step = benchmark_.step;
    process::ProcessSpec request = process::step_spec(step, setting_.environment, setting_.log, prefix);
    request.log_needs = log_needs(benchmark_);
    request.environment[probes::timer_format::folder_variable] = setting_.trace_dir;
    if (samples_stacks_) {
      inject_stack_sampler(setting_, request.environment);
    }
    if (const auto& times = setting_.times) {
      process::limit_time(request, fmt::format("a run of {:.8}", setting_.places.commit), process::StepKind::run,
                          times->run, times->deadline);
    }
    if (setting_.inherit_input) {
      request.input = step.stdin_file;
    }
    return request;
  }

  void execute(const process::ProcessSpec& request) {
    const auto visible = request.environment.find("CUDA_VISIBLE_DEVICES");
    watch_.emplace(visible == request.environment.end() ? std::nullopt : std::optional(visible->second));
    outcome_ = process::run(request);
    watch_->stop();
  }

  void require_success() const {
    if (outcome_->succeeded()) {
      return;
    }
    const char* remedy = outcome_->ending == process::Ending::timed_out     ? "raise its timeout, or give it less work"
                         : outcome_->ending == process::Ending::not_started ? "check the command and its paths"
                                                                            : "see what it printed";
    throw Error(outcome_->description, remedy);
  }

  probes::Profile run_bare() {
    execute(request());
    require_success();
    return {};
  }

  probes::Profile run_under_ncu() {
    const fs::path report = setting_.trace_dir / "ncu.csv";
    execute(request(ncu_prefix(benchmark_, report)));
    const bool starts_with_ncu = benchmark_.step.wrapper.empty() && benchmark_.ncu.wrapper.empty();
    if (outcome_->ending == process::Ending::not_started && starts_with_ncu && fs::exists(benchmark_.step.cwd)) {
      throw site_error(outcome_->description, "put Nsight Compute on the PATH, or use the profiler \"cupti\"");
    }
    if (outcome_->ending == process::Ending::exited) {
      check_ncu_report(report);
    }
    require_success();
    return read_ncu_report(benchmark_, report);
  }

  std::vector<probes::TraceFile> run_probed(const std::string& collect) {
    process::ProcessSpec probed = request();
    refuse_other_tools(benchmark_.step);
    inject_probe(setting_, collect, probed.environment);
    execute(probed);
    std::vector<probes::TraceFile> traces;
    try {
      traces = probes::scan_traces(setting_.trace_dir);
    } catch (const Error& error) {
      // A crash says more than the trace that it cut short.
      if (error.kind != ErrorKind::site) {
        require_success();
      }
      throw;
    }
    // A wrapper may run the program on another machine.
    const bool ran_here = benchmark_.step.wrapper.empty() && outcome_->ending != process::Ending::not_started;
    if (traces.empty() && ran_here && !watch_->found_a_card()) {
      throw site_error(
          fmt::format("{}cannot be traced: no NVIDIA driver or GPU is in sight",
                      outcome_->succeeded() ? "" : outcome_->description + ", and "),
          "run it where `nvidia-smi` lists a GPU; for a program that needs none, use the profiler \"none\"");
    }
    require_success();
    if (traces.empty()) {
      throw Error("never loaded the probe: it did not start CUDA, or a wrapper dropped CUDA_INJECTION64_PATH",
                  "for a CPU program use the profiler \"none\"; sudo and containers must pass that variable and "
                  "CUBISECT_TRACE_DIR on; nsys and ncu replace it, and cannot run beside the probe");
    }
    return traces;
  }

  [[nodiscard]] probes::Profile interpret(const std::vector<probes::TraceFile>& traces) const {
    probes::TraceOptions options{.kernels = kernel_options(benchmark_),
                                 .nvtx = benchmark_.collect.nvtx || !benchmark_.nvtx_range.empty(),
                                 .nvtx_range = benchmark_.nvtx_range};
    std::ofstream timeline;
    if (!setting_.timeline.empty()) {
      timeline.open(setting_.timeline);
      options.timeline = &timeline;
    }
    probes::Profile profile = probes::interpret_traces(traces, options);
    if (options.timeline != nullptr && !timeline.flush()) {
      throw site_error("cannot write the timeline " + setting_.timeline.string(), "choose a place with room for it");
    }
    return profile;
  }

  RunSetting setting_;
  flags::Benchmark benchmark_;
  TraceFolder folder_;
  std::optional<gpu::CardWatch> watch_;
  std::optional<process::Outcome> outcome_;
  bool samples_stacks_ = false;
};

/// A program that the stack sampler breaks can still show its CUDA calls.
Run take_host_pass(const flags::Benchmark& benchmark, const RunSetting& setting) {
  Run run{.pass = Pass::host, .started = std::time(nullptr)};
  for (const bool with_stacks : {true, false}) {
    try {
      Execution(benchmark, setting).observe_host(run, with_stacks);
      break;
    } catch (const Error& error) {
      const bool is_last = !with_stacks || benchmark.profiler == flags::Profiler::none;
      run.profile.warnings = {fmt::format("no {}: {} {}", is_last ? "times of the host" : "call stacks of the host",
                                          benchmark.step.name, error.what())};
      if (is_last) {
        break;
      }
    }
  }
  return run;
}

}  // namespace

RunResult run_benchmark(const flags::Benchmark& benchmark, const RunSetting& setting, Pass pass) {
  if (pass == Pass::host) {
    return take_host_pass(benchmark, setting);
  }
  RunSetting own = setting;
  if (own.times && pass == Pass::counters) {
    own.times->run = 0;  // It takes far longer than the runs that are known.
  }
  std::optional<Execution> execution(std::in_place, benchmark, own);
  Run other{.pass = pass, .started = std::time(nullptr)};
  try {
    if (pass == Pass::timed) {
      return execution->measure();
    }
    if (pass == Pass::untraced) {
      execution->time_untraced(other);
    } else if (pass == Pass::samples) {
      if (!execution->sample(other, false)) {
        execution.emplace(benchmark, own).sample(other, true);
      }
    } else {
      other.profile.metrics = execution->count();
    }
  } catch (const Error& error) {
    if (pass == Pass::timed && error.kind == ErrorKind::site) {
      throw site_error(fmt::format("{}: {}", benchmark.step.name, error.problem), error.remedy);
    }
    if (pass == Pass::timed) {
      return execution->failure(error);
    }
    const char* missing = pass == Pass::untraced  ? "elapsed time without the probe"
                          : pass == Pass::samples ? "stalls by line"
                                                  : "achieved occupancy";
    other.profile.warnings = {fmt::format("no {}: {} {}", missing, benchmark.step.name, error.what())};
  }
  return other;
}

}  // namespace cubisect::measure
