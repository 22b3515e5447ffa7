#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

#include "harness/base/error.hpp"

struct sqlite3;

namespace SQLite {
class Database;
class Statement;
}  // namespace SQLite

// For this folder's own use: SQLiteCpp, with statements prepared once and faults turned into our Error.
namespace cubisect::db {

/// A value for a `?`. Text is borrowed until the call returns.
struct Parameter {
  Parameter(std::nullopt_t) {}
  Parameter(std::integral auto number) : value(static_cast<std::int64_t>(number)) {}
  Parameter(double number) : value(number) {}
  Parameter(const char* text) : value(std::string_view(text)) {}
  Parameter(std::string_view text) : value(text) {}
  Parameter(const std::string& text) : value(std::string_view(text)) {}
  template <typename T>
  Parameter(const std::optional<T>& maybe) : Parameter(maybe ? Parameter(*maybe) : Parameter(std::nullopt)) {}

  std::variant<std::monostate, std::int64_t, double, std::string_view> value;
};

using Parameters = std::initializer_list<Parameter>;

class Connection;

/// Walks a statement's rows. Each call of `text`, `integer` and the like takes the next column.
class Rows {
 public:
  Rows(const Connection& connection, SQLite::Statement& statement) : connection_(connection), statement_(statement) {}
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows();

  [[nodiscard]] bool next();

  std::string text();
  std::int64_t integer();
  double real();
  bool boolean() { return integer() != 0; }
  std::optional<std::int64_t> optional_integer();
  std::optional<double> optional_real();

 private:
  const Connection& connection_;
  SQLite::Statement& statement_;
  int column_ = 0;
};

class Connection {
 public:
  enum class OpenMode { existing, create, temporary };

  /// Opens for writing where the file allows it, since even a reader may have to roll back a killed writer's journal.
  Connection(std::filesystem::path path, OpenMode mode);
  ~Connection();

  /// The same text must not be walked twice at once.
  [[nodiscard]] Rows rows(std::string_view sql, Parameters parameters = {});
  /// Returns the number of rows changed.
  int run(std::string_view sql, Parameters parameters = {});
  /// Returns the new row's id.
  std::int64_t insert(std::string_view sql, Parameters parameters);
  /// The first column of the first row, if there is one and it is not NULL.
  [[nodiscard]] std::optional<std::int64_t> integer(std::string_view sql, Parameters parameters = {});
  /// The id of the row with these values in these columns, which is added if need be. It must never be deleted.
  std::int64_t intern(std::string_view table, std::string_view columns, Parameters values);
  /// Runs `start VALUES (…), (…) end` for many rows, of so many columns each. A statement for each would be far slower.
  void insert_rows(std::string_view start, std::size_t columns, std::span<const Parameter> values,
                   std::string_view end = "");
  /// Asks `find` only once for a row that is never changed or deleted, unless a transaction is rolled back.
  std::int64_t remembered_id(std::string_view table, Parameters values, const std::function<std::int64_t()>& find);
  /// The same rows, in a file that goes with its connection.
  [[nodiscard]] std::unique_ptr<Connection> temporary_copy();
  [[nodiscard]] bool is_temporary() const;

  /// Several statements.
  void script(const std::string& sql);

  /// Throws the Error for the connection's last fault.
  [[noreturn]] void fail() const;
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] sqlite3* handle() const;

 private:
  [[nodiscard]] Rows bound(std::string_view sql, std::span<const Parameter> parameters);

  std::filesystem::path path_;
  std::unordered_map<std::string, std::int64_t> remembered_ids_;  ///< Outlives `database_`, whose hook clears it.
  std::unique_ptr<SQLite::Database> database_;
  std::map<std::string, std::unique_ptr<SQLite::Statement>, std::less<>> statements_;
};

/// Rolls back unless committed. For reading, it makes several statements see one state.
/// Inside another, it leaves both to that one.
class Transaction {
 public:
  enum class Intent { read, write };

  Transaction(Connection& connection, Intent kind);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  Connection& connection_;
  bool outermost_;
};

}  // namespace cubisect::db
