// The property test of whole histories, at length. usage: histories_benchmark [COUNT [FIRST_SEED]]

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "tests/unit/investigate/histories.hpp"

int main(int count, char** arguments) {
  const unsigned trials = count > 1 ? std::stoi(arguments[1]) : 10'000;
  const unsigned first = count > 2 ? std::stoi(arguments[2]) : 0;
  cubisect::histories::Tally tally;
  std::size_t told = 0;
  for (unsigned seed = first; seed < first + trials; ++seed) {
    try_history(seed, std::filesystem::temp_directory_path() / fmt::format("cubisect-history-{}", getpid()), tally);
    for (; told < tally.faults.size(); ++told) {
      fmt::print(stderr, "{}\n", tally.faults[told]);
    }
  }
  fmt::print(
      "{} histories: {} checked nights, {} green, {} regressions raised, {} verdicts `found`, {} commits named; {} "
      "faults\n",
      trials, tally.nights, tally.green, tally.raised, tally.found, tally.named, tally.faults.size());
  return tally.faults.empty() ? 0 : 1;
}
