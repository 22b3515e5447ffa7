#pragma once

#include <array>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace cubisect {

/// By kernel, its time in each run that noise.tsv holds of one setting: `h100`, `h200` or `h200_shared`.
inline std::map<std::string, std::vector<double>> recorded_times(const std::string& setting) {
  std::ifstream file(NOISE_FILE);
  std::map<std::string, std::vector<double>> times;
  for (std::string line; std::getline(file, line);) {
    std::array<std::string, 7> fields;  // setting, run, wall_s, loop_s, kernel, launches, total_ns
    std::istringstream stream(line);
    for (auto& field : fields) {
      stream >> field;
    }
    if (fields[0] == setting) {
      times[fields[4]].push_back(std::stod(fields[6]));
    }
  }
  if (times.empty()) {
    throw std::runtime_error("no runs of " + setting + " in " NOISE_FILE);
  }
  return times;
}

}  // namespace cubisect
