#include "db/merge.hpp"

#include <algorithm>

#include "db/commits.hpp"
#include "db/comparisons.hpp"
#include "db/explanations.hpp"
#include "db/findings.hpp"
#include "db/lines.hpp"
#include "db/measurements.hpp"
#include "db/runs.hpp"

namespace cubisect::db {
namespace {

/// Ids mean nothing in another file, so every row goes through its record.
class Merger {
 public:
  Merger(Store& store, const Store& other)
      : store_(store), other_(other), ours_(store.for_writing()), theirs_(other.for_reading()) {}

  Merged run() {
    const Transaction reading(theirs_, Transaction::Intent::read);
    Transaction writing(ours_, Transaction::Intent::write);
    for (Rows row = theirs_.rows("SELECT name, value FROM facts"); row.next();) {
      ours_.run("INSERT OR IGNORE INTO facts VALUES (?, ?)", {row.text(), row.text()});
    }
    merge_commits();
    merge_lines();
    merge_comparisons();
    merge_measurements();
    merge_points();
    merge_failures();
    merge_builds();
    merge_changes();
    merge_explanations(store_, other_);
    merge_device_readings();
    writing.commit();
    return merged_;
  }

 private:
  void merge_commits() {
    for (Rows row = theirs_.rows("SELECT id, sha, parents, time, subject, tags FROM known_commits"); row.next();) {
      const Id id = row.integer();
      const Commit commit = take_commit(row);
      const auto known = ours_.integer("SELECT id FROM known_commits WHERE sha = ? AND time != 0", {commit.hash});
      commits_[id] = known ? *known : store_commit(ours_, commit);
    }
  }

  void merge_lines() {
    const std::optional<std::string> followed = store_.branch();
    for (Rows row = theirs_.rows("SELECT id, branch, swept, trunk FROM lines ORDER BY id"); row.next();) {
      std::vector<std::string> commits;
      for (Rows commit =
               theirs_.rows("SELECT sha FROM line_commits WHERE line_id = ? ORDER BY position", {row.integer()});
           commit.next();) {
        commits.push_back(commit.text());
      }
      merge_line(row.text(), commits, row);
    }
    store_.follow(followed);
  }

  /// Takes the columns swept and trunk.
  void merge_line(const std::string& branch, const std::vector<std::string>& commits, Rows& row) {
    const LineEnd end = row.boolean() ? LineEnd::anywhere : LineEnd::offered;
    const bool is_trunk = row.boolean();
    const std::vector<StoredLine> lines = read_lines(store_);
    // A line without a name stands for the main one, on either side.
    const bool is_main = !lines.empty() && (branch.empty() || (is_trunk && lines.front().branch.empty()));
    const auto own = is_main ? lines.begin() : std::ranges::find(lines, branch, &StoredLine::branch);
    if (own == lines.end() || own->tip.empty() || std::ranges::count(commits, own->tip) > 0) {
      store_.follow(own == lines.end() ? branch : own->branch);
      set_line(store_, commits, end, is_trunk);
    }
  }

  void merge_comparisons() {
    Rows row = theirs_.rows(R"(
      SELECT DISTINCT benchmark, variant, profiler, machine, config, key
      FROM comparisons JOIN series s ON s.id = series_id)");
    while (row.next()) {
      const Series series = take_series(row);
      for (const PairRecord& comparison : find_comparisons(other_, series, row.text())) {
        const std::string id = begin_comparison(store_, comparison);
        if (comparison.finished) {
          finish_comparison(store_, id);
        }
      }
    }
  }

  void merge_measurements() {
    Rows row = theirs_.rows(R"(
      SELECT m.id, benchmark, variant, profiler, machine, config, e.hash, key, content, json, plan_key, workload_key
      FROM measurements m
      JOIN series s ON s.id = series_id
      JOIN environment_hashes e ON e.id = environment_id
      JOIN plans p ON p.id = plan_id
      ORDER BY m.id)");
    while (row.next()) {
      const Id id = row.integer();
      filings_[id] = store_measurement(ours_, {.series = take_series(row),
                                               .environment = load_environment(theirs_, row.text()),
                                               .key = row.text(),
                                               .content_key = row.text(),
                                               .plan_json = row.text(),
                                               .plan_key = row.text(),
                                               .workload_key = row.text()});
      merge_runs(id);
    }
  }

  void merge_runs(Id measurement) {
    Filing filing = filings_.at(measurement);
    const int before = merged_.runs;
    Rows row = theirs_.rows("SELECT uid, id, commit_id, trial, file FROM run_log WHERE measurement_id = ? ORDER BY id",
                            {measurement});
    while (row.next()) {
      if (const std::string uid = row.text(); !has_run(ours_, uid)) {
        const Run run = load_run(theirs_, row.integer());
        filing.commit = commits_.at(row.integer());
        filing.trial = row.boolean();
        insert_run(ours_, filing, uid, run, row.text());
        ++merged_.runs;
      }
    }
    if (merged_.runs > before) {
      refresh_medians(ours_, filing.measurement);
    }
  }

  void merge_points() {
    for (Rows row = theirs_.rows("SELECT measurement_id, commit_id, time FROM points"); row.next();) {
      const Filing& filing = filings_.at(row.integer());
      ours_.run(R"(
        INSERT INTO points VALUES (?1, ?2, ?3, ?4, ?5)
        ON CONFLICT DO UPDATE SET measurement_id = ?4, time = ?5 WHERE time < ?5)",
                {filing.series, commits_.at(row.integer()), filing.environment, filing.measurement, row.integer()});
    }
  }

