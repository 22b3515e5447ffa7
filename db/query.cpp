#include "db/query.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <span>

#include "db/connection.hpp"
#include "harness/base/error.hpp"

// SQLiteCpp offers neither an authorizer nor the text after the first statement, so this file uses the C interface.
namespace cubisect::db {
namespace {

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

bool only_describes(const char* pragma, const char* argument) {
  constexpr std::array with_argument{"table_info",      "table_xinfo",      "table_list",
                                     "index_list",      "index_info",       "quick_check",
                                     "integrity_check", "foreign_key_list", "foreign_key_check"};
  constexpr std::array without{"user_version",   "application_id", "journal_mode",  "page_count",     "page_size",
                               "freelist_count", "database_list",  "function_list", "compile_options"};
  const auto is_it = [&](const char* name) { return sqlite3_stricmp(name, pragma) == 0; };
  return std::any_of(with_argument.begin(), with_argument.end(), is_it) ||
         (argument == nullptr && std::any_of(without.begin(), without.end(), is_it));
}

int authorize(void*, int action, const char* first, const char* second, const char*, const char*) {
  switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE:
      return SQLITE_OK;
    case SQLITE_FUNCTION:
      // Debian's SQLite lets SQL pass pointers to fts3_tokenizer.
      return sqlite3_stricmp(second, "load_extension") == 0 || sqlite3_stricmp(second, "fts3_tokenizer") == 0
                 ? SQLITE_DENY
                 : SQLITE_OK;
    case SQLITE_PRAGMA:
      return only_describes(first, second) ? SQLITE_OK : SQLITE_DENY;
    case SQLITE_UPDATE:
      // SQLite asks this of itself, and writes nothing, when it sets up a function such as json_each.
      return sqlite3_stricmp(first, "sqlite_master") == 0 ? SQLITE_OK : SQLITE_DENY;
    default:
      return SQLITE_DENY;
  }
}

/// While it lives, the connection can only read.
class ReadOnly {
 public:
  explicit ReadOnly(Connection& connection) : handle_(connection.handle()) {
    connection.script("PRAGMA query_only = ON");
    sqlite3_set_authorizer(handle_, authorize, nullptr);
  }
  ReadOnly(const ReadOnly&) = delete;
  ReadOnly& operator=(const ReadOnly&) = delete;
  ~ReadOnly() {
    sqlite3_set_authorizer(handle_, nullptr, nullptr);
    sqlite3_exec(handle_, "PRAGMA query_only = OFF", nullptr, nullptr, nullptr);
  }

 private:
  sqlite3* handle_;
};

[[noreturn]] void refuse() {
  throw Error("query is read-only, and this statement does more than read the database",
              "use SELECT; for a copy of the database, run `cubisect export db`");
}

[[noreturn]] void fail(const Connection& connection) {
  const int code = sqlite3_errcode(connection.handle());
  const std::string_view message = sqlite3_errmsg(connection.handle());
  if (code == SQLITE_AUTH || message.starts_with("not authorized") || message.starts_with("cannot modify")) {
    refuse();
  }
  if (code == SQLITE_ERROR || code == SQLITE_TOOBIG || code == SQLITE_MISMATCH) {
    throw Error(fmt::format("query: {}", message),
                "`cubisect query --help` lists the views; `cubisect query 'PRAGMA table_info(results)'` lists one's "
                "columns");
  }
  connection.fail();
}

Statement prepare_one(const Connection& connection, const std::string& sql) {
  sqlite3_stmt* handle = nullptr;
  const char* rest = nullptr;
  if (sqlite3_prepare_v2(connection.handle(), sql.c_str(), -1, &handle, &rest) != SQLITE_OK) {
    fail(connection);
  }
  Statement statement(handle, sqlite3_finalize);
  if (!statement) {
    throw Error("query holds no statement", "give one, such as: cubisect query 'SELECT * FROM results LIMIT 10'");
  }
  const int code = sqlite3_prepare_v2(connection.handle(), rest, -1, &handle, nullptr);
  if (const Statement second(handle, sqlite3_finalize); second || code != SQLITE_OK) {
    throw Error("query holds more than one statement", "run each on its own, or join them with WITH or UNION ALL");
  }
  // VACUUM is not put to the authorizer, and it returns no columns.
  if (sqlite3_column_count(statement.get()) == 0) {
    refuse();
  }
  return statement;
}

Value value_of(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  switch (type) {
    case SQLITE_NULL:
      return {};
    case SQLITE_INTEGER:
      return std::int64_t{sqlite3_column_int64(statement, column)};
    case SQLITE_FLOAT:
      return sqlite3_column_double(statement, column);
    default:
      const auto* data = static_cast<const unsigned char*>(sqlite3_column_blob(statement, column));
      const std::span bytes(data, sqlite3_column_bytes(statement, column));
      return type == SQLITE_TEXT ? std::string(bytes.begin(), bytes.end())
                                 : fmt::format("{:02x}", fmt::join(bytes, ""));
  }
}

}  // namespace

QueryResult run_query(const Store& store, const std::string& sql) {
  Connection& connection = store.for_reading();
  const ReadOnly read_only(connection);
  const Statement statement = prepare_one(connection, sql);
  const int columns = sqlite3_column_count(statement.get());
  QueryResult result;
  for (int column = 0; column < columns; ++column) {
    result.columns.emplace_back(sqlite3_column_name(statement.get(), column));
  }
  int code = SQLITE_OK;
  while ((code = sqlite3_step(statement.get())) == SQLITE_ROW) {
    std::vector<Value>& row = result.rows.emplace_back();
    row.reserve(columns);
    for (int column = 0; column < columns; ++column) {
      row.push_back(value_of(statement.get(), column));
    }
  }
  if (code != SQLITE_DONE) {
    fail(connection);
  }
  return result;
}

}  // namespace cubisect::db
