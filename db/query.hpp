#pragma once

#include <cstdint>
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
[[nodiscard]] QueryResult run_query(const Store& store, const std::string& sql);

}  // namespace cubisect::db
