#pragma once

namespace cubisect::probes::stacks {

/// Starts on the calling thread, if the environment asks for it. Later calls do nothing.
void start_sampling();

/// Stops the calling thread's timer. Returns false if there was none running, and then `resume_sampling` is not called.
bool pause_sampling();

/// First takes the sample that fell due meanwhile, if any did.
void resume_sampling();

/// Gives the calling thread its timer, if this process is sampled.
void start_sampling_thread();

}  // namespace cubisect::probes::stacks
