#pragma once

#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "probes/profile.hpp"
#include "probes/trace/kernel_tally.hpp"

namespace cubisect::probes {

/// What a reader is handed.
struct Source {
  std::istream& stream;
  std::string name;  ///< For errors: the file's path, where it is a file.
  KernelOptions kernels;
};

/// One run in a source.
struct ReportedRun {
  Profile profile;
  /// Tells apart runs that are no repetitions of each other, as a variant does: `backend=cuda`, keys sorted.
  std::string variant;
  /// A phrase for each sign that the program's result is wrong, such as a NaN.
  std::vector<std::string> failed_checks;
  std::string commit;  ///< That the program says it was built from, if it does.
};

/// One kind of output from a program or a profiler.
struct ReaderFormat {
  std::string_view name;
  std::string_view summary;
  /// Gives each run in the source, and at least one. Throws an Error that names the file and the line.
  std::vector<ReportedRun> (*read)(const Source& source);
};

[[nodiscard]] std::span<const ReaderFormat> reader_formats();

/// Throws an Error that lists the formats if there is none of this name.
[[nodiscard]] const ReaderFormat& find_reader(std::string_view name);

/// Opens a file for a reader. For a profiler's own binary format, throws an Error that says how to export it.
[[nodiscard]] std::ifstream open_report(const std::string& path, std::string_view format);

// A file for each.

[[nodiscard]] std::vector<ReportedRun> read_gbench(const Source& source);
[[nodiscard]] std::vector<ReportedRun> read_grid(const Source& source);
[[nodiscard]] std::vector<ReportedRun> read_madgraph(const Source& source);
[[nodiscard]] std::vector<ReportedRun> read_ncu(const Source& source);
[[nodiscard]] std::vector<ReportedRun> read_nsys(const Source& source);
[[nodiscard]] std::vector<ReportedRun> read_nvbench(const Source& source);
[[nodiscard]] std::vector<ReportedRun> read_o2(const Source& source);
[[nodiscard]] std::vector<ReportedRun> read_o2_membench(const Source& source);
[[nodiscard]] std::vector<ReportedRun> read_traccc(const Source& source);
[[nodiscard]] std::vector<ReportedRun> read_uprof(const Source& source);
[[nodiscard]] std::vector<ReportedRun> read_vtune(const Source& source);

}  // namespace cubisect::probes
