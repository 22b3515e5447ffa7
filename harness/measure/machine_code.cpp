#include "harness/measure/machine_code.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/process/file_log.hpp"
#include "harness/process/files.hpp"
#include "harness/process/step_spec.hpp"
#include "harness/workspace/plan_paths.hpp"
#include "harness/workspace/slot_files.hpp"
#include "probes/trace/resources.hpp"
#include "probes/trace/stage_tally.hpp"

namespace cubisect::measure {
namespace {

namespace fs = std::filesystem;

/// A program, a library, an object, a cubin, an archive or a fatbin.
bool is_binary(const fs::path& path) {
  std::error_code unreadable;
  std::string start(4, '\0');
  return fs::is_regular_file(path, unreadable) && std::ifstream(path).read(start.data(), std::ssize(start)) &&
         (start == ELFMAG || start == "!<ar" || start == "\x50\xED\x55\xBA");
}

/// Empty unless the file is a bare cubin of CUDA 12 or before, in which CUDA 13's cuobjdump sees no device code.
std::string arch_of_old_cubin(const fs::path& path) {
  constexpr int last_old_abi = 7;
  constexpr unsigned arch_specific = 0x800;
  std::string start(sizeof(Elf64_Ehdr), '\0');
  std::ifstream(path).read(start.data(), std::ssize(start));
  Elf64_Ehdr header{};
  std::memcpy(&header, start.data(), sizeof header);
  return start.starts_with(ELFMAG) && header.e_machine == EM_CUDA && header.e_ident[EI_ABIVERSION] <= last_old_abi
             ? fmt::format("sm_{}{}", header.e_flags & 0xFF, (header.e_flags & arch_specific) != 0 ? "a" : "")
             : "";
}

/// The first group of a regex, wherever it fits.
std::vector<std::string> all_caught(const std::string& text, const RE2& regex) {
  std::vector<std::string> caught;
  re2::StringPiece rest(text);
  for (std::string one; RE2::FindAndConsume(&rest, regex, &one);) {
    caught.push_back(one);
  }
  return caught;
}

/// The files that a glob names. It searches from the last folder before the first `*`.
std::vector<fs::path> files_matching(const fs::path& glob) {
  const std::size_t star = glob.native().find('*');
  if (star == std::string::npos) {
    return {glob};
  }
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(fs::path(glob.native().substr(0, star)).parent_path(), error);
       !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    if (glob_matches(glob.native(), entry->path().native())) {
      files.push_back(entry->path());
    }
  }
  return files;
}

class CodeReading {
 public:
  CodeReading(const flags::Benchmark& benchmark, const RunSetting& setting, const OnCubin& on_cubin)
      : benchmark_(benchmark),
        on_cubin_(on_cubin),
        tool_(process::step_spec(benchmark.step, setting.environment, {})),
        unpacked_(setting.trace_dir / "cubins"),
        has_slot_(setting.places.build != flags::Places().build),
        home_(fs::canonical(has_slot_ ? fs::path(setting.places.source).parent_path() : tool_.cwd)) {}

  probes::Profile profile() {
    const std::set<fs::path> files = benchmark_.binaries.empty() ? program_and_libraries() : named_binaries();
    std::vector<probes::KernelResources> kernels;
    std::vector<std::string> names;
    std::vector<std::string> only_ptx;
    for (const fs::path& file : files) {
      const std::size_t known = kernels.size();
      names.push_back(file.filename());
      std::ranges::move(kernels_of(file), std::back_inserter(kernels));
      if (kernels.size() == known && cuobjdump({"-lptx", file}).find("PTX file") != std::string::npos) {
        only_ptx.push_back(names.back());
      }
    }
    const std::string no_code = fmt::format("{} has PTX, but no kernel in machine code", fmt::join(only_ptx, ", "));
    if (kernels.empty() && !only_ptx.empty()) {
      throw Error("has nothing to read: " + no_code,
                  "build for a real architecture, as with -arch=sm_90 or CMAKE_CUDA_ARCHITECTURES=90");
    }
    if (kernels.empty()) {
      throw Error(fmt::format("has no kernel in {}", fmt::join(names, ", ")),
                  R"(if it loads them while it runs, name their files in the benchmark's "binaries")");
    }
    const bool has_marks = std::ranges::any_of(kernels, &probes::KernelResources::beside_marks);
    probes::Profile profile = probes::code_profile(std::move(kernels));
    if (has_marks) {
      profile.environment[probes::stage_marks] = "on";
    }
    if (!only_ptx.empty()) {
      profile.warnings.push_back(no_code);
    }
    return profile;
  }

