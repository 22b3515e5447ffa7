#pragma once

#include <string>
#include <string_view>

namespace cubisect {

/// The first eight digits of a hash.
[[nodiscard]] inline std::string short_hash(std::string_view commit) { return std::string(commit.substr(0, 8)); }

/// Wherever `old` stands.
[[nodiscard]] inline std::string replaced(std::string text, const std::string& old, const std::string& with) {
  for (std::size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + with.size())) {
    text.replace(at, old.size(), with);
  }
  return text;
}

/// "1 commit", "9 builds".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);

/// With U+FFFD in place of each byte that is not UTF-8.
[[nodiscard]] std::string valid_utf8(std::string_view text);

/// The text as one word of a shell command, in quotes only if it needs them.
[[nodiscard]] std::string shell_word(std::string_view text);

/// `*` stays inside a segment, `**` crosses segments, and nothing else is special.
[[nodiscard]] bool glob_matches(std::string_view glob, std::string_view path);

}  // namespace cubisect
