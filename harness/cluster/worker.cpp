#include "harness/cluster/worker.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <set>

#include "harness/base/error.hpp"
#include "harness/cluster/messages.hpp"
#include "harness/gpu/card_lock.hpp"
#include "harness/gpu/device_bench.hpp"
#include "harness/measure/runner.hpp"
#include "harness/model/card_faults.hpp"
#include "harness/process/lock.hpp"
#include "harness/process/variable.hpp"
#include "harness/workspace/workspace.hpp"
#include "probes/device/health.hpp"

namespace cubisect::cluster {
namespace {

namespace fs = std::filesystem;

/// Writes down all that it hears, for cubisect.
class Journal : public measure::Listener, public measure::Progress {
 public:
  explicit Journal(fs::path folder) : folder_(std::move(folder)) {}

  void began(const measure::Attempt& attempt) override { add({.began = attempt}); }
  void ran(Turn side, const Run& run) override { add({.side = side, .ran = run}); }
  void order_matters(const stats::OrderEffect& effect) override { add({.order_effect = effect}); }
  void checked_card(const measure::CardCheck& check) override { add({.card_check = check}); }
  void inspected(const Inspection& found) override { add({.inspected = found}); }
  void note(const std::string& text) override { add({.note = text}); }

  using measure::Listener::built;
  void stage(const std::string& /*text*/) override {}
  void activity(const std::string& /*text*/) override {}
  void expect(double /*builds*/, double /*runs*/) override {}
  void built(double /*seconds*/) override {}
  void ran(double /*seconds*/) override {}

 private:
  void add(const WorkerEvent& event) { write_event(folder_, events_++, event); }

