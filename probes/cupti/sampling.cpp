#include "probes/cupti/sampling.hpp"

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <limits>
#include <thread>
#include <utility>
#include <vector>

#include "probes/trace/code_hash.hpp"

namespace cubisect::probes::cupti {
namespace {

/// Each SM is sampled once in 2^this cycles.
constexpr std::uint32_t usual_period = 15;
constexpr std::uint32_t sparse_period = 19;
/// CUPTI's default is 512 MB.
constexpr std::size_t hardware_buffer_size = 16 << 20;
constexpr std::chrono::milliseconds drain_interval{20};
constexpr std::size_t instructions_per_batch = 20000;
constexpr std::size_t max_counts_held = 500'000;

/// Room for CUPTI to put the samples of some instructions.
struct SampleBatch {
  explicit SampleBatch(std::size_t stall_count) : stalls(instructions_per_batch * stall_count) {
    for (std::size_t n = 0; n < places.size(); ++n) {
      places[n] = {.size = sizeof(CUpti_PCSamplingPCData), .stallReason = &stalls[n * stall_count]};
    }
  }

  std::vector<CUpti_PCSamplingStallReason> stalls;
  std::vector<CUpti_PCSamplingPCData> places{instructions_per_batch};
  CUpti_PCSamplingData data{.size = sizeof data, .collectNumPcs = places.size(), .pPcData = places.data()};
};

}  // namespace

/// The sampling of one context.
class SampleRecorder::ContextSampler {
 public:
  ContextSampler(SampleRecorder& recorder, CUcontext context)
      : recorder_(recorder), context_(context), indices_(enable()), cuptis_(indices_.size()), ours_(indices_.size()) {
    std::vector<CUpti_PCSamplingConfigurationInfo> settings{
        {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON,
         .attributeData = {.stallReasonData = {indices_.size(), indices_.data()}}},
        {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER,
         .attributeData = {.samplingDataBufferData = {&cuptis_.data}}},
        {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE,
         .attributeData = {.collectionModeData = {CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS}}},
        {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD,
         .attributeData = {.samplingPeriodData = {recorder.is_sparse_ ? sparse_period : usual_period}}},
        {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE,
         .attributeData = {.hardwareBufferSizeData = {hardware_buffer_size}}}};
    CUpti_PCSamplingConfigurationInfoParams configure{.size = CUpti_PCSamplingConfigurationInfoParamsSize,
                                                      .ctx = context_,
                                                      .numAttributes = settings.size(),
                                                      .pPCSamplingConfigurationInfo = settings.data()};
    require(cuptiPCSamplingSetConfigurationAttribute(&configure), "configuring the sampling");
    for (const auto& setting : settings) {
      require(setting.attributeStatus, "configuring the sampling");
    }
  }

  void drain() {
    do {
      CUpti_PCSamplingGetDataParams get{
          .size = CUpti_PCSamplingGetDataParamsSize, .ctx = context_, .pcSamplingData = &ours_.data};
      const CUptiResult result = cuptiPCSamplingGetData(&get);
      if (result == CUPTI_ERROR_OUT_OF_MEMORY) {
        ++recorder_.totals_.overflows;
        return;
      }
      require(result, "fetching samples");
      take(ours_.data);
    } while (ours_.data.remainingNumPcs > 0 && ours_.data.totalNumPcs > 0);
  }

  /// What the card still holds arrives in the buffer that CUPTI was configured with.
  void end() {
    drain();
    CUpti_PCSamplingDisableParams disable{.size = CUpti_PCSamplingDisableParamsSize, .ctx = context_};
    require(cuptiPCSamplingDisable(&disable), "ending the sampling");
    take(cuptis_.data);
  }

 private:
  /// Returns the stall reasons to collect. Their twins that end in `_not_issued` count the same samples again.
  std::vector<std::uint32_t> enable() {
    CUpti_PCSamplingEnableParams enable{.size = CUpti_PCSamplingEnableParamsSize, .ctx = context_};
    require(cuptiPCSamplingEnable(&enable), "enabling the sampling");
    std::size_t count = 0;
    CUpti_PCSamplingGetNumStallReasonsParams how_many{
        .size = CUpti_PCSamplingGetNumStallReasonsParamsSize, .ctx = context_, .numStallReasons = &count};
    require(cuptiPCSamplingGetNumStallReasons(&how_many), "counting the stall reasons");
    std::vector<std::uint32_t> indices(count);
    std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> texts(count);
    std::vector<char*> names(count);
    std::ranges::transform(texts, names.begin(), [](auto& text) { return text.data(); });
    CUpti_PCSamplingGetStallReasonsParams list{.size = CUpti_PCSamplingGetStallReasonsParamsSize,
                                               .ctx = context_,
                                               .numStallReasons = count,
                                               .stallReasonIndex = indices.data(),
                                               .stallReasons = names.data()};
    require(cuptiPCSamplingGetStallReasons(&list), "listing the stall reasons");
    constexpr std::string_view prefix = "smsp__pcsamp_warps_issue_stalled_";
    std::vector<std::uint32_t> chosen;
    for (std::size_t n = 0; n < count; ++n) {
      if (const std::string_view name = names[n]; name.starts_with(prefix) && !name.ends_with("_not_issued")) {
        stalls_[indices[n]] = recorder_.stall_number(name.substr(prefix.size()));
        chosen.push_back(indices[n]);
      }
    }
    return chosen;
  }

