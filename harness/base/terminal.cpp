#include "harness/base/terminal.hpp"

#include <algorithm>
#include <array>

namespace cubisect {
namespace {

/// Of the sequence that `text` starts with. None goes past the end of its line.
std::size_t escape_size(std::string_view text) {
  text = text.substr(0, text.find_first_of("\n\x1B", 1));
  if (text.starts_with("\x1B]")) {  // A title or a link, up to a bell or the next escape.
    return std::min(text.find('\a'), text.size() - 1) + 1;
  }
  const std::size_t last =
      text.starts_with("\x1B[") ? text.find_first_not_of("0123456789;:?", 2) : text.find_first_not_of("()", 1);
  return std::min(last, text.size() - 1) + 1;
}

/// What a terminal shows of text with backspaces in it. A seam marks where new digits run into old ones, since the old
/// may be the rest of the number or the remains of a longer one.
std::string overwritten(std::string_view text) {
  const auto continues = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80; };
  const auto in_number = [](char byte) { return byte == '.' || (byte >= '0' && byte <= '9'); };
  std::string shown;
  std::string ahead;  // What lies behind the cursor, in reverse.
  bool has_written = false;
  const auto end_line = [&] {
    shown +=
        has_written && !ahead.empty() && in_number(shown.back()) && in_number(ahead.back()) ? overwritten_seam : "";
    shown.append(ahead.rbegin(), ahead.rend());
    ahead.clear();
  };
  for (std::size_t size = 1; !text.empty(); text.remove_prefix(size)) {
    const char byte = text.front();
    size = byte == '\x1B' ? escape_size(text) : 1;
    if (text.starts_with("\x1B[K") || text.starts_with("\x1B[0K")) {
      ahead.clear();
    } else if (byte == '\b') {
      has_written = false;
      for (bool more = true; more && !shown.empty() && shown.back() != '\n' && shown.back() != '\r'; shown.pop_back()) {
        ahead += shown.back();
        more = continues(shown.back());
      }
    } else if (byte != '\x1B') {
      if (byte == '\n' || byte == '\r') {
        end_line();
      }
      for (bool more = !continues(byte); more && !ahead.empty(); more = !ahead.empty() && continues(ahead.back())) {
        ahead.pop_back();
      }
      shown += byte;
      has_written = true;
    }
  }
  end_line();
  return shown;
}

}  // namespace

bool is_plain_text(std::string_view text) {
  return std::ranges::none_of(std::array{'\x1B', '\r', '\b'},
                              [&](char control) { return text.find(control) != std::string_view::npos; });
}

std::string without_escapes(std::string_view text) {
  std::string plain;
  for (std::size_t place = text.find('\x1B'); place != std::string_view::npos; place = text.find('\x1B')) {
    plain += text.substr(0, place);
    text.remove_prefix(place + escape_size(text.substr(place)));
  }
  return plain += text;
}

std::string text_for_regex(std::string_view text, std::string_view regex) {
  constexpr std::array spellings{"\x1B", "\\x1b", "\\x1B", "\\x{1b}", "\\x{1B}", "\\033"};
  const bool wants_escapes =
      std::ranges::any_of(spellings, [&](const char* escape) { return regex.find(escape) != std::string_view::npos; });
  std::string lines = wants_escapes                               ? std::string(text)
                      : text.find('\b') == std::string_view::npos ? without_escapes(text)
                                                                  : overwritten(text);
  for (std::size_t place = lines.find('\r'); place != std::string::npos; place = lines.find('\r', place)) {
    lines[place] = '\n';
  }
  return lines;
}

}  // namespace cubisect
