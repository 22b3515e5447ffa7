#include "harness/report/markup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "harness/base/text.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {
namespace {

// The last two are good UTF-8, but no characters in XML.
constexpr std::pair<std::string_view, std::string_view> escapes[] = {
    {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}, {"\uFFFE", "?"}, {"\uFFFF", "?"}};

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

std::size_t character_start(std::string_view text, std::size_t offset) {
  while (offset > 0 && !starts_character(text[offset])) {
    --offset;
  }
  return offset;
}

}  // namespace

std::string markup_text(std::string_view text) {
  const std::string plain = terminal_text(valid_utf8(text));
  std::string safe;
  for (std::string_view rest = plain; !rest.empty();) {
    const auto* escape = std::ranges::find_if(escapes, [&](const auto& one) { return rest.starts_with(one.first); });
    const bool special = escape != std::end(escapes);
    safe += special ? escape->second : rest.substr(0, 1);
    rest.remove_prefix(special ? escape->first.size() : 1);
  }
  return safe;
}

std::string clipped(std::string_view text, std::size_t most) {
  const std::string valid = valid_utf8(text);
  return valid.size() <= most ? valid : valid.substr(0, character_start(valid, most)) + "…";
}

std::string clipped_log(std::string_view text, std::size_t most) {
  const std::string valid = valid_utf8(text);
  return valid.size() <= most ? valid : "…" + valid.substr(character_start(valid, valid.size() - most));
}

std::string commit_url(std::string_view web_url, std::string_view commit) {
  const bool is_gitlab = web_url.substr(0, web_url.find('/', sizeof "https://")).find("gitlab") != std::string::npos;
  const std::string url = fmt::format("{}{}/commit/{}", web_url, is_gitlab ? "/-" : "", commit);
  const bool plain = std::ranges::all_of(url, [](unsigned char byte) {
    return std::isalnum(byte) != 0 || std::string_view("-._~:/%+").find(static_cast<char>(byte)) != std::string::npos;
  });
  return plain && (web_url.starts_with("https://") || web_url.starts_with("http://")) ? url : "";
}

}  // namespace cubisect::report
