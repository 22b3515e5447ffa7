#include "harness/report/checkup.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "harness/report/text.hpp"

namespace cubisect::report {

std::string render(const std::vector<Checked>& checks, Format format) {
  constexpr std::array names{"ok", "warning", "fault"};
  Table table{{"check", "status", "finding", "remedy"}};
  nlohmann::ordered_json entries = nlohmann::ordered_json::array();
  for (const auto& [name, health, finding, remedy] : checks) {
    const char* status = names.at(static_cast<std::size_t>(health));
    entries.push_back({{"check", name}, {"status", status}, {"finding", finding}, {"remedy", remedy}});
    // On a terminal a fourth column would be out of sight.
    table.rows.push_back({name, status, finding, format == Format::table ? "" : remedy});
    if (format == Format::table && !remedy.empty()) {
      table.rows.push_back({"", "", "  " + remedy, ""});
    }
  }
  if (format == Format::table) {
    table.headings.back().clear();
  }
  return format == Format::json ? json_text({{"schema", 1}, {"checks", entries}}) : render(table, format);
}

}  // namespace cubisect::report
