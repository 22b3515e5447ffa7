#include "db/schema.hpp"

#include <fmt/format.h>

#include <array>
#include <fstream>
#include <string_view>

namespace cubisect::db {
namespace {

namespace fs = std::filesystem;

// The header holds the application id as four bytes, most significant first.
constexpr std::int32_t application_id = 0x43756269;
constexpr std::string_view application_id_bytes = "Cubi";
constexpr std::size_t application_id_offset = 68;

constexpr std::array migration_texts{
#include "harness/base/error.hpp"
#include "migrations.inc"
};

std::int64_t checked_version(Connection& connection, std::int64_t newest) {
  const std::int64_t version = connection.integer("PRAGMA user_version").value();
  if (version < 0 || version > newest) {
    throw Error(fmt::format("database {} is from a newer cubisect: its schema is version {}, and this one knows {}",
                            connection.path().string(), version, newest),
                "upgrade cubisect, or give another file with --db; nothing was changed");
  }
  return version;
}

}  // namespace

std::span<const char* const> migrations() { return migration_texts; }

bool holds_database(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::not_found) {
    return false;
  }
  if (!error && !fs::is_regular_file(status)) {
    throw Error(fmt::format("database {} is not a file", path.string()), "give --db a file, such as results.db");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw Error(fmt::format("database {} cannot be read: {}", path.string(), std::generic_category().message(errno)),
                "check the rights to the file and its folder, or give another with --db");
  }
  std::string header(100, '\0');
  file.read(header.data(), std::ssize(header));
  if (file.gcount() == 0) {
    return false;
  }
  const bool is_sqlite = header.starts_with("SQLite format 3");
  if (!is_sqlite || header.compare(application_id_offset, application_id_bytes.size(), application_id_bytes) != 0) {
    throw Error(fmt::format("{} is not a cubisect database: it is {}", path.string(),
                            is_sqlite ? "another program's SQLite file" : "no SQLite file"),
                "give another file with --db or CUBISECT_DB; nothing was changed");
  }
  return true;
}

bool is_outdated(Connection& connection) {
  const std::int64_t version = checked_version(connection, std::ssize(migration_texts));
  return version > 0 && version < std::ssize(migration_texts);
}

void migrate(Connection& connection, std::span<const char* const> steps) {
  const std::int64_t newest = std::ssize(steps);
  if (checked_version(connection, newest) == newest) {
    return;
  }
  Transaction transaction(connection, Transaction::Intent::write);
  // Another process may have migrated while we waited for the lock.
  const std::int64_t version = checked_version(connection, newest);
  if (version > 0 && version < newest && !connection.is_temporary()) {
    // VACUUM cannot run inside a transaction. Our lock keeps writers out while a second connection reads.
    Connection reader(connection.path(), Connection::OpenMode::existing);
    copy_database(reader, fmt::format("{}.v{}.bak", connection.path().string(), version), "partial");
  }
  for (const char* step : steps.subspan(version)) {
    connection.script(step);
  }
  connection.script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, newest));
  transaction.commit();
}

void copy_database(Connection& connection, const fs::path& target, const std::string& suffix) {
  const fs::path partial = fmt::format("{}.{}", fs::absolute(target).string(), suffix);
  std::error_code error;
  fs::remove(partial.string() + "-journal", error);
  fs::remove(partial, error);
  try {
    connection.run("VACUUM INTO ?", {partial.string()});
  } catch (const Error&) {
    fs::remove(partial, error);
    throw;
  }
  fs::rename(partial, target, error);
  if (error) {
    const std::string cause = error.message();
    fs::remove(partial, error);
    throw Error(fmt::format("{} cannot be written: {}", target.string(), cause), "choose another file");
  }
}

}  // namespace cubisect::db
