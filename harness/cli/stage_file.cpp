#include "harness/cli/stage_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "harness/base/error.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/report/stages.hpp"
#include "probes/metric_path.hpp"
#include "probes/trace/stage_tally.hpp"

namespace cubisect::cli {

void StageFile::add_to(Usage& usage) {
  usage.options.push_back(
      {"--stages", "FILE", "Draw which stage each thread is in, as a PNG; needs stage marks", &path_});
}

void StageFile::check(const flags::Benchmark& benchmark) const {
  if (!path_.empty() && benchmark.profiler != flags::Profiler::cupti) {
    throw Error("--stages needs the profiler cupti", "leave out --profiler");
  }
  if (!path_.empty() && access(std::filesystem::absolute(path_).parent_path().c_str(), W_OK) != 0) {
    throw Error("cannot write the picture " + path_, "choose a folder that exists and that you may write");
  }
}

void StageFile::write(const probes::Profile& profile) const {
  constexpr std::size_t most_kernels = 12;
  if (path_.empty()) {
    return;
  }
  std::vector<report::StageRow> rows;
  for (const auto& [kernel, stored] : profile.stage_pictures) {
    if (auto picture = probes::read_stage_picture(stored)) {
      rows.push_back({{kernel, std::move(*picture)}});
    }
  }
  if (rows.empty()) {
    throw Error(
        "there are no stages to draw in " + path_,
        profile.environment.contains(probes::stage_marks)
            ? "launch a kernel that has a CUBISECT_STAGE, outside CUDA graphs"
            : "mark a kernel with CUBISECT_STAGE from <cubisect/stages.cuh>, and compile with -DCUBISECT_STAGES");
  }
  std::ranges::stable_sort(rows, std::greater{}, [&](const report::StageRow& row) {
    const auto time = profile.metrics.find(probes::kernel_metric(row.front().title, "time"));
    return time == profile.metrics.end() ? 0 : time->second.value;
  });
  if (rows.size() > most_kernels) {
    tell(fmt::format("note: {} shows the {} slowest of {} marked kernels", path_, most_kernels, rows.size()));
    rows.resize(most_kernels);
  }
  if (!(std::ofstream(path_, std::ios::binary) << report::stages_png(rows) << std::flush)) {
    throw Error("cannot write the picture " + path_, "choose a file that you may write, on a disk with room");
  }
}

}  // namespace cubisect::cli
