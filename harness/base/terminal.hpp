#pragma once

#include <string>
#include <string_view>

namespace cubisect {

/// Without the escape sequences that colour a terminal's text or move its cursor.
[[nodiscard]] std::string without_escapes(std::string_view text);

/// Stands in the text for a regex where backspaces wrote over only part of a number.
inline constexpr const char* overwritten_seam = "\x1A";

/// Whether `text_for_regex` would leave it as it is.
[[nodiscard]] bool is_plain_text(std::string_view text);

/// What a recipe's regex is matched against: no escape sequences, unless the regex spells one out, and each step of a
/// progress line as a line of its own. What backspaces wrote over is gone.
[[nodiscard]] std::string text_for_regex(std::string_view text, std::string_view regex);

}  // namespace cubisect
