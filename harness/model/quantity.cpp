#include "harness/model/quantity.hpp"

#include <fmt/format.h>

#include <cmath>
#include <initializer_list>

#include "probes/profile.hpp"

namespace cubisect {
namespace {

std::string four_digits(double value) {
  const double size = std::abs(value);
  if (size >= 1e7 || size < 1) {
    return fmt::format("{:.4g}", value);
  }
  return fmt::format("{:.{}f}", value, std::max(0, 3 - static_cast<int>(std::log10(size))));
}

std::string scaled(double value, double step, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; std::abs(value) >= step && unit + 1 != units.end(); ++unit) {
    value /= step;
  }
  const bool whole = unit == units.begin() && value == std::round(value);
  return fmt::format("{} {}", whole ? fmt::format("{:.0f}", value) : four_digits(value), *unit);
}

}  // namespace

std::string quantity(double value, std::string_view unit) {
  if (unit == probes::unit::nanoseconds) {
    return scaled(value, 1000, {"ns", "µs", "ms", "s"});
  }
  if (unit == probes::unit::bytes) {
    return scaled(value, 1024, {"B", "KiB", "MiB", "GiB", "TiB"});
  }
  if (unit == probes::unit::percent) {
    return fmt::format("{:.1f}%", value);
  }
  const bool whole = value == std::round(value) && std::abs(value) < 1e12;
  std::string number = whole ? fmt::format("{:.0f}", value) : four_digits(value);
  if (unit.empty() || unit == probes::unit::count) {
    return number;
  }
  return unit == probes::unit::per_second ? number + "/s" : fmt::format("{} {}", number, unit);
}

std::string change(double ratio) {
  const double percent = (ratio - 1) * 100;
  return fmt::format("{:+.1f}%", std::abs(percent) < 0.05 ? 0 : percent);
}

std::string rough_duration(double seconds) {
  if (seconds < 90) {
    return fmt::format("{:.0f} s", std::ceil(seconds));
  }
  return seconds < 90 * 60 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace cubisect
