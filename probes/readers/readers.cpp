#include "probes/readers/readers.hpp"

#include <fmt/format.h>

#include <array>

#include "probes/error.hpp"

namespace cubisect::probes {
namespace {

constexpr std::array formats{
    ReaderFormat{"ncu", "Nsight Compute's CSV: the details page, the raw page or a summary", read_ncu},
};

}  // namespace

std::span<const ReaderFormat> reader_formats() { return formats; }

const ReaderFormat& find_reader(std::string_view name) {
  std::string known;
  for (const ReaderFormat& format : formats) {
    if (format.name == name) {
      return format;
    }
    known += fmt::format("{}{}", known.empty() ? "" : ", ", format.name);
  }
  throw Error(fmt::format("there is no format \"{}\"", name), "choose one of: " + known);
}

}  // namespace cubisect::probes
