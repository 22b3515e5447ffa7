// The CUDA side of `cubisect doctor` and `cubisect device`. It measures; the driver judges. output.hpp has its lines.
//   cubisect-device                                     launches one kernel, and checks what that computed
//   cubisect-device info                                describes each visible card
//   cubisect-device quick|full PERCENT [spoil]          measures the first, on so much of its free memory

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "probes/device/trial.cuh"

namespace cubisect::device {
namespace {

/// So many chunks make up the `whole` and `concurrent` trials, and all of a small bench.
constexpr std::size_t few_chunks = 8;
constexpr unsigned widest = sizeof(uint4);

__global__ void count_up(unsigned* values) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  values[index] = index + 1;
}

void self_test() {
  constexpr unsigned blocks = 4096;
  constexpr unsigned threads = 256;
  std::vector<unsigned> values(blocks * threads);
  const auto on_device = allocate<unsigned>(values.size());
  count_up<<<blocks, threads>>>(on_device.get());
  require(cudaGetLastError());
  require(cudaMemcpy(values.data(), on_device.get(), values.size() * sizeof(unsigned), cudaMemcpyDeviceToHost));
  for (unsigned index = 0; index < values.size(); ++index) {
    if (values[index] != index + 1) {
      throw std::runtime_error("the GPU computed " + std::to_string(values[index]) + " in place of " +
                               std::to_string(index + 1));
    }
  }
}

void print_card(int index) {
  cudaDeviceProp card{};
  require(cudaGetDeviceProperties(&card, index));
  std::printf("card GPU");
  for (int n = 0; n < 16; ++n) {
    const bool starts_group = n == 0 || n == 4 || n == 6 || n == 8 || n == 10;
    std::printf("%s%02x", starts_group ? "-" : "", static_cast<unsigned char>(card.uuid.bytes[n]));
  }
  // CUDA 13 has the clock only as an attribute. A card that shares the host's memory counts it in another way.
  const int memory_khz = card.integrated ? 0 : attribute(cudaDevAttrMemoryClockRate, index);
  std::printf(" %04x:%02x:%02x.0 %d%d %d %zu %d %d %d %d %s\n", card.pciDomainID, card.pciBusID, card.pciDeviceID,
              card.major, card.minor, card.multiProcessorCount, card.totalGlobalMem, card.l2CacheSize,
              card.memoryBusWidth, memory_khz, card.ECCEnabled, card.name);
}

void print_cards() {
  int count = 0;
  require(cudaGetDeviceCount(&count));
  for (int index = 0; index < count; ++index) {
    print_card(index);
  }
}

struct Layout {
  std::size_t chunks;
  std::size_t chunk_bytes;
};

/// A chunk's size follows from the card alone, so that readings can be compared: eight times the L2 cache, or four
/// where memory is short. Whatever the percentage, a few chunks are taken if they leave half of what is free.
Layout choose_layout(double percent) {
  std::size_t available = 0;
  std::size_t total = 0;
  require(cudaMemGetInfo(&available, &total));
  std::size_t chunk_bytes = std::size_t{256} << 20;
  while (chunk_bytes < 8 * static_cast<std::size_t>(attribute(cudaDevAttrL2CacheSize, 0))) {
    chunk_bytes *= 2;
  }
  // The free memory of an integrated card is the host's.
  const auto asked = attribute(cudaDevAttrIntegrated, 0) ? 0 : static_cast<std::size_t>(available * percent / 100);
  const std::size_t bytes = std::max(asked, std::min(few_chunks * chunk_bytes, available / 2));
  if (bytes < chunk_bytes / 2) {
    throw std::runtime_error("only " + std::to_string(available >> 20) + " MiB of its memory are free, and " +
                             std::to_string(chunk_bytes >> 20) + " MiB are needed");
  }
  return bytes < chunk_bytes ? Layout{1, chunk_bytes / 2} : Layout{bytes / chunk_bytes, chunk_bytes};
}

/// Another process may take memory after we have asked what is free, so this settles for fewer chunks.
DeviceMemory<std::byte> take_memory(Layout& layout) {
  std::byte* memory = nullptr;
  while (cudaMalloc(&memory, layout.chunks * layout.chunk_bytes) == cudaErrorMemoryAllocation && layout.chunks > 1) {
    cudaGetLastError();
    layout.chunks /= 2;
  }
  require(cudaGetLastError());
  return DeviceMemory<std::byte>(memory);
}

std::vector<Trial> plan_trials(const Layout& layout, bool quick) {
  const auto [chunks, chunk_bytes] = layout;
  const std::size_t few = std::min(chunks, few_chunks);
  std::vector<Trial> trials;
  const auto add = [&](Mode mode, Blocks blocks, unsigned element_bytes, std::size_t pieces, std::size_t piece_bytes) {
    for (const Test test : {Test::read, Test::write, Test::copy}) {
      trials.push_back({test, mode, blocks, element_bytes, pieces, piece_bytes});
    }
  };
  add(Mode::whole, Blocks::many, widest, 1, few * chunk_bytes);
  trials.push_back({Test::memcpy, Mode::whole, Blocks::many, widest, 1, few * chunk_bytes});
  add(Mode::sequential, Blocks::many, widest, chunks, chunk_bytes);
  add(Mode::whole, Blocks::single, widest, 1, chunk_bytes);
  if (!quick) {
    for (const unsigned element_bytes : {8U, 4U, 1U}) {
      add(Mode::whole, Blocks::many, element_bytes, 1, few * chunk_bytes);
      add(Mode::whole, Blocks::single, element_bytes, 1, chunk_bytes);
    }
    add(Mode::concurrent, Blocks::many, widest, few, chunk_bytes);
    add(Mode::concurrent, Blocks::single, widest, few, chunk_bytes);
  }
  return trials;
}

void print_figures(const Trial& trial) {
  constexpr const char* tests[] = {"read", "write", "copy", "memcpy"};
  constexpr const char* modes[] = {"whole", "sequential", "concurrent"};
  for (std::size_t n = 0; n < trial.results.size(); ++n) {
    std::printf("figure %s %s %s int%u %zu %d %.0f %d\n", tests[static_cast<int>(trial.test)],
                modes[static_cast<int>(trial.mode)], trial.blocks == Blocks::many ? "many" : "single",
                8 * trial.element_bytes, trial.pieces * trial.piece_bytes / trial.results.size(),
                trial.mode == Mode::sequential ? static_cast<int>(n) : -1, trial.results[n].milliseconds * 1e6,
                trial.results[n].correct);
  }
}

void measure(bool quick, double percent, bool spoil) {
  using namespace std::chrono_literals;
  print_card(0);
  Layout layout = choose_layout(percent);
  const DeviceMemory<std::byte> buffer = take_memory(layout);
  std::vector<Trial> trials = plan_trials(layout, quick);
  Bench bench(buffer.get(), layout.chunks, spoil);
  // In rounds, so that a cold start or a passing disturbance costs each figure only some of its laps.
  const auto end = std::chrono::steady_clock::now() + (quick ? 400ms : 4000ms);
  for (int round = 0; round < 3 || std::chrono::steady_clock::now() < end; ++round) {
    for (Trial& trial : trials) {
      bench.run(trial);
    }
  }
  for (const Trial& trial : trials) {
    print_figures(trial);
  }
}

void run(const std::vector<std::string>& words) {
  if (words.empty()) {
    return self_test();
  }
  if (words[0] == "info") {
    print_cards();
  } else if ((words[0] == "quick" || words[0] == "full") && words.size() > 1) {
    measure(words[0] == "quick", std::stod(words[1]), words.back() == "spoil");
  } else {
    throw std::runtime_error("this program is for cubisect's own use: run `cubisect device --help`");
  }
  std::puts("end");
}

}  // namespace
}  // namespace cubisect::device

int main(int count, char** arguments) {
  try {
    cubisect::device::run({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
