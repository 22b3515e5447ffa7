#include "db/findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "db/explanations.hpp"
#include "db/lines.hpp"
#include "db/tables.hpp"
#include "harness/base/secrets.hpp"

namespace cubisect::db {
namespace {

std::optional<std::string> id_at(Connection& connection, Id series, Id commit) {
  Rows row = connection.rows("SELECT uid FROM change_log WHERE series_id = ? AND commit_id = ?", {series, commit});
  return row.next() ? std::optional(row.text()) : std::nullopt;
}

/// Whether the finding with this id belongs to the main line, which this commit does not.
bool would_leave_main(const Store& store, const std::string& id, const std::string& commit) {
  Rows row = store.for_reading().rows(
      "SELECT sha FROM change_log JOIN known_commits c ON c.id = commit_id WHERE uid = ?", {id});
  return row.next() && is_shared_with_main(store, row.text()) && !is_shared_with_main(store, commit);
}

/// The id of a change across several commits of any line, of which this finding is the whole. Another branch's night or
/// another database cannot see that one, and would list it twice.
std::optional<std::string> located_by(Connection& connection, Id series, const Finding& finding) {
  if (finding.metrics.empty() || finding.state == State::dismissed || !finding.is_examined()) {
    return std::nullopt;
  }
  const MovedMetric& moved = finding.metrics.front();
  Rows row = connection.rows(R"(
    SELECT uid FROM change_log JOIN known_commits c ON c.id = commit_id JOIN change_metrics ON change_uid = uid
    CROSS JOIN lines l
    CROSS JOIN line_commits own ON own.line_id = l.id AND own.sha = ?2
    CROSS JOIN line_commits head ON head.line_id = l.id AND head.sha = c.sha AND head.position > own.position
    CROSS JOIN line_commits base ON base.line_id = l.id AND base.sha = base_sha AND base.position < own.position
    WHERE series_id = ?1 AND state IN ('suspected', 'confirmed', 'accepted') AND metric = ?3
      AND (ratio > 1) = (?4 > 1) AND abs(?4 - ratio) <= abs(ratio - 1) / 10)",
                             {series, finding.commit.hash, moved.metric, moved.ratio});
  return row.next() ? std::optional(row.text()) : std::nullopt;
}

/// Whole numbers are integers, so that SQL prints 15 and not 15.0.
Parameter stored_value(const ReasonValue& value) {
  const auto* number = std::get_if<double>(&value);
  if (number == nullptr) {
    return std::get<std::string>(value);
  }
  const auto whole = static_cast<std::int64_t>(*number);
  return static_cast<double>(whole) == *number ? Parameter(whole) : Parameter(*number);
}

/// Takes two columns: whether it is text, and the value.
ReasonValue take_value(Rows& row) { return row.boolean() ? ReasonValue(row.text()) : ReasonValue(row.real()); }

void save_evidence(Connection& connection, const std::string& id, const Finding& finding) {
  connection.run("DELETE FROM change_metrics WHERE change_uid = ?", {id});
  connection.run("DELETE FROM change_reasons WHERE change_uid = ?", {id});
  for (int ordinal = 0; const MovedMetric& moved : finding.metrics) {
    connection.run("INSERT INTO change_metrics VALUES (?, ?, ?, ?, ?, ?)",
                   {id, ordinal++, moved.metric, moved.ratio, moved.low, moved.high});
  }
  for (int ordinal = 0; const Reason& reason : finding.reasons) {
    connection.run("INSERT INTO change_reasons VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                   {id, ordinal++, name_of(reason.kind), stored_value(reason.before), stored_value(reason.after),
                    reason.unit, reason.remark, reason.metric, reason.commit});
  }
}

void save_origin(Connection& connection, const std::string& id, const Finding& finding) {
  connection.run("DELETE FROM change_inner WHERE change_uid = ?", {id});
  for (int ordinal = 0; const InnerPath& path : finding.inner) {
    ++ordinal;
    for (int depth = 0; const InnerCommit& inner : path) {
      connection.run("INSERT INTO change_inner VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     {id, ordinal, ++depth, inner.name, inner.commit, inner.parent, inner.subject,
                      fmt::to_string(fmt::join(inner.range, " ")), inner.is_dropped});
    }
  }
  if (const auto& over = finding.over) {
    connection.run("REPLACE INTO change_values VALUES (?, ?, ?, ?)", {id, over->name, over->value, over->previous});
  }
}

void load_origin(Connection& connection, Finding& finding) {
  Rows row = connection.rows(R"(
    SELECT depth, name, sha, parent_sha, subject, suspects, dropped FROM change_inner
    WHERE change_uid = ? ORDER BY ordinal, depth)",
                             {finding.id});
  while (row.next()) {
    if (row.integer() == 1 || finding.inner.empty()) {
      finding.inner.emplace_back();
    }
    finding.inner.back().push_back(
        {row.text(), row.text(), row.text(), row.text(), split(row.text(), ' '), row.integer() != 0});
  }
  Rows over =
      connection.rows("SELECT name, value, previous_value FROM change_values WHERE change_uid = ?", {finding.id});
  if (over.next()) {
    finding.over = ValueStep{over.text(), over.text(), over.text()};
  }
}

