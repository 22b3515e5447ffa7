#include <algorithm>
#include <fstream>
#include <map>
#include <optional>

#include "flags/placeholders.hpp"
#include "flags/plan.hpp"
#include "flags/starter.hpp"
#include "harness/base/text.hpp"
#include "probes/readers/readers.hpp"
#include "tests/fuzz/target.hpp"

namespace cubisect::fuzz {
namespace {

namespace fs = std::filesystem;
using namespace flags;

const std::string awkward_folder = "/it's a \"$(folder)\" `b` \\ {source} *";

/// Gives each question an answer that depends on its text and on the commit's number.
class AnyCommit : public CommitFacts {
 public:
  explicit AnyCommit(unsigned number) : number_(number) {}

  [[nodiscard]] bool is(const std::string& revision) const override { return revision.size() % 4 == number_; }
  [[nodiscard]] bool descends_from(const std::string& revision) const override {
    return revision.size() % 4 <= number_;
  }
  [[nodiscard]] bool file_exists(const std::string& path) const override { return path.size() % 2 == number_ % 2; }
  [[nodiscard]] std::optional<std::string> file_text(const std::string& path) const override {
    return file_exists(path) ? std::optional(path) : std::nullopt;
  }

 private:
  std::size_t number_;
};

/// The shipped presets, a patch, and `neighbour` as every other JSON file.
Files files_with(const std::string& neighbour) {
  static const auto presets = [] {
    std::map<fs::path, std::string> texts;
    for (const auto& entry : fs::recursive_directory_iterator(CUBISECT_PRESET_DIR)) {
      if (std::ifstream file(entry.path()); entry.is_regular_file()) {
        texts["/presets" / entry.path().lexically_relative(CUBISECT_PRESET_DIR)] = {std::istreambuf_iterator(file), {}};
      }
    }
    return texts;
  }();
  const auto read = [neighbour](const fs::path& path) -> std::optional<std::string> {
    if (path.string().starts_with("/presets/")) {
      return presets.contains(path) ? std::optional(presets.at(path)) : std::nullopt;
    }
    return path.extension() == ".patch"  ? "--- a/x\n"
           : path.extension() == ".json" ? std::optional(neighbour)
                                         : std::nullopt;
  };
  Files files{read, "/presets", {"traccc"}};
  for (const auto& format : probes::reader_formats()) {
    files.formats.emplace_back(format.name);
  }
  return files;
}

void check_plan(const Plan& planned) {
  const Places places{.source = awkward_folder, .build = "/build", .recipe_dir = "/project"};
  for (const Step& step : planned.build) {
    require(!fill(step, places).command.empty(), "a build step has a command", step.name);
  }
  for (const Input& input : planned.inputs) {
    const fs::path link = fill(input, places).path;
    require(link.is_relative() && std::ranges::find(link, "..") == link.end(), "an input lies in the source",
            input.path);
  }
  require(fill(planned.benchmark, places).step.name == planned.benchmark.step.name, "filling keeps names");
  require(uses(planned, "commit") || !build_uses(planned, "commit"), "a plan uses what its build does");
  require(canonical_json(planned).find('\n') == std::string::npos, "a plan is one line");
  require(build_uses(planned, "commit") == (build_key(planned, "a") != build_key(planned, "b")),
          "the commit counts only for a build that uses it");
  require(measurement_key(planned).size() == 16, "a key has 16 digits");
}

void check_recipe(const Recipe& recipe, const Settings& settings, unsigned commit) {
  require(!recipe.name.empty() && recipe.name.find('/') == std::string::npos && !recipe.name.starts_with('.'),
          "a recipe's name is a file name", recipe.name);
  check_settings(recipe, settings);
  check_plan(plan(recipe, AnyCommit(commit), "", {}, settings));
  const auto targets = select_targets(recipe, {}, {}, settings);
  const flags::Target& target = targets[commit % targets.size()];
  const RuleOutcomes explained = explain(recipe, AnyCommit(commit), target.benchmark, target.variant, settings);
  require(explained.plan == plan(recipe, AnyCommit(commit), target.benchmark, target.variant, settings),
          "what is shown is what runs");
  check_plan(explained.plan);
  require(config_hash(recipe, target.benchmark, target.variant, settings).size() == 16, "a key has 16 digits");
}

/// What a POSIX shell makes of quotes and backslashes. A character that would mean something to it is put in
/// brackets. Gives nothing where a quote or an escape stays open.
std::optional<std::string> as_the_shell_reads(std::string_view text) {
  std::string result;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    const std::string_view special = quote == '"' ? "$`\"\\\n" : "$`\"\\\n' \t*?[;&|<>()#~!";
    const auto is_special = [&](char one) { return quote != '\'' && special.find(one) != std::string_view::npos; };
    if (letter == '\\' && quote != '\'') {
      if (++at == text.size()) {
        return std::nullopt;
      }
      result += quote == '"' && !is_special(text[at]) ? "\\" : "";
      result += text[at] == '\n' ? "" : text.substr(at, 1);
    } else if (quote != 0 ? letter == quote : letter == '\'' || letter == '"') {
      quote = quote != 0 ? '\0' : letter;
    } else {
      result +=
          is_special(letter) && (quote == 0 || letter != '\n') ? std::string{'[', letter, ']'} : std::string{letter};
    }
  }
  return quote == 0 ? std::optional(result) : std::nullopt;
}

void check_quoting(const std::string& script, const std::string& folder) {
  require(as_the_shell_reads(shell_word(folder)) == folder, "a word reaches the shell as it is", shell_word(folder));

  const std::string planned = expand(script, {}, UnknownNames::keep);
  const std::string plain = "/" + std::string(script.size() + 1, 'x') + "/";
  auto expected = as_the_shell_reads(fill_shell(planned, {.source = plain}));
  for (std::size_t at = 0; expected && (at = expected->find(plain, at)) != std::string::npos; at += folder.size()) {
    expected->replace(at, plain.size(), folder);
  }
  const std::string filled = fill_shell(planned, {.source = folder});
  require(!expected || as_the_shell_reads(filled) == expected, "a folder's name changes no script", filled);
}

/// The recipe; a file that it may include; settings, one a line; and a shell command.
void fuzz_recipe(std::string_view input) {
  const auto commit = static_cast<unsigned>(input.size() % 4);
  const std::string text = take_until(input);
  const Files files = files_with(take_until(input));
  std::vector<std::string> assignments;
  const std::string lines = take_argument(input);
  for (std::string_view rest = lines; !rest.empty();) {
    assignments.push_back(take_until(rest, '\n'));
  }
  may_refuse<Error>([&] {
    const Recipe recipe = load_recipe(text, "/project/cubisect.json", files);
    check_recipe(recipe, parse_settings(assignments), commit);
  });
  if (const std::string script = take_argument(input).substr(0, 256); !script.empty()) {
    check_quoting(script, input.empty() ? awkward_folder : "/" + std::string(input.substr(0, 256)));
    may_refuse<Error>([&] { check_recipe(shell_recipe(input, script, script), parse_settings(assignments), commit); });
  }
}

/// Files, each with its path on its first line.
void fuzz_build_files(std::string_view input) {
  std::map<std::string, std::string> texts;
  SourceTree tree{.read = [&](const std::string& path) { return texts.at(path); }};
  while (!input.empty()) {
    const std::string file = take_until(input);
    std::string_view rest = file;
    const std::string path = take_until(rest, '\n');
    // Git's trees hold no other names.
    if (path.find('\0') == std::string::npos && texts.emplace(path, rest).second) {
      tree.paths.push_back(path);
    }
  }
  const Starter starter = starter_recipe(tree, {.name = "project", .schema = "recipe.schema.json"});
  if (starter.marked_line == 0) {
    // It has nothing to fill in, so it must work as it is: no error may escape.
    check_recipe(load_recipe(starter.text, "/project/cubisect.json", files_with("")), {}, 0);
  }
}

}  // namespace

std::vector<Target> flags_targets() { return {{"recipe", fuzz_recipe}, {"build-files", fuzz_build_files}}; }

}  // namespace cubisect::fuzz
