#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "db/connection.hpp"
#include "db/records.hpp"

// For this folder's own use: records to rows and back, inside the caller's transaction.
namespace cubisect::db {

using Id = std::int64_t;

/// The number of measurements that share a block of the `medians` table. The views hold it too.
inline constexpr Id block_size = 16;

/// 32 hexadecimal digits: random, or the same wherever the parts are.
[[nodiscard]] std::string random_uid(Connection& connection);
[[nodiscard]] std::string derived_uid(std::initializer_list<std::string_view> parts);

/// Each returns the id of the row, which is added if need be.
Id store_series(Connection& connection, const Series& series);
Id store_commit(Connection& connection, const Commit& commit);
Id store_environment(Connection& connection, const Environment& environment);

[[nodiscard]] std::optional<Id> find_series(Connection& connection, const Series& series);
[[nodiscard]] Environment load_environment(Connection& connection, const std::string& hash);

/// Takes the columns benchmark, variant, profiler, machine, config.
[[nodiscard]] Series take_series(Rows& row);
/// Takes the columns sha, parents, time, subject, tags.
[[nodiscard]] Commit take_commit(Rows& row);
/// Takes the columns stage, message, log_tail, time.
[[nodiscard]] Failure take_failure(Rows& row);

[[nodiscard]] const char* name_of(probes::Better better);
[[nodiscard]] probes::Better better_named(std::string_view name);

}  // namespace cubisect::db
