#pragma once

#include <memory>

#include "harness/cluster/local_queue.hpp"
#include "harness/cluster/slurm_queue.hpp"

namespace cubisect::cluster {

/// Where workers run, and how many at once.
struct Capacity {
  std::optional<flags::Slurm> slurm;
  std::vector<std::string> gpus;  ///< Without Slurm: a value of CUDA_VISIBLE_DEVICES for each card. None for ours.
  bool build_while_measuring = false;

  /// How many measurements may run at once.
  [[nodiscard]] std::size_t width() const { return slurm ? slurm->max_jobs : std::max<std::size_t>(gpus.size(), 1); }
  [[nodiscard]] bool overlaps() const { return slurm || build_while_measuring; }
};

/// One try by one worker.
struct Job {
  std::filesystem::path folder;
  Order order;
  bool live = true;
  bool inherited = false;              ///< From an earlier driver.
  bool cancelled = false;              ///< By us.
  std::optional<WorkerResult> result;  ///< Once it is no longer live, unless it was lost.
  std::string why_lost;
  std::vector<std::shared_ptr<const void>> pins;
  std::optional<std::chrono::steady_clock::time_point> completed_unheard;

  [[nodiscard]] bool has_begun() const { return read_event(folder, 0).has_value(); }
};

/// Keeps the jobs of a work folder: ours, and those that an earlier cubisect left. A job is wanted for as long as
/// someone else points to it. What is still live in the end is cancelled.
class JobBoard {
 public:
  using JobPointer = std::shared_ptr<Job>;

  JobBoard(const std::filesystem::path& work_dir, const Capacity& capacity, workspace::SlotPool& slots,
           measure::Progress& progress);
  JobBoard(const JobBoard&) = delete;
  JobBoard& operator=(const JobBoard&) = delete;
  ~JobBoard();

  [[nodiscard]] bool admits(JobKind kind) const;
  /// Whether a live job works in the slot.
  [[nodiscard]] bool uses(const workspace::Slot& slot) const;
  /// Its slots stay pinned while it lives.
  [[nodiscard]] JobPointer submit(Order order);
  /// All tries under this name, the first first.
  [[nodiscard]] std::vector<JobPointer> named(const std::string& name) const;

  /// Learns which jobs have ended, and returns whether any has.
  bool refresh();
  void cancel_unwanted();
  /// Its results have been taken.
  void remove(const JobPointer& job);

  /// Why the job brought no result, as an error: unless the user must mend that, it is told and counted in `losses`.
  /// Once there are too many of them, this throws.
  void count_loss(const Job& job, int& losses);

  /// Whether the job's failure must be seen again before it is put down to the commit: it may be one node's, or date
  /// from an outage. `failed_on` remembers the node. That second try waits for the commit's turn.
  [[nodiscard]] bool doubts_failure(const Job& job, std::string& failed_on);
  /// What failed on the one node has worked on the other.
  void suspect(const std::string& failed_on, const std::string& worked_on);

  /// Such as "3 build jobs, 1 measuring job".
  [[nodiscard]] std::string summary() const;

 private:
  [[nodiscard]] std::size_t live(JobKind kind) const;
  [[nodiscard]] Queue& queue_of(const Job& job);
  void pin_slots(Job& job);
  bool refresh(Queue& queue);
  void settle(Job& job, const JobStatus& status);
  void cancel(const std::vector<Job*>& jobs);

  std::filesystem::path folder_;
  const Capacity& capacity_;
  workspace::SlotPool& slots_;
  measure::Progress& progress_;
  LocalQueue here_;
  std::optional<SlurmQueue> cluster_;
  std::vector<JobPointer> jobs_;
};

}  // namespace cubisect::cluster
