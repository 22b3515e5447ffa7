#include "probes/readers/csv.hpp"

#include <algorithm>

namespace cubisect::probes {

bool CsvReader::find_header(std::initializer_list<std::string_view> columns) {
  while (const auto line = lines_.next()) {
    if (!std::ranges::all_of(columns, [&](std::string_view name) { return line->find(name) != std::string::npos; })) {
      continue;
    }
    for (const char separator : {',', ';', '\t'}) {
      separator_ = separator;
      row_.assign(1, "");
      split(*line, false);
      header_ = row_;
      if (std::ranges::all_of(columns, [&](std::string_view name) { return column(name).has_value(); })) {
        return true;
      }
    }
  }
  return false;
}

bool CsvReader::next() {
  auto line = lines_.next();
  if (!line) {
    row_.clear();
    return false;
  }
  row_.assign(line->empty() ? 0 : 1, "");
  for (bool quoted = split(*line, false); quoted; quoted = split(*line, true)) {
    line = lines_.next();
    if (!line || row_.back().size() > LineReader::max_line_size) {
      lines_.fail("expected a closing quote; the file seems cut off");
    }
    row_.back() += '\n';
  }
  return true;
}

std::optional<std::size_t> CsvReader::column(std::string_view name) const {
  const auto found = std::ranges::find(header_, name);
  return found == header_.end() ? std::nullopt : std::optional<std::size_t>(found - header_.begin());
}

std::string_view CsvReader::field(std::optional<std::size_t> column) const {
  return column && *column < row_.size() ? std::string_view(row_[*column]) : std::string_view();
}

// A quote opens only at the start of a field, and text may follow the closing one, as AMD uProf writes it.
bool CsvReader::split(std::string_view line, bool quoted) {
  while (!line.empty()) {
    if (!quoted && row_.back().empty() && line.starts_with('"')) {
      quoted = true;
      line.remove_prefix(1);
    }
    const std::size_t stop = line.find(quoted ? '"' : separator_);
    row_.back() += line.substr(0, stop);
    if (stop == std::string_view::npos) {
      break;
    }
    line.remove_prefix(stop + 1);
    if (!quoted) {
      row_.emplace_back();
    } else if (line.starts_with('"')) {
      row_.back() += '"';
      line.remove_prefix(1);
    } else {
      quoted = false;
    }
  }
  return quoted;
}

}  // namespace cubisect::probes
