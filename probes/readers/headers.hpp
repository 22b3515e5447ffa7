#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cubisect::probes {

/// The columns of a table that a reader knows. A name may leave out the unit in brackets behind it.
struct KnownHeader {
  std::vector<std::string_view> needed;
  std::vector<std::string_view> usual;  ///< These only help to know the table.
};

/// For the line that comes closest to one of the headers, as `the header on line 2 lacks the column "Name"`. Empty if
/// no line has two of their columns, or the closest lacks none.
[[nodiscard]] std::string lacking_column(std::string_view text, const std::vector<KnownHeader>& headers);

}  // namespace cubisect::probes
