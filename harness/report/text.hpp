#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "harness/report/table.hpp"

// Commit subjects, kernel names and logs come from other people. These functions keep them text in each format.
namespace cubisect::report {

/// Without the control characters that would drive a terminal; line breaks and tabs stay.
[[nodiscard]] std::string terminal_text(std::string_view text);
/// The same on one line.
[[nodiscard]] std::string terminal_line(std::string_view text);
/// On one line, and with no markup, link, mention or HTML.
[[nodiscard]] std::string markdown_text(std::string_view text);
/// A fenced block that the text cannot close.
[[nodiscard]] std::string markdown_block(std::string_view text);
/// Quoted where needed, and never a spreadsheet formula.
[[nodiscard]] std::string csv_field(std::string_view text);
/// A whole JSON document, with a line break at its end.
[[nodiscard]] std::string json_text(const nlohmann::ordered_json& document);

/// A sentence of its own, for the table or Markdown format.
[[nodiscard]] std::string paragraph(std::string_view text, Format format);

/// Columns on a terminal, where a Chinese character takes two.
[[nodiscard]] std::size_t display_width(std::string_view text);

}  // namespace cubisect::report
