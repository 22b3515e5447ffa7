// What the sampler puts in front of the C library's functions.

#include <pthread.h>

#include <cerrno>
#include <cstdlib>

#include "probes/stacks/next.hpp"
#include "probes/stacks/recording.hpp"
#include "probes/stacks/sampler.hpp"

namespace cubisect::probes::stacks {
namespace {

/// Stands for each function that is wrapped: none takes more than six integers or pointers.
using AnyCall = long(long, long, long, long, long, long);

struct ThreadStart {
  void* (*function)(void*);
  void* argument;
};

void* run_thread(void* data) {
  const ThreadStart start = *static_cast<ThreadStart*>(data);
  std::free(data);
  start_sampling_thread();
  return start.function(start.argument);
}

}  // namespace

[[gnu::visibility("default")]] int create_thread(pthread_t* thread, const pthread_attr_t* attributes,
                                                 void* (*function)(void*), void* argument) asm("pthread_create");
int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*), void* argument) {
  static decltype(&create_thread) next = nullptr;
  start_sampling();  // Another library's constructor may come before ours.
  auto* const start = static_cast<ThreadStart*>(std::malloc(sizeof(ThreadStart)));
  if (start == nullptr) {
    return EAGAIN;
  }
  *start = {function, argument};
  const int error = next_of(next, "pthread_create")(thread, attributes, run_thread, start);
  if (error != 0) {
    std::free(start);
  }
  return error;
}

[[gnu::visibility("default")]] int close_library(void* handle) asm("dlclose");
int close_library(void* handle) {
  static decltype(&close_library) next = nullptr;
  const int result = next_of(next, "dlclose")(handle);
  forget_mappings();
  return result;
}

// A signal would end these early, in spite of SA_RESTART; see signal(7). So the timer stands still while they run.
// They are looked up at the start, since a signal handler may be the first to call one.
#define CUBISECT_UNINTERRUPTED(name)                                                                 \
  static AnyCall* next_##name = nullptr;                                                             \
  [[gnu::constructor]] static void find_##name() { next_of(next_##name, #name); }                    \
  [[gnu::visibility("default")]] long wrapped_##name(long, long, long, long, long, long) asm(#name); \
  long wrapped_##name(long first, long second, long third, long fourth, long fifth, long sixth) {    \
    const bool was_running = pause_sampling();                                                       \
    const long result = next_of(next_##name, #name)(first, second, third, fourth, fifth, sixth);     \
    if (was_running) {                                                                               \
      resume_sampling();                                                                             \
    }                                                                                                \
    return result;                                                                                   \
  }

// NOLINTBEGIN(bugprone-reserved-identifier)
CUBISECT_UNINTERRUPTED(sleep)
CUBISECT_UNINTERRUPTED(usleep)
CUBISECT_UNINTERRUPTED(nanosleep)
CUBISECT_UNINTERRUPTED(clock_nanosleep)
CUBISECT_UNINTERRUPTED(thrd_sleep)
CUBISECT_UNINTERRUPTED(pause)
CUBISECT_UNINTERRUPTED(sigsuspend)
CUBISECT_UNINTERRUPTED(sigwait)
CUBISECT_UNINTERRUPTED(sigwaitinfo)
CUBISECT_UNINTERRUPTED(sigtimedwait)
CUBISECT_UNINTERRUPTED(poll)
CUBISECT_UNINTERRUPTED(__poll_chk)
CUBISECT_UNINTERRUPTED(ppoll)
CUBISECT_UNINTERRUPTED(__ppoll_chk)
CUBISECT_UNINTERRUPTED(select)
CUBISECT_UNINTERRUPTED(pselect)
CUBISECT_UNINTERRUPTED(epoll_wait)
CUBISECT_UNINTERRUPTED(epoll_pwait)
CUBISECT_UNINTERRUPTED(epoll_pwait2)
CUBISECT_UNINTERRUPTED(sem_timedwait)
CUBISECT_UNINTERRUPTED(sem_clockwait)
CUBISECT_UNINTERRUPTED(semop)
CUBISECT_UNINTERRUPTED(semtimedop)
CUBISECT_UNINTERRUPTED(msgrcv)
CUBISECT_UNINTERRUPTED(msgsnd)
CUBISECT_UNINTERRUPTED(aio_suspend)
CUBISECT_UNINTERRUPTED(read)
CUBISECT_UNINTERRUPTED(__read_chk)
CUBISECT_UNINTERRUPTED(readv)
CUBISECT_UNINTERRUPTED(write)
CUBISECT_UNINTERRUPTED(writev)
CUBISECT_UNINTERRUPTED(sendfile)
CUBISECT_UNINTERRUPTED(sendfile64)
CUBISECT_UNINTERRUPTED(splice)
CUBISECT_UNINTERRUPTED(getrandom)
CUBISECT_UNINTERRUPTED(ioctl)
CUBISECT_UNINTERRUPTED(accept)
CUBISECT_UNINTERRUPTED(accept4)
CUBISECT_UNINTERRUPTED(connect)
CUBISECT_UNINTERRUPTED(recv)
CUBISECT_UNINTERRUPTED(__recv_chk)
CUBISECT_UNINTERRUPTED(recvfrom)
CUBISECT_UNINTERRUPTED(__recvfrom_chk)
CUBISECT_UNINTERRUPTED(recvmsg)
CUBISECT_UNINTERRUPTED(recvmmsg)
CUBISECT_UNINTERRUPTED(send)
CUBISECT_UNINTERRUPTED(sendto)
CUBISECT_UNINTERRUPTED(sendmsg)
CUBISECT_UNINTERRUPTED(sendmmsg)
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace cubisect::probes::stacks
