#include "harness/cluster/worker.hpp"

#include "harness/cli/command.hpp"

namespace cubisect::cli {
namespace {

class WorkerCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "worker",
            .summary = "Carry out one job for another cubisect; not for use by hand",
            .options = {{"FOLDER", "", "The job's folder", &folder_, true}},
            .hidden = true};
  }

  ExitStatus run(const CommonOptions& /*common*/) override {
    cluster::work(folder_);
    return ExitStatus::ok;
  }

 private:
  std::string folder_;
};

const Registered<WorkerCommand> worker_command;

}  // namespace
}  // namespace cubisect::cli
