#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "probes/profile.hpp"

namespace cubisect::stats {

/// A sign that a run's figure depends on the runs before it.
struct OrderEffect {
  enum class Pattern {
    after_first,  ///< `one` is the first run, and `other` the later ones.
    growing,      ///< `one` is the first run, and `other` the last.
    alternating,  ///< `one` is the odd runs, and `other` the even ones.
    predecessor,  ///< `one` is the runs that follow their own build, and `other` those that follow the other build.
  };

  Pattern kind = Pattern::after_first;
  std::string metric;
  std::string unit;
  double one = 0;
  double other = 0;
};

/// What was seen, and on a second line the remedy.
[[nodiscard]] std::string order_warning(const std::string& benchmark, const OrderEffect& effect);

/// Looks at the first runs of one build, in their order.
class OrderWatch {
 public:
  /// A first warm-up counts too: it is the only run that finds no files left by another.
  void record(const probes::Metrics& metrics, bool warm_up, bool follows_other_build);

  /// Only an effect that stands far above the runs' own scatter.
  [[nodiscard]] std::optional<OrderEffect> effect() const;

 private:
  struct RunSequence {
    probes::Metric first;
    std::vector<double> values;  ///< Of the runs that are no warm-ups.
    std::vector<bool> follows_other;
  };

  std::map<std::string, RunSequence> series_;
  std::size_t runs_ = 0;
  bool warmed_up_ = false;
};

}  // namespace cubisect::stats
