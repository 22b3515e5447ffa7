#pragma once

#include <string_view>

#include "probes/trace/format.hpp"

namespace cubisect::probes {

/// Throws the Error that explains a fault record to the user.
[[noreturn]] void throw_fault(const wire::Fault& fault, std::string_view cupti_text);

}  // namespace cubisect::probes
