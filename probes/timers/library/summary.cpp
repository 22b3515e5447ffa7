#include "probes/timers/library/summary.hpp"

#include <algorithm>

namespace cubisect::timers {
namespace {

Ticks ticks_until(const TimerNode& node, Ticks now) {
  const Ticks started = node.started.get();
  return node.ticks.get() + (started == 0 ? 0 : now - started);
}

Total* child_of(Total& parent, const cubisect_timer* timer) {
  Total** link = &parent.first_child;
  while (*link != nullptr && (*link)->timer != timer) {
    link = &(*link)->next;
  }
  if (*link == nullptr) {
    *link = allocate<Total>();
    if (*link != nullptr) {
      **link = {.timer = timer, .parent = &parent};
    }
  }
  return *link;
}

void free_children(Total& total) {
  while (Total* child = total.first_child) {
    total.first_child = child->next;
    free_children(*child);
    std::free(child);
  }
}

}  // namespace

Cost measure_cost() {
  constexpr int batch_count = 15;
  constexpr int calls = 500;
  const cubisect_timer empty;
  TimerNode root;
  TimerNode node{.timer = &empty, .parent = &root};
  root.shortcuts[0] = &node;
  root.first_child = &node;

  TimerNode* const before = current;
  current = &root;
  Cost batches[batch_count];
  for (Cost& batch : batches) {
    node.ticks.set(0);
    const Ticks begin = read_clock();
    for (int call = 0; call < calls; ++call) {
      cubisect_timer_start(&empty);
      cubisect_timer_stop(&empty, 0);
    }
    batch = {static_cast<double>(read_clock() - begin) / calls, static_cast<double>(node.ticks.get()) / calls};
  }
  current = before;
  std::ranges::nth_element(batches, batches + batch_count / 2, {}, &Cost::whole);
  return batches[batch_count / 2];
}

TimerSummary::~TimerSummary() { free_children(root); }

void TimerSummary::add(const TimerNode& tree, bool is_main_thread) {
  const Ticks now = read_clock();
  const std::uint64_t calls = add_children(tree, root, now);
  if (is_main_thread) {
    for (const TimerNode* node = tree.first_child; node != nullptr; node = node->next) {
      main_.ticks += ticks_until(*node, now);
      main_.calls += node->calls.get();
    }
    main_.calls_inside = calls - main_.calls;
  }
}

std::uint64_t TimerSummary::add_children(const TimerNode& node, Total& total, Ticks now) {
  std::uint64_t added = 0;
  for (const TimerNode* child = node.first_child; child != nullptr; child = child->next) {
    const std::int64_t calls = child->calls.get();
    const Ticks ticks = ticks_until(*child, now);
    if (calls == 0 && ticks == 0 && child->unstarted.get() == 0) {
      continue;
    }
    Total* sum = child_of(total, child->timer);
    if (sum == nullptr) {
      is_whole = false;
      break;
    }
    sum->ticks += ticks;
    sum->calls += calls;
    sum->items += child->items.get();
    sum->unstopped += child->unstopped.get() + (child->awaits_stop() ? 1 : 0);
    sum->unstarted += child->unstarted.get();
    added += calls + add_children(*child, *sum, now);
  }
  total.calls_inside += added;
  return added;
}

double TimerSummary::time(const Total& total, Figures figures) const {
  const double own_cost =
      static_cast<double>(total.calls) * cost.inside + static_cast<double>(total.calls_inside) * cost.whole;
  return std::max(0.0, static_cast<double>(total.ticks) - (figures == Figures::corrected ? own_cost : 0)) * tick_ns;
}

double TimerSummary::self_time(const Total& total, Figures figures) const {
  double rest = time(total, figures);
  for (const Total* child = total.first_child; child != nullptr; child = child->next) {
    rest -= time(*child, figures);
  }
  return std::max(0.0, rest);
}

double TimerSummary::lifetime(Figures figures) const {
  return time({.ticks = elapsed, .calls_inside = main_.calls + main_.calls_inside}, figures);
}

double TimerSummary::uncovered(Figures figures) const {
  return std::max(0.0, lifetime(figures) - time(main_, figures));
}

}  // namespace cubisect::timers
