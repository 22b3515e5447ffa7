#pragma once

#include <memory>
#include <variant>

#include "harness/search/history.hpp"
#include "harness/search/verdict.hpp"
#include "harness/search/work.hpp"
#include "harness/stats/comparison.hpp"

namespace cubisect::search {

struct Evidence;
class Lab;
class Lines;

/// Chooses what to measure next, for one benchmark. Knows nothing of git, processes or time.
/// The same answers always bring the same requests, so a search is resumed by answering from stored runs.
class Bisection {
 public:
  /// `history` must outlive this. Throws UsageError if the commits share no history, or `bad` is older than `good`.
  Bisection(const History& history, const Commit& good, const Commit& bad, Options options);
  Bisection(Bisection&&) noexcept;
  ~Bisection();

  /// The comparisons that can run now and the builds likely to follow, or the end.
  [[nodiscard]] std::variant<Work, Verdict> next() const;

  /// Answers a request. One that was cut short is welcome too.
  void record(const stats::Comparison& result);

  /// Answers every request with this side in it: it does not build, or it crashes, hangs or gives a wrong result.
  void record_failure(const stats::Side& side);

  /// Answers a request whose sides printed different `workload` text.
  void record_workload_change(const stats::Request& request);

  /// The verdict if nothing more is measured: what is still open becomes `unfinished` ranges. For a time limit.
  [[nodiscard]] Verdict verdict_so_far() const;

 private:
  [[nodiscard]] Verdict replay(Lab& lab) const;

  Commit start_;
  Commit bad_;
  Options options_;
  std::unique_ptr<Lines> lines_;
  std::unique_ptr<Evidence> evidence_;
};

}  // namespace cubisect::search
