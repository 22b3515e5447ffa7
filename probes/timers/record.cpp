#include "probes/timers/record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <fstream>
#include <set>

#include "harness/base/error.hpp"
#include "probes/metric_path.hpp"
#include "probes/readers/lines.hpp"
#include "probes/timers/format.hpp"

namespace cubisect::probes {
namespace {

template <typename Number>
std::optional<Number> whole_number(std::string_view text, int base) {
  Number value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

/// A line of the form `KIND KEY=VALUE KEY=VALUE`.
class RecordLine {
 public:
  RecordLine(std::string_view line, const LineReader& lines) : line_(line), lines_(lines) {}

  [[nodiscard]] std::string_view kind() const { return line_.substr(0, line_.find(' ')); }

  [[nodiscard]] std::string_view text(std::string_view key) const {
    const auto value = find(key);
    if (!value || value->empty()) {
      lines_.fail(fmt::format("expected {}=", key));
    }
    return *value;
  }

  [[nodiscard]] double number(std::string_view key) const {
    const auto value = whole_number<std::uint64_t>(text(key), 10);
    if (!value) {
      lines_.fail(fmt::format("expected a whole number after {}=", key));
    }
    return static_cast<double>(*value);
  }

  [[nodiscard]] std::optional<double> number_if_given(std::string_view key) const {
    return find(key) ? std::optional(number(key)) : std::nullopt;
  }

  /// A record encodes more characters than a metric's path does.
  [[nodiscard]] std::string path() const {
    std::string path;
    for (const std::string_view segment : segments(text("path"))) {
      path += (path.empty() ? "" : "/") + encode_segment(decoded(segment));
    }
    return path;
  }

 private:
  [[nodiscard]] std::optional<std::string_view> find(std::string_view key) const {
    const std::size_t start = line_.find(fmt::format(" {}=", key));
    if (start == std::string_view::npos) {
      return std::nullopt;
    }
    const std::string_view rest = line_.substr(start + key.size() + 2);
    return rest.substr(0, rest.find(' '));
  }

  [[nodiscard]] std::string decoded(std::string_view segment) const {
    std::string name;
    for (std::size_t n = 0; n < segment.size(); ++n) {
      if (segment[n] != '%') {
        name += segment[n];
        continue;
      }
      const auto byte = whole_number<unsigned char>(segment.substr(n + 1, 2), 16);
      if (!byte || n + 2 >= segment.size()) {
        lines_.fail("expected two hexadecimal digits after %");
      }
      name += static_cast<char>(*byte);
      n += 2;
    }
    if (name.empty()) {
      lines_.fail("expected a name in each part of the path");
    }
    return name;
  }

  std::string_view line_;
  const LineReader& lines_;
};

void read_first_line(LineReader& lines, const std::string& name) {
  const std::string_view magic = timer_format::magic;
  const std::string_view line = lines.next().value_or("");
  if (!line.starts_with(magic) || line == magic) {
    lines.fail(fmt::format("expected \"{}{}\"", magic, timer_format::version));
  }
  if (line.substr(magic.size()) != timer_format::version) {
    throw Error(fmt::format("left the timer record {}, whose format is newer than this cubisect", name),
                "update cubisect, or measure without timers by setting CUBISECT_TIMERS=off");
  }
}

TimerTotals totals_of(const RecordLine& fields) {
  return {.calls = fields.number("calls"),
          .items = fields.number_if_given("items").value_or(0),
          .time_ns = fields.number("time"),
          .self_ns = fields.number("self"),
          .corrected_ns = fields.number_if_given("corrected"),
          .unstopped = fields.number_if_given("unstopped").value_or(0),
          .unstarted = fields.number_if_given("unstarted").value_or(0)};
}

}  // namespace

TimerRecord read_timer_record(std::istream& stream, const std::string& name) {
  LineReader lines(stream, "left a damaged timer record: " + name, "check that the work folder's disk has room");
  read_first_line(lines, name);
  TimerRecord record;
  bool started = false;
  while (const auto line = lines.next()) {
    const RecordLine fields(*line, lines);
    if (fields.kind() == "process") {
      record.rank = fields.number_if_given("rank");
      record.ranks = fields.number_if_given("ranks").value_or(0);
      record.clock = fields.text("clock");
      record.clock_was_forced = fields.number_if_given("forced").value_or(0) != 0;
    } else if (record.clock.empty()) {
      break;
    } else if (fields.kind() == "started") {
      started = true;
    } else if (fields.kind() == "timer") {
      started = true;
      if (!record.timers.emplace(fields.path(), totals_of(fields)).second) {
        lines.fail("expected each timer once");
      }
    } else if (fields.kind() == "uncovered") {
      record.uncovered_ns = fields.number("time");
    } else if (fields.kind() == "end") {
      if (fields.number("timers") != static_cast<double>(record.timers.size())) {
        lines.fail(fmt::format("expected timers={}, as many as the record has", record.timers.size()));
      }
      return record;
    }
  }
  if (record.clock.empty()) {
    lines.fail("expected \"process\"");
  }
  if (started) {
    throw Error(fmt::format("lost the timers of a process that crashed, was killed, still runs, or left through _exit "
                            "or exec ({} has no end)",
                            name),
                "wait for that process, call cubisect_timers_finish() before it leaves, or set CUBISECT_TIMERS=off");
  }
  return record;
}

std::vector<TimerRecord> read_timer_records(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> paths;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (entry.path().extension() == timer_format::file_extension) {
      paths.insert(entry.path());
    }
  }
  if (error) {
    throw Error(fmt::format("left no timer records to read in {}: {}", folder.string(), error.message()),
                "keep the program from changing the work folder");
  }
  std::vector<TimerRecord> records;
  for (const auto& path : paths) {
    std::ifstream file(path, std::ios::binary);
    records.push_back(read_timer_record(file, path.filename()));
  }
  return records;
}

}  // namespace cubisect::probes
