#include "db/connection.hpp"

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>
#include <fmt/format.h>
#include <sqlite3.h>

#include <array>
#include <bit>
#include <utility>

#include <SQLiteCpp/Backup.h>
#include "harness/base/error.hpp"

namespace cubisect::db {
namespace {

// Long enough for somebody's slow query to end: a run that cannot be stored is a lost build.
constexpr int busy_timeout_ms = 120'000;

constexpr std::size_t rows_to_a_statement = 32;
constexpr std::size_t most_remembered_ids = 20'000;

const char* remedy_for(int code) {
  switch (code & 0xff) {
    case SQLITE_BUSY:
      return "another program holds it; end its query or transaction, and run the same command again";
    case SQLITE_FULL:
      return "free some space and run the same command again; finished runs are kept";
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return "restore a snapshot (`cubisect export db`), or try `.recover` in sqlite3; a copy of a database in use "
             "needs its -journal file";
    case SQLITE_IOERR:
    case SQLITE_PROTOCOL:
      return "check the disk and your quota; if this file system has no working locks, give --db a local path";
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
    case SQLITE_PERM:
      return "check the rights to the file and its folder, or give another with --db";
    default:
      return "if its tables were not edited by hand, this is a bug in cubisect: please report it";
  }
}

[[noreturn]] void raise(const std::filesystem::path& path, const char* message, int code) {
  const std::string problem = fmt::format("database {}: {} (SQLite code {})", path.string(), message, code);
  const int kind = code & 0xff;
  // With these the file is right, and the same command may work later.
  const bool passing = kind == SQLITE_BUSY || kind == SQLITE_FULL || kind == SQLITE_IOERR;
  throw Error(problem, remedy_for(code), passing ? ErrorKind::site : ErrorKind::input);
}

std::string marks(std::size_t rows, std::size_t columns) {
  std::string text;
  for (std::size_t n = 0; n < rows * columns; ++n) {
    text += n == 0 ? "(?" : n % columns == 0 ? "), (?" : ", ?";
  }
  return text + ")";
}

/// Tells any two values apart.
struct KeyWriter {
  std::string& key;

  void operator()(std::monostate) const {}
  void operator()(auto number) const {
    key.append(std::bit_cast<std::array<char, sizeof number>>(number).data(), sizeof number);
  }
  void operator()(std::string_view text) const {
    (*this)(text.size());
    key += text;
  }
};

struct Binder {
  SQLite::Statement& statement;
  int index;

