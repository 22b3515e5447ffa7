#include "harness/report/fit.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "harness/base/text.hpp"
#include "harness/report/text.hpp"
#include "probes/metric_path.hpp"
#include "probes/trace/kernel_name.hpp"

namespace cubisect::report {
namespace {

std::size_t column_width(const Table& table, std::size_t column) {
  std::size_t width = display_width(table.headings[column]);
  for (const auto& row : table.rows) {
    width = std::max(width, display_width(row[column].text));
  }
  return width;
}

/// Of all columns but the first, with the gaps before them.
std::size_t rest_width(const Table& table) {
  std::size_t width = 0;
  for (std::size_t column = 1; column < table.headings.size(); ++column) {
    width += 2 + column_width(table, column);
  }
  return width;
}

/// The whole characters among those bytes.
std::string piece(const std::string& text, std::size_t from, std::size_t size) {
  const auto is_inside = [&](std::size_t at) { return (static_cast<unsigned char>(text[at]) & 0xC0) == 0x80; };
  std::size_t end = std::min(from + size, text.size());
  while (from < end && is_inside(from)) {
    ++from;
  }
  while (end > from && is_inside(end)) {
    --end;
  }
  return valid_utf8(text.substr(from, end - from));
}

std::string ends_of(const std::string& name, std::size_t width) {
  const std::size_t kept = (width - 3) / 2;
  return name.size() <= width ? name : piece(name, 0, kept) + "..." + piece(name, name.size() - kept, kept);
}

/// A label that is too long: the name, which may be cut in its middle, and what stays behind it.
struct Label {
  std::string name;
  std::string rest;
};

/// The two ends of the path of a shape, a stage or an instance would tell neither the kernel nor its part.
Label label_of(const std::string& text, std::size_t width) {
  constexpr std::size_t narrowest_kernel = 11;
  constexpr std::string_view root = "kernel";
  const auto parts = probes::segments(text);
  if (text.size() <= width || parts.size() != 5 || !parts[0].ends_with(root) ||
      (parts[2] != "shape" && parts[2] != "stage" && parts[2] != "instance")) {
    return {text};
  }
  const bool is_instance = parts[2] == "instance";
  const std::string name =
      fmt::format("{}{}", parts[0].substr(0, parts[0].size() - root.size()),
                  is_instance ? without_namespace(probes::decode_segment(parts[3])) : std::string(parts[1]));
  const std::string rest = is_instance ? fmt::format("/{}", parts[4]) : fmt::format("/{}/{}", parts[3], parts[4]);
  const std::size_t room = width - std::min(name.size(), narrowest_kernel);
  return {name, rest.size() <= room ? rest : piece(rest, 0, room - 3) + "..."};
}

/// Its start, and the place where it parts from the one that is most like it.
std::string told_apart(const std::string& name, const std::set<std::string>& alike, std::size_t width) {
  std::size_t shared = 0;
  for (const std::string& other : alike) {
    if (other != name) {
      shared = std::max<std::size_t>(shared, std::ranges::mismatch(name, other).in1 - name.begin());
    }
  }
  const std::size_t kept = (width - 6) / 3;
  return piece(name, 0, kept) + "..." + piece(name, shared - std::min(shared, kept / 2), width - 6 - 2 * kept) + "..." +
         piece(name, name.size() - kept, kept);
}

/// For a text whose short form is that of others too.
std::string own_label(const std::string& text, const std::set<std::string>& alike, std::size_t width) {
  std::set<std::string> names;
  for (const std::string& other : alike) {
    names.insert(label_of(other, width).name);
  }
  const Label label = label_of(text, width);
  return names.size() == alike.size() ? told_apart(label.name, names, width - label.rest.size()) + label.rest
                                      : told_apart(text, alike, width);
}

}  // namespace

std::string without_namespace(const std::string& instance) {
  const std::size_t start = instance.find(probes::name_kernel(instance).name);
  return start == std::string::npos ? instance : instance.substr(start);
}

std::string shortened(const std::string& name, std::size_t width) {
  const Label label = label_of(name, width);
  return ends_of(label.name, width - label.rest.size()) + label.rest;
}

std::string some_of(const std::vector<std::string>& names, std::size_t most) {
  const std::size_t shown = std::min(names.size(), most);
  return fmt::format("{}{}", fmt::join(names.begin(), names.begin() + static_cast<std::ptrdiff_t>(shown), ", "),
                     shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : "");
}

Table fitted(Table table, std::size_t width, std::initializer_list<std::string_view> spare) {
  constexpr std::size_t narrowest_names = 28;
  constexpr std::size_t narrowest_parts = 44;
  const bool has_parts = std::ranges::any_of(
      table.rows, [](const auto& row) { return !label_of(row.front().text, narrowest_names).rest.empty(); });
  const std::size_t needed = std::min(column_width(table, 0), has_parts ? narrowest_parts : narrowest_names);
  for (const std::string_view heading : spare) {
    const auto column = std::ranges::find(table.headings, heading) - table.headings.begin();
    if (needed + rest_width(table) > width && column < std::ssize(table.headings)) {
      table = without_column(std::move(table), column);
    }
  }
  const std::size_t room = std::max(narrowest_names, width - std::min(width, rest_width(table)));
  std::map<std::string, std::set<std::string>> by_label;
  for (const auto& row : table.rows) {
    by_label[shortened(row.front().text, room)].insert(row.front().text);
  }
  for (auto& row : table.rows) {
    std::string& name = row.front().text;
    const std::set<std::string>& alike = by_label.at(shortened(name, room));
    name = alike.size() > 1 && name.size() > room ? own_label(name, alike, room) : shortened(name, room);
  }
  table.headings.front() = shortened(table.headings.front(), room);
  return table;
}

std::string wrapped(const std::string& text, std::size_t width) {
  std::string result;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const bool is_row = line.find("  ", line.find_first_not_of(' ')) != std::string::npos;
    while (display_width(line) > width && line.find("cubisect compare ") == std::string::npos) {
      const auto is_inside = [&](std::size_t at) {
        return at != std::string::npos && at > line.find_first_not_of(' ');
      };
      const std::size_t gap = line.rfind("  ", width);
      const std::size_t last = line.rfind(' ', width);
      // A word that is too long gets a line of its own.
      const std::size_t space = is_inside(gap) ? gap : is_inside(last) ? last : line.find(' ', width);
      if (!is_inside(space)) {
        break;
      }
      result += line.substr(0, line.find_last_not_of(' ', space) + 1) + "\n";
      line.replace(0, line.find_first_not_of(' ', space), is_row ? "    " : "");
    }
    result += line + "\n";
  }
  return result;
}

}  // namespace cubisect::report