  /// A failure goes by the same rules as in one database, with the clock to tell what came after it.
  void merge_failures() {
    Rows row = theirs_.rows(R"(
      SELECT benchmark, variant, profiler, machine, config, content, key, commit_id, e.hash, shown,
             time, stage, message, log_tail
      FROM failure_log f JOIN series s ON s.id = series_id JOIN environment_hashes e ON e.id = environment_id
      ORDER BY f.id)");
    while (row.next()) {
      merged_.failures += ours_.run(
          R"(
        INSERT INTO failure_log SELECT NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10
        WHERE NOT EXISTS (SELECT 1 FROM failure_log
                          WHERE (series_id, content, key, commit_id, time, stage) = (?1, ?2, ?3, ?4, ?7, ?8))
          AND NOT EXISTS (SELECT 1 FROM measurements m JOIN run_log ON measurement_id = m.id
                          WHERE (series_id, content, key) = (?1, ?2, ?3) AND NOT (counters OR untraced) AND started > ?7))",
          {store_series(ours_, take_series(row)), row.text(), row.text(), commits_.at(row.integer()),
           store_environment(ours_, load_environment(theirs_, row.text())), row.boolean(), row.integer(), row.text(),
           row.text(), row.text()});
    }
    ours_.script(R"(
      DELETE FROM failure_log AS f
      WHERE EXISTS (SELECT 1 FROM measurements m JOIN run_log ON measurement_id = m.id
                    WHERE (m.series_id, m.content, m.key) = (f.series_id, f.content, f.key)
                      AND NOT (counters OR untraced) AND started > f.time);
      UPDATE failure_log AS f SET shown = 0
      WHERE shown AND EXISTS (SELECT 1 FROM points p
                              WHERE (p.series_id, p.commit_id) = (f.series_id, f.commit_id) AND p.time > f.time))");
  }

  void merge_builds() {
    Rows row = theirs_.rows("SELECT commit_id, key, host, started, id FROM build_log ORDER BY id");
    while (row.next()) {
      const Id build = ours_.intern("build_log", "commit_id, key, host, started",
                                    {commits_.at(row.integer()), row.text(), row.text(), row.integer()});
      Rows step = theirs_.rows("SELECT ordinal, name, seconds, log, succeeded FROM build_log_steps WHERE build_id = ?",
                               {row.integer()});
      while (step.next()) {
        ours_.run("INSERT OR IGNORE INTO build_log_steps VALUES (?, ?, ?, ?, ?, ?)",
                  {build, step.integer(), step.text(), step.real(), step.text(), step.boolean()});
      }
    }
  }

  /// Our own judgement of a change stands, unless the other has accepted it. A mere suspicion gives way.
  void merge_changes() {
    const std::vector<Finding> known = read_findings(store_);
    for (Finding change : read_findings(other_)) {
      const auto same = std::ranges::find_if(known, [&](const Finding& own) {
        return own.id == change.id || (own.series == change.series && own.commit.hash == change.commit.hash);
      });
      if (same == known.end()) {
        save_finding(store_, change);
      } else if (change.state == State::accepted && same->state != State::accepted) {
        (void)accept_finding(store_, same->id, change.note);
      } else if (same->state == State::suspected && change.state != State::suspected) {
        change.id = same->id;
        save_finding(store_, change);
      }
    }
  }

  void merge_device_readings() {
    Rows row = theirs_.rows(R"(
      SELECT id, uid, machine, host, card, model, driver, started, quick, peak, disturbance, verdict, faults, accepted
      FROM device_log ORDER BY id)");
    while (row.next()) {
      const Id their_id = row.integer();
      const std::string uid = row.text();
      if (ours_.integer("SELECT id FROM device_log WHERE uid = ?", {uid})) {
        continue;
      }
      const Id id =
          ours_.insert("INSERT INTO device_log VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                       {uid, row.text(), row.text(), row.text(), row.text(), row.text(), row.integer(), row.boolean(),
                        row.optional_real(), row.text(), row.text(), row.text(), row.boolean()});
      ++merged_.device_readings;
      Rows figure = theirs_.rows(R"(
        SELECT ordinal, test, mode, blocks, type, bytes, chunk, bandwidth, correct
        FROM device_figures WHERE reading_id = ?)",
                                 {their_id});
      while (figure.next()) {
        ours_.run("INSERT INTO device_figures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  {id, figure.integer(), figure.text(), figure.text(), figure.text(), figure.text(), figure.integer(),
                   figure.optional_integer(), figure.real(), figure.boolean()});
      }
    }
  }

  Store& store_;
  const Store& other_;
  Connection& ours_;
  Connection& theirs_;
  std::map<Id, Id> commits_;      ///< Our ids by theirs.
  std::map<Id, Filing> filings_;  ///< By their measurement's id.
  Merged merged_;
};

}  // namespace

Merged merge(Store& store, const Store& other) {
  std::error_code missing;
  if (!other.exists() || std::filesystem::equivalent(store.path(), other.path(), missing)) {
    return {};
  }
  return Merger(store, other).run();
}

}  // namespace cubisect::db
