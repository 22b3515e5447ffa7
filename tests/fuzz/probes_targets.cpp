#include <algorithm>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "harness/base/error.hpp"
#include "harness/report/stages.hpp"
#include "probes/device/health.hpp"
#include "probes/device/output.hpp"
#include "probes/readers/readers.hpp"
#include "probes/readers/traccc_csv.hpp"
#include "probes/timers/metrics.hpp"
#include "probes/trace/code_hash.hpp"
#include "probes/trace/host_accounts.hpp"
#include "probes/trace/interpret.hpp"
#include "probes/trace/kernel_name.hpp"
#include "probes/trace/pc_samples.hpp"
#include "probes/trace/resources.hpp"
#include "tests/fuzz/target.hpp"

namespace cubisect::fuzz {
namespace {

using namespace probes;

void check_metrics(const Metrics& metrics) {
  for (const auto& [path, metric] : metrics) {
    require(std::isfinite(metric.value), "a metric is finite", path);
    const auto parts = segments(path);
    require(parts.size() > 1 && std::ranges::none_of(parts, &std::string_view::empty),
            "a metric's path has several segments, none empty", path);
    require(path.find('*') == std::string::npos, "names in a path are encoded", path);
  }
}

void check_profile(const Profile& profile) {
  check_metrics(profile.metrics);
  for (const KernelInstance& kernel : profile.kernels) {
    require(!kernel.name.empty() && !kernel.full_name.empty(), "a kernel has a name", kernel.full_name);
    require(std::isfinite(kernel.occupancy.value_or(0)), "an occupancy is finite", kernel.full_name);
  }
}

/// By the input's size, so that a seed needs no header and the fuzzer can still reach each choice.
KernelOptions kernel_options(std::string_view input) {
  if (input.size() % 2 == 0) {
    return {};
  }
  return {.groups = {{"first", "^[a-m]"}}, .event_marker = "first", .skip_events = input.size() % 4 == 1 ? 0 : 1};
}

/// From a real file, which a reader may open again by its name.
void with_source(std::string_view input, const std::function<void(const Source&)>& read) {
  const auto path = scratch_file("input", input);
  std::ifstream file(path, std::ios::binary);
  may_refuse<Error>([&] { read({file, path, kernel_options(input), input.size() % 3 != 0}); });
}

void fuzz_reader(const ReaderFormat& format, std::string_view input) {
  with_source(input, [&](const Source& source) {
    const auto readings = read_report(format, source);
    require(!readings.empty(), "a reader gives a run or an error");
    for (const ReportedRun& reading : readings) {
      check_profile(reading.profile);
    }
  });
}

void fuzz_traccc_csv(std::string_view input) {
  with_source(input, [](const Source& source) {
    for (const CommitRuns& commit : read_traccc_csv(source)) {
      require(commit.commit.empty() || commit.commit.size() == 40, "a commit is a whole hash", commit.commit);
      require(!commit.runs.empty(), "a commit has a run");
      std::ranges::for_each(commit.runs, check_profile);
    }
  });
}

/// The whole records of a trace, and an end mark that fits them. Nearly no changed trace has one by chance.
std::string sealed(std::string_view trace) {
  std::size_t size = wire::magic.size();
  for (wire::Header header{wire::Kind::start}; size + sizeof header <= trace.size();
       size += sizeof header + header.size) {
    trace.copy(reinterpret_cast<char*>(&header), sizeof header, size);
    if (header.kind == wire::Kind::end || size + sizeof header + header.size > trace.size()) {
      break;
    }
  }
  const wire::Header header{wire::Kind::end, sizeof(wire::End)};
  const wire::End end{size};
  return std::string(trace.substr(0, size))
      .append(reinterpret_cast<const char*>(&header), sizeof header)
      .append(reinterpret_cast<const char*>(&end), sizeof end);
}

/// The traces of up to three processes, one after another.
void fuzz_trace(std::string_view input) {
  const std::size_t choice = input.size() / 4;
  std::string_view rest = input;
  for (const char* name : {"0.trace", "1.trace", "2.trace"}) {
    const std::string_view trace = rest.substr(0, rest.find(wire::magic, 1));
    rest.remove_prefix(trace.size());
    std::filesystem::remove(scratch_folder() / name);
    if (!trace.empty()) {
      scratch_file(name, choice % 7 == 0 ? std::string(trace) : sealed(trace));
    }
  }
  may_refuse<Error>([&] {
    const auto files = scan_traces(scratch_folder());
    std::ostringstream timeline;
    const TraceOptions options{.kernels = kernel_options(input),
                               .nvtx = choice % 3 != 0,
                               .nvtx_range = choice % 5 == 0 ? "outer" : "",
                               .timeline = choice % 2 == 0 ? &timeline : nullptr};
    check_metrics(interpret_counters(files, options.kernels.groups));
    for (const std::string& card : cards_used(files)) {
      require(card.size() == 40, "a card's UUID is spelt as NVML's", card);
    }
    const Profile profile = interpret_traces(files, options);
    check_profile(profile);
    for (const auto& [kernel, picture] : profile.stage_pictures) {
      require(read_stage_picture(picture).has_value(), "a picture of stages can be read back", picture);
    }
    require(profile.metrics.at("gpu/busy").value <= profile.metrics.at("gpu/span").value, "busy lies within the span");
    require(options.timeline == nullptr || nlohmann::json::accept(timeline.str()), "a timeline is JSON");
  });
}

/// A picture as a database holds it.
void fuzz_stage_picture(std::string_view input) {
  const auto picture = read_stage_picture(input);
  // Drawing takes a hundred times as long as reading.
  if (picture && input.size() % 8 == 0) {
    require(report::stages_png({{{"kernel", *picture}}}).starts_with("\x89PNG"), "a picture that is read can be drawn");
  }
}

/// A process's samples, and then perhaps its trace.
void fuzz_host(std::string_view input) {
  const std::size_t trace_start = std::min(input.find(wire::magic), input.size());
  std::filesystem::remove(scratch_folder() / "0.trace");
  if (trace_start < input.size()) {
    scratch_file("0.trace", sealed(input.substr(trace_start)));
  }
  may_refuse<Error>([&] {
    const StackFile file = read_stack_file(input.substr(0, trace_start));
    const TraceOptions options{.kernels = kernel_options(input), .nvtx_range = input.size() % 5 == 0 ? "outer" : ""};
    // Not by FunctionNames, which would open any file that the input names.
    const auto charge = [](const StackFile& from, const StackFile::Stack& stack) {
      return stack.frames.empty() ? Charge{} : Charge{name_function(from.files.at(stack.frames[0].file).path)};
    };
    for (const HostCost& cost : account_host_time(scan_traces(scratch_folder()), {&file, 1}, options, charge).costs) {
      require(std::isfinite(cost.idle_ns + cost.total_ns) && cost.idle_ns >= 0, "a time is finite, and not negative");
    }
  });
}

/// The trace of a run under sampling. Its totals are mended, since nearly no changed count fits their checksum.
void fuzz_samples(std::string_view input) {
  std::string trace = sealed(input);
  std::uint64_t checksum = 0;
  wire::Header header{wire::Kind::start};
  for (std::size_t at = wire::magic.size(); trace.size() >= at + sizeof header + sizeof(wire::PcTotals);
       at += header.size) {
    at += trace.copy(reinterpret_cast<char*>(&header), sizeof header, at);
    if (wire::PcCount count{}; header.kind == wire::Kind::pc_count) {
      trace.copy(reinterpret_cast<char*>(&count), sizeof count, at);
      checksum = wire::with_count(checksum, count);
    } else if (header.kind == wire::Kind::pc_totals) {
      trace.replace(at + offsetof(wire::PcTotals, checksum), sizeof checksum, reinterpret_cast<const char*>(&checksum),
                    sizeof checksum);
    }
  }
  scratch_file("0.trace", trace);
  may_refuse<Error>([&] {
    const PcSamples samples = interpret_samples(scan_traces(scratch_folder()));
    std::uint64_t kept = 0;
    for (const SampledFunction& function : samples.functions) {
      kept += function.count();
    }
    require(kept + samples.lost == samples.taken, "every sample is kept or counted as lost");
  });
}

/// The records of a run's processes.
void fuzz_timers(std::string_view input) {
  may_refuse<Error>([&] {
    std::vector<TimerRecord> records;
    while (!input.empty()) {
      std::istringstream stream(take_until(input));
      records.push_back(read_timer_record(stream, "record"));
    }
    Profile profile;
    add_timers(records, profile);
    check_profile(profile);
    require(timer_workload(records).find('\n') == std::string::npos, "a workload is one line");
  });
}

/// What the bandwidth program printed.
void fuzz_device(std::string_view input) {
  may_refuse<Error>([&] {
    const device::Output output = device::read_output(std::string(input));
    const device::Reading reading{.card = output.cards.at(0), .figures = output.figures};
    device::Past past;
    for (const device::Figure& figure : output.figures) {
      require(std::isfinite(figure.bandwidth) && figure.bandwidth > 0, "a bandwidth is finite and above 0");
      if (input.size() % 2 == 0) {
        past.push_back({reading.card.uuid, reading.card.model, figure.way, 1e12});
      }
    }
    const device::Judgement judgement = device::judge(reading, past);
    require(judgement.faults.empty() == (judgement.verdict == device::CardVerdict::healthy),
            "a verdict has its reasons");
  });
}

void fuzz_cubin(std::string_view input) {
  for (const KernelCode& kernel : hash_kernels(input)) {
    require(kernel.symbol.begin() >= input.begin() && kernel.symbol.end() <= input.end(), "a symbol lies in its cubin");
  }
  for (const std::string_view cubin : split_cubins(input)) {
    require(!cubin.empty(), "parting cubins makes progress");
  }
  may_refuse<Error>([&] {
    const auto kernels = read_resources(input, "sm_90");
    const Profile profile = code_profile(kernels);
    check_metrics(profile.metrics);
    require(kernels.empty() == profile.metrics.empty(), "kernels have metrics");
  });
}

void fuzz_kernel_name(std::string_view input) {
  const KernelName kernel = name_kernel(input);
  require(!kernel.name.empty() && !name_function(input).empty(), "a kernel or a function has a name");
  require(kernel.full_name.find(kernel.name) != std::string::npos, "the name is part of the full name", kernel.name);
  require(without_lambda_numbers(kernel.full_name).size() <= kernel.full_name.size(), "numbers are only taken out");
}

}  // namespace

std::vector<Target> probes_targets() {
  std::vector<Target> targets{{"trace", fuzz_trace},           {"stage-picture", fuzz_stage_picture},
                              {"timers", fuzz_timers},         {"device", fuzz_device},
                              {"cubin", fuzz_cubin},           {"kernel-name", fuzz_kernel_name},
                              {"traccc-csv", fuzz_traccc_csv}, {"host", fuzz_host},
                              {"pc-samples", fuzz_samples}};
  for (const ReaderFormat& format : reader_formats()) {
    targets.push_back({std::string(format.name), [&format](std::string_view input) { fuzz_reader(format, input); }});
  }
  return targets;
}

}  // namespace cubisect::fuzz
