#pragma once

#include <functional>
#include <string>

#include "harness/gpu/machine.hpp"
#include "harness/process/descriptor.hpp"

namespace cubisect::gpu {

/// Keeps every other cubisect on this host off the machine's card while the result lives; nothing without a card.
/// `note` gets a line for the user if there is a wait.
[[nodiscard]] process::Descriptor hold_card(const Machine& machine,
                                            const std::function<void(const std::string&)>& note);

/// For a single run, to which loading NVML would add a tenth: holds our card only if some card is held already.
[[nodiscard]] process::Descriptor wait_for_card(const std::function<void(const std::string&)>& note);

}  // namespace cubisect::gpu
