// `cubisect-cc COMPILER ARGUMENT...` stands on both sides of ccache. In front, it gives the slot the name that all
// slots share, and checks the compile's inputs. Behind, where ccache has missed, it runs the compiler and learns those.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <exception>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "harness/base/digest.hpp"
#include "harness/base/text.hpp"
#include "harness/process/file_log.hpp"
#include "harness/process/files.hpp"
#include "harness/workspace/launcher/inputs.hpp"
#include "harness/workspace/launcher/protocol.hpp"
#include "harness/workspace/variables.hpp"

namespace cubisect::workspace::launcher {
namespace {

namespace fs = std::filesystem;

constexpr const char* key_variable = "CUBISECT_CC_KEY";  ///< Set behind ccache.
constexpr const char* depfile_variable = "CUBISECT_CC_DEPFILE";
constexpr std::string_view witness_rule = "\ncubisect-witness: ";

struct Compile {
  std::vector<std::string> words;
  std::map<std::string, std::string> environment;

  [[nodiscard]] SlotNames names() const { return {environment.at(slot_variable), environment.at(alias_variable)}; }
  [[nodiscard]] InputLists lists() const {
    return {names(), environment.at(lists_variable), environment.at(key_variable)};
  }
};

/// Returns the exit status, as a shell would give it.
int run_to_end(Compile compile) {
  std::vector<std::string> variables;
  variables.reserve(compile.environment.size());
  for (const auto& [name, value] : compile.environment) {
    variables.push_back(std::string(name).append("=").append(value));
  }
  const auto pointers = [](std::vector<std::string>& texts) {
    std::vector<char*> list(texts.size() + 1);
    std::ranges::transform(texts, list.begin(), [](std::string& text) { return text.data(); });
    return list;
  };
  pid_t child = 0;
  if (const int error = posix_spawnp(&child, compile.words.front().c_str(), nullptr, nullptr,
                                     pointers(compile.words).data(), pointers(variables).data())) {
    std::fprintf(stderr, "cannot start %s: %s\n", compile.words.front().c_str(), std::strerror(error));
    return 127;
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/// Empty for a command that writes none beside its object. Otherwise the command names it from here on.
std::string settle_depfile(std::vector<std::string>& words) {
  std::string depfile;
  fs::path object;
  bool writes_one = false;
  for (std::size_t n = 1; n < words.size(); ++n) {
    const std::string& word = words[n];
    writes_one = writes_one || word == "-MD" || word == "-MMD";
    if (word.starts_with("-Wp,-MD,") || word.starts_with("-Wp,-MMD,")) {
      return word.substr(word.rfind(',') + 1);
    }
    if (words[n - 1] == "-MF" || (word.starts_with("-MF") && word.size() > 3)) {
      depfile = words[n - 1] == "-MF" ? word : word.substr(word[3] == '=' ? 4 : 3);
    }
    constexpr std::array sources{".c", ".cc", ".cpp", ".cxx", ".cu"};
    if (words[n - 1] == "-o") {
      object = word;
    } else if (object.empty() && std::ranges::count(sources, fs::path(word).extension().native()) > 0) {
      object = fs::path(word).filename();
    }
  }
  const auto is_joined_output = [](const std::string& word) { return word.starts_with("-o") && word.ends_with(".o"); };
  if (!writes_one || (depfile.empty() && (object.empty() || std::ranges::any_of(words, is_joined_output)))) {
    return {};
  }
  if (depfile.empty()) {
    depfile = object.replace_extension(".d");
    words.insert(words.end(), {"-MF", depfile});
  }
  return depfile;
}

/// CMake passes nvcc's include folders in such a file. The copy is named by its content.
void alias_options_files(std::vector<std::string>& words, const SlotNames& names) {
  for (std::size_t n = 1; n < words.size(); ++n) {
    std::string& word = words[n];
    const bool is_apart = words[n - 1] == "--options-file" || words[n - 1] == "-optf";
    const bool is_joined = word.starts_with('@') || word.starts_with("--options-file=") || word.starts_with("-optf=");
    const std::size_t start = is_apart ? 0 : word.find_first_of("@=") + 1;
    const std::string text = is_apart || is_joined ? process::read_file(word.substr(start)) : "";
    if (const std::string copy = names.aliased(text); copy != text) {
      const fs::path path = fs::path(names.alias) / folder / (digest(copy) + ".rsp");
      const fs::path draft = path.native() + std::to_string(getpid());
      process::write_file(draft, copy);
      fs::rename(draft, path);
      word = word.substr(0, start) + fs::proximate(path).native();
    }
  }
}

std::string processor() {
  std::string text;
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    for (const char* start : {"model", "flags", "Features", "CPU part"}) {
      text += line.starts_with(start) ? line : "";
    }
  }
  return text;
}

std::string key_of(const Compile& compile) {
  // These speak to the build tool, or of our own logging.
  constexpr std::array others{"MAKEFLAGS",    "MFLAGS",     "MAKELEVEL",   "MAKE_TERMOUT",
                              "MAKE_TERMERR", "LD_PRELOAD", "ASAN_OPTIONS"};
  std::string text = joined_key({compile.environment.at(site_variable), compile.environment.at("PWD")});
  for (const std::string& word : compile.words) {
    text += joined_key({word, word.find("=native") == std::string::npos ? "" : processor()});
  }
  for (const auto& [name, value] : compile.environment) {
    text += may_steer_build(name) && std::ranges::count(others, name) == 0 ? joined_key({name, value}) : "";
  }
  return long_digest(text);
}

int before_ccache(Compile compile) {
  const std::string depfile = settle_depfile(compile.words);
  if (depfile.empty()) {
    compile.environment.erase("CCACHE_PREFIX");
    return run_to_end(compile);
  }
  const SlotNames names = compile.names();
  fs::create_directories(fs::path(names.slot) / folder);
  alias_options_files(compile.words, names);
  for (std::string& word : compile.words) {
    word = names.aliased(word);
  }
  auto& environment = compile.environment;
  environment["PWD"] = fs::current_path();
  for (auto& [name, value] : environment) {
    value = name.starts_with("CUBISECT_") ? value : names.aliased(value);
  }
  const std::string key = key_of(compile);
  environment[key_variable] = key;
  environment[depfile_variable] = depfile;
  // The compiler is among the inputs, so this is free to carry our key.
  environment["CCACHE_COMPILERCHECK"] = "string:" + key;
  environment.erase("CCACHE_DISABLE");
  compile.lists().call_witnesses();
  compile.words.insert(compile.words.begin(), environment.at(ccache_variable));
  const int status = run_to_end(compile);

  // The build tool gets the file as the compiler alone would have written it. Only the ends of the two names are
  // matched, since the work folder's may be escaped there.
  if (std::string rules = process::read_file(depfile); !rules.empty()) {
    const auto end_of = [](const fs::path& path) { return ("/" / path.parent_path().filename() / path.filename()); };
    rules.resize(std::min(rules.find(witness_rule), rules.size()));
    process::write_file(depfile, replaced(rules, end_of(names.alias), end_of(names.slot)));
  }
  return status;
}

int behind_ccache(Compile compile) {
  InputLists lists = compile.lists();
  const std::string depfile = compile.environment.at(depfile_variable);
  const process::FileLog log(lists.scratch() / "log", process::FileLog::Repeats::keep);
  log.enlist(compile.environment);
  compile.environment.erase("CCACHE_PREFIX");
  compile.environment.erase(ccache_variable);
  const int status = run_to_end(compile);
  const process::FileUses uses = log.uses();
  const bool saw_compiler = std::ranges::any_of(uses, [&](const process::FileUse& use) {
    std::error_code gone;
    return use.how == process::FileUse::How::written && fs::equivalent(use.path, depfile, gone);
  });
  // Also after a failure, so that the build's own log learns of the inputs.
  const fs::path witness = saw_compiler || status != 0 ? lists.add(uses) : lists.add_unknown();
  if (status == 0) {
    const std::string name = replaced(replaced(replaced(witness, " ", "\\ "), "#", "\\#"), "$", "$$");
    process::write_file(depfile, process::read_file(depfile).append(witness_rule).append(name).append("\n"));
  }
  return status;
}

int launch(Compile compile) {
  const auto is_launcher = [&](const fs::path& word) {
    return word.filename() == program || word.filename() == "ccache";
  };
  while (compile.words.size() > 1 && is_launcher(compile.words.front())) {
    compile.words.erase(compile.words.begin());
  }
  if (!compile.environment.contains(ccache_variable)) {
    return run_to_end(compile);
  }
  return compile.environment.contains(key_variable) ? behind_ccache(compile) : before_ccache(compile);
}

}  // namespace
}  // namespace cubisect::workspace::launcher

int main(int count, char** arguments) try {
  if (count < 2) {
    std::fputs("cubisect-cc is started by builds, not by hand\n", stderr);
    return 2;
  }
  cubisect::workspace::launcher::Compile compile{.words = {arguments + 1, arguments + count}};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (const char* equals = std::strchr(*entry, '=')) {
      compile.environment.emplace(std::string(*entry, equals - *entry), equals + 1);
    }
  }
  return cubisect::workspace::launcher::launch(compile);
} catch (const std::exception& error) {
  std::fprintf(stderr, "cubisect-cc: %s\n  mend that, or build without the cache: CCACHE_DISABLE=1\n", error.what());
  return 1;
}
