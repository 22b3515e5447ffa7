#pragma once

#include <memory>

#include "harness/cluster/queue.hpp"
#include "harness/process/running.hpp"

namespace cubisect::cluster {

/// Runs workers on this machine. They end with us.
class LocalQueue : public Queue {
 public:
  /// Each of `gpus` is a value of CUDA_VISIBLE_DEVICES. The caller submits no more measurements than there are.
  explicit LocalQueue(std::vector<std::string> gpus) : gpus_(std::move(gpus)) {}

  void submit(const Order& order, const std::filesystem::path& folder) override;
  [[nodiscard]] std::optional<std::map<std::string, JobStatus>> survey(const Ids& ids, bool urgent) override;
  void cancel(const Ids& ids) override;
  void forget(const std::filesystem::path& folder) override { workers_.erase(folder.filename()); }

 private:
  struct Worker {
    std::unique_ptr<process::Running> running;  ///< Null once it has ended.
    std::string gpu;
    JobStatus status{Phase::live};
  };

  std::vector<std::string> gpus_;
  std::map<std::string, Worker> workers_;
};

}  // namespace cubisect::cluster
