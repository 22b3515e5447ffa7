#pragma once

#include <map>
#include <optional>
#include <string>

#include "db/store.hpp"
#include "harness/model/run.hpp"

namespace cubisect::db {

/// When a commit of the series last got a result; nothing if none has.
[[nodiscard]] std::optional<UnixTime> last_run_time(const Store& store, const Series& series);

/// By kernel, from the commit's newest measurement.
[[nodiscard]] std::map<std::string, std::string> read_stage_pictures(const Store& store, const Series& series,
                                                                     const std::string& commit);

}  // namespace cubisect::db
