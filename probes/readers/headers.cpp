#include "probes/readers/headers.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

namespace cubisect::probes {
namespace {

/// Whichever separator the line has, since no header has shown it.
std::set<std::string, std::less<>> column_names_in(std::string_view line) {
  static const RE2 name(R"(([^\s",;|(]+(?: [^\s",;|(]+)*)( ?\([^),;]*\))?)", RE2::Latin1);
  std::set<std::string, std::less<>> names;
  re2::StringPiece rest(line.data(), line.size());
  for (std::string bare, unit; RE2::FindAndConsume(&rest, name, &bare, &unit);) {
    names.insert({bare, bare + unit});
  }
  return names;
}

}  // namespace

std::string lacking_column(std::string_view text, const std::vector<KnownHeader>& headers) {
  std::string problem;
  std::ptrdiff_t most = 1;
  for (std::size_t number = 1; !text.empty() && !headers.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const auto names = column_names_in(line);
    const auto is_there = [&](std::string_view column) { return names.contains(column); };
    for (const auto& [needed, usual] : headers) {
      if (const auto count = std::ranges::count_if(needed, is_there) + std::ranges::count_if(usual, is_there);
          count > most) {
        most = count;
        const auto lacking = std::ranges::find_if_not(needed, is_there);
        problem = lacking == needed.end()
                      ? ""
                      : fmt::format("the header on line {} lacks the column \"{}\"", number, *lacking);
      }
    }
  }
  return problem;
}

}  // namespace cubisect::probes
