#pragma once

#include <filesystem>
#include <span>

#include "db/connection.hpp"

// For this folder's own use: telling our files from others, and bringing them up to date.
namespace cubisect::db {

/// The texts of db/migrations/, in order. A database's `user_version` is the number of them that it has had.
[[nodiscard]] std::span<const char* const> migrations();

/// False for a missing or empty file; throws for anything else that is not ours. It only reads the header, since
/// SQLite may write to a database just to open it.
[[nodiscard]] bool holds_database(const std::filesystem::path& path);

[[nodiscard]] bool is_outdated(Connection& connection);

/// Applies what the database lacks, all or nothing, after copying it to `PATH.vN.bak`. Refuses a newer one.
void migrate(Connection& connection, std::span<const char* const> steps = migrations());

/// Writes a compact copy, which is `TARGET.SUFFIX` until it is complete and replaces `target`.
void copy_database(Connection& connection, const std::filesystem::path& target, const std::string& suffix);

}  // namespace cubisect::db
