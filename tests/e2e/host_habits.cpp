// Does what a careless sampler would break. Exits with 0 only if it noticed nothing.
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#define CHECK(holds) check(holds, #holds)

namespace {

void check(bool holds, const char* text) {
  if (!holds) {
    std::fprintf(stderr, "%s: errno %d\n", text, errno);
    std::_Exit(1);
  }
}

volatile std::sig_atomic_t signals = 0;
void count_signal(int) { signals = signals + 1; }

template <typename Step>
void repeat_for(int milliseconds, const Step& step) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(milliseconds);
  while (std::chrono::steady_clock::now() < end) {
    step();
  }
}

void waits() {
  CHECK(usleep(10'000) == 0 && poll(nullptr, 0, 10) == 0);
  sigset_t none;
  sigemptyset(&none);
  const timespec time{0, 10'000'000};
  CHECK(nanosleep(&time, nullptr) == 0 && pselect(0, nullptr, nullptr, nullptr, &time, &none) == 0);
  epoll_event event{};
  CHECK(epoll_wait(epoll_create1(0), &event, 1, 10) == 0);
  std::array<int, 2> ends{};
  const timeval limit{0, 10'000};
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  CHECK(read(ends[0], &event, 1) == -1 && errno == EAGAIN);
}

void long_write() {
  std::array<int, 2> ends{};
  CHECK(pipe(ends.data()) == 0);
  std::thread reader([&] {
    usleep(10'000);
    for (std::array<char, 4096> piece{}; read(ends[0], piece.data(), piece.size()) > 0;) {
    }
  });
  const std::string text(1 << 20, 'x');
  CHECK(write(ends[1], text.data(), text.size()) == 1 << 20);
  close(ends[1]);
  reader.join();
}

void own_profiler() {
  std::signal(SIGPROF, count_signal);
  repeat_for(10, [] {});
  CHECK(signals == 0);
  const itimerval once{.it_value = {0, 1000}};
  setitimer(ITIMER_PROF, &once, nullptr);
  while (signals == 0) {
  }
}

void own_urgent_signal() {
  std::signal(SIGURG, count_signal);
  repeat_for(20, [] { usleep(100); });
  CHECK(signals <= 1);
}

void children() {
  for (int n = 0; n < 10; ++n) {
    const pid_t child = fork();
    if (child == 0) {
      repeat_for(2, [] {});
      n % 2 == 0 ? _exit(0) : static_cast<void>(execlp("true", "true", nullptr));
    }
    int status = 1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
  }
}

[[gnu::noinline]] void fail() {
  const std::string held(100, 'x');
  throw std::runtime_error(held);
}

void exceptions() {
  std::vector<std::jthread> threads(2);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      repeat_for(200, [] {
        try {
          fail();
        } catch (const std::runtime_error& error) {
          CHECK(error.what()[0] == 'x');
        }
      });
    });
  }
}

/// Its frame's description points to address 16.
[[gnu::noinline]] void misdescribed() {
#ifdef __x86_64__
  long count = 1'000'000;
  asm volatile(".cfi_remember_state; .cfi_def_cfa rcx, 0; 1: dec %0; jnz 1b; .cfi_restore_state"
               : "+r"(count)
               : "c"(16));
#endif
}

void* volatile guarded_page = nullptr;

void faults() {
  repeat_for(10, misdescribed);
  const auto allow = [](int) { CHECK(guarded_page != nullptr && mprotect(guarded_page, 1, PROT_WRITE) == 0); };
  CHECK(std::signal(SIGSEGV, allow) == SIG_DFL);
  repeat_for(10, misdescribed);
  guarded_page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *static_cast<volatile char*>(guarded_page) = 1;
  struct sigaction action{};
  CHECK(sigaction(SIGSEGV, nullptr, &action) == 0 && action.sa_handler == +allow);
}

void cancellation() {
  pthread_t thread{};
  pthread_create(&thread, nullptr, [](void*) -> void* { return pause(), nullptr; }, nullptr);
  usleep(2000);
  void* result = nullptr;
  CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

}  // namespace

int main() {
  waits();
  long_write();
  children();
  exceptions();
  faults();
  cancellation();
  own_profiler();
  signals = 0;
  own_urgent_signal();
}
