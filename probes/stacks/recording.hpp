#pragma once

#include <cstdint>
#include <span>

#include "probes/stacks/format.hpp"

// This process's file of samples.
namespace cubisect::probes::stacks {

/// Makes the file, in place of any that was inherited. Returns whether it could.
bool begin_recording(const char* folder);

/// Also records the mappings that the frames lie in. Safe in a signal handler.
void record_sample(const StackSample& sample, std::span<const std::uint64_t> frames);

/// For when a library has gone, whose addresses another may get.
void forget_mappings();

void record_lost_signal();

}  // namespace cubisect::probes::stacks
