#include "probes/metric_path.hpp"

#include <algorithm>
#include <array>

namespace cubisect::probes {
namespace {

struct Escape {
  char character;
  std::string_view code;
};
constexpr std::array<Escape, 3> escapes{{{'/', "%2F"}, {'*', "%2A"}, {'%', "%25"}}};

std::optional<std::string> part_of(std::string_view path, std::string_view kind) {
  const auto parts = segments(path);
  return parts.size() == 5 && parts[0] == "kernel" && parts[2] == kind ? std::optional(decode_segment(parts[3]))
                                                                       : std::nullopt;
}

}  // namespace

std::string encode_segment(std::string_view name) {
  std::string segment;
  for (const char character : name) {
    const auto* escape = std::ranges::find(escapes, character, &Escape::character);
    segment += escape == escapes.end() ? std::string_view(&character, 1) : escape->code;
  }
  return segment;
}

std::string decode_segment(std::string_view segment) {
  std::string name;
  while (!segment.empty()) {
    const auto* escape = std::ranges::find(escapes, segment.substr(0, 3), &Escape::code);
    name += escape == escapes.end() ? segment.front() : escape->character;
    segment.remove_prefix(escape == escapes.end() ? 1 : 3);
  }
  return name;
}

std::vector<std::string_view> segments(std::string_view path) {
  std::vector<std::string_view> parts;
  for (auto slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/')) {
    parts.push_back(path.substr(0, slash));
    path.remove_prefix(slash + 1);
  }
  parts.push_back(path);
  return parts;
}

std::string kernel_metric(std::string_view kernel, std::string_view leaf) {
  return "kernel/" + encode_segment(kernel) + "/" + std::string(leaf);
}

std::string stage_metric(std::string_view kernel, std::string_view stage, std::string_view leaf) {
  return kernel_metric(kernel, "stage/" + encode_segment(stage) + "/").append(leaf);
}

std::optional<std::string> shape_of(std::string_view path) { return part_of(path, "shape"); }

std::optional<std::string> instance_of(std::string_view path) { return part_of(path, "instance"); }

std::optional<std::string> stage_of(std::string_view path) { return part_of(path, "stage"); }

std::string code_metric(std::string_view arch, std::string_view kernel, std::string_view leaf) {
  return ("code/" + encode_segment(arch) + "/" + encode_segment(kernel) + "/").append(leaf);
}

std::optional<std::string> kernel_of(std::string_view path) {
  const auto parts = segments(path);
  if (parts.size() < 3 || parts[0] != "kernel") {
    return std::nullopt;
  }
  return decode_segment(parts[1]);
}

}  // namespace cubisect::probes
