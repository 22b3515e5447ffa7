#include "probes/cupti/stages.hpp"

#include <cupti.h>
#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "probes/stages/stages.cuh"
#include "probes/trace/cubin_file.hpp"
#include "probes/trace/stage_format.hpp"

// The probe does not link the driver. The second macro lets cuda.h turn a name into that of its newest version.
#define CUBISECT_NAME_OF(function) #function
#define CUBISECT_DRIVER(function) reinterpret_cast<decltype(&(function))>(driver_function(CUBISECT_NAME_OF(function)))

namespace cubisect::probes::cupti {
namespace {

using cubisect_stages::Control;
using cubisect_stages::Mark;

constexpr std::size_t most_bytes_written = 64 << 20;
/// Half of the time after which the ticks of a mark start again.
constexpr std::chrono::seconds longest_launch{30};

void* driver_function(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  return dlsym(driver, name);
}

void succeed(CUresult result, const char* step) {
  if (result != CUDA_SUCCESS) {
    throw std::runtime_error("CUDA gave error " + std::to_string(result) + " on " + step);
  }
}

std::uint32_t blocks_wanted() {
  const char* text = std::getenv(wire::stage_blocks_variable);
  const long blocks = text == nullptr ? 8 : std::strtol(text, nullptr, 10);
  return static_cast<std::uint32_t>(std::clamp<long>(blocks, 0, wire::most_stage_blocks));
}

struct LaunchCall {
  CUfunction function;
  std::uint64_t blocks;
  std::uint32_t threads;
};

/// The parameters of all launches but the Ex form begin alike.
LaunchCall launch_of(const CUpti_CallbackData& call) {
  const auto described = [](CUfunction function, const auto& shape) {
    return LaunchCall{function, std::uint64_t{shape.gridDimX} * shape.gridDimY * shape.gridDimZ,
                      shape.blockDimX * shape.blockDimY * shape.blockDimZ};
  };
  if (std::string_view(call.functionName).starts_with("cuLaunchKernelEx")) {
    const auto& parameters = *static_cast<const cuLaunchKernelEx_params*>(call.functionParams);
    return described(parameters.f, *parameters.config);
  }
  const auto& parameters = *static_cast<const cuLaunchKernel_params*>(call.functionParams);
  return described(parameters.f, parameters);
}

/// The runtime passes a CUkernel in the place of a CUfunction.
CUmodule module_of(CUfunction function) {
  CUmodule module = nullptr;
  if (CUBISECT_DRIVER(cuFuncGetModule)(&module, function) != CUDA_SUCCESS) {
    succeed(CUBISECT_DRIVER(cuKernelGetFunction)(&function, reinterpret_cast<CUkernel>(function)), "finding a kernel");
    succeed(CUBISECT_DRIVER(cuFuncGetModule)(&module, function), "finding a kernel's module");
  }
  return module;
}

/// Of an odd number, modulo 2^32, by Newton's method.
std::uint32_t inverse_of(std::uint32_t odd) {
  std::uint32_t inverse = odd;
  while (odd * inverse != 1) {
    inverse *= 2 - odd * inverse;
  }
  return inverse;
}

}  // namespace

/// One launch, from arming its module's marks to writing them out.
class StageRecorder::Recording {
 public:
  Recording(const Buffer& buffer, const LaunchCall& call, std::uint32_t correlation) : buffer_(buffer) {
    // An odd stride does not keep to one column of a grid.
    const std::uint64_t stride = (call.blocks + blocks_wanted() - 1) / blocks_wanted() | 1;
    const auto blocks = static_cast<std::uint32_t>((call.blocks + stride - 1) / stride);
    launch_ = {correlation, blocks, static_cast<std::uint32_t>(stride), call.threads,
               wire::most_stage_marks / (blocks * call.threads)};
  }

  /// With -rdc, a module has a control for each of its files.
  void arm(CUmodule module, const std::set<std::string>& names) {
    for (const std::string& name : names) {
      CUdeviceptr address = 0;
      std::size_t size = 0;
      if (CUBISECT_DRIVER(cuModuleGetGlobal)(&address, &size, module, name.c_str()) == CUDA_SUCCESS &&
          size == sizeof(Control)) {
        controls_.push_back(address);
      }
    }
    succeed(controls_.empty() ? CUDA_ERROR_NOT_FOUND : CUBISECT_DRIVER(cuCtxSynchronize)(), "preparing the marks");
    succeed(CUBISECT_DRIVER(cuMemsetD32Async)(counts_address(), 0, columns(), buffer_.stream), "clearing the marks");
    set({cubisect_stages::armed, inverse_of(launch_.stride), launch_.blocks, launch_.threads, launch_.rows,
         std::bit_cast<unsigned*>(counts_address()), std::bit_cast<Mark*>(buffer_.address)});
    began_ = std::chrono::steady_clock::now();
  }