  void operator()(std::monostate) const { statement.bind(index); }
  void operator()(std::int64_t number) const { statement.bind(index, number); }
  void operator()(double number) const { statement.bind(index, number); }
  void operator()(std::string_view text) const { statement.bind(index, std::string(text)); }
};

}  // namespace

Rows::~Rows() { statement_.tryReset(); }

bool Rows::next() {
  column_ = 0;
  const int code = statement_.tryExecuteStep();
  if (code != SQLITE_ROW && code != SQLITE_DONE) {
    connection_.fail();
  }
  return code == SQLITE_ROW;
}

std::string Rows::text() { return statement_.getColumn(column_++).getString(); }
std::int64_t Rows::integer() { return statement_.getColumn(column_++).getInt64(); }
double Rows::real() { return statement_.getColumn(column_++).getDouble(); }

std::optional<std::int64_t> Rows::optional_integer() {
  const auto column = statement_.getColumn(column_++);
  return column.isNull() ? std::nullopt : std::optional(column.getInt64());
}

std::optional<double> Rows::optional_real() {
  const auto column = statement_.getColumn(column_++);
  return column.isNull() ? std::nullopt : std::optional(column.getDouble());
}

Connection::Connection(std::filesystem::path path, OpenMode mode) : path_(std::move(path)) {
  // Counting its memory has SQLite take a lock for each allocation.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  // An absolute path cannot be taken for ":memory:" or a URI.
  const std::string name = mode == OpenMode::temporary ? "" : std::filesystem::absolute(path_).string();
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (mode == OpenMode::existing ? 0 : SQLITE_OPEN_CREATE);
  try {
    database_ = std::make_unique<SQLite::Database>(name, flags, busy_timeout_ms);
  } catch (const SQLite::Exception& error) {
    raise(path_, error.what(), error.getErrorCode());
  }
  sqlite3_rollback_hook(handle(), [](void* self) { static_cast<Connection*>(self)->remembered_ids_.clear(); }, this);
  // The default cache of 2 MB is smaller than the indexes that one history reads.
  script("PRAGMA foreign_keys = ON; PRAGMA cache_size = -16384");
}

Connection::~Connection() = default;

Rows Connection::rows(std::string_view sql, Parameters parameters) { return bound(sql, parameters); }

Rows Connection::bound(std::string_view sql, std::span<const Parameter> parameters) {
  try {
    auto found = statements_.find(sql);
    if (found == statements_.end()) {
      found = statements_.emplace(sql, std::make_unique<SQLite::Statement>(*database_, std::string(sql))).first;
    }
    int index = 0;
    for (const Parameter& parameter : parameters) {
      std::visit(Binder{*found->second, ++index}, parameter.value);
    }
    return {*this, *found->second};
  } catch (const SQLite::Exception& error) {
    raise(path_, error.what(), error.getExtendedErrorCode());
  }
}

int Connection::run(std::string_view sql, Parameters parameters) {
  (void)rows(sql, parameters).next();
  return database_->getChanges();
}

std::int64_t Connection::insert(std::string_view sql, Parameters parameters) {
  run(sql, parameters);
  return database_->getLastInsertRowid();
}

std::optional<std::int64_t> Connection::integer(std::string_view sql, Parameters parameters) {
  Rows row = rows(sql, parameters);
  return row.next() ? row.optional_integer() : std::nullopt;
}

std::int64_t Connection::intern(std::string_view table, std::string_view columns, Parameters values) {
  return remembered_id(table, values, [&] {
    const std::string row = marks(1, values.size());
    const auto id = integer(fmt::format("SELECT id FROM {} WHERE ({}) = {}", table, columns, row), values);
    return id ? *id : insert(fmt::format("INSERT INTO {} ({}) VALUES {}", table, columns, row), values);
  });
}

void Connection::insert_rows(std::string_view start, std::size_t columns, std::span<const Parameter> values,
                             std::string_view end) {
  for (const std::size_t rows : {rows_to_a_statement, std::size_t{1}}) {
    const std::string sql = fmt::format("{} VALUES {} {}", start, marks(rows, columns), end);
    for (; values.size() >= rows * columns; values = values.subspan(rows * columns)) {
      (void)bound(sql, values.first(rows * columns)).next();
    }
  }
}

std::int64_t Connection::remembered_id(std::string_view table, Parameters values,
                                       const std::function<std::int64_t()>& find) {
  std::string key(table);
  for (const Parameter& parameter : values) {
    key += static_cast<char>(parameter.value.index());
    std::visit(KeyWriter{key}, parameter.value);
  }
  if (const auto known = remembered_ids_.find(key); known != remembered_ids_.end()) {
    return known->second;
  }
  const std::int64_t id = find();
  if (remembered_ids_.size() >= most_remembered_ids) {
    remembered_ids_.clear();
  }
  return remembered_ids_[std::move(key)] = id;
}

std::unique_ptr<Connection> Connection::temporary_copy() {
  auto copy = std::make_unique<Connection>(path_, OpenMode::temporary);
  try {
    if (const int code = SQLite::Backup(*copy->database_, *database_).executeStep(); code != SQLITE_DONE) {
      raise(path_, sqlite3_errstr(code), code);
    }
  } catch (const SQLite::Exception& error) {
    raise(path_, error.what(), error.getErrorCode());
  }
  return copy;
}

bool Connection::is_temporary() const { return database_->getFilename().empty(); }

void Connection::script(const std::string& sql) {
  if (database_->tryExec(sql) != SQLITE_OK) {
    fail();
  }
}

void Connection::fail() const { raise(path_, database_->getErrorMsg(), database_->getExtendedErrorCode()); }

sqlite3* Connection::handle() const { return database_->getHandle(); }

Transaction::Transaction(Connection& connection, Intent kind)
    : connection_(connection), outermost_(sqlite3_get_autocommit(connection.handle()) != 0) {
  if (outermost_) {
    // IMMEDIATE, because SQLite does not wait for a lock when a reader turns into a writer.
    connection_.run(kind == Intent::write ? "BEGIN IMMEDIATE" : "BEGIN");
  }
}

Transaction::~Transaction() {
  // After a commit, and after some faults such as a full disk, nothing is left to roll back.
  if (outermost_ && sqlite3_get_autocommit(connection_.handle()) == 0) {
    sqlite3_exec(connection_.handle(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

void Transaction::commit() {
  if (outermost_) {
    connection_.run("COMMIT");
  }
}

}  // namespace cubisect::db
