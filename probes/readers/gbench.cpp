// Google Benchmark's JSON. A benchmark's first repetition belongs to the first run, and so on.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>
#include <utility>

#include "probes/metric_path.hpp"
#include "probes/readers/json.hpp"
#include "probes/readers/log.hpp"
#include "probes/units.hpp"

namespace cubisect::probes {
namespace {

/// The keys with a number that is not a counter.
const std::set<std::string_view> own_keys{
    "real_time", "cpu_time", "family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads"};

struct GbenchEntry {
  const JsonValue& json;
  std::string name;       ///< Without the aggregate's.
  std::string aggregate;  ///< Empty for a repetition.

  /// Two benchmarks may have one name. They differ in their indexes, or both have a first repetition.
  using Key = std::tuple<std::string, double, double>;
  [[nodiscard]] Key key() const {
    return {name, json["family_index"].number.value_or(0), json["per_family_instance_index"].number.value_or(0)};
  }
};

/// Old files mark an aggregate only by the end of its name, which a benchmark's own name may have too. One that does
/// not say what it is has the only figures of its benchmark, and counts as a repetition.
GbenchEntry classify(const JsonValue& json, const std::set<std::string_view>& names) {
  const std::string& name = json["name"].text;
  if (const std::string& kind = json["aggregate_name"].text; !kind.empty() && name.ends_with("_" + kind)) {
    return {json, name.substr(0, name.size() - kind.size() - 1), kind};
  }
  const std::size_t bar = name.rfind('_');
  const std::string base = name.substr(0, bar);
  const std::string end = bar == std::string::npos ? "" : name.substr(bar + 1);
  const bool is_usual = end == "mean" || end == "median" || end == "stddev" || end == "BigO" || end == "RMS";
  const bool has_kin = names.contains(base + "_stddev") || names.contains(base + "_RMS") || names.contains(base);
  const bool is_aggregate = json["run_type"].text == "aggregate"
                                ? is_usual || end == "cv" || has_kin || names.contains(base + "_mean")
                                : json["run_type"].text.empty() && is_usual && has_kin;
  return is_aggregate && !end.empty() ? GbenchEntry{json, base, end} : GbenchEntry{json, name, ""};
}

/// The repetitions. Where only aggregates were kept, the mean or else the median stands for them, as one sample.
std::vector<GbenchEntry> samples_in(const std::vector<JsonValue>& list, std::vector<std::string>& warnings) {
  std::set<std::string_view> names;
  for (const JsonValue& json : list) {
    names.insert(json["name"].text);
  }
  std::map<GbenchEntry::Key, std::set<std::string>> kinds;
  for (const JsonValue& json : list) {
    const GbenchEntry entry = classify(json, names);
    kinds[entry.key()].insert(entry.aggregate);
  }
  constexpr std::array<const char*, 3> usable{"", "mean", "median"};
  std::vector<GbenchEntry> samples;
  for (const JsonValue& json : list) {
    GbenchEntry entry = classify(json, names);
    const auto* best = std::ranges::find_first_of(usable, kinds[entry.key()]);
    if (best != usable.end() && entry.aggregate == *best) {
      samples.push_back(std::move(entry));
    } else if (best == usable.end() && entry.aggregate != "BigO" && entry.aggregate != "RMS") {
      note_once(warnings, fmt::format("{} is left out: it has no repetition, mean or median", entry.name));
    }
  }
  return samples;
}

void add(const Log& log, const GbenchEntry& entry, ReportedRun& run) {
  const JsonValue& json = entry.json;
  if (json["error_occurred"].is_true) {
    note_once(run.failed_checks, fmt::format("{} failed: {}", entry.name, json["error_message"].text));
    return;
  }
  if (json["skipped"].is_true) {
    note_once(run.profile.warnings, fmt::format("{} was skipped: {}", entry.name, json["skip_message"].text));
    return;
  }
  const auto scale = unit_ratio(json["time_unit"].text.empty() ? "ns" : json["time_unit"].text, "ns");
  const auto is_time = [&](const char* key) { return json[key].number >= 0 && json[key].number <= largest_amount; };
  if (entry.name.empty() || !scale || !is_time("real_time")) {
    log.fail(fmt::format("expected a name, a real_time and a time_unit in the entry \"{:.60}\"", entry.name));
  }
  const std::string path = "output/" + encode_segment(entry.name);
  // With manual timing, real_time is the GPU's.
  run.profile.metrics[path] = time_metric(*json["real_time"].number * *scale);
  if (is_time("cpu_time")) {
    run.profile.metrics[path + "/cpu_time"] = time_metric(*json["cpu_time"].number * *scale);
  }
  for (const JsonValue& counter : json.items) {
    if (counter.number && !own_keys.contains(counter.key)) {
      const bool is_rate = counter.key.ends_with("_per_second");
      run.profile.metrics[path + "/" + segment_of(counter.key)] = {*counter.number, is_rate ? unit::per_second : "",
                                                                   is_rate ? Better::higher : Better::neither};
    }
  }
}

void read_document(Log& log, const JsonValue& document) {
  std::vector<ReportedRun> runs(1);
  std::map<std::string, std::size_t> repetitions;
  Namesakes namesakes;
  std::map<GbenchEntry::Key, std::string> benchmarks;
  const std::vector<JsonValue>& list = document["benchmarks"].items;
  // Only the oldest versions give no unit, and then in no entry.
  const auto has_unit = [](const JsonValue& json) { return !json["time_unit"].text.empty(); };
  const bool has_units = std::ranges::any_of(list, has_unit);
  for (GbenchEntry& entry : samples_in(list, runs.front().profile.warnings)) {
    if (has_units && entry.json["real_time"].number && !has_unit(entry.json)) {
      log.fail(fmt::format("expected a time_unit in the entry \"{:.60}\", as in the others", entry.name));
    }
    std::string& name = benchmarks[entry.key()];
    if (name.empty() || entry.json["repetition_index"].number == 0) {
      name = namesakes.next(entry.name);
    }
    entry.name = name;
    const std::size_t index = repetitions[name]++;
    runs.resize(std::max(runs.size(), index + 1));
    add(log, entry, runs[index]);
  }
  log.set_origin("host", document["context"]["host_name"].text);
  // A run of nothing but errors is not kept, so the first one tells of them all.
  for (ReportedRun& run : runs) {
    for (const std::string& check : std::vector(run.failed_checks)) {
      note_once(runs.front().failed_checks, check);
    }
  }
  if (runs.front().profile.metrics.empty() && !runs.front().failed_checks.empty()) {
    log.fail("expected a measurement, but " + runs.front().failed_checks.front());
  }
  for (ReportedRun& run : runs) {
    log.keep(run);
  }
}

}  // namespace

std::vector<ReportedRun> read_gbench(Log& log) {
  for (JsonReader json(log); const auto document = json.next();) {
    read_document(log, *document);
  }
  return log.runs("Google Benchmark's JSON, with entries under \"benchmarks\"");
}

}  // namespace cubisect::probes
