#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// What `cubisect device` measures, as plain aggregates. A bandwidth is in bytes a second.
namespace cubisect::device {

/// A card as CUDA describes it.
struct Card {
  std::string uuid;
  std::string model;
  std::string pci;
  std::string arch;  ///< "90" for compute capability 9.0.
  int multiprocessors = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t l2_bytes = 0;
  int bus_bits = 0;
  int memory_clock_khz = 0;  ///< The highest; 0 where it is unknown.
  bool ecc = false;

  /// Two transfers a clock cycle, over the width of the bus.
  [[nodiscard]] std::optional<double> peak() const {
    const double bandwidth = 2 * (memory_clock_khz * 1e3) * (bus_bits / 8.0);
    return bandwidth > 0 ? std::optional(bandwidth) : std::nullopt;
  }
};

/// A way to go through memory. Only figures of equal ways can be compared.
struct Way {
  std::string test;        ///< read, write, copy, or memcpy for the runtime's own copy.
  std::string mode;        ///< whole, sequential or concurrent.
  std::string blocks;      ///< many or single.
  std::string type;        ///< int8, int32, int64 or int128.
  std::int64_t bytes = 0;  ///< Read and written together.

  bool operator==(const Way&) const = default;
};

struct Figure {
  Way way;
  std::optional<int> chunk;  ///< Only where the mode is sequential.
  double bandwidth = 0;
  bool correct = true;
};

/// One bench of one card.
struct Reading {
  Card card;
  std::vector<Figure> figures;
  bool quick = false;
  std::int64_t started = 0;  ///< Seconds since 1970.
  std::string host;
  std::string driver;
  bool shared = false;      ///< Another process was on the card.
  std::string disturbance;  ///< That, or a throttled clock, in words; empty for a quiet card.
};

/// The best that one card has done in one way, while it was healthy.
struct Usual {
  std::string uuid;
  std::string model;  ///< Tells apart the MIG instances of one card.
  Way way;
  double bandwidth = 0;
};

/// Of any number of cards, since a job does not know beforehand which it will get.
using Past = std::vector<Usual>;

/// `undecided` is for a card that is slow while another process uses it.
enum class CardVerdict { healthy, sick, undecided };

struct Judgement {
  CardVerdict verdict = CardVerdict::healthy;
  std::vector<std::string> faults;  ///< A phrase each; none for a healthy card.
};

[[nodiscard]] inline const char* name_of(CardVerdict verdict) {
  return verdict == CardVerdict::healthy ? "healthy" : verdict == CardVerdict::sick ? "sick" : "undecided";
}

}  // namespace cubisect::device
