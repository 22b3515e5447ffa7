// The C++ half of generator.f90. Sleeping stands in for work, since a busy machine disturbs it less.
// Such a machine still wakes a sleeper some 5 ms late, so each timer lasts several times that.

#include <unistd.h>

#include <cubisect/timers.hpp>

extern "C" void wait_ms(int milliseconds) { usleep(1000 * milliseconds); }

extern "C" void weigh(int events) {
  cubisect::ScopedTimer timer("weigh");
  timer.add_items(events);
  {
    static const cubisect::Timer amplitudes(std::string("amplitudes"));
    const cubisect::ScopedTimer inner(amplitudes, events);
    wait_ms(24);
  }
  wait_ms(2);
}
