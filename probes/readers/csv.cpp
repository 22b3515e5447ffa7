#include "probes/readers/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

namespace cubisect::probes {
namespace {

/// Adds a line to `row`, and returns whether it ends inside quotes. A quote opens only at the start of a field, and
/// text may follow the closing one, as AMD uProf writes it.
bool split(std::string_view line, char separator, bool quoted, std::vector<std::string>& row) {
  while (!line.empty()) {
    if (const std::size_t start = line.find_first_not_of(separator == '\t' ? " " : " \t");
        !quoted && row.back().empty() && start != std::string_view::npos && line[start] == '"') {
      quoted = true;
      line.remove_prefix(start + 1);
    }
    const std::size_t stop = line.find(quoted ? '"' : separator);
    row.back() += line.substr(0, stop);
    if (stop == std::string_view::npos) {
      break;
    }
    line.remove_prefix(stop + 1);
    if (!quoted) {
      row.emplace_back();
    } else if (line.starts_with('"')) {
      row.back() += '"';
      line.remove_prefix(1);
    } else {
      quoted = false;
    }
  }
  return quoted;
}

void trim_each(std::vector<std::string>& fields) {
  for (std::string& text : fields) {
    if (const std::string_view inner = trimmed(text); inner.size() < text.size()) {
      text = std::string(inner);
    }
  }
}

std::vector<std::string> trimmed_fields(std::string_view line, char separator) {
  std::vector<std::string> fields(1);
  split(line, separator, false, fields);
  trim_each(fields);
  return fields;
}

/// Editors and `unexpand` put tabs for the blanks of an aligned table.
std::string without_tabs(std::string_view line) {
  constexpr std::size_t tab_width = 8;
  std::string text;
  for (const char letter : line) {
    text.append(letter == '\t' ? tab_width - text.size() % tab_width : 1, letter == '\t' ? ' ' : letter);
  }
  return text;
}

std::vector<std::string> fields_between_gaps(std::string_view line) {
  std::vector<std::string> fields;
  for (line = trimmed(line); !line.empty();) {
    const std::size_t end = std::min({line.find('\t'), line.find("  "), line.size()});
    fields.emplace_back(trimmed(line.substr(0, end)));
    line = trimmed(line.substr(end));
  }
  return fields;
}

/// Where each run of dashes but the last one ends; empty for any other line.
std::vector<std::size_t> ends_of_dashes(std::string_view rule) {
  std::vector<std::size_t> ends;
  rule = rule.find_first_not_of("- ") == std::string_view::npos ? rule.substr(0, rule.rfind('-') + 1) : "";
  for (std::size_t end = rule.find("- "); end != std::string_view::npos; end = rule.find("- ", end + 1)) {
    ends.push_back(end + 1);
  }
  return ends;
}

std::vector<std::string> aligned_fields(std::string_view line, const std::vector<std::size_t>& ends) {
  std::vector<std::string> fields(1);
  std::size_t characters = 0;
  for (const char byte : line) {
    const bool starts_character = (static_cast<unsigned char>(byte) & 0xC0U) != 0x80;
    if (starts_character && fields.size() <= ends.size() && characters++ == ends[fields.size() - 1]) {
      if (byte != ' ' && !fields.back().ends_with(' ')) {
        return {std::string(trimmed(line))};
      }
      fields.emplace_back();
    }
    fields.back() += byte;
  }
  trim_each(fields);
  return fields;
}

constexpr std::array<std::string_view, 8> certain_total{"Total",  "TOTAL",  "Grand Total", "Grand total",
                                                        "Total:", "TOTAL:", "total:",      "Sum:"};
/// A kernel may have such a name too, but its row has no more gaps than the one above.
constexpr std::array<std::string_view, 8> doubtful_total{"total", "Totals", "Subtotal", "Sum",
                                                         "SUM",   "sum",    "Average",  "Mean"};

/// Whether the row's only word is one of these.
bool sums_up(const std::vector<std::string>& fields, std::span<const std::string_view> labels) {
  const auto is_word = [](const std::string& text) { return !text.empty() && !Spelling(text).is_number(); };
  return std::ranges::find_first_of(fields, labels) != fields.end() && std::ranges::count_if(fields, is_word) == 1;
}

std::ptrdiff_t filled_fields(const std::vector<std::string>& fields) {
  return std::ranges::count_if(fields, [](const std::string& text) { return !text.empty(); });
}

}  // namespace

std::vector<std::string> CsvReader::fields_in(std::string_view line) const {
  if (!is_aligned()) {
    return trimmed_fields(line, separator_);
  }
  // A tab may stand for a whole gap, of any width.
  if (contains(line, "\t")) {
    if (std::vector<std::string> fields = fields_between_gaps(line); fields.size() == column_ends_.size() + 1) {
      return fields;
    }
  }
  return aligned_fields(without_tabs(line), column_ends_);
}

bool CsvReader::take_header(std::string_view line, std::initializer_list<std::string_view> columns) {
  if (!std::ranges::all_of(columns, [&](std::string_view name) { return contains(line, name); })) {
    return false;
  }
  const std::string text(line);
  const auto fits = [&] {
    header_ = row_ = fields_in(text);
    return header_.size() > 1 &&
           std::ranges::all_of(columns, [&](std::string_view name) { return column(name).has_value(); });
  };
  const bool has_tabs = contains(text, "\t");
  const auto fits_above_dashes = [&] {
    column_ends_ = ends_of_dashes(without_tabs(log_.next_shown().value_or("")));
    if (is_aligned() && fits()) {
      return true;
    }
    if (is_aligned() && !has_tabs && !contains(text, "  ")) {
      log_.fail("expected columns that line up with these dashes, but the table has lost its runs of blanks");
    }
    column_ends_.clear();
    log_.unread();
    return false;
  };
  mark_ = {};
  column_ends_.clear();
  if (has_tabs && fits_above_dashes()) {
    return true;
  }
  for (const char separator : {',', ';', '\t', '|'}) {
    if (separator_ = separator; fits()) {
      return true;
    }
  }
  return !has_tabs && fits_above_dashes();
}

bool CsvReader::is_blank() const {
  return std::ranges::all_of(row_, [](const std::string& text) { return text.empty(); });
}

void CsvReader::require_fields(std::size_t count) const {
  if (row_.size() < count) {
    log_.fail(fmt::format("expected {} fields and found {}{}", count, row_.size(),
                          log_.lacks_end() ? "; the file seems cut off"
                          : is_aligned()   ? "; the row does not line up with the dashes below the header"
                                           : ""));
  }
  // The figures behind a stray separator would be read from the wrong columns. A name at the end shifts none.
  if (row_.size() > header_.size() && without_padding(row_).size() > header_.size() &&
      (header_.back() != "Name" || Spelling(row_[header_.size() - 1]).is_number())) {
    log_.fail(fmt::format(
        "expected {} fields, as in the header, and found {}; a name or a number with \"{}\" in it needs quotes",
        header_.size(), row_.size(), separator_));
  }
}

std::string_view CsvReader::heading(std::optional<std::size_t> column) const {
  return column && *column < header_.size() ? std::string_view(header_[*column]) : std::string_view();
}

void CsvReader::require_column(std::string_view name) const {
  if (!column(name)) {
    log_.fail(fmt::format("expected the column \"{}\" in the header", name));
  }
}

void CsvReader::require_filled(std::optional<std::size_t> column) const {
  if (field(column).empty()) {
    log_.fail(fmt::format("expected a value in the column \"{:.40}\", which is empty here", heading(column)));
  }
}

std::string_view CsvReader::name(std::optional<std::size_t> column) const {
  require_filled(column);
  return field(column);
}

double CsvReader::amount(std::optional<std::size_t> column, Digits digits) {
  require_filled(column);
  const std::string_view text = field(column);
  if (!mark_.is_known() && digits == Digits::any && Spelling(text).is_ambiguous()) {
    // Another number of the column may settle it.
    for (std::string_view below = log_.ahead(); !mark_.is_known() && contains(below, "\n");) {
      const std::vector<std::string> fields = fields_in(below.substr(0, below.find_first_of("\r\n")));
      mark_.learn(fields.size() == row_.size() ? fields[*column] : "");
      below.remove_prefix(below.find('\n') + 1);
    }
  }
  // Semicolons are what spreadsheets write where the comma is the decimal mark.
  const auto number = mark_.read(text, digits, log_, is_aligned() || separator_ != ';');
  if (!number || *number < 0 || *number > largest_amount) {
    log_.fail(fmt::format("expected an amount such as 1234.5 and found \"{:.40}\" in the column \"{:.40}\"", text,
                          heading(column)));
  }
  return *number;
}

std::optional<double> CsvReader::percentage(std::optional<std::size_t> column) const {
  const Spelling number(field(column).substr(0, field(column).find('%')));
  for (const auto value : {number.with_point, number.with_comma}) {
    if (value && *value >= 0 && *value <= 100) {
      return value;
    }
  }
  return std::nullopt;
}

bool CsvReader::next() {
  const auto filled_above = row_ == header_ ? 0 : filled_fields(row_);
  auto line = log_.next_shown();
  row_.assign(line ? 1 : 0, "");
  if (line && is_aligned()) {
    row_ = fields_in(*line);
  }
  for (bool quoted = false; line && !is_aligned() && split(*line, separator_, quoted, row_); quoted = true) {
    line = log_.next_shown();
    if (!line || row_.back().size() > LineReader::max_line_size) {
      log_.fail_as_missing("a closing quote");
    }
    row_.back() += '\n';
  }
  trim_each(row_);
  if (is_total(row_) || (sums_up(row_, doubtful_total) && filled_fields(row_) < filled_above)) {
    row_.assign(1, "");
  }
  return line.has_value();
}

std::optional<std::size_t> CsvReader::any_column(std::initializer_list<std::string_view> names) const {
  const auto found = std::ranges::find_first_of(header_, names);
  return found == header_.end() ? std::nullopt : std::optional<std::size_t>(found - header_.begin());
}

std::string_view CsvReader::field(std::optional<std::size_t> column) const {
  return column && *column < row_.size() ? std::string_view(row_[*column]) : std::string_view();
}

std::vector<std::string> fields_of(std::string_view line) {
  const std::size_t other = line.find_first_of(";\t");
  return trimmed_fields(line, other == std::string_view::npos ? ',' : line[other]);
}

bool is_total(const std::vector<std::string>& fields) { return sums_up(fields, certain_total); }

std::vector<std::string> without_padding(std::vector<std::string> fields) {
  while (!fields.empty() && fields.back().empty()) {
    fields.pop_back();
  }
  return fields;
}

}  // namespace cubisect::probes
