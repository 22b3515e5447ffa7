#include "harness/report/device.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/model/card_faults.hpp"
#include "harness/report/json.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"
#include "probes/device/health.hpp"
#include "probes/profile.hpp"

namespace cubisect::report {
namespace {

Cell bandwidth_cell(std::optional<double> bandwidth) {
  return bandwidth ? Cell(device::bandwidth_text(*bandwidth), *bandwidth) : Cell();
}

Cell size_cell(std::int64_t bytes) { return quantity_cell(static_cast<double>(bytes), probes::unit::bytes); }

std::optional<double> percent_of_peak(double bandwidth, const device::Card& card) {
  return card.peak() ? std::optional(100 * bandwidth / *card.peak()) : std::nullopt;
}

Json card_json(const device::Card& card) {
  return {{"card", card.uuid},
          {"model", card.model},
          {"pci", card.pci},
          {"arch", card.arch},
          {"multiprocessors", card.multiprocessors},
          {"memory_bytes", card.memory_bytes},
          {"l2_bytes", card.l2_bytes},
          {"bus_bits", card.bus_bits},
          {"memory_clock_khz", card.memory_clock_khz},
          {"ecc", card.ecc},
          {"peak", or_null(card.peak())}};
}

Json bench_json(const Benched& bench) {
  const device::Reading& reading = bench.reading;
  Json figures = Json::array();
  for (device::WaySummary& summary : device::summarise(reading, bench.past)) {
    std::ranges::sort(summary.figures, {}, &device::Figure::chunk);
    for (const auto& [way, chunk, bandwidth, correct] : summary.figures) {
      figures.push_back({{"test", way.test},
                         {"mode", way.mode},
                         {"blocks", way.blocks},
                         {"type", way.type},
                         {"bytes", way.bytes},
                         {"chunk", or_null(chunk)},
                         {"bandwidth", bandwidth},
                         {"percent_of_peak", or_null(percent_of_peak(bandwidth, reading.card))},
                         {"usual", or_null(summary.usual)},
                         {"correct", correct}});
    }
  }
  Json entry = card_json(reading.card);
  entry.update(Json{{"machine", bench.machine},
                    {"host", reading.host},
                    {"driver", reading.driver},
                    {"date", utc_time(reading.started)},
                    {"quick", reading.quick},
                    {"verdict", device::name_of(bench.judgement.verdict)},
                    {"faults", bench.judgement.faults},
                    {"disturbance", reading.disturbance.empty() ? Json() : Json(reading.disturbance)},
                    {"figures", figures}});
  return entry;
}

/// A row for each way: a large card has hundreds of chunks.
Table figure_table(const Benched& bench) {
  Table table{
      {"test", "mode", "blocks", "type", "size", "chunks", "bandwidth", "of peak", "slowest chunk", "usual", "data"}};
  for (const device::WaySummary& summary : device::summarise(bench.reading, bench.past)) {
    const auto& [way, figures, usual] = summary;
    const bool chunked = figures.front().chunk.has_value();
    const auto percent = percent_of_peak(summary.bandwidth(), bench.reading.card);
    table.rows.push_back({way.test, way.mode, way.blocks, way.type, size_cell(way.bytes),
                          chunked ? quantity_cell(static_cast<double>(figures.size()), probes::unit::count) : Cell(),
                          bandwidth_cell(summary.bandwidth()),
                          percent ? quantity_cell(*percent, probes::unit::percent) : Cell(),
                          chunked ? bandwidth_cell(figures.front().bandwidth) : Cell(), bandwidth_cell(usual),
                          std::ranges::all_of(figures, &device::Figure::correct) ? "correct" : "WRONG"});
  }
  return table;
}

std::string benches_csv(const std::vector<Benched>& benches) {
  Table all;
  for (const Benched& bench : benches) {
    Table table = figure_table(bench);
    all.headings = {"machine", "card", "verdict"};
    all.headings.insert(all.headings.end(), table.headings.begin(), table.headings.end());
    for (std::vector<Cell>& row : table.rows) {
      row.insert(row.begin(), {bench.machine, bench.reading.card.uuid, device::name_of(bench.judgement.verdict)});
      all.rows.push_back(row);
    }
  }
  return render(all, Format::csv);
}

std::string bench_text(const Benched& bench, Format format) {
  const device::Reading& reading = bench.reading;
  const auto peak = reading.card.peak();
  std::string text =
      paragraph(fmt::format("{}, peak {}: {}", card_name(reading), peak ? device::bandwidth_text(*peak) : "unknown",
                            device::name_of(bench.judgement.verdict)),
                format);
  text += (format == Format::table ? "\n" : "") + render(figure_table(bench), format);
  std::vector<std::string> notes = bench.judgement.faults;
  if (!reading.disturbance.empty()) {
    notes.push_back(reading.disturbance);
  }
  if (!bench.judgement.faults.empty()) {
    notes.push_back("  " + card_remedy(reading, bench.judgement));
  }
  text += notes.empty() ? "" : "\n";
  for (const std::string& note : notes) {
    text += paragraph(note, format);
  }
  return text;
}

}  // namespace

std::string render(const CardList& list, Format format) {
  Json entries = Json::array();
  Table table{{"model", "arch", "multiprocessors", "memory", "L2", "ECC", "peak", "driver", "PCI", "card"}};
  for (const device::Card& card : list.cards) {
    entries.push_back(card_json(card));
    table.rows.push_back({card.model, "sm_" + card.arch, quantity_cell(card.multiprocessors, probes::unit::count),
                          size_cell(card.memory_bytes), size_cell(card.l2_bytes), card.ecc ? "on" : "off",
                          bandwidth_cell(card.peak()), list.driver, card.pci, card.uuid});
  }
  return format == Format::json ? json_text({{"schema", 1}, {"driver", list.driver}, {"cards", entries}})
                                : render(table, format);
}

std::string render(const std::vector<Benched>& benches, Format format) {
  if (format == Format::csv) {
    return benches_csv(benches);
  }
  if (format == Format::json) {
    Json entries = Json::array();
    for (const Benched& bench : benches) {
      entries.push_back(bench_json(bench));
    }
    return json_text({{"schema", 1}, {"cards", entries}});
  }
  std::string text;
  for (const Benched& bench : benches) {
    text += (text.empty() ? "" : "\n") + bench_text(bench, format);
  }
  return text;
}

}  // namespace cubisect::report
