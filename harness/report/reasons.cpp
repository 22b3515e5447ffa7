#include "harness/report/reasons.hpp"
#include "harness/report/fit.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/report/json.hpp"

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
    return number != nullptr
               ? quantity_cell(*number, reason.unit)
               : Cell(reason.kind == ReasonKind::kernels ? shortened(std::get<std::string>(value), name_width - 8)
                                                         : std::get<std::string>(value));
  };
  return {label, cell(reason.before), cell(reason.after), reason.remark};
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
    // The occupancy's remark names the limiter.
    if (reason.kind != ReasonKind::limiter) {
      rows.push_back(reason_row(reason));
    }
  }
  return rows;
}

std::string reasons_in_a_line(const std::vector<Reason>& reasons) {
  std::vector<std::string> parts;
  for (const std::vector<Cell>& row : reason_rows(reasons)) {
    const std::string& before = row[1].text;
    const std::string& after = row[2].text;
    if (before == after || row[0].text == "machine code") {
      parts.push_back(fmt::format("{} {}", row[0].text, after));
    } else if (before.empty() || after.empty()) {
      parts.push_back(fmt::format("{} {} {}{}", row[0].text, before.empty() ? "added:" : "removed:", before, after));
    } else {
      parts.push_back(fmt::format("{} {} to {}", row[0].text, before, after));
    }
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

Json reasons_json(const std::vector<Reason>& reasons) {
  Json list = Json::array();
  for (const Reason& reason : reasons) {
    list.push_back(
        {{"kind", name_of(reason.kind)}, {"before", json_value(reason.before)}, {"after", json_value(reason.after)}});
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
