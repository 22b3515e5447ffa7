#include "harness/search/verdict.hpp"

#include <array>

namespace cubisect::search {

std::string_view name_of(Outcome outcome) {
  return std::array{"found", "range", "no_change", "undecided"}.at(static_cast<std::size_t>(outcome));
}

std::string_view name_of(Cause cause) {
  return std::array{"code", "flags", "both", "unknown"}.at(static_cast<std::size_t>(cause));
}

std::string_view name_of(Why why) {
  return std::array{"hidden", "slope", "unfinished"}.at(static_cast<std::size_t>(why));
}

}  // namespace cubisect::search
