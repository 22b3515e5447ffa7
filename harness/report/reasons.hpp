#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "harness/model/finding.hpp"
#include "harness/model/reason_table.hpp"
#include "harness/report/table.hpp"

namespace cubisect::report {

/// Rows of what, before, after and a remark.
[[nodiscard]] std::vector<std::vector<Cell>> reason_rows(const std::vector<Reason>& reasons);

/// "registers 96 to 168; machine code changed". Those of another metric than the change's first follow its name.
[[nodiscard]] std::string reasons_in_a_line(const Finding& change);

/// Each with `kind`, `before` and `after`; and with `metric`, where that is not the `understood` one.
[[nodiscard]] nlohmann::ordered_json reasons_json(const std::vector<Reason>& reasons,
                                                  const std::optional<std::string>& understood = {});

/// An object for each row.
[[nodiscard]] nlohmann::ordered_json reasons_json(const ReasonTable& table);

}  // namespace cubisect::report
