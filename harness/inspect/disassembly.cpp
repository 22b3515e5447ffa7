#include "harness/inspect/disassembly.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "harness/base/error.hpp"

namespace cubisect::inspect {
namespace {

/// nvcc writes each byte beyond ASCII as `\303`. ptxas takes the last such backslash of a file's name for a slash.
std::string unescaped_path(std::string path) {
  static const RE2 split_letter(R"((\\[23][0-7]{2})/(2[0-7]{2}[^/\\]*)$)", RE2::Latin1);
  static const RE2 escape(R"((.*)\\([23][0-7]{2})(.*))", RE2::Latin1);
  RE2::Replace(&path, split_letter, R"(\1\\\2)");
  std::string before;
  std::string after;
  for (int byte = 0; RE2::FullMatch(path, escape, &before, RE2::Octal(&byte), &after);) {
    path = fmt::format("{}{}{}", before, static_cast<char>(byte), after);
  }
  return path;
}

class DisassemblyReader {
 public:
  explicit DisassemblyReader(const OwnPath& own_path) : own_path_(own_path) {}

  void read(re2::StringPiece line) {
    static const RE2 instruction(R"(\s*/\*([0-9a-f]+)\*/\s+(\S.*?)\s*;\s*)", RE2::Latin1);
    static const RE2 frames(R"(\s*//## File (.*))", RE2::Latin1);
    static const RE2 section(R"(\s*\.section\s+\.text\.([^,]+),.*)", RE2::Latin1);
    static const RE2 target(R"(\s*\.(?:target\s+sm_|headerflags.*EF_CUDA_SM)(\d+[af]?).*)", RE2::Latin1);
    static const RE2 label(R"((\S+):\s*)", RE2::Latin1);
    std::uint32_t offset = 0;
    std::string text;
    if (RE2::FullMatch(line, instruction, RE2::Hex(&offset), &text)) {
      add_instruction(offset, std::move(text));
    } else if (RE2::FullMatch(line, frames, &text)) {
      add_frames(text);
    } else if (RE2::FullMatch(line, section, &text)) {
      begin_function(text, text);
    } else if (RE2::FullMatch(line, target, &text)) {
      whole_.architecture = whole_.architecture.empty() ? "sm_" + text : whole_.architecture;
    } else if (RE2::FullMatch(line, label, &text) && !whole_.functions.empty()) {
      if (text.starts_with('.')) {
        open_labels_.push_back(text);
      } else if (text != whole_.functions.back().symbol) {
        begin_function(text, whole_.functions.back().section);
      }
    }
  }

  Disassembly finish() && {
    for (Function& function : whole_.functions) {
      std::vector<Instruction>& code = function.instructions;
      for (Instruction& instruction : code) {
        resolve_label(instruction.text);
      }
      // A section ends with a branch to itself, and is then filled up.
      while (!code.empty() &&
             (code.back().text == "NOP" || code.back().text == fmt::format("BRA {:#x}", code.back().offset))) {
        code.pop_back();
      }
    }
    std::erase_if(whole_.functions, [](const Function& function) { return function.instructions.empty(); });
    return std::move(whole_);
  }

 private:
  void begin_function(std::string symbol, std::string section) {
    whole_.functions.push_back({.symbol = std::move(symbol), .section = std::move(section)});
    line_ = {};
  }

  /// The frames of one place follow each other from the innermost outwards, and hold until those of the next.
  void add_frames(re2::StringPiece text) {
    static const RE2 frame(R"re("(.*?)", line (\d{1,9}))re", RE2::Latin1);
    if (!std::exchange(in_frames_, true)) {
      line_ = {};
    }
    std::string file;
    for (int number = 0; line_.file.empty() && RE2::FindAndConsume(&text, frame, &file, &number);) {
      const auto [known, is_new] = paths_.try_emplace(file);
      if (is_new) {
        known->second = own_path_(unescaped_path(file));
      }
      if (!known->second.empty() && number > 0) {
        line_ = {.file = known->second, .line = number};
      }
    }
  }

  void add_instruction(std::uint32_t offset, std::string text) {
    static const RE2 annotation(R"(\s*\(\*.*\*\))", RE2::Latin1);
    if (whole_.functions.empty()) {
      return;
    }
    std::vector<Instruction>& code = whole_.functions.back().instructions;
    if (!code.empty() && code.back().offset >= offset) {
      throw Error(fmt::format("nvdisasm listed the offset {:#x} after {:#x}", offset, code.back().offset),
                  "use the nvdisasm of the compiler's own release");
    }
    for (std::string& label : std::exchange(open_labels_, {})) {
      labels_[std::move(label)] = offset;
    }
    RE2::Replace(&text, annotation, "");
    code.push_back({.offset = offset, .text = std::move(text), .line = line_});
    in_frames_ = false;
  }

  void resolve_label(std::string& text) const {
    const std::size_t start = text.find("`(.");
    const std::size_t end = text.find(')', start);
    if (end == std::string::npos) {
      return;
    }
    if (const auto label = labels_.find(text.substr(start + 2, end - start - 2)); label != labels_.end()) {
      text.replace(start, end + 1 - start, fmt::format("{:#x}", label->second));
    }
  }

  const OwnPath& own_path_;
  Disassembly whole_;
  SourceLine line_;
  bool in_frames_ = false;
  std::map<std::string, std::string> paths_;
  std::vector<std::string> open_labels_;  ///< They stand for the next instruction.
  std::map<std::string, std::uint32_t> labels_;
};

}  // namespace

Disassembly parse_disassembly(std::string_view text, const OwnPath& own_path) {
  DisassemblyReader reader(own_path);
  // What follows the last line feed is a line that was cut.
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    reader.read(std::string(text.substr(0, end)));
  }
  return std::move(reader).finish();
}

void pass_lines_to_callees(std::vector<Function>& functions) {
  std::map<std::string_view, SourceLine> call_lines;  ///< Empty where they differ.
  for (const Function& function : functions) {
    for (const Instruction& instruction : function.instructions) {
      if (const std::string_view callee = instruction.callee(); !callee.empty()) {
        SourceLine& line = call_lines.try_emplace(callee, instruction.line).first->second;
        line = line == instruction.line ? line : SourceLine{};
      }
    }
  }
  bool has_gained = false;
  for (Function& function : functions) {
    const SourceLine& line = call_lines[function.symbol];
    if (!line.file.empty() &&
        std::ranges::all_of(function.instructions, [](const Instruction& one) { return one.line.file.empty(); })) {
      for (Instruction& instruction : function.instructions) {
        instruction.line = line;
        has_gained = true;
      }
    }
  }
  if (has_gained) {
    pass_lines_to_callees(functions);
  }
}

std::vector<Function> functions_of(const Disassembly& disassembly, const std::string& kernel,
                                   const std::vector<std::string>& sections) {
  std::vector<Function> functions;
  std::ranges::copy_if(disassembly.functions, std::back_inserter(functions),
                       [&](const Function& one) { return std::ranges::count(sections, one.section) > 0; });
  std::ranges::stable_partition(functions, [&](const Function& one) { return one.symbol == kernel; });
  pass_lines_to_callees(functions);
  return functions;
}

}  // namespace cubisect::inspect
