// Preloaded for the host's pass. Each thread has a timer, whose signal records that thread's call stack.
//
// The timers follow the wall clock: those of processor time tick only every 4 to 10 ms, and miss all waiting.

#include "probes/stacks/sampler.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "probes/stacks/fault_guard.hpp"
#include "probes/stacks/recording.hpp"

namespace cubisect::probes::stacks {
namespace {

/// Programs leave it alone, unlike SIGPROF, and one that stays pending across `exec` is ignored.
constexpr int sample_signal = SIGURG;
constexpr std::uint64_t shortest_interval_ns = 500'000;
constexpr std::uint64_t longest_blocked_interval_ns = 50'000'000;

struct ThreadTimer {
  timer_t id;
  std::uint32_t thread;
  volatile bool running;  ///< Not while the thread is paused or takes a sample.
  std::uint64_t due;
  std::uint64_t interval;  ///< The one that ends at `due`.
  std::uint64_t blocked_for;
  std::uint64_t cost;  ///< Of recent samples.
  std::uint64_t random;
};

thread_local ThreadTimer timer;
std::array<char, PATH_MAX> folder;
bool is_recording = false;
std::uint64_t process_start = 0;
pthread_key_t thread_end;

struct CallStack {
  std::array<std::uint64_t, 128> frames;
  std::size_t size = 0;
};

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* data) {
  CallStack& stack = *static_cast<CallStack*>(data);
  int was_interrupted = 0;
  const std::uint64_t address = _Unwind_GetIPInfo(context, &was_interrupted);
  if (was_interrupted != 0) {
    stack.size = 0;  // The frames so far are a signal handler's.
  }
  if (address != 0) {
    // A return address may already lie in the next function.
    stack.frames[stack.size++] = was_interrupted != 0 ? address : address - 1;
  }
  return stack.size < stack.frames.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/// At 0, the timer stops. It fires only once.
void set_timer(std::uint64_t due) {
  const itimerspec setting{
      .it_value = {static_cast<std::time_t>(due / 1'000'000'000), static_cast<long>(due % 1'000'000'000)}};
  timer_settime(timer.id, TIMER_ABSTIME, &setting, nullptr);
}

/// Intervals are random, so that they cannot keep step with a loop. They grow in a long run, in a long wait, and where
/// samples would take over a tenth of the time.
void advance(std::uint64_t now) {
  const std::uint64_t mean = std::max({shortest_interval_ns, (now - process_start) / 4000, 10 * timer.cost,
                                       std::min(timer.blocked_for / 16, longest_blocked_interval_ns)});
  timer.random = (timer.random * 6364136223846793005U) + 1442695040888963407U;
  timer.interval = (mean / 2) + ((timer.random >> 32U) % mean);
  timer.due += timer.interval;
}

/// The sample stands for every one that has fallen due. So the schedule does not depend on what the thread does.
void take_sample(bool is_blocked) {
  StackSample sample{.due = timer.due, .taken = now_ns(), .thread = timer.thread, .blocked = is_blocked};
  timer.blocked_for = is_blocked ? timer.blocked_for + timer.interval : 0;
  for (; timer.due <= sample.taken; advance(sample.taken)) {
    sample.weight += timer.interval;
  }
  CallStack stack;
  call_guarded([](void* frames) { _Unwind_Backtrace(add_frame, frames); }, &stack);
  // One that was preempted says little of the cost.
  timer.cost = ((7 * timer.cost) + std::min(now_ns() - sample.taken, shortest_interval_ns)) / 8;
  record_sample(sample, {stack.frames.data(), stack.size});
}

/// The kernel has set such a thread back to its system call, or has ended that with EINTR.
bool was_blocked(const ucontext_t& context) {
#if defined(__aarch64__)
  constexpr std::string_view system_call("\x01\x00\x00\xd4", 4);
  const std::uint64_t address = context.uc_mcontext.pc;
  const auto result = static_cast<std::int64_t>(context.uc_mcontext.regs[0]);
#else
  constexpr std::string_view system_call = "\x0f\x05";
  const auto address = static_cast<std::uint64_t>(context.uc_mcontext.gregs[REG_RIP]);
  const std::int64_t result = context.uc_mcontext.gregs[REG_RAX];
#endif
  constexpr std::uint64_t page = 4096;  // The next one may not be there.
  const std::uint64_t start = result == -EINTR ? address - system_call.size() : address;
  return start / page == address / page && (start % page) + system_call.size() <= page &&
         // NOLINTNEXTLINE(performance-no-int-to-ptr)
         std::string_view(reinterpret_cast<const char*>(start), system_call.size()) == system_call;
}

void on_timer(int, siginfo_t* info, void* context) {
  if (info->si_code != SI_TIMER || !timer.running) {
    return;
  }
  const int error = errno;
  if (now_ns() >= timer.due) {
    take_sample(was_blocked(*static_cast<const ucontext_t*>(context)));
  }
  set_timer(timer.due);
  errno = error;
}

void stop_thread(void*) {
  timer.running = false;
  timer_delete(timer.id);
}

/// A forked child inherits no timer.
void start_process() {
  timer.running = false;
  pthread_setspecific(thread_end, nullptr);
  process_start = now_ns();
  is_recording = begin_recording(folder.data());
  start_sampling_thread();
}

/// A program that takes the signal over gets it once in each thread at most, and its samples are void.
bool has_signal() {
  struct sigaction action{};
  const bool is_ours = sigaction(sample_signal, nullptr, &action) == 0 && action.sa_sigaction == on_timer;
  if (!is_ours && is_recording) {
    record_lost_signal();
  }
  return is_ours;
}

[[gnu::destructor]] void check_signal() { has_signal(); }

/// Returns whether to go on. What the thread did while it blocked the signal must not be charged to its next wait.
bool skip_missed_samples() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  for (const std::uint64_t now = now_ns(); sigismember(&blocked, sample_signal) == 1 && timer.due <= now;) {
    advance(now);
  }
  return has_signal();
}

}  // namespace

[[gnu::constructor]] void start_sampling() {
  const char* const given = std::getenv(folder_variable);
  if (folder.front() != '\0' || given == nullptr) {
    return;
  }
  std::snprintf(folder.data(), folder.size(), "%s", given);
  struct sigaction action{};
  action.sa_sigaction = on_timer;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigfillset(&action.sa_mask);
  sigdelset(&action.sa_mask, SIGSEGV);
  start_guarding();
  sigaction(sample_signal, &action, nullptr);
  pthread_key_create(&thread_end, stop_thread);
  pthread_atfork(nullptr, nullptr, start_process);
  start_process();
}

bool pause_sampling() {
  if (!timer.running) {
    return false;
  }
  timer.running = false;
  const int error = errno;
  set_timer(0);
  const bool goes_on = now_ns() < timer.due || skip_missed_samples();
  errno = error;
  return goes_on;
}

void resume_sampling() {
  const int error = errno;
  if (now_ns() >= timer.due) {
    take_sample(true);
  }
  timer.running = true;
  set_timer(timer.due);
  errno = error;
}

void start_sampling_thread() {
  if (!is_recording) {
    return;
  }
  timer = {.thread = static_cast<std::uint32_t>(syscall(SYS_gettid)), .due = now_ns(), .random = now_ns()};
  sigevent event{.sigev_signo = sample_signal, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = static_cast<pid_t>(timer.thread);
  if (timer_create(CLOCK_MONOTONIC, &event, &timer.id) == 0) {
    pthread_setspecific(thread_end, &timer);
    advance(timer.due);
    resume_sampling();
  }
}

}  // namespace cubisect::probes::stacks
