#include "db/commits.hpp"

#include "db/tables.hpp"

namespace cubisect::db {
namespace {

std::optional<std::int64_t> position_of(Connection& connection, const std::string& hash) {
  return connection.integer("SELECT position FROM branch WHERE sha = ?", {hash});
}

void place(Connection& connection, std::span<const std::string> hashes, std::int64_t position) {
  for (const std::string& hash : hashes) {
    connection.run("REPLACE INTO branch VALUES (?, ?)", {position++, hash});
  }
}

}  // namespace

void add_commits(Store& store, std::span<const Commit> commits) {
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);
  for (const Commit& commit : commits) {
    store_commit(connection, commit);
  }
  transaction.commit();
}

void set_branch(Store& store, std::span<const std::string> line, LineEnd end) {
  if (line.empty()) {
    return;
  }
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);

  // A hash fixes all its ancestors, so the newest commit that both have tells how the two lines lie.
  std::size_t shared = line.size();
  std::optional<std::int64_t> fork;
  while (shared > 0 && !(fork = position_of(connection, line[shared - 1]))) {
    --shared;
  }
  if (!fork) {
    connection.run("DELETE FROM branch");
    place(connection, line, 0);
  } else {
    if (shared < line.size() || end == LineEnd::tip) {
      connection.run("DELETE FROM branch WHERE position > ?", {*fork});
      place(connection, line.subspan(shared), *fork + 1);
    }
    // A shallow clone that has been deepened reaches further back than before.
    const std::int64_t start = *fork + 1 - static_cast<std::int64_t>(shared);
    const std::int64_t stored_start = connection.integer("SELECT min(position) FROM branch").value();
    if (start < stored_start) {
      place(connection, line.first(stored_start - start), start);
    }
  }
  transaction.commit();
}

bool has_branch(const Store& store) { return store.for_reading().integer("SELECT 1 FROM branch LIMIT 1").has_value(); }

std::vector<Commit> find_commits(const Store& store, const std::string& tag_or_prefix) {
  std::vector<Commit> found;
  if (tag_or_prefix.empty()) {
    return found;
  }
  for (const char* condition : {"instr(' ' || tags || ' ', ' ' || ?1 || ' ')",  //
                                "sha >= lower(?1) AND sha < lower(?1) || 'g'"}) {
    const auto sql = std::string("SELECT sha, parents, time, subject, tags FROM known_commits WHERE ") + condition;
    for (Rows row = store.for_reading().rows(sql, {tag_or_prefix}); row.next();) {
      found.push_back(take_commit(row));
    }
    if (!found.empty()) {
      break;
    }
  }
  return found;
}

std::optional<Commit> newest_measured_commit(const Store& store) {
  Rows row = store.for_reading().rows(R"(
    SELECT sha, parents, time, subject, tags FROM known_commits LEFT JOIN branch USING (sha)
    WHERE id IN (SELECT commit_id FROM points) ORDER BY position DESC, time DESC, id DESC LIMIT 1)");
  return row.next() ? std::optional(take_commit(row)) : std::nullopt;
}

}  // namespace cubisect::db
