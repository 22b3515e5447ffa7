#include "db/measurements.hpp"

#include "db/runs.hpp"
#include "harness/base/digest.hpp"
#include "harness/base/secrets.hpp"

namespace cubisect::db {
namespace {

Filing file_under(Connection& connection, const Measurement& measurement) {
  Filing filing = store_measurement(connection, measurement);
  filing.commit = store_commit(connection, measurement.commit);
  filing.trial = measurement.trial;
  return filing;
}

/// A failure under another Plan no longer describes a commit that has a result. It still stops that Plan being tried.
void hide_other_failures(Connection& connection, Id series, Id commit, const std::string& key) {
  connection.run("UPDATE failure_log SET shown = 0 WHERE commit_id = ? AND series_id = ? AND key != ? AND shown",
                 {commit, series, key});
}

void note_success(Connection& connection, const Measurement& measurement, const Filing& filing, UnixTime time) {
  connection.run("DELETE FROM failure_log WHERE (series_id, content, key) = (?, ?, ?)",
                 {filing.series, content_of(measurement), measurement.key});
  if (!measurement.trial) {
    connection.run("REPLACE INTO points VALUES (?, ?, ?, ?, ?)",
                   {filing.series, filing.commit, filing.environment, filing.measurement, time});
    hide_other_failures(connection, filing.series, filing.commit, measurement.key);
  }
}

void adopt_results(Connection& connection, const Measurement& measurement, Id series, Id commit) {
  connection.run(R"(
    INSERT INTO points
    SELECT series_id, ?4, environment_id, m.id, max(started)
    FROM measurements m JOIN run_log ON measurement_id = m.id
    WHERE (series_id, content, key) = (?1, ?2, ?3) AND NOT (counters OR untraced) GROUP BY m.id
    ON CONFLICT DO UPDATE SET measurement_id = excluded.measurement_id, time = excluded.time
    WHERE measurement_id != excluded.measurement_id)",
                 {series, content_of(measurement), measurement.key, commit});
  hide_other_failures(connection, series, commit, measurement.key);
}

void adopt_failure(Connection& connection, const Measurement& measurement, Id series, Id commit) {
  const Parameters parameters{series, content_of(measurement), measurement.key, commit};
  connection.run(
      "UPDATE failure_log SET shown = 1 WHERE (series_id, content, key, commit_id) = (?, ?, ?, ?) AND NOT shown",
      parameters);
  connection.run(R"(
    INSERT INTO failure_log
    SELECT NULL, series_id, content, key, ?4, environment_id, 1, time, stage, message, log_tail FROM failure_log
    WHERE (series_id, content, key) = (?1, ?2, ?3)
      AND NOT EXISTS (SELECT 1 FROM failure_log WHERE (series_id, content, key, commit_id) = (?1, ?2, ?3, ?4))
    ORDER BY id DESC LIMIT 1)",
                 parameters);
}

/// The same in every database, so that a file imported into two of them is still stored once when they are merged.
std::string imported_run_uid(const Import& import, std::size_t index) {
  return long_digest(import.measurement.series.key() +
                     joined_key({import.measurement.commit.hash, import.content_hash, std::to_string(index)}));
}

}  // namespace

std::string add_run(Store& store, const Measurement& measurement, const Run& run) {
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);
  std::string uid = run.id.empty() ? random_uid(connection) : run.id;
  if (!has_run(connection, uid)) {
    const Filing filing = file_under(connection, measurement);
    insert_run(connection, filing, uid, run);
    refresh_medians(connection, filing.measurement);
    if (run.pass == Pass::timed) {
      note_success(connection, measurement, filing, run.started);
    }
    transaction.commit();
  }
  return uid;
}

void add_failure(Store& store, const Measurement& measurement, const Failure& failure) {
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);
  connection.run("INSERT INTO failure_log VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 {store_series(connection, measurement.series), content_of(measurement), measurement.key,
                  store_commit(connection, measurement.commit), store_environment(connection, measurement.environment),
                  !measurement.trial, failure.time, failure.stage, without_secrets(failure.message),
                  without_secrets(failure.log_tail)});
  transaction.commit();
}

