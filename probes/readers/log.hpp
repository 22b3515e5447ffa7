#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probes/readers/lines.hpp"
#include "probes/readers/readers.hpp"

// What the readers share: taking a line apart, and putting runs together.
namespace cubisect::probes {

/// Nanoseconds in each.
inline constexpr double microseconds = 1e3;
inline constexpr double milliseconds = 1e6;
inline constexpr double seconds = 1e9;

/// Walks along a line. Each step skips blanks first, and one that fails goes no further.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(trimmed(text)) {}

  /// Steps over this text, if it comes next.
  bool take(std::string_view text);
  /// Steps to just behind this text, wherever it is, and returns what lay before it.
  std::optional<std::string_view> until(std::string_view text);
  /// A finite number, with or without commas between its thousands.
  std::optional<double> number();
  std::string_view word();

  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

/// The lines of a report, and the runs that were found in them.
class Log : public LineReader {
 public:
  Log(const Source& source, std::string remedy);

  /// The next line as a terminal would leave it: without colours, or progress that was written over.
  [[nodiscard]] std::optional<std::string_view> next_shown();

  /// Fails unless a number of 0 or more comes next, and then `unit`. One that ends a file, with no line end behind it,
  /// may have lost digits and fails too.
  [[nodiscard]] double amount(Scanner& scanner, std::string_view unit = "") const;
  /// Says "expected WHAT", and that the file seems cut off.
  [[noreturn]] void fail_as_cut(std::string_view what) const;

  /// Keeps a run, unless it has no metrics, and leaves `run` empty.
  void keep(ReportedRun& run);
  /// Warns if the file ends inside a line, for formats in which more could have followed.
  void doubt_the_end();
  /// Fails with "expected WHAT" if no run was kept.
  [[nodiscard]] std::vector<ReportedRun> runs(std::string_view what);

 private:
  std::string shown_;
  std::vector<ReportedRun> runs_;
  std::size_t figures_ = 0;
};

[[nodiscard]] inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// A label as a segment of a path: encoded, with each run of blanks as one space.
[[nodiscard]] std::string segment_of(std::string_view label);

[[nodiscard]] inline Metric time_metric(double nanoseconds) { return {nanoseconds, unit::nanoseconds, Better::lower}; }

/// Notes the step in which the times below `family/` were printed or sampled, so that one step is never a change.
void set_resolution(Metrics& metrics, const std::string& family, double nanoseconds);

/// `a=1,b=2`, without the cells that are empty.
[[nodiscard]] std::string variant_label(const std::map<std::string, std::string>& cells);

/// Adds a note unless it is there, or there are more than anyone would read.
void note_once(std::vector<std::string>& notes, std::string note);

}  // namespace cubisect::probes
