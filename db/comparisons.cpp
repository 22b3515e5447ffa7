#include "db/comparisons.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iterator>
#include <sstream>

#include "db/runs.hpp"

namespace cubisect::db {

Search begin_search(Store& store, const std::string& key, UnixTime now) {
  Connection& connection = store.for_writing();
  // Whoever runs a search holds its lock, which ends with the process, however that ends.
  const auto claim = [&](const Search& search) {
    return store.try_lock(static_cast<std::uint32_t>(std::stoul(digest(search.id).substr(0, 8), nullptr, 16)));
  };
  Transaction transaction(connection, Transaction::Intent::write);
  for (Rows row = connection.rows(
           "SELECT uid, started FROM searches WHERE key = ? AND finished IS NULL ORDER BY started DESC", {key});
       row.next();) {
    if (Search open{.id = row.text(), .started = row.integer(), .resumed = true}; claim(open)) {
      return open;
    }
  }
  Search search{.started = now};
  while (search.id.empty() || !claim(search)) {
    search.id = random_uid(connection);
  }
  connection.run("INSERT INTO searches VALUES (?, ?, ?, NULL)", {search.id, key, now});
  transaction.commit();
  return search;
}

void finish_search(Store& store, const std::string& id, UnixTime now) {
  store.for_writing().run("UPDATE searches SET finished = ? WHERE uid = ?", {now, id});
  store.for_writing().run("DELETE FROM facts WHERE name LIKE 'guide ' || ? || ' %'", {id});
}

void keep_chances(Store& store, const Search& search, const std::string& key, const Inspection& found) {
  set_fact(store, fmt::format("guide {} {}", search.id, key),
           fmt::format("{:d} {}", found.is_crowded, fmt::join(found.chances, " ")));
}

std::optional<Inspection> find_chances(const Store& store, const Search& search, const std::string& key) {
  std::istringstream text(find_fact(store, fmt::format("guide {} {}", search.id, key)).value_or(""));
  Inspection found;
  if (!(text >> found.is_crowded)) {
    return std::nullopt;
  }
  found.chances.assign(std::istream_iterator<double>(text), {});
  return found;
}

std::string begin_comparison(Store& store, const PairRecord& comparison) {
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);
  std::string uid = comparison.id.empty() ? random_uid(connection) : comparison.id;
  connection.run("INSERT OR IGNORE INTO comparisons VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 {uid, store_series(connection, comparison.series), comparison.key, comparison.search,
                  comparison.base.commit, comparison.base.key, comparison.head.commit, comparison.head.key,
                  store_environment(connection, comparison.environment), comparison.host, comparison.gpu,
                  comparison.started, comparison.finished});
  transaction.commit();
  return uid;
}

void finish_comparison(Store& store, const std::string& id) {
  store.for_writing().run("UPDATE comparisons SET finished = 1 WHERE uid = ?", {id});
}

std::vector<PairRecord> find_comparisons(const Store& store, const Series& series, const std::string& key,
                                         const std::optional<std::string>& search) {
  Connection& connection = store.for_reading();
  std::vector<PairRecord> found;
  Rows row = connection.rows(R"(
    SELECT search_uid, base_sha, base_key, head_sha, head_key, e.hash, host, gpu, started, finished, uid
    FROM comparisons c JOIN environment_hashes e ON e.id = environment_id
    WHERE series_id = ?1 AND key = ?2 AND (?3 IS NULL OR search_uid = ?3) ORDER BY started DESC, c.id DESC)",
                             {find_series(connection, series), key, search});
  while (row.next()) {
    found.push_back({.series = series,
                     .key = key,
                     .search = row.text(),
                     .base = {row.text(), row.text()},
                     .head = {row.text(), row.text()},
                     .environment = load_environment(connection, row.text()),
                     .host = row.text(),
                     .gpu = row.text(),
                     .started = row.integer(),
                     .finished = row.boolean(),
                     .id = row.text()});
  }
  return found;
}

std::vector<double> paired_ratios(const Store& store, const Series& series, const std::string& metric,
                                  UnixTime before) {
  Connection& connection = store.for_reading();
  Rows row = connection.rows(R"(
    SELECT avg(iif(side = 'head', value, NULL)) / avg(iif(side = 'base', value, NULL)) AS ratio
    FROM (SELECT id FROM comparisons WHERE series_id = ?1 AND finished AND base_sha != head_sha AND started <= ?3
          ORDER BY id DESC LIMIT 30) c
    CROSS JOIN run_log r ON comparison_id = c.id
    CROSS JOIN run_values ON run_id = r.id AND metric_id = (SELECT id FROM metrics WHERE series_id = ?1 AND path = ?2)
    GROUP BY c.id HAVING ratio > 0)",
                             {find_series(connection, series), metric, before});
  std::vector<double> ratios;
  while (row.next()) {
    ratios.push_back(row.real());
  }
  return ratios;
}

std::vector<Run> comparison_runs(const Store& store, const std::string& id) {
  return load_runs(
      store.for_reading(),
      "SELECT r.id FROM comparisons c JOIN run_log r ON comparison_id = c.id WHERE c.uid = ? ORDER BY turn, r.id",
      {id});
}

}  // namespace cubisect::db
