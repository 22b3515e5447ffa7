#pragma once

#include <optional>

#include "harness/search/replay.hpp"

namespace cubisect::search {

/// Chooses what to measure next, for one benchmark. Knows nothing of git, processes or time.
/// The same answers always bring the same requests, so a search is resumed by answering from stored runs.
class Bisection {
 public:
  /// `history` must outlive this. Throws if the commits share no history, or `bad` is older than `good`.
  Bisection(const Ancestry& history, const Hash& good, const Hash& bad, SearchOptions options);

  /// Nothing once the search is over.
  [[nodiscard]] std::optional<Work> next();

  /// Takes the judged answer. One that the time limit cut short ends the search.
  void record(const Work& work, Learnt answer);

  [[nodiscard]] Forecast forecast() const;

  /// If the search is not over, what is still open becomes `unfinished` ranges.
  [[nodiscard]] SearchResult result();

 private:
  SearchOptions options_;
  Lines lines_;
  const Line& line_;
  Evidence evidence_;
  bool out_of_time_ = false;
};

}  // namespace cubisect::search
