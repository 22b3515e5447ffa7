#include "probes/readers/log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <istream>
#include <utility>

#include "probes/metric_path.hpp"

namespace cubisect::probes {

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
  std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789.,+-eE"));
  digits.remove_suffix(digits.ends_with(',') ? 1 : 0);
  const auto value = parse_number(digits);
  take(value ? digits : "");
  return value;
}

std::string_view Scanner::word() {
  const std::string_view text = rest_.substr(0, rest_.find_first_of(" \t"));
  take(text);
  return text;
}

Log::Log(const Source& source, std::string remedy) : LineReader(source.stream, source.name, std::move(remedy)) {
  // Each line would pass for progress that the next one wrote over.
  if (contains(ahead(), "\r") && !contains(ahead(), "\n") && ahead().find('\0') == std::string_view::npos &&
      source.stream.eof()) {
    fail("expected lines that end in LF or CRLF, and found CR alone");
  }
}

std::optional<std::string_view> Log::next_shown() {
  auto line = next();
  if (!line) {
    return line;
  }
  while (line->ends_with('\r')) {
    line->remove_suffix(1);
  }
  for (std::size_t place = line->find('\r'); place != std::string_view::npos; place = line->find('\r')) {
    line->remove_prefix(place + 1);
  }
  if (!contains(*line, "\x1B[")) {
    return line;
  }
  shown_.clear();
  for (std::size_t place = line->find("\x1B["); place != std::string_view::npos; place = line->find("\x1B[")) {
    shown_ += line->substr(0, place);
    line->remove_prefix(std::min(line->find_first_not_of("0123456789;?", place + 2), line->size() - 1) + 1);
  }
  return shown_ += *line;
}

double Log::amount(Scanner& scanner, std::string_view unit) const {
  const std::string_view found = scanner.rest();
  const auto value = scanner.number();
  const std::string what = unit.empty() ? "a number" : fmt::format("a number and \"{}\"", unit);
  if (lacks_end() && scanner.rest().empty()) {
    fail_as_cut(unit.empty() ? "a line end after the last number" : what);
  }
  if (!value || *value < 0 || *value > largest_amount || !scanner.take(unit)) {
    fail(fmt::format("expected {}, and found \"{:.40}\"", what, found));
  }
  return *value;
}

void Log::fail_as_cut(std::string_view what) const { fail(fmt::format("expected {}; the file seems cut off", what)); }

void Log::keep(ReportedRun& run) {
  // Runs wait in memory until the whole file has proved sound, each weighing as much as a few figures.
  constexpr std::size_t most_figures = 400'000;
  ReportedRun kept = std::exchange(run, {});
  if (kept.profile.metrics.empty()) {
    return;
  }
  figures_ += kept.profile.metrics.size() + 8;
  if (figures_ > most_figures) {
    fail(fmt::format("expected no more than {} runs of this size in one file; split it here", runs_.size()));
  }
  runs_.push_back(std::move(kept));
}

void Log::doubt_the_end() {
  if (lacks_end() && !runs_.empty()) {
    runs_.back().profile.warnings.emplace_back("the last line has no line end, so the rest may have been cut off");
  }
}

std::vector<ReportedRun> Log::runs(std::string_view what) {
  if (runs_.empty()) {
    fail(fmt::format("expected {}, and found no measurement", what));
  }
  return std::move(runs_);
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

void note_once(std::vector<std::string>& notes, std::string note) {
  constexpr std::size_t most = 20;
  if (notes.size() < most && std::ranges::count(notes, note) == 0) {
    notes.push_back(std::move(note));
  }
}

}  // namespace cubisect::probes