 private:
  /// What lies outside the slot would be the same for every commit.
  [[nodiscard]] bool is_own(const fs::path& file) const {
    return process::lies_in(fs::canonical(file).native(), home_.native());
  }

  [[nodiscard]] std::set<fs::path> named_binaries() const {
    std::set<fs::path> files;
    for (const std::string& glob : benchmark_.binaries) {
      auto found = files_matching((tool_.cwd / glob).lexically_normal());
      std::erase_if(found, [&](const fs::path& file) { return !is_binary(file) || !is_own(file); });
      if (found.empty()) {
        throw Error(fmt::format("has no binary of its own at {}", glob),
                    R"(let "binaries" name programs, libraries, objects or cubins in {build} or {source})");
      }
      std::ranges::transform(found, std::inserter(files, files.end()),
                             [](const fs::path& file) { return fs::canonical(file); });
    }
    return files;
  }

  /// Any word of the command may be the program: it can stand in shell text, or behind `env` or `mpirun`.
  [[nodiscard]] std::set<fs::path> program_and_libraries() const {
    std::vector<fs::path> folders{tool_.cwd};
    std::istringstream path(tool_.environment.contains("PATH") ? tool_.environment.at("PATH") : "");
    for (std::string folder; std::getline(path, folder, ':');) {
      folders.push_back(tool_.cwd / folder);
    }
    std::set<fs::path> files;
    for (const std::string& argument : benchmark_.step.command) {
      for (const std::string& word : workspace::possible_paths(argument)) {
        const auto folder = std::ranges::find_if(folders, [&](const fs::path& one) { return is_binary(one / word); });
        if (folder != folders.end() && (!has_slot_ || is_own(*folder / word))) {
          add_with_libraries(*folder / word, files);
        }
      }
    }
    if (files.empty()) {
      throw Error(
          "has a command that names no binary of its build",
          R"(check its paths; for a script, name the files that hold the kernels in the benchmark's "binaries")");
    }
    return files;
  }

  /// Where the loader finds a library elsewhere or not at all, a run would have been given the slot's own.
  void add_with_libraries(const fs::path& file, std::set<fs::path>& files) const {
    if (!files.insert(fs::canonical(file)).second) {
      return;
    }
    static const RE2 library(R"((?m)^\t(.*?)(?: \(0x\w+\))?$)");
    for (const std::string& line : all_caught(call({"ldd", file}, tool_.cwd).output, library)) {
      const std::size_t arrow = line.find(" => ");
      const fs::path found = tool_.cwd / (arrow == std::string::npos ? line : line.substr(arrow + 4));
      if (is_binary(found) && is_own(found)) {
        files.insert(fs::canonical(found));
      } else if (arrow != std::string::npos && has_slot_) {
        const auto own = workspace::namesakes(home_, line.substr(0, arrow));
        if (!own.empty() && is_binary(own.front()) && is_own(own.front())) {
          add_with_libraries(own.front(), files);
        }
      }
    }
  }

  [[nodiscard]] process::Captured call(std::vector<std::string> command, const fs::path& folder) const {
    process::ProcessSpec spec = tool_;
    spec.command = std::move(command);
    spec.cwd = folder;
    process::Captured done = process::capture(spec);
    if (done.outcome.ending == process::Ending::not_started) {
      throw site_error(
          fmt::format("cannot read machine code without {}: {}", spec.command.front(), done.outcome.description),
          "put it on the PATH; cuobjdump comes with the CUDA toolkit, and as conda-forge's cuda-cuobjdump");
    }
    return done;
  }

