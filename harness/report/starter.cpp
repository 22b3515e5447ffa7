#include "harness/report/starter.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/report/text.hpp"

namespace cubisect::report {

std::string render(const flags::Starter& starter, const std::string& path, Format format) {
  using Json = nlohmann::ordered_json;
  const bool marked = starter.marked_line > 0;
  if (format == Format::json) {
    return json_text({{"schema", 1},
                      {"recipe", path},
                      {"build_system", starter.build_system},
                      {"programs", starter.programs},
                      {"program", starter.chosen},
                      {"line_to_fill_in", marked ? Json(starter.marked_line) : Json()}});
  }
  if (format == Format::csv) {
    return render(
        Table{{"recipe", "build_system", "program", "line_to_fill_in"},
              {{path, starter.build_system, starter.chosen, marked ? std::to_string(starter.marked_line) : ""}}},
        format);
  }
  std::string text =
      paragraph(fmt::format("Wrote {}{}.", path,
                            starter.build_system.empty() ? "" : ", which builds with " + starter.build_system),
                format);
  if (marked) {
    text += paragraph(
        fmt::format("Fill in the mark on line {}; add any arguments to the benchmark's command.", starter.marked_line),
        format);
  } else if (!starter.chosen.empty()) {
    const std::size_t count = starter.programs.size();
    text += paragraph(fmt::format("It measures {}{}; add any arguments to the benchmark's command.", starter.chosen,
                                  count > 1 ? fmt::format(", one of {} programs", count) : ""),
                      format);
  }
  return text + paragraph("Then try: cubisect compare HEAD~1 HEAD", format);
}

}  // namespace cubisect::report
