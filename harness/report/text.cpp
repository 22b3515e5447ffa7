#include "harness/report/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

namespace cubisect::report {
namespace {

bool is_one_of(char character, std::string_view set) { return set.find(character) != std::string_view::npos; }

bool is_alphanumeric(char character) { return std::isalnum(static_cast<unsigned char>(character)) != 0; }

std::string quoted_field(std::string_view text) {
  std::string result = "\"";
  for (const char character : text) {
    result.append(character == '"' ? 2 : 1, character);
  }
  return result + '"';
}

}  // namespace

std::string terminal_text(std::string_view text) {
  std::string safe;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    const bool ends_c1_control = byte >= 0x80 && byte < 0xA0 && safe.ends_with('\xC2');
    if (ends_c1_control) {
      safe.back() = '?';
    } else if (character != '\r') {
      safe += (byte < 0x20 && !is_one_of(character, "\n\t")) || byte == 0x7F ? '?' : character;
    }
  }
  return safe;
}

std::string terminal_line(std::string_view text) {
  std::string line = terminal_text(text);
  std::ranges::replace_if(line, [](char character) { return is_one_of(character, "\n\t"); }, ' ');
  return line;
}

std::string markdown_text(std::string_view text) {
  const std::string line = terminal_line(text);
  std::string safe;
  for (std::size_t n = 0; n < line.size(); ++n) {
    // An underscore inside a word is no emphasis, and most kernel names have one.
    const bool inside_word =
        n > 0 && n + 1 < line.size() && is_alphanumeric(line[n - 1]) && is_alphanumeric(line[n + 1]);
    if (is_one_of(line[n], "\\`*[]|~#$") || (line[n] == '_' && !inside_word)) {
      safe += {'\\', line[n]};
    } else if (line[n] == '<') {
      safe += "&lt;";
    } else if (line[n] == '>') {
      safe += "&gt;";
    } else if (line[n] == '&') {
      safe += "&amp;";
    } else if (line[n] == '@' || line.compare(n, 3, "://") == 0 || (line[n] == '.' && safe.ends_with("www"))) {
      // GitHub and GitLab notify whoever is named and link any address, even after a backslash.
      safe += line[n] + std::string("&#8203;");
    } else {
      safe += line[n];
    }
  }
  return safe;
}

std::string markdown_block(std::string_view text) {
  const std::string safe = terminal_text(text);
  std::string fence = "```";
  while (safe.find(fence) != std::string::npos) {
    fence += '`';
  }
  return fence + "text\n" + safe + (safe.ends_with('\n') ? "" : "\n") + fence + "\n";
}

std::string csv_field(std::string_view text) {
  const bool reads_as_formula = !text.empty() && is_one_of(text.front(), "=+-@\t\r");
  const std::string field = (reads_as_formula ? "'" : "") + std::string(text);
  return field.find_first_of(",;\"\r\n") == std::string::npos ? field : quoted_field(field);
}

std::string json_text(const nlohmann::ordered_json& document) {
  return document.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n";
}

std::string paragraph(std::string_view text, Format format) {
  return format == Format::markdown ? markdown_text(text) + "\n\n" : terminal_line(text) + "\n";
}

std::size_t display_width(std::string_view text) {
  // fmt pads by columns, and no character has more of those than bytes.
  return 2 * text.size() - fmt::formatted_size("{:{}}", text, text.size());
}

}  // namespace cubisect::report
