#include "probes/readers/log.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <istream>
#include <utility>

#include "harness/base/terminal.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::probes {
namespace {

/// Text that was copied from a web page has no-break spaces. One between two digits stays, as it groups thousands.
std::string with_plain_spaces(std::string_view text) {
  constexpr std::string_view no_break = "\u00A0";
  const auto is_digit = [&](std::size_t place) {
    return place < text.size() && text[place] >= '0' && text[place] <= '9';
  };
  std::string plain;
  for (std::size_t place = 0; place < text.size(); ++place) {
    const bool is_space = text.substr(place).starts_with(no_break) && !(is_digit(place - 1) && is_digit(place + 2));
    plain += is_space ? ' ' : text[place];
    place += is_space ? 1 : 0;
  }
  return plain;
}

/// The tabs or the comment marks that stand before every line of a text that was pasted somewhere.
std::string margin_of(std::string_view text) {
  static const RE2 marks(R"((\t+|(?:#|//) ?))");
  std::string margin;
  RE2::PartialMatch(std::string(text.substr(0, text.find('\n'))), marks, &margin);
  for (std::size_t start = 0; start < text.size() && !margin.empty();) {
    const std::string_view line = text.substr(start, text.find_first_of("\r\n", start) - start);
    while (!line.starts_with(margin) && !margin.starts_with(line)) {
      margin.pop_back();
    }
    start += line.size() + 1;
  }
  return margin;
}

/// As a text is whose CRLF was taken for two line ends. An empty line would end its tables.
bool is_double_spaced(std::string_view text) {
  static const RE2 spaced(R"((?:[^\n]*\n\r?\n){3,}[^\n]*\n?)", RE2::Latin1);
  return RE2::FullMatch(re2::StringPiece(text.data(), text.size()), spaced);
}

/// As mail and Markdown quote a text.
void drop_quote_marks(std::string_view& line) {
  static const RE2 marks("(?:>+(?: |$))+");
  if (re2::StringPiece rest(line.data(), line.size()); line.starts_with('>') && RE2::Consume(&rest, marks)) {
    line.remove_prefix(line.size() - rest.size());
  }
}

/// `gh run view --log` puts the job and the step before the time stamp.
void drop_job_and_step(std::string_view& line) {
  static const RE2 names(R"(([^\t]*\t[^\t]*\t\x{FEFF}?)\d{4}-\d\d-\d\dT[\d:]{8}\.\d{7}Z)");
  re2::StringPiece rest(line.data(), line.size());
  if (re2::StringPiece prefix; contains(line, "\t") && RE2::Consume(&rest, names, &prefix)) {
    line.remove_prefix(prefix.size());
  }
}

/// As CI services and `ts` write it.
void drop_time_stamp(std::string_view& line) {
  static const RE2 stamp(R"(\[?(?:\d{4}-\d\d-\d\d[T ]|[A-Z][a-z]{2} [ \d]\d )?\d\d:\d\d:\d\d(?:[.,]\d+)?)"
                         R"((?:Z|[-+]\d\d:?\d\d)?\]?(?: |$))");
  if (re2::StringPiece rest(line.data(), line.size()); RE2::Consume(&rest, stamp)) {
    line.remove_prefix(line.size() - rest.size());
  }
}

/// Of srun --label and ctest, Open MPI, MPICH, torchrun and Docker Compose. Empty if the line has none.
std::string take_rank_label(std::string_view& line) {
  static const RE2 label(R"(^(?: *(\d{1,4}):(?: |$)|\[\d+,(\d+)\]<std(?:out|err)>:|\[(\d{1,4})\](?: |$))"
                         R"(|\[(?:rank|default)(\d+)\]:|([\w.-]+[-_]\d+) +\|(?: |$)))");
  static const RE2 ncu_process(R"(\[\d+\] \S+@\S+)");
  re2::StringPiece rest(line.data(), line.size());
  std::array<std::string, 5> ranks;
  // Most lines have none, which is much faster to see without the groups.
  if (!RE2::PartialMatch(rest, label) || RE2::FullMatch(rest, ncu_process) ||
      !RE2::Consume(&rest, label, ranks.data(), &ranks[1], &ranks[2], &ranks[3], &ranks[4])) {
    return "";
  }
  line.remove_prefix(line.size() - rest.size());
  return std::ranges::max(ranks);
}

/// As the profilers, madgraph's scripts, a shell and the languages' runtimes word it.
bool tells_of_error(std::string_view line) {
  static const RE2 error(R"(^\s*(?:==ERROR==|==WARNING== No kernels were profiled|ERROR! |vtune: Error:)"
                         R"(|terminate called |Program received signal |(?:srun: error: .*)?Segmentation fault))");
  return RE2::PartialMatch(re2::StringPiece(line.data(), line.size()), error) || line.ends_with("(core dumped)");
}

}  // namespace

