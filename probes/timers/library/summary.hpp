#pragma once

#include "probes/timers/library/tree.hpp"

namespace cubisect::timers {

/// A timer at one place, summed over the threads.
struct Total {
  const cubisect_timer* timer = nullptr;
  Total* parent = nullptr;
  Total* first_child = nullptr;
  Total* next = nullptr;
  Ticks ticks = 0;
  std::uint64_t calls = 0, items = 0, unstopped = 0, unstarted = 0;
  std::uint64_t calls_inside = 0;  ///< At any depth.

  /// Calls `visit(total, level)` for all that are inside it, each before its own.
  template <typename Visit>
  void for_each_inside(const Visit& visit, int level = 0) const {
    for (const Total* child = first_child; child != nullptr; child = child->next) {
      visit(*child, level);
      child->for_each_inside(visit, level + 1);
    }
  }
};

/// Of one start and stop, in ticks.
struct Cost {
  double whole = 0;
  double inside = 0;  ///< The part that the timer itself sees.
};

/// Times empty timers, in a tree of their own.
[[nodiscard]] Cost measure_cost();

enum class Figures { measured, corrected };

/// All that a process reports. Its functions give nanoseconds, and never fewer than 0.
class TimerSummary {
 public:
  TimerSummary() = default;
  TimerSummary(const TimerSummary&) = delete;
  TimerSummary& operator=(const TimerSummary&) = delete;
  ~TimerSummary();

  void add(const TimerNode& tree, bool is_main_thread);

  [[nodiscard]] double time(const Total& total, Figures figures) const;
  [[nodiscard]] double self_time(const Total& total, Figures figures) const;
  [[nodiscard]] double lifetime(Figures figures) const;
  /// The time in which the main thread ran no timer.
  [[nodiscard]] double uncovered(Figures figures) const;

  Total root;
  bool subtract = false;
  bool is_whole = true;  ///< False if memory ran out.
  double tick_ns = 1;
  Ticks elapsed = 0;
  Cost cost;

 private:
  /// Returns the calls that it added.
  std::uint64_t add_children(const TimerNode& node, Total& total, Ticks now);

  Total main_;  ///< The main thread's outermost timers, as one.
};

}  // namespace cubisect::timers
