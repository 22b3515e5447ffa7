#include "harness/workflows/compare.hpp"

#include "harness/cli/measuring_options.hpp"
#include "harness/cli/status_line.hpp"
#include "harness/error.hpp"

namespace cubisect::cli {
namespace {

class Compare : public Command {
 public:
  Usage usage() override {
    Usage usage{"compare",
                "Compare two revisions in interleaved pairs of runs",
                {"cubisect compare main my-branch", "cubisect compare main...HEAD --format markdown",
                 "cubisect compare HEAD WORKTREE --kernel find_tracks",
                 "cubisect compare HEAD HEAD --base-set cuda=12 --head-set cuda=13"},
                {{"BASE", "", "The old revision, or BASE...HEAD to start from their merge base", &base_, true},
                 {"HEAD", "", "The new revision; WORKTREE for the files on disk", &head_},
                 {"--all", "", "Show every metric, changed or not", &all_},
                 {"--runs", "N", "The fewest runs of each side (default: 5)", &min_pairs_},
                 {"--base-set", "NAME=VALUE", "Like --set, for BASE only", &base_settings_},
                 {"--head-set", "NAME=VALUE", "Like --set, for HEAD only", &head_settings_}}};
    criteria_.add_to(usage);
    lab_.add_to(usage);
    return usage;
  }

  ExitStatus run(const CommonOptions& common) override {
    require_at_least(1, "--runs", min_pairs_);
    const workflows::Project project(common.project);
    auto [base, head] = ends(project.repository());
    const workflows::CompareRequest request{.base = std::move(base),
                                            .head = std::move(head),
                                            .base_settings = flags::parse_settings(base_settings_),
                                            .head_settings = flags::parse_settings(head_settings_),
                                            .criteria = criteria_.checked(),
                                            .min_pairs = min_pairs_};
    StatusLine status;
    workflows::Lab lab(project, lab_.checked(), status);
    const report::ComparisonReport result = workflows::compare(lab, request);
    status.clear();
    print(report::render(result, common.format, all_));

    const std::string verdict = result.verdict();
    if (verdict == "wrong" || verdict == "slower") {
      return ExitStatus::regression;
    }
    return verdict == "failed" || verdict == "undecided" ? ExitStatus::undecided : ExitStatus::ok;
  }

 private:
  [[nodiscard]] std::pair<std::string, std::string> ends(const git::Repository& repository) const {
    if (!head_.empty()) {
      return {repository.resolve(base_), repository.resolve(head_)};
    }
    const git::Range range = repository.range(base_);
    if (!range.base) {
      throw UsageError("compare needs two revisions, and has only " + base_,
                       "give BASE HEAD or BASE...HEAD; WORKTREE names the files on disk");
    }
    // For A..B this is A, and for A...B the merge base.
    return {*range.base, range.tip};
  }

  std::string base_;
  std::string head_;
  bool all_ = false;
  std::optional<int> min_pairs_;
  std::vector<std::string> base_settings_;
  std::vector<std::string> head_settings_;
  CriteriaFlags criteria_;
  LabFlags lab_;
};

const Registered<Compare> registered;

}  // namespace
}  // namespace cubisect::cli