bool Scanner::take(std::string_view text) {
  const bool is_next = rest_.starts_with(text);
  rest_ = is_next ? trimmed(rest_.substr(text.size())) : rest_;
  return is_next;
}

std::optional<std::string_view> Scanner::until(std::string_view text) {
  const std::size_t place = rest_.find(text);
  if (place == std::string_view::npos) {
    return std::nullopt;
  }
  return trimmed(std::exchange(rest_, trimmed(rest_.substr(place + text.size()))).substr(0, place));
}

std::optional<double> Scanner::number() {
  const std::string_view digits = rest_.substr(0, number_size(rest_));
  const auto value = parse_number(digits);
  take(value ? digits : "");
  return value;
}

std::string_view Scanner::word() {
  const std::string_view text = rest_.substr(0, rest_.find_first_of(" \t"));
  take(text);
  return text;
}

Log::Log(const Source& source, std::string remedy)
    : LineReader(source.stream, source.name, std::move(remedy)),
      source_(source),
      start_(ahead()),
      margin_(margin_of(ahead())),
      is_double_spaced_(is_double_spaced(ahead())) {
  // Each line would pass for progress that the next one wrote over.
  if (contains(ahead(), "\r") && !contains(ahead(), "\n") && ahead().find('\0') == std::string_view::npos &&
      source.stream.eof()) {
    fail("expected lines that end in LF or CRLF, and found CR alone");
  }
}

std::optional<std::string_view> Log::next_shown() {
  if (std::exchange(repeats_, false)) {
    return shown_;
  }
  for (bool starts_line = !lacks_end(); (shown_ = next()); starts_line = !lacks_end()) {
    std::string_view& line = *shown_;
    if (contains(line, "\x1B") || contains(line, "\u00A0")) {
      line = plain_ = with_plain_spaces(without_escapes(line));
    }
    const bool is_spacing = is_double_spaced_ && line.empty() && number() % 2 == 0;
    const bool is_shown = !is_spacing && (!starts_line || take_prefix(line));
    line = line.substr(0, line.find_last_not_of('\r') + 1);
    for (std::size_t place = line.find('\r'); place != std::string_view::npos; place = line.find('\r')) {
      line.remove_prefix(place + 1);
    }
    if (tells_of_error(line)) {
      report_error(line);
    }
    if (is_shown) {
      break;
    }
  }
  return shown_;
}

bool Log::take_prefix(std::string_view& line) {
  constexpr std::size_t most_held = 256 << 20;
  if (line.starts_with(margin_) || margin_.starts_with(line)) {
    line.remove_prefix(std::min(margin_.size(), line.size()));
  }
  drop_quote_marks(line);
  drop_job_and_step(line);
  drop_time_stamp(line);
  const std::string rank = take_rank_label(line);
  if (rank.empty()) {
    return true;
  }
  rank_ = rank_.empty() ? rank : rank_;
  if (rank == rank_) {
    drop_time_stamp(line);
    return true;
  }
  if (held_bytes_ += line.size() + 1; held_bytes_ > most_held) {
    fail("expected less output from further ranks; give each rank a file, as with `srun --output=%t.log`");
  }
  other_ranks_[rank].append(line).append(lacks_end() ? "" : "\n");
  return false;
}

std::optional<double> Log::figure(Scanner& scanner, Digits digits) {
  const std::string_view text = scanner.rest().substr(0, number_size(scanner.rest()));
  const auto value = mark_.read(text, digits, *this);
  scanner.take(value ? text : "");
  return value;
}

double Log::amount(Scanner& scanner, std::string_view unit, Digits digits) {
  const std::string_view found = scanner.rest();
  const auto value = figure(scanner, digits);
  const std::string what = unit.empty() ? "a number" : fmt::format("a number and \"{}\"", unit);
  if (lacks_end() && !unit.empty() && unit.starts_with(scanner.rest()) && unit != scanner.rest()) {
    fail_as_missing(what);
  }
  // Such a rest is the start of a fraction or an exponent.
  if (scanner.rest().find_first_not_of(".,eE+-") == std::string_view::npos) {
    require_line_end();
  }
  if (!value || *value < 0 || *value > largest_amount || !scanner.take(unit)) {
    fail(fmt::format("expected {}, and found \"{:.40}\"", what, found));
  }
  return *value;
}

