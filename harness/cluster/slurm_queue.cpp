#include "harness/cluster/slurm_queue.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "flags/places.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/process/files.hpp"

namespace cubisect::cluster {
namespace {

namespace fs = std::filesystem;
/// Jobs are found by name, which is known before sbatch answers: a cubisect may die in between.
constexpr std::string_view name_prefix = "cubisect-";
constexpr const char* marker = "in-slurm";
constexpr double command_timeout_seconds = 300;
constexpr int most_refusals = 15;  ///< With longer and longer pauses, two minutes.
constexpr double longest_silence_seconds = 1800;

/// Without the user's filters, which would hide our jobs, and without what a job around cubisect would hand down.
flags::Variables client_environment() {
  flags::Variables environment = process::current_environment();
  const bool inside_job = environment.contains("SLURM_JOB_ID");
  std::erase_if(environment, [&](const auto& variable) {
    const std::string& name = variable.first;
    const bool finds_cluster = name.starts_with("SLURM_CONF") || name == "SLURM_CLUSTERS" || name == "SLURM_JWT";
    return name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_") || name == "CUDA_VISIBLE_DEVICES" ||
           (inside_job && (name == "TMPDIR" || (name.starts_with("SLURM_") && !finds_cluster)));
  });
  return environment;
}

/// Gives what it printed.
std::string call(std::vector<std::string> command, const std::string& remedy, bool tidies_up = false) {
  const std::string program = command.front();
  auto [outcome, output] = process::capture({.command = std::move(command),
                                             .environment = client_environment(),
                                             .timeout_seconds = command_timeout_seconds,
                                             .tidies_up = tidies_up});
  output.erase(output.find_last_not_of('\n') + 1);
  if (outcome.ending == process::Ending::not_started) {
    throw Error(outcome.description, "run cubisect where Slurm's commands are on the PATH");
  }
  if (!outcome.succeeded()) {
    throw site_error(fmt::format("{} {}: {}", program, outcome.description, output), remedy);
  }
  return output;
}

/// sbatch reads `%` in a file's name as a pattern, unless the name has a backslash, which it then drops.
std::string literal_file_name(const std::string& path) {
  const char special = path.find('\\') == std::string::npos ? '%' : '\\';
  std::string text;
  for (const char letter : path) {
    text.append(letter == special ? 2 : 1, letter);
  }
  return text;
}

/// The controller could not be reached, as against refusing.
bool is_silence(std::string_view complaint) {
  constexpr std::array signs{"timed out", "Unable to contact", "temporarily", "Zero Bytes", "Connection re"};
  return std::ranges::any_of(signs, [&](const char* sign) { return complaint.find(sign) != std::string_view::npos; });
}

JobStatus status_of(const std::string& state) {
  const std::map<std::string, std::string> losses{
      {"BOOT_FAIL", "lost its node"},  {"CANCELLED", "was cancelled"},       {"DEADLINE", "missed its deadline"},
      {"FAILED", "ended early"},       {"NODE_FAIL", "lost its node"},       {"OUT_OF_MEMORY", "ran out of memory"},
      {"PREEMPTED", "was pre-empted"}, {"TIMEOUT", "reached its time limit"}};
  if (const auto loss = losses.find(state); loss != losses.end()) {
    return {Phase::lost, loss->second};
  }
  return {state == "COMPLETED" ? Phase::completed : Phase::live};
}

/// Unless they do. sbatch heeds only the last --gres, which may be for something else, such as local disk.
void ask_for_gpu(std::vector<std::string>& options) {
  std::string* resources = nullptr;
  for (std::size_t n = 0; n < options.size(); ++n) {
    if (options[n].starts_with("--gpus") || options[n].starts_with("-G")) {
      return;
    }
    if (options[n].starts_with("--gres=") || (n > 0 && options[n - 1] == "--gres")) {
      resources = &options[n];
    }
  }
  if (resources == nullptr) {
    options.emplace_back("--gres=gpu:1");
  } else if (!RE2::PartialMatch(*resources, R"((^|[=,/:])(gpu|shard|mps)($|[:,]))")) {
    *resources += ",gpu:1";
  }
}

}  // namespace

bool SlurmQueue::may_have(const fs::path& folder) { return fs::exists(folder / marker); }

std::vector<std::string> SlurmQueue::options_for(JobKind kind, std::set<std::string> excluded) const {
  const flags::Slurm::Jobs& own = kind == JobKind::measure ? settings_.measure : settings_.build;
  std::vector<std::string> options = settings_.options;
  options.insert(options.end(), own.options.begin(), own.options.end());
  if (!own.partition.empty()) {
    options.push_back("--partition=" + own.partition);
  }
  if (kind == JobKind::measure && !settings_.gpu_model.empty()) {
    ask_for_gpu(options);
  }
  for (const auto& avoided : avoided_) {
    if (kind == JobKind::measure) {
      excluded.insert(avoided.first);
    }
  }
  for (const std::string& node : excluded) {
    const auto excludes = [](const std::string& option) { return option.starts_with("--exclude="); };
    if (const auto last = std::find_if(options.rbegin(), options.rend(), excludes); last != options.rend()) {
      *last += "," + node;
    } else {
      options.insert(options.begin(), "--exclude=" + node);
    }
  }
  return options;
}

void SlurmQueue::submit(const Order& order, const fs::path& folder) {
  std::set<std::string> excluded = suspects_;
  excluded.insert(order.rather_not_on);
  excluded.erase("");
  for (int refusals = 0;;) {
    try {
      call_sbatch(order.takes_card() ? order.kind : JobKind::build, folder, excluded);
      has_submitted_ = true;
      return;
    } catch (const Error& error) {
      // The job may have got through even so. The next survey tells, and one that did not counts as lost.
      if (is_silence(error.what())) {
        note_silence(error);
        return;
      }
      // A job counts against a limit for some seconds after it has left its result, or been cancelled.
      if (RE2::PartialMatch(error.what(), "MaxSubmitJob|job submit limit") && has_submitted_ &&
          ++refusals <= most_refusals) {
        process::pause(std::chrono::seconds(refusals));
        continue;
      }
      if (excluded.empty() || error.kind != ErrorKind::site) {
        throw;
      }
      excluded.clear();
    }
  }
}

void SlurmQueue::note_silence(const std::exception& error) {
  if (!silent_since_) {
    silent_since_ = std::chrono::steady_clock::now();
    const std::string text = error.what();
    progress_.note("warning: waiting for Slurm to answer: " + text.substr(0, text.find('\n')));
  }
}

void SlurmQueue::call_sbatch(JobKind kind, const fs::path& folder, const std::set<std::string>& excluded) {
  const std::string id = folder.filename();
  std::string script = "exec";
  for (const std::string& word : worker_command(folder)) {
    script += " " + shell_word(word);
  }
  std::vector<std::string> command = options_for(kind, excluded);
  command.insert(command.begin(), "sbatch");
  // Slurm's own requeue waits for minutes, and reuses the job's files.
  command.insert(command.end(),
                 {"--parsable", "--no-requeue", fmt::format("--job-name={}{}", name_prefix, id),
                  "--chdir=" + folder.string(), "--output=" + literal_file_name(worker_log(folder)), "--wrap", script});
  std::string remedy =
      "check the partitions and options in the recipe's `slurm`; for a limit on jobs, lower `max_jobs`";
  if (kind == JobKind::measure && !avoided_.empty()) {
    remedy = "no fit node may be left";
    for (const auto& [node, why] : avoided_) {
      remedy += fmt::format("\n  {} is avoided: {}", node, why);
    }
  }
  process::write_file(folder / marker, "");
  // Not cut off by a signal, so that there is a number to cancel.
  const std::string answer = call(std::move(command), remedy, true);
  // A site's own messages may come first, and the cluster's name after.
  const std::string last_line = answer.substr(answer.rfind('\n') + 1);
  if (const std::string number = last_line.substr(0, last_line.find_first_not_of("0123456789")); !number.empty()) {
    numbers_[id] = number;
    if (const std::size_t semicolon = last_line.find(';'); semicolon != std::string::npos) {
      // On the disk, for a later cubisect that must find the job.
      process::write_file(folder / marker, clusters_[id] = last_line.substr(semicolon + 1));
    }
  }
}

void SlurmQueue::take_up(const fs::path& folder) { clusters_[folder.filename()] = process::read_file(folder / marker); }

std::map<std::string, Queue::Ids> SlurmQueue::by_cluster(const Ids& ids) const {
  std::map<std::string, Ids> groups;
  for (const std::string& id : ids) {
    groups[clusters_.contains(id) ? clusters_.at(id) : ""].push_back(id);
  }
  return groups;
}

std::map<std::string, JobStatus> SlurmQueue::list(const Ids& ids, bool tidies_up) {
  std::string listing;
  for (const auto& [cluster, own] : by_cluster(ids)) {
    listing += call({"squeue", cluster.empty() ? "--federation" : "--clusters=" + cluster, "--me", "--all",
                     "--noheader", "--states=all", "--format=%j %i %T %r",
                     fmt::format("--name={0}{1}", name_prefix, fmt::join(own, fmt::format(",{}", name_prefix)))},
                    "when Slurm answers again, the same command goes on", tidies_up) +
               '\n';
  }
  std::istringstream lines(listing);
  std::map<std::string, JobStatus> statuses;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string name;
    std::string number;
    std::string state;
    std::string reason;
    if (!std::getline(words >> name >> number >> state >> std::ws, reason) || !name.starts_with(name_prefix)) {
      continue;
    }
    const std::string id = name.substr(name_prefix.size());
    // A submission that Slurm refused is listed too, under the same name.
    if (state == "FAILED" && (numbers_.contains(id) ? numbers_.at(id) != number : reason == "BadConstraints")) {
      continue;
    }
    numbers_[id] = number;
    // In a federation: a sibling cluster has started it, and has a line of its own.
    if (state == "REVOKED") {
      statuses.try_emplace(id, JobStatus{Phase::live});
      continue;
    }
    statuses[id] = status_of(state);
    const bool usual = reason == "None" || reason == "Priority" || reason == "Resources";
    if (state == "PENDING" && !usual && reasons_told_.insert(reason).second) {
      progress_.note(fmt::format("Slurm job {} waits: {}", number, reason));
    }
  }
  return statuses;
}

