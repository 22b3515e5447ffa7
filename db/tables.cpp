#include "db/tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <sstream>
#include "db/results.hpp"
#include "harness/base/digest.hpp"
#include "harness/base/secrets.hpp"

namespace cubisect::db {
namespace {

/// An environment that is stored without its secrets has this entry, so that it keeps its hash wherever it is copied.
constexpr const char* whole_hash = "hash_with_secrets";

}  // namespace

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    parts.push_back(part);
  }
  return parts;
}

std::optional<Id> find_line(const Store& store) {
  return store.branch() ? store.for_reading().integer("SELECT id FROM lines WHERE branch = ?", {store.branch()})
                        : store.for_reading().integer("SELECT id FROM main_line");
}

Id store_line(Store& store) {
  Connection& connection = store.for_writing();
  const auto id = find_line(store);
  return id ? *id : connection.insert("INSERT INTO lines (branch) VALUES (?)", {store.branch().value_or("")});
}

std::string environment_hash(const Environment& environment) {
  if (const auto known = environment.find(whole_hash); known != environment.end()) {
    return known->second;
  }
  std::string text;
  for (const auto& [name, value] : environment) {
    text += joined_key({name, value});
  }
  return digest(text);
}

std::string random_uid(Connection& connection) {
  Rows row = connection.rows("SELECT lower(hex(randomblob(16)))");
  (void)row.next();
  return row.text();
}

Id store_series(Connection& connection, const Series& series) {
  return connection.intern("series", "benchmark, variant, profiler, machine, config",
                           {series.benchmark, series.variant, series.profiler, series.machine, series.config});
}

Id store_commit(Connection& connection, const Commit& commit) {
  connection.run(R"(
    INSERT INTO known_commits (sha, parents, time, subject, tags) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (sha) DO UPDATE
    SET parents = excluded.parents, time = excluded.time, subject = excluded.subject, tags = excluded.tags
    WHERE excluded.time != 0 AND (parents, time, tags) != (excluded.parents, excluded.time, excluded.tags))",
                 {commit.hash, fmt::to_string(fmt::join(commit.parents, " ")), commit.date, commit.subject,
                  fmt::to_string(fmt::join(commit.tags, " "))});
  return connection.integer("SELECT id FROM known_commits WHERE sha = ?", {commit.hash}).value();
}

Id store_environment(Connection& connection, const Environment& environment) {
  const std::string hash = environment_hash(environment);
  if (const auto id = connection.integer("SELECT id FROM environment_hashes WHERE hash = ?", {hash})) {
    return *id;
  }
  const Id id = connection.insert("INSERT INTO environment_hashes (hash) VALUES (?)", {hash});
  Environment shown = environment;
  for (auto& [name, value] : shown) {
    value = without_secrets(value);
  }
  if (shown != environment) {
    shown[whole_hash] = hash;
  }
  for (const auto& [name, value] : shown) {
    connection.run("INSERT INTO environment_values VALUES (?, ?, ?)", {id, name, value});
  }
  return id;
}

std::optional<Id> find_series(Connection& connection, const Series& series) {
  return connection.integer(
      "SELECT id FROM series WHERE (benchmark, variant, profiler, machine, config) = (?, ?, ?, ?, ?)",
      {series.benchmark, series.variant, series.profiler, series.machine, series.config});
}

Environment load_environment(Connection& connection, const std::string& hash) {
  Environment environment;
  for (Rows row = connection.rows("SELECT name, value FROM environments WHERE environment = ?", {hash}); row.next();) {
    std::string name = row.text();
    environment.emplace(std::move(name), row.text());
  }
  return environment;
}

// The elements of a braced list are evaluated in order.
Series take_series(Rows& row) { return {row.text(), row.text(), row.text(), row.text(), row.text()}; }
Commit take_commit(Rows& row) {
  return {row.text(), split(row.text(), ' '), row.integer(), row.text(), split(row.text(), ' ')};
}
Failure take_failure(Rows& row) { return {row.text(), row.text(), row.text(), row.integer()}; }

}  // namespace cubisect::db
