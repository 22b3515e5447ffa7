#pragma once

#include <cstdio>

#include "probes/timers/library/summary.hpp"

namespace cubisect::timers {

/// The report of a process that does not run under cubisect.
void print_table(std::FILE* stream, const TimerSummary& summary);

}  // namespace cubisect::timers
