#include "harness/search/result.hpp"

#include <array>

namespace cubisect::search {

std::string name_of(BisectVerdict verdict) {
  return std::array{"undecided", "range", "found", "no_change"}.at(static_cast<std::size_t>(verdict));
}

std::string name_of(Cause cause) {
  return std::array{"code", "flags", "both", "unknown"}.at(static_cast<std::size_t>(cause));
}

std::string name_of(Why why) {
  return std::array{"hidden", "slope", "scatter", "unexplained", "unfinished"}.at(static_cast<std::size_t>(why));
}

std::string name_of(GoodSource source) {
  return std::array{"stored", "tag", "doubling", "halving"}.at(static_cast<std::size_t>(source));
}

std::string name_of(GoodOutcome outcome) {
  return std::array{"differs", "alike", "bad_fails", "bad_is_wrong", "other_work", "failed", "undecided"}.at(
      static_cast<std::size_t>(outcome));
}

BisectVerdict BisectionReport::verdict() const {
  BisectVerdict weakest = series.empty() ? BisectVerdict::undecided : BisectVerdict::no_change;
  for (const SeriesBisection& one : series) {
    weakest = std::min(weakest, one.result.verdict);
  }
  return weakest;
}

}  // namespace cubisect::search
