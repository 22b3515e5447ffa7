#pragma once

#include <cupti_activity.h>

#include "probes/cupti/trace_writer.hpp"

// What the host does inside CUDA. Only the host's pass records it.
namespace cubisect::probes::cupti {

/// Puts CUPTI on the stack sampler's clock, so it must come before all other kinds of record.
void enable_host_spans();

/// Passes over a record of any other kind.
void add_host_span(TraceWriter& writer, const CUpti_Activity& activity);

}  // namespace cubisect::probes::cupti