  void disarm() {
    succeed(CUBISECT_DRIVER(cuCtxSynchronize)(), "running a marked kernel");
    set({});
    if (std::chrono::steady_clock::now() - began_ > longest_launch) {
      throw std::runtime_error("a launch took over 30 s, which is more than marks can time");
    }
  }

  /// Returns the bytes of the marks.
  std::size_t write(TraceWriter& writer) {
    const auto counts = fetch<std::uint32_t>(counts_address(), columns());
    const auto marks = fetch<Mark>(buffer_.address, std::min(std::ranges::max(counts), launch_.rows) * columns());
    std::vector<wire::WarpMark> joined;
    std::uint16_t warp = 0;
    for (std::size_t block = 0; block < columns(); block += launch_.threads) {
      for (std::size_t first = 0; first < launch_.threads; first += wire::warp_size) {
        const std::size_t lanes = std::min<std::size_t>(wire::warp_size, launch_.threads - first);
        join_lanes(std::span(counts).subspan(block + first, lanes), marks, block + first, warp++, joined);
      }
    }
    launch_.names = static_cast<std::uint32_t>(names_.size());
    launch_.marks = static_cast<std::uint32_t>(joined.size());
    writer.add(launch_);
    for (const std::string& name : names_) {
      writer.add(wire::StageName{}, name);
    }
    const std::string_view bytes(reinterpret_cast<const char*>(joined.data()), joined.size() * sizeof(wire::WarpMark));
    for (std::size_t offset = 0; offset < bytes.size(); offset += wire::max_text_size) {
      writer.add(wire::StageMarks{}, bytes.substr(offset, wire::max_text_size));
    }
    return bytes.size();
  }

 private:
  [[nodiscard]] std::size_t columns() const { return std::size_t{launch_.blocks} * launch_.threads; }
  [[nodiscard]] CUdeviceptr counts_address() const { return buffer_.address + sizeof(Mark) * wire::most_stage_marks; }

  void set(const Control& control) const {
    for (const CUdeviceptr address : controls_) {
      succeed(CUBISECT_DRIVER(cuMemcpyHtoDAsync)(address, &control, sizeof control, buffer_.stream), "arming marks");
    }
    succeed(CUBISECT_DRIVER(cuStreamSynchronize)(buffer_.stream), "arming marks");
  }

  template <typename Item>
  [[nodiscard]] std::vector<Item> fetch(CUdeviceptr address, std::size_t count) const {
    std::vector<Item> items(count);
    succeed(CUBISECT_DRIVER(cuMemcpyDtoHAsync)(items.data(), address, count * sizeof(Item), buffer_.stream),
            "fetching marks");
    succeed(CUBISECT_DRIVER(cuStreamSynchronize)(buffer_.stream), "fetching marks");
    return items;
  }

  std::uint16_t stage_named(std::uint64_t name) {
    const auto [known, is_new] = stages_.try_emplace(name, static_cast<std::uint16_t>(names_.size()));
    if (is_new) {
      const std::uint64_t length = name >> cubisect_stages::length_shift;
      const auto text = fetch<char>(name - (length << cubisect_stages::length_shift), length);
      names_.emplace_back(text.begin(), text.end());
    }
    return known->second;
  }

  /// Threads that run together write equal marks, and one record serves them all.
  void join_lanes(std::span<const std::uint32_t> counts, const std::vector<Mark>& marks, std::size_t column,
                  std::uint16_t warp, std::vector<wire::WarpMark>& joined) {
    for (std::uint32_t row = 0; row < std::min(std::ranges::max(counts), launch_.rows); ++row) {
      const auto add = [&, start = std::ssize(joined)](const wire::WarpMark& mark) {
        const auto same = std::find_if(joined.begin() + start, joined.end(), [&](const wire::WarpMark& other) {
          return other.enter == mark.enter && other.leave == mark.leave && other.stage == mark.stage;
        });
        (same != joined.end() ? *same : joined.emplace_back(mark)).lanes |= mark.lanes;
      };
      for (std::uint32_t lane = 0; lane < counts.size(); ++lane) {
        if (row >= counts[lane]) {
          continue;
        }
        const Mark& mark = marks[row * columns() + column + lane];
        const bool is_cut = row + 1 == launch_.rows && counts[lane] > launch_.rows;
        const auto cost = static_cast<std::uint8_t>(mark.name >> cubisect_stages::cost_shift);
        // The first has no stage before it.
        if (row > 0 && cost > 0) {
          add({mark.enter - cost, mark.enter, 1U << lane, warp, wire::WarpMark::marking});
        }
        const std::uint64_t name = mark.name - (std::uint64_t{cost} << cubisect_stages::cost_shift);
        add({mark.enter, mark.leave, 1U << lane, warp, is_cut ? wire::WarpMark::out_of_room : stage_named(name)});
      }
    }
  }

