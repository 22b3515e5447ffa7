#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probes/readers/headers.hpp"
#include "probes/readers/lines.hpp"
#include "probes/readers/numbers.hpp"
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
  /// A finite number with a decimal point. For a measurement, ask the Log, which knows the file's spelling.
  std::optional<double> number();
  std::string_view word();

  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

/// A text holds nothing that a reader knows, as opposed to something faulty.
struct NoMeasurement : Error {
  explicit NoMeasurement(const Error& error) : Error(error) {}
};

/// The lines of a report, and the runs that were found in them.
class Log : public LineReader {
 public:
  Log(const Source& source, std::string remedy);

  [[nodiscard]] const Source& source() const { return source_; }
  /// As much of the text as it takes to tell its kind.
  [[nodiscard]] const std::string& start() const { return start_; }

  /// The next line as the program wrote it and a terminal would leave it: without colours, progress that was written
  /// over, or the time and rank that a launcher put before it. Where ranks are labelled, only the first one's come.
  [[nodiscard]] std::optional<std::string_view> next_shown();
  /// Makes the line last shown come again.
  void unread() { repeats_ = true; }

  /// The label of the lines that were shown; empty if they had none.
  [[nodiscard]] const std::string& rank() const { return rank_; }
  /// By label, the text of the other ranks.
  [[nodiscard]] const std::map<std::string, std::string>& other_ranks() const { return other_ranks_; }

  /// The number that comes next, in this log's spelling.
  [[nodiscard]] std::optional<double> figure(Scanner& scanner, Digits digits = Digits::any);
  /// Fails unless a number of 0 or more comes next, and then `unit`. One that ends a file, with no line end behind it,
  /// may have lost digits and fails too.
  [[nodiscard]] double amount(Scanner& scanner, std::string_view unit = "", Digits digits = Digits::any);
  [[nodiscard]] double count(Scanner& scanner, std::string_view unit = "") {
    return amount(scanner, unit, Digits::whole);
  }
  /// Fails unless the whole text is a number of 0 or more.
  [[nodiscard]] double cell(std::string_view text, Digits digits = Digits::any);

  /// Says "expected WHAT", and why it is missing: an error that the file reports, or else the file's end, or a gap.
  [[noreturn]] void fail_as_missing(std::string_view what) const;
  /// For a line whose last word gives no sign of being whole.
  void require_line_end() const;

  /// Notes an error that the file itself reports. It makes the run in which it stands a wrong result.
  void report_error(std::string_view text);
  /// Notes a part of the `origin` of the runs that are kept from now on.
  void set_origin(const std::string& key, std::string_view value);

  /// Ends a run: keeps it, unless it has no metrics, and leaves `run` empty.
  void keep(ReportedRun& run);
  /// Ends a run that measured nothing, so that its errors are not the next one's.
  void drop_run();
  /// Warns if the file ends inside a line, for formats in which more could have followed.
  void doubt_the_end();
  /// Throws NoMeasurement, with "expected WHAT", if no run was kept. It names the column that keeps a line from being
  /// one of the `headers`.
  [[nodiscard]] std::vector<ReportedRun> runs(std::string_view what, const std::vector<KnownHeader>& headers = {});

 private:
  /// Returns whether the line is to be shown.
  bool take_prefix(std::string_view& line);

  const Source& source_;
  std::string start_;
  std::string margin_;
  bool is_double_spaced_;
  std::string plain_;
  std::optional<std::string_view> shown_;
  bool repeats_ = false;
  std::string rank_;
  std::map<std::string, std::string> other_ranks_;
  std::size_t held_bytes_ = 0;
  DecimalMark mark_;
  std::vector<std::string> errors_;       ///< Of the run that is being read.
  std::vector<std::string> lost_errors_;  ///< Of runs that measured nothing.
  std::map<std::string, std::string> origin_;
  std::vector<ReportedRun> runs_;
  std::size_t figures_ = 0;
};

/// Tells apart entries of one name, which a file has in the same order each time.
class Namesakes {
 public:
  /// The name itself, and then "NAME #2" and so on.
  [[nodiscard]] std::string next(const std::string& name);

 private:
  std::map<std::string, int> seen_;
};

[[nodiscard]] inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

[[nodiscard]] std::string in_lower_case(std::string_view text);

/// A label as a segment of a path: encoded, with each run of blanks as one space.
[[nodiscard]] std::string segment_of(std::string_view label);

[[nodiscard]] inline Metric time_metric(double nanoseconds) { return {nanoseconds, unit::nanoseconds, Better::lower}; }

/// Notes the step in which the times below `family/` were printed or sampled, so that one step is never a change.
void set_resolution(Metrics& metrics, const std::string& family, double nanoseconds);

/// `a=1,b=2`, without the cells that are empty.
[[nodiscard]] std::string variant_label(const std::map<std::string, std::string>& cells);

/// Adds a card or a host to a list such as "A100 + T4", unless it is there.
void add_to_list(std::string& list, std::string_view name);

/// Adds a note unless it is there, or there are more than anyone would read.
void note_once(std::vector<std::string>& notes, std::string note);

}  // namespace cubisect::probes
