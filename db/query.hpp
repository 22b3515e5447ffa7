#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "db/store.hpp"

namespace cubisect::db {

/// NULL, INTEGER, REAL or TEXT. A BLOB comes as hexadecimal text.
using Value = std::variant<std::monostate, std::int64_t, double, std::string>;

struct QueryResult {
  std::vector<std::string> columns;
  std::vector<std::vector<Value>> rows;
};

/// Runs one statement of the user's. It can read this database and do nothing else.
/// `poll` is called often while it runs; what it throws ends the query.
[[nodiscard]] QueryResult run_query(const Store& store, const std::string& sql, const std::function<void()>& poll = {});

}  // namespace cubisect::db
