#include "harness/inspect/kernel_listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "harness/base/error.hpp"
#include "harness/git/repository.hpp"
#include "harness/git/trees.hpp"
#include "harness/inspect/cubin_listing.hpp"
#include "harness/inspect/division_lines.hpp"
#include "harness/inspect/kernel_source.hpp"
#include "harness/process/files.hpp"
#include "harness/workspace/compiler_cache.hpp"
#include "probes/trace/code_hash.hpp"
#include "probes/trace/kernel_name.hpp"

namespace cubisect::inspect {
namespace {

namespace fs = std::filesystem;

class KernelLister {
 public:
  KernelLister(const workspace::BuildRequest& request, const workspace::BuiltSlot& built, const KernelSought& kernel,
               fs::path scratch)
      : built_(built),
        kernel_(kernel),
        scratch_(std::move(scratch)),
        tree_(built.repository->objects(), request.commit, request.mounts) {}

  /// It has no kernels if the source lacks them.
  Listing list(KernelSource source) {
    // Its lack should show before a long compile.
    run_nvdisasm({"--version"}, tool_spec(source, scratch_, {}, scratch_), scratch_ / "disassembly");
    std::vector<fs::path> cubins;
    const auto has_kernel = [&](const fs::path& cubin) {
      return !instances_in(process::read_file(cubin), kernel_).empty();
    };
    do {
      if (cubins = compile(source, {"-lineinfo"}); cubins.empty()) {
        throw Error(fmt::format("{} does not compile alone at {:.8}: {}",
                                source.files.front().source_path().filename().native(), built_.places.commit,
                                process::log_tail(scratch_ / "log", 1)),
                    "let the build keep the files that it generates for the compiler");
      }
    } while (std::ranges::any_of(cubins, has_kernel) && add_called_files(source, scratch_));
    Listing listing = read(source, cubins);
    if (std::ranges::any_of(listing.kernels, has_wide_division)) {
      mend_lines(source, listing);
    }
    return listing;
  }

 private:
  [[nodiscard]] std::size_t rank_of(const ListedKernel& instance) const {
    return std::ranges::find(kernel_.full_names, instance.full_name) - kernel_.full_names.begin();
  }

  [[nodiscard]] std::vector<fs::path> compile(const KernelSource& source, flags::Arguments options) const {
    // `__FILE__` is part of the hash, so it must be what the build saw.
    const fs::path known_as = workspace::needs_alias(source.slot) ? workspace::alias_of(source.slot) : source.slot;
    return compile_cubins(source, known_as, std::move(options), scratch_);
  }

  Listing read(const KernelSource& source, const std::vector<fs::path>& cubins) {
    Listing listing;
    for (const fs::path& cubin : cubins) {
      add_kernels(source, cubin, listing);
    }
    std::ranges::stable_sort(listing.kernels, {}, [&](const ListedKernel& one) { return rank_of(one); });
    return listing;
  }

  void mend_lines(const KernelSource& source, Listing& listing) {
    // The first stays closer to the real code, but older compilers lack it.
    std::vector<fs::path> cubins = compile(source, {"-lineinfo", "--Ofast-compile=min"});
    const Listing unsplit = read(source, cubins.empty() ? compile(source, {"--device-debug"}) : cubins);
    for (ListedKernel& instance : listing.kernels) {
      const auto twin = std::ranges::find(unsplit.kernels, instance.full_name, &ListedKernel::full_name);
      place_wide_divisions(instance, twin == unsplit.kernels.end() ? ListedKernel() : *twin);
    }
  }

  std::string own_path(const KernelSource& source, const std::string& compiled) {
    std::error_code unreadable;
    const fs::path path = fs::weakly_canonical(source.files.front().folder / compiled, unreadable)
                              .lexically_relative(fs::weakly_canonical(built_.places.source));
    return path.empty() || *path.begin() == ".." || tree_.kind_of(path).empty() ? "" : path.native();
  }

  void add_kernels(const KernelSource& source, const fs::path& cubin, Listing& listing) {
    std::vector<ListedKernel> instances = instances_in(process::read_file(cubin), kernel_);
    const auto never_ran = [&](const ListedKernel& one) { return rank_of(one) == kernel_.full_names.size(); };
    if (!std::ranges::all_of(instances, never_ran)) {
      std::erase_if(instances, never_ran);
    }
    if (instances.empty()) {
      return;
    }
    add_instructions(
        cubin, std::move(instances), tool_spec(source, scratch_, {}, scratch_),
        [&](const std::string& compiled) { return own_path(source, compiled); }, listing);
  }

  const workspace::BuiltSlot& built_;
  const KernelSought& kernel_;
  fs::path scratch_;
  git::TreeReader tree_;
};

}  // namespace

std::vector<ListedKernel> instances_in(std::string_view cubin, const KernelSought& kernel) {
  std::vector<ListedKernel> instances;
  for (const probes::KernelCode& code : probes::hash_kernels(cubin)) {
    if (const probes::KernelName name = probes::name_kernel(code.symbol);
        std::ranges::count(kernel.names, name.name) > 0) {
      instances.push_back({.symbol = std::string(code.symbol),
                           .full_name = name.full_name,
                           .instance = probes::instance_name(name),
                           .code_hash = fmt::format("{:016x}", code.hash)});
    }
  }
  return instances;
}

Listing list_kernel(const workspace::BuildRequest& request, const workspace::BuiltSlot& built,
                    const KernelSought& kernel, const fs::path& scratch) {
  workspace::point_alias_at(built.folder());
  KernelLister lister(request, built, kernel, scratch);
  for (KernelSource& source : possible_sources(request, built, kernel)) {
    if (Listing listing = lister.list(std::move(source)); !listing.kernels.empty()) {
      return listing;
    }
  }
  throw Error(fmt::format("nvcc was not seen to compile it at {:.8}", request.commit),
              "only kernels that the recipe's build steps compile with nvcc, outside a container, can be listed");
}

}  // namespace cubisect::inspect
