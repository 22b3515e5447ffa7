#include "probes/timers/library/process.hpp"

#include <pthread.h>

#include <cstdio>
#include <cstring>

#include "probes/timers/library/record_file.hpp"
#include "probes/timers/library/summary.hpp"
#include "probes/timers/library/table.hpp"

namespace cubisect::timers {
namespace {

/// When its thread ends, a tree passes to the next new one, so short threads take no more memory than long ones.
struct Tree {
  TimerNode root;
  Tree* next = nullptr;
  Tree* next_idle = nullptr;
};

struct Process {
  pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_key_t thread_end = 0;
  std::atomic<bool> started = false;
  std::atomic<bool> off = false;                      ///< For good.
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;  ///< Held to change those two, and to use all that follows.
  bool subtract = false;
  Moment beginning;
  Tree* trees = nullptr;
  Tree* idle = nullptr;
  Tree* main = nullptr;
  RecordFile record;
};

constinit Process process;
constinit thread_local Tree* own_tree = nullptr;

void lock() { pthread_mutex_lock(&process.mutex); }
void unlock() { pthread_mutex_unlock(&process.mutex); }

struct Locked {
  Locked() { lock(); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { unlock(); }
};

struct Words {
  bool off = false;
  bool steady = false;
  bool subtract = false;
};

Words read_words(const char* text) {
  Words words;
  while (text != nullptr && *(text += std::strspn(text, ", ")) != '\0') {
    const std::size_t size = std::strcspn(text, ", ");
    const auto is = [&](const char* word) { return std::strlen(word) == size && std::strncmp(text, word, size) == 0; };
    if (is("off")) {
      words.off = true;
    } else if (is("steady")) {
      words.steady = true;
    } else if (is("subtract")) {
      words.subtract = true;
    } else {
      std::fprintf(stderr, "warning: CUBISECT_TIMERS does not know \"%.*s\"\n  choose from off, steady and subtract\n",
                   static_cast<int>(size), text);
    }
    text += size;
  }
  return words;
}

void take_tree() {
  if (process.idle != nullptr) {
    own_tree = process.idle;
    process.idle = own_tree->next_idle;
  } else if (own_tree = allocate<Tree>(); own_tree != nullptr) {
    own_tree->next = process.trees;
    process.trees = own_tree;
  }
  current = own_tree == nullptr ? nullptr : &own_tree->root;
}

void on_thread_end(void*) {
  abandon_inside(&own_tree->root);
  const Locked locked;
  own_tree->next_idle = process.idle;
  process.idle = own_tree;
  own_tree = nullptr;
  current = nullptr;
}

/// What was measured before the fork is the parent's to report.
void in_child_of_fork() {
  process.trees = process.main = own_tree;
  process.idle = nullptr;
  process.started = false;
  process.record.forget();
  process.beginning = moment_now();
  if (own_tree != nullptr) {
    own_tree->next = nullptr;
    restart(own_tree->root, read_clock());
  }
  unlock();
}

void set_up() {
  const Words words = read_words(std::getenv("CUBISECT_TIMERS"));
  const Locked locked;
  process.subtract = words.subtract;
  process.off = words.off || pthread_key_create(&process.thread_end, on_thread_end) != 0;
  if (process.off) {
    enabled = false;
    return;
  }
  const bool trusted = counter_is_trusted();
  chosen_clock = {.is_counter = trusted && !words.steady, .is_fenced = words.subtract};
  process.record.set_up(chosen_clock.is_counter != trusted || chosen_clock.is_fenced);
  pthread_atfork(lock, unlock, in_child_of_fork);
  take_tree();
  process.main = own_tree;
  process.beginning = moment_now();
}

void set_up_once() { pthread_once(&process.once, set_up); }

/// Gives false if there is nothing to report.
bool switch_off(TimerSummary& summary) {
  const Locked locked;
  if (process.off) {
    return false;
  }
  process.off = true;
  // The library may be about to be unloaded.
  pthread_key_delete(process.thread_end);
  const Moment end = moment_now();
  summary.subtract = process.subtract;
  summary.tick_ns = nanoseconds_per_tick(process.beginning, end);
  summary.elapsed = end.ticks - process.beginning.ticks;
  for (const Tree* tree = process.trees; tree != nullptr; tree = tree->next) {
    summary.add(tree->root, tree == process.main);
  }
  return process.started;
}

void finish() {
  set_up_once();
  TimerSummary summary;
  const bool reports = switch_off(summary);
  if (reports) {
    enabled = true;
    summary.cost = measure_cost();
  }
  const Locked locked;
  enabled = false;
  if (reports && !process.record.finish(summary)) {
    print_table(stderr, summary);
  }
}

// These run before the program's static constructors and after its destructors, which may use timers.
[[gnu::constructor(101)]] void on_load() { set_up_once(); }
// Not through the public function: in a plug-in, that may be the program's copy, which must go on.
[[gnu::destructor(101)]] void on_unload() { finish(); }

}  // namespace

void enrol_thread() {
  if (current == nullptr) {
    set_up_once();
  }
  if (current == nullptr && !process.off) {
    const Locked locked;
    if (!process.off) {
      take_tree();
      pthread_setspecific(process.thread_end, own_tree);
    }
  }
}

void mark_started() {
  if (!process.started) {
    const Locked locked;
    if (!process.off && !process.started.exchange(true)) {
      process.record.mark_started();
    }
  }
}

}  // namespace cubisect::timers

void cubisect_timers_enable(int on) {
  using namespace cubisect::timers;
  set_up_once();
  const Locked locked;
  enabled = on != 0 && !process.off;
}

void cubisect_timers_finish() { cubisect::timers::finish(); }
