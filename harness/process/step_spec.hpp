#pragma once

#include <filesystem>

#include "flags/step.hpp"
#include "harness/process/process.hpp"

namespace cubisect::process {

/// For a filled step, whose own variables lie over `environment`. `prefix` stands between its wrapper and its command.
[[nodiscard]] ProcessSpec step_spec(const flags::Step& step, flags::Variables environment,
                                    const std::filesystem::path& log, const flags::Arguments& prefix = {});

/// For a build step or a `prepare`, which no probe may enter.
[[nodiscard]] ProcessSpec unmeasured_spec(const flags::Step& step, flags::Variables environment,
                                          const std::filesystem::path& log);

}  // namespace cubisect::process
