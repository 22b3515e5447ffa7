#include "db/findings.hpp"

#include "db/tables.hpp"
#include "harness/base/digest.hpp"
#include "harness/base/secrets.hpp"

namespace cubisect::db {
namespace {

constexpr std::size_t id_digits = 8;

std::string unused_id(Connection& connection, const Finding& change) {
  std::string id = finding_id(change.series, change.commit.hash);
  while (connection.integer("SELECT 1 FROM change_log WHERE uid = ?", {id})) {
    id = long_digest(joined_key({id})).substr(0, id_digits);
  }
  return id;
}

std::optional<std::string> id_at(Connection& connection, Id series, Id commit) {
  Rows row = connection.rows("SELECT uid FROM change_log WHERE series_id = ? AND commit_id = ?", {series, commit});
  return row.next() ? std::optional(row.text()) : std::nullopt;
}

void remove_unless_accepted(Connection& connection, const std::string& id) {
  connection.run("DELETE FROM change_log WHERE uid = ? AND state != 'accepted'", {id});
}

}  // namespace

std::string finding_id(const Series& series, const std::string& commit) {
  return long_digest(series.key() + joined_key({commit})).substr(0, id_digits);
}

std::string save_finding(Store& store, const Finding& change) {
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);
  const Id series = store_series(connection, change.series);
  const Id commit = store_commit(connection, change.commit);
  std::string id =
      id_at(connection, series, commit).value_or(change.id.empty() ? unused_id(connection, change) : change.id);
  if (id != change.id) {
    remove_unless_accepted(connection, change.id);
  }
  connection.run(
      R"(
    INSERT INTO change_log VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
    ON CONFLICT (uid) DO UPDATE SET commit_id = ?3, base_sha = ?4, reported = reported OR ?8,
      state = iif(state = 'accepted', state, ?5), note = iif(state = 'accepted', note, ?6))",
      {id, series, commit, change.base, name_of(change.state), without_secrets(change.note), change.found,
       change.reported});
  connection.run("DELETE FROM change_metrics WHERE change_uid = ?", {id});
  int ordinal = 0;
  for (const MovedMetric& moved : change.metrics) {
    connection.run("INSERT INTO change_metrics VALUES (?, ?, ?, ?, ?, ?)",
                   {id, ordinal++, moved.metric, moved.ratio, moved.low, moved.high});
  }
  transaction.commit();
  return id;
}

bool accept_finding(Store& store, const std::string& id, const std::string& note) {
  return store.exists() && store.for_writing().run("UPDATE change_log SET state = 'accepted', note = ? WHERE uid = ?",
                                                   {without_secrets(note), id}) > 0;
}

std::vector<Finding> read_findings(const Store& store) {
  Connection& connection = store.for_reading();
  std::vector<Finding> changes;
  Rows row = connection.rows(R"(
    SELECT uid, benchmark, variant, profiler, machine, config, sha, parents, time, subject, tags,
           base_sha, state, note, found, reported
    FROM change_log JOIN series s ON s.id = series_id JOIN known_commits c ON c.id = commit_id
    LEFT JOIN branch USING (sha)
    ORDER BY position NULLS LAST, time, c.id, s.id)");
  while (row.next()) {
    Finding& change =
        changes.emplace_back(Finding{row.text(), take_series(row), take_commit(row), row.text(),
                                     named<State>(state_names, row.text()), row.text(), row.integer(), row.boolean()});
    Rows moved = connection.rows(
        "SELECT metric, ratio, low, high FROM change_metrics WHERE change_uid = ? ORDER BY ordinal", {change.id});
    while (moved.next()) {
      change.metrics.push_back({moved.text(), moved.real(), moved.real(), moved.real()});
    }
  }
  return changes;
}

void set_last_sweep(Store& store, const Series& series, const LastSweep& sweep) {
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);
  connection.run("REPLACE INTO last_sweeps VALUES (?, ?, ?)",
                 {store_series(connection, series), sweep.tip, sweep.time});
  transaction.commit();
}

std::optional<LastSweep> find_last_sweep(const Store& store, const Series& series) {
  Connection& connection = store.for_reading();
  Rows row =
      connection.rows("SELECT tip_sha, time FROM last_sweeps WHERE series_id = ?", {find_series(connection, series)});
  return row.next() ? std::optional(LastSweep{row.text(), row.integer()}) : std::nullopt;
}

}  // namespace cubisect::db
