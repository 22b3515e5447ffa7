#include "probes/readers/readers.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <sstream>
#include <utility>

#include "harness/base/error.hpp"
#include "probes/readers/log.hpp"

namespace cubisect::probes {
namespace {

constexpr std::array formats{
    ReaderFormat{"ncu", "what Nsight Compute prints, as text or CSV: the details page, the raw page or a summary",
                 "export it whole, with `LC_ALL=C ncu --import REPORT.ncu-rep --csv --print-units base`",
                 R"(Kernel Name.*(Metric Name|__)|==PROF== Connected|, Context \d+, Stream \d|, CC \d+\.\d)", read_ncu},
    ReaderFormat{"nsys", "Nsight Systems' SQLite export, or its kernel summary or GPU trace as text or CSV",
                 "export it whole, with `nsys export --type sqlite REPORT.nsys-rep` or "
                 "`nsys stats --report cuda_gpu_kern_sum --format csv REPORT.nsys-rep`",
                 "CUPTI_ACTIVITY_KIND|StringIds|Total Time.*(Instances|Calls)|GrdX", read_nsys},
    ReaderFormat{"rocprof", "AMD rocprofv3's JSON, or its kernel trace or statistics as CSV",
                 "record it with `rocprofv3 --kernel-trace --output-format json -- PROGRAM`",
                 "rocprofiler-sdk-tool|Kernel_?Name|TotalDurationNs", read_rocprof},
    ReaderFormat{"kineto", "the Chrome trace of torch.profiler",
                 "record it with ProfilerActivity.CUDA among the activities and no CUPTI counters, and write it with "
                 "export_chrome_trace",
                 R"re("(traceEvents|deviceProperties)")re", read_kineto},
    ReaderFormat{"vtune", "VTune's hotspots report or summary",
                 "export it with `vtune -report hotspots -r RESULT -group-by function -format csv`",
                 R"(Function.*CPU Time|Elapsed Time: [\d.,]+s)", read_vtune},
    ReaderFormat{"uprof", "AMD uProf's report.csv",
                 "give the whole report.csv that `AMDuProfCLI report -i FOLDER` writes", "AMD uProf", read_uprof},
    ReaderFormat{"gbench", "Google Benchmark's JSON", "write it with --benchmark_out=FILE or --benchmark_format=json",
                 R"re("(real_time|mhz_per_cpu)" *:)re", read_gbench},
    ReaderFormat{"nvbench", "NVBench's JSON", "write it with --json FILE", R"("states" *:)", read_nvbench},
    ReaderFormat{"madgraph", "what madevent or check.exe prints", "give all that madevent or check.exe printed",
                 R"(\[COUNTERS\]|EvtsPerSec\[)", read_madgraph},
    ReaderFormat{"traccc", "what traccc's throughput programs print, or their --log-file",
                 "give all that a throughput program printed", "Event processing ", read_traccc},
    ReaderFormat{"o2", "what O2's standalone benchmark prints, or its timing CSV",
                 "give all that O2's standalone benchmark printed",
                 R"(Execution Time: (Task|Step|Total)|Total Wall Time:|gpu \(us\)|Standalone Test Framework)", read_o2},
    ReaderFormat{"o2-membench", "what O2's GPU memory benchmark prints", "give all that O2's memory benchmark printed",
                 R"( block\(s\) \(\d)", read_o2_membench},
    ReaderFormat{"grid", "what Grid's benchmarks and HMC programs print, or Benchmark_usqcd's CSV",
                 "give all that the Grid program printed", R"(Grid : \w+ *: |/s per node)", read_grid},
};

/// A kind of file that people take for one of the formats above.
struct Lookalike {
  std::string_view signature;
  const char* what;
  const char* remedy;
};

constexpr std::array lookalikes{
    Lookalike{"rec_throughput|RecThroughputMean", "in the format traccc-csv", "give traccc-csv as the format"},
    Lookalike{R"((?s)^SQLite format 3.*run_values)", "a cubisect database", "give cubisect as the format"},
    Lookalike{R"((?s)^SQLite format 3.*rocpd_)", "rocprofv3's database",
              "run `rocpd convert --output-format csv -i FILE`, and import the kernel trace as rocprof"},
    Lookalike{"iterations.{1,3}real_time.{1,3}cpu_time", "Google Benchmark's CSV, of which only the JSON is read",
              "write it with --benchmark_out=FILE --benchmark_out_format=json, and import that as gbench"},
    Lookalike{"Benchmark +Time +CPU +Iterations", "Google Benchmark's table, of which only the JSON is read",
              "write it with --benchmark_out=FILE, and import that as gbench"},
    Lookalike{R"(Samples *[|,] *CPU Time)", "NVBench's table, of which only the JSON is read",
              "write it with --json FILE, and import that as nvbench"},
    Lookalike{R"(==\d+== (NVPROF|Profiling result)|GPU activities[:"])", "nvprof's output, which is not read",
              "profile with `nsys profile --stats=true`, and import that as nsys"},
    Lookalike{R"(^PK\x03\x04)", "a zip archive or a spreadsheet", "unpack it, or save the sheet as CSV"},
    Lookalike{R"(^(\x28\xB5\x2F\xFD|\xFD7zXZ|BZh\d1AY))", "compressed, and not by gzip",
              "unpack it into a pipe, and give - as the file"},
    Lookalike{"^version https://git-lfs", "a Git LFS pointer", "fetch the file itself with `git lfs pull`"},
};

