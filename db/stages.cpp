#include "db/stages.hpp"

#include "db/runs.hpp"

// Pictures are notes of a measurement's first run: a kernel's name, and then its picture.
namespace cubisect::db {

void insert_stage_pictures(Connection& connection, Id measurement, Id run, const probes::Profile& profile) {
  if (profile.stage_pictures.empty() || connection.integer(R"(
        SELECT 1 FROM run_log JOIN run_notes ON run_id = id WHERE measurement_id = ? AND kind = 'stage_picture')",
                                                           {measurement})) {
    return;
  }
  int ordinal = 0;
  for (const auto& [kernel, picture] : profile.stage_pictures) {
    connection.run("INSERT INTO run_notes VALUES (?1, 'stage_kernel', ?2, ?3), (?1, 'stage_picture', ?2, ?4)",
                   {run, ordinal++, kernel, picture});
  }
}

std::map<std::string, std::string> load_stage_pictures(Connection& connection, Id run) {
  std::map<std::string, std::string> pictures;
  Rows row = connection.rows(R"(
    SELECT k.text, p.text FROM run_notes k JOIN run_notes p USING (run_id, ordinal)
    WHERE run_id = ? AND k.kind = 'stage_kernel' AND p.kind = 'stage_picture')",
                             {run});
  while (row.next()) {
    std::string kernel = row.text();
    pictures.emplace(std::move(kernel), row.text());
  }
  return pictures;
}

std::optional<UnixTime> last_run_time(const Store& store, const Series& series) {
  Connection& connection = store.for_reading();
  return connection.integer("SELECT time FROM points WHERE series_id = ? ORDER BY time DESC LIMIT 1",
                            {find_series(connection, series)});
}

std::map<std::string, std::string> read_stage_pictures(const Store& store, const Series& series,
                                                       const std::string& commit) {
  Connection& connection = store.for_reading();
  const auto run = connection.integer(R"(
    SELECT r.id FROM points p
    JOIN known_commits c ON c.id = p.commit_id
    JOIN run_log r ON r.measurement_id = p.measurement_id
    JOIN run_notes ON run_id = r.id AND kind = 'stage_picture'
    WHERE p.series_id = ? AND c.sha = ? ORDER BY p.time DESC LIMIT 1)",
                                      {find_series(connection, series), commit});
  return run ? load_stage_pictures(connection, *run) : std::map<std::string, std::string>();
}

}  // namespace cubisect::db
