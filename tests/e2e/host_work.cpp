// With the argument 1, four things come to take time: its own code, a library's, a sleep, and another thread's code.
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <thread>

namespace physics {

volatile double value = 1;

template <typename Step>
[[gnu::always_inline]] inline void repeat_for_a_while(const Step& step) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(60);
  while (std::chrono::steady_clock::now() < end) {
    for (int n = 0; n < 1000; ++n) {
      step();
    }
  }
}

[[gnu::noinline]] static void weigh() {
  repeat_for_a_while([] { value = std::tgamma(value + 0.1); });
}

[[gnu::noinline]] static void rest() {
  usleep(60'000);
  value = 1;
}

/// On both sides, so that the program outlasts the shell around it.
[[gnu::noinline]] static void settle() {
  usleep(50'000);
  value = 1;
}

[[gnu::noinline]] static void help() {
  repeat_for_a_while([] { value = value / 3 + 1; });
}

}  // namespace physics

int main(int, char** words) {
  const bool is_slow = words[1][0] == '1';
  physics::settle();
  if (is_slow) {
    physics::weigh();
    physics::rest();
    std::thread(physics::help).join();
  }
  std::printf("cost %d\n", is_slow ? 200 : 100);
}
