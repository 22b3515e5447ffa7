#include "db/commits.hpp"

#include "db/tables.hpp"

namespace cubisect::db {

void add_commits(Store& store, std::span<const Commit> commits) {
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);
  for (const Commit& commit : commits) {
    store_commit(connection, commit);
  }
  transaction.commit();
}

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
    SELECT c.sha, parents, time, subject, tags FROM known_commits c
    LEFT JOIN line_commits b ON b.line_id = ? AND b.sha = c.sha
    WHERE id IN (SELECT commit_id FROM points) ORDER BY position DESC, time DESC, id DESC LIMIT 1)",
                                      {find_line(store)});
  return row.next() ? std::optional(take_commit(row)) : std::nullopt;
}

}  // namespace cubisect::db
