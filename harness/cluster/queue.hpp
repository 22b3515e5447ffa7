#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/cluster/messages.hpp"
#include "harness/process/installation.hpp"

namespace cubisect::cluster {

enum class Phase { live, completed, lost, unknown };

/// A job as its queue sees it.
struct JobStatus {
  Phase phase = Phase::unknown;
  std::string why;  ///< For one that is lost. It follows the job's name: "was cancelled".
};

/// Starts workers somewhere. A job is known by the name of its folder.
class Queue {
 public:
  using Ids = std::vector<std::string>;

  virtual ~Queue() = default;

  virtual void submit(const Order& order, const std::filesystem::path& folder) = 0;
  /// Nothing if it is too early to ask again; that is sooner when it is `urgent`. A job that is left out is unknown.
  [[nodiscard]] virtual std::optional<std::map<std::string, JobStatus>> survey(const Ids& ids, bool urgent) = 0;
  /// Does not wait, and works after a signal too.
  virtual void cancel(const Ids& ids) = 0;
  /// The job is over, and will not be asked about again.
  virtual void forget(const std::filesystem::path& folder) = 0;
};

/// What a worker prints, which is little but the cause of its own death.
[[nodiscard]] inline std::filesystem::path worker_log(const std::filesystem::path& folder) { return folder / "log"; }

[[nodiscard]] inline std::vector<std::string> worker_command(const std::filesystem::path& folder) {
  return {process::installation_root() / "bin/cubisect", "worker", folder};
}

}  // namespace cubisect::cluster