bool shows(std::string_view text, std::string_view signature) {
  static const auto patterns = [] {
    std::map<std::string_view, RE2> all;
    const RE2::Options options(RE2::Latin1);
    for (const ReaderFormat& format : formats) {
      all.try_emplace(format.signature, std::string(format.signature), options);
    }
    for (const Lookalike& kind : lookalikes) {
      all.try_emplace(kind.signature, std::string(kind.signature), options);
    }
    return all;
  }();
  return RE2::PartialMatch({text.data(), text.size()}, patterns.at(signature));
}

/// Ranks write into one file at the same time, and each has its own card and share of the work.
std::vector<ReportedRun> read_each_rank(const ReaderFormat& format, Log& log) {
  std::map<std::string, std::vector<ReportedRun>> ranks;
  std::optional<Error> nothing;
  const auto read = [&](Log& lines, const std::string& rank) {
    try {
      std::vector<ReportedRun> runs = format.read(lines);
      ranks[rank] = std::move(runs);
    } catch (const NoMeasurement& error) {
      nothing = nothing.value_or(error);
    }
  };
  read(log, log.rank());
  for (const auto& [rank, text] : log.other_ranks()) {
    std::istringstream stream(text);
    const Source source{stream, fmt::format("{} (the lines of rank {})", log.source().name, rank),
                        log.source().kernels};
    Log lines(source, std::string(format.remedy));
    read(lines, rank);
  }
  if (ranks.empty()) {
    throw Error(*nothing);
  }
  std::vector<ReportedRun> all;
  for (auto& [rank, runs] : ranks) {
    for (ReportedRun& run : runs) {
      run.variant += ranks.size() == 1 ? "" : fmt::format("{}rank={}", run.variant.empty() ? "" : ",", rank);
      all.push_back(std::move(run));
    }
  }
  return all;
}

}  // namespace

std::span<const ReaderFormat> reader_formats() { return formats; }

const ReaderFormat& find_reader(std::string_view name) {
  std::string known;
  for (const ReaderFormat& format : formats) {
    if (format.name == name) {
      return format;
    }
    known += fmt::format("{}{}", known.empty() ? "" : ", ", format.name);
  }
  throw Error(fmt::format("there is no format \"{}\"", name), "choose one of: " + known);
}

void refuse_other_format(std::string_view format, const std::string& file, std::string_view start) {
  const auto* own = std::ranges::find(formats, format, &ReaderFormat::name);
  if (shows(start, own == formats.end() ? lookalikes.front().signature : own->signature)) {
    return;
  }
  for (const Lookalike& other : lookalikes) {
    if (shows(start, other.signature)) {
      throw Error(fmt::format("{} is {}", file, other.what), other.remedy);
    }
  }
  for (const ReaderFormat& other : formats) {
    if (shows(start, other.signature)) {
      throw Error(fmt::format("{} is in the format {}, and not {}", file, other.name, format),
                  fmt::format("give {} as the format", other.name));
    }
  }
}

std::vector<ReportedRun> read_report(const ReaderFormat& format, const Source& source) {
  Log log(source, std::string(format.remedy));
  const std::string& start = log.start();
  try {
    return read_each_rank(format, log);
  } catch (const Error&) {
    refuse_other_format(format.name, source.name, start);
    if (!shows(start, format.signature) &&
        RE2::PartialMatch(start, RE2(fmt::format("(?i){}", format.signature), RE2::Latin1))) {
      throw Error(fmt::format("{} has labels in other capitals than those of the format {}", source.name, format.name),
                  std::string(format.remedy));
    }
    throw;
  }
}

}  // namespace cubisect::probes
