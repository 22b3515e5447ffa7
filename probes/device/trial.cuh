#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "probes/device/kernels.cuh"
#include "probes/device/runtime.cuh"

namespace cubisect::device {

enum class Test { read, write, copy, memcpy };
enum class Mode { whole, sequential, concurrent };
enum class Blocks { many, single };

struct Result {
  float milliseconds = std::numeric_limits<float>::infinity();  ///< Of the fastest lap.
  bool correct = true;
};

/// One way to go through some equal pieces of memory. A copy takes each piece's first half to its second.
struct Trial {
  Test test;
  Mode mode;
  Blocks blocks;
  unsigned element_bytes;
  std::size_t pieces;
  std::size_t piece_bytes;
  std::vector<Result> results{};  ///< One for each piece if they are sequential, and otherwise one for all.

  [[nodiscard]] bool copies() const { return test == Test::copy || test == Test::memcpy; }
};

/// Runs trials on a buffer, each time on a new pattern, and checks every element.
class Bench {
 public:
  /// With `spoil`, it damages a byte in each trial's last piece, to show that the checks can fail.
  Bench(std::byte* buffer, std::size_t most_pieces, bool spoil)
      : buffer_(buffer), audits_(allocate<Audit>(most_pieces)), spoil_(spoil) {}

  /// Adds to what earlier rounds left in the results.
  void run(Trial& trial) {
    switch (trial.element_bytes) {
      case 1:
        return run_as<std::uint8_t>(trial);
      case 4:
        return run_as<std::uint32_t>(trial);
      case 8:
        return run_as<std::uint64_t>(trial);
      default:
        return run_as<uint4>(trial);
    }
  }

 private:
  /// The first lap of a read also pays for the dirty lines that filling the buffer left in the cache.
  static constexpr unsigned laps = 2;

  struct LaunchShape {
    unsigned blocks;
    unsigned threads;
    unsigned steps;
  };

  /// Many short blocks sweep the memory in order, which is faster than a resident grid that strides over it.
  /// The sizes are the fastest of those tried on Hopper.
  template <typename T>
  static LaunchShape shape(Test test, Blocks blocks, std::size_t bytes) {
    if (blocks == Blocks::single) {
      return {1, 1024, static_cast<unsigned>(bytes / sizeof(T) / 1024)};
    }
    const unsigned threads = test == Test::read ? 512 : 256;
    const unsigned thread_bytes = test == Test::read ? 128 : test == Test::write ? 32 : 16;
    return {static_cast<unsigned>(bytes / threads / thread_bytes), threads, thread_bytes / unsigned{sizeof(T)}};
  }

  [[nodiscard]] std::byte* start(const Trial& trial, std::size_t piece) const {
    return buffer_ + piece * trial.piece_bytes;
  }
  /// Pieces differ, so that one which stands in for another is noticed.
  [[nodiscard]] unsigned seed(std::size_t piece) const { return seed_ + static_cast<unsigned>(piece); }

  template <typename T>
  void run_as(Trial& trial) {
    trial.results.resize(trial.mode == Mode::sequential ? trial.pieces : 1);
    while (trial.mode == Mode::concurrent && streams_.size() < trial.pieces) {
      streams_.push_back(make_stream());
    }
    prepare<T>(trial);
    if (spoil_ && trial.test == Test::read) {
      damage(trial);
    }
    time<T>(trial);
    if (spoil_ && trial.test != Test::read) {
      damage(trial);
    }
    verify<T>(trial);
  }

  /// Whatever the trial is to write starts out wrong.
  template <typename T>
  void prepare(const Trial& trial) {
    seed_ += static_cast<unsigned>(trial.pieces) + 1;
    require(cudaMemsetAsync(audits_.get(), 0, trial.pieces * sizeof(Audit)));
    const LaunchShape fill = shape<T>(Test::write, Blocks::many, trial.piece_bytes);
    for (std::size_t piece = 0; piece < trial.pieces; ++piece) {
      write_memory<<<fill.blocks, fill.threads>>>(reinterpret_cast<T*>(start(trial, piece)), fill.steps,
                                                  trial.test == Test::write ? ~seed(piece) : seed(piece));
    }
  }

