#include "harness/model/card_faults.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.hpp"

namespace cubisect {

std::string card_name(const device::Reading& reading) {
  return fmt::format("the {} ({}) on {}", reading.card.model, reading.card.uuid, reading.host);
}

std::string card_problem(const device::Reading& reading, const device::Judgement& judgement) {
  const std::size_t more = judgement.faults.size() - 1;
  return fmt::format("{} is {}: {}{}{}", card_name(reading),
                     judgement.verdict == device::CardVerdict::sick ? "sick" : "slow, but shared",
                     judgement.faults.front(), more == 0 ? "" : ", and " + counted(more, "more fault"),
                     reading.disturbance.empty() ? "" : "; " + reading.disturbance);
}

std::string card_remedy(const device::Reading& reading, const device::Judgement& judgement) {
  if (judgement.verdict == device::CardVerdict::undecided) {
    return "measure again when the card is idle, or choose another with CUDA_VISIBLE_DEVICES";
  }
  const std::string remedy = "see `nvidia-smi -q` for its clocks, heat and memory errors, or use another card";
  return std::ranges::all_of(reading.figures, &device::Figure::correct)
             ? remedy + "; if it was slowed on purpose, run `cubisect device bench --accept`"
             : remedy;
}

}  // namespace cubisect
