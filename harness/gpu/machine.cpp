#include "harness/gpu/machine.hpp"

#include <sys/utsname.h>

#include <cstdlib>
#include <fstream>

#include "harness/gpu/nvml.hpp"
#include "probes/readers/lines.hpp"

#ifdef CUBISECT_CUDA
#include <cupti_version.h>
#endif

namespace cubisect::gpu {
namespace {

std::string cpu_model() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) {
      return std::string(probes::trimmed(std::string_view(line).substr(line.find(':') + 1)));
    }
  }
  // Arm processors list no name.
  utsname system{};
  uname(&system);
  return system.machine;
}

Machine describe(const std::optional<std::string>& visible_devices) {
  Machine machine{.cpu_model = cpu_model()};
#ifdef CUBISECT_CUDA
  machine.cupti_version = std::to_string(CUPTI_API_VERSION);
#endif
  if (const auto cards = visible_cards(visible_devices); !cards.empty()) {
    machine.gpu_model = cards.front().model();
    machine.gpu_uuid = cards.front().uuid();
    machine.gpu_arch = cards.front().architecture();
    machine.driver_version = driver_version();
  }
  return machine;
}

}  // namespace

Machine describe_machine() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return describe(visible == nullptr ? std::nullopt : std::optional<std::string>(visible));
}

Machine describe_machine(const std::string& visible_devices) { return describe(visible_devices); }

}  // namespace cubisect::gpu
