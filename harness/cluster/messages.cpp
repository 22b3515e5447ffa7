#include "harness/cluster/messages.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <tuple>

#include "harness/process/files.hpp"

namespace cubisect::cluster {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// A binding must name every member, so a struct that gains one stops compiling here rather than travel without it.
#define CUBISECT_TRAVELS(Type, ...)                     \
  template <typename T>                                 \
    requires std::same_as<std::remove_const_t<T>, Type> \
  auto members(T& whole) {                              \
    auto& [__VA_ARGS__] = whole;                        \
    return std::tie(__VA_ARGS__);                       \
  }

CUBISECT_TRAVELS(flags::Step, name, command, cwd, env, stdin_file, timeout, wrapper, retries, shell, on_driver)
CUBISECT_TRAVELS(flags::Collect, copies, memory, nvtx)
CUBISECT_TRAVELS(probes::KernelGroup, name, regex)
CUBISECT_TRAVELS(flags::OutputMetric, name, regex, better, unit, decimal)
CUBISECT_TRAVELS(flags::MetricCheck, metric, relative, absolute)
CUBISECT_TRAVELS(flags::Checks, metrics, must_appear, must_not_appear)
CUBISECT_TRAVELS(flags::NcuOptions, wrapper, args)
CUBISECT_TRAVELS(flags::Report, format, file)
CUBISECT_TRAVELS(flags::Benchmark, step, profiler, warmup, event_marker, skip_events, nvtx_range, collect, counters,
                 kernel_groups, metrics, watch, checks, workload, ncu, readers, prepare, binaries)
CUBISECT_TRAVELS(flags::Input, path, origin)
CUBISECT_TRAVELS(flags::Patch, rule, path, content)
CUBISECT_TRAVELS(flags::HeldCase, rule, index, changes_workload, note)
CUBISECT_TRAVELS(flags::Plan, skip, checkout, submodules, patches, inputs, activate, build, benchmark, rules, workload)
CUBISECT_TRAVELS(probes::Metric, value, unit, better)
CUBISECT_TRAVELS(probes::KernelInstance, name, full_name, launches, time_ns, grid, block, registers, shared_bytes,
                 local_bytes, occupancy, limiter, code_hash)
CUBISECT_TRAVELS(probes::Profile, metrics, kernels, environment, warnings, stage_pictures)
CUBISECT_TRAVELS(probes::HostCost, activity, name, in_span, count, total_ns, idle_ns, places, partners)
CUBISECT_TRAVELS(probes::HostTime, costs, kernel_processes)
CUBISECT_TRAVELS(device::Card, uuid, model, pci, arch, multiprocessors, memory_bytes, l2_bytes, bus_bits,
                 memory_clock_khz, ecc)
CUBISECT_TRAVELS(device::Way, test, mode, blocks, type, bytes)
CUBISECT_TRAVELS(device::Figure, way, chunk, bandwidth, correct)
CUBISECT_TRAVELS(device::Reading, card, figures, quick, started, host, driver, shared, disturbance)
CUBISECT_TRAVELS(device::Usual, uuid, model, way, bandwidth)
CUBISECT_TRAVELS(device::Judgement, verdict, faults)
CUBISECT_TRAVELS(CardState, disturbance, sm_clock_mhz, memory_clock_mhz, cards)
CUBISECT_TRAVELS(Pairing, comparison, side, order)
CUBISECT_TRAVELS(FileEdits::Edit, mode, id, content)
CUBISECT_TRAVELS(FileEdits, onto, files)
CUBISECT_TRAVELS(Side, commit, plan_commit, settings, patch)
CUBISECT_TRAVELS(Criteria, watch, threshold, max_runs)
CUBISECT_TRAVELS(Noise, variance, freedom)
CUBISECT_TRAVELS(Estimate, value, variance)
CUBISECT_TRAVELS(Alternatives, one, other)
CUBISECT_TRAVELS(Request, base, head, criteria, min_pairs, seed, round, goal, noise, scale, scaled_base, alternatives,
                 suspected, follows_renames, aliases, is_retry, afresh, judges_wall, excuses_kernels)
CUBISECT_TRAVELS(stats::OrderEffect, kind, metric, unit, one, other)
CUBISECT_TRAVELS(process::KnownTimes, builds, run, deadline)
CUBISECT_TRAVELS(git::Mount, path, clone, commit, globs)
CUBISECT_TRAVELS(workspace::BuildRequest, commit, content_key, plan, gpu_arch, fresh, times, patch, mounts)
CUBISECT_TRAVELS(workspace::StepRange, first, end, clean)
CUBISECT_TRAVELS(workspace::StepRecord, name, seconds, log, host)
CUBISECT_TRAVELS(workspace::BuildResult, steps, failure, may_start_over)
CUBISECT_TRAVELS(workspace::Options, work_dir, recipe_dir, slots, jobs, incremental, toolchain, one_at_a_time)
CUBISECT_TRAVELS(workspace::Stamp, key, lineage, content_key, site, cold_seconds, incremental_seconds)
CUBISECT_TRAVELS(KernelSought, names, full_names, architecture)
CUBISECT_TRAVELS(Inspection, chances, is_crowded, compiles, remark, codes, inputs)
CUBISECT_TRAVELS(inspect::InspectRequest, kernel, commits, build_seconds, wants_codes)
CUBISECT_TRAVELS(SourceLine, file, line)
CUBISECT_TRAVELS(Instruction, offset, text, line, awaits, signals)
CUBISECT_TRAVELS(Function, symbol, section, instructions)
CUBISECT_TRAVELS(ListedKernel, symbol, full_name, instance, code_hash, functions)
CUBISECT_TRAVELS(Listing, architecture, kernels)
CUBISECT_TRAVELS(probes::PcSample, offset, stall, count)
CUBISECT_TRAVELS(probes::SampledFunction, symbol, code_hash, module, samples)
CUBISECT_TRAVELS(probes::PcSamples, functions, taken, lost)
CUBISECT_TRAVELS(Run, profile, pass, started, host, card, workload, failed_checks, pairing, id, listing, host_time,
                 samples)
CUBISECT_TRAVELS(Failure, stage, message, log_tail, time, remedy, kind, side)
CUBISECT_TRAVELS(measure::Attempt, id, host, gpu_uuid, driver_version, toolchains)
CUBISECT_TRAVELS(measure::CardCheck, reading, judgement)
CUBISECT_TRAVELS(SlotLease, turn, request, slot, stamp, toolchain)
CUBISECT_TRAVELS(Building, stretch, only_confirm)
CUBISECT_TRAVELS(Measuring, runs, pass, comparison, stop_if_workloads_differ, deadline, inspection, kernel)
CUBISECT_TRAVELS(Order, kind, name, attempt, on_cluster, rather_not_on, repository, worktree, options, gpu_model,
                 check_card_against, leases, building, measuring)
CUBISECT_TRAVELS(WorkerEvent, began, side, ran, order_effect, card_check, note, inspected)
CUBISECT_TRAVELS(WorkerFault, problem, remedy, kind)
CUBISECT_TRAVELS(WorkerResult, node, fault, failure, build, stamp, toolchain, stale, cut_short)

template <typename T>
concept Struct = requires(T& value) { members(value); };
template <typename T>
concept Optional = requires(T& value) { value.has_value(); };
template <typename T>
concept Map = requires { typename T::mapped_type; };
template <typename T>
concept Vector = requires(T& value) { value.emplace_back(); };

/// Appends the value's plain parts to a flat list.
template <typename T>
void pack(const T& value, json::array_t& parts) {
  if constexpr (Struct<T>) {
    std::apply([&](const auto&... member) { (pack(member, parts), ...); }, members(value));
  } else if constexpr (Optional<T>) {
    pack(value.has_value(), parts);
    if (value) {
      pack(*value, parts);
    }
  } else if constexpr (Map<T>) {
    pack(value.size(), parts);
    for (const auto& [key, mapped] : value) {
      pack(key, parts);
      pack(mapped, parts);
    }
  } else if constexpr (Vector<T>) {
    pack(value.size(), parts);
    for (const auto& element : value) {
      pack(element, parts);
    }
  } else {
    parts.emplace_back(value);
  }
}

struct Unpacker {
  template <typename T>
  T take() {
    T value{};
    unpack(value);
    return value;
  }

