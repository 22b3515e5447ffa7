#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "db/connection.hpp"
#include "db/store.hpp"
#include "harness/model/run.hpp"

// For this folder's own use: records to rows and back, inside the caller's transaction.
namespace cubisect::db {

using Id = std::int64_t;

/// The number of measurements that share a block of the `medians` table. The views hold it too.
inline constexpr Id block_size = 16;

/// 32 hexadecimal digits.
[[nodiscard]] std::string random_uid(Connection& connection);

/// Each returns the id of the row, which is added if need be.
Id store_series(Connection& connection, const Series& series);
Id store_commit(Connection& connection, const Commit& commit);
Id store_environment(Connection& connection, const Environment& environment);

/// The line that the store follows.
Id store_line(Store& store);
[[nodiscard]] std::optional<Id> find_line(const Store& store);

[[nodiscard]] std::optional<Id> find_series(Connection& connection, const Series& series);
[[nodiscard]] Environment load_environment(Connection& connection, const std::string& hash);

/// The parts of a column that holds a list.
[[nodiscard]] std::vector<std::string> split(const std::string& text, char separator);

/// Takes the columns benchmark, variant, profiler, machine, config.
[[nodiscard]] Series take_series(Rows& row);
/// Takes the columns sha, parents, time, subject, tags.
[[nodiscard]] Commit take_commit(Rows& row);
/// Takes the columns stage, message, log_tail, time.
[[nodiscard]] Failure take_failure(Rows& row);

/// The value of an enum whose `names` are in its order.
template <typename Enum>
[[nodiscard]] Enum named(const auto& names, std::string_view name) {
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

/// In the order of probes::Better.
inline constexpr std::array better_names{"neither", "lower", "higher"};

}  // namespace cubisect::db
