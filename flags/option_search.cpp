#include "flags/option_search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "harness/base/error.hpp"

namespace cubisect::flags {
namespace {

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-';
}

bool in_comment_line(std::string_view source, std::size_t position) {
  std::string_view line = source.substr(source.rfind('\n', position) + 1);
  line.remove_prefix(line.find_first_not_of(" \t"));
  return std::ranges::any_of(std::array{"//", "/*", "* ", "# ", "! "},
                             [&](const char* start) { return line.starts_with(start); });
}

bool is_spelt_at(std::string_view before, std::string_view after, const OptionSpelling& option) {
  if (!after.empty() && is_name_letter(after.front())) {
    return false;
  }
  const std::string_view dashes = std::string_view(option.flag).substr(0, option.flag.size() - option.name.size());
  if (before.ends_with(dashes)) {
    before.remove_suffix(dashes.size());
    return before.empty() || !is_name_letter(before.back());
  }
  // Boost writes "name,n" and cxxopts "n,name".
  const bool opens = before.ends_with('"') || (before.size() > 2 && before.back() == ',' && before.end()[-3] == '"');
  const bool closes = after.starts_with('"') || (after.size() > 2 && after.front() == ',' && after[2] == '"');
  const bool is_gflag = before.ends_with('(') && before.substr(before.rfind('\n') + 1).starts_with("DEFINE_");
  return (opens && closes) || is_gflag;
}

}  // namespace

OptionSpelling spell_option(std::string_view text) {
  const std::string_view flag = text.substr(0, text.find('='));
  const std::size_t dashes = flag.find_first_not_of('-');
  if (dashes == std::string_view::npos) {
    throw Error(fmt::format("\"{}\" is not the name of an option", text), "write it like --deterministic");
  }
  const std::string prefix = dashes > 0 ? "" : flag.size() == 1 ? "-" : "--";
  return {std::string(flag.substr(dashes)), prefix + std::string(flag), prefix + std::string(text)};
}

bool defines_option(std::string_view source, const OptionSpelling& option) {
  for (auto at = source.find(option.name); at != std::string_view::npos; at = source.find(option.name, at + 1)) {
    if (is_spelt_at(source.substr(0, at), source.substr(at + option.name.size()), option) &&
        !in_comment_line(source, at)) {
      return true;
    }
  }
  return false;
}

FileRole role_of(std::string_view file_name) {
  constexpr std::array compiled{".c",   ".cc",  ".cpp", ".cxx", ".cu",   ".h", ".hh",  ".hpp", ".hxx", ".cuh",
                                ".ipp", ".inc", ".inl", ".hip", ".sycl", ".f", ".f90", ".cuf", ".rs"};
  constexpr std::array prose{".md", ".rst", ".txt", ".tex", ".html", ".json", ".yml", ".yaml", ".log", ".patch"};
  std::string name(file_name);
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const auto ends_name = [&](const char* ending) { return name.ends_with(ending); };
  if (std::ranges::any_of(compiled, ends_name)) {
    return FileRole::compiled;
  }
  return std::ranges::any_of(prose, ends_name) || name == "readme" || name == "changelog" ? FileRole::prose
                                                                                          : FileRole::other;
}

}  // namespace cubisect::flags
