#include "db/values.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/base/text.hpp"

namespace cubisect::db {

void save_value_list(Store& store, const std::string& name, const std::vector<std::string>& values) {
  const std::string list = fmt::to_string(fmt::join(values, ","));
  store.for_writing().run("INSERT OR IGNORE INTO facts VALUES ('over ' || ?1 || '=' || ?2, ?2)", {name, list});
}

std::vector<std::vector<std::string>> read_value_lists(const Store& store, const std::string& name) {
  std::vector<std::vector<std::string>> lists;
  Rows row = store.for_reading().rows("SELECT value FROM facts WHERE name = 'over ' || ? || '=' || value", {name});
  while (row.next()) {
    lists.push_back(split(row.text(), ','));
  }
  return lists;
}

void dismiss_value_step(Store& store, const std::string& id) {
  store.for_writing().run("UPDATE change_log SET state = 'dismissed' WHERE uid = ?", {id});
}

}  // namespace cubisect::db
