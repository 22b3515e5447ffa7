#include <algorithm>
#include <cmath>

#include "flags/option_search.hpp"
#include "harness/base/error.hpp"
#include "harness/base/secrets.hpp"
#include "harness/base/text.hpp"
#include "harness/explain/class_changes.hpp"
#include "harness/git/patch.hpp"
#include "harness/git/path_filter.hpp"
#include "harness/git/snapshot.hpp"
#include "harness/inspect/disassembly.hpp"
#include "harness/inspect/division_lines.hpp"
#include "harness/inspect/nvcc_command.hpp"
#include "harness/measure/printed.hpp"
#include "harness/project/dates.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/text.hpp"
#include "probes/metric_path.hpp"
#include "tests/fuzz/target.hpp"

namespace cubisect::fuzz {
namespace {

constexpr std::size_t none = std::string::npos;

void check_applied(const git::FilePatch& patch, std::string_view content) {
  const std::string result = git::apply_hunks(patch, content);
  std::size_t size = content.size();
  for (const git::PatchHunk& hunk : patch.hunks) {
    for (const std::string& line : hunk.after) {
      require(result.find(line) != none, "a patched file has the new lines", line);
      size += line.size();
    }
    for (const std::string& line : hunk.before) {
      size -= line.size();
    }
  }
  require(result.size() == size, "a patch changes only what its hunks name");
}

/// The patch, and the content of each file that it changes.
void fuzz_patch(std::string_view input) {
  try {
    for (const git::FilePatch& patch : git::parse_patch(take_until(input))) {
      check_applied(patch, input);
    }
  } catch (const git::SnapshotError& error) {
    require(std::string_view(error.what()).starts_with("it"), "the reason reads on from the patch's name",
            error.what());
  }
}

void check_globs(const std::string& glob, const std::string& path) {
  const std::string metric = probes::kernel_metric(path, "time");
  require(probes::kernel_of(metric) == path, "a name survives its path", metric);
  require(glob_matches("kernel/*/time", metric) && glob_matches(glob, glob), "a glob fits", metric);

  const git::PathFilter filter({glob});
  const bool taken = filter.takes(path);
  for (std::size_t slash = path.find('/'); slash != none && taken; slash = path.find('/', slash + 1)) {
    require(slash == 0 || filter.may_take_below(path.substr(0, slash)), "the way to a chosen file is open", path);
  }
}

void check_escaping(std::string_view text) {
  const auto is_control = [](unsigned char byte) { return byte < 0x20 || byte == 0x7F; };
  require(std::ranges::none_of(report::terminal_line(text), is_control), "no text drives a terminal");
  require(report::markup_text(text).find_first_of("<>\"'") == none, "no text is markup");
  require(report::markdown_text(text).find_first_of("<>\n") == none, "no text is HTML in Markdown");
  require(report::csv_field(text).find_first_of("=+-@") != 0, "no text is a formula");
  for (const std::string& part : {report::clipped(text, 20), report::clipped_log(text, 20)}) {
    require(valid_utf8(part) == part, "clipping cuts no character");
  }
}

void check_secrets(const std::string& text) {
  const std::string secret = "not-a-real-token-0123456789";
  learn_secrets({{"SAMPLE_TOKEN", secret}});
  const std::size_t middle = text.size() / 2;
  require(without_secrets(text.substr(0, middle) + secret + text.substr(middle)).find(secret) == none,
          "a secret is hidden in any text");
}

void check_printed(std::string_view output) {
  const flags::Benchmark benchmark{.metrics = {{"rate", output.size() % 2 == 0 ? R"((\S*) events/s)" : R"(([0-9.]*))"}},
                                   .checks = {.must_appear = {"done"}, .must_not_appear = {"nan"}},
                                   .workload = R"(\d*)"};
  Run run;
  measure::read_printed(benchmark, scratch_file("log", output), run);
  require(std::isfinite(run.profile.metrics.at("output/rate").value), "a metric is finite");
  const bool passes = output.find("done") != none && output.find("nan") == none;
  require(output.find('\x1B') != none || run.failed_checks.empty() == passes, "checks see all that was printed");
}

/// The small parsers. A line each for a glob, a path and an option, and then text that someone else wrote.
void fuzz_text(std::string_view input) {
  const std::string glob = take_argument(input, '\n').substr(0, 40);
  may_refuse<Error>([&] { check_globs(glob, take_until(input, '\n').substr(0, 40)); });
  const std::string option = take_argument(input, '\n');
  may_refuse<Error>([&] {
    const flags::OptionSpelling spelling = flags::spell_option(option);
    require(!flags::defines_option(input, spelling) || input.find(spelling.name) != none, "an option is in its file");
  });
  check_escaping(input.substr(0, 256));
  check_secrets(std::string(input.substr(0, 256)));
  may_refuse<Error>([&] { check_printed(input); });
  may_refuse<Error>([&] { static_cast<void>(parse_date(option)); });
  may_refuse<Error>([&] { require(parse_duration(option) >= 0, "a length of time is not negative"); });
}

/// A log of commands, with spaces for its zero bytes.
void fuzz_nvcc(std::string_view input) {
  std::string log(input);
  std::ranges::replace(log, ' ', '\0');
  for (const inspect::NvccCommand& command : inspect::parse_command_log(log)) {
    require(!command.source.empty() && !command.output.empty(), "a compile has a source and an output");
    require(command.moved("/slot", "/copy").architecture_for("90").size() == 1, "it is for one architecture");
  }
}

/// Two listings of the kernel `k`.
void fuzz_disassembly(std::string_view input) {
  const auto listed = [](std::string_view text) {
    const auto own_path = [](const std::string& path) { return path.starts_with('/') ? "" : path; };
    return ListedKernel{.functions = inspect::functions_of(inspect::parse_disassembly(text, own_path), "k", {"k"})};
  };
  may_refuse<Error>([&] {
    ListedKernel head = listed(take_until(input));
    inspect::place_wide_divisions(head, listed(input));
    require(explain::class_changes(head, head, {}).empty(), "equal code has no changes");
    const Hunk hunk{.file = "k.cu", .start = 2, .lines = 2, .old_start = 2, .old_lines = 1};
    for (const explain::ClassChange& change : explain::class_changes(listed(input), head, {hunk})) {
      int sum = 0;
      for (const auto& [line, share] : change.shares) {
        require(!line.file.starts_with('/'), "a line is the user's", line.file);
        sum += share;
      }
      require(sum == change.after - change.before, "the lines' shares add up");
    }
  });
}

}  // namespace

std::vector<Target> harness_targets() {
  return {{"patch", fuzz_patch}, {"text", fuzz_text}, {"nvcc-command", fuzz_nvcc}, {"disassembly", fuzz_disassembly}};
}

}  // namespace cubisect::fuzz
