#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probes/readers/log.hpp"
#include "probes/readers/numbers.hpp"

namespace cubisect::probes {

/// Streams the rows of a table. Its fields have a comma, a semicolon, a tab or a bar between them, or else stand in
/// columns as wide as the dashes below the header.
class CsvReader {
 public:
  explicit CsvReader(Log& log) : log_(log) {}

  /// Takes the line last shown as the header, if it has all these columns. May spoil `line`.
  [[nodiscard]] bool take_header(std::string_view line, std::initializer_list<std::string_view> columns);
  /// Reads a row of trimmed fields. It may be shorter than the header, and a line that does not fit the columns is
  /// one field. A row of totals comes as a blank one. Returns false at the end of the text, and fails if that lies
  /// inside quotes.
  [[nodiscard]] bool next();

  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }
  [[nodiscard]] const std::vector<std::string>& row() const { return row_; }
  /// The first that has one of these names.
  [[nodiscard]] std::optional<std::size_t> any_column(std::initializer_list<std::string_view> names) const;
  [[nodiscard]] std::optional<std::size_t> column(std::string_view name) const { return any_column({name}); }
  /// Empty where the header or this row lacks the column.
  [[nodiscard]] std::string_view field(std::optional<std::size_t> column) const;
  /// Whether the row has no text. Spreadsheets save an empty line as its separators.
  [[nodiscard]] bool is_blank() const;
  [[nodiscard]] bool is_aligned() const { return !column_ends_.empty(); }

  /// Fails if the row has fewer, or more than the header.
  void require_fields(std::size_t count) const;
  /// Fails unless the header has this column.
  void require_column(std::string_view name) const;
  /// Fails if the field is empty.
  void require_filled(std::optional<std::size_t> column) const;
  /// The field, which must not be empty.
  [[nodiscard]] std::string_view name(std::optional<std::size_t> column) const;
  /// Fails unless the field is a number of 0 or more, in the table's spelling.
  [[nodiscard]] double amount(std::optional<std::size_t> column, Digits digits = Digits::any);
  /// Nothing unless the field is a number up to 100, with or without its sign.
  [[nodiscard]] std::optional<double> percentage(std::optional<std::size_t> column) const;

 private:
  [[nodiscard]] std::vector<std::string> fields_in(std::string_view line) const;
  [[nodiscard]] std::string_view heading(std::optional<std::size_t> column) const;

  Log& log_;
  char separator_ = ',';
  std::vector<std::size_t> column_ends_;  ///< In characters, for all but the last column of an aligned table.
  DecimalMark mark_;
  std::vector<std::string> header_;
  std::vector<std::string> row_;
};

/// The trimmed fields of a line whose separator no header gives away: a semicolon or a tab if it has one, or else a
/// comma. Quotes are dropped.
[[nodiscard]] std::vector<std::string> fields_of(std::string_view line);

/// Whether someone has added this row to sum up the others.
[[nodiscard]] bool is_total(const std::vector<std::string>& fields);

/// Spreadsheets pad every row to the longest.
[[nodiscard]] std::vector<std::string> without_padding(std::vector<std::string> fields);

}  // namespace cubisect::probes
