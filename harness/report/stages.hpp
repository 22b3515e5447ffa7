#pragma once

#include <string>
#include <vector>

#include "probes/trace/stage_picture.hpp"

namespace cubisect::report {

struct StagePanel {
  std::string title;
  probes::StagePicture picture;
};

/// Panels side by side, with one scale of time and one legend.
using StageRow = std::vector<StagePanel>;

/// Threads run across, and time downward.
[[nodiscard]] std::string stages_png(const std::vector<StageRow>& rows);

}  // namespace cubisect::report
