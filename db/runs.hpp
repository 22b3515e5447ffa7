#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "db/tables.hpp"

// For this folder's own use: a Run to rows and back, inside the caller's transaction.
namespace cubisect::db {

/// The rows that a run is filed under.
struct Filing {
  Id series = 0;
  Id commit = 0;
  Id environment = 0;
  Id measurement = 0;
  bool trial = false;
};

/// What the `content` columns hold.
[[nodiscard]] const std::string& content_of(const Measurement& measurement);

/// Finds or adds the measurement's rows. Leaves `commit` and `trial`, which differ between its runs.
[[nodiscard]] Filing store_measurement(Connection& connection, const Measurement& measurement);

[[nodiscard]] bool has_run(Connection& connection, const std::string& uid);

/// Leaves the medians to `refresh_medians`. `file` is the one that it was imported from.
void insert_run(Connection& connection, const Filing& filing, const std::string& uid, const Run& run,
                const std::string& file = "");

/// A measurement keeps only those of its first run.
void insert_stage_pictures(Connection& connection, Id measurement, Id run, const probes::Profile& profile);
[[nodiscard]] std::map<std::string, std::string> load_stage_pictures(Connection& connection, Id run);

void refresh_medians(Connection& connection, Id measurement);

[[nodiscard]] Run load_run(Connection& connection, Id run);

/// The runs whose ids a query gives.
[[nodiscard]] std::vector<Run> load_runs(Connection& connection, std::string_view sql, Parameters parameters);

}  // namespace cubisect::db
