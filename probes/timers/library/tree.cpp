#include "probes/timers/library/tree.hpp"

#include <initializer_list>

#include "probes/timers/library/process.hpp"

namespace cubisect::timers {
namespace {

/// Bounds what recursion, or a forgotten stop in a loop, can make. Deeper time counts as the deepest timer's own.
constexpr int most_levels = 32;

/// Adds the child if it is new. Null if there is no room for it.
TimerNode* child_of(TimerNode& parent, const cubisect_timer* timer) {
  std::atomic<TimerNode*>* link = &parent.first_child;
  for (TimerNode* child = *link; child != nullptr; link = &child->next, child = *link) {
    if (child->timer == timer) {
      return child;
    }
  }
  int level = 0;
  for (const TimerNode* outer = &parent; outer != nullptr; outer = outer->parent) {
    ++level;
  }
  TimerNode* child = level <= most_levels ? allocate<TimerNode>() : nullptr;
  if (child != nullptr) {
    child->timer = timer;
    child->parent = &parent;
    *link = child;
  }
  return child;
}

}  // namespace

TimerNode* find_node_to_start(const cubisect_timer* timer) {
  enrol_thread();
  if (timer == nullptr || current == nullptr) {
    return nullptr;
  }
  TimerNode* node = enabled ? child_of(*current, timer) : nullptr;
  if (node == nullptr) {
    ++current->ignored;
    return nullptr;
  }
  mark_started();
  return current->shortcuts[timer->number % TimerNode::shortcut_count] = node;
}

void stop_out_of_turn(const cubisect_timer* timer, std::uint64_t items) {
  enrol_thread();
  if (current == nullptr) {
    return;
  }
  TimerNode* running = current;
  while (running != nullptr && running->timer != timer) {
    running = running->parent;
  }
  if (running != nullptr) {
    abandon_inside(running);
    close(*running, read_clock(), items);
  } else if (TimerNode* stray = enabled ? child_of(*current, timer) : nullptr) {
    mark_started();
    stray->unstarted.add(1);
  }
}

void abandon_inside(TimerNode* outer) {
  const Ticks now = read_clock();
  while (current != outer) {
    current->ignored = 0;
    current->unstopped.add(current->awaits_stop() ? 1 : 0);
    close(*current, now, 0);
  }
  outer->ignored = 0;
}

void restart(TimerNode& node, Ticks now) {
  node.started.set(node.started.get() == 0 ? 0 : now);
  for (Tally* tally : {&node.ticks, &node.calls, &node.items, &node.unstopped, &node.unstarted}) {
    tally->set(0);
  }
  // So that the child's first start takes the slow path, which opens its record.
  for (TimerNode*& shortcut : node.shortcuts) {
    shortcut = nullptr;
  }
  for (TimerNode* child = node.first_child; child != nullptr; child = child->next) {
    restart(*child, now);
  }
}

}  // namespace cubisect::timers

namespace timers = cubisect::timers;

void cubisect_timer_start(const cubisect_timer* timer) { timers::start<timers::read_clock>(timer); }

void cubisect_timer_stop(const cubisect_timer* timer, std::uint64_t items) {
  timers::stop<timers::read_clock>(timer, items);
}
