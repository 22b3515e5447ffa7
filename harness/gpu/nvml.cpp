#include "harness/gpu/nvml.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "probes/readers/lines.hpp"

namespace cubisect::gpu {
namespace {

// Not every toolkit has nvml.h, and a login node has no driver, so the library is loaded and called by name.
constexpr int success = 0;
constexpr int insufficient_size = 7;
constexpr int function_not_found = 13;
constexpr int sm_clock = 1;
constexpr int memory_clock = 2;

template <typename... Arguments>
int call_in(void* library, const char* name, Arguments... arguments) {
  void* function = library == nullptr ? nullptr : dlsym(library, name);
  return function == nullptr ? function_not_found : reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

void* started_library() {
  static void* const started = [] {
    void* library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    return call_in(library, "nvmlInit_v2") == success ? library : nullptr;
  }();
  return started;
}

template <typename... Arguments>
int call(const char* name, Arguments... arguments) {
  return call_in(started_library(), name, arguments...);
}

template <typename... Arguments>
std::string text_from(const char* name, Arguments... arguments) {
  constexpr unsigned size = 96;
  std::array<char, size + 1> text{};
  return call(name, arguments..., text.data(), size) == success ? text.data() : "";
}

std::optional<NvmlCard> card_at(unsigned index) {
  void* handle = nullptr;
  return call("nvmlDeviceGetHandleByIndex_v2", index, &handle) == success ? std::optional(NvmlCard(handle))
                                                                          : std::nullopt;
}

std::vector<NvmlCard> all_cards() {
  unsigned count = 0;
  call("nvmlDeviceGetCount_v2", &count);
  std::vector<NvmlCard> cards;
  for (unsigned index = 0; index < count; ++index) {
    if (const auto card = card_at(index)) {
      cards.push_back(*card);
    }
  }
  return cards;
}

/// An entry is an index, the start of a card's UUID, or the UUID of a MIG instance.
std::optional<NvmlCard> card_named(const std::string& entry) {
  if (entry.starts_with("MIG-")) {
    void* instance = nullptr;
    void* parent = nullptr;
    const bool found = call("nvmlDeviceGetHandleByUUID", entry.c_str(), &instance) == success &&
                       call("nvmlDeviceGetDeviceHandleFromMigDeviceHandle", instance, &parent) == success;
    return found ? std::optional(NvmlCard(parent)) : std::nullopt;
  }
  if (entry.starts_with("GPU-")) {
    const auto cards = all_cards();
    const auto card = std::ranges::find_if(cards, [&](const NvmlCard& each) { return each.uuid().starts_with(entry); });
    return card == cards.end() ? std::nullopt : std::optional(*card);
  }
  const auto index = probes::parse_number(entry);
  return index >= 0 && index < 1024 ? card_at(static_cast<unsigned>(*index)) : std::nullopt;
}

}  // namespace

std::string NvmlCard::model() const { return text_from("nvmlDeviceGetName", handle_); }

std::string NvmlCard::uuid() const { return text_from("nvmlDeviceGetUUID", handle_); }

std::string NvmlCard::architecture() const {
  int major = 0;
  int minor = 0;
  const bool known = call("nvmlDeviceGetCudaComputeCapability", handle_, &major, &minor) == success;
  return known ? std::to_string(10 * major + minor) : "";
}

CardReading NvmlCard::read() const {
  CardReading reading;
  // Only the count: in a container the ids may be the host's.
  unsigned count = 0;
  if (call("nvmlDeviceGetComputeRunningProcesses_v3", handle_, &count, static_cast<void*>(nullptr)) ==
      insufficient_size) {
    reading.processes = count;
  }
  if (call("nvmlDeviceGetCurrentClocksEventReasons", handle_, &reading.throttle_reasons) == function_not_found) {
    call("nvmlDeviceGetCurrentClocksThrottleReasons", handle_, &reading.throttle_reasons);
  }
  call("nvmlDeviceGetClockInfo", handle_, sm_clock, &reading.sm_clock_mhz);
  call("nvmlDeviceGetClockInfo", handle_, memory_clock, &reading.memory_clock_mhz);
  return reading;
}

std::vector<NvmlCard> visible_cards(const std::optional<std::string>& visible_devices) {
  if (!visible_devices) {
    return all_cards();
  }
  std::vector<NvmlCard> cards;
  std::istringstream entries(*visible_devices);
  for (std::string entry; std::getline(entries, entry, ',');) {
    const auto card = card_named(entry);
    if (!card) {
      break;  // As CUDA does.
    }
    cards.push_back(*card);
  }
  return cards;
}

std::string driver_version() { return text_from("nvmlSystemGetDriverVersion"); }

}  // namespace cubisect::gpu
