#include "harness/report/reasons.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "harness/base/text.hpp"
#include "harness/report/fit.hpp"
#include "harness/report/json.hpp"
#include "harness/report/results.hpp"

namespace cubisect::report {
namespace {

std::vector<Cell> reason_row(const Reason& reason) {
  std::string label = name_of(reason.kind == ReasonKind::same_calls ? ReasonKind::calls : reason.kind);
  std::ranges::replace(label, '_', ' ');
  if (reason.kind == ReasonKind::machine_code || reason.kind == ReasonKind::same_machine_code) {
    return {"machine code", "", reason.before == reason.after ? "the same" : "changed", reason.remark};
  }
  if (reason.kind == ReasonKind::submodule) {
    return {label, short_hash(std::get<std::string>(reason.before)), short_hash(std::get<std::string>(reason.after)),
            reason.remark};
  }
  const auto cell = [&](const ReasonValue& value) {
    const auto* number = std::get_if<double>(&value);
    return number != nullptr ? quantity_cell(*number, reason.unit)
                             : Cell(reason.kind == ReasonKind::kernels || reason.kind == ReasonKind::shapes
                                        ? shortened(std::get<std::string>(value), name_width - 8)
                                        : std::get<std::string>(value));
  };
  return {label, cell(reason.before), cell(reason.after), reason.remark};
}

std::string phrase_of(const std::vector<Cell>& row) {
  const std::string& before = row[1].text;
  const std::string& after = row[2].text;
  if (before == after || row[0].text == "machine code") {
    return fmt::format("{} {}", row[0].text, after);
  }
  if (before.empty() || after.empty()) {
    return fmt::format("{} {} {}{}", row[0].text, before.empty() ? "added:" : "removed:", before, after);
  }
  return fmt::format("{} {} to {}", row[0].text, before, after);
}

Json json_value(const ReasonValue& value) {
  if (const auto* number = std::get_if<double>(&value)) {
    const auto whole = static_cast<std::int64_t>(*number);
    return static_cast<double>(whole) == *number ? Json(whole) : Json(*number);
  }
  return std::get<std::string>(value);
}

}  // namespace

std::vector<std::vector<Cell>> reason_rows(const std::vector<Reason>& reasons) {
  std::vector<std::vector<Cell>> rows;
  for (const Reason& reason : reasons) {
    // The occupancy's remark names the limiter, and what is excused is no cause.
    if (reason.kind != ReasonKind::limiter && reason.kind != ReasonKind::excused) {
      rows.push_back(reason_row(reason));
    }
  }
  return rows;
}

std::string reasons_in_a_line(const Finding& change) {
  std::vector<std::string> parts;
  std::string metric = change.metrics.front().metric;
  for (const Reason& reason : change.reasons) {
    for (const std::vector<Cell>& row : reason_rows({reason})) {
      const bool is_next = !reason.metric.empty() && std::exchange(metric, reason.metric) != reason.metric;
      parts.push_back((is_next ? shortened(metric_name(metric), name_width) + ": " : "") + phrase_of(row));
    }
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

Json reasons_json(const std::vector<Reason>& reasons, const std::optional<std::string>& understood) {
  Json list = Json::array();
  for (const Reason& reason : reasons) {
    list.push_back(
        {{"kind", name_of(reason.kind)}, {"before", json_value(reason.before)}, {"after", json_value(reason.after)}});
    if (understood && reason.metric != *understood) {
      list.back()["metric"] = reason.metric;
    }
  }
  return list;
}

Json reasons_json(const ReasonTable& table) {
  Json list = Json::array();
  for (const std::vector<ReasonValue>& row : table.rows) {
    Json& object = list.emplace_back();
    for (std::size_t column = 0; column < row.size(); ++column) {
      object[table.columns[column].key] = row[column] == ReasonValue("") ? Json() : json_value(row[column]);
    }
  }
  return list;
}

}  // namespace cubisect::report
