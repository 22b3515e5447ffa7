#include "probes/timers/library/table.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstring>

namespace cubisect::timers {
namespace {

constexpr int indent = 2;
constexpr const char* uncovered_label = "(no timer)";

int name_size(const Total& total) { return static_cast<int>(total.timer->size); }

void print_time(std::FILE* stream, double nanoseconds) { std::fprintf(stream, " %12.3f", nanoseconds / 1e6); }

void print_share(std::FILE* stream, double part, double whole) {
  std::fprintf(stream, " %6.1f%%", whole > 0 ? 100 * part / whole : 0);
}

void warn_of(std::FILE* stream, const Total& total, std::uint64_t count, const char* what) {
  if (count > 0) {
    std::fprintf(stream, "warning: the timer \"%.*s\" has %s (%" PRIu64 " in all)\n", name_size(total),
                 total.timer->name, what, count);
  }
}

void print_lines(std::FILE* stream, const TimerSummary& summary) {
  const Figures figures = summary.subtract ? Figures::corrected : Figures::measured;
  const double lifetime = summary.lifetime(figures);
  auto width = static_cast<int>(std::strlen(uncovered_label));
  summary.root.for_each_inside(
      [&](const Total& total, int level) { width = std::max(width, indent * level + name_size(total)); });

  std::fprintf(stream, "%-*s %10s %12s %7s %12s %12s %10s\n", width, "timer", "calls", "time/ms", "share", "self/ms",
               "items", "items/s");
  summary.root.for_each_inside([&](const Total& total, int level) {
    const double time = summary.time(total, figures);
    std::fprintf(stream, "%*s%-*.*s %10" PRIu64, indent * level, "", width - indent * level, name_size(total),
                 total.timer->name, total.calls);
    print_time(stream, time);
    print_share(stream, time, lifetime);
    print_time(stream, summary.self_time(total, figures));
    if (total.items > 0) {
      std::fprintf(stream, " %12" PRIu64, total.items);
    }
    if (total.items > 0 && time > 0) {
      std::fprintf(stream, " %10.3e", 1e9 * static_cast<double>(total.items) / time);
    }
    std::fputc('\n', stream);
  });
  const auto print_row = [&](const char* label, double time) {
    std::fprintf(stream, "%-*s %10s", width, label, "");
    print_time(stream, time);
    print_share(stream, time, lifetime);
    std::fputc('\n', stream);
  };
  print_row(uncovered_label, summary.uncovered(figures));
  print_row("(process)", lifetime);

  const double cost_ns = summary.cost.whole * summary.tick_ns;
  std::fprintf(stream, "On the %s, a start and a stop cost %.1f ns; the %.3f ms of all are %s.\n",
               chosen_clock.is_counter ? "cycle counter" : "steady clock", cost_ns,
               cost_ns * static_cast<double>(summary.root.calls_inside) / 1e6,
               summary.subtract ? "subtracted" : "included");
  summary.root.for_each_inside([&](const Total& total, int) {
    warn_of(stream, total, total.unstopped, "a start without a stop");
    warn_of(stream, total, total.unstarted, "a stop without a start");
  });
  if (!summary.is_whole) {
    std::fputs("warning: memory ran out, so some timers are missing\n", stream);
  }
}

}  // namespace

void print_table(std::FILE* stream, const TimerSummary& summary) {
  // In one write, so that the tables of several ranks do not mix.
  char* text = nullptr;
  std::size_t size = 0;
  if (std::FILE* memory = open_memstream(&text, &size)) {
    print_lines(memory, summary);
    std::fclose(memory);
    std::fwrite(text, 1, size, stream);
    std::fflush(stream);
    std::free(text);
  }
}

}  // namespace cubisect::timers
