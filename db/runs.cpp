#include "db/runs.hpp"

#include <fmt/format.h>

#include <cmath>
#include <stdexcept>

#include "harness/base/digest.hpp"
#include "harness/base/error.hpp"
#include "harness/base/secrets.hpp"
#include "probes/metric_path.hpp"
#include "probes/units.hpp"

namespace cubisect::db {
namespace {

Id store_plan(Connection& connection, const std::string& plan) {
  const std::string json = without_secrets(plan);
  const std::string hash = long_digest(joined_key({json}));
  connection.run("INSERT OR IGNORE INTO plans (hash, json) VALUES (?, ?)", {hash, json});
  return connection.integer("SELECT id FROM plans WHERE hash = ?", {hash}).value();
}

/// A program may print such a metric in another unit each time. The series keeps the first that it is told.
bool is_printed(const std::string& path) { return path.starts_with("output/"); }

double in_series_unit(Connection& connection, Id id, const probes::Metric& metric) {
  Rows row = connection.rows("SELECT unit FROM metrics WHERE id = ?", {id});
  return probes::value_in(metric, row.next() ? row.text() : "").value_or(metric.value);
}

Id store_metric(Connection& connection, Id series, const std::string& path, const probes::Metric& metric) {
  if (Rows row = connection.rows("SELECT id, unit FROM metrics WHERE series_id = ? AND path = ?", {series, path});
      row.next()) {
    const Id id = row.integer();
    if (const std::string unit = row.text(); unit.empty() && is_printed(path)) {
      connection.run("UPDATE metrics SET unit = ? WHERE id = ?", {metric.unit, id});
    } else if (unit != metric.unit && !(is_printed(path) && probes::value_in(metric, unit))) {
      throw Error(fmt::format(R"(metric {} is in "{}", but its series holds it in "{}")", path, metric.unit, unit),
                  "store it under another benchmark's name, so that the two are never compared");
    }
    return id;
  }
  std::optional<Id> kernel;
  std::optional<std::string_view> leaf;
  if (const auto segments = probes::segments(path); segments.size() == 3 && segments[0] == "kernel") {
    kernel = connection.intern("kernels", "series_id, name", {series, probes::decode_segment(segments[1])});
    leaf = segments[2];
  }
  return connection.insert(
      "INSERT INTO metrics (series_id, path, unit, better, kernel_id, leaf) VALUES (?, ?, ?, ?, ?, ?)",
      {series, path, metric.unit, better_names.at(static_cast<std::size_t>(metric.better)), kernel, leaf});
}

void insert_values(Connection& connection, Id series, Id run, const probes::Metrics& metrics) {
  // In the order of the key, which fills each page before starting the next.
  std::map<Id, double> values;
  for (const auto& entry : metrics) {
    const auto& [path, metric] = entry;
    if (!std::isfinite(metric.value)) {
      throw std::invalid_argument(fmt::format("metric {} is {}, which is no result", path, metric.value));
    }
    const auto find = [&] { return store_metric(connection, series, entry.first, entry.second); };
    const Id id = connection.remembered_id("metrics", {series, path, metric.unit}, find);
    values.emplace(id, is_printed(path) ? in_series_unit(connection, id, metric) : metric.value);
  }
  std::vector<Parameter> rows;
  for (const auto& [metric, value] : values) {
    rows.insert(rows.end(), {run, metric, value});
  }
  connection.insert_rows("INSERT INTO run_values", 3, rows);
}

void insert_instances(Connection& connection, Id run, const std::vector<probes::KernelInstance>& kernels) {
  int ordinal = 0;
  std::vector<Parameter> rows;
  for (const probes::KernelInstance& kernel : kernels) {
    const Id name = connection.intern("instance_names", "name, full_name", {kernel.name, kernel.full_name});
    const Id shape = connection.intern(
        "instance_shapes",
        "name_id, code_hash, block_x, block_y, block_z, registers, shared_bytes, local_bytes, limiter",
        {name, kernel.code_hash, kernel.block[0], kernel.block[1], kernel.block[2], kernel.registers,
         kernel.shared_bytes, kernel.local_bytes, kernel.limiter});
    rows.insert(rows.end(), {run, ordinal++, shape, kernel.launches, kernel.time_ns, kernel.grid[0], kernel.grid[1],
                             kernel.grid[2], kernel.occupancy});
  }
  connection.insert_rows("INSERT INTO run_instances", 9, rows);
}

void insert_notes(Connection& connection, Id run, const char* kind, const std::vector<std::string>& notes) {
  int ordinal = 0;
  for (const std::string& note : notes) {
    connection.run("INSERT INTO run_notes VALUES (?, ?, ?, ?)", {run, kind, ordinal++, without_secrets(note)});
  }
}

probes::Metrics load_values(Connection& connection, Id run) {
  probes::Metrics metrics;
  for (Rows row = connection.rows(
           "SELECT path, value, unit, better FROM run_values CROSS JOIN metrics ON id = metric_id WHERE run_id = ?",
           {run});
       row.next();) {
    std::string path = row.text();
    metrics.emplace(std::move(path),
                    probes::Metric{row.real(), row.text(), named<probes::Better>(better_names, row.text())});
  }
  return metrics;
}

std::vector<probes::KernelInstance> load_instances(Connection& connection, Id run) {
  std::vector<probes::KernelInstance> kernels;
  Rows row = connection.rows(R"(
    SELECT name, full_name, launches, time_ns, grid_x, grid_y, grid_z, block_x, block_y, block_z,
           registers, shared_bytes, local_bytes, occupancy, limiter, code_hash
    FROM run_instances JOIN instance_shapes h ON h.id = shape_id JOIN instance_names n ON n.id = name_id
    WHERE run_id = ? ORDER BY ordinal)",
                             {run});
  const auto wide = [&] { return static_cast<std::uint64_t>(row.integer()); };
  const auto narrow = [&] { return static_cast<std::uint32_t>(row.integer()); };
  while (row.next()) {
    kernels.push_back({.name = row.text(),
                       .full_name = row.text(),
                       .launches = wide(),
                       .time_ns = wide(),
                       .grid = {narrow(), narrow(), narrow()},
                       .block = {narrow(), narrow(), narrow()},
                       .registers = narrow(),
                       .shared_bytes = narrow(),
                       .local_bytes = narrow(),
                       .occupancy = row.optional_real(),
                       .limiter = row.text(),
                       .code_hash = row.text()});
  }
  return kernels;
}

std::vector<std::string> load_notes(Connection& connection, Id run, const char* kind) {
  std::vector<std::string> notes;
  for (Rows row =
           connection.rows("SELECT text FROM run_notes WHERE run_id = ? AND kind = ? ORDER BY ordinal", {run, kind});
       row.next();) {
    notes.push_back(row.text());
  }
  return notes;
}

}  // namespace