Stored find_stored(const Store& store, const Measurement& measurement) {
  Connection& connection = store.for_reading();
  const Transaction transaction(connection, Transaction::Intent::read);
  const Parameters parameters{find_series(connection, measurement.series), content_of(measurement), measurement.key};
  Rows counts = connection.rows(R"(
    SELECT sum(NOT (counters OR untraced)), sum(counters) FROM measurements m JOIN run_log ON measurement_id = m.id
    WHERE (series_id, content, key) = (?, ?, ?))",
                                parameters);
  (void)counts.next();
  Stored stored{.runs = static_cast<int>(counts.integer()), .has_counters = counts.boolean()};
  if (Rows row = connection.rows(R"(
        SELECT stage, message, log_tail, time FROM failure_log
        WHERE (series_id, content, key) = (?, ?, ?) ORDER BY id DESC LIMIT 1)",
                                 parameters);
      row.next()) {
    stored.failure = take_failure(row);
  }
  return stored;
}

void adopt_stored(Store& store, const Measurement& measurement) {
  const Stored stored = find_stored(store, measurement);
  if (measurement.trial || (stored.runs == 0 && !stored.failure)) {
    return;
  }
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);
  const Id series = store_series(connection, measurement.series);
  const Id commit = store_commit(connection, measurement.commit);
  if (stored.runs > 0) {
    adopt_results(connection, measurement, series, commit);
  }
  if (stored.failure) {
    adopt_failure(connection, measurement, series, commit);
  }
  transaction.commit();
}

int add_imports(Store& store, std::span<const Import> imports) {
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);
  int added = 0;
  for (const Import& import : imports) {
    if (import.runs.empty() || has_run(connection, imported_run_uid(import, 0))) {
      continue;
    }
    const Filing filing = file_under(connection, import.measurement);
    for (std::size_t index = 0; index < import.runs.size(); ++index, ++added) {
      insert_run(connection, filing, imported_run_uid(import, index),
                 {.profile = import.runs[index], .started = import.time}, import.file);
    }
    refresh_medians(connection, filing.measurement);
    note_success(connection, import.measurement, filing, import.time);
  }
  transaction.commit();
  return added;
}

std::map<std::string, double> longest_build_steps(const Store& store) {
  std::map<std::string, double> longest;
  for (Rows row =
           store.for_reading().rows("SELECT name, max(seconds) FROM build_log_steps WHERE succeeded GROUP BY name");
       row.next();) {
    const std::string name = row.text();
    longest[name] = row.real();
  }
  return longest;
}

double typical_build(const Store& store) {
  std::vector<double> times;
  for (Rows row = store.for_reading().rows(R"(
         SELECT seconds FROM (SELECT sum(seconds) AS seconds FROM build_log_steps GROUP BY build_id HAVING min(succeeded)
                              ORDER BY build_id DESC LIMIT 9) ORDER BY seconds)");
       row.next();) {
    times.push_back(row.real());
  }
  return times.empty() ? 0 : (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

double longest_run(const Store& store, const Series& series) {
  Connection& connection = store.for_reading();
  Rows row = connection.rows(R"(
    SELECT max(value) / 1e9 FROM (SELECT r.id FROM measurements m JOIN run_log r ON measurement_id = m.id
                                  WHERE series_id = ?1 ORDER BY r.id DESC LIMIT 500)
    CROSS JOIN run_values ON run_id = id AND metric_id = (SELECT id FROM metrics WHERE series_id = ?1 AND path = 'process/wall'))",
                             {find_series(connection, series)});
  return row.next() ? row.real() : 0;
}

void add_build(Store& store, const BuildRecord& build) {
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);
  const Id id = connection.insert("INSERT INTO build_log VALUES (NULL, ?, ?, ?, ?)",
                                  {store_commit(connection, build.commit), build.key, build.host, build.started});
  int ordinal = 0;
  for (const BuildStep& step : build.steps) {
    connection.run("INSERT INTO build_log_steps VALUES (?, ?, ?, ?, ?, ?)",
                   {id, ordinal++, step.name, step.seconds, step.log, step.succeeded});
  }
  transaction.commit();
}

}  // namespace cubisect::db
