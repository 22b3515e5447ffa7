#include "db/lines.hpp"

#include "db/tables.hpp"

namespace cubisect::db {

std::vector<StoredLine> read_lines(const Store& store) {
  std::vector<StoredLine> lines;
  Rows row = store.for_reading().rows(R"(
    SELECT branch, (SELECT sha FROM line_commits WHERE line_id = id ORDER BY position DESC LIMIT 1)
    FROM lines ORDER BY id NOT IN main_line, id)");
  while (row.next()) {
    lines.push_back({row.text(), row.text()});
  }
  return lines;
}

bool line_holds(const Store& store, const std::string& branch, const std::string& commit) {
  return store.for_reading()
      .integer("SELECT 1 FROM branch_commits WHERE branch = ? AND commit_sha = ?", {branch, commit})
      .has_value();
}

bool is_on_a_line(const Store& store, const std::string& commit) {
  return store.for_reading()
      .integer("SELECT 1 FROM lines CROSS JOIN line_commits ON line_id = id AND sha = ?", {commit})
      .has_value();
}

bool is_shared_with_main(const Store& store, const std::string& commit) {
  return store.for_reading()
      .integer("SELECT 1 FROM line_commits WHERE line_id IN main_line AND line_id IS NOT ? AND sha = ?",
               {find_line(store), commit})
      .has_value();
}

void name_line(Store& store, const std::string& branch, bool is_trunk) {
  store.for_writing().run("UPDATE OR IGNORE lines SET branch = ?, trunk = ? WHERE branch = ''", {branch, is_trunk});
}

void set_line(Store& store, std::span<const std::string> commits, LineEnd end, bool is_trunk) {
  if (commits.empty()) {
    return;
  }
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);
  const Id line = store_line(store);
  const auto place = [&](std::span<const std::string> hashes, std::int64_t position) {
    for (const std::string& hash : hashes) {
      connection.run("REPLACE INTO line_commits VALUES (?, ?, ?)", {line, position++, hash});
    }
  };
  const auto position_of = [&](const std::string& hash) {
    return connection.integer("SELECT position FROM line_commits WHERE line_id = ? AND sha = ?", {line, hash});
  };

  // A hash fixes all its ancestors, so the newest commit that both have tells how the two lines lie.
  std::size_t shared = commits.size();
  std::optional<std::int64_t> fork;
  while (shared > 0 && !(fork = position_of(commits[shared - 1]))) {
    --shared;
  }
  const bool keeps_all = end == LineEnd::offered &&
                         connection.integer("SELECT 1 FROM lines WHERE id = ? AND id IN main_line AND swept", {line});
  const bool ends_at_fork =
      fork == connection.integer("SELECT max(position) FROM line_commits WHERE line_id = ?", {line});
  if ((shared < commits.size() || end == LineEnd::tip) && (ends_at_fork || !keeps_all)) {
    connection.run(R"(
      UPDATE cleared_tips SET shared_sha = ?2
      WHERE line_id = ?1 AND shared_sha IN (SELECT sha FROM line_commits WHERE line_id = ?1 AND (?3 IS NULL OR position > ?3)))",
                   {line, fork ? commits[shared - 1] : "", fork});
    connection.run("DELETE FROM line_commits WHERE line_id = ?1 AND (?2 IS NULL OR position > ?2)", {line, fork});
    place(commits.subspan(shared), fork.value_or(-1) + 1);
  }
  if (fork) {
    // A shallow clone that has been deepened reaches further back than before.
    const std::int64_t start = *fork + 1 - static_cast<std::int64_t>(shared);
    const auto stored_start = connection.integer("SELECT min(position) FROM line_commits WHERE line_id = ?", {line});
    place(commits.first(std::max<std::int64_t>(stored_start.value() - start, 0)), start);
  }
  connection.run(
      "UPDATE lines SET swept = max(swept, ?2), trunk = max(trunk, ?3) WHERE id = ?1 AND (swept < ?2 OR trunk < ?3)",
      {line, end != LineEnd::offered, is_trunk});
  transaction.commit();
}

void set_last_sweep(Store& store, const Series& series, const LastSweep& sweep) {
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);
  connection.run("REPLACE INTO line_sweeps VALUES (?, ?, ?, ?)",
                 {store_line(store), store_series(connection, series), sweep.tip, sweep.time});
  transaction.commit();
}

std::optional<LastSweep> find_last_sweep(const Store& store, const Series& series) {
  Connection& connection = store.for_reading();
  Rows row = connection.rows("SELECT tip_sha, time FROM line_sweeps WHERE line_id = ? AND series_id = ?",
                             {find_line(store), find_series(connection, series)});
  return row.next() ? std::optional(LastSweep{row.text(), row.integer()}) : std::nullopt;
}

void set_cleared_tip(Store& store, const Series& series, const ClearedTip& tip) {
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);
  connection.run("REPLACE INTO cleared_tips VALUES (?, ?, ?, ?, ?)",
                 {store_line(store), store_series(connection, series), tip.commit, tip.shared, tip.time});
  transaction.commit();
}

std::optional<ClearedTip> find_cleared_tip(const Store& store, const Series& series) {
  Connection& connection = store.for_reading();
  Rows row = connection.rows(R"(
    SELECT sha, shared_sha, time FROM cleared_tips JOIN series s ON s.id = series_id WHERE line_id = ? AND benchmark = ?
    ORDER BY series_id IS ? DESC, variant = ? DESC, time DESC LIMIT 1)",
                             {find_line(store), series.benchmark, find_series(connection, series), series.variant});
  return row.next() ? std::optional(ClearedTip{row.text(), row.text(), row.integer()}) : std::nullopt;
}

}  // namespace cubisect::db
