#include "db/device.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "db/tables.hpp"

namespace cubisect::db {

void add_device_reading(Store& store, const std::string& machine, const device::Reading& reading,
                        const device::Judgement& judgement, bool accepted) {
  Connection& connection = store.for_writing();
  Transaction transaction(connection, Transaction::Intent::write);
  const Id id = connection.insert(
      "INSERT INTO device_log VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {random_uid(connection), machine, reading.host, reading.card.uuid, reading.card.model, reading.driver,
       reading.started, reading.quick, reading.card.peak(), reading.disturbance, device::name_of(judgement.verdict),
       fmt::format("{}", fmt::join(judgement.faults, "; ")), accepted});
  int ordinal = 0;
  for (const auto& [way, chunk, bandwidth, correct] : reading.figures) {
    connection.run("INSERT INTO device_figures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                   {id, ordinal++, way.test, way.mode, way.blocks, way.type, way.bytes, chunk, bandwidth, correct});
  }
  transaction.commit();
}

device::Past read_device_past(const Store& store) {
  Rows row = store.for_reading().rows(R"(
    WITH restarts AS MATERIALIZED (SELECT card, model, started, id FROM device_log WHERE accepted)
    SELECT card, model, test, mode, blocks, type, bytes, max(bandwidth)
    FROM device_log r CROSS JOIN device_figures ON reading_id = r.id
    WHERE verdict = 'healthy'
      AND NOT EXISTS (SELECT 1 FROM restarts a
                      WHERE (a.card, a.model) = (r.card, r.model) AND (a.started, a.id) > (r.started, r.id))
    GROUP BY card, model, test, mode, blocks, type, bytes)");
  device::Past past;
  while (row.next()) {
    past.push_back(
        {row.text(), row.text(), {row.text(), row.text(), row.text(), row.text(), row.integer()}, row.real()});
  }
  return past;
}

}  // namespace cubisect::db
