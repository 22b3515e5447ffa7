#pragma once

#include <ctime>
#include <functional>

#include "harness/measure/executor.hpp"

namespace cubisect::investigate {

/// What each commit does, by its hash. A cost of 0 stands for a commit that does not build.
struct FakeProgram {
  std::map<std::string, double> costs;
  std::map<std::string, std::string> workloads;
  std::string driver = "1";
  std::function<double()> factor = [] { return 1; };  ///< Of each run's time.
  std::function<void()> before_pair = [] {};
};

class FakeExecutor : public measure::Executor {
 public:
  explicit FakeExecutor(FakeProgram& program)
      : program_(program), machine_{.cpu_model = "CPU", .gpu_model = "GPU", .driver_version = program.driver} {}

  const gpu::Machine& machine() override { return machine_; }
  workspace::Toolchain toolchain(const flags::Plan& /*plan*/) override { return {}; }
  void keep(std::set<std::string> /*content_keys*/) override {}

  std::optional<Failure> run(const measure::SampleJob& job, measure::Listener& listener) override {
    if (is_broken(job.build)) {
      return Failure{.stage = "build", .message = "broken", .kind = FailureKind::build};
    }
    for (int n = 0; n < job.runs; ++n) {
      listener.ran(Turn::head, run_of(job.build));
    }
    return std::nullopt;
  }

  std::optional<Failure> run(measure::PairJob job, measure::Listener& listener) override {
    program_.before_pair();
    if (is_broken(job.base) || is_broken(job.head)) {
      return Failure{.stage = "build",
                     .message = "broken",
                     .kind = FailureKind::build,
                     .side = is_broken(job.base) ? Turn::base : Turn::head};
    }
    while (const auto turn = job.test.next()) {
      const Run run = run_of(*turn == Turn::base ? job.base : job.head);
      job.test.record(run.profile.metrics, false);
      listener.ran(*turn, run);
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] bool is_broken(const workspace::BuildRequest& build) const {
    return program_.costs.at(build.commit) == 0;
  }

  /// One kernel, which is launched once for each unit of cost.
  [[nodiscard]] Run run_of(const workspace::BuildRequest& build) const {
    const double cost = program_.costs.at(build.commit);
    const probes::Metric time{cost * 1e4 * program_.factor(), probes::unit::nanoseconds, probes::Better::lower};
    return {.profile = {.metrics = {{"gpu/time", time},
                                    {"kernel/fit/time", time},
                                    {"kernel/fit/launches", {cost, probes::unit::count}}},
                        .kernels = {{.name = "fit", .full_name = "fit"}}},
            .started = std::time(nullptr),
            .workload = program_.workloads.contains(build.commit) ? program_.workloads.at(build.commit) : ""};
  }

  FakeProgram& program_;
  gpu::Machine machine_;
};

}  // namespace cubisect::investigate