  fs::path folder_;
  std::size_t events_ = 0;
};

/// A job that Slurm has given up for lost may still be at work in a slot.
std::vector<process::Descriptor> hold_slots(const Order& order) {
  std::set<fs::path> folders;
  for (const SlotLease& lease : order.leases) {
    folders.insert(lease.slot);
  }
  std::vector<process::Descriptor> held;
  held.reserve(folders.size());
  for (const fs::path& folder : folders) {
    held.push_back(workspace::hold_slot(folder));
  }
  return held;
}

WorkerResult build(const Order& order, workspace::Builder& builder) {
  const SlotLease& lease = order.leases.front();
  workspace::Slot slot{.folder = lease.slot};
  workspace::read_stamp(slot);
  WorkerResult result{.toolchain = builder.toolchain(lease.request.plan).text};
  if (order.building.only_confirm) {
    result.stale = slot.stamp.key != lease.stamp.key || !builder.confirm(slot, lease.request);
  } else {
    result.build = builder.build(slot, lease.request, lease.stamp, order.building.stretch);
  }
  if (!result.stale && !slot.stamp.key.empty()) {
    result.stamp = slot.stamp;
  }
  return result;
}

measure::Deadline deadline_of(const Measuring& measuring) {
  return measuring.deadline ? measure::Deadline(std::difftime(*measuring.deadline, std::time(nullptr)))
                            : measure::Deadline();
}

WorkerResult compare(const Measuring& measuring, measure::Runner& runner, std::map<Turn, measure::Ready>& sides,
                     Journal& journal) {
  measure::PairJob job{.request = *measuring.comparison,
                       .deadline = deadline_of(measuring),
                       .stop_if_workloads_differ = measuring.stop_if_workloads_differ};
  for (auto& side : sides) {
    if (auto failure = runner.warm_up(side.second)) {
      return {.failure = std::move(failure)};
    }
  }
  WorkerResult result{.failure = runner.pair(job, sides, journal)};
  result.cut_short = !result.failure && job.test.next() && job.deadline.passed();
  return result;
}

WorkerResult use_builds(const Order& order, workspace::Builder& builder, measure::Runner& runner, Journal& journal) {
  std::map<Turn, measure::Ready> ready;
  for (const SlotLease& lease : order.leases) {
    workspace::Slot slot{.folder = lease.slot};
    workspace::read_stamp(slot);
    if (slot.stamp.key != lease.stamp.key || slot.stamp.site != lease.stamp.site) {
      return {.stale = true};
    }
    auto handed = builder.hand_out(slot, lease.request);
    if (auto* failure = std::get_if<Failure>(&handed)) {
      failure->side = lease.turn;
      return {.failure = *failure};
    }
    ready.emplace(lease.turn,
                  measure::Ready{lease.request, lease.turn, std::get<workspace::BuiltSlot>(std::move(handed))});
  }
  const Measuring& measuring = order.measuring;
  if (measuring.inspection) {
    const auto has_time = [deadline = deadline_of(measuring)](const std::string&) { return !deadline.passed(); };
    std::shared_ptr<inspect::KnownEnds> none;
    journal.inspected(inspect::inspect_kernel(*measuring.inspection, ready.at(Turn::base).slot,
                                              ready.at(Turn::head).slot, builder.options(), has_time, none));
    return {};
  }
  if (measuring.comparison) {
    return compare(measuring, runner, ready, journal);
  }
  const measure::SampleJob job{.runs = measuring.runs, .pass = measuring.pass, .kernel = measuring.kernel};
  return {.failure = runner.sample(job, ready.at(Turn::head), journal)};
}

void require_fit_card(const Order& order, const gpu::Machine& machine, Journal& journal) {
  if (!order.gpu_model.empty() && machine.gpu_model != order.gpu_model) {
    throw site_error(
        fmt::format("its GPU is {}, and not \"{}\"",
                    machine.gpu_model.empty() ? "missing" : '"' + machine.gpu_model + '"', order.gpu_model),
        "ask for that card in the recipe's slurm.measure, or correct slurm.gpu_model");
  }
  if (!order.check_card_against) {
    return;
  }
  const process::Descriptor held = gpu::hold_card(machine, [&](const std::string& text) { journal.note(text); });
  const device::Reading reading = gpu::bench_card();
  const device::Judgement judgement = device::judge(reading, *order.check_card_against);
  journal.checked_card({reading, judgement});
  if (judgement.verdict == device::CardVerdict::sick) {
    throw site_error(card_problem(reading, judgement), card_remedy(reading, judgement));
  }
}

WorkerResult carry_out(const fs::path& folder, Order order) {
  const auto held = hold_slots(order);
  const gpu::Machine machine = order.takes_card() ? gpu::describe_machine() : gpu::Machine();
  measure::Attempt attempt{folder.filename(), process::host_name(), machine.gpu_uuid, machine.driver_version};
  for (const SlotLease& lease : order.leases) {
    attempt.toolchains[lease.turn] = lease.toolchain;
  }
  Journal journal(folder);
  journal.began(attempt);
  if (order.takes_card()) {
    require_fit_card(order, machine, journal);
  }

  const git::Repository repository(order.repository);
  if (order.kind != JobKind::measure && order.leases.back().request.commit == order.worktree &&
      repository.resolve(std::string(git::worktree_revision)) != order.worktree) {
    throw Error("WORKTREE was edited before its build could start", "run the same command again");
  }
  if (order.options.jobs == 0 && order.on_cluster) {
    // Not every cluster binds a job to its cores.
    order.options.jobs = static_cast<int>(std::strtol(process::variable("SLURM_CPUS_ON_NODE").c_str(), nullptr, 10));
  }
  workspace::Builder builder(repository, order.options);
  if (order.kind != JobKind::measure && order.measuring.kind() == JobKind::measure) {
    return build(order, builder);
  }
  measure::Runner runner(folder / "run", machine, journal);
  return use_builds(order, builder, runner, journal);
}

WorkerFault fault_of(const Error& error) { return {error.problem, error.remedy, error.kind}; }

}  // namespace

void work(const fs::path& folder) {
  const auto order = read_order(folder);
  if (!order) {
    throw Error(folder.string() + " holds no order for this release of cubisect",
                "the job was withdrawn, or cubisect was upgraded while it waited; run the driver again");
  }
  if (order->on_cluster) {
    // A job that was suspended has spoilt times, and timeouts that are no commit's fault.
    std::signal(SIGCONT, [](int number) { _exit(128 + number); });
  }
  WorkerResult result;
  try {
    result = carry_out(folder, *order);
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    result.fault = fault_of(error);
  } catch (const std::system_error& error) {
    result.fault = fault_of(workspace::disk_fault(order->options.work_dir, error));
  } catch (const std::exception& error) {
    result.fault = {.problem = error.what()};
  }
  if (order->on_cluster && (result.failure || result.build.failure)) {
    // Slurm signals all of a job's processes, so a step may die of it a moment before we hear.
    process::pause(std::chrono::seconds(1));
  }
  result.node = order->on_cluster ? process::variable("SLURMD_NODENAME") : process::host_name();
  write_result(folder, result);
}

}  // namespace cubisect::cluster
