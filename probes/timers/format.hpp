#pragma once

/// What the timer library and cubisect agree on; docs/timers.md describes the record. The library lives on in users'
/// old commits, so nothing here may change its meaning. Lines and fields may be added: readers pass over unknown ones.
namespace cubisect::probes::timer_format {

/// The first line is this text and then the version.
inline constexpr const char* magic = "cubisect timers ";
inline constexpr const char* version = "1";
inline constexpr const char* file_extension = ".timers";
inline constexpr const char* folder_variable = "CUBISECT_TIMERS_DIR";

}  // namespace cubisect::probes::timer_format