const std::string& content_of(const Measurement& measurement) {
  return measurement.content_key.empty() ? measurement.commit.hash : measurement.content_key;
}

Filing store_measurement(Connection& connection, const Measurement& measurement) {
  const Id series = store_series(connection, measurement.series);
  const Id environment = store_environment(connection, measurement.environment);
  const std::string& content = content_of(measurement);
  auto id =
      connection.integer("SELECT id FROM measurements WHERE (series_id, content, key, environment_id) = (?, ?, ?, ?)",
                         {series, content, measurement.key, environment});
  if (!id) {
    id =
        connection.insert("INSERT INTO measurements VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                          {series, content, measurement.key, environment, store_plan(connection, measurement.plan_json),
                           measurement.plan_key, measurement.workload_key});
  }
  return {.series = series, .environment = environment, .measurement = *id};
}

bool has_run(Connection& connection, const std::string& uid) {
  return connection.integer("SELECT 1 FROM run_log WHERE uid = ?", {uid}).has_value();
}

void insert_run(Connection& connection, const Filing& filing, const std::string& uid, const Run& run,
                const std::string& file) {
  std::optional<Id> comparison;
  std::optional<std::string_view> side;
  std::optional<int> turn;
  if (run.pairing) {
    comparison = connection.integer("SELECT id FROM comparisons WHERE uid = ?", {run.pairing->comparison});
    if (!comparison) {
      throw std::invalid_argument("a run names a comparison that was never begun");
    }
    side = run.pairing->side == Turn::base ? "base" : "head";
    turn = run.pairing->order;
  }
  const Id id = connection.insert(
      R"(
    INSERT INTO run_log (uid, measurement_id, commit_id, counters, trial, disturbed, started, host, workload, file,
                         comparison_id, side, turn, untraced)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?))",
      {uid, filing.measurement, filing.commit, run.pass == Pass::counters, filing.trial, run.disturbed(), run.started,
       run.host, without_secrets(run.workload), without_secrets(file), comparison, side, turn,
       run.pass == Pass::untraced});
  insert_values(connection, filing.series, id, run.profile.metrics);
  insert_instances(connection, id, run.profile.kernels);
  insert_notes(connection, id, "warning", run.profile.warnings);
  insert_notes(connection, id, "failed_check", run.failed_checks);
  insert_stage_pictures(connection, filing.measurement, id, run.profile);
}

Run load_run(Connection& connection, Id run) {
  Rows row = connection.rows(R"(
    SELECT counters, untraced, r.started, r.host, disturbed, workload, r.uid, e.hash, c.uid, side = 'head', turn
    FROM run_log r
    JOIN measurements m ON m.id = measurement_id
    JOIN environment_hashes e ON e.id = m.environment_id
    LEFT JOIN comparisons c ON c.id = comparison_id
    WHERE r.id = ?)",
                             {run});
  (void)row.next();
  const bool counters = row.boolean();
  const bool untraced = row.boolean();
  Run result{.pass = counters   ? Pass::counters
                     : untraced ? Pass::untraced
                                : Pass::timed,
             .started = row.integer(),
             .host = row.text(),
             .card = {row.boolean() ? "the card was disturbed" : ""},
             .workload = row.text(),
             .failed_checks = load_notes(connection, run, "failed_check"),
             .id = row.text()};
  result.profile = {.metrics = load_values(connection, run),
                    .kernels = load_instances(connection, run),
                    .environment = load_environment(connection, row.text()),
                    .warnings = load_notes(connection, run, "warning"),
                    .stage_pictures = load_stage_pictures(connection, run)};
  if (std::string comparison = row.text(); !comparison.empty()) {
    result.pairing = {std::move(comparison), row.boolean() ? Turn::head : Turn::base, static_cast<int>(row.integer())};
  }
  return result;
}

std::vector<Run> load_runs(Connection& connection, std::string_view sql, Parameters parameters) {
  std::vector<Run> runs;
  for (Rows row = connection.rows(sql, parameters); row.next();) {
    runs.push_back(load_run(connection, row.integer()));
  }
  return runs;
}

}  // namespace cubisect::db
