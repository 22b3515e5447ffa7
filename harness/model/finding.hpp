#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/commit.hpp"
#include "harness/model/reason.hpp"
#include "harness/model/request.hpp"
#include "harness/model/series.hpp"

namespace cubisect {

struct Explanation;

enum class State {
  suspected,
  confirmed,
  accepted,
  fixed,
  flags,
  environment,
  wrong,      ///< The commit fails a check that the one before it passed.
  dismissed,  ///< A pair found nothing there. It is kept, with what was suspected, so as not to be measured again.
};

/// In the order of State.
inline constexpr std::array state_names{"suspected", "confirmed",   "accepted", "fixed",
                                        "flags",     "environment", "wrong",    "dismissed"};

[[nodiscard]] inline std::string name_of(State state) { return state_names.at(static_cast<std::size_t>(state)); }

struct MovedMetric {
  std::string metric;
  double ratio = 1;  ///< New over old.
  double low = 1;    ///< With `high`, its interval; both finite.
  double high = 1;
  bool taken_back = false;  ///< By later changes. Set when it is listed.

  bool operator==(const MovedMetric&) const = default;
};

/// Where, inside a dependency, a commit that moves it got its change.
struct InnerCommit {
  std::string name;  ///< The dependency's.
  std::string commit;
  std::string parent;
  std::string subject;
  /// Where no single commit can be named: all that may be guilty, from the one after `parent` to `commit`.
  std::vector<std::string> range;
  bool is_dropped = false;  ///< The bump goes back from `commit` to `parent`, so it is the lack of it that is guilty.

  bool operator==(const InnerCommit&) const = default;
};

/// A dependency, then a dependency of that one, and so on.
using InnerPath = std::vector<InnerCommit>;

/// Two values of a variable, at one commit.
struct ValueStep {
  std::string name;
  std::string value;
  std::string previous;

  bool operator==(const ValueStep&) const = default;
};

/// A change in a series, and what is known of it. One commit has one, however many metrics it moves.
struct Finding {
  std::string id;  ///< Empty for one that has not been read from the database.
  Series series;
  Commit commit;
  std::string base;  ///< The hash of the commit that it was measured against.
  State state = State::suspected;
  std::string note;
  UnixTime found = 0;    ///< The first time stays.
  bool raised = false;   ///< By a nightly job.
  bool by_hand = false;  ///< From `compare` or `bisect`, and not from the check of a sweep.
  /// What its pair was judged by; it says nothing of other metrics, or of smaller moves.
  Criteria criteria{.threshold = 0};
  std::vector<MovedMetric> metrics;  ///< Once it is listed, the one that says most comes first.
  std::vector<Reason> reasons;
  std::optional<std::int64_t> position;            ///< Of its commit, on the line that it was read for.
  std::string patch_id;                            ///< Of its commit; empty where it spans several.
  bool worse = false;                              ///< In its first metric. Set when it is listed.
  std::shared_ptr<const Explanation> explanation;  ///< Stored apart, and set when it is read.
  std::vector<InnerPath> inner;                    ///< One for each culprit in a dependency.
  /// From `bisect --over`. `base` is then the commit itself, or empty where there was no repository.
  std::optional<ValueStep> over;

  /// A slowdown that is neither explained, accepted nor fixed.
  [[nodiscard]] bool is_regression() const { return worse && (state == State::suspected || state == State::confirmed); }
  /// Whether other commits lie between the two that were compared, so that any of them may be the cause.
  [[nodiscard]] bool spans_commits() const {
    return !over && !commit.parents.empty() && commit.parents.front() != base;
  }
  /// Whether a check or the user has spoken. A check that could not decide leaves a note.
  [[nodiscard]] bool is_examined() const { return state != State::suspected || !note.empty(); }
  /// Whether one of these moves the same way in it.
  [[nodiscard]] bool moves_like(const std::vector<MovedMetric>& others) const;

  bool operator==(const Finding&) const = default;
};

/// The id that a new finding at this commit gets in any database, unless one that has moved on still has it.
[[nodiscard]] std::string new_id(const Finding& finding, const std::function<bool(const std::string&)>& is_taken);

/// The commits among those findings that count. One that slows several series is one commit.
[[nodiscard]] std::size_t count_commits(const std::vector<Finding>& findings,
                                        const std::function<bool(const Finding&)>& counts);

}  // namespace cubisect
