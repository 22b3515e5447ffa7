#pragma once

#include <string>

#include "harness/model/flag_table.hpp"
#include "harness/report/table.hpp"

namespace cubisect::report {

[[nodiscard]] std::string render(const PlanListing& listing, Format format);
[[nodiscard]] std::string render(const TableCheck& check, Format format);
[[nodiscard]] std::string render(const OptionHistory& history, Format format);

}  // namespace cubisect::report
