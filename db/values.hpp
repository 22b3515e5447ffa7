#pragma once

#include <string>
#include <vector>

#include "db/store.hpp"

// What `bisect --over` stores beside its findings.
namespace cubisect::db {

/// Only a list tells the order of its values. They hold no comma.
void save_value_list(Store& store, const std::string& name, const std::vector<std::string>& values);

[[nodiscard]] std::vector<std::vector<std::string>> read_value_lists(const Store& store, const std::string& name);

/// Even one that is accepted: whoever replaces it hands that on.
void dismiss_value_step(Store& store, const std::string& id);

}  // namespace cubisect::db
