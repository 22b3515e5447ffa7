// Names the kernels of a build, and makes metrics of their resources.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "harness/base/digest.hpp"
#include "probes/metric_path.hpp"
#include "probes/trace/kernel_name.hpp"
#include "probes/trace/resources.hpp"

namespace cubisect::probes {
namespace {

/// Where the bracket opens that the text ends in.
std::size_t opening_of(std::string_view text, char open, char close) {
  int depth = 0;
  for (std::size_t at = text.ends_with(close) ? text.size() : 0; at-- > 0;) {
    depth += static_cast<int>(text[at] == close) - static_cast<int>(text[at] == open);
    if (depth == 0) {
      return at;
    }
  }
  return text.size();
}

/// The arguments of a library's kernel can run to thousands of characters.
std::string abridged(std::string_view text) {
  constexpr std::size_t longest = 100;
  constexpr std::size_t kept = 40;
  return text.size() <= longest ? std::string(text)
                                : std::string(text.substr(0, kept)) + "..." + digest(text).substr(0, 8) + text.back();
}

/// By symbol. Overloads, and namesakes from other namespaces, go by their full names.
std::map<std::string, std::string> names_of(const std::vector<KernelResources>& kernels) {
  std::map<std::string, KernelName> parsed;
  std::map<std::string, std::set<std::string>> claims;
  for (const KernelResources& kernel : kernels) {
    if (const auto [entry, is_new] = parsed.try_emplace(kernel.symbol); is_new) {
      entry->second = name_kernel(kernel.symbol);
      claims[instance_name(entry->second)].insert(entry->second.full_name);
    }
  }
  std::map<std::string, std::string> names;
  for (const auto& [symbol, kernel] : parsed) {
    const std::string name = instance_name(kernel);
    const std::string_view full = kernel.full_name;
    names[symbol] = claims[name].size() == 1 ? name : abridged(full.substr(full.starts_with("void ") ? 5 : 0));
  }
  return names;
}

/// A static library may hold a kernel both before and after its device link.
void drop_unlinked_copies(std::vector<KernelResources>& kernels) {
  std::set<std::pair<std::string, std::string>> linked;
  for (const KernelResources& kernel : kernels) {
    if (kernel.is_linked) {
      linked.emplace(kernel.arch, kernel.symbol);
    }
  }
  std::erase_if(kernels, [&](const KernelResources& kernel) {
    return !kernel.is_linked && linked.contains({kernel.arch, kernel.symbol});
  });
}

}  // namespace

std::string instance_name(const KernelName& kernel) {
  std::string_view text = kernel.full_name;
  text = text.substr(0, opening_of(text, '(', ')'));
  return kernel.name + abridged(text.substr(opening_of(text, '<', '>')));
}

Profile code_profile(std::vector<KernelResources> kernels) {
  drop_unlinked_copies(kernels);
  // A binary does not tell which file a kernel came from. So those of one name are numbered from the heaviest down,
  // which the order of linking cannot change.
  std::ranges::sort(kernels, std::greater{}, [](const KernelResources& kernel) {
    return std::tie(kernel.spill_bytes, kernel.stack_bytes, kernel.registers, kernel.instructions, kernel.shared_bytes);
  });
  const auto names = names_of(kernels);
  Profile profile;
  std::uint64_t all_instructions = 0;
  std::map<std::pair<std::string, std::string>, int> copies;
  for (const KernelResources& kernel : kernels) {
    std::string name = names.at(kernel.symbol);
    if (const int copy = ++copies[{kernel.arch, name}]; copy > 1) {
      name += "#" + std::to_string(copy);
    }
    const auto add = [&](const char* leaf, std::optional<std::uint64_t> value, const char* unit, Better better) {
      if (value) {
        profile.metrics[code_metric(kernel.arch, name, leaf)] = {static_cast<double>(*value), unit, better};
      }
    };
    add("registers", kernel.registers, unit::count, Better::lower);
    add("stack", kernel.stack_bytes, unit::bytes, Better::lower);
    add("spills", kernel.spill_bytes, unit::bytes, Better::lower);
    add("shared", kernel.shared_bytes, unit::bytes, Better::lower);
    add("instructions", kernel.instructions, unit::count, Better::lower);
    all_instructions += kernel.instructions.value_or(0);
    add("warps", warps_that_fit(kernel), unit::count, Better::higher);
  }
  if (!kernels.empty()) {
    profile.metrics["code/instructions"] = {static_cast<double>(all_instructions), unit::count, Better::lower};
  }
  if (std::ranges::any_of(kernels, [](const KernelResources& kernel) { return !kernel.spill_bytes; })) {
    profile.warnings.emplace_back(
        "some kernels have no `spills`, which takes CUDA 12.8 and sm_70 or later; their `stack` holds them");
  }
  if (!std::ranges::all_of(kernels, &KernelResources::is_linked)) {
    profile.warnings.emplace_back(
        "some kernels are read before their device link, so the functions that they call do not count in full; name "
        "the linked file in `binaries`");
  }
  return profile;
}

}  // namespace cubisect::probes
