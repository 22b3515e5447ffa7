#pragma once

#include <functional>
#include <string_view>

#include "flags/step.hpp"
#include "harness/measure/run.hpp"
#include "probes/profile.hpp"

namespace cubisect::measure {

using OnCubin = std::function<void(std::string_view cubin)>;

/// The profiler `code`: finds the binaries of a filled benchmark, has cuobjdump unpack them into the trace folder, and
/// reads their kernels. The text of its errors follows the benchmark's name.
[[nodiscard]] probes::Profile read_machine_code(const flags::Benchmark& benchmark, const RunSetting& setting,
                                                const OnCubin& on_cubin = {});

}  // namespace cubisect::measure
