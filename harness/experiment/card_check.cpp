#include <fmt/format.h>

#include "db/device.hpp"
#include "harness/base/error.hpp"
#include "harness/experiment/experiment.hpp"
#include "harness/gpu/card_lock.hpp"
#include "harness/gpu/device_bench.hpp"
#include "harness/model/card_faults.hpp"
#include "probes/device/health.hpp"

namespace cubisect {

/// Wherever it was made, it goes under the machine of our series. Gives a line for the user.
std::string Experiment::store_check(const measure::CardCheck& check) {
  const auto& [reading, judgement] = check;
  db::add_device_reading(store(), series(project_.targets().front()).machine, reading, judgement, false);
  return judgement.faults.empty() ? fmt::format("the {} is healthy", reading.card.model)
                                  : "warning: " + card_problem(reading, judgement);
}

void Experiment::check_card() {
  const device::Past past = db::read_device_past(store_);
  if (!executor_->stays_on_one_card()) {
    executor_->check_cards(past);
    return;
  }
  const process::Descriptor held =
      gpu::hold_card(gpu::describe_machine(), [&](const std::string& text) { progress_.note(text); });
  progress_.activity("measuring the GPU's bandwidth");
  const device::Reading reading = gpu::bench_card();
  const device::Judgement judgement = device::judge(reading, past);
  const std::string line = store_check({reading, judgement});
  if (judgement.verdict == device::CardVerdict::sick) {
    throw site_error(card_problem(reading, judgement), card_remedy(reading, judgement));
  }
  progress_.note(line);
}

}  // namespace cubisect
