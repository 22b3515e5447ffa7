#pragma once

#include <memory>
#include <string>

#include "db/store.hpp"
#include "harness/model/explanation.hpp"
#include "harness/model/finding.hpp"

namespace cubisect::db {

/// Files it for the change between `base` and `commit`, unless one that got further is there.
void save_explanation(Store& store, const std::string& base, const std::string& commit, const Explanation& explanation);

/// That of its two commits, or of the culprit inside the merge that it is filed under. Null for none.
[[nodiscard]] std::shared_ptr<const Explanation> find_explanation(const Store& store, const Finding& finding);

void merge_explanations(Store& store, const Store& other);

}  // namespace cubisect::db