double Log::cell(std::string_view text, Digits digits) {
  const auto value = mark_.read(text, digits, *this);
  if (!value || *value < 0 || *value > largest_amount) {
    fail(fmt::format("expected a number, and found \"{:.40}\"", text));
  }
  return *value;
}

void Log::fail_as_missing(std::string_view what) const {
  if (!errors_.empty()) {
    fail(fmt::format("expected {}, but the file reports: {}", what, errors_.front()));
  }
  fail(fmt::format("expected {}{}", what,
                   ahead().empty() ? "; the file seems cut off" : " by here; the run above is incomplete"));
}

void Log::require_line_end() const {
  if (lacks_end()) {
    fail("expected a line end, without which the last word may be cut off; add one if the file is whole");
  }
}

void Log::report_error(std::string_view text) { note_once(errors_, fmt::format("{:.200}", trimmed(text))); }

void Log::set_origin(const std::string& key, std::string_view value) {
  // ncu calls any machine that it runs on so.
  if (value.empty() || value == "127.0.0.1" || value == "localhost") {
    origin_.erase(key);
  } else {
    origin_[key] = value;
  }
}

void Log::keep(ReportedRun& run) {
  // Runs wait in memory until the whole file has proved sound, each weighing as much as a few figures.
  constexpr std::size_t most_figures = 400'000;
  ReportedRun kept = std::exchange(run, {});
  if (kept.profile.metrics.empty()) {
    drop_run();
    return;
  }
  for (const std::string& text : std::exchange(errors_, {})) {
    note_once(kept.failed_checks, text);
  }
  kept.origin = origin_;
  figures_ += kept.profile.metrics.size() + 8;
  if (figures_ > most_figures) {
    fail(fmt::format("expected no more than {} runs of this size in one file; split it here", runs_.size()));
  }
  runs_.push_back(std::move(kept));
}

void Log::drop_run() {
  for (const std::string& text : std::exchange(errors_, {})) {
    note_once(lost_errors_, text);
  }
}

void Log::doubt_the_end() {
  if (lacks_end() && !runs_.empty()) {
    runs_.back().profile.warnings.emplace_back("the last line has no line end, so the rest may have been cut off");
  }
}

std::vector<ReportedRun> Log::runs(std::string_view what, const std::vector<KnownHeader>& headers) {
  if (runs_.empty()) {
    drop_run();
    const std::string lacking = lacking_column(start_, headers);
    throw NoMeasurement(error(!lost_errors_.empty()
                                  ? "expected a measurement, but the file reports: " + lost_errors_.front()
                              : lacking.empty() ? fmt::format("expected {}, and found no measurement", what)
                                                : fmt::format("expected {}, but {}", what, lacking)));
  }
  for (const std::string& text : errors_) {
    note_once(runs_.back().failed_checks, text);
  }
  for (const std::string& text : lost_errors_) {
    note_once(runs_.back().profile.warnings, "outside its measured runs, the file reports: " + text);
  }
  return std::move(runs_);
}

std::string Namesakes::next(const std::string& name) {
  const int count = ++seen_[name];
  return count == 1 ? name : fmt::format("{} #{}", name, count);
}

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return lower;
}

std::string segment_of(std::string_view label) {
  std::string name;
  for (Scanner scanner(label); !scanner.rest().empty();) {
    name += name.empty() ? "" : " ";
    name += scanner.word();
  }
  return name.empty() ? "unnamed" : encode_segment(name);
}

void set_resolution(Metrics& metrics, const std::string& family, double nanoseconds) {
  metrics["resolution/" + family] = {nanoseconds, unit::nanoseconds};
}

std::string variant_label(const std::map<std::string, std::string>& cells) {
  std::string label;
  for (auto [name, value] : cells) {
    std::ranges::replace(value, ',', ';');
    label += value.empty() ? "" : fmt::format("{}{}={}", label.empty() ? "" : ",", name, value);
  }
  return label;
}

void add_to_list(std::string& list, std::string_view name) {
  if (!name.empty() && !contains(fmt::format(" + {} + ", list), fmt::format(" + {} + ", name))) {
    list += fmt::format("{}{}", list.empty() ? "" : " + ", name);
  }
}

void note_once(std::vector<std::string>& notes, std::string note) {
  constexpr std::size_t most = 20;
  if (notes.size() < most && std::ranges::count(notes, note) == 0) {
    notes.push_back(std::move(note));
  }
}

}  // namespace cubisect::probes
