#include "harness/workflows/doctor.hpp"

#include <algorithm>

#include "harness/cli/command.hpp"

namespace cubisect::cli {
namespace {

class Doctor : public Command {
 public:
  Usage usage() override {
    return {"doctor",
            "Check the GPU, CUPTI, the repository and the recipe, with a remedy for each fault",
            {"cubisect doctor", "cubisect doctor --recipe ci/nightly.json --format json"}};
  }

  ExitStatus run(const CommonOptions& common) override {
    const auto checks = workflows::examine(workflows::Project(common.project));
    print(report::render(checks, common.format));
    const bool faulty = std::ranges::count(checks, report::Health::fault, &report::Checked::health) > 0;
    return faulty ? ExitStatus::regression : ExitStatus::ok;
  }
};

const Registered<Doctor> registered;

}  // namespace
}  // namespace cubisect::cli
