#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "harness/base/error.hpp"
#include "harness/cli/measuring_options.hpp"
#include "harness/cli/selection.hpp"
#include "harness/cli/terminal.hpp"
#include "harness/process/files.hpp"
#include "harness/project/branches.hpp"
#include "harness/project/commit_choice.hpp"
#include "harness/project/dates.hpp"
#include "harness/report/html/page.hpp"
#include "harness/results/overview.hpp"

namespace cubisect::cli {
namespace {

namespace fs = std::filesystem;

template <report::Format format>
std::string as(const Overview& overview) {
  return report::render(overview, format);
}

struct Form {
  std::string_view name;
  std::string_view extension;
  std::string (*render)(const Overview&);
};

/// The first four are in the order of report::Format.
constexpr Form forms[] = {{"table", ".txt", as<report::Format::table>}, {"json", ".json", as<report::Format::json>},
                          {"csv", ".csv", as<report::Format::csv>},     {"markdown", ".md", report::to_markdown},
                          {"junit", ".xml", report::to_junit},          {"html", ".html", report::html::page}};

/// Where `file` leads, through any links.
fs::path checked_target(const std::string& file, const fs::path& database) {
  const fs::path target = fs::weakly_canonical(fs::absolute(file));
  if (target == fs::weakly_canonical(fs::absolute(database))) {
    throw Error(file + " is the database itself", "choose another file");
  }
  if (!target.has_filename() || (fs::exists(target) && !fs::is_regular_file(target))) {
    throw Error(file + " is not a file", "name one, such as report.html, or leave out --output");
  }
  return target;
}

/// A web server or a later step sees the old file or the new one, never half of it.
void replace_file(const fs::path& target, const std::string& text) {
  const fs::path partial = target.parent_path() / fmt::format(".cubisect-report-{}", ::getpid());
  try {
    fs::create_directories(target.parent_path());
    process::write_file(partial, text);
    fs::rename(partial, target);
  } catch (const std::system_error& error) {
    ::unlink(partial.c_str());
    throw Error(fmt::format("cannot write {}: {}", target.string(), error.code().message()),
                "choose another file, or free some space");
  }
}

class ReportCommand : public Command {
 public:
  Usage usage() override {
    Option format{"--format", "FORMAT", "How to write it (default: by the ending of --output, or table)", &format_};
    for (const Form& form : forms) {
      format.choices.emplace_back(form.name);
    }
    return {.name = "report",
            .summary = "What changed and where each kernel stands, for a terminal, a browser or CI",
            .examples = {"cubisect report --output report.html", "cubisect report --last 200 --output recent.html",
                         "cubisect report --format markdown >> \"$GITHUB_STEP_SUMMARY\"",
                         "cubisect report --baseline v1.2 --output junit.xml"},
            .options = with_selection(
                {format,
                 {"-o,--output", "FILE", "Where to write: .html, .md, .xml (JUnit), .json, .csv or .txt", &file_},
                 threshold_.option(),
                 since_option(since_),
                 {"--baseline", "REV", "What slow creep is judged against (default: the last tag)", &baseline_},
                 {"--last", "N", "Draw only the last N measured commits", &last_}},
                selection_)};
  }

  ExitStatus run(const CommonOptions& common) override {
    require_at_least(1, "--last", last_);
    const results::ChangeOptions options{.criteria = {.threshold = threshold_.fraction()},
                                         .baseline = baseline_,
                                         .since = since_.empty() ? 0 : parse_date(since_)};
    const Project project(common.project);
    const fs::path target = file_.empty() ? fs::path() : checked_target(file_, project.database_path());
    const Form& form = chosen_form(common.format);
    db::Store store(project.database_path(), db::Store::Access::read);
    follow_branch(project, store, selection_.branch);
    selection_.with_values = true;
    const Overview overview = results::read_overview(project, store, selection_, options, last_);
    if (file_.empty()) {
      print(form.name == "table" ? report::to_text(overview, terminal_width()) : form.render(overview));
    } else {
      replace_file(target, form.render(overview));
      tell("wrote " + file_);
    }
    if (overview.condition == Condition::empty && (!file_.empty() || form.name != "table")) {
      tell(overview.absence);
    }
    return ExitStatus::ok;
  }

 private:
  /// `common` is from a --format in front of the command's name.
  [[nodiscard]] const Form& chosen_form(report::Format common) const {
    if (!format_.empty()) {
      return *std::ranges::find(forms, format_, &Form::name);
    }
    if (file_.empty() || common != report::Format::table) {
      return forms[static_cast<std::size_t>(common)];
    }
    const Form* form = std::ranges::find(forms, fs::path(file_).extension().string(), &Form::extension);
    if (form == std::end(forms)) {
      throw Error(fmt::format("the name {} does not say which format is meant", file_),
                  "end it in .html, .md, .xml, .json, .csv or .txt, or give --format");
    }
    return *form;
  }

  std::string format_;
  std::string file_;
  std::string baseline_;
  std::string since_;
  std::optional<int> last_;
  ThresholdFlag threshold_;
  results::Selection selection_;
};

const Registered<ReportCommand> report_command;

}  // namespace
}  // namespace cubisect::cli