  template <typename T>
  void unpack(T& value) {
    if constexpr (Struct<T>) {
      std::apply([this](auto&... member) { (this->unpack(member), ...); }, members(value));
    } else if constexpr (Optional<T>) {
      value = take<bool>() ? T(take<typename T::value_type>()) : std::nullopt;
    } else if constexpr (Map<T>) {
      for (auto left = take<std::size_t>(); left > 0; --left) {
        unpack(value[take<typename T::key_type>()]);
      }
    } else if constexpr (Vector<T>) {
      for (auto left = take<std::size_t>(); left > 0; --left) {
        unpack(value.emplace_back());
      }
    } else {
      parts.at(next++).get_to(value);
    }
  }

  json parts;
  std::size_t next = 0;
};

/// CBOR, since logs and patches need not be UTF-8.
template <typename Message>
void write(const fs::path& path, const Message& message) {
  json::array_t parts{CUBISECT_VERSION};
  pack(message, parts);
  std::string bytes;
  json::to_cbor(json(std::move(parts)), bytes);
  const fs::path draft = path.string() + ".part";
  process::write_file(draft, bytes);
  fs::rename(draft, path);
}

template <typename Message>
std::optional<Message> read(const fs::path& path) {
  const std::string bytes = process::read_file(path);
  if (bytes.empty()) {
    return std::nullopt;
  }
  try {
    Unpacker unpacker{json::from_cbor(bytes)};
    if (unpacker.take<std::string>() != CUBISECT_VERSION) {
      return std::nullopt;
    }
    auto message = unpacker.take<Message>();
    return unpacker.next == unpacker.parts.size() ? std::optional(std::move(message)) : std::nullopt;
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

fs::path event_file(const fs::path& folder, std::size_t number) { return folder / fmt::format("event-{}", number); }

}  // namespace

void write_order(const fs::path& folder, const Order& order) { write(folder / "order", order); }

void write_event(const fs::path& folder, std::size_t number, const WorkerEvent& event) {
  write(event_file(folder, number), event);
}

void write_result(const fs::path& folder, const WorkerResult& result) { write(folder / "ending", result); }

std::optional<Order> read_order(const fs::path& folder) { return read<Order>(folder / "order"); }

std::optional<WorkerEvent> read_event(const fs::path& folder, std::size_t number) {
  return read<WorkerEvent>(event_file(folder, number));
}

std::optional<WorkerResult> read_result(const fs::path& folder) { return read<WorkerResult>(folder / "ending"); }

void remove_job(const fs::path& folder) {
  std::error_code left_for_later;
  fs::remove(folder / "order", left_for_later);
  fs::remove_all(folder, left_for_later);
}

}  // namespace cubisect::cluster
