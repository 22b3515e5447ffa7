#pragma once

#include <string>

#include "probes/device/reading.hpp"

namespace cubisect {

[[nodiscard]] std::string card_name(const device::Reading& reading);

/// What is wrong with a card that is not healthy, and what to do about it.
[[nodiscard]] std::string card_problem(const device::Reading& reading, const device::Judgement& judgement);
[[nodiscard]] std::string card_remedy(const device::Reading& reading, const device::Judgement& judgement);

}  // namespace cubisect