  Buffer buffer_;
  wire::StageLaunch launch_{};
  std::vector<CUdeviceptr> controls_;
  std::chrono::steady_clock::time_point began_;
  std::map<std::uint64_t, std::uint16_t> stages_{{0, wire::WarpMark::waiting}};
  std::vector<std::string> names_;
};

bool StageRecorder::on_module(std::string_view cubin, std::span<const KernelCode> kernels) {
  if (std::ranges::none_of(kernels, &KernelCode::has_marks)) {
    return false;
  }
  const std::lock_guard lock(modules_mutex_);
  const CubinFile file(cubin);
  for (const Elf64_Sym& symbol : file.symbols()) {
    if (file.name_of(symbol).ends_with(stage_control_name)) {
      controls_.emplace(file.name_of(symbol));
    }
  }
  for (const KernelCode& kernel : kernels) {
    if (kernel.has_marks) {
      writer_.add(wire::MarkedKernel{}, kernel.symbol);
    }
    // The kernels that one launches would write over its marks.
    if (kernel.has_marks && !kernel.launches_unseen) {
      marked_.try_emplace(std::string(kernel.symbol));
    }
  }
  return true;
}

void StageRecorder::on_call(const CUpti_CallbackData& call) {
  // The call that loads the first marked module is heard to end, but was not heard to start.
  static thread_local bool is_inside = false;
  const std::string_view function = call.functionName;
  const bool launches = function.starts_with("cuLaunchKernel") || function.starts_with("cuLaunchCooperativeKernel");
  const bool enters = call.callbackSite == CUPTI_API_ENTER;
  if (!(launches || function.starts_with("cuGraphLaunch") || function.starts_with("cuStreamBeginCapture") ||
        function.starts_with("cuStreamEndCapture")) ||
      std::exchange(is_inside, enters) == enters) {
    return;
  }
  if (enters) {
    calls_mutex_.lock();
  }
  const bool succeeded = !enters && *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS;
  try {
    if (function.starts_with("cuStreamBeginCapture")) {
      captures_ += succeeded ? 1 : 0;
    } else if (function.starts_with("cuStreamEndCapture")) {
      captures_ -= !enters && captures_ > 0 ? 1 : 0;
    } else if (enters && launches && !function.ends_with("MultiDevice")) {
      before_launch(call);
    } else if (const std::unique_ptr<Recording> recording{std::exchange(recording_, nullptr)}) {
      recording->disarm();
      bytes_written_ += succeeded ? recording->write(writer_) : 0;
    }
  } catch (const std::exception& error) {
    stop(error.what());
  }
  if (!enters) {
    calls_mutex_.unlock();
  }
}

void StageRecorder::before_launch(const CUpti_CallbackData& call) {
  // Synchronising would break the capture of a graph.
  if (stopped_ || captures_ > 0 || call.context == nullptr || !is_due(text_of(call.symbolName))) {
    return;
  }
  const LaunchCall launch = launch_of(call);
  if (blocks_wanted() == 0 || launch.blocks == 0 || launch.threads == 0 || launch.threads > wire::most_block_threads) {
    return;
  }
  if (bytes_written_ > most_bytes_written) {
    return stop("the 64 MB for the marks of a process ran out");
  }
  auto recording = std::make_unique<Recording>(buffer_of(call.context), launch, call.correlationId);
  std::unique_lock lock(modules_mutex_);
  const std::set<std::string> controls = controls_;
  lock.unlock();
  recording->arm(module_of(launch.function), controls);
  recording_ = recording.release();
}

bool StageRecorder::is_due(std::string_view symbol) {
  const std::lock_guard lock(modules_mutex_);
  const auto kernel = marked_.find(symbol);
  if (kernel == marked_.end() || ++kernel->second.launches < kernel->second.next) {
    return false;
  }
  kernel->second.next += std::max<std::uint64_t>(1, kernel->second.next / 4);
  return true;
}

const StageRecorder::Buffer& StageRecorder::buffer_of(CUcontext context) {
  unsigned long long id = 0;
  succeed(CUBISECT_DRIVER(cuCtxGetId)(context, &id), "finding the context");
  Buffer& buffer = buffers_[id];
  if (buffer.address == 0) {
    wire::StageStream own{};
    succeed(CUBISECT_DRIVER(cuStreamCreate)(&buffer.stream, CU_STREAM_NON_BLOCKING), "making a stream");
    cuptiGetStreamIdEx(context, buffer.stream, 0, &own.stream);
    writer_.add(own);
    succeed(CUBISECT_DRIVER(cuMemAlloc)(&buffer.address, wire::stage_buffer_bytes), "allocating 64 MB for the marks");
  }
  return buffer;
}

void StageRecorder::stop(std::string_view why) {
  stopped_ = true;
  writer_.add(wire::StagesStopped{}, why);
}

}  // namespace cubisect::probes::cupti
