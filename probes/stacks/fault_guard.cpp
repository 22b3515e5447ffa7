#include "probes/stacks/fault_guard.hpp"

#include <ucontext.h>

#include <csetjmp>
#include <csignal>

#include "probes/stacks/next.hpp"

namespace cubisect::probes::stacks {
namespace {

using SignalAction = struct sigaction;

int (*next_sigaction)(int, const SignalAction*, SignalAction*) = nullptr;
sighandler_t (*next_signal)(int, sighandler_t) = nullptr;

bool is_guarding = false;
SignalAction programs_action;
thread_local sigjmp_buf* volatile way_out = nullptr;

void on_fault(int number, siginfo_t* info, void* context) {
  if (way_out != nullptr) {
    pthread_sigmask(SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask, nullptr);
    siglongjmp(*way_out, 1);
  }
  if (programs_action.sa_handler == SIG_DFL || programs_action.sa_handler == SIG_IGN) {
    next_sigaction(number, &programs_action, nullptr);
    raise(number);
  } else if ((programs_action.sa_flags & SA_SIGINFO) != 0) {
    programs_action.sa_sigaction(number, info, context);
  } else {
    programs_action.sa_handler(number);
  }
}

/// Takes over the program's flags and mask.
void stand_in_front() {
  SignalAction action{};
  if (next_sigaction(SIGSEGV, nullptr, &action) == 0 && action.sa_sigaction != on_fault) {
    programs_action = action;
    action.sa_sigaction = on_fault;
    action.sa_flags |= SA_SIGINFO;
    next_sigaction(SIGSEGV, &action, nullptr);
  }
}

}  // namespace

void start_guarding() {
  next_of(next_sigaction, "sigaction");
  next_of(next_signal, "signal");
  is_guarding = true;
  stand_in_front();
}

void call_guarded(void (*function)(void*), void* argument) {
  sigjmp_buf here;
  if (sigsetjmp(here, 0) == 0) {
    way_out = &here;
    function(argument);
  }
  way_out = nullptr;
}

// To the program, its own handler seems to be the one in place.

[[gnu::visibility("default")]] int set_action(int number, const SignalAction* action,
                                              SignalAction* old) asm("sigaction");
int set_action(int number, const SignalAction* action, SignalAction* old) {
  const int result = next_of(next_sigaction, "sigaction")(number, action, old);
  if (is_guarding && number == SIGSEGV && result == 0) {
    if (old != nullptr && old->sa_sigaction == on_fault) {
      *old = programs_action;
    }
    stand_in_front();
  }
  return result;
}

[[gnu::visibility("default")]] sighandler_t set_handler(int number, sighandler_t handler) asm("signal");
sighandler_t set_handler(int number, sighandler_t handler) {
  sighandler_t old = next_of(next_signal, "signal")(number, handler);
  if (is_guarding && number == SIGSEGV) {
    old = reinterpret_cast<void*>(old) == reinterpret_cast<void*>(on_fault) ? programs_action.sa_handler : old;
    stand_in_front();
  }
  return old;
}

}  // namespace cubisect::probes::stacks