  void take(const CUpti_PCSamplingData& data) {
    recorder_.totals_.taken += data.totalSamples - std::min(data.totalSamples, data.nonUsrKernelsTotalSamples);
    recorder_.totals_.overflows += data.hardwareBufferFull;
    for (std::size_t n = 0; n < data.totalNumPcs; ++n) {
      const CUpti_PCSamplingPCData& place = data.pPcData[n];
      for (std::size_t k = 0; k < place.stallReasonCount; ++k) {
        const auto [index, samples] = place.stallReason[k];
        if (const auto stall = stalls_.find(index); stall != stalls_.end() && samples > 0) {
          recorder_.add(
              place.cubinCrc, text_of(place.functionName),
              {.offset = static_cast<std::uint32_t>(place.pcOffset), .stall = stall->second, .samples = samples});
        }
      }
    }
  }

  SampleRecorder& recorder_;
  CUcontext context_;
  std::map<std::uint32_t, std::uint32_t> stalls_;  ///< From CUPTI's numbers to ours.
  std::vector<std::uint32_t> indices_;
  SampleBatch cuptis_, ours_;
};

void SampleRecorder::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    const auto& module = *static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
    return on_module({module.pCubin, module.pCubin == nullptr ? 0 : module.cubinSize});
  }
  const std::lock_guard lock(mutex_);
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    if (const auto session = sessions_.extract(resource.context)) {
      session.mapped()->end();
    }
  } else if (!finished_) {
    sessions_.emplace(resource.context, std::make_shared<ContextSampler>(*this, resource.context));
    if (!std::exchange(draining_, true)) {
      std::thread(&SampleRecorder::keep_draining, this).detach();
    }
  }
}

void SampleRecorder::on_module(std::string_view cubin) {
  const std::vector<KernelCode> kernels = hash_kernels(cubin);
  if (kernels.empty()) {
    return;
  }
  CUpti_GetCubinCrcParams module{.size = CUpti_GetCubinCrcParamsSize, .cubinSize = cubin.size(), .cubin = cubin.data()};
  require(cuptiGetCubinCrc(&module), "taking a module's checksum");
  for (const KernelCode& kernel : kernels) {
    writer_.add(wire::ModuleKernel{module.cubinCrc, kernel.hash}, kernel.symbol);
  }
  if (!cubin_folder_.empty() && cubin.find(".debug_line") != std::string_view::npos) {
    const std::string path = cubin_folder_ + "/" + std::to_string(module.cubinCrc) + std::string(wire::cubin_extension);
    // Another process may have written it. One that is cut short is found out by its hashes.
    if (std::FILE* file = std::fopen(path.c_str(), "wxe")) {
      std::fwrite(cubin.data(), 1, cubin.size(), file);
      std::fclose(file);
    }
  }
  // The module may lie where an unloaded one did. Whoever holds the lock is draining already.
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
    drain_all();
  }
}

// CUPTI keeps all that is not fetched, and a graph or a long kernel gives us no callback to fetch it in.
void SampleRecorder::keep_draining() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  try {
    for (;; std::this_thread::sleep_for(drain_interval)) {
      const std::lock_guard lock(mutex_);
      if (finished_) {
        return;
      }
      drain_all();
    }
  } catch (const Refusal& refusal) {
    writer_.add_fault(wire::Problem::counters, refusal.result, refusal.text());
  } catch (const std::exception& error) {
    writer_.add_fault(wire::Problem::detached, CUPTI_ERROR_OUT_OF_MEMORY, error.what());
  }
}

void SampleRecorder::drain_all() {
  for (const auto& [context, session] : sessions_) {
    session->drain();
  }
}

void SampleRecorder::finish() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(finished_, true)) {
    return;
  }
  // They are kept, since CUPTI may still write to the buffer of one that it refused to end.
  for (const auto& [context, session] : *new auto(std::exchange(sessions_, {}))) {
    session->end();
  }
  write_counts();
  writer_.add(totals_);
}

std::uint32_t SampleRecorder::stall_number(std::string_view name) {
  const auto [stall, is_new] = stalls_.emplace(name, stalls_.size());
  if (is_new) {
    writer_.add(wire::StallName{stall->second}, name);
  }
  return stall->second;
}

void SampleRecorder::add(std::uint64_t module, std::string_view symbol, wire::PcCount count) {
  auto& functions = functions_[module];
  auto function = functions.find(symbol);
  if (function == functions.end()) {
    function = functions.emplace(symbol, function_count_++).first;
    writer_.add(wire::PcFunction{module}, symbol);
  }
  std::uint64_t& held = counts_[{function->second, count.offset, count.stall}];
  held += count.samples;
  if (counts_.size() > max_counts_held || held > std::numeric_limits<std::int32_t>::max()) {
    write_counts();
  }
}

void SampleRecorder::write_counts() {
  for (const auto& [place, samples] : std::exchange(counts_, {})) {
    const wire::PcCount count{place[0], place[1], place[2], static_cast<std::uint32_t>(samples)};
    totals_.checksum = wire::with_count(totals_.checksum, count);
    writer_.add(count);
  }
}

}  // namespace cubisect::probes::cupti
