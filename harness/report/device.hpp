#pragma once

#include <string>
#include <vector>

#include "harness/report/table.hpp"
#include "probes/device/reading.hpp"

namespace cubisect::report {

struct CardList {
  std::string driver;
  std::vector<device::Card> cards;
};

/// A reading, and what was made of it.
struct Benched {
  std::string machine;
  device::Reading reading;
  device::Past past;  ///< That it was judged against.
  device::Judgement judgement;
};

[[nodiscard]] std::string render(const CardList& list, Format format);
[[nodiscard]] std::string render(const std::vector<Benched>& benches, Format format);

}  // namespace cubisect::report
