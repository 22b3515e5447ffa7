#include "harness/base/text.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cctype>
#include <vector>

namespace cubisect {

std::string counted(std::size_t count, std::string_view noun) {
  const char* plural = noun.ends_with("ch") ? "es" : "s";
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  for (utf8proc_int32_t character = 0; !text.empty();) {
    const auto size =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &character);
    valid += size > 0 ? text.substr(0, size) : "\uFFFD";
    text.remove_prefix(size > 0 ? size : 1);
  }
  return valid;
}

std::string shell_word(std::string_view text) {
  // A shell expands braces only around a comma or two dots.
  const bool has_list = text.find('{') != std::string_view::npos &&
                        (text.find(',') != std::string_view::npos || text.find("..") != std::string_view::npos);
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=/.,:@%{}").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && !has_list && std::ranges::all_of(text, is_plain)) {
    return std::string(text);
  }
  std::string quoted = "'";
  for (const char letter : text) {
    quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  }
  return quoted + "'";
}

bool glob_matches(std::string_view glob, std::string_view path) {
  // reached[n]: the glob so far can match the first n characters. No backtracking, so no glob is slow.
  std::vector<char> reached(path.size() + 1, 0);
  reached[0] = 1;
  while (!glob.empty()) {
    const bool crosses = glob.starts_with("**");
    if (glob.front() == '*') {
      for (std::size_t n = 1; n <= path.size(); ++n) {
        reached[n] = static_cast<char>(reached[n] || (reached[n - 1] && (crosses || path[n - 1] != '/')));
      }
    } else {
      for (std::size_t n = path.size(); n > 0; --n) {
        reached[n] = static_cast<char>(reached[n - 1] && path[n - 1] == glob.front());
      }
      reached[0] = 0;
    }
    glob.remove_prefix(crosses ? 2 : 1);
  }
  return reached.back() != 0;
}

}  // namespace cubisect
