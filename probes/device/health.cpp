#include "probes/device/health.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cubisect::device {
namespace {

// Each is the share of its yardstick below which a figure is a fault.
constexpr double least_of_fastest_chunk = 0.90;
constexpr double least_of_usual = 0.95;
/// One block's speed follows the processor's clock, which a healthy card moves with its temperature.
constexpr double least_of_usual_for_one_block = 0.85;
constexpr double least_of_peak = 0.50;

std::string name_of(const Way& way) {
  return fmt::format("{} ({}, {}, {})", way.test, way.mode, way.blocks == "many" ? "many blocks" : "one block",
                     way.type);
}

double percent_below(double bandwidth, double yardstick) { return 100 * (1 - bandwidth / yardstick); }

std::string chunks_text(const std::vector<Figure>& figures) {
  const std::string first = fmt::format("chunk {}", figures.front().chunk.value_or(0));
  return figures.size() == 1 ? first : fmt::format("{} and {} more", first, figures.size() - 1);
}

std::optional<std::string> wrong_result(const WaySummary& summary) {
  std::vector<Figure> wrong = summary.figures;
  std::erase_if(wrong, [](const Figure& figure) { return figure.correct; });
  if (wrong.empty()) {
    return std::nullopt;
  }
  return name_of(summary.way) + " gave wrong data" + (wrong.front().chunk ? " in " + chunks_text(wrong) : "");
}

/// Against the fastest, which holds even where most chunks are slow.
std::optional<std::string> slow_chunk(const WaySummary& summary) {
  std::vector<Figure> slow = summary.figures;
  const double fastest = slow.back().bandwidth;
  std::erase_if(slow, [&](const Figure& figure) { return figure.bandwidth >= least_of_fastest_chunk * fastest; });
  if (slow.empty()) {
    return std::nullopt;
  }
  return fmt::format("{} is slow in {}: {}, {:.0f}% below the fastest chunk", summary.way.test, chunks_text(slow),
                     bandwidth_text(slow.front().bandwidth), percent_below(slow.front().bandwidth, fastest));
}

/// The other ways depend as much on the compiler and the driver as on the card.
bool shows_health(const Way& way) { return way.type == "int128" && way.mode != "concurrent" && way.test != "memcpy"; }

std::optional<std::string> slow_card(const WaySummary& summary, const Card& card) {
  const Way& way = summary.way;
  if (!shows_health(way)) {
    return std::nullopt;
  }
  // The past has the best of a card's chunks, so like is held against like.
  const double now = summary.figures.back().bandwidth;
  const auto below = [&](double yardstick, double least, const char* name) -> std::optional<std::string> {
    if (now >= least * yardstick) {
      return std::nullopt;
    }
    return fmt::format("{} reached {}, {:.0f}% below this card's {} {}", name_of(way), bandwidth_text(now),
                       percent_below(now, yardstick), name, bandwidth_text(yardstick));
  };
  if (summary.usual) {
    return below(*summary.usual, way.blocks == "many" ? least_of_usual : least_of_usual_for_one_block, "usual");
  }
  const bool should_near_peak = way.test == "read" && way.mode == "sequential";
  return should_near_peak && card.peak() ? below(*card.peak(), least_of_peak, "peak of") : std::nullopt;
}

}  // namespace

std::vector<WaySummary> summarise(const Reading& reading, const Past& past) {
  std::vector<WaySummary> summaries;
  for (const Figure& figure : reading.figures) {
    auto summary = std::ranges::find(summaries, figure.way, &WaySummary::way);
    if (summary == summaries.end()) {
      summary = summaries.insert(summary, {.way = figure.way});
    }
    summary->figures.push_back(figure);
  }
  for (WaySummary& summary : summaries) {
    std::ranges::stable_sort(summary.figures, {}, &Figure::bandwidth);
    for (const Usual& usual : past) {
      if (usual.uuid == reading.card.uuid && usual.model == reading.card.model && usual.way == summary.way) {
        summary.usual = usual.bandwidth;
      }
    }
  }
  return summaries;
}

Judgement judge(const Reading& reading, const Past& past, bool accepted) {
  std::vector<std::string> faults;
  const auto add = [&](const std::optional<std::string>& fault) {
    if (fault) {
      faults.push_back(*fault);
    }
  };
  const std::vector<WaySummary> summaries = summarise(reading, past);
  for (const WaySummary& summary : summaries) {
    add(wrong_result(summary));
  }
  // Another process can slow a card, but cannot excuse wrong data.
  const bool excusable = reading.shared && faults.empty();
  for (const WaySummary& summary : summaries) {
    add(slow_chunk(summary));
    add(accepted ? std::nullopt : slow_card(summary, reading.card));
  }
  return {faults.empty() ? CardVerdict::healthy : excusable ? CardVerdict::undecided : CardVerdict::sick, faults};
}

std::string bandwidth_text(double bandwidth) {
  return fmt::format("{:.{}f} GB/s", bandwidth / 1e9, bandwidth < 100e9 ? 1 : 0);
}

}  // namespace cubisect::device
