#include <algorithm>
#include <iostream>
#include <map>
#include <set>
#include <span>
#include <sstream>

#include "harness/cli/catalogue.hpp"
#include "harness/process/process.hpp"

namespace cubisect::cli {
namespace {

const std::set<std::string> file_values{"FILE", "DIR", "COMMAND"};
const std::set<std::string> revision_values{"REV", "RANGE", "REV|RANGE", "GOOD", "BAD", "BASE", "HEAD"};

struct Offer {
  bool files = false;                        ///< The shell knows best how to complete those.
  std::map<std::string, std::string> words;  ///< Each with its help.
};

std::vector<std::string> lines_of(std::istream& stream) {
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(line);
  }
  return lines;
}

std::vector<std::string> revisions() {
  const auto listed = process::capture({.command = {"git", "for-each-ref", "--format=%(refname:short)"}});
  std::istringstream names(listed.outcome.succeeded() ? listed.output + "HEAD\n" : "");
  return lines_of(names);
}

/// `lead` is the start of the word, which is not part of the value: "--format=".
Offer values(const Option& option, const std::string& lead, const std::string& word) {
  const std::string kind = option.value_name.empty() ? argument_name(option) : option.value_name;
  Offer offer{.files = file_values.contains(kind)};
  for (const std::string& choice : option.choices) {
    offer.words[lead + choice];
  }
  if (revision_values.contains(kind)) {
    const auto dots = word.rfind("..");
    for (const std::string& revision : revisions()) {
      offer.words[(dots == std::string::npos ? lead : word.substr(0, dots + 2)) + revision];
    }
  }
  return offer;
}

/// What the words before the cursor have settled.
class TypedLine {
 public:
  TypedLine(std::vector<Usage> usages, std::vector<Option> common)
      : usages_(std::move(usages)), common_(std::move(common)), options_(common_) {}

  void take(const std::string& word) {
    if (awaited_) {
      awaited_.reset();
    } else if (word == "--" && !only_arguments_) {
      only_arguments_ = true;
    } else if (is_option(word)) {
      awaited_ = option_with_value(word);
    } else if (has_command_) {
      ++arguments_;
    } else {
      take_name(word);
    }
  }

  [[nodiscard]] Offer offer(const std::string& word) const {
    if (awaited_) {
      return values(*awaited_, "", word);
    }
    if (!is_option(word)) {
      return has_command_ ? next_argument(word) : next_names();
    }
    const auto equals = word.find('=');
    if (equals == std::string::npos) {
      return option_names();
    }
    const auto option = option_with_value(word.substr(0, equals));
    return option ? values(*option, word.substr(0, equals + 1), word) : Offer{};
  }

 private:
  [[nodiscard]] bool is_option(const std::string& word) const { return word.starts_with('-') && !only_arguments_; }

  [[nodiscard]] std::optional<Option> option_with_value(const std::string& name) const {
    for (const Option& option : options_) {
      if (!std::holds_alternative<bool*>(option.variable) && std::ranges::count(dashed_names(option), name) > 0) {
        return option;
      }
    }
    return std::nullopt;
  }

  void take_name(const std::string& word) {
    const auto usage = std::ranges::find(usages_, named_ + word, &Usage::name);
    has_command_ = usage != usages_.end();
    if (has_command_) {
      options_ = all_options(*usage, common_);
    }
    named_ += word + " ";
  }

  [[nodiscard]] Offer next_names() const {
    Offer offer;
    for (const Usage& usage : usages_) {
      if (usage.name.starts_with(named_)) {
        const auto space = usage.name.find(' ', named_.size());
        const std::string name = usage.name.substr(0, space).substr(named_.size());
        offer.words[name] = space == std::string::npos ? usage.summary : group_summary(name);
      }
    }
    return offer;
  }

  [[nodiscard]] Offer option_names() const {
    Offer offer{.words = {{"--help", "Print the options and examples"}}};
    if (named_.empty()) {
      offer.words["--version"] = "Print the version";
    }
    for (const Option& option : options_) {
      for (const std::string& name : dashed_names(option)) {
        offer.words[name] = option.help;
      }
    }
    return offer;
  }

  [[nodiscard]] Offer next_argument(const std::string& word) const {
    for (int position = 0; const Option& option : options_) {
      const bool repeats = std::holds_alternative<std::vector<std::string>*>(option.variable);
      if (!argument_name(option).empty() && (position++ == arguments_ || repeats)) {
        return values(option, "", word);
      }
    }
    return {};
  }

  std::vector<Usage> usages_;
  std::vector<Option> common_;
  std::vector<Option> options_;
  std::string named_;  ///< The words of the name of the command so far, each with a space after it.
  bool has_command_ = false;
  bool only_arguments_ = false;
  int arguments_ = 0;
  std::optional<Option> awaited_;
};

/// Serves the scripts in completion/. It reads the words after "cubisect", one a line, the unfinished one last.
/// It answers "files", or "words" and a line for each: the word, a tab and its help.
class Complete : public Command {
 public:
  Usage usage() override {
    return {.name = "complete",
            .summary = "Complete the command line on standard input, for a shell",
            .examples = {R"(printf 'sweep\n--d\n' | cubisect complete)"},
            .hidden = true};
  }

  ExitStatus run(const CommonOptions& /*common*/) override {
    std::vector<Usage> usages;
    for (const Listed& listed : commands_in_help_order()) {
      if (!listed.usage.hidden) {
        usages.push_back(listed.usage);
      }
    }
    ProjectOptions project;
    std::string format;
    TypedLine line(std::move(usages), common_options(project, format));

    std::vector<std::string> words = lines_of(std::cin);
    words.resize(std::max<std::size_t>(words.size(), 1));
    for (const std::string& word : std::span(words).first(words.size() - 1)) {
      line.take(word);
    }
    const Offer offer = line.offer(words.back());
    std::string answer = offer.files ? "files\n" : "words\n";
    for (const auto& [word, help] : offer.words) {
      if (word.starts_with(words.back())) {
        answer.append(word).append("\t").append(help, 0, help.find('\n')).append("\n");
      }
    }
    print(answer);
    return ExitStatus::ok;
  }
};

const Registered<Complete> complete_command;

}  // namespace
}  // namespace cubisect::cli