  void damage(const Trial& trial) const {
    std::byte* const last = start(trial, trial.pieces) - 1;
    std::byte value{};
    require(cudaMemcpy(&value, last, 1, cudaMemcpyDeviceToHost));
    value ^= std::byte{1};
    require(cudaMemcpy(last, &value, 1, cudaMemcpyHostToDevice));
  }

  template <typename T>
  void launch(const Trial& trial, std::size_t piece) const {
    const cudaStream_t stream = trial.mode == Mode::concurrent ? streams_[piece].get() : nullptr;
    const std::size_t bytes = trial.copies() ? trial.piece_bytes / 2 : trial.piece_bytes;
    const LaunchShape grid = shape<T>(trial.test, trial.blocks, bytes);
    T* const first = reinterpret_cast<T*>(start(trial, piece));
    T* const second = first + bytes / sizeof(T);
    if (trial.test == Test::read) {
      read_memory<<<grid.blocks, grid.threads, 0, stream>>>(first, grid.steps, &audits_.get()[piece].read);
    } else if (trial.test == Test::write) {
      write_memory<<<grid.blocks, grid.threads, 0, stream>>>(first, grid.steps, seed(piece));
    } else if (trial.test == Test::copy) {
      copy_memory<<<grid.blocks, grid.threads, 0, stream>>>(first, second, grid.steps);
    } else {
      require(cudaMemcpyAsync(second, first, bytes, cudaMemcpyDeviceToDevice, stream));
    }
    require(cudaGetLastError());
  }

  /// All laps are queued before any is waited for, so the card never waits for the host.
  template <typename T>
  void time(Trial& trial) const {
    std::vector<Event> marks;
    marks.push_back(record_event());
    for (unsigned lap = 0; lap < laps; ++lap) {
      for (std::size_t piece = 0; piece < trial.pieces; ++piece) {
        launch<T>(trial, piece);
        if (trial.mode == Mode::sequential || piece + 1 == trial.pieces) {
          marks.push_back(record_event());
        }
      }
    }
    require(cudaDeviceSynchronize());
    for (std::size_t n = 0; n + 1 < marks.size(); ++n) {
      float milliseconds = 0;
      require(cudaEventElapsedTime(&milliseconds, marks[n].get(), marks[n + 1].get()));
      Result& result = trial.results[n % trial.results.size()];
      result.milliseconds = std::min(result.milliseconds, milliseconds);
    }
  }

  template <typename T>
  void verify(Trial& trial) const {
    const std::size_t skipped = trial.copies() ? trial.piece_bytes / 2 : 0;
    const LaunchShape grid = shape<T>(Test::read, Blocks::many, trial.piece_bytes - skipped);
    for (std::size_t piece = 0; piece < trial.pieces; ++piece) {
      audit_memory<<<grid.blocks, grid.threads>>>(reinterpret_cast<const T*>(start(trial, piece) + skipped), grid.steps,
                                                  seed(piece), audits_.get() + piece);
    }
    require(cudaGetLastError());
    std::vector<Audit> audits(trial.pieces);
    require(cudaMemcpy(audits.data(), audits_.get(), audits.size() * sizeof(Audit), cudaMemcpyDeviceToHost));
    for (std::size_t piece = 0; piece < trial.pieces; ++piece) {
      const Audit& audit = audits[piece];
      trial.results[piece % trial.results.size()].correct &=
          trial.test == Test::read ? audit.read == laps * audit.expected : !audit.differs;
    }
  }

  std::byte* buffer_;
  DeviceMemory<Audit> audits_;
  bool spoil_;
  unsigned seed_ = 0;
  std::vector<Stream> streams_;
};

}  // namespace cubisect::device
