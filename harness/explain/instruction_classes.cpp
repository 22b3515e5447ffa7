#include "harness/explain/instruction_classes.hpp"

#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

namespace cubisect::explain {
namespace {

/// The instructions that the compiler puts at the line of one slow operation, by the names of their classes.
using FastPath = std::vector<std::pair<const char*, int>>;

struct ClassRule {
  const char* pattern;  ///< For a whole opcode, or for the name of a routine that is called.
  const char* name;     ///< Empty for what does not count. A leading `*` stands for the width.
  int weight = 1;
  FastPath fast_path;
};

constexpr const char* fp64 = "FP64 operations";
constexpr const char* fp32 = "FP32 operations";
constexpr const char* special = "special functions";
constexpr const char* narrow_divisions = "32-bit integer divisions";
constexpr const char* branches = "branches";
constexpr const char* conversions = "conversions";
constexpr const char* others = other_instructions;

/// The first that fits decides. One with a fast path stands before the classes that the path consists of.
const std::vector<ClassRule>& class_rules() {
  // 64-bit operands that fit in 32 bits take the short way.
  static const FastPath wide_division{
      {narrow_divisions, 1}, {special, 1}, {conversions, 1}, {branches, 2}, {others, 21}};
  static const std::vector<ClassRule> rules{
      {R"(__cuda_sm\w+_div_[su]64)", "64-bit integer divisions", 80, wide_division},
      {R"(__cuda_sm\w+_rem_[su]64)", "64-bit integer remainders", 80, wide_division},
      {R"(__cuda_sm\w+_((div|rcp)\w*_f64|dblrcp)\w*)",
       "FP64 divisions",
       80,
       {{fp64, 8}, {special, 1}, {branches, 1}, {fp32, 3}, {others, 8}}},
      {R"(__cuda_sm\w+_dr?sqrt\w+)", "FP64 square roots", 80, {{fp64, 8}, {special, 1}, {branches, 1}, {others, 10}}},
      {R"(__internal_accurate_pow)", "FP64 powers", 500},
      {R"(__internal_trig_reduction\w+)", "FP64 sines, cosines and tangents", 100},
      {R"(__cuda_sm\w+_(div|rcp)_\w+_f32\w*)",
       "FP32 divisions",
       12,
       {{fp32, 6}, {special, 1}, {branches, 2}, {others, 5}}},
      {R"(__cuda_sm\w+_sqrt_\w+)", "FP32 square roots", 12, {{fp32, 4}, {special, 1}, {branches, 2}, {others, 6}}},
      {R"(__cuda_sm\w+_(div|rem)_[su]16)", "16-bit integer divisions", 20},
      // It starts the reciprocal of a divisor. Divisions and remainders by one divisor share it.
      {R"(U?I2F(\.[SU]\d+)?\.RP)", narrow_divisions, 25, {{special, 1}, {conversions, 1}, {others, 15}}},
      // The others stand in for a shuffle or a barrier where a warp has diverged.
      {R"(__cuda_\w+|NOP|BSSY.*|BSYNC.*|RET.*)", ""},
      {R"(CALL\..*)", "calls", 20},
      {R"((BRA|BRX|JMP|JMX)U?\b.*)", branches, 2},
      {R"(D(ADD|MUL|FMA|SETP|MNMX)\b.*)", fp64, 8},
      {R"((F2F|F2I|I2F|FRND)\b.*F64.*)", "FP64 conversions", 8},
      {R"(U?(F2F|F2I|I2F|FRND)\b.*)", conversions, 3},
      {R"(MUFU\b.*)", special, 4},
      {R"(U?F(ADD|MUL|FMA|SETP?|MNMX|CHK)(2|3|32I)?\b.*)", fp32},
      // HFMA2.MMA only loads a constant.
      {R"(HFMA2\.MMA\b.*)", others},
      {R"(H(ADD|MUL|FMA|SETP?|MNMX)2.*)", "FP16 operations"},
      {R"(\w*MMA\b.*)", "tensor core operations", 16},
      {R"(LDL\b.*)", "* local loads", 16},
      {R"(STL\b.*)", "* local stores", 16},
      {R"(LDG\b.*)", "* global loads", 16},
      {R"(STG\b.*)", "* global stores", 16},
      {R"(LDS\b.*)", "* shared loads", 4},
      {R"(STS\b.*)", "* shared stores", 4},
      {R"(LD\b.*)", "* generic loads", 16},
      {R"(ST\b.*)", "* generic stores", 16},
      {R"((LDSM|STSM)\b.*)", "shared matrix loads and stores", 8},
      {R"((LDGSTS|UBLKCP|UTMALDG|UTMASTG)\b.*)", "asynchronous copies", 16},
      {R"((TEX|TLD4?|TXD|SULD|SUST)\b.*)", "texture and surface accesses", 16},
      {R"(ATOMS\b.*)", "shared atomics", 20},
      {R"((ATOMG?|REDG?)\b.*)", "global atomics", 50},
      {R"((BAR|UCGABAR_WAIT)\b.*)", "barriers", 30},
      {R"(MEMBAR\b.*)", "memory fences", 50},
      {R"((SHFL|VOTEU?|MATCH|C?REDUX)\b.*)", "warp shuffles and votes", 4},
      {R"(.*)", others},
  };
  return rules;
}

const ClassRule& rule_for(const std::string& key) {
  static const RE2::Set patterns = [] {
    RE2::Set set(RE2::Latin1, RE2::ANCHOR_BOTH);
    for (const ClassRule& rule : class_rules()) {
      set.Add(rule.pattern, nullptr);
    }
    set.Compile();
    return set;
  }();
  std::vector<int> fitting;
  return patterns.Match(key, &fitting) ? class_rules().at(std::ranges::min(fitting)) : class_rules().back();
}

/// The name of one of the compiler's routines, such as `__cuda_sm20_rem_s64`; empty for any other function.
/// The copy in a kernel's section has a prefix that ends in `$`.
std::string routine_name(std::string_view symbol) {
  symbol.remove_prefix(symbol.rfind('$') + 1);
  return std::string(symbol.starts_with("__cuda_") || symbol.starts_with("__internal_") ? symbol : "");
}

std::optional<InstructionClass> class_of(const Instruction& instruction) {
  static const RE2 width(R"(\.[US]?(8|16|64|128|256)\b)");
  const std::string routine = routine_name(instruction.callee());
  // Up to sm_89, a loop may be left by a call that never returns.
  const bool is_jump = instruction.opcode().starts_with("CALL.REL") && instruction.callee().empty() &&
                       instruction.text.find(" R") == std::string::npos;
  const std::string key = is_jump ? "BRA" : routine.empty() ? std::string(instruction.opcode()) : routine;
  const ClassRule& rule = rule_for(key);
  std::string name = rule.name;
  if (name.starts_with('*')) {
    std::string bits = "32";
    RE2::PartialMatch(key, width, &bits);
    name.replace(0, 1, bits + "-bit");
  }
  return name.empty() ? std::nullopt : std::optional(InstructionClass{name, rule.weight});
}

void leave_out_fast_paths(ClassCounts& counts) {
  for (const ClassRule& rule : class_rules()) {
    const auto slow = counts.find({rule.name, rule.weight});
    for (const auto& [name, each] : slow == counts.end() ? FastPath() : rule.fast_path) {
      for (auto& [kind, count] : counts) {
        count -= kind.name == name ? std::min(count, each * slow->second) : 0;
      }
    }
  }
  std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
}

}  // namespace

std::map<SourceLine, ClassCounts> count_by_line(const ListedKernel& kernel) {
  std::map<SourceLine, ClassCounts> lines;
  for (const Function& function : kernel.functions) {
    if (!routine_name(function.symbol).empty()) {
      continue;
    }
    // From sm_90 on, the second copy of a shuffle, for a warp that has diverged, stands between these marks.
    bool is_second_copy = false;
    for (const Instruction& instruction : function.instructions) {
      is_second_copy = is_second_copy || instruction.opcode().starts_with("WARPSYNC.COLLECTIVE");
      if (const auto kind = is_second_copy ? std::nullopt : class_of(instruction)) {
        ++lines[instruction.line][*kind];
      }
      is_second_copy = is_second_copy && instruction.opcode() != "ENDCOLLECTIVE";
    }
  }
  for (auto& [line, counts] : lines) {
    leave_out_fast_paths(counts);
  }
  return lines;
}

}  // namespace cubisect::explain
