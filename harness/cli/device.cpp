#include <algorithm>

#include "db/device.hpp"
#include "harness/base/error.hpp"
#include "harness/cli/command.hpp"
#include "harness/cli/status_line.hpp"
#include "harness/gpu/card_lock.hpp"
#include "harness/gpu/device_bench.hpp"
#include "harness/gpu/nvml.hpp"
#include "harness/project/project.hpp"
#include "harness/report/device.hpp"
#include "probes/device/health.hpp"

#include <fmt/format.h>

namespace cubisect::cli {
namespace {

struct DeviceRequest {
  bool quick = false;
  bool all_cards = false;
  bool accept = false;  ///< The card's present speed becomes its usual one.
  double memory_percent = 90;
};

gpu::Machine machine_of(const gpu::BenchRequest& request) {
  return request.visible_devices ? gpu::describe_machine(*request.visible_devices) : gpu::describe_machine();
}

device::Reading hold_and_bench(const gpu::BenchRequest& request, measure::Progress& progress) {
  const process::Descriptor held =
      gpu::hold_card(machine_of(request), [&](const std::string& text) { progress.note(text); });
  progress.activity("measuring the GPU's bandwidth");
  return gpu::bench_card(request);
}

/// A card can be examined from any folder.
std::optional<db::Store> open_store(const Project& project, const DeviceRequest& request, measure::Progress& progress) {
  std::filesystem::path path;
  const bool needed = request.accept || project.has_recipe() || project.has_repository();
  try {
    path = project.database_path();
  } catch (const Error&) {
    if (needed) {
      throw;
    }
    progress.note("nothing is stored outside a repository; give --db FILE to compare the card with its past");
    return std::nullopt;
  }
  db::Store store(path, db::Store::Access::write);
  progress.note("results go to " + path.string());
  return store;
}

std::vector<gpu::BenchRequest> plan_benches(const DeviceRequest& request) {
  const gpu::BenchRequest first{request.quick, request.quick ? 0 : request.memory_percent};
  const std::vector<device::Card> cards = request.all_cards ? gpu::list_cards() : std::vector<device::Card>{};
  // A lone card may be a MIG instance, which its UUID would not select.
  if (cards.size() < 2) {
    return {first};
  }
  std::vector<gpu::BenchRequest> benches(cards.size(), first);
  for (std::size_t n = 0; n < cards.size(); ++n) {
    benches[n].visible_devices = cards[n].uuid;
  }
  return benches;
}

/// Measures, judges and stores one card after another. Outside a project, and with no database named, it stores none.
std::vector<report::Benched> bench_cards(const Project& project, const DeviceRequest& request,
                                         measure::Progress& progress) {
  std::optional<db::Store> store = open_store(project, request, progress);
  const device::Past past = store ? db::read_device_past(*store) : device::Past{};
  std::vector<report::Benched> benches;
  for (const gpu::BenchRequest& bench : plan_benches(request)) {
    const std::string machine = project.machine_name().value_or(machine_of(bench).name());
    const device::Reading reading = hold_and_bench(bench, progress);
    if (request.accept && reading.shared) {
      throw site_error(
          fmt::format("another process uses the {}, so its present speed is not its own", reading.card.model),
          "give --accept when the card is idle");
    }
    const device::Judgement judgement = device::judge(reading, past, request.accept);
    if (store) {
      db::add_device_reading(*store, machine, reading, judgement, request.accept && judgement.faults.empty());
    }
    benches.push_back({machine, reading, past, judgement});
  }
  return benches;
}

class DeviceInfo : public Command {
 public:
  Usage usage() override {
    return {"device info",
            "Describe the visible cards, with their peak bandwidth",
            {"cubisect device info", "cubisect device info --format json"},
            {},
            series_options};
  }

  ExitStatus run(const CommonOptions& common) override {
    print(report::render(report::CardList{gpu::driver_version(), gpu::list_cards()}, common.format));
    return ExitStatus::ok;
  }
};

class DeviceBench : public Command {
 public:
  Usage usage() override {
    return {"device bench",
            "Measure and verify a card's memory, and compare it with its peak and its past",
            {"cubisect device bench", "cubisect device bench --all --quick --db cards.db",
             "CUDA_VISIBLE_DEVICES=2 cubisect device bench --accept"},
            {{"--quick", "", "The one-second version, which `sweep --check-device` runs", &request_.quick},
             {"--all", "", "Each visible card in turn (default: the first)", &request_.all_cards},
             {"--memory", "PERCENT", "How much of an idle card's free memory to test (default: 90)", &memory_},
             {"--accept", "", "Take the card's present speed as its usual one from now on", &request_.accept}},
            target_options};
  }

  ExitStatus run(const CommonOptions& common) override {
    if (memory_ > 100) {
      throw Error("--memory asks for more than is free", "give a percentage up to 100");
    }
    if (memory_ && request_.quick) {
      throw Error("--quick tests only a few chunks, so --memory does not apply", "leave out one of them");
    }
    request_.memory_percent = memory_.value_or(request_.memory_percent);
    StatusLine status;
    const auto benches = bench_cards(Project(common.project), request_, status);
    status.clear();
    print(report::render(benches, common.format));
    const auto any = [&](device::CardVerdict verdict) {
      return std::ranges::any_of(benches, [&](const auto& bench) { return bench.judgement.verdict == verdict; });
    };
    if (any(device::CardVerdict::sick)) {
      return ExitStatus::regression;
    }
    return any(device::CardVerdict::undecided) ? ExitStatus::undecided : ExitStatus::ok;
  }

 private:
  DeviceRequest request_;
  std::optional<double> memory_;
};

const Registered<DeviceInfo> device_info_command;
const Registered<DeviceBench> device_bench_command;

}  // namespace
}  // namespace cubisect::cli
