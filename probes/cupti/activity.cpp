#include "probes/cupti/activity.hpp"

#include <cupti.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "probes/cupti/host_spans.hpp"

namespace cubisect::probes::cupti {
namespace {

// CUPTI fills the newest layouts of the library that is loaded, which may be the program's own copy. Layouts grow
// only at their ends, so we read those of CUDA 12.0.
using KernelActivity = CUpti_ActivityKernel9;
using DeviceActivity = CUpti_ActivityDevice4;
using CopyActivity = CUpti_ActivityMemcpy5;
using MemoryActivity = CUpti_ActivityMemory3;

constexpr std::size_t max_spare_buffers = 8;
constexpr std::size_t max_recent_shapes = 32;
constexpr std::chrono::seconds patience_at_exit{10};

template <typename Record>
const Record& as(const CUpti_Activity& activity) {
  return *reinterpret_cast<const Record*>(&activity);
}

wire::Shape shape_of(const KernelActivity& kernel) {
  const auto count = [](std::int32_t value) { return static_cast<std::uint32_t>(value); };
  return {.device = kernel.deviceId,
          .grid = {count(kernel.gridX), count(kernel.gridY), count(kernel.gridZ)},
          .block = {count(kernel.blockX), count(kernel.blockY), count(kernel.blockZ)},
          .registers = kernel.registersPerThread,
          .static_shared = count(kernel.staticSharedMemory),
          .dynamic_shared = count(kernel.dynamicSharedMemory),
          .local = kernel.localMemoryPerThread,
          .carveout = kernel.isSharedMemoryCarveoutRequested != 0 ? kernel.sharedMemoryCarveoutRequested : -1,
          .cache_config = kernel.cacheConfig.config.requested,
          .cluster_blocks = kernel.clusterX * kernel.clusterY * kernel.clusterZ,
          .max_active_clusters = kernel.maxActiveClusters};
}

void add_device(TraceWriter& writer, const DeviceActivity& device) {
  if (device.isCudaVisible == 0) {
    return;
  }
  wire::Device record{.id = device.id,
                      .major = device.computeCapabilityMajor,
                      .minor = device.computeCapabilityMinor,
                      .sms = device.numMultiprocessors,
                      .warps_per_sm = device.maxWarpsPerMultiprocessor,
                      .registers_per_sm = device.maxRegistersPerMultiprocessor,
                      .shared_per_sm = device.maxSharedMemoryPerMultiprocessor,
                      .threads_per_block = device.maxThreadsPerBlock,
                      .registers_per_block = device.maxRegistersPerBlock,
                      .shared_per_block = device.maxSharedMemoryPerBlock};
  std::memcpy(record.uuid.data(), &device.uuid, record.uuid.size());
  writer.add(record, text_of(device.name));
}

template <typename Transfer>
wire::Copy copy_of(const Transfer& copy, std::uint32_t direction) {
  return {copy.start, copy.end, copy.bytes, direction, copy.deviceId, copy.streamId, copy.correlationId};
}

void add_memory(TraceWriter& writer, const MemoryActivity& memory) {
  if (memory.memoryKind >= CUPTI_ACTIVITY_MEMORY_KIND_DEVICE) {
    const bool allocates = memory.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;
    writer.add(wire::Memory{memory.timestamp, memory.address, allocates ? memory.bytes : 0});
  }
}

void add_marker(TraceWriter& writer, const CUpti_ActivityMarker2& marker) {
  const bool opens = (marker.flags & CUPTI_ACTIVITY_FLAG_MARKER_START) != 0;
  if (opens || (marker.flags & CUPTI_ACTIVITY_FLAG_MARKER_END) != 0) {
    writer.add(wire::Marker{marker.timestamp, marker.id, marker.objectId.pt.threadId, opens},
               opens ? text_of(marker.name) : "");
  }
}

}  // namespace

std::uint8_t* ActivityRecorder::lend_buffer() {
  const std::lock_guard lock(pool_mutex_);
  ++lent_;
  if (spare_.empty()) {
    return static_cast<std::uint8_t*>(std::calloc(1, buffer_size));
  }
  std::uint8_t* buffer = spare_.back();
  spare_.pop_back();
  return buffer;
}

void ActivityRecorder::take_back(std::uint8_t* buffer, std::size_t used) {
  CUptiResult status = CUPTI_ERROR_MAX_LIMIT_REACHED;
  if (used > 0) {
    const std::lock_guard lock(translation_mutex_);
    CUpti_Activity* activity = nullptr;
    while ((status = cuptiActivityGetNextRecord(buffer, used, &activity)) == CUPTI_SUCCESS) {
      translate(*activity);
    }
  }
  if (status != CUPTI_ERROR_MAX_LIMIT_REACHED) {
    writer_.add_fault(wire::Problem::unreadable, status, Refusal{status, "reading a buffer"}.text());
  }
  std::memset(buffer, 0, used);
  const std::lock_guard lock(pool_mutex_);
  --lent_;
  if (spare_.size() < max_spare_buffers) {
    spare_.push_back(buffer);
  } else {
    std::free(buffer);
  }
}

// A plain flush returns only the buffers whose work has finished, and a forced one would give that work no times.
// Polling needs no call into CUDA, which may be shutting down, and cannot hang on a kernel that never ends.
void ActivityRecorder::drain() {
  const auto deadline = std::chrono::steady_clock::now() + patience_at_exit;
  require(cuptiActivityFlushAll(0), "flushing");
  while (buffers_are_out() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    require(cuptiActivityFlushAll(0), "flushing");
  }
  require(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), "flushing");
  if (buffers_are_out()) {
    writer_.add_fault(wire::Problem::unreturned, 0);
  }
  std::size_t dropped = 0;
  require(cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped), "counting dropped records");
  if (dropped > 0) {
    writer_.add_fault(wire::Problem::dropped, static_cast<std::uint32_t>(dropped));
  }
}

