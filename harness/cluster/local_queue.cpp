#include "harness/cluster/local_queue.hpp"

#include <algorithm>

namespace cubisect::cluster {

void LocalQueue::submit(const Order& order, const std::filesystem::path& folder) {
  process::ProcessSpec request{.command = worker_command(folder), .output = worker_log(folder)};
  const auto is_free = [&](const std::string& gpu) {
    return std::ranges::none_of(workers_, [&](const auto& worker) { return worker.second.gpu == gpu; });
  };
  Worker worker;
  if (const auto gpu = std::ranges::find_if(gpus_, is_free); order.kind == JobKind::measure && gpu != gpus_.end()) {
    request.environment["CUDA_VISIBLE_DEVICES"] = worker.gpu = *gpu;
  }
  worker.running = std::make_unique<process::Running>(std::move(request));
  workers_[folder.filename()] = std::move(worker);
}

std::optional<std::map<std::string, JobStatus>> LocalQueue::survey(const Ids& /*ids*/, bool /*urgent*/) {
  std::map<std::string, JobStatus> statuses;
  for (auto& [id, worker] : workers_) {
    if (worker.running && worker.running->ended()) {
      const process::Outcome outcome = worker.running->finish();
      worker.status = {outcome.succeeded() ? Phase::completed : Phase::lost, outcome.description};
      worker.running.reset();
    }
    statuses[id] = worker.status;
  }
  return statuses;
}

void LocalQueue::cancel(const Ids& ids) {
  for (const std::string& id : ids) {
    workers_.erase(id);
  }
}

}  // namespace cubisect::cluster
