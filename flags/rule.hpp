#pragma once

#include <optional>
#include <string>
#include <vector>

#include "flags/step.hpp"

namespace cubisect::flags {

/// What rules may ask about one commit. A revision is spelt as the recipe spells it (see `named_revisions`).
class CommitFacts {
 public:
  virtual ~CommitFacts() = default;

  [[nodiscard]] virtual bool is(const std::string& revision) const = 0;
  /// True for the revision itself too.
  [[nodiscard]] virtual bool descends_from(const std::string& revision) const = 0;
  /// True for a folder too.
  [[nodiscard]] virtual bool file_exists(const std::string& path) const = 0;
  /// Nothing where the commit has no such file.
  [[nodiscard]] virtual std::optional<std::string> file_text(const std::string& path) const = 0;
};

struct FileText {
  std::string path;
  std::string text;
};

/// All that is given must hold.
struct Conditions {
  std::optional<std::string> since;
  std::optional<std::string> until;
  std::optional<std::vector<std::string>> at;
  std::optional<std::string> file_exists;
  std::optional<FileText> file_contains;
};

struct Effects {
  // On the rule's steps.
  Arguments args;
  Arguments remove_args;
  std::optional<Arguments> command;
  std::optional<Arguments> wrapper;
  std::optional<std::string> cwd;
  std::optional<int> retries;
  std::optional<double> timeout;
  Variables env;
  bool omit = false;

  // On every Plan that has one of the rule's steps.
  Variables variables;
  std::optional<Patch> patch;
  std::optional<std::string> activate;
  Variables inputs;  ///< Origins, by the path of the link.
  std::optional<std::string> skip;
  bool changes_workload = false;
  std::string note;
};

struct Case {
  Conditions when;
  Effects then;
};

/// One row of the flag table.
struct Rule {
  std::string name;
  std::vector<std::string> steps;  ///< Empty for all.
  Case own;                        ///< The rule's own keys. With `cases`, they add to whichever case holds.
  std::vector<Case> cases;
  bool disabled = false;  ///< Only while loading: a Recipe holds no disabled rule.
};

[[nodiscard]] bool hold(const Conditions& conditions, const CommitFacts& facts);

/// The index of the first case that holds. A rule without `cases` has one, its own.
[[nodiscard]] std::optional<std::size_t> holding_case(const Rule& rule, const CommitFacts& facts);

/// That of each rule. Commits that agree in it have one Plan.
using HoldingCases = std::vector<std::optional<std::size_t>>;
[[nodiscard]] HoldingCases holding_cases(const std::vector<Rule>& rules, const CommitFacts& facts);

}  // namespace cubisect::flags