  [[nodiscard]] std::string cuobjdump(std::vector<std::string> arguments) const {
    const std::string file = fs::path(arguments.back()).filename();
    arguments.insert(arguments.begin(), "cuobjdump");
    const auto [outcome, output] = call(std::move(arguments), unpacked_);
    if (!outcome.succeeded() && output.find("does not contain device code") == std::string::npos) {
      const std::string_view said = std::string_view(output).substr(0, output.find_last_not_of('\n') + 1);
      throw Error(fmt::format("cannot be read: cuobjdump {} on {}: {}", outcome.description, file,
                              said.substr(said.rfind('\n') + 1)),
                  "put the compiler's own cuobjdump first on the PATH, as in the recipe's `activate`");
    }
    return output;
  }

  [[nodiscard]] std::vector<probes::KernelResources> kernels_of(const fs::path& file) const {
    static const RE2 extracted(R"((?m)^Extracting ELF file +\d+: (.*)$)");
    process::remove_tree(unpacked_);
    fs::create_directories(unpacked_);
    const std::vector<std::string> names = all_caught(cuobjdump({"-xelf", "all", file}), extracted);
    const std::set<std::string> distinct(names.begin(), names.end());
    // With -lineinfo, cubins are named after their sources, and those of one name have overwritten each other.
    const bool names_repeat = distinct.size() < names.size();
    const std::string stream = names_repeat ? unpack_as_stream(file, distinct) : "";
    const std::vector<std::string_view> cubins = probes::split_cubins(stream);
    if (names_repeat ? cubins.size() != names.size()
                     : std::distance(fs::directory_iterator(unpacked_), {}) != std::ssize(names)) {
      throw site_error(
          fmt::format("cuobjdump did not unpack the cubins that it listed for {}", file.filename().string()),
          "free some space in the work folder, or use another release of cuobjdump");
    }
    std::vector<probes::KernelResources> kernels;
    const auto read = [&](const std::string& cubin, const std::string& arch) {
      std::ranges::move(probes::read_resources(cubin, arch), std::back_inserter(kernels));
      if (on_cubin_) {
        on_cubin_(cubin);
      }
    };
    for (std::size_t n = 0; n < names.size(); ++n) {
      read(names_repeat ? std::string(cubins[n]) : process::read_file(unpacked_ / names[n]),
           fs::path(names[n]).stem().extension().string().erase(0, 1));
    }
    if (const std::string arch = names.empty() ? arch_of_old_cubin(file) : ""; !arch.empty()) {
      read(process::read_file(file), arch);
    }
    return kernels;
  }

  /// Lets each name lead into one pipe.
  [[nodiscard]] std::string unpack_as_stream(const fs::path& file, const std::set<std::string>& names) const {
    for (const std::string& name : names) {
      fs::remove(unpacked_ / name);
      fs::create_symlink("/dev/fd/3", unpacked_ / name);
    }
    const auto done = call({"sh", "-c", R"(cuobjdump -xelf all "$0" 3>&1 >&2 | cat >stream)", file}, unpacked_);
    return done.outcome.succeeded() ? process::read_file(unpacked_ / "stream") : "";
  }

  const flags::Benchmark& benchmark_;
  const OnCubin& on_cubin_;
  process::ProcessSpec tool_;  ///< The benchmark's folder and variables, which ldd and cuobjdump get too.
  fs::path unpacked_;
  bool has_slot_;  ///< `profile` has none: it reads any program, and the libraries below the present folder.
  fs::path home_;
};

}  // namespace

probes::Profile read_machine_code(const flags::Benchmark& benchmark, const RunSetting& setting,
                                  const OnCubin& on_cubin) {
  return CodeReading(benchmark, setting, on_cubin).profile();
}

}  // namespace cubisect::measure
