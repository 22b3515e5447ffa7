#pragma once

#include <atomic>
#include <cstdlib>
#include <new>

#include "probes/timers/library/clock.hpp"
#include "probes/timers/library/timers.h"

struct cubisect_timer {
  std::size_t number = 0;
  const char* name = nullptr;  ///< Not terminated.
  std::size_t size = 0;
  const cubisect_timer* next = nullptr;
};

/// Each thread keeps a tree of its timers, so a start and a stop share nothing with other threads.
namespace cubisect::timers {

/// Null if memory has run out. Nothing is ever freed, as threads may use their timers while the process exits.
template <typename T>
T* allocate() {
  void* memory = std::malloc(sizeof(T));
  return memory == nullptr ? nullptr : new (memory) T();
}

/// Only its own thread writes it, but the report may read it at any time. It costs what a plain integer does.
class Tally {
 public:
  [[nodiscard]] std::int64_t get() const { return static_cast<std::int64_t>(value_.load(std::memory_order_relaxed)); }
  void set(std::uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  void add(std::uint64_t amount) { set(value_.load(std::memory_order_relaxed) + amount); }

 private:
  std::atomic<std::uint64_t> value_ = 0;
};

/// A timer at one place in one thread's tree. The root has no timer.
struct TimerNode {
  static constexpr std::size_t shortcut_count = 16;

  const cubisect_timer* timer = nullptr;
  TimerNode* parent = nullptr;
  std::uint64_t ignored = 0;  ///< Starts directly inside it that were ignored, and whose stops are still to come.
  Tally started;              ///< 0 unless it runs.
  Tally ticks, calls, items, unstopped, unstarted;
  std::atomic<TimerNode*> first_child = nullptr;
  std::atomic<TimerNode*> next = nullptr;
  TimerNode* shortcuts[shortcut_count] = {};  ///< To children, by their timers' numbers.

  /// A fork leaves its child running timers that the child never started, and need not stop.
  [[nodiscard]] bool awaits_stop() const { return started.get() != 0 && calls.get() > 0; }
};

/// This thread's innermost running timer, or its root; null before its first call.
inline constinit thread_local TimerNode* current = nullptr;
inline constinit std::atomic<bool> enabled = true;

/// What the paths below fall back on. The first gives the node to start, or null if the start is to be ignored.
TimerNode* find_node_to_start(const cubisect_timer* timer);
void stop_out_of_turn(const cubisect_timer* timer, std::uint64_t items);

/// Ends this thread's timers inside `outer`, which lack their stops.
void abandon_inside(TimerNode* outer);

/// Empties a tree for the child of a fork. Running timers start again.
void restart(TimerNode& node, Ticks now);

inline void close(TimerNode& node, Ticks now, std::uint64_t items) {
  node.ticks.add(now - node.started.get());
  node.started.set(0);
  node.items.add(items);
  current = node.parent;
}

/// The clock is a parameter so that the benchmark can put the same timer on another.
template <Ticks (*read)()>
void start(const cubisect_timer* timer) {
  TimerNode* node = nullptr;
  if (current != nullptr && timer != nullptr) [[likely]] {
    if (!enabled.load(std::memory_order_relaxed)) [[unlikely]] {
      ++current->ignored;
      return;
    }
    node = current->shortcuts[timer->number % TimerNode::shortcut_count];
  }
  if (node == nullptr || node->timer != timer) [[unlikely]] {
    node = find_node_to_start(timer);
    if (node == nullptr) {
      return;
    }
  }
  current = node;
  node->calls.add(1);
  node->started.set(read());
}

template <Ticks (*read)()>
void stop(const cubisect_timer* timer, std::uint64_t items) {
  TimerNode* node = current;
  if (timer == nullptr) [[unlikely]] {
    return;
  }
  if (node != nullptr && node->ignored > 0) [[unlikely]] {
    --node->ignored;
  } else if (node != nullptr && node->timer == timer) [[likely]] {
    close(*node, read(), items);
  } else {
    stop_out_of_turn(timer, items);
  }
}

}  // namespace cubisect::timers
