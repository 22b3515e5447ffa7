#pragma once

// Unwinding reads wherever a frame's description points. That is nowhere while an exception lands, and in assembly
// code that is described wrongly. So the sampler's handler of SIGSEGV stands in front of the program's.
namespace cubisect::probes::stacks {

void start_guarding();

/// Calls the function, and cuts it short where it would crash. Safe in a signal handler that leaves SIGSEGV unblocked.
void call_guarded(void (*function)(void*), void* argument);

}  // namespace cubisect::probes::stacks
