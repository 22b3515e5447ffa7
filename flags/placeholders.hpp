#pragma once

// Text is filled in twice: variables when a Plan is made, places when it has a slot. Between the two it is kept in a
// form that leaves no doubt: every literal brace is doubled, and a single one opens a place. Without that, a value
// that ends in `$` or `{` could hide or forge a placeholder in the text that follows it.

#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "flags/places.hpp"

namespace cubisect::flags {

inline constexpr std::array<std::pair<std::string_view, std::string Places::*>, 11> place_members{{
    {"source", &Places::source},
    {"build", &Places::build},
    {"cache", &Places::cache},
    {"commit", &Places::commit},
    {"jobs", &Places::jobs},
    {"recipe_dir", &Places::recipe_dir},
    {"probe", &Places::probe},
    {"trace_dir", &Places::trace_dir},
    {"scratch", &Places::scratch},
    {"cubisect_prefix", &Places::cubisect_prefix},
    {"gpu_arch", &Places::gpu_arch},
}};

[[nodiscard]] std::vector<std::string> place_names();
[[nodiscard]] bool is_identifier(std::string_view text);

/// A run of literal text, or the name inside a placeholder.
struct Piece {
  std::string_view text;
  bool placeholder = false;
};

/// Each cuts the first piece off a text that is not empty.
[[nodiscard]] Piece take_recipe_piece(std::string_view& text);
[[nodiscard]] Piece take_plan_piece(std::string_view& text);

enum class UnknownNames { refuse, keep };

/// Shell text has braces of its own, as in `awk '{print}'`.
[[nodiscard]] inline UnknownNames unknown_names_in(const Step& step) {
  return step.shell ? UnknownNames::keep : UnknownNames::refuse;
}

/// Turns a recipe's text into a Plan's. The values of variables are a recipe's text too.
[[nodiscard]] std::string expand(std::string_view text, const Variables& variables, UnknownNames unknown);

[[noreturn]] void refuse_placeholder(std::string_view name, std::string_view text, std::vector<std::string> variables);

/// Calls `visit` on each text of a step, const or not, that may hold placeholders.
template <typename AnyStep, typename Visit>
void for_each_text(AnyStep& step, const Visit& visit) {
  for (auto* arguments : {&step.command, &step.wrapper}) {
    for (auto& argument : *arguments) {
      visit(argument);
    }
  }
  for (auto& entry : step.env) {
    visit(entry.second);
  }
  visit(step.cwd);
  visit(step.stdin_file);
}

/// The texts with placeholders that a benchmark has beside its step's.
template <typename AnyBenchmark, typename Visit>
void for_each_own_text(AnyBenchmark& benchmark, const Visit& visit) {
  for (auto* arguments : {&benchmark.ncu.wrapper, &benchmark.ncu.args, &benchmark.prepare, &benchmark.binaries}) {
    for (auto& argument : *arguments) {
      visit(argument);
    }
  }
  for (auto& report : benchmark.readers) {
    visit(report.file);
  }
}

}  // namespace cubisect::flags