std::optional<std::map<std::string, JobStatus>> SlurmQueue::survey(const Ids& ids, bool urgent) {
  // Results come as files, so Slurm is asked only what became of the jobs that leave none.
  const double age = measure::seconds_since(started_);
  const double interval = urgent ? std::clamp(age / 60, 1.0, 5.0) : std::clamp(age / 10, 3.0, 60.0);
  if (last_asked_ && measure::seconds_since(*last_asked_) < interval) {
    return std::nullopt;
  }
  std::optional<std::map<std::string, JobStatus>> statuses;
  try {
    statuses = list(ids, false);
    silent_since_.reset();
  } catch (const Error& error) {
    if (error.kind != ErrorKind::site) {
      throw;
    }
    note_silence(error);
    if (measure::seconds_since(*silent_since_) > longest_silence_seconds) {
      throw;
    }
  }
  last_asked_ = std::chrono::steady_clock::now();
  return statuses;
}

void SlurmQueue::cancel(const Ids& ids) {
  if (!std::ranges::all_of(ids, [&](const std::string& id) { return numbers_.contains(id); })) {
    (void)list(ids, true);
  }
  for (const auto& [cluster, own] : by_cluster(ids)) {
    std::vector<std::string> command{"scancel", "--quiet"};
    for (const std::string& id : own) {
      if (numbers_.contains(id)) {
        command.push_back(numbers_.at(id));
      }
    }
    if (command.size() > 2) {
      command.insert(command.begin() + 1, cluster.empty() ? 0 : 1, "--clusters=" + cluster);
      call(std::move(command), "cancel the jobs that `squeue --me` lists as cubisect-...", true);
    }
  }
}

void SlurmQueue::forget(const fs::path& folder) {
  numbers_.erase(folder.filename());
  clusters_.erase(folder.filename());
  fs::remove(folder / marker);
}

}  // namespace cubisect::cluster
