#include "probes/units.hpp"

#include <cmath>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>

namespace cubisect::probes {
namespace {

/// So many of a base unit.
struct ScaledUnit {
  std::string base;
  double scale = 1;
};

using UnitTable = std::map<std::string, ScaledUnit, std::less<>>;

UnitTable known_units() {
  using Prefixes = std::initializer_list<std::pair<const char*, double>>;
  UnitTable units;
  const auto add = [&](const char* base, std::initializer_list<const char*> names, Prefixes prefixes) {
    for (const char* name : names) {
      for (const auto& [prefix, scale] : prefixes) {
        units[std::string(prefix) + name] = {base, scale};
      }
    }
  };
  const Prefixes large{{"", 1}, {"k", 1e3}, {"K", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}, {"P", 1e15}};
  // Unicode has the micro sign twice.
  add("ns", {"s", "sec", "secs", "second", "seconds"},
      {{"n", 1}, {"u", 1e3}, {"\u00B5", 1e3}, {"\u03BC", 1e3}, {"m", 1e6}, {"", 1e9}});
  add("ns", {"S", "SEC", "SECS", "SECONDS", "Sec", "Seconds"},
      {{"n", 1}, {"N", 1}, {"u", 1e3}, {"U", 1e3}, {"m", 1e6}, {"M", 1e6}, {"", 1e9}});
  add("ns", {"s", "sec", "secs", "second", "seconds", "Seconds"},
      {{"nano", 1}, {"micro", 1e3}, {"milli", 1e6}, {"Nano", 1}, {"Micro", 1e3}, {"Milli", 1e6}});
  add("ns", {"ps"}, {{"", 1e-3}});
  add("ns", {"min", "mins", "minute", "minutes", "Minutes"}, {{"", 60e9}});
  add("ns", {"h", "hr", "hrs", "hour", "hours", "Hours"}, {{"", 3600e9}});
  add("ns", {"day", "days"}, {{"", 86400e9}});
  add("ns", {"week", "weeks"}, {{"", 604800e9}});
  add("m", {"m"}, {{"", 1}});  // Minutes, metres or thousandths.
  add("B", {"B", "byte", "bytes", "Byte", "Bytes", "BYTES"}, large);
  add("B", {"iB", "IB"}, {{"k", 0x1p10}, {"K", 0x1p10}, {"M", 0x1p20}, {"G", 0x1p30}, {"T", 0x1p40}});
  // Who writes "mb" uses no capitals at all, while "Mb" and "kb" may well be bits.
  add("B", {"b", "B", "byte", "bytes"}, {{"m", 1e6}, {"g", 1e9}, {"t", 1e12}});
  add("B", {"ib"}, {{"k", 0x1p10}, {"m", 0x1p20}, {"g", 0x1p30}, {"t", 0x1p40}});
  add("B", {"byte", "bytes"},
      {{"kilo", 1e3},
       {"mega", 1e6},
       {"giga", 1e9},
       {"tera", 1e12},
       {"Kilo", 1e3},
       {"Mega", 1e6},
       {"Giga", 1e9},
       {"Tera", 1e12}});
  add("flop", {"flop", "flops", "Flop", "Flops", "FLOP", "FLOPs", "FLOPS"}, large);
  add("flop", {"flop", "flops"}, {{"m", 1e6}, {"g", 1e9}, {"t", 1e12}});
  add("1", {""}, {{"", 1}, {"1", 1}, {"thousand", 1e3}, {"million", 1e6}, {"billion", 1e9}});
  add("1", {"kernel", "kernels", "events", "Events", "evt",      "evts", "items", "Items",   "it",    "samples",
            "ops",    "Ops",     "OPS",    "tokens", "elements", "keys", "Keys",  "updates", "cells", "rays"},
      large);
  return units;
}

const ScaledUnit* known_unit(std::string_view word) {
  static const UnitTable units = known_units();
  const auto known = units.find(word);
  return known == units.end() ? nullptr : &known->second;
}

bool is_time(std::string_view word) { return known_unit(word) != nullptr && known_unit(word)->base == "ns"; }

/// An unknown word without the k, M, G or T that it may start with.
ScaledUnit without_prefix(std::string_view word) {
  if (word.size() < 2 || word.find_first_of("kKMGT") != 0) {
    return {std::string(word)};
  }
  return {std::string(word.substr(1)), known_unit(std::string{word.front(), 'B'})->scale};
}

/// Between two words that are no quotients. An unknown word is what a program counts.
std::optional<double> word_ratio(std::string_view from, std::string_view to) {
  const auto singular = [](std::string_view word) {
    return std::string(word.substr(0, word.size() - (word.size() > 3 && word.ends_with('s') ? 1 : 0)));
  };
  if (known_unit(from) == nullptr && known_unit(to) == nullptr) {
    // "Mpps" and "Gpps" have one stem, whatever that means.
    for (const ScaledUnit& one : {ScaledUnit{std::string(from)}, without_prefix(from)}) {
      for (const ScaledUnit& other : {ScaledUnit{std::string(to)}, without_prefix(to)}) {
        if (singular(one.base) == singular(other.base)) {
          return one.scale / other.scale;
        }
      }
    }
    return std::nullopt;
  }
  // "Mfoo" may be one thing or a million.
  const auto scaled = [](std::string_view word) {
    const ScaledUnit* known = known_unit(word);
    return known != nullptr ? *known : ScaledUnit{word.find_first_of("kKMG") == 0 ? "" : "1"};
  };
  const ScaledUnit one = scaled(from);
  const ScaledUnit other = scaled(to);
  return one.base == other.base ? std::optional(one.scale / other.scale) : std::nullopt;
}

struct Quotient {
  std::string above;
  std::string below;  ///< Empty for a plain unit.
};

Quotient quotient(std::string_view word) {
  if (const std::size_t slash = word.find('/'); slash != std::string_view::npos) {
    Quotient parts{std::string(word.substr(0, slash)), std::string(word.substr(slash + 1))};
    // "MS/s" counts samples.
    if (parts.above.size() <= 2 && parts.above.ends_with('S') && is_time(parts.below)) {
      parts.above.replace(parts.above.size() - 1, 1, "samples");
    }
    return parts;
  }
  if (word.ends_with("Hz") || word.ends_with("hz") || word.ends_with("HZ")) {
    const std::string prefix(word.substr(0, word.size() - 2));
    return {(word == "mhz" ? "M" : word == "ghz" ? "G" : prefix) + "events", "s"};
  }
  // FLOPS is a rate.
  const ScaledUnit* known = known_unit(word);
  const bool is_rate = known != nullptr && known->base == "flop" && (word.ends_with('s') || word.ends_with('S'));
  return {std::string(word), is_rate ? "s" : ""};
}

}  // namespace

bool is_unit(std::string_view word) {
  const auto [above, below] = quotient(word);
  if (const ScaledUnit* known = known_unit(above)) {
    return known->base != "1" || known->scale != 1 || is_time(below);
  }
  // As "Mpps", "GLUPS" and "Mbit".
  const auto [stem, scale] = without_prefix(above);
  const bool is_bits = stem == "b" || stem == "ib" || stem == "bit" || stem == "bits";
  return is_time(below) || (scale != 1 && (is_bits || above.ends_with("ps") || above.ends_with("PS")));
}

std::optional<double> unit_ratio(std::string_view from, std::string_view to) {
  const Quotient one = quotient(from);
  const Quotient other = quotient(to);
  // "1/s" is a rate of anything, bytes and flops too.
  const ScaledUnit* counted = to == unit::per_second ? known_unit(one.above) : nullptr;
  const auto above = counted != nullptr ? std::optional(counted->scale) : word_ratio(one.above, other.above);
  const auto below = word_ratio(one.below, other.below);
  return above && below && !from.empty() ? std::optional(*above / *below) : std::nullopt;
}

std::optional<double> value_in(const Metric& metric, std::string_view unit) {
  if (metric.unit == unit || metric.unit.empty() || unit.empty()) {
    return metric.value;
  }
  // Progress bars turn "it/s" into "s/it" when it falls below 1.
  const std::size_t slash = metric.unit.find('/');
  const std::string inverse =
      slash == std::string::npos ? "" : metric.unit.substr(slash + 1) + "/" + metric.unit.substr(0, slash);
  const auto ratio = unit_ratio(metric.unit, unit);
  const auto inverse_ratio = metric.value == 0 ? std::nullopt : unit_ratio(inverse, unit);
  if (!ratio && !inverse_ratio) {
    return std::nullopt;
  }
  const double value = ratio ? metric.value * *ratio : *inverse_ratio / metric.value;
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

}  // namespace cubisect::probes
