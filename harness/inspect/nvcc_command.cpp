#include "harness/inspect/nvcc_command.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <map>
#include <utility>

#include "harness/base/text.hpp"
#include "harness/process/file_log/protocol.h"

namespace cubisect::inspect {
namespace {

namespace fs = std::filesystem;

using Names = std::initializer_list<std::string_view>;

bool is_among(std::string_view word, Names names) { return std::ranges::find(names, word) != names.end(); }

bool names_architectures(std::string_view option) {
  return is_among(option, {"-gencode", "--generate-code", "-arch", "--gpu-architecture", "-code", "--gpu-code"});
}

/// These take a value too.
bool names_an_output(std::string_view option) {
  return is_among(option, {"-o", "--output-file", "-odir", "--output-directory", "-MF", "--dependency-output", "-MT",
                           "--dependency-target-name", "-keep-dir", "--keep-dir", "-time", "--time"});
}

bool chooses_outputs(std::string_view option) {
  // clang-format off
  return is_among(option, {
      "-c", "--compile", "-dc", "--device-c", "-dw", "--device-w", "-shared", "--shared", "-lib", "--lib", "-run",
      "--run", "-cubin", "--cubin", "-ptx", "--ptx", "-fatbin", "--fatbin", "-dlto", "--dlink-time-opt", "-MD", "-MMD",
      "-MP", "--generate-dependencies-with-compile", "--generate-nonsystem-dependencies-with-compile", "-keep", "--keep",
      "-save-temps", "--save-temps", "-rdc", "--relocatable-device-code"});
  // clang-format on
}

/// Whether the word after it is its value, although that may look like an input or an option.
bool passes_on(std::string_view option) {
  return is_among(option, {"-include", "--pre-include", "-Xcompiler", "--compiler-options", "-Xlinker",
                           "--linker-options", "-Xptxas", "--ptxas-options"});
}

int number_of(const std::string& architecture) {
  return static_cast<int>(std::strtol(architecture.c_str(), nullptr, 10));
}

void add_architectures(const std::string& value, std::vector<std::string>& architectures) {
  static const RE2 pattern(R"((?:compute|sm|lto)_(\d+[af]?))");
  re2::StringPiece rest(value);
  for (std::string found; RE2::FindAndConsume(&rest, pattern, &found);) {
    architectures.push_back(found);
  }
}

}  // namespace

NvccCommand NvccCommand::moved(const std::string& slot, const std::string& copy) const {
  NvccCommand there = *this;
  there.folder = replaced(folder, slot, copy);
  there.source = replaced(source, slot, copy);
  there.output = replaced(output, slot, copy);
  for (std::string& word : there.words) {
    word = word.starts_with("-D") ? word : replaced(word, slot, copy);
  }
  return there;
}

flags::Arguments NvccCommand::architecture_for(const std::string& card) const {
  const auto fit = [&](const std::string& one) {
    return std::pair(card.empty() || number_of(one) <= number_of(card), number_of(one));
  };
  const std::string chosen = architectures.empty() ? card : std::ranges::max(architectures, {}, fit);
  return chosen.empty() ? flags::Arguments() : flags::Arguments{"-arch=sm_" + chosen};
}

std::vector<NvccCommand> parse_nvcc(const fs::path& folder, const flags::Arguments& words) {
  auto word = std::ranges::find(words, "nvcc", [](const fs::path& program) { return program.filename(); });
  if (word == words.end()) {
    return {};
  }
  NvccCommand common{.folder = folder, .words = {*word}};
  std::vector<std::string> inputs;
  bool all_is_cuda = false;
  while (++word != words.end()) {
    const std::string option = word->substr(0, word->find('='));
    const auto value = [&] {
      return option != *word ? word->substr(option.size() + 1) : word + 1 != words.end() ? *++word : "";
    };
    if (is_among(option, {"-M", "-MM", "-dryrun", "--dryrun"})) {
      return {};
    }
    if (names_architectures(option)) {
      add_architectures(value(), common.architectures);
    } else if (names_an_output(option)) {
      const std::string path = value();
      common.output = is_among(option, {"-o", "--output-file"}) ? path : common.output;
    } else if (chooses_outputs(option)) {
      const bool is_switch = is_among(option, {"-rdc", "--relocatable-device-code"});
      common.is_relocatable |= is_switch ? value() == "true" : is_among(option, {"-dc", "--device-c"});
    } else if (passes_on(option) || is_among(option, {"-x", "--x"})) {
      common.words.insert(common.words.end(), {option, value()});
      all_is_cuda = all_is_cuda || (!passes_on(option) && common.words.back() == "cu");
    } else if (!word->starts_with('-') && is_among(fs::path(*word).extension().native(),
                                                   {".cu", ".c", ".cc", ".cpp", ".cxx", ".o", ".a", ".so"})) {
      inputs.push_back(*word);
    } else {
      common.words.push_back(*word);
    }
  }
  std::vector<NvccCommand> commands;
  for (const std::string& input : inputs) {
    if (const fs::path kind = fs::path(input).extension();
        kind == ".cu" || (all_is_cuda && is_among(kind.native(), {".c", ".cc", ".cpp", ".cxx"}))) {
      NvccCommand& command = commands.emplace_back(common);
      command.source = input;
      command.output = common.output.empty() ? fs::path(input).stem().native() + ".o" : common.output;
    }
  }
  return commands;
}

std::vector<NvccCommand> parse_command_log(std::string_view log) {
  std::map<std::pair<fs::path, fs::path>, NvccCommand> latest;
  flags::Arguments record;
  for (std::size_t end = 0; (end = log.find('\0')) != std::string_view::npos; log.remove_prefix(end + 1)) {
    if (end != 1 || log.front() != cubisect_end_of_command) {
      record.emplace_back(log.substr(0, end));
    } else if (!record.empty()) {
      for (const NvccCommand& command : parse_nvcc(record.front(), {record.begin() + 1, record.end()})) {
        latest[{command.source_path(), command.output_path()}] = command;
      }
      record.clear();
    }
  }
  std::vector<NvccCommand> commands;
  commands.reserve(latest.size());
  for (auto& [files, command] : latest) {
    commands.push_back(std::move(command));
  }
  return commands;
}

}  // namespace cubisect::inspect