void load_evidence(Connection& connection, Finding& finding) {
  Rows moved = connection.rows(
      "SELECT metric, ratio, low, high FROM change_metrics WHERE change_uid = ? ORDER BY ordinal", {finding.id});
  while (moved.next()) {
    finding.metrics.push_back({moved.text(), moved.real(), moved.real(), moved.real()});
  }
  Rows row = connection.rows(R"(
    SELECT kind, typeof(old_value) = 'text', old_value, typeof(new_value) = 'text', new_value, unit, remark, metric, sha
    FROM change_reasons WHERE change_uid = ? ORDER BY ordinal)",
                             {finding.id});
  while (row.next()) {
    finding.reasons.push_back({named<ReasonKind>(reason_names, row.text()), take_value(row), take_value(row),
                               row.text(), row.text(), row.text(), row.text()});
  }
}

}  // namespace

std::string save_finding(Store& store, const Finding& finding) {
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);
  const Id series = store_series(connection, finding.series);
  const Id commit = store_commit(connection, finding.commit);
  std::string former = would_leave_main(store, finding.id, finding.commit.hash) ? "" : finding.id;
  const auto is_taken = [&](const std::string& id) {
    return connection.integer("SELECT 1 FROM change_log WHERE uid = ?", {id}).has_value();
  };
  const std::optional<std::string> there = id_at(connection, series, commit);
  if (!there && (former.empty() || !is_taken(former))) {
    former = located_by(connection, series, finding).value_or(former);
  }
  std::string id = there.value_or(former.empty() ? new_id(finding, is_taken) : former);
  const bool stays_open = finding.state == State::fixed && is_shared_with_main(store, finding.commit.hash);
  if (stays_open && there) {
    return id;
  }
  if (id != former) {
    connection.run("DELETE FROM change_log WHERE uid = ? AND state != 'accepted'", {former});
  }
  connection.run(
      R"(
    INSERT INTO change_log VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
    ON CONFLICT (uid) DO UPDATE SET commit_id = ?3, base_sha = ?4, by_hand = ?8, watch = ?9, threshold = ?10, patch_id = ?11,
      state = iif(state = 'accepted', state, ?5), note = iif(state = 'accepted', note, ?6))",
      {id, series, commit, finding.base, name_of(stays_open ? State::confirmed : finding.state),
       without_secrets(finding.note), finding.found, finding.by_hand,
       fmt::to_string(fmt::join(finding.criteria.watch, "\n")), finding.criteria.threshold, finding.patch_id});
  save_evidence(connection, id, finding);
  save_origin(connection, id, finding);
  if (finding.raised) {
    mark_raised(store, id);
  }
  transaction.commit();
  return id;
}

bool accept_finding(Store& store, const std::string& id, const std::string& note) {
  return store.exists() && store.for_writing().run("UPDATE change_log SET state = 'accepted', note = ? WHERE uid = ?",
                                                   {without_secrets(note), id}) > 0;
}

void mark_raised(Store& store, const std::string& id) {
  store.for_writing().run("INSERT OR IGNORE INTO raised_changes SELECT uid, ? FROM change_log WHERE uid = ?",
                          {store_line(store), id});
}

std::vector<Finding> read_findings(const Store& store) {
  Connection& connection = store.for_reading();
  std::vector<Finding> findings;
  // What the main line's nights have raised is old news on the branches that start from it.
  Rows row = connection.rows(R"(
    SELECT uid, benchmark, variant, profiler, machine, config, c.sha, parents, time, subject, tags,
           base_sha, state, note, found,
           EXISTS (SELECT 1 FROM raised_changes WHERE change_uid = uid AND (line_id = ?1 OR line_id IN main_line)),
           by_hand, watch, threshold, position, patch_id
    FROM change_log JOIN series s ON s.id = series_id JOIN known_commits c ON c.id = commit_id
    LEFT JOIN line_commits b ON b.line_id = ?1 AND b.sha = c.sha
    ORDER BY position NULLS LAST, time, c.id, s.id)",
                             {find_line(store)});
  while (row.next()) {
    findings.push_back({row.text(),
                        take_series(row),
                        take_commit(row),
                        row.text(),
                        named<State>(state_names, row.text()),
                        row.text(),
                        row.integer(),
                        row.boolean(),
                        row.boolean(),
                        {split(row.text(), '\n'), row.real()},
                        {},
                        {},
                        row.optional_integer(),
                        row.text()});
    load_evidence(connection, findings.back());
    load_origin(connection, findings.back());
    findings.back().explanation = find_explanation(store, findings.back());
  }
  return findings;
}

}  // namespace cubisect::db