bool ActivityRecorder::buffers_are_out() {
  const std::lock_guard lock(pool_mutex_);
  return lent_ > 0;
}

void ActivityRecorder::translate(const CUpti_Activity& activity) {
  switch (activity.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
      const auto& kernel = as<KernelActivity>(activity);
      const std::uint32_t shape = shape_number(shape_of(kernel), text_of(kernel.name));
      return writer_.add(wire::Launch{kernel.start, kernel.end, shape, kernel.streamId, kernel.correlationId});
    }
    case CUPTI_ACTIVITY_KIND_DEVICE:
      return add_device(writer_, as<DeviceActivity>(activity));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return add_copy(copy_of(as<CopyActivity>(activity), as<CopyActivity>(activity).copyKind));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return add_copy(copy_of(as<CUpti_ActivityMemcpyPtoP4>(activity), CUPTI_ACTIVITY_MEMCPY_KIND_PTOP));
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return add_copy(copy_of(as<CUpti_ActivityMemset4>(activity), wire::memset_direction));
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return add_memory(writer_, as<MemoryActivity>(activity));
    case CUPTI_ACTIVITY_KIND_MARKER:
      return add_marker(writer_, as<CUpti_ActivityMarker2>(activity));
    default:
      return add_host_span(writer_, activity);
  }
}

void ActivityRecorder::add_copy(wire::Copy copy) {
  // A copy without times voids the run only where copies were asked for.
  if (lists_copies_ || (copy.start != 0 && copy.end >= copy.start)) {
    copy.direction = lists_copies_ ? copy.direction : wire::unlisted_direction;
    writer_.add(copy);
  }
}

// Symbols are told apart by their text: CUPTI may use a name's memory again once its module is unloaded.
std::uint32_t ActivityRecorder::shape_number(wire::Shape shape, std::string_view name) {
  auto symbol = symbols_.find(name);
  const bool is_new = symbol == symbols_.end();
  if (is_new) {
    symbol = symbols_.emplace(name, Symbol{static_cast<std::uint32_t>(symbols_.size())}).first;
  }
  shape.symbol = symbol->second.number;
  auto& recent = symbol->second.recent_shapes;
  const auto known = std::ranges::find(recent, shape, &std::pair<wire::Shape, std::uint32_t>::first);
  if (known != recent.end()) {
    return known->second;
  }
  if (recent.size() == max_recent_shapes) {
    recent.erase(recent.begin());
  }
  recent.emplace_back(shape, shapes_);
  writer_.add(shape, is_new ? name : "");
  return shapes_++;
}

}  // namespace cubisect::probes::cupti
