#include "probes/device/output.hpp"

#include <sstream>

#include "harness/base/error.hpp"

namespace cubisect::device {
namespace {

constexpr const char* remedy = "install cubisect again, so that the program and the driver are of one release";

Card take_card(std::istream& words) {
  Card card;
  words >> card.uuid >> card.pci >> card.arch >> card.multiprocessors >> card.memory_bytes >> card.l2_bytes >>
      card.bus_bits >> card.memory_clock_khz >> card.ecc >> std::ws;
  std::getline(words, card.model);
  return card;
}

Figure take_figure(std::istream& words) {
  Figure figure;
  Way& way = figure.way;
  int chunk = 0;
  std::int64_t nanoseconds = 0;
  words >> way.test >> way.mode >> way.blocks >> way.type >> way.bytes >> chunk >> nanoseconds >> figure.correct;
  if (way.bytes <= 0 || nanoseconds <= 0) {
    words.setstate(std::ios::failbit);
    return figure;
  }
  figure.chunk = chunk < 0 ? std::nullopt : std::optional(chunk);
  figure.bandwidth = static_cast<double>(way.bytes) / static_cast<double>(nanoseconds) * 1e9;
  return figure;
}

}  // namespace

Output read_output(const std::string& text) {
  Output output;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string kind;
    words >> kind;
    if (kind == "card") {
      output.cards.push_back(take_card(words));
    } else if (kind == "figure") {
      output.figures.push_back(take_figure(words));
    } else if (line == "end" && !output.cards.empty()) {
      return output;
    } else {
      continue;
    }
    if (words.fail()) {
      throw Error("cubisect-device printed a line that cannot be read: " + line, remedy);
    }
  }
  throw Error("cubisect-device did not finish its report", remedy);
}

}  // namespace cubisect::device
